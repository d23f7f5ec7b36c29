import type { Kyma } from '../../api/generated/types.ts';
import type { Reporter } from '../../kube/reporter.ts';
import { describeRuntimeMove, isSameMove, type RuntimeMove } from '../../release/moves.ts';

const REASONS: Record<RuntimeMove['action'], string> = {
  install: 'Installing',
  upgrade: 'Upgrading',
  downgrade: 'Downgrading',
  values: 'ApplyingValues',
  remove: 'Removing',
  unmanage: 'Unmanaging',
};

/** An Event and a log line for each move that has just entered the Kyma's record. */
export async function announceMoves(
  reporter: Reporter,
  kyma: Kyma,
  before: RuntimeMove[],
  after: RuntimeMove[],
): Promise<void> {
  const added = after.filter((move) => !before.some((known) => isSameMove(known, move)));
  await Promise.all(
    added.map((move) => reporter.event(kyma, 'Normal', REASONS[move.action], describeRuntimeMove(move))),
  );
}
