import { expect, onTestFinished, test } from 'vitest';
import { systemClock } from '../../src/base/clock.ts';
import { DriftChecks } from '../../src/controllers/manifest/drift-checks.ts';
import { RemoteClusters } from '../../src/fleet/clients.ts';
import { Cascades } from '../../src/kube/cascade.ts';
import { Store } from '../../src/kube/store.ts';
import { DEFAULT_HOSTS } from '../../src/net/hosts.ts';
import { connect } from '../../src/sandbox/api-server.ts';
import { configMap, deployment, kyma, release } from '../support/objects.ts';
import { ApiProxy } from '../support/proxy.ts';
import { proxiedRuntime, RealFleet } from '../support/runtimes.ts';
import { World } from '../support/world.ts';

const OTHERS = ['istio', 'nats'];

/** One runtime with three modules, each of a ConfigMap and a Deployment. */
async function threeModules() {
  const fleet = await RealFleet.of(['shop']);
  for (const module of OTHERS) {
    await fleet.publish('1.0.0', {
      module,
      objects: [configMap(module, { version: '1.0.0' }), deployment(module, 'a:1')],
    });
    await fleet.world.apply(release(module, { regular: '1.0.0' }));
  }
  await fleet.world.apply(kyma('shop', 'regular', ['keda', ...OTHERS]));
  for (const module of OTHERS) await fleet.expectModule('shop', { state: 'Ready' }, module);
  return fleet;
}

function checksOf({ logs }) {
  return logs.filter(({ controller, next }) => controller === 'manifest' && next === 'check');
}

async function nextCheck({ agent }) {
  const before = checksOf(agent).length;
  agent.clock.advance(7.5 * 60_000);
  await expect.poll(() => checksOf(agent).length).toBeGreaterThanOrEqual(before + 3);
}

test("a runtime's modules share one list of each kind in a drift check, which still finds drift and ill health", async () => {
  const fleet = await threeModules();
  const runtime = fleet.runtimes.shop;
  await expect.poll(() => new Set(checksOf(fleet.agent).map(({ key }) => key)).size).toBe(3);
  runtime.proxy.forget();
  await nextCheck(fleet);
  expect(
    runtime.proxy.requests.map(({ method, path, query }) => `${method} ${path} ${query.get('labelSelector')}`).sort(),
  ).toEqual([
    'GET /api/v1/namespaces/kyma-system/configmaps sluice.dev/deployed',
    'GET /api/v1/namespaces/kyma-system/configmaps sluice.dev/record=inventory',
    'GET /apis/apps/v1/namespaces/kyma-system/deployments sluice.dev/deployed',
  ]);

  await runtime.delete(configMap('istio'));
  await runtime.cluster.patch(runtime.ref(configMap('nats')), { data: { version: 'edited' } }, undefined, 'person');
  await fleet.crash('shop');
  fleet.agent.clock.advance(7.5 * 60_000);
  for (const module of OTHERS) await fleet.expectRunning({ shop: '1.0.0' }, module);
  await fleet.expectModule('shop', { state: 'Processing' });
});

test('a request for a check is never answered from reads that were made before it', async () => {
  const fleet = await threeModules();
  const { world, runtimes } = fleet;
  for (const [index, module] of OTHERS.entries()) {
    await runtimes.shop.delete(configMap(module));
    const manifest = (await world.manifests('shop')).find(({ metadata }) => metadata.name.includes(`-${module}-`));
    await world.patch(manifest, { metadata: { annotations: { 'sluice.dev/requested-at': `${index}` } } });
    await fleet.expectRunning({ shop: '1.0.0' }, module);
  }
});

test("a start spreads a large fleet's first checks over five minutes, a runtime's modules together", () => {
  const manifests = Array.from({ length: 4000 }, (_, index) => ({
    metadata: { name: `m${index}`, labels: { 'operator.kyma-project.io/kyma-name': `k${index % 2000}` } },
  }));
  const checks = new DriftChecks(systemClock, new Store());
  const waits = checks.spread(manifests).map(([, ms]) => ms);
  expect([waits.length, new Set(waits).size]).toEqual([3980, 1990]);
  expect(Math.max(...waits)).toBeLessThanOrEqual(300_000);
  expect(waits.filter((ms) => ms <= 20_000).length).toBeLessThan(300);
  expect(checks.spread(manifests.slice(0, 10))).toEqual([]);
});

test("a successor replaces its predecessor's marker without a list, and only the successor removes the new one", async () => {
  const world = await World.on();
  const proxy = await ApiProxy.start(world.server);
  const cluster = connect({ ...world.server, url: proxy.url, kubeconfig: proxy.kubeconfig });
  onTestFinished(() => cluster.close());
  const cascades = new Cascades(cluster);
  const [first, second] = ['uid-1', 'uid-2'].map((uid) => configMap('owner', {}, { namespace: world.namespace, uid }));
  const owners = async () =>
    (await world.list(first, 'sluice.dev/record=dependent')).map(({ metadata }) => metadata.ownerReferences[0].uid);
  await cascades.prepare(first);
  await cascades.prepare(second);
  await cascades.forget(first);
  expect(await owners()).toEqual(['uid-2']);
  await cascades.forget(second);
  expect(await owners()).toEqual([]);
  expect(proxy.requests.filter(({ path }) => path.endsWith('/configmaps'))).toEqual([]);
});

test('a client that has lost its connections to others still knows the API, and connects again', async () => {
  const world = await World.on();
  const runtimes = await Promise.all(['a', 'b'].map((name) => proxiedRuntime(world, name)));
  const secrets = await world.list({ apiVersion: 'v1', kind: 'Secret' });
  const stop = new AbortController();
  onTestFinished(() => stop.abort());
  const clients = new RemoteClusters({ ...world, signal: stop.signal }, DEFAULT_HOSTS, { maxConnected: 1 });
  const note = { apiVersion: 'v1', kind: 'ConfigMap', namespace: 'kyma-system', name: 'note' };
  for (const secret of [...secrets, ...secrets]) await (await clients.of(secret, 'config')).cluster.get(note);
  const path = '/api/v1/namespaces/kyma-system/configmaps/note';
  for (const { proxy } of runtimes) expect(proxy.requests.map((one) => one.path)).toEqual(['/api/v1', path, path]);
});
