import { expect, test } from 'vitest';
import { conditionOf } from '../../src/api/conditions.ts';
import { GIT_SYNC } from '../../src/api/kinds.ts';
import { STUCK_LABEL } from '../../src/sandbox/workloads.ts';
import { read } from '../support/files.ts';
import { configMap, deployment, kyma } from '../support/objects.ts';
import { loopbackServer, Repo } from '../support/repo.ts';
import { binding, stuck, withSpec } from '../support/workloads.ts';
import { World } from '../support/world.ts';

function database(image) {
  return stuck(withSpec(deployment('db', image), { replicas: 2 }));
}

function heal(world) {
  return world.patch(deployment('db'), { metadata: { labels: { [STUCK_LABEL]: null } } }).then(async ({ metadata }) => {
    const status = {
      observedGeneration: metadata.generation,
      replicas: 2,
      updatedReplicas: 2,
      readyReplicas: 2,
      availableReplicas: 2,
    };
    await world.patch(deployment('db'), { status }, 'status');
  });
}

test('with wait, a GitSync is not Ready at 0 of 2 replicas, and holds its dependent back at each commit', async () => {
  const world = await World.on();
  const states = [];
  const receiver = await loopbackServer(async (request, response) => {
    states.push(JSON.parse(Buffer.concat(await request.toArray())).state);
    response.writeHead(201).end('{}');
  });
  const repo = await new Repo({
    'db/db.yaml': database('db:1'),
    'db/kyma.yaml': kyma('lost', 'regular', []),
    'app/a.yaml': configMap('a', { v: '1' }),
  }).serve();
  await world.agent(['--controllers', 'sync']);
  await world.secret('git', { token: 'any' });
  await world.follow(repo, { path: 'app', dependsOn: [{ name: 'db' }] }, 'app');
  await world.becomes({ status: 'Unknown', message: expect.stringContaining('/db does not exist') }, 'app');
  const notify = [{ type: 'gitlab', address: receiver.url, secretRef: { name: 'git' } }];
  await world.follow(repo, { path: 'db', wait: true, interval: '1h', notify }, 'db');
  const version = async () => (await world.get(configMap('a')))?.data.v;
  async function isHeldAt(expected) {
    await world.becomes(
      { status: 'Unknown', reason: 'Progressing', message: expect.stringMatching(/^Deployment .*db/) },
      'db',
    );
    await world.becomes(
      { reason: 'DependencyNotReady', message: expect.stringContaining('/db is not Ready (Progressing)') },
      'app',
    );
    expect(await version()).toBe(expected);
  }
  await isHeldAt(undefined);
  const { code, stderr } = await world.sluice(['sync', '--name', 'app', '--repo', repo.url, '--path', 'app']);
  expect([code, stderr]).toEqual([2, expect.stringContaining('/db is not Ready')]);
  await heal(world);
  await world.becomes({ status: 'True', reason: 'Synced' }, 'app');
  await expect.poll(() => states).toEqual(['pending', 'success']);

  repo.commit({ 'db/db.yaml': database('db:2'), 'app/a.yaml': configMap('a', { v: '2' }) });
  await isHeldAt('1');
  await world.patch(configMap('a'), { data: { v: 'drifted' } });
  await expect.poll(version).toBe('1');
  await heal(world);
  await expect.poll(version).toBe('2');
});

test('without wait, Healthy tells and Ready does not, and sync --wait fails until the objects are healthy', async () => {
  const world = await World.on();
  const repo = await new Repo({ 'db.yaml': database('db:1') }).serve();
  const byHand = (wait) => world.sluice(['sync', '--repo', repo.url, '--wait', wait]);
  expect(await byHand('1s')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('not healthy after 1s: Deployment'),
  });
  await world.agent(['--controllers', 'sync']);
  await world.follow(repo);
  await world.becomes({ status: 'True' });
  const healthy = async () => conditionOf(await world.gitSync(), 'Healthy').status;
  expect(await healthy()).toBe('Unknown');
  await heal(world);
  await expect.poll(healthy).toBe('True');
  expect((await byHand('30s')).code).toBe(0);
});

test('a cycle is named, by the agent and before the merge', async () => {
  const world = await World.on();
  const repo = await new Repo({ 'a.yaml': configMap('a') }).serve();
  const syncs = [
    ['a', 'b'],
    ['b', 'a'],
  ].map(([name, other]) => ({
    ...GIT_SYNC,
    metadata: { name },
    spec: { url: repo.url, dependsOn: [{ name: other }] },
  }));
  expect((await read({ 'syncs.yaml': syncs })).findings[0]).toMatchObject({
    code: 'dependency-cycle',
    line: 7,
    message: expect.stringContaining('kcp-system/a → kcp-system/b → kcp-system/a'),
  });
  await world.agent(['--controllers', 'sync']);
  await world.apply(...syncs);
  for (const name of ['a', 'b']) await world.becomes({ status: 'False', reason: 'DependencyCycle' }, name);
  expect(await world.deployed('ConfigMap')).toEqual([]);
});

test('targetNamespace moves every namespaced object, and a preview must be told of it', async () => {
  const [world, there] = [await World.on(), await World.on()];
  const account = { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: 'a' } };
  const repo = await new Repo({
    'a.yaml': [
      configMap('a', {}, { namespace: 'elsewhere' }),
      account,
      binding('RoleBinding', 'a', { kind: 'ClusterRole', name: 'view' }, 'a', 'default'),
    ],
  }).serve();
  await world.agent(['--controllers', 'sync']);
  await world.follow(repo, { targetNamespace: there.namespace });
  await world.synced(repo.head);
  expect([
    await there.deployed('ConfigMap'),
    (await there.get(binding('RoleBinding', 'a'))).subjects[0].namespace,
  ]).toEqual([['a'], there.namespace]);
  const diff = (...flags) => world.sluice(['diff', 'HEAD', '--repo', repo.folder, '--cluster', ...flags]);
  expect((await diff()).stderr).toContain(`pass --target-namespace ${there.namespace}`);
  expect((await diff('--target-namespace', there.namespace)).code).toBe(0);
});
