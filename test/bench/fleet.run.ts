import { setTimeout } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { currentReady } from '../../src/api/conditions.ts';
import { KYMA, MANIFEST, ROLLOUT } from '../../src/api/kinds.ts';
import { groupBy } from '../../src/base/collections.ts';
import { count } from '../../src/base/text.ts';
import { configMap, moduleName, release, rolloutPolicy, template, yaml } from '../support/objects.ts';
import { loopbackServer } from '../support/repo.ts';
import { World } from '../support/world.ts';
import {
  AS_SHIPPED,
  inSeconds,
  KYMA_API,
  METERED,
  median,
  medians,
  Rig,
  report,
  seconds,
  stopAndWeigh,
} from './measure.ts';
import { objectsOf, ProxiedRuntimes } from './runtimes.ts';

const RUNTIMES = Number(process.env.RUNTIMES ?? 1000);
const MODULES = Array.from({ length: Number(process.env.MODULES ?? 10) }, (_, index) => moduleName(index));
const ROUNDS = Number(process.env.ROUNDS ?? 3);
const [MOVING] = MODULES;
const NAMES = Array.from({ length: RUNTIMES }, (_, index) => `rt-${index}`);
const POLICY = { waves: [{ percent: 1 }, { percent: 25 }], maxInFlight: 100 };
const ARGS = ['--controllers', 'kyma,manifest,rollout', '--log-level', 'info'];
const KYMA_GROUP = /group="operator\.kyma-project\.io".*resource="(kymas|manifests)"/;

function isReadyOn(version) {
  return ({ status }) =>
    status?.state === 'Ready' && status.modules.find(({ name }) => name === MOVING)?.version === version;
}

function isDiscovery({ path }) {
  return /^\/(api|apis\/[^/]+)\/[^/]+$/.test(path);
}

function byKind(requests) {
  const kinds = groupBy(requests, ({ method, path }) => {
    const [, namespace, plural] = /^.*?\/v1(\/namespaces\/[^/]+)?(?:\/([^/]+))?/.exec(path);
    return `${method} ${plural ?? (namespace ? 'namespace' : 'discovery')}`;
  });
  return Array.from(kinds, ([kind, all]) => `${kind} ${(all.length / RUNTIMES).toFixed(1)}`).join(', ');
}

/** The floor has a module of its own on each runtime, and copies of the Kymas and Manifests that no agent serves. */
async function floorFor(rig, runtimes) {
  const { namespace } = await World.on(rig.server);
  const [manifest, kyma] = [(await rig.world.manifests(NAMES[0]))[0], await rig.world.kyma(NAMES[0])];
  const patch = (path, body) =>
    rig.request('PATCH', `${KYMA_API}/namespaces/${namespace}/${path}`, 'application/merge-patch+json', body);
  await rig.floor(NAMES, async (name) => {
    for (const { metadata, status, ...rest } of [manifest, kyma])
      await rig.apply(namespace, {
        ...rest,
        metadata: { name, labels: metadata.labels, annotations: metadata.annotations },
      });
  });
  return async (version) => {
    const client = rig.clientFor(runtimes.server);
    const [, settings, workload] = objectsOf('floor', version);
    const maps = '/api/v1/namespaces/kyma-system/configmaps';
    const deployments = '/apis/apps/v1/namespaces/kyma-system/deployments';
    const lastOperation = { operation: `applied ${version}` };
    await rig.floor(NAMES, async (name) => {
      const { url } = runtimes.proxies.get(name);
      const apply = (path, object) =>
        client.request(
          'PATCH',
          `${url}${path}/${object.metadata.name}?fieldManager=floor&force=true`,
          'application/apply-patch+yaml',
          object,
        );
      await patch(`manifests/${name}`, { spec: { version } });
      await apply(maps, settings);
      await apply(deployments, workload);
      await apply(maps, configMap('floor-record', { version }));
      await client.request('GET', `${url}${deployments}/floor`);
      await patch(`manifests/${name}/status`, { status: { ...manifest.status, lastOperation } });
      await patch(`kymas/${name}/status`, { status: { ...kyma.status, lastOperation } });
    });
    client.close();
  };
}

test('a fleet that is really installed', { timeout: 60 * 60_000 }, async () => {
  const rig = await Rig.start();
  const { world } = rig;
  const runtimes = await ProxiedRuntimes.start(rig);
  const { url } = await loopbackServer((request, response) =>
    response.end(yaml(...objectsOf(...request.url.split('/').slice(1)))),
  );
  const publish = (name, version) =>
    world.apply(template(name, version, { link: `${url}/${name}/${version}` }), release(name, { regular: version }));
  for (const name of MODULES) await publish(name, '1.0.0');
  await rig.floor(NAMES, (name) => runtimes.addKyma(name, MODULES));
  const [kymas, rollouts] = await Promise.all([KYMA, ROLLOUT].map((kind) => rig.watch(world, kind)));

  const installed = kymas.until(RUNTIMES, isReadyOn('1.0.0'));
  let agent = await world.agent(ARGS, undefined, AS_SHIPPED);
  report('Installing, seconds', await seconds(() => installed), undefined, `${RUNTIMES} × ${MODULES.length} modules`);
  const peaks = [await stopAndWeigh(agent)];
  await world.apply(rolloutPolicy(POLICY));
  const floor = await floorFor(rig, runtimes);
  await floor('1.0.0');

  const seen = { restart: [], check: [], firstMove: [], requests: [], writes: [] };
  let minor = 0;
  async function untilCompleted(version) {
    const soon = { timeout: 30_000 + RUNTIMES * 300 };
    const rollout = () => rollouts.store.all().find(({ spec }) => spec.module === MOVING && spec.version === version);
    await expect
      .poll(() => rollout() && currentReady(rollout())?.message, soon)
      .toContain(`is on ${count(RUNTIMES, 'Kyma')}`);
    await expect.poll(() => kymas.store.all().find((kyma) => !isReadyOn(version)(kyma))?.status, soon).toBeUndefined();
  }
  async function restartAndIdle() {
    runtimes.takeRequests();
    agent = await world.agent(ARGS, undefined, AS_SHIPPED);
    await setTimeout(20_000);
    const idle = runtimes.takeRequests();
    const checks = idle.filter((all) => all.length > 0).map((all) => all.filter((one) => !isDiscovery(one)).length);
    seen.restart.push(idle.flat().length / RUNTIMES);
    seen.check.push(median(checks));
    peaks.push(await stopAndWeigh(agent));
  }
  /** Also lets the agent meet every runtime, as one that has run for a while has. */
  async function releaseAndRestart(options = AS_SHIPPED) {
    const version = `1.${++minor}.0`;
    await publish(MOVING, version);
    const moved = kymas.until(1, ({ status }) => status.modules.some((module) => module.version === version));
    const start = performance.now();
    agent = await world.agent(ARGS, undefined, options);
    await untilCompleted(version);
    return ((await moved) - start) / 1000;
  }
  async function byAgent() {
    await restartAndIdle();
    seen.firstMove.push(await releaseAndRestart());
    runtimes.takeRequests();
    const [version, writesBefore] = [`1.${++minor}.0`, await rig.writes(KYMA_GROUP)];
    const time = await seconds(() => publish(MOVING, version).then(() => untilCompleted(version)));
    seen.requests.push(runtimes.takeRequests().flat());
    seen.writes.push(((await rig.writes(KYMA_GROUP)) - writesBefore) / RUNTIMES);
    peaks.push(await stopAndWeigh(agent));
    return time;
  }
  const times = await medians(ROUNDS, { sluice: byAgent, floor: (round) => seconds(() => floor(`1.${round + 1}.0`)) });
  await releaseAndRestart(METERED);
  const defaultPeak = await stopAndWeigh(agent);

  const workloads = await runtimes.cluster.list(
    { apiVersion: 'apps/v1', kind: 'Deployment' },
    { fieldSelector: `metadata.name=${MOVING}` },
  );
  expect(workloads.map(({ spec }) => spec.template.spec.containers[0].image)).toEqual(
    NAMES.map(() => `example.com/${MOVING}:1.${minor}.0`),
  );
  expect(await world.list(MANIFEST)).toHaveLength(RUNTIMES * MODULES.length);
  const requests = seen.requests.toSorted((a, b) => a.length - b.length)[ROUNDS >> 1];
  report('A release to all, under a policy, of the floor', times.sluice / times.floor, 1.75, inSeconds(times));
  report('Requests to each runtime for it', requests.length / RUNTIMES, 12, byKind(requests));
  report('Kyma-group writes for each', median(seen.writes), 5);
  report('Requests to each runtime in the 20 s after a restart', median(seen.restart), 5);
  report('From a restart to the first move, seconds', median(seen.firstMove), 10);
  report('Peak MiB', Math.max(...peaks), 250, `each agent: ${peaks.map(Math.round).join(', ')}`);
  report("Peak MiB of a release with V8's defaults", defaultPeak);
  report('Requests of a drift check that finds nothing', median(seen.check), 3, 'three kinds; discovery apart');
});
