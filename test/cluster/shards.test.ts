import { expect, test } from 'vitest';
import { ARGS, fleetOf } from '../support/fleet.ts';
import { kyma, release, rolloutPolicy } from '../support/objects.ts';
import { ApiProxy } from '../support/proxy.ts';
import { World } from '../support/world.ts';

const SHARD = 'sluice.dev/shard';
const SHARDS = [undefined, 'a', 'b'];

test('each shard handles its own Kymas, rollout limits hold across them, and a Kyma that moves keeps its Manifest and its guards', async () => {
  const proxy = await ApiProxy.start((await World.on()).server);
  const fleet = await fleetOf(12, [undefined, proxy], {
    labelsOf: (index) => ({ [SHARD]: SHARDS[index % 3] }),
    agents: SHARDS.map((shard) => (shard ? [...ARGS, '--shard', shard, '--leader-elect'] : ARGS)),
  });
  const { world, agents } = fleet;
  const wroteTo = proxy.writes.flatMap((write) => /\/kymas\/(k\d+)/.exec(write)?.[1] ?? []);
  expect(new Set(wroteTo)).toEqual(new Set(['k1', 'k4', 'k7', 'k10']));
  await expect.poll(() => new Set(agents[2].passes('kyma'))).toEqual(new Set(['k2', 'k5', 'k8', 'k11']));
  const watched = proxy.watches.filter(({ path }) => /\/(kymas|manifests)$/.test(path));
  expect(new Set(watched.map(({ query }) => query.get('labelSelector')))).toEqual(new Set([`${SHARD}=a`]));

  await world.apply(rolloutPolicy({ maxInFlight: 2 }), release('keda', { regular: '1.1.0' }));
  await fleet.reaches({ phase: 'Completed', counts: { done: 12 } });
  expect(fleet.mostAtOnce).toBeLessThanOrEqual(2);

  // A first install would now get 1.0.0, which is held for a Kyma that has 1.1.0.
  await world.apply(release('keda', { regular: '1.0.0' }));
  await expect.poll(() => world.module('k1', 'keda')).toMatchObject({ state: 'Warning' });
  const [{ metadata: before }] = await world.manifests('k1');
  for (const shard of ['b', undefined, 'a']) {
    await world.patch(kyma('k1', 'regular', []), { metadata: { labels: { [SHARD]: shard ?? null } } });
    await expect
      .poll(async () => (await world.manifests('k1')).map(({ metadata }) => metadata.labels[SHARD]))
      .toEqual([shard]);
    expect(await world.manifests('k1')).toMatchObject([
      { metadata: { uid: before.uid, generation: before.generation } },
    ]);
    expect(await world.module('k1', 'keda')).toMatchObject({ state: 'Warning', version: '1.1.0' });
  }

  await world.apply(kyma('k1', 'regular', [], { [SHARD]: 'b' }));
  await expect.poll(() => world.manifests('k1')).toEqual([]);
});
