import { expect, test } from 'vitest';
import { GIT_SYNC } from '../../src/api/kinds.ts';
import { Inventory } from '../../src/deploy/inventory.ts';
import { ownerOf } from '../../src/sync/syncer.ts';
import { configMap, maps, namespace } from '../support/objects.ts';
import { Repo } from '../support/repo.ts';
import { syncing, without } from '../support/syncing.ts';
import { gone, helmHook, job } from '../support/workloads.ts';
import { World } from '../support/world.ts';

async function secondSync(world) {
  const repo = await new Repo(maps('b')).serve();
  await world.follow(repo, { interval: '1h' }, 'second');
  await world.synced(repo.head, 'second');
  return repo;
}

async function expectHandedOver(world, uid) {
  const { metadata } = await world.get(configMap('moved'));
  expect([metadata.uid, metadata.annotations['sluice.dev/owner']]).toEqual([uid, `GitSync/${world.namespace}/second`]);
}

test('an object that a peer comes to declare while its delete waits is handed over', async () => {
  const { world, repo } = await syncing(maps('a', 'moved'));
  const [other, uid, later] = [
    await secondSync(world),
    await world.uid(configMap('moved')),
    `${world.namespace}-later`,
  ];
  repo.commit({ ...without('moved'), 'x.yaml': configMap('x', {}, { namespace: later }) });
  await world.becomes({ reason: 'ApplyFailed' });
  other.commit(maps('moved'));
  other.requests.length = 0;
  await expect.poll(() => other.requests).toContain('POST /config/git-upload-pack');
  await world.cluster.apply(namespace(later), { fieldManager: 'test' });
  await world.synced(repo.head);
  await expectHandedOver(world, uid);
});

test('peers whose Git host is silent cost no other peer its claim', async () => {
  const { world, repo } = await syncing(maps('a', 'moved'));
  const silent = await new Repo().serve();
  silent.intercept = () => {};
  for (let index = 0; index < 20; index++)
    await world.follow({ url: `${silent.url}-${index}` }, { suspend: true }, `p${index}`);
  const [other, uid] = [await secondSync(world), await world.uid(configMap('moved'))];
  other.commit(maps('moved'));
  await world.synced(repo.commit(without('moved')));
  await expectHandedOver(world, uid);
});

test('one failed fetch of a peer in the same repository delays a delete only until the next pass', async () => {
  const files = { 'a/a.yaml': configMap('a'), 'a/gone.yaml': configMap('gone'), 'b/b.yaml': configMap('b') };
  const { world, repo } = await syncing(files, { path: 'a' });
  await world.secret('login', { username: 'user', password: 'password' });
  await world.follow(repo, { path: 'b', interval: '1h', secretRef: { name: 'login' } }, 'second');
  await world.synced(repo.head, 'second');
  let ofPeer = 0;
  repo.intercept = (request, response, backend) =>
    request.headers.authorization && ofPeer++ === 0 ? response.writeHead(503).end() : backend(request, response);
  repo.commit({ 'a/gone.yaml': null });
  await expect.poll(() => world.deployed('ConfigMap')).toEqual(['a', 'b']);
  expect(ofPeer).toBeGreaterThan(1);
});

test('a GitSync that is deleted and made again at once goes on polling', async () => {
  const { world, repo } = await syncing(maps('a'));
  repo.intercept = (request, response, backend) => void setTimeout(() => backend(request, response), 100);
  for (const name of ['b', 'c']) {
    await world.delete({ ...GIT_SYNC, metadata: { name: 'default' } });
    await world.follow(repo);
    await world.synced(repo.commit(maps(name)));
  }
  expect(await world.deployed('ConfigMap')).toEqual(['a', 'b', 'c']);
});

test('a Job that has run and gone does not run again when it moves to a peer that polls later', async () => {
  const { world, repo } = await syncing({ ...maps('a'), 'seed.yaml': job('seed') });
  const other = await secondSync(world);
  await world.delete(job('seed'));
  other.commit({ 'seed.yaml': job('seed') });
  await world.synced(repo.commit(without('seed')));
  await world.patch(await world.gitSync('second'), { metadata: { annotations: { 'sluice.dev/requested-at': 'now' } } });
  await world.synced(other.head, 'second');
  expect(await world.list(job())).toEqual([]);
  const inventory = new Inventory(world.cluster, world.namespace, ownerOf(world.namespace, 'default'));
  await expect.poll(() => inventory.load().then(() => inventory.dropped())).toEqual([]);
});

test('one commit splits a GitSync: what moves stays as it is, and neither a Job nor a hook runs again', async () => {
  const hook = helmHook('hook', 'post-install', { 'helm.sh/hook-delete-policy': 'hook-succeeded' });
  const files = {
    'one/a.yaml': configMap('a'),
    'one/moved.yaml': [configMap('moved'), configMap('old'), job('seed'), hook],
  };
  const world = await World.on();
  const repo = await new Repo(files).serve();
  await world.agent(['--controllers', 'sync']);
  await world.follow(repo, { path: 'one' });
  await world.synced(repo.head);
  await world.becomes({ status: 'True' });
  await gone(world, hook);
  await world.delete(job('seed'));
  const uid = await world.uid(configMap('moved'));
  const second = { ...GIT_SYNC, metadata: { name: 'second' }, spec: { url: repo.url, path: 'two', interval: '1h' } };
  const head = repo.commit({
    'one/moved.yaml': second,
    'two/moved.yaml': [configMap('moved'), job('seed'), job('hook')],
  });
  await gone(world, configMap('old'));
  await world.synced(head, 'second');
  await expectHandedOver(world, uid);
  expect(await world.list(job())).toEqual([]);
});

test('a GitSync that is deleted first lets a peer learn which of its Jobs have run', async () => {
  const { world } = await syncing({ 'seed.yaml': job('seed') }, { deletionPolicy: 'Delete' });
  const other = await secondSync(world);
  await world.delete(job('seed'));
  other.commit({ 'seed.yaml': job('seed') });
  await world.delete(await world.gitSync());
  await world.synced(other.head, 'second');
  await expect.poll(() => world.gitSync()).toBeUndefined();
  expect(await world.list(job())).toEqual([]);
});

test('a Job that has run and gone does not run again for a GitSync that is made anew, unless all beside it is gone', async () => {
  const { world, repo } = await syncing({ ...maps('a'), 'seed.yaml': job('seed') });
  const inventories = () => world.list(configMap(''), 'sluice.dev/record=inventory');
  async function remake(from, to, ...deleted) {
    await world.delete(await world.gitSync(from));
    await expect
      .poll(async () => (await inventories()).map(({ data }) => data.owner))
      .toEqual([expect.stringMatching(/^Orphaned/)]);
    for (const object of deleted) await world.delete(object);
    await world.follow(repo, {}, to);
    await world.synced(repo.head, to);
    return [(await world.list(job())).length, (await inventories()).length];
  }
  await world.delete(job('seed'));
  expect(await remake('default', 'default')).toEqual([0, 1]);
  expect(await remake('default', 'renamed')).toEqual([0, 1]);
  expect(await remake('renamed', 'fresh', configMap('a'))).toEqual([1, 1]);
});

test('the dry runs and sluice sync hand over an object that moves to the folder of another GitSync', async () => {
  const world = await (await World.on()).reserved();
  const repo = new Repo({
    'one/a.yaml': configMap('a'),
    'one/moved.yaml': configMap('moved'),
    'two/b.yaml': configMap('b'),
  });
  const url = 'https://git.example.com/config';
  await world.follow({ url }, { path: 'one' });
  await world.follow({ url }, { path: 'two' }, 'second');
  const flags = ['--repo', repo.folder, '--path', 'one', '-o', 'json'];
  await world.sluice(['sync', ...flags]);
  const uid = await world.uid(configMap('moved'));
  repo.commit({ 'one/moved.yaml': null, 'two/moved.yaml': configMap('moved') });
  const steps = [
    (await world.sluice(['diff', 'HEAD~', 'HEAD', '--cluster', ...flags])).json().plan.steps,
    (await world.sluice(['sync', '--dry-run', ...flags])).json().objects,
    (await world.sluice(['sync', ...flags])).json().objects,
  ];
  expect(steps).toMatchObject(
    Array(3).fill([{ action: 'released', name: 'moved', message: expect.stringContaining('second') }]),
  );
  await expectHandedOver(world, uid);
});
