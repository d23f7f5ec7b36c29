import { expect, onTestFinished, test } from 'vitest';
import { installOwnCrds } from '../../src/records/own-crds.ts';
import { standInForWorkloads } from '../../src/sandbox/workloads.ts';
import { AS_PROCESS } from '../support/agent.ts';
import { catalog } from '../support/catalog-files.ts';
import { compact } from '../support/etcd.ts';
import { Extensions, extensionOf, job, packageFile, parameters } from '../support/extensions.ts';
import { configMap, kyma, release, template, yaml } from '../support/objects.ts';
import { ApiProxy } from '../support/proxy.ts';
import { Repo } from '../support/repo.ts';
import { privateSandbox, World } from '../support/world.ts';

const LOCAL = { 'sluice.dev/runtime': 'local' };

function ledger(namespace) {
  const triggers = { schema: 'migrate', index: 'reindex' };
  return {
    'catalog.yaml': catalog('repo:catalog', namespace),
    'catalog/ledger.yaml': packageFile(namespace, { '1.0.0': 'repo:ledger.yaml' }),
    'ledger.yaml': yaml(
      parameters(...Object.entries(triggers).map(([name, trigger]) => ({ name, trigger, default: '' }))),
      { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: 'ledger' } },
      ...Object.entries(triggers).map(([name, plan]) => job(plan, plan, [plan, `\${${name}}`])),
    ),
  };
}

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
  const proxy = await ApiProxy.start(server, { hasTls: true });
  await installOwnCrds(world.cluster);
  expect(
    await world.sluice([
      'sync',
      '--repo',
      new Repo({ ...catalogue(world.namespace), ...ledger(world.namespace) }).folder,
    ]),
  ).toMatchObject({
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
  const extensions = await Extensions.in(world);
  const name = world.namespace;
  await world.apply(extensionOf(name, {}, { parameters: { schema: 'a' } }));
  const agent = await world.agent([], proxy, AS_PROCESS);
  await extensions.becomes(name, { ready: 'True' });
  for (const runtime of ['shop', 'bank'])
    await expect.poll(async () => (await world.kyma(runtime)).status?.state).toBe('Ready');

  await blind({ agent, proxy });
  await world.apply(release('keda', { regular: '1.1.0' }), kyma('shop', 'regular', ['keda'], LOCAL));
  await world.delete(releases[2]);
  await extensions.edit(name, { spec: { parameters: { schema: 'b', index: 'x' } } });
  await compact(sandbox);
  await restore({ world, proxy });

  await expect
    .poll(async () => (await world.kyma('shop')).status)
    .toMatchObject({ state: 'Ready', modules: [{ name: 'keda', version: '1.1.0' }] });
  await expect.poll(() => world.module('bank', 'nats')).toMatchObject({ state: 'Warning', version: '3.0.0' });
  expect(await world.deployed('ConfigMap')).toEqual(['keda-1.1.0', 'nats-3.0.0']);
  await extensions.becomes(name, { ready: 'True' });
  expect(await extensions.runs(name)).toEqual(
    ['deploy', 'migrate', 'reindex'].map((plan) => `${plan} 1.0.0 Succeeded`),
  );
  expect(await extensions.jobs(name)).toEqual(['migrate b', 'reindex x']);
  return agent;
}

test('changes that were compacted away are caught up with, after a kill and after a cut connection', async () => {
  const sandbox = await privateSandbox();
  const server = await sandbox.addCluster('compacted', ['--watch-cache=false']);
  const stop = new AbortController();
  onTestFinished(() => stop.abort());
  void standInForWorkloads((await World.on(server)).cluster, stop.signal);
  await convergesAfter(
    sandbox,
    server,
    ({ agent }) => agent.stop('SIGKILL'),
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
