import { currentReady } from '../../api/conditions.ts';
import type { Rollout } from '../../api/generated/types.ts';
import { sleep, systemClock } from '../../kube/clock.ts';
import { columns, printable } from '../../preview/terminal.ts';
import { progressOf } from '../../release/pacing.ts';
import { print, printJson, progress } from '../output.ts';
import { withCluster } from '../with-cluster.ts';
import { findRollouts, type RolloutFlags } from './find.ts';

const POLL_MS = 500;
const BAR_WIDTH = 20;

function row(rollout: Rollout): string[] {
  const { phase = 'Pending', wave = 1, waveSizes = [0], counts } = progressOf(rollout) ?? {};
  const { total = 0, done = 0, inFlight = 0, failed = 0, skipped = 0 } = counts ?? {};
  const bar = '█'.repeat(Math.floor((BAR_WIDTH * done) / Math.max(1, total))).padEnd(BAR_WIDTH, '░');
  return [
    rollout.metadata.name,
    rollout.spec.version,
    phase,
    `wave ${wave}/${waveSizes.length}`,
    bar,
    `${done}/${total} done`,
    `${inFlight} upgrading`,
    `${failed} failed`,
    `${skipped} skipped`,
  ];
}

function hasEnded(rollout: Rollout): boolean {
  return ['Completed', 'Halted', 'RolledBack'].includes(currentReady(rollout)?.reason ?? '');
}

async function untilEnded(find: () => Promise<Rollout[]>): Promise<Rollout[]> {
  for (let shown = new Set<string>(); ; await sleep(systemClock, POLL_MS)) {
    const rollouts = await find();
    if (rollouts.every(hasEnded)) return rollouts;
    const lines = rollouts.filter((rollout) => !hasEnded(rollout)).flatMap((rollout) => columns([row(rollout)]));
    for (const line of lines) if (!shown.has(line)) progress(line);
    shown = new Set(lines);
  }
}

export async function run(flags: RolloutFlags & { watch?: boolean }, name?: string): Promise<number> {
  const rollouts = await withCluster(flags, (cluster) => {
    const find = (): Promise<Rollout[]> => findRollouts(cluster, flags, name);
    return flags.watch ? untilEnded(find) : find();
  });
  const stops = rollouts.flatMap((rollout) =>
    currentReady(rollout)?.status === 'False' ? [printable(currentReady(rollout)?.message ?? '')] : [],
  );
  if (flags.output === 'json')
    printJson(rollouts.map(({ metadata, spec, status }) => ({ name: metadata.name, spec, status })));
  else print(rollouts.length > 0 ? [...columns(rollouts.map(row)), ...stops].join('\n') : 'No rollouts.');
  return flags.watch && stops.length > 0 ? 2 : 0;
}
