import { readFileSync } from 'node:fs';
import { expect, inject, test } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { CRD } from '../../src/api/builtin.ts';
import { EXTENSION } from '../../src/api/kinds.ts';
import { installOwnCrds } from '../../src/records/own-crds.ts';
import { inline } from '../support/apps.ts';
import { conversionBecomes } from '../support/conversions.ts';
import { putInEtcd } from '../support/etcd.ts';
import { Extensions } from '../support/extensions.ts';
import { needLoopbackRange } from '../support/needs.ts';
import { configMap, release, rolloutPolicy, template, widget } from '../support/objects.ts';
import { ApiProxy } from '../support/proxy.ts';
import { Repo } from '../support/repo.ts';
import { CANARY_WAVE, proxiedRuntime, RealFleet } from '../support/runtimes.ts';
import { job, standing } from '../support/workloads.ts';
import { World } from '../support/world.ts';

/**
 * `released/47fa64e` is what the binary of commit 47fa64e stored in real API servers. A `.jsonl` file holds the etcd keys
 * and objects of one namespace and its runtimes, and a `.json` file is that namespace's config repo. Never change those
 * files. The soak in them lasts 100 years. The CA is a throw-away test key, with the longest life that Sluice gives one:
 * it is valid from December 2024 to December 2044.
 */
function released(file) {
  return readFileSync(`${import.meta.dirname}/released/47fa64e/${file}`, 'utf8').trim();
}

/** Straight into etcd, since the records name UIDs and generations, which the API would not take. */
async function restore(name, control = 'control') {
  const entries = released(`${name}.jsonl`).split('\n').map(JSON.parse);
  for (const [key, object] of entries)
    await putInEtcd(inject('etcdUrl'), key.replace(/^\/control/, `/${control}`), JSON.stringify(object));
  return entries.map(([, object]) => object);
}

function named(objects, name) {
  return objects.find(({ metadata }) => metadata.name === name);
}

async function expectPasses(agent, controllers) {
  for (const controller of controllers) await expect.poll(() => agent.passes(controller)).not.toEqual([]);
}

/** Leaves out inventories, since a record may gain a field. */
function deployedWrites(runtimes) {
  return Object.values(runtimes)
    .flatMap(({ proxy }) => proxy.writes)
    .filter((write) => !write.includes('sluice-inventory-'));
}

/** A canary on keda 1.1.0 and a production Kyma on 1.0.0, once today's agent has looked at both and at their Rollout. */
async function takeOverFleet(name) {
  const world = await World.on(undefined, `released-${name}`);
  const fleet = Object.assign(new RealFleet(), { world });
  const kymas = ['canary', 'production'];
  for (const kyma of kymas) fleet.runtimes[kyma] = await proxiedRuntime(world, kyma);
  const stored = await restore(name);
  // No sync runs, so every version comes from a stored payload.
  await fleet.start();
  const hasRead = ({ proxy }) => proxy.requests.some(({ path }) => path.includes('/deployments'));
  await expect.poll(() => Object.values(fleet.runtimes).every(hasRead)).toBe(true);
  // Whichever pass ends next, the pass that made that read has ended.
  for (const kyma of kymas) {
    const { metadata } = await fleet.manifest(kyma);
    const passes = () => fleet.agent.passes('manifest').filter((key) => key === metadata.name).length;
    const before = passes();
    await fleet.look(kyma);
    await expect.poll(passes).toBeGreaterThan(before);
  }
  // 47fa64e wrote no `id` in the status.
  const { spec, status } = named(stored, 'keda-regular');
  await fleet.reaches({ id: spec.id });
  await world.drainKymaQueue(fleet.agent);
  return { fleet, status };
}

test('a Rollout that 47fa64e left in mid-soak goes on, with the same end of soak and no reinstall', async () => {
  const { fleet, status } = await takeOverFleet('soaking');
  const { canary } = fleet.runtimes;
  await fleet.reaches({ phase: 'Progressing', wave: 1, soakUntil: status.soakUntil, watched: ['canary'] });
  expect(await fleet.running()).toEqual({ canary: '1.1.0', production: '1.0.0' });
  expect(deployedWrites(fleet.runtimes)).toEqual([]);

  const endedAt = Date.now();
  await fleet.world.patch(rolloutPolicy(), { spec: { waves: [CANARY_WAVE] } });
  await fleet.reaches({ phase: 'Completed', witnessed: true, counts: { done: 2, failed: 0 } });
  expect(await fleet.running()).toEqual({ canary: '1.1.0', production: '1.1.0' });
  const check = canary.proxy.requests.find(({ path, at }) => at >= endedAt && path.includes('/deployments'));
  const upgrade = fleet.runtimes.production.proxy.requests.find(
    ({ method, path }) => method !== 'GET' && path.endsWith('/note'),
  );
  expect(check.at).toBeLessThanOrEqual(upgrade.at);
  expect(deployedWrites({ canary })).toEqual([]);
});

test('a Rollout that 47fa64e left Halted stays halted, and can be aborted', async () => {
  const { fleet, status } = await takeOverFleet('halted');
  await fleet.reaches({ phase: 'Halted', wave: 1, cause: status.cause });
  expect(await fleet.running()).toEqual({ canary: '1.1.0', production: '1.0.0' });
  expect(deployedWrites(fleet.runtimes)).toEqual([]);

  expect(await fleet.steer('abort')).toMatchObject({ code: 0 });
  expect((await fleet.reaches({ phase: 'RolledBack' })).stranded ?? []).toEqual([]);
  expect(await fleet.running()).toEqual({ canary: '1.0.0', production: '1.0.0' });
});

function withoutDropped(text) {
  return parseAllDocuments(text)
    .map((document) => document.toJS())
    .filter(({ metadata }) => !metadata.name.endsWith('-dropped'));
}

test('the inventories of a GitSync, a module and an App that 47fa64e stored open with no write to a deployed object, and then prune', async () => {
  const world = await World.on(undefined, 'released-inventories');
  await Extensions.in(world);
  const stored = await restore('inventories');
  const files = JSON.parse(released('inventories.json'));
  const repo = await new Repo(files).serve();
  await world.patch(await world.gitSync(), { spec: { url: repo.url } });
  // As its TTL would.
  const expired = ['module-job', 'app-job'];
  for (const name of expired) await world.delete(job(name));

  const proxy = await ApiProxy.start(world.server);
  const agent = await world.agent(['--controllers', 'sync,kyma,manifest,app'], proxy);
  await world.synced(repo.head);
  await expectPasses(agent, ['kyma', 'manifest', 'app']);
  // Each owner has a finished Job, a Job with Helm's `pre-install` hook, which 47fa64e simply applied, and a claim.
  const lasting = stored.filter(
    ({ kind, metadata }) => ['Job', 'PersistentVolumeClaim'].includes(kind) && !expired.includes(metadata.name),
  );
  expect(lasting).toHaveLength(7);
  async function expectLasting(objects) {
    for (const object of objects)
      expect((await standing(world, object))?.uid, object.metadata.name).toBe(object.metadata.uid);
  }
  await expectLasting(lasting);
  expect(proxy.writes.filter((write) => /\/(sync|module|app)-(kept|dropped|job|hook|data)$/.test(write))).toEqual([]);

  const app = stored.find(({ kind }) => kind === 'App');
  repo.commit({
    'objects.yaml': withoutDropped(files['objects.yaml']),
    'keda.yaml': release('keda', { regular: '1.1.0' }),
    'keda-1.1.0.yaml': template('keda', '1.1.0', { link: 'repo:payloads/1.1.0.yaml' }),
    'payloads/1.1.0.yaml': withoutDropped(files['payloads/1.0.0.yaml']),
  });
  await world.patch(app, { spec: { fetch: [inline(...withoutDropped(app.spec.fetch[0].inline.paths['all.yaml']))] } });
  await expect.poll(() => world.deployed('ConfigMap')).toEqual(['app-kept', 'module-kept', 'sync-kept']);
  await expect.poll(() => world.module('shop', 'keda')).toMatchObject({ version: '1.1.0', state: 'Ready' });
  await expectLasting(lasting);

  // The claims were stored by a release that would have deleted them.
  await world.patch(await world.gitSync(), { spec: { suspend: true } });
  await world.becomes({ reason: 'Suspended' });
  await world.patch(await world.kyma('shop'), { spec: { modules: [] } });
  await world.delete({ ...app, metadata: { name: app.metadata.name } });
  await expect.poll(async () => [await world.manifests('shop'), await world.get(app)]).toEqual([[], undefined]);
  expect((await world.list(job())).map(({ metadata }) => metadata.name)).toEqual(['sync-hook', 'sync-job']);
  await expectLasting(lasting.filter(({ kind }) => kind !== 'Job'));
});

test('a GitSync that 47fa64e synced holds every delete if its path changes with the upgrade', async () => {
  const world = await World.on(inject('servers')[2], 'released-inventories');
  await installOwnCrds(world.cluster);
  const stored = await restore('inventories', world.server.name);
  const repo = await new Repo({ 'other/all.yaml': configMap('sync-kept') }).serve();
  await world.patch(await world.gitSync(), { spec: { url: repo.url, path: 'other', pruneLimit: { objects: 100 } } });

  await world.agent(['--controllers', 'sync']);
  await world.becomes({ message: expect.stringContaining('another repository or path') });
  const { counts } = (await world.gitSync()).status;
  expect(counts).toMatchObject({ declared: 1, held: 6 });
  const dropped = named(stored, 'sync-dropped');
  expect((await standing(world, dropped))?.uid).toBe(dropped.metadata.uid);
});

test("an Extension that 47fa64e installed runs no plan again, upgrades from the stored catalog, and takes its plans' objects with it", async () => {
  const name = 'released-extension';
  const world = await World.on(undefined, name);
  const extensions = await Extensions.in(world);
  await restore('extension');

  // No sync runs, so the package and its bundles come from stored payloads.
  const proxy = await ApiProxy.start(world.server);
  const agent = await world.agent(['--controllers', 'extension,app'], proxy);
  await expectPasses(agent, ['extension', 'app']);
  await extensions.becomes(name, { ready: 'True', installed: '1.0.0' });
  expect(
    proxy.writes.filter((write) => write.includes(name) && !/sluice-(inventory|extension|app)-|\/status$/.test(write)),
  ).toEqual([]);

  await extensions.edit(name, { spec: { source: { package: { version: '2.0.0' } } } });
  await extensions.becomes(name, { ready: 'True', installed: '2.0.0' });
  expect(await extensions.runs(name)).toEqual(['deploy 1.0.0 Succeeded', 'upgrade 2.0.0 Succeeded']);
  expect(await extensions.jobs(name)).toEqual(['install', 'upgrade']);
  expect(await world.deployed('ConfigMap')).toEqual(['install-settings', 'ledger-2.0.0']);

  await world.delete({ ...EXTENSION, metadata: { name } });
  await expect.poll(() => extensions.get(name)).toBeUndefined();
  expect([await extensions.jobs(name), await world.deployed('ConfigMap')]).toEqual([[], []]);
});

test('the CA, publication and migration records of 47fa64e are kept and read, and its annotation converts back whole', async (context) => {
  await needLoopbackRange(context);
  const world = await World.on(inject('servers')[2], 'released-crds');
  const { cluster, group, namespace } = world;
  const [converted, moving] = [`widgets.${group}`, `widgets.moving.${group}`];
  await installOwnCrds(cluster);
  const { spec } = await cluster.create({
    apiVersion: 'v1',
    kind: 'Service',
    metadata: { namespace, name: 'sluice' },
    spec: { ports: [{ port: 9443 }] },
  });
  const stored = await restore('crds');

  // With no agent, only the publication tells a sync that the converted CRD is as it should be.
  const repo = new Repo(JSON.parse(released('crds.json')));
  expect(await world.sluice(['sync', '--repo', repo.folder])).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('0 changes'),
  });

  const proxy = await ApiProxy.start(world.server);
  const webhook = ['--service-name', 'sluice', '--webhook-listen', `${spec.clusterIP}:9443`];
  const agent = await world.agent(['--controllers', 'crd', ...webhook], proxy);
  await expectPasses(agent, ['certificate']);
  await expect.poll(() => agent.passes('crd')).toContain(converted);
  await conversionBecomes(world, converted, { status: 'True' });

  // v2, in which it is stored, has no field for the colour. The API server trusts only the stored CA.
  const inStorage = stored.find(({ apiVersion }) => apiVersion === `${group}/v2`);
  expect(inStorage.spec).toEqual({ replicas: 3 });
  await expect.poll(async () => (await world.get(widget(group, 'w'))).spec).toEqual({ size: 3, colour: 'red' });
  expect((await world.get(widget(group, 'w'))).metadata.annotations).toBeUndefined();

  // 47fa64e was killed in mid-sweep. A sweep that started over would be recorded, before the record of its end.
  const record = configMap(`sluice-migration-${moving}`);
  await expect.poll(async () => JSON.parse((await world.get(record)).data.record)).toEqual({ served: ['v1', 'v2'] });
  expect((await cluster.get({ ...CRD, name: moving })).status.storedVersions).toEqual(['v2']);
  expect(proxy.writes.filter((write) => /\/(configmaps|secrets)\b/.test(write) || write.endsWith(converted))).toEqual([
    `PATCH /api/v1/namespaces/${namespace}/configmaps/${record.metadata.name}`,
  ]);
  for (const name of ['sluice-webhook-ca', 'sluice-webhook'])
    expect((await world.get(named(stored, name))).data).toEqual(named(stored, name).data);
});
