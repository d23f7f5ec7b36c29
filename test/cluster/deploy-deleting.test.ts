import { expect, onTestFinished, test } from 'vitest';
import { serviceAccountUser } from '../../src/api/builtin.ts';
import { systemClock } from '../../src/base/clock.ts';
import { deploy } from '../../src/deploy/deploy.ts';
import { Inventory } from '../../src/deploy/inventory.ts';
import { ListedLive } from '../../src/deploy/listed-live.ts';
import { desiredOf } from '../../src/deploy/model.ts';
import { ownKinds, targetIn } from '../../src/records/target.ts';
import { connect } from '../../src/sandbox/api-server.ts';
import { freePort } from '../../src/sandbox/daemon.ts';
import { app, inline } from '../support/apps.ts';
import { configMap, crd, deployment, namespace, widget } from '../support/objects.ts';
import { OWNERS, Owners } from '../support/owners.ts';
import { accountWith } from '../support/rights.ts';
import {
  account,
  admissionWebhook,
  annotated,
  binding,
  claim,
  exists,
  gone,
  makeOwner,
  present,
  service,
  statefulSet,
} from '../support/workloads.ts';
import { World } from '../support/world.ts';

const FLUX_PRUNE = { 'kustomize.toolkit.fluxcd.io/prune': 'disabled' };
const KEEP_MARKS = [
  { annotations: FLUX_PRUNE },
  { labels: FLUX_PRUNE },
  { annotations: { 'argocd.argoproj.io/sync-options': 'ServerSideApply=true, Prune=false' } },
  { annotations: { 'argocd.argoproj.io/sync-options': 'Delete=false' } },
  { annotations: { 'helm.sh/resource-policy': 'keep' } },
  { annotations: { 'kapp.k14s.io/delete-strategy': 'orphan' } },
  { annotations: { 'sluice.dev/prune': 'false' } },
];

const namesOf = (objects) => objects.map(({ metadata }) => metadata.name);

function dataHolders({ namespace }) {
  const spec = { accessModes: ['ReadWriteOnce'], capacity: { storage: '1Gi' }, hostPath: { path: '/data' } };
  return [
    claim('data'),
    { apiVersion: 'v1', kind: 'PersistentVolume', metadata: { name: namespace }, spec },
    statefulSet('takes-claims', { persistentVolumeClaimRetentionPolicy: { whenDeleted: 'Delete' } }),
  ];
}

const RULES = {
  async 'what holds data waits for a person, and is taken back if it is declared again'(owner, at) {
    const holders = dataHolders(at);
    const others = [annotated(claim('scratch'), { 'sluice.dev/prune': 'true' }), statefulSet('leaves-claims')];
    await owner.deploy(...holders, ...others);
    const uids = await Promise.all(holders.map((object) => at.uid(object)));
    await owner.declare();
    await owner.says(owner.isAttended ? /PruneHeld: 3 deletes.*data: it holds data/ : /^ready/);
    if (!owner.isAttended)
      await expect.poll(() => owner.events()).toMatch(/PersistentVolumeClaim \S+data: it holds data/);
    expect(await present(at, [...holders, ...others])).toEqual(namesOf(holders));

    await owner.deploy(...holders);
    const back = await Promise.all(holders.map((object) => at.get(object)));
    expect(back.map(({ metadata }) => metadata.uid)).toEqual(uids);
    const mark = (await at.get(configMap('anchor'))).metadata.annotations['sluice.dev/owner'];
    for (const { metadata } of back) expect(metadata.annotations['sluice.dev/owner']).toBe(mark);
    if (!owner.isAttended) return;
    await owner.declare();
    await owner.says(/PruneHeld/);
    await owner.approve();
    await owner.ready();
    expect(await present(at, holders)).toEqual([]);
  },

  async 'consent to delete a claim can be withdrawn by a change that fails to apply, and given on the live claim'(
    owner,
    at,
  ) {
    const consent = { 'sluice.dev/prune': 'true' };
    await owner.deploy(annotated(claim('data'), consent), claim('scratch'));
    await at.cluster.patch(at.ref(claim('scratch')), { metadata: { annotations: consent } }, undefined, 'person');
    await owner.declare(claim('data', '1Mi'), claim('scratch'));
    await owner.says(/^unready.*PersistentVolumeClaim \S+data/);
    await owner.declare();
    await owner.says(owner.isAttended ? /PruneHeld: 1 delete/ : /^ready/);
    expect(await present(at, [claim('data'), claim('scratch')])).toEqual(['data']);
  },

  async 'an object that owns a claim waits for a person, with its operator'(owner, at) {
    const [definition, operator] = [crd(at.group), deployment('operator', 'op:1')];
    const [database, plain] = ['database', 'plain'].map((name) => widget(at.group, name));
    await owner.deploy(definition, operator, database, plain);
    const scratch = annotated(claim('scratch'), { 'sluice.dev/prune': 'true' });
    await at.apply(statefulSet('between'), claim('data'), scratch);
    await makeOwner(at, database, statefulSet('between'));
    await makeOwner(at, statefulSet('between'), claim('data'));
    await makeOwner(at, plain, scratch);
    await owner.declare(definition);
    await owner.says(
      owner.isAttended ? /PruneHeld: 1 delete.*data, which holds data, would be deleted with it/ : /^ready/,
    );
    expect(await present(at, [database, plain, operator])).toEqual(
      owner.isAttended ? ['database', 'operator'] : ['database'],
    );
  },

  async 'an object that owns a kept one stays, whenever that one was dropped'(owner, at) {
    const definition = crd(at.group);
    const kept = [configMap('earlier'), account('together'), account('declared')].map((object) =>
      annotated(object, FLUX_PRUNE),
    );
    const parents = kept.map(({ metadata }) => widget(at.group, metadata.name));
    await owner.deploy(definition, ...parents, ...kept);
    for (const [index, parent] of parents.entries()) await makeOwner(at, parent, kept[index]);
    await owner.deploy(definition, ...parents, ...kept.slice(1));
    await owner.deploy(definition, kept[2]);
    expect(await present(at, parents)).toEqual(namesOf(parents));
  },

  async 'a Namespace stays for a kept object in it, and is not offered for approval'(owner, at) {
    const own = namespace(`${at.namespace}-own`);
    await owner.deploy(own, configMap('kept', {}, { namespace: own.metadata.name, annotations: FLUX_PRUNE }));
    await owner.deploy(own);
    await owner.deploy();
    expect(await present(at, [own])).toEqual([own.metadata.name]);
  },

  async "other tools' keep marks count, in the declaration and on the live object"(owner, at) {
    const declared = KEEP_MARKS.map((metadata, index) => configMap(`declared-${index}`, {}, metadata));
    const marked = KEEP_MARKS.map((_, index) => configMap(`live-${index}`));
    await owner.deploy(...declared, ...marked, configMap('plain'));
    for (const [index, metadata] of KEEP_MARKS.entries()) await at.patch(marked[index], { metadata });
    await owner.deploy();
    expect(await present(at, [...declared, ...marked, configMap('plain')])).toEqual(namesOf([...declared, ...marked]));
  },

  async 'an operator and its rights stay until its custom resource is gone, and nothing else waits'(owner, at) {
    const [definition, resource] = [crd(at.group), widget(at.group, 'one')];
    const role = { kind: 'ClusterRole', name: 'view' };
    const operator = [
      deployment('operator', 'op:1'),
      account('its-account'),
      binding('RoleBinding', 'its-rights', role, 'its-account', at.namespace),
    ];
    await owner.deploy(definition, resource, ...operator, configMap('unrelated'), configMap('later'));
    await at.patch(resource, { metadata: { finalizers: ['example.com/cleanup'] } });
    await owner.declare(definition, configMap('later'));
    const report = await owner.says(
      /^unready.*Widget \S+one: it is being deleted, and waits for finalizer example.com\/cleanup/,
    );
    if (owner.isAttended) expect(report).toMatch(/^unready Pruning:/);
    expect(await present(at, [...operator, resource, configMap('unrelated')])).toEqual(namesOf(operator));

    await owner.declare(definition, configMap('fix'));
    await Promise.all([exists(at, configMap('fix')), gone(at, configMap('later'))]);
    expect(await present(at, operator)).toEqual(namesOf(operator));

    await at.patch(operator[0], { metadata: { finalizers: ['example.com/pods'] } });
    await at.patch(resource, { metadata: { finalizers: null } });
    await owner.look();
    expect(await present(at, operator)).toEqual(['its-account', 'its-rights']);
    await at.patch(operator[0], { metadata: { finalizers: null } });
    await owner.request();
    await owner.ready();
    expect(await present(at, operator)).toEqual([]);
  },

  async 'a revert that drops a dead webhook applies'(owner, at) {
    const guarded = (value) => configMap('guarded', { value }, { labels: { guarded: 'yes' } });
    const webhook = admissionWebhook(at, { url: `https://127.0.0.1:${await freePort()}` });
    await owner.deploy(guarded('1'), webhook);
    const probe = { ...guarded('probe'), metadata: { ...guarded().metadata, namespace: at.namespace } };
    await expect.poll(() => at.cluster.apply(probe, { dryRun: true }).catch(String)).toMatch(/failed calling webhook/);
    await owner.deploy(guarded('2'));
    expect([(await at.get(guarded())).data, await at.uid(webhook)]).toEqual([{ value: '2' }, undefined]);
  },

  async 'a delete behind a failure waits, says so, and sync can approve it'(owner, at) {
    await owner.deploy(service('old', {}, { type: 'NodePort' }));
    const { nodePort } = (await at.get(service('old'))).spec.ports[0];
    await owner.declare(service('new', { nodePort }, { type: 'NodePort' }));
    await owner.says(
      owner.isAttended ? /already allocated.*1 delete held/ : /already allocated.*behind that: Service \S+old/,
    );
    expect(await present(at, [service('old'), service('new')])).toEqual(['old']);
    if (!owner.isAttended) return;
    await owner.approve();
    await owner.ready();
    expect(await present(at, [service('old'), service('new')])).toEqual(['new']);
  },
};

test.for(OWNERS)('the rules of deleting hold for %s', async (kind) => {
  await (await Owners.start()).check(RULES, [kind]);
});

test('a delete that has waited for ten minutes is held, and can then be approved', async () => {
  const world = await World.on();
  const { cluster, namespace } = world;
  const [definition, resource, operator] = [
    crd(world.group),
    widget(world.group, 'one'),
    deployment('operator', 'op:1'),
  ];
  const inventory = new Inventory(cluster, namespace, `GitSync/${namespace}/default`);
  async function passAt(minutes, objects, approved = []) {
    await inventory.load();
    const clock = { ...systemClock, now: () => minutes * 60_000 };
    const where = { cluster, inventory, clock, defaultNamespace: namespace, live: new ListedLive(cluster, ownKinds) };
    const target = { ...where, ownership: 'exclusive', kinds: ownKinds, signal: new AbortController().signal };
    const desired = objects.map((object) => desiredOf(object));
    const { results } = await deploy(target, desired, { prune: {}, approved: new Set(approved) });
    await inventory.save();
    return results.find(({ ref }) => ref.kind === 'Deployment');
  }
  await passAt(0, [definition, resource, operator]);
  await world.patch(resource, { metadata: { finalizers: ['example.com/cleanup'] } });
  expect(await passAt(60, [definition])).toMatchObject({ action: 'skipped' });
  expect(await passAt(69, [definition])).toMatchObject({ action: 'skipped' });
  const held = await passAt(70, [definition]);
  expect(held).toMatchObject({ action: 'held', message: expect.stringContaining('over ten minutes') });
  expect(await passAt(71, [definition], [held.hold.key])).toMatchObject({ action: 'deleted' });
  expect(await world.uid(operator)).toBeUndefined();
});

test('a held App keeps the account that it needs to go, and blocks no other delete', async () => {
  const owner = await (await Owners.start()).add('sync');
  const at = await owner.at.reserved();
  const rights = [
    account('deployer'),
    binding('RoleBinding', 'rights', { kind: 'ClusterRole', name: 'cluster-admin' }, 'deployer', at.namespace),
  ];
  const child = app('child', inline(configMap('its-own')), { paused: true });
  await owner.deploy(child, ...rights, configMap('unrelated'));
  await owner.declare();
  await owner.says(/PruneHeld: 1 delete.*deleting an App deletes its objects/);
  expect(await present(at, [child, ...rights, configMap('unrelated')])).toEqual(['child', 'deployer', 'rights']);
  await owner.approve();
  await owner.ready();
  expect(await present(at, [child, ...rights])).toEqual([]);
});

test('claims that the deploying account may not list are looked up by the agent, or else assumed', async () => {
  const world = await (await World.on()).reserved();
  const [owning, bare] = [widget(world.group, 'owning'), widget(world.group, 'bare')];
  await world.apply(crd(world.group), claim('data'));
  const rules = [
    { apiGroups: [world.group], resources: ['widgets'], verbs: ['get', 'list', 'create', 'patch', 'delete'] },
    { apiGroups: [''], resources: ['configmaps'], verbs: ['*'] },
  ];
  const limited = connect(await accountWith(world, rules));
  onTestFinished(() => limited.close());
  async function pass(cluster, objects) {
    const inventory = new Inventory(world.cluster, world.namespace, `GitSync/${world.namespace}/default`);
    await inventory.load();
    const where = { clock: systemClock, signal: new AbortController().signal, defaultNamespace: world.namespace };
    const target = targetIn(cluster, inventory, { ...where, ownership: 'exclusive' });
    const { results } = await deploy(
      target,
      objects.map((object) => desiredOf(object)),
      { prune: {}, approved: new Set() },
    );
    await inventory.save();
    return results.map(({ action, ref, message = '' }) => `${action} ${ref.name}: ${message}`).sort();
  }
  await expect.poll(() => pass(world.cluster, [owning, bare])).toEqual(['created bare: ', 'created owning: ']);
  await makeOwner(world, owning, claim('data'));
  const unknown = expect.stringMatching(/^held .*may not read PersistentVolumeClaim/);
  expect(await pass(limited, [])).toEqual([unknown, unknown]);
  expect(await pass(world.cluster.actingAs(serviceAccountUser(world.namespace, 'limited')), [])).toEqual([
    'deleted bare: ',
    expect.stringMatching(/^held owning: PersistentVolumeClaim \S+data, which holds data/),
  ]);
});
