import { expect, test } from 'vitest';
import { installOwnCrds } from '../../src/deploy/own-crds.ts';
import { configMap, kyma, release, template } from '../support/objects.ts';
import { ApiProxy } from '../support/proxy.ts';
import { Repo } from '../support/repo.ts';
import { compact, privateSandbox, World } from '../support/world.ts';

const LOCAL = { 'sluice.dev/runtime': 'local' };

function catalogue(namespace) {
  const versions = [
    ['keda', '1.0.0'],
    ['keda', '1.1.0'],
    ['istio', '2.0.0'],
    ['nats', '3.0.0'],
  ];
  return Object.fromEntries(
    versions.flatMap(([module, version]) => [
      [`${module}-${version}.yaml`, template(module, version, { link: `repo:payloads/${module}-${version}.yaml` })],
      [`payloads/${module}-${version}.yaml`, configMap(`${module}-${version}`, {}, { namespace })],
    ]),
  );
}

/** Installs a fleet, changes it behind the agent's back between `blind` and `restore`, and expects it to converge. */
async function convergesAfter(sandbox, server, blind, restore) {
  const world = await World.on(server);
  const proxy = await ApiProxy.start(server);
  await installOwnCrds(world.cluster);
  expect(await world.sluice(['sync', '--repo', new Repo(catalogue(world.namespace)).folder])).toMatchObject({
    code: 0,
  });
  const releases = [
    release('keda', { regular: '1.0.0' }),
    release('istio', { regular: '2.0.0' }),
    release('nats', { regular: '3.0.0' }),
  ];
  await world.apply(
    ...releases,
    kyma('shop', 'regular', ['keda', 'istio'], LOCAL),
    kyma('bank', 'regular', ['nats'], LOCAL),
  );
  const agent = await world.agent([], proxy);
  for (const name of ['shop', 'bank'])
    await expect.poll(async () => (await world.kyma(name)).status?.state).toBe('Ready');

  await blind({ agent, proxy });
  await world.apply(release('keda', { regular: '1.1.0' }), kyma('shop', 'regular', ['keda'], LOCAL));
  await world.delete(releases[2]);
  await compact(sandbox);
  await restore({ world, proxy });

  await expect
    .poll(async () => (await world.kyma('shop')).status)
    .toMatchObject({ state: 'Ready', modules: [{ name: 'keda', version: '1.1.0' }] });
  await expect.poll(() => world.module('bank', 'nats')).toMatchObject({ state: 'Warning', version: '3.0.0' });
  expect(await world.deployed('ConfigMap')).toEqual(['keda-1.1.0', 'nats-3.0.0']);
  return agent;
}

test('changes that were compacted away are caught up with, after a stop and after a cut connection', async () => {
  const sandbox = await privateSandbox();
  const server = await sandbox.addCluster('compacted', ['--watch-cache=false']);
  await convergesAfter(
    sandbox,
    server,
    ({ agent }) => agent.stop(),
    ({ world }) => world.agent(),
  );

  const agent = await convergesAfter(
    sandbox,
    server,
    ({ proxy }) => proxy.cut(),
    ({ proxy }) => proxy.mend(),
  );
  const relisted = agent.logs.filter(({ msg, code }) => msg === 'watch failed' && code === 410).map(({ kind }) => kind);
  expect(relisted).toEqual(expect.arrayContaining(['Kyma', 'ModuleReleaseMeta']));
});
