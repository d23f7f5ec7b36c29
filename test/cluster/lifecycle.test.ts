import { readFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { expect, test } from 'vitest';
import { currentReady } from '../../src/api/conditions.ts';
import { MANIFEST } from '../../src/api/kinds.ts';
import { LABEL } from '../../src/api/names.ts';
import { awaitEstablished } from '../../src/deploy/crds.ts';
import { listen } from '../support/git-tls.ts';
import { configMap, crd, widget, yaml } from '../support/objects.ts';
import { ApiProxy, refuse } from '../support/proxy.ts';
import { loopbackServer } from '../support/repo.ts';
import { World } from '../support/world.ts';

/** Manifests are written by hand here, so that a test decides what each has been through. */
async function setUp() {
  const world = await World.on();
  const runtime = await world.runtime();
  const here = { namespace: world.namespace };
  const shipped = [];
  const { url } = await loopbackServer(({ url }, response) => {
    const version = url.slice(1);
    if (version === '9.9.9') response.writeHead(404).end();
    else if (version !== 'silent')
      response.end(yaml(crd(world.group), configMap('operator', { version }, here), ...shipped));
  });
  function manifest(version, { name = 'shop', kyma = name, previous, associatedResources, ...spec } = {}) {
    const labels = { [LABEL.managedBy]: 'sluice', [LABEL.kymaName]: kyma };
    const annotations = previous && { 'sluice.dev/previous-version': previous };
    const install = { name: 'raw-manifest', source: { link: `${url}/${version}`, associatedResources } };
    return { ...MANIFEST, metadata: { name, labels, annotations }, spec: { version, remote: true, install, ...spec } };
  }
  const shop = manifest('1.0.0');
  async function status() {
    const live = await world.get(shop);
    return live && { state: live.status?.state, ...currentReady(live) };
  }
  const reaches = (expected) => expect.poll(status).toMatchObject(expected);
  await world.giveRuntime('shop', runtime.server);
  const agent = await world.agent(['--controllers', 'manifest']);
  return {
    ...{ world, runtime, here, manifest, shop, reaches, shipped, agent },
    async set(version, options, expected = { state: 'Ready', reason: 'Ready' }) {
      await world.apply(manifest(version, options));
      await reaches(expected);
    },
    running: async () => (await runtime.get(configMap('operator')))?.data.version,
    request: () => world.patch(shop, { metadata: { annotations: { 'sluice.dev/requested-at': `${Math.random()}` } } }),
    gone: () => expect.poll(status).toBeUndefined(),
  };
}

async function silentServer(like) {
  const { port, open: sockets } = await listen(createServer((socket) => socket.resume()));
  const config = readFileSync(like.kubeconfig, 'utf8').replace(like.url, `https://127.0.0.1:${port}`);
  return { sockets, config };
}

test('the default resource is created once in kyma-system, and neither overwritten nor made again', async () => {
  const { world, runtime, set } = await setUp();
  const resource = widget(world.group, 'default', { size: 1 });
  const placed = widget(world.group, 'default', {}, { namespace: 'kyma-system' });
  await set('1.0.0', { resource, customResourcePolicy: 'Ignore' });
  expect(await runtime.get(placed)).toBeUndefined();
  await set('1.0.0', { resource });
  expect((await runtime.get(placed)).spec).toEqual({ size: 1 });
  await set('1.1.0', { resource: { ...resource, spec: { size: 2 } } });
  expect((await runtime.get(placed)).spec).toEqual({ size: 1 });
  await runtime.delete(placed);
  await set('1.2.0', { resource });
  expect(await runtime.get(placed)).toBeUndefined();
});

test("a default resource that existed before is the user's, and is never deleted", async () => {
  const { world, runtime, here, shop, set, reaches } = await setUp();
  await awaitEstablished(runtime.cluster, await runtime.cluster.apply(crd(world.group)));
  await runtime.apply(widget(world.group, 'default', { by: 'user' }));
  const resource = widget(world.group, 'default', { by: 'module' }, here);
  await set('1.0.0', { resource });
  await world.delete(shop);
  await reaches({ state: 'Deleting', reason: 'InUse', message: expect.stringContaining('/default') });
  expect((await runtime.get(resource)).spec).toEqual({ by: 'user' });
});

test("removal waits for a user's object, takes upgrades, and deletes the default before the operator", async () => {
  const { world, runtime, here, shop, set, reaches, running, request, gone } = await setUp();
  const resource = widget(world.group, 'default', {}, here);
  const options = { resource, associatedResources: [{ group: `no.${world.group}`, version: 'v1', kind: 'Absent' }] };
  await set('1.0.0', options);
  await runtime.patch(resource, { metadata: { finalizers: ['example.com/operator'] } });
  await runtime.apply(widget(world.group, 'mine'));
  await world.delete(shop);
  const message = `the module stays until these are deleted: Widget ${world.namespace}/mine`;
  const waiting = { state: 'Deleting', status: 'False', message };
  await reaches(waiting);
  await set('1.1.0', options, waiting);
  expect(await running()).toBe('1.1.0');
  await set('9.9.9', options, waiting);
  expect((await runtime.get(resource)).metadata.deletionTimestamp).toBeUndefined();

  await runtime.delete(widget(world.group, 'mine'));
  await request();
  await reaches({ state: 'Deleting', reason: 'DefaultResourceRemains' });
  expect((await runtime.get(resource)).metadata.deletionTimestamp).toBeDefined();
  expect(await running()).toBe('1.1.0');
  await runtime.patch(resource, { metadata: { finalizers: null } });
  await gone();
  expect(await running()).toBeUndefined();
});

test("the module's own object of its kind goes while the operator runs, and what others have taken stays", async () => {
  const { world, runtime, here, shop, shipped, set, reaches, running, request, gone } = await setUp();
  const [resource, own] = ['default', 'own'].map((name) => widget(world.group, name, {}, here));
  const marked = (owner) => ({ labels: { 'sluice.dev/deployed': 'true' }, annotations: { 'sluice.dev/owner': owner } });
  await runtime.apply(configMap('shared', {}, marked('App/team/web')));
  await awaitEstablished(runtime.cluster, await runtime.cluster.apply(crd(world.group)));
  await runtime.apply(widget(world.group, 'shared', {}, marked('App/team/web')));
  shipped.push(own, configMap('shared', {}, here), widget(world.group, 'shared', {}, here));
  await set('1.0.0', { resource });
  await runtime.patch(own, { metadata: { finalizers: ['example.com/operator'] } });
  await runtime.patch(resource, { metadata: marked('GitSync/team/default') });
  await world.delete(shop);
  await reaches({ reason: 'InUse', message: expect.stringMatching(/: Widget \w+\/default$/) });
  await runtime.delete(resource);
  await request();
  await reaches({ reason: 'DefaultResourceRemains', message: expect.stringContaining('/own') });
  expect(await running()).toBe('1.0.0');
  await runtime.patch(own, { metadata: { finalizers: null } });
  await request();
  await gone();
  expect([await running(), await runtime.get(own)]).toEqual([undefined, undefined]);
  for (const shared of [configMap('shared'), widget(world.group, 'shared')])
    expect((await runtime.get(shared)).metadata).toMatchObject(marked('App/team/web'));
});

test('an upgrade says what it hands back, and a Manifest removes what an earlier one left though its link is dead', async () => {
  const { world, runtime, here, shop, shipped, set, running, gone } = await setUp();
  const marks = { labels: { 'sluice.dev/deployed': 'true' }, annotations: { 'sluice.dev/owner': 'App/team/web' } };
  await runtime.apply(configMap('shared', {}, marks));
  shipped.push(configMap('shared', {}, here));
  await set('1.0.0');
  shipped.pop();
  await set('1.1.0');
  expect(await world.events('shop')).toEqual(['Normal LeftInPlace']);
  await world.patch(shop, { metadata: { finalizers: null } });
  await world.delete(shop);
  await set('9.9.9', {}, { reason: 'ContentUnavailable' });
  await world.delete(shop);
  await gone();
  expect([await running(), await runtime.deployed('ConfigMap')]).toEqual([undefined, ['shared']]);
});

test('an associated kind that cannot be listed is not taken to have no objects', async () => {
  const { world, runtime, shop, set, reaches, running } = await setUp();
  const proxy = await ApiProxy.start(runtime.server);
  await world.giveRuntime('shop', proxy);
  await set('1.0.0', { associatedResources: [{ group: world.group, version: 'v1beta1', kind: 'Widget' }] });
  proxy.intercept = ({ path }, response) => path.endsWith('/widgets') && refuse(response, 403, 'forbidden');
  await world.delete(shop);
  await reaches({ state: 'Error', message: expect.stringContaining('cannot tell whether any Widget') });
  expect(await running()).toBe('1.0.0');
});

test('a restored control plane downgrades no runtime, and a deliberate downgrade goes through', async () => {
  const { world, shop, set, running, gone } = await setUp();
  const held = { state: 'Warning', reason: 'RuntimeAhead', message: expect.stringContaining('the runtime has 2.0.0') };
  await set('2.0.0');
  await set('1.1.0', { previous: '1.0.0' }, held);
  await world.patch(shop, { metadata: { finalizers: null } });
  await world.delete(shop);
  await gone();
  // The backup was taken after an earlier rollback, so even its annotation names the runtime's version.
  await set('1.0.0', { previous: '2.0.0' }, held);
  await set('1.0.0', { previous: '2.0.0', customResourcePolicy: 'Ignore' }, held);
  await set('1.1.0', { previous: '1.0.0' }, held);
  expect(await running()).toBe('2.0.0');
  await set('2.0.0', { previous: '1.1.0' });
  await set('1.0.0', { previous: '2.0.0' });
  expect(await running()).toBe('1.0.0');
});

test('more Manifests on silent runtimes or links than there are workers hold up no other', async () => {
  const { world, runtime, manifest, set } = await setUp();
  const { sockets, config } = await silentServer(runtime.server);
  const kymas = Array.from({ length: 20 }, (_, index) => `dead${index}`);
  await Promise.all(kymas.map((kyma) => world.giveRuntime(kyma, runtime.server, config)));
  const dead = kymas.flatMap((kyma) => ['a', 'b'].map((module) => manifest('1.0.0', { name: kyma + module, kyma })));
  const stalled = Array.from({ length: 33 }, (_, index) => manifest('silent', { name: `link${index}`, kyma: 'shop' }));
  await Promise.all([...dead, ...stalled].map((object) => world.apply(object)));
  await expect.poll(() => sockets.size).toBe(kymas.length);
  await set('1.0.0');
  const statuses = (await world.list(MANIFEST)).map(({ status }) => status?.conditions?.at(-1).reason);
  expect(statuses).not.toContain('RuntimeUnreachable');
  expect(sockets.size).toBe(kymas.length);
});

test('a rotated kubeconfig takes effect without waiting for the old client, which is closed', async () => {
  const { world, runtime, shop, reaches } = await setUp();
  const { sockets, config } = await silentServer(runtime.server);
  await world.giveRuntime('shop', runtime.server, config);
  await world.apply(shop);
  await expect.poll(() => sockets.size).toBe(1);
  await world.giveRuntime('shop', runtime.server);
  await reaches({ state: 'Ready' });
  expect(sockets.size).toBe(0);
  expect(await world.events('shop')).toEqual([]);
});

test('drift is repaired on request, but never from content that was published again', async () => {
  const { world, runtime, here, agent, shipped, set, reaches, running, request } = await setUp();
  await set('1.0.0');
  await runtime.apply(configMap('operator', { version: 'edited' }));
  await request();
  await expect.poll(running).toBe('1.0.0');
  await agent.stop();
  shipped.push(configMap('added', {}, here));
  await world.agent(['--controllers', 'manifest']);
  await reaches({ state: 'Warning', reason: 'ContentChanged' });
  expect(await runtime.deployed('ConfigMap')).toEqual(['operator']);
  await set('1.0.1');
  expect(await runtime.deployed('ConfigMap')).toEqual(['added', 'operator']);
});
