import { expect, test } from 'vitest';
import { MANIFEST, ROLLOUT } from '../../src/api/kinds.ts';
import { Inventory } from '../../src/deploy/inventory.ts';
import { ownerOf } from '../../src/sync/syncer.ts';
import { channelTemplate, configMap, kyma, release, rolloutPolicy, template } from '../support/objects.ts';
import { ApiProxy, refuse } from '../support/proxy.ts';
import { Repo } from '../support/repo.ts';
import { syncing } from '../support/syncing.ts';
import { World } from '../support/world.ts';

const linked = (version, file = version, more = {}) =>
  template('keda', version, { link: `https://modules.example.com/${file}.yaml`, ...more });
const ALLOWED = { metadata: { annotations: { 'sluice.dev/allow': 'template-changed' } } };

/** Runs `sluice sync` on each commit, through a proxy. */
async function syncsOf(files) {
  const world = await World.on();
  const proxy = await ApiProxy.start(world.server);
  const repo = new Repo(files);
  async function sync(changes) {
    if (changes) repo.commit(changes);
    proxy.forget();
    const { code, json } = await world.sluice(['sync', '--repo', repo.folder, '-o', 'json'], proxy);
    return [code, ...json().findings.map(({ severity, code }) => `${severity} ${code}`)];
  }
  expect(await sync()).toEqual([0]);
  return { world, proxy, sync };
}

/** The Manifest that the kyma controller would write for this template. */
function running({ metadata, spec }) {
  const labels = {
    'operator.kyma-project.io/managed-by': 'sluice',
    'operator.kyma-project.io/module-name': 'keda',
    'operator.kyma-project.io/channel': 'regular',
  };
  const source = { template: metadata.name, link: spec.resources[0].link };
  return {
    ...MANIFEST,
    metadata: { name: 'shop-keda', labels },
    spec: { version: spec.version, remote: true, install: { name: 'raw-manifest', source } },
  };
}

const fleetReads = ({ requests }) => requests.filter(({ path }) => /\/(manifests|kymas|rollouts)$/.test(path));

test.for([
  ['new', ''],
  ['edited', rolloutPolicy({ modules: ['free'] })],
])('nothing that starts a move is written before the %s policy that covers it', async ([, earlier]) => {
  const fleet = (version, channel) => [
    release('keda', { regular: version, fast: '1.1.0' }),
    channelTemplate('old', 'regular', version),
    channelTemplate('free', 'regular', version),
    kyma('shop', channel, ['keda']),
  ];
  const { proxy, sync } = await syncsOf({
    'templates.yaml': [linked('1.0.0'), linked('1.1.0')],
    'fleet.yaml': fleet('1.0.0', 'regular'),
    'policy.yaml': earlier,
  });
  const written = () =>
    proxy.writes.filter((write) => !write.includes('sluice-inventory')).map((write) => write.split('/').at(-1));
  proxy.intercept = ({ method, path }, response) =>
    method === 'PATCH' && path.includes('/rolloutpolicies/') && refuse(response, 500, 'etcd has no leader');
  const commit = {
    'fleet.yaml': fleet('1.1.0', 'regular'),
    'policy.yaml': rolloutPolicy({ modules: ['keda', 'old'] }),
  };
  expect(await sync(commit)).toEqual([2]);
  expect([...new Set(written())]).toEqual(['careful', 'free-regular']);
  expect(await sync({ 'fleet.yaml': fleet('1.1.0', 'fast') })).toEqual([2]);
  expect([...new Set(written())]).toEqual(['careful']);
  proxy.intercept = undefined;
  expect(await sync()).toEqual([0]);
  expect(written()).toEqual(['careful', 'shop', 'old-regular', 'keda']);
});

test('sync refuses new content for a version that a channel names or a runtime runs, unless it is allowed', async () => {
  const { world, sync } = await syncsOf({
    'old.yaml': linked('0.9.0'),
    'named.yaml': linked('1.0.0'),
    'next.yaml': linked('1.1.0'),
    'keda.yaml': release('keda', { regular: '1.0.0' }),
  });
  await world.apply(running(linked('0.9.0')));
  const refused = [2, 'error template-changed'];
  expect(await sync({ 'named.yaml': linked('1.0.0', 'edited') })).toEqual(refused);
  expect(await sync({ 'named.yaml': linked('1.0.0'), 'old.yaml': linked('0.9.0', 'edited') })).toEqual(refused);
  expect(
    await sync({ 'old.yaml': linked('0.9.0', 'edited', ALLOWED), 'next.yaml': linked('1.1.0', 'edited') }),
  ).toEqual([0, 'warning template-changed']);
});

test('a template that was deleted comes back only with the content that runtimes have', async () => {
  const { world, sync } = await syncsOf({ 'a.yaml': configMap('a') });
  await world.apply(running(linked('1.0.0')));
  expect(await sync({ 'back.yaml': linked('1.0.0', 'edited') })).toEqual([2, 'error template-changed']);
  expect(await sync({ 'back.yaml': linked('1.0.0') })).toEqual([0]);
});

test("an inventory that lacks the templates' content learns it once, with no write to them and no look at the fleet", async () => {
  const { world, proxy, sync } = await syncsOf({
    'named.yaml': linked('1.0.0'),
    'keda.yaml': release('keda', { regular: '1.0.0' }),
    'old.yaml': channelTemplate('old', 'regular', '1.0.0', { link: 'https://modules.example.com/old.yaml' }),
  });
  const inventory = new Inventory(world.cluster, world.namespace, ownerOf(world.namespace, 'default'));
  await inventory.load();
  for (const [id, { memo, ...entry }] of inventory.entries)
    if (entry.ref.kind === 'ModuleTemplate')
      inventory.set(id, { ...entry, memo: memo.object.spec.channel && { ...memo, content: undefined } });
  await inventory.save();

  expect(await sync({ 'named.yaml': linked('1.0.0', 'edited') })).toEqual([2, 'error template-changed']);
  expect(await sync({ 'named.yaml': linked('1.0.0'), 'a.yaml': configMap('a') })).toEqual([0]);
  expect([proxy.writes.filter((write) => write.includes('moduletemplates')), fleetReads(proxy)]).toEqual([[], []]);
  expect(await sync()).toEqual([0]);
  expect(proxy.requests.filter(({ path }) => path.includes('/moduletemplates/'))).toEqual([]);
});

test('a revert needs no consent once the rollback has taken every runtime off the version', async () => {
  const { world, repo } = await syncing({
    'templates.yaml': [linked('1.0.0'), linked('1.1.0')],
    'keda.yaml': release('keda', { regular: '1.1.0' }),
  });
  const spec = { module: 'keda', channel: 'regular', version: '1.1.0', lastGoodVersion: '1.0.0', id: 'a' };
  await world.apply(running(linked('1.1.0')), {
    ...ROLLOUT,
    metadata: { name: 'keda-regular' },
    spec: { ...spec, aborted: true },
  });
  const revert = repo.commit({ 'keda.yaml': release('keda', { regular: '1.0.0' }) });
  await world.becomes({ reason: 'InvalidCommit' });
  await world.apply(running(linked('1.0.0')));
  await world.synced(revert);
});

test('a commit that adds, relabels or pins a Kyma and moves its channel does not move the channel first', async () => {
  const fleet = (version, labels, entry) => [
    release('keda', { regular: version }),
    kyma('bank', 'regular', [entry]),
    kyma('test', 'regular', ['keda'], labels),
    ...(labels ? [kyma('added', 'regular', ['keda'], labels)] : []),
  ];
  const { proxy, sync } = await syncsOf({
    'templates.yaml': [linked('1.0.0'), linked('1.1.0')],
    'fleet.yaml': fleet('1.0.0', undefined, 'keda'),
  });
  const written = () => proxy.writes.flatMap((write) => /\/(keda|added|bank|test)$/.exec(write)?.[1] ?? []);
  proxy.intercept = ({ method, path }, response) =>
    method === 'PATCH' && path.endsWith('/kymas/test') && refuse(response, 500, 'etcd has no leader');
  const commit = { 'fleet.yaml': fleet('1.1.0', { tier: 'canary' }, { name: 'keda', version: '1.0.0' }) };
  expect((await sync(commit))[0]).toBe(2);
  expect(new Set(written())).toEqual(new Set(['added', 'bank', 'test']));
  proxy.intercept = undefined;
  expect((await sync())[0]).toBe(0);
  expect(written()).toEqual(['test', 'keda']);
});
