import { currentReady } from '../api/conditions.ts';
import type { Rollout } from '../api/generated/types.ts';
import { ROLLOUT } from '../api/kinds.ts';
import { sleep, systemClock } from '../base/clock.ts';
import { columns, printable } from '../base/terminal.ts';
import { listSome, sortedBy } from '../base/text.ts';
import { adviceLines } from '../explain/advice.ts';
import { standingOf, strandedText } from '../explain/phrases.ts';
import { rolloutHistoryLines } from '../explain/rollout-history.ts';
import { rolloutDetails } from '../explain/rollout-text.ts';
import { rolloutView } from '../explain/rollouts.ts';
import type { Cluster } from '../kube/cluster.ts';
import { withCluster } from '../kube/with-cluster.ts';
import { print, printJson, progress } from '../process/output.ts';
import { readHistories } from '../records/rollout-history.ts';
import { rolloutName } from '../release/pacing.ts';
import { withRollout } from '../release/rollout/history.ts';
import { clusterFlags } from './cluster-flags.ts';
import type { GlobalFlags } from './flags.ts';

export interface RolloutFlags extends GlobalFlags {
  channel?: string;
}

/** `name` is a Rollout's, a module's, or `module/channel`. With no name, all of them. */
export async function findRollouts(
  cluster: Cluster,
  { namespace, channel }: RolloutFlags,
  name?: string,
): Promise<Rollout[]> {
  const all = await cluster.list(ROLLOUT, { namespace });
  const wanted = name?.replace(/^rollouts?\//i, '');
  const found = all.filter(
    ({ metadata, spec }) =>
      (!wanted || [metadata.name, spec.module, `${spec.module}/${spec.channel}`].includes(wanted)) &&
      (!channel || channel === spec.channel),
  );
  if (found.length > 0 || !wanted) return found;
  const hint =
    all.length > 0
      ? `name one of ${listSome(all.map(({ metadata }) => metadata.name))}`
      : 'only a channel under a RolloutPolicy gets one';
  throw new Error(`there is no Rollout ${wanted} in ${namespace}: ${hint}`);
}

const POLL_MS = 500;
const BAR_WIDTH = 20;

function row(rollout: Rollout): string[] {
  const view = rolloutView(rollout);
  const { total, done, inFlight, failed, skipped } = view.counts;
  const bar = '█'.repeat(Math.floor((BAR_WIDTH * done) / Math.max(1, total))).padEnd(BAR_WIDTH, '░');
  return [
    rollout.metadata.name,
    rollout.spec.version,
    standingOf(view),
    `wave ${view.wave}/${Math.max(view.wave, view.waves.length)}`,
    bar,
    `${done}/${total} done`,
    `${inFlight} upgrading`,
    `${failed} failed`,
    `${skipped} skipped`,
    strandedText(view) ?? '',
  ];
}

/** The Rollout's status message where its row does not say enough, then its details and the ways on. */
function remarksOn(rollout: Rollout, flags: GlobalFlags): string[] {
  const view = rolloutView(rollout, [], clusterFlags(flags));
  const { name, state, phase, counts, message, next } = view;
  const isStill = phase === 'Progressing' && counts.inFlight === 0 && !view.waitingForApproval;
  const isEmpty = state === 'Ready' && phase === 'Completed' && counts.done === 0;
  const details = [...rolloutDetails(view), ...adviceLines(next)].map((line) => `${name}: ${line}`);
  return [...(state === 'Failing' || isStill || isEmpty ? [message] : []), ...details].map(printable);
}

function hasEnded(rollout: Rollout): boolean {
  return ['Completed', 'Halted', 'RolledBack'].includes(currentReady(rollout)?.reason ?? '');
}

async function untilEnded(find: () => Promise<Rollout[]>, flags: GlobalFlags): Promise<Rollout[]> {
  for (let shown = new Set<string>(); ; await sleep(systemClock, POLL_MS)) {
    const rollouts = await find();
    if (rollouts.every(hasEnded)) return rollouts;
    const lines = rollouts
      .filter((rollout) => !hasEnded(rollout))
      .flatMap((rollout) => [...columns([row(rollout)]), ...remarksOn(rollout, flags)]);
    for (const line of lines) if (!shown.has(line)) progress(line);
    shown = new Set(lines);
  }
}

export async function statusCommand(flags: RolloutFlags & { watch?: boolean }, name?: string): Promise<number> {
  const rollouts = await withCluster(flags, (cluster) => {
    const find = (): Promise<Rollout[]> => findRollouts(cluster, flags, name);
    return flags.watch ? untilEnded(find, flags) : find();
  });
  if (flags.output === 'json')
    printJson(rollouts.map(({ metadata, spec, status }) => ({ name: metadata.name, spec, status })));
  else
    print(
      rollouts.length > 0
        ? [...columns(rollouts.map(row)), ...rollouts.flatMap((rollout) => remarksOn(rollout, flags))].join('\n')
        : 'No rollouts.',
    );
  return flags.watch && rollouts.some((rollout) => currentReady(rollout)?.status === 'False') ? 2 : 0;
}

export async function historyCommand(flags: RolloutFlags, name?: string): Promise<number> {
  const histories = await withCluster(flags, async (cluster) => {
    const [stored, live] = await Promise.all([
      readHistories(cluster, flags.namespace),
      cluster.list(ROLLOUT, { namespace: flags.namespace }),
    ]);
    // An action that was taken while no agent ran is only in the Rollout yet.
    return stored.map(({ module, channel, rollouts }) => {
      const current = live.find(({ spec }) => spec.module === module && spec.channel === channel);
      return { module, channel, rollouts: current ? withRollout(rollouts, current, systemClock.now()) : rollouts };
    });
  });
  const wanted = histories.filter(
    ({ module, channel }) =>
      (!name || [module, rolloutName(module, channel), `${module}/${channel}`].includes(name)) &&
      (flags.channel ?? channel) === channel,
  );
  const rollouts = sortedBy(wanted, ({ module, channel }) => `${module} ${channel}`).flatMap(
    ({ module, channel, rollouts }) => rollouts.map(({ steering: _, ...rest }) => ({ module, channel, ...rest })),
  );
  if (flags.output === 'json') printJson(rollouts);
  else
    print(
      rolloutHistoryLines(rollouts).join('\n') ||
        `No rollout ${name ? `of ${printable(name)} ` : ''}is on record in ${flags.namespace}.`,
    );
  return 0;
}
