import { setTimeout } from 'node:timers/promises';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { CONFIG_MAP } from '../../src/api/builtin.ts';
import { KYMA } from '../../src/api/kinds.ts';
import { keyOf } from '../../src/api/object.ts';
import { prometheusForFile } from '../support/prometheus.ts';
import { ApiProxy } from '../support/proxy.ts';
import { AS_SHIPPED, median, Rig, report } from './measure.ts';
import { namespaceOf, ProxiedRuntimes } from './runtimes.ts';
import { SHARDS, SoakFleet } from './soak-fleet.ts';

const KILLS = Number(process.env.KILLS ?? 1000);
/** V8 goes on compiling code for many minutes, and a shorter run would measure that. */
const MINUTES = Number(process.env.SOAK_MINUTES ?? 30);
const TURN_MS = 1000;
const DEPLOYED = { labelSelector: 'sluice.dev/deployed' };
const exportErrors = prometheusForFile();

const WEIGHTS = { nothing: 20, keda: 2, bad: 1, store: 2, turnOver: 1, choose: 1, edit: 2, reset: 2, cut: 1 };
const TURN = fc.record({
  event: fc.constantFrom(...Object.entries(WEIGHTS).flatMap(([event, weight]) => Array(weight).fill(event))),
  pick: fc.nat(1000),
  victim: fc.nat(SHARDS.length - 1),
  /** The agent dies with this many more of its writes under way, or at the end of the turn. */
  writes: fc.integer({ min: 1, max: 8 }),
});

/** Notes each object that goes from a runtime that stays, each claim that goes at all, and each bad version past the canary. */
async function watchForHarm(rig, fleet) {
  const harm = [];
  const { world } = fleet.runtimes;
  const kinds = [
    CONFIG_MAP,
    { apiVersion: 'apps/v1', kind: 'Deployment' },
    { apiVersion: 'v1', kind: 'PersistentVolumeClaim' },
  ];
  // A claim that is left in place loses the label.
  const caches = await Promise.all(kinds.map((kind) => rig.watch(world, kind, kind === CONFIG_MAP ? DEPLOYED : {})));
  for (const { store } of caches)
    store.onChange((before, after) => {
      const { kind, metadata, data } = after ?? before;
      const mayGo =
        kind !== 'PersistentVolumeClaim' && (fleet.left.has(metadata.namespace) || metadata.name === 'extra');
      if ((!after || metadata.deletionTimestamp) && !mayGo) harm.push(`${kind} ${keyOf(before)} was deleted`);
      if (metadata.name === 'note' && fleet.bad.has(data.version) && metadata.namespace !== 'ns-canary')
        harm.push(`${data.version} reached ${metadata.namespace}`);
    });
  return { harm, maps: caches[0].store };
}

test('a soak of a main agent and two shards', { timeout: 120 * 60_000 }, async (context) => {
  const rig = await Rig.start();
  const { world } = rig;
  const runtimes = await ProxiedRuntimes.start(rig);
  const fleet = await SoakFleet.start(runtimes);
  const { harm, maps } = await watchForHarm(rig, fleet);
  const proxies = await Promise.all(SHARDS.map(() => ApiProxy.start(rig.server)));
  function start(index) {
    const args = SHARDS[index] ? ['--shard', SHARDS[index]] : ['--repo', fleet.repo.url, '--interval', '1s'];
    return world.agent([...args, '--log-level', 'info'], proxies[index], AS_SHIPPED);
  }
  const agents = [await start(0), await start(1), await start(2)];
  const versions = () => Object.fromEntries(maps.all().map((map) => [keyOf(map), map.data.version]));
  await expect.poll(versions).toEqual(fleet.wanted());
  const prometheus = await exportErrors(context, world, async () =>
    Object.fromEntries(
      [...fleet.kymas.keys()].map((name) => [name, Number(fleet.bad.has(versions()[`${namespaceOf(name)}/note`]))]),
    ),
  );
  fleet.gate(prometheus.check({ max: 0.5 }));

  const events = {
    nothing() {},
    keda: () => fleet.release('keda'),
    bad: () => fleet.release('keda', true),
    store: () => fleet.release('store'),
    turnOver: () => fleet.turnOver(),
    choose: () => fleet.choose(),
    edit: (name) =>
      runtimes.cluster
        .patch(
          { ...CONFIG_MAP, namespace: namespaceOf(name), name: 'store' },
          { data: { version: 'edited' } },
          undefined,
          'person',
        )
        .catch(() => {}),
    reset: (_, pick) => proxies[pick % proxies.length].reset(),
    cut(name) {
      runtimes.proxies.get(name).cut();
      void setTimeout(5000).then(() => runtimes.proxies.get(name).mend());
    },
  };
  const tally = { atWrite: 0 };
  async function happen({ event, pick }) {
    tally[event] = (tally[event] ?? 0) + 1;
    await events[event]([...fleet.kymas.keys()][pick % fleet.kymas.size], pick);
    for (const proxy of [...proxies, ...runtimes.proxies.values()]) proxy.forget();
  }
  async function kill({ victim, writes }) {
    const own = [...fleet.kymas.values()].filter(
      ({ metadata }) => metadata.labels['sluice.dev/shard'] === SHARDS[victim],
    );
    const watched = [proxies[victim], ...own.map(({ metadata }) => runtimes.proxies.get(metadata.name))];
    let left = writes;
    const atWrite = new Promise((resolve) => {
      for (const proxy of watched)
        proxy.intercept = ({ method }) => void (method !== 'GET' && --left === 0 && resolve(1));
    });
    tally.atWrite += await Promise.race([atWrite, setTimeout(TURN_MS / 2, 0)]);
    await agents[victim].stop('SIGKILL');
    agents[victim] = await start(victim);
  }

  // Sync holds the delete of a Kyma. An approval that a kill interrupts is given again.
  const approvals = setInterval(() => world.sluice(['approve']), 20_000);
  onTestFinished(() => clearInterval(approvals));

  const script = fc.sample(TURN, { seed: 9, numRuns: KILLS + (MINUTES * 60_000) / TURN_MS, unbiased: true });
  for (const turn of script.slice(0, KILLS)) {
    await happen(turn);
    await kill(turn);
    expect(harm).toEqual([]);
  }
  const samples = agents.map(() => []);
  for (const turn of script.slice(KILLS)) {
    await Promise.all([happen(turn), setTimeout(TURN_MS)]);
    for (const [index, { url }] of agents.entries()) {
      const metrics = await (await fetch(`${url}/metrics`)).text();
      samples[index].push(Number(/^process_resident_memory_bytes (\d+)/m.exec(metrics)[1]) / 2 ** 20);
    }
  }

  // A start checks for drift, which spares the wait for the next check.
  for (const index of agents.keys()) await agents[index].stop().then(() => start(index));
  fleet.release('keda');
  await world.synced(fleet.repo.head);
  await expect.poll(versions, { interval: 1000, timeout: 180_000 }).toEqual(fleet.wanted());
  const states = async () =>
    Object.fromEntries((await world.list(KYMA)).map(({ metadata, status }) => [metadata.name, status.state]));
  await expect
    .poll(states, { timeout: 180_000 })
    .toEqual(Object.fromEntries([...fleet.kymas.keys()].map((name) => [name, 'Ready'])));
  await world.becomes({ status: 'True' });
  expect((await world.sluice(['sync', '--repo', fleet.repo.url, '--dry-run', '-o', 'json'])).json().objects).toEqual(
    [],
  );
  expect(harm).toEqual([]);
  const outcomes = (await world.sluice(['rollout', 'history', '-o', 'json'])).json().map(({ outcome }) => outcome);
  report('Soak: kills', KILLS, undefined, `${JSON.stringify(tally)}; last rollouts: ${outcomes.join(' ')}`);
  for (const [index, all] of samples.entries()) {
    const fifths = [0, 1, 2, 3, 4].map((fifth) =>
      median(all.slice((fifth * all.length) / 5, ((fifth + 1) * all.length) / 5)),
    );
    report(
      `Memory of ${SHARDS[index] ?? 'main'} in the last fifth, of the second`,
      fifths[4] / fifths[1],
      1.1,
      `MiB ${fifths.map(Math.round).join(', ')}`,
    );
  }
});
