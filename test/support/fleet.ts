import pMap from 'p-map';
import { expect, onTestFinished } from 'vitest';
import { conditionsFor, currentReady, fine } from '../../src/api/conditions.ts';
import { MANIFEST, ROLLOUT } from '../../src/api/kinds.ts';
import { systemClock } from '../../src/kube/clock.ts';
import { startCache } from '../../src/kube/context.ts';
import { silentLog } from '../../src/kube/log.ts';
import { kyma, release, template } from './objects.ts';
import { World } from './world.ts';

export const ARGS = ['--controllers', 'kyma,rollout'];
export const templates = ['1.0.0', '1.1.0', '1.2.0'].map((version) => template('keda', version));

/** A fleet on 1.0.0 whose first Kyma is the canary. The test plays the manifest controller: `verdict` says how each install ends. */
export async function fleetOf(size, via, { server, labelsOf = (_index) => ({}), agents = [ARGS] } = {}) {
  const world = await World.on(server);
  const names = Array.from({ length: size }, (_, index) => `k${index}`);
  await world.apply(...templates, release('keda', { regular: '1.0.0' }));
  const labels = (index) => ({ ...(index === 0 && { tier: 'canary' }), ...labelsOf(index) });
  await pMap(names, (name, index) => world.apply(kyma(name, 'regular', ['keda'], labels(index))), { concurrency: 8 });
  const stop = new AbortController();
  onTestFinished(() => stop.abort());
  const { store } = startCache({ ...world, clock: systemClock, log: silentLog, signal: stop.signal }, MANIFEST);
  const fleet = { world, store, verdict: () => fine('Installed', 'Ready', 'running'), mostAtOnce: 0 };
  fleet.finish = (manifest, component) => {
    const status = {
      state: component.status === 'True' ? 'Ready' : 'Error',
      conditions: conditionsFor(manifest, [component], Date.now()),
    };
    return world.patch(manifest, { status }, 'status').catch(() => {});
  };
  store.onChange((before, after) => {
    const upgrading = store.all().filter((manifest) => manifest.metadata.generation > 1 && !currentReady(manifest));
    fleet.mostAtOnce = Math.max(fleet.mostAtOnce, upgrading.length);
    const component =
      after && before?.metadata.generation !== after.metadata.generation && fleet.verdict(after.spec.version, after);
    if (component) fleet.finish(after, component);
  });
  fleet.on = (version) =>
    store.all().filter((manifest) => manifest.spec.version === version && currentReady(manifest)?.status === 'True')
      .length;
  fleet.rollout = () => world.get({ ...ROLLOUT, metadata: { name: 'keda-regular' } });
  fleet.reaches = (expected) =>
    expect.poll(async () => (await fleet.rollout())?.status, { timeout: 60_000 }).toMatchObject(expected);
  fleet.agents = await Promise.all(
    agents.map((args, index) => world.agent(args, Array.isArray(via) ? via[index] : via)),
  );
  [fleet.agent] = fleet.agents;
  await expect.poll(() => fleet.on('1.0.0')).toBe(size);
  return fleet;
}
