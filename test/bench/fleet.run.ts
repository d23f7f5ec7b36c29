import { setMaxListeners } from 'node:events';
import { setTimeout } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { KYMA, MANIFEST } from '../../src/api/kinds.ts';
import { standInForWorkloads } from '../../src/sandbox/workloads.ts';
import { configMap, deployment, kyma, largeCatalogue, moduleName, release, template } from '../support/objects.ts';
import { Repo } from '../support/repo.ts';
import { World } from '../support/world.ts';
import { inSeconds, KYMA_API, METERED, median, medians, Rig, report, stopAndWeigh } from './measure.ts';

const MODULES = [0, 1, 2, 3, 4].map(moduleName);
const [MOVING] = MODULES;
const KYMAS = Number(process.env.KYMAS ?? 5000);
const FOLLOWERS = KYMAS / 5;

function moduleOf({ status }) {
  return status?.modules?.find(({ name }) => name === MOVING);
}

async function metric({ url }, name) {
  return Number(
    new RegExp(`^${name}\\{controller="kyma"\\} (\\d+)`, 'm').exec(await (await fetch(`${url}/metrics`)).text())?.[1],
  );
}

async function atRest(agent) {
  for (let passes = -1; passes !== (await metric(agent, 'sluice_reconciles_total')); await setTimeout(2000))
    passes = await metric(agent, 'sluice_reconciles_total');
  return metric(agent, 'sluice_reconciles_total');
}

test('rolling a fifth of the fleet', async () => {
  const rig = await Rig.start();
  const { world } = rig;
  const { namespace } = world;
  const names = Array.from({ length: KYMAS }, (_, index) => `runtime-${index}`);
  const catalogue = [...Object.values(largeCatalogue(5)), release(MOVING, { regular: '1.0.0', fast: '1.0.0' })];
  await world.apply(...catalogue);
  await rig.floor(names, (name, index) =>
    rig.apply(namespace, kyma(name, index < FOLLOWERS ? 'fast' : 'regular', MODULES)),
  );
  const kymas = await rig.watch(world, KYMA);
  const args = ['--controllers', 'kyma', '--log-level', 'info'];
  const installed = kymas.until(KYMAS, ({ status }) => status?.modules?.length === MODULES.length);
  let agent = await world.agent(args, undefined, METERED);
  const startedAt = performance.now();
  report('Creating the Manifests, seconds', ((await installed) - startedAt) / 1000, undefined, `${KYMAS} Kymas`);
  const peaks = [await stopAndWeigh(agent)];

  let minor = 0;
  async function timed(roll) {
    const version = `1.${++minor}.0`;
    const rolled = kymas.until(FOLLOWERS, (object) => moduleOf(object).version === version);
    const start = await roll(version);
    return ((await rolled) - start) / 1000;
  }
  const move = (version) => world.apply(release(MOVING, { regular: '1.0.0', fast: version }));
  async function byHand(version) {
    const labelSelector = `operator.kyma-project.io/module-name=${MOVING},operator.kyma-project.io/channel=fast`;
    const manifests = await world.list(MANIFEST, labelSelector);
    const start = performance.now();
    await move(version);
    await rig.floor(manifests, async ({ metadata }) => {
      const name = metadata.labels['operator.kyma-project.io/kyma-name'];
      const { status } = kymas.store.get(`${namespace}/${name}`);
      const modules = status.modules.map((module) => (module.name === MOVING ? { ...module, version } : module));
      const patch = (path, body) =>
        rig.request('PATCH', `${KYMA_API}/namespaces/${namespace}/${path}`, 'application/merge-patch+json', body);
      await patch(`manifests/${metadata.name}`, {
        spec: { version, install: { source: { template: `${MOVING}-${version}` } } },
      });
      await patch(`kymas/${name}/status`, { status: { modules } });
    });
    return start;
  }
  const [writes, passes] = [[], []];
  const ofFleet = /group="operator\.kyma-project\.io".*resource="(kymas|manifests)"/;
  async function byAgent() {
    agent = await world.agent(args, undefined, METERED);
    await expect.poll(() => metric(agent, 'sluice_reconciles_total'), { interval: 1000 }).toBeGreaterThanOrEqual(KYMAS);
    const [passesBefore, writesBefore] = [await atRest(agent), await rig.writes(ofFleet)];
    const time = await timed(async (version) => {
      const start = performance.now();
      await move(version);
      return start;
    });
    passes.push((await atRest(agent)) - passesBefore);
    writes.push((await rig.writes(ofFleet)) - writesBefore);
    peaks.push(await stopAndWeigh(agent));
    return time;
  }
  const times = await medians(3, { sluice: byAgent, floor: () => timed(byHand) });
  report(`Rolling ${FOLLOWERS} of ${KYMAS} Kymas, of the floor`, times.sluice / times.floor, 1.5, inSeconds(times));
  report('Kyma-group writes for each', Math.max(...writes) / FOLLOWERS, 2);
  report('Passes beyond one for each', Math.max(...passes) - FOLLOWERS, 0);
  report('Peak MiB with that fleet', Math.max(...peaks), 400, `each agent: ${peaks.map(Math.round).join(', ')}`);
});

test('200 Kymas on real runtimes', async () => {
  const rig = await Rig.start();
  const { world } = rig;
  const runtimes = await Promise.all([0, 1, 2, 3].map((index) => rig.sandbox.addCluster(`runtime-${index}`)));
  const stop = new AbortController();
  setMaxListeners(0, stop.signal);
  onTestFinished(() => stop.abort());
  for (const runtime of runtimes) void standInForWorkloads((await World.on(runtime)).cluster, stop.signal);
  // The 50 Kymas of one runtime each have a module of their own, so that every Manifest has its own objects to write.
  const modules = Array.from({ length: 50 }, (_, index) => moduleName(index));
  const versions = ['1.0.0', '1.1.0', '1.2.0', '1.3.0'];
  const releases = (version) =>
    Object.fromEntries(modules.map((name) => [`${name}/release.yaml`, release(name, { regular: version })]));
  const content = modules.flatMap((name) =>
    versions.flatMap((version) => [
      [`${name}/${version}.yaml`, template(name, version, { link: `repo:payloads/${name}-${version}.yaml` })],
      [`payloads/${name}-${version}.yaml`, [deployment(name, `${name}:${version}`), configMap(`${name}-${version}`)]],
    ]),
  );
  const repo = await new Repo({ ...Object.fromEntries(content), ...releases(versions[0]) }).serve();
  for (const [index, runtime] of runtimes.entries()) {
    for (const name of modules) {
      await world.giveRuntime(`${name}-${index}`, runtime);
      await world.apply(kyma(`${name}-${index}`, 'regular', [name]));
    }
  }
  const { until } = await rig.watch(world, KYMA);
  const allOn = (version) =>
    until(200, ({ status }) => status?.state === 'Ready' && status.modules[0]?.version === version);
  const installed = allOn(versions[0]);
  const agent = await world.agent(
    ['--repo', repo.url, '--interval', '250ms', '--log-level', 'info'],
    undefined,
    METERED,
  );
  await installed;
  const times = [];
  for (const version of versions.slice(1)) {
    const rolled = allOn(version);
    repo.commit(releases(version));
    const start = performance.now();
    times.push(((await rolled) - start) / 1000);
  }
  report('200 Kymas on 4 runtimes, seconds from commit to all Ready', median(times));
  report('Peak MiB with those', await stopAndWeigh(agent));
});
