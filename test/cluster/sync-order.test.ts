import { expect, test } from 'vitest';
import { conditionOf } from '../../src/api/conditions.ts';
import { GIT_SYNC } from '../../src/api/kinds.ts';
import { STUCK_LABEL } from '../../src/sandbox/workloads.ts';
import { read } from '../support/files.ts';
import { configMap, crd, deployment, kyma, widget } from '../support/objects.ts';
import { loopbackServer, Repo } from '../support/repo.ts';
import { binding, exists, fail, job, secret, stuck, withSpec } from '../support/workloads.ts';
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

function syncOf(repo, name, spec) {
  return { ...GIT_SYNC, metadata: { name }, spec: { url: repo.url, interval: '250ms', path: name, ...spec } };
}

test('one commit can move an object to a dependency, or drop a CRD there along with its objects here', async () => {
  const world = await World.on();
  const repo = await new Repo({
    'a/kept.yaml': configMap('a'),
    'a/crd.yaml': crd(world.group),
    'b/kept.yaml': configMap('b'),
    'b/moved.yaml': configMap('moved'),
    'b/w.yaml': widget(world.group, 'w'),
  }).serve();
  await world.agent(['--controllers', 'sync']);
  const rarely = { wait: true, interval: '1h', ref: { branch: 'main' } };
  await world.apply(syncOf(repo, 'a', rarely), syncOf(repo, 'b', { dependsOn: [{ name: 'a' }] }));
  await world.synced(repo.head, 'b');
  const uid = await world.uid(configMap('moved'));
  await world.synced(repo.commit({ 'b/moved.yaml': null, 'a/moved.yaml': configMap('moved') }), 'b');
  expect([await world.uid(configMap('moved')), (await world.gitSync('a')).status.appliedRevision]).toEqual([
    uid,
    repo.head,
  ]);
  await world.synced(repo.commit({ 'a/crd.yaml': null, 'b/w.yaml': null }), 'b');
});

test('a GitSync waits for its child to have the commit, and not for a grandchild that waits for it', async () => {
  const world = await World.on();
  const repo = await new Repo({ 'leaf/a.yaml': configMap('a'), 'child/b.yaml': configMap('b') }).serve();
  repo.commit({
    'root/child.yaml': syncOf(repo, 'child', { wait: true, interval: '1h' }),
    'root/mid.yaml': syncOf(repo, 'mid', { wait: true }),
    'mid/leaf.yaml': syncOf(repo, 'leaf', { dependsOn: [{ name: 'root' }] }),
  });
  await world.agent(['--controllers', 'sync']);
  await world.apply(syncOf(repo, 'root', { wait: true }));
  await world.synced(repo.head, 'leaf');
  repo.commit({ 'child/db.yaml': database('db:1') });
  await world.becomes({ reason: 'Progressing', message: expect.stringMatching(/^Deployment .*db/) }, 'child');
  await world.becomes({ reason: 'Progressing' }, 'root');
  await world.becomes({ reason: 'DependencyNotReady' }, 'leaf');
});

test('sync --wait sees the failure of a Job that would be deleted as it ends', async () => {
  const world = await World.on();
  const migration = stuck(job('migrate', 'tool:1', { ttlSecondsAfterFinished: 0 }));
  const repo = await new Repo({ 'job.yaml': migration }).serve();
  const running = world.sluice(['sync', '--repo', repo.url, '--wait', '30s']);
  await exists(world, migration);
  expect((await world.get(migration)).spec).not.toHaveProperty('ttlSecondsAfterFinished');
  await fail(world, migration);
  expect((await running).code).toBe(2);
});

test('a new targetNamespace moves no GitSync, and holds the deletes in the old namespace', async () => {
  const [world, there] = [await World.on(), await World.on()];
  const repo = await new Repo({ 'default/db.yaml': secret('db', { a: '1' }) }).serve();
  repo.commit({ 'default/self.yaml': syncOf(repo, 'default') });
  await world.agent(['--controllers', 'sync']);
  await world.apply(syncOf(repo, 'default'));
  await world.synced(repo.head);
  repo.commit({ 'default/self.yaml': syncOf(repo, 'default', { targetNamespace: there.namespace }) });
  await world.becomes({ reason: 'PruneHeld', message: expect.stringContaining('targetNamespace has changed') });
  expect([await world.deployed('Secret'), await there.deployed('Secret'), await there.gitSync()]).toEqual([
    ['db'],
    ['db'],
    undefined,
  ]);
});

test('an object that moves to a GitSync with a new targetNamespace is handed over, and keeps what others have added', async () => {
  const [world, there] = [await World.on(), await World.on()];
  const db = secret('db', { a: '1' });
  const repo = await new Repo({
    'child/a.yaml': configMap('a', {}, { namespace: there.namespace }),
    'root/db.yaml': { ...db, metadata: { name: 'db', namespace: there.namespace } },
  }).serve();
  repo.commit({ 'root/child.yaml': syncOf(repo, 'child') });
  await world.agent(['--controllers', 'sync']);
  await world.apply(syncOf(repo, 'root'));
  await world.synced(repo.head, 'child');
  await there.patch(db, { stringData: { added: 'x' } });
  const child = syncOf(repo, 'child', { targetNamespace: there.namespace });
  repo.commit({ 'root/child.yaml': child, 'root/db.yaml': null, 'child/db.yaml': db });
  for (const name of ['root', 'child']) await world.synced(repo.head, name);
  await expect.poll(async () => (await there.get(db))?.metadata.annotations['sluice.dev/owner']).toContain('child');
  expect((await there.get(db)).data).toHaveProperty('added');
});
