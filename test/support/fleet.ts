import pMap from 'p-map';
import { expect } from 'vitest';
import { conditionsFor, currentReady, fine } from '../../src/api/conditions.ts';
import { MANIFEST, ROLLOUT } from '../../src/api/kinds.ts';
import { requestFor } from '../../src/release/rollout/reports.ts';
import { kyma, release, template } from './objects.ts';
import { World } from './world.ts';

export const ARGS = ['--controllers', 'kyma,rollout'];
export const templates = ['1.0.0', '1.1.0', '1.2.0'].map((version) => template('keda', version));

/**
 * Plays the manifest controller until the test ends. `verdict` says how each install ends, or with nothing that it does
 * not, and each check that a Rollout asks for finds the Manifest as it was.
 */
export function standInForManifests(world) {
  const [store, rollouts] = [MANIFEST, ROLLOUT].map((kind) => world.watch(kind).store);
  const pacing = { policy() {}, rollout: (module, channel) => rollouts.get(`${world.namespace}/${module}-${channel}`) };
  const standIn = { store, verdict: () => fine('Installed', 'Ready', 'running') };
  const write = (manifest, status) => world.patch(manifest, { status }, 'status').catch(() => {});
  standIn.finish = (manifest, component) =>
    write(manifest, {
      state: component.status === 'True' ? 'Ready' : 'Error',
      lastOperation: { operation: `applied ${manifest.spec.version}`, lastUpdateTime: new Date().toISOString() },
      conditions: conditionsFor(manifest, [component], Date.now()),
    });
  function answer(manifest) {
    const [{ check }, ready] = [requestFor(manifest, pacing), currentReady(manifest)];
    if (!check || !ready || manifest.status.conditions.some(({ message }) => message === check)) return;
    const installed = { ...ready, type: 'Installed' };
    const conditions = conditionsFor(manifest, [installed, fine('Checked', 'Checked', check)], Date.now(), [installed]);
    write(manifest, { conditions });
  }
  rollouts.onChange(() => store.all().forEach(answer));
  store.onChange((before, after) => {
    const isNew = after && before?.metadata.generation !== after.metadata.generation && !currentReady(after);
    const component = isNew && standIn.verdict(after.spec.version, after);
    if (component) standIn.finish(after, component);
    else if (after) answer(after);
  });
  return standIn;
}

/** A fleet on 1.0.0 whose first Kyma is the canary. No runtime is behind it. */
export async function fleetOf(size, via, { server, labelsOf = (_index) => ({}), agents = [ARGS], options } = {}) {
  const world = await World.on(server);
  const names = Array.from({ length: size }, (_, index) => `k${index}`);
  await world.apply(...templates, release('keda', { regular: '1.0.0' }));
  const labels = (index) => ({ ...(index === 0 && { tier: 'canary' }), ...labelsOf(index) });
  await pMap(names, (name, index) => world.apply(kyma(name, 'regular', ['keda'], labels(index))), { concurrency: 8 });
  const fleet = Object.assign(standInForManifests(world), { world, mostAtOnce: 0 });
  const { store } = fleet;
  store.onChange(() => {
    const upgrading = store.all().filter((manifest) => manifest.metadata.generation > 1 && !currentReady(manifest));
    fleet.mostAtOnce = Math.max(fleet.mostAtOnce, upgrading.length);
  });
  fleet.on = (version) =>
    store.all().filter((manifest) => manifest.spec.version === version && currentReady(manifest)?.status === 'True')
      .length;
  fleet.rollout = () => world.get({ ...ROLLOUT, metadata: { name: 'keda-regular' } });
  fleet.reaches = (expected) =>
    expect.poll(async () => (await fleet.rollout())?.status, { timeout: 60_000 }).toMatchObject(expected);
  fleet.agents = await Promise.all(
    agents.map((args, index) => world.agent(args, Array.isArray(via) ? via[index] : via, options)),
  );
  [fleet.agent] = fleet.agents;
  await expect.poll(() => fleet.on('1.0.0')).toBe(size);
  return fleet;
}
