import { expect, test } from 'vitest';
import { configMap, crd, kyma, maps, namespace, release, template, widget } from '../support/objects.ts';
import { syncing, without } from '../support/syncing.ts';

const numbered = (prefix, amount) => Array.from({ length: amount }, (_, index) => `${prefix}${index}`);
const isGone = async (world, object) =>
  Boolean((await world.get(object))?.metadata.deletionTimestamp ?? !(await world.get(object)));
const keda = {
  'old.yaml': template('keda', '1.0.0'),
  'new.yaml': template('keda', '1.1.0'),
  'release.yaml': release('keda', { regular: '1.0.0', fast: '1.1.0' }),
};
const follower = kyma('shop', 'regular', ['keda']);

test.for([
  ['a Namespace', ({ namespace: own }) => namespace(`doomed-${own}`), () => [], /everything in it/],
  [
    'a CRD that has objects',
    ({ group }) => crd(group),
    ({ group }) => [widget(group, 'users')],
    /still has objects, such as users/,
  ],
  ['a Kyma', () => kyma('doomed', 'regular', []), () => [], /uninstalls its modules/],
  [
    'a mandatory release',
    () => release('keda', undefined, { spec: { mandatory: { version: '1.0.0' } } }),
    () => [],
    /mandatory/,
  ],
  ['a followed release', () => keda['release.yaml'], () => [follower], /1 Kyma follows it/],
  [
    'a pinned template',
    () => template('keda', '0.9.0'),
    () => [kyma('shop', 'regular', [{ name: 'keda', version: '0.9.0' }])],
    /1 Kyma pins it/,
  ],
])('deleting %s is held while the rest applies, until it is approved', async ([, doomed, others, reason]) => {
  const { world, repo } = await syncing((world) => ({
    ...keda,
    'release.yaml': '',
    ...maps('plain'),
    'doomed.yaml': doomed(world),
  }));
  await world.apply(...others(world));
  await world.synced(repo.commit({ ...without('doomed', 'plain'), ...maps('added') }));
  expect(await world.syncReady()).toMatchObject({
    status: 'False',
    reason: 'PruneHeld',
    message: expect.stringMatching(reason),
  });
  expect([await isGone(world, doomed(world)), await world.deployed('ConfigMap')]).toEqual([false, ['added']]);
  expect(await world.sluice(['approve'])).toMatchObject({ code: 0, stderr: expect.stringMatching(reason) });
  expect(await isGone(world, doomed(world))).toBe(true);
  await expect.poll(async () => (await world.gitSync()).metadata.annotations).not.toHaveProperty('sluice.dev/approved');
});

test.for([
  ['everything, for something else', ['a', 'b'], ['a', 'b'], ['c'], {}],
  [
    'over 10 objects and over 20%, however many are added',
    numbered('old', 30),
    numbered('old', 11),
    numbered('new', 60),
    {},
  ],
  ["more than the GitSync's own limit", ['a', 'b', 'c'], ['a'], [], { pruneLimit: { objects: 0, percent: 0 } }],
])('deleting %s is held, pass after pass, until it is approved', async ([, before, removed, added, spec]) => {
  const { world, repo, agent } = await syncing(maps(...before), spec);
  await world.synced(repo.commit({ ...without(...removed), ...maps(...added) }));
  await agent.afterMorePasses('sync', 3);
  expect(await world.deployed('ConfigMap')).toHaveLength(before.length + added.length);
  expect((await world.gitSync()).status.counts.held).toBe(removed.length);
  expect(await world.sluice(['approve'])).toMatchObject({ code: 0 });
  expect(await world.deployed('ConfigMap')).toHaveLength(before.length + added.length - removed.length);
});

test('an approval does not cover a later, different set', async () => {
  const { world, repo, agent } = await syncing({
    ...maps('kept'),
    'a.yaml': kyma('a', 'regular', []),
    'b.yaml': kyma('b', 'regular', []),
  });
  await world.synced(repo.commit(without('a')));
  const { id } = (await world.gitSync()).status.held;
  await world.synced(repo.commit(without('b')));
  expect(await world.sluice(['approve', '--id', id])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining(`not ${id}`),
  });
  await world.patch(await world.gitSync(), { metadata: { annotations: { 'sluice.dev/approved': id } } });
  await agent.afterMorePasses('sync', 3);
  expect(await world.list(follower)).toHaveLength(2);
  expect(await world.syncReady()).toMatchObject({ reason: 'PruneHeld' });
});

test.for([
  ['approved', (world) => world.sluice(['approve'])],
  ['no longer followed', (world) => world.apply(kyma('shop', 'fast', ['keda']))],
])('a followed channel stays, with its template, until it is %s', async ([, free]) => {
  const { world, repo } = await syncing(keda);
  const channels = async () =>
    (await world.get(keda['release.yaml'])).spec.channels.map(({ channel, version }) => `${channel} ${version}`).sort();
  await world.apply(follower);
  await world.synced(
    repo.commit({
      'old.yaml': null,
      'next.yaml': template('keda', '1.2.0'),
      'release.yaml': release('keda', { fast: '1.2.0' }),
    }),
  );
  expect((await world.gitSync()).status.held.objects).toEqual([
    expect.stringContaining('channel regular stays'),
    expect.stringContaining('a release that stays points at it'),
  ]);
  expect(await channels()).toEqual(['fast 1.2.0', 'regular 1.0.0']);
  await free(world);
  await world.becomes({ status: 'True' });
  expect([await channels(), await world.get(keda['old.yaml'])]).toEqual([['fast 1.2.0'], undefined]);
});

test('a template that a Manifest names is freed as soon as none does', async () => {
  const { world, repo } = await syncing(keda, {}, 'sync,kyma');
  await world.apply(follower);
  await expect.poll(() => world.module('shop', 'keda')).toMatchObject({ version: '1.0.0' });
  await world.apply(kyma('shop', 'regular', ['keda'], { 'operator.kyma-project.io/skip-reconciliation': 'true' }));
  await world.synced(
    repo.commit({ 'old.yaml': null, 'release.yaml': release('keda', { regular: '1.1.0', fast: '1.1.0' }) }),
  );
  expect(await world.syncReady()).toMatchObject({
    reason: 'PruneHeld',
    message: expect.stringContaining('1 Kyma runs it'),
  });
  await world.apply(follower);
  await world.becomes({ status: 'True' });
  expect(await world.get(keda['old.yaml'])).toBeUndefined();
});

test('a release that is left behind keeps its templates', async () => {
  const spared = release('keda', { regular: '1.0.0' }, { metadata: { annotations: { 'sluice.dev/prune': 'false' } } });
  const { world, repo } = await syncing({ ...keda, ...maps('kept'), 'release.yaml': spared });
  await world.synced(repo.commit(without('old', 'new', 'release')));
  expect((await world.list(keda['old.yaml'])).map(({ metadata }) => metadata.name)).toEqual(['keda-1.0.0']);
});

test('a template that is left behind keeps its payload', async () => {
  const spared = template('keda', '1.0.0', {
    link: 'repo:.payload.d/a.yaml',
    metadata: { annotations: { 'sluice.dev/prune': 'false' } },
  });
  const { world, repo } = await syncing({ ...maps('kept'), 'keda.yaml': spared, '.payload.d/a.yaml': configMap('a') });
  await world.synced(repo.commit(without('keda')));
  expect([(await world.deployed('Secret')).length, (await world.syncReady()).status]).toEqual([1, 'True']);
});

test('deleting a GitSync leaves its objects, unless its deletionPolicy is Delete', async () => {
  const { world, repo } = await syncing({ ...maps('a', 'b'), 'kyma.yaml': kyma('shop', 'regular', []) });
  const inventories = () => world.list(configMap(''), 'sluice.dev/record');
  await world.delete({ ...(await world.gitSync()), metadata: { name: 'default' } });
  await expect.poll(inventories).toEqual([]);
  expect(await world.deployed('ConfigMap')).toEqual(['a', 'b']);

  await world.follow(repo, { deletionPolicy: 'Delete' }, 'second');
  await world.synced(repo.head, 'second');
  await world.delete({ ...(await world.gitSync('second')), metadata: { name: 'second' } });
  await world.becomes({ reason: 'PruneHeld' }, 'second');
  expect(await world.deployed('ConfigMap')).toEqual([]);
  await world.sluice(['approve', 'second', '--no-wait']);
  await expect.poll(() => world.gitSync('second')).toBeUndefined();
  expect([await world.kyma('shop'), await inventories()]).toEqual([undefined, []]);
});
