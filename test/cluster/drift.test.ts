import { expect, inject, test } from 'vitest';
import { configMap, crd, deployment, maps, release, template } from '../support/objects.ts';
import { ApiProxy } from '../support/proxy.ts';
import { Repo } from '../support/repo.ts';
import { syncing, without } from '../support/syncing.ts';
import { World } from '../support/world.ts';

const secret = { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'login' }, stringData: { password: 'declared' } };
const keda = [template('keda', '1.0.0'), release('keda', { regular: '1.0.0' })];
const dataOf = async (world, name) => (await world.get(configMap(name)))?.data;

test("server defaults and another manager's fields cause no writes, and a quiet pass reads only for health", async () => {
  const app = deployment('app', 'app:1');
  app.spec.template.spec.containers[0].resources = { requests: { cpu: 0.5, memory: '1024Mi' } };
  const service = { apiVersion: 'v1', kind: 'Service', metadata: { name: 'app' }, spec: { ports: [{ port: 80 }] } };
  const definition = ({ group }) => ({ ...crd(group), spec: { ...crd(group).spec, preserveUnknownFields: false } });
  const files = (world) => ({ 'all.yaml': [app, service, secret, definition(world), ...keda] });
  // On the control plane, the agent would also ask about each GitSync that another test deletes.
  const { world, proxy, agent } = await syncing(files, {}, 'sync', undefined, inject('servers')[1]);
  await agent.afterMorePasses('sync', 4);
  proxy.forget();
  const passes = agent.passes('sync').length;
  await world.apply({
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { name: 'app', annotations: { theirs: 'x' } },
    spec: { replicas: 5 },
  });
  await agent.afterMorePasses('sync', 4);
  expect(proxy.writes).toEqual([]);
  const asked = proxy.requests.filter(({ isWatch }) => !isWatch).map(({ path }) => path.split('/').at(-1));
  // The one read of each pass is for the condition Healthy.
  const others = asked.filter((name) => !/^sluice-(inventory|agent)/.test(name));
  expect([...new Set(others)]).toEqual(['app']);
  expect(others.length).toBeLessThanOrEqual(agent.passes('sync').length - passes + 1);
  expect((await world.get(app)).spec.replicas).toBe(5);
});

test("each kind of edit by hand is reverted on an hour's interval, also while Git is silent", async () => {
  const { world, repo } = await syncing({ ...maps('a'), 'more.yaml': [secret, ...keda] }, { interval: '1h' });
  repo.intercept = () => {};
  await world.sluice(['reconcile', '--no-wait']);
  const byHand = (object, body) =>
    world.cluster.transport.request({
      method: 'PATCH',
      path: object,
      query: { fieldManager: 'kubectl-edit' },
      headers: { 'Content-Type': 'application/merge-patch+json' },
      body,
    });
  const core = `/api/v1/namespaces/${world.namespace}`;
  for (const edit of [
    { data: { name: 'edited' } },
    { data: null },
    { metadata: { labels: null }, data: { name: 'hidden' } },
  ]) {
    await byHand(`${core}/configmaps/a`, edit);
    await expect.poll(() => dataOf(world, 'a')).toEqual({ name: 'a' });
  }
  await world.delete(configMap('a'));
  await expect.poll(() => dataOf(world, 'a')).toEqual({ name: 'a' });
  await byHand(`${core}/secrets/login`, { data: { password: btoa('edited') } });
  await expect.poll(async () => (await world.get(secret)).data).toEqual({ password: btoa('declared') });
  await world.apply(release('keda', { extra: '1.0.0' }));
  await expect.poll(async () => (await world.get(keda[1])).spec.channels).toEqual(keda[1].spec.channels);
});

test('under an invalid commit the last good one stays in force, also after a restart', async () => {
  const { world, repo, agent } = await syncing(maps('a', 'b'));
  repo.commit({ ...without('a'), 'b.yaml': 'broken: [' });
  await world.becomes({ reason: 'InvalidCommit' });
  await world.delete(configMap('a'));
  await expect.poll(() => dataOf(world, 'a')).toBeDefined();
  await agent.stop();
  await world.delete(configMap('b'));
  await world.agent();
  await expect.poll(() => dataOf(world, 'b')).toEqual({ name: 'b' });
  expect(await world.syncReady()).toMatchObject({ reason: 'InvalidCommit' });
});

test('suspend stops every write and shows its reason, and resume catches up', async () => {
  const { world, repo, proxy, agent } = await syncing(maps('a', 'b'));
  expect(await world.sluice(['suspend', '--reason', 'database move'])).toMatchObject({ code: 0 });
  await world.becomes({ reason: 'Suspended', message: 'suspended: database move' });
  proxy.forget();
  repo.commit(without('b'));
  const seen = agent.passes('sync').length;
  await world.apply(configMap('a', { name: 'by hand' }));
  await expect.poll(() => agent.passes('sync').length).toBeGreaterThan(seen);
  expect(await world.sluice(['reconcile'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('database move'),
  });
  expect(proxy.writes).toEqual([]);
  await world.sluice(['resume']);
  await world.synced(repo.head);
  expect([await world.deployed('ConfigMap'), await dataOf(world, 'a')]).toEqual([['a'], { name: 'a' }]);
});

test('Detect reports what differs, and writes nothing but its own status', async () => {
  const world = await World.on();
  const proxy = await ApiProxy.start(world.server);
  const repo = await new Repo(maps('same', 'other', 'absent')).serve();
  await world.apply(configMap('same', { name: 'same' }), configMap('other', { name: 'edited' }));
  await world.agent([], proxy);
  proxy.forget();
  await world.follow(repo, { mode: 'Detect' });
  await world.becomes({
    status: 'False',
    reason: 'Drifted',
    message: expect.stringMatching(
      /^ConfigMap \w+\/absent is missing; ConfigMap \w+\/other differs, and sync would adopt it: data.name changes$/,
    ),
  });
  await world.apply(configMap('other', { name: 'other' }), configMap('absent', { name: 'absent' }));
  await world.becomes({ status: 'True', reason: 'InSync' });
  // The agent also serves the Catalogs and tenants of other tests.
  const own = proxy.writes.filter((write) => write.includes(`/${world.namespace}`));
  expect(own.filter((write) => !write.endsWith('/gitsyncs/default/status'))).toEqual([]);
});

test('sync --dry-run says what would happen, and writes nothing', async () => {
  const world = await World.on();
  const proxy = await ApiProxy.start(world.server);
  const repo = new Repo(maps('kept', 'changed', 'gone'));
  await world.sluice(['sync', '--repo', repo.folder]);
  repo.commit({
    ...without('gone'),
    'changed.yaml': configMap('changed'),
    'new.yaml': [crd(world.group), { apiVersion: `${world.group}/v1`, kind: 'Widget', metadata: { name: 'new' } }],
  });
  const { code, json } = await world.sluice(['sync', '--repo', repo.folder, '--dry-run', '-o', 'json'], proxy);
  expect([code, ...json().objects.map(({ action, name }) => `${action} ${name}`)]).toEqual([
    0,
    'updated changed',
    'deleted gone',
    `created widgets.${world.group}`,
    'created new',
  ]);
  expect(proxy.writes).toEqual([]);
});
