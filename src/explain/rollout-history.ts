import type { RolloutAction } from '../api/generated/types.ts';
import { columns, printable } from '../base/terminal.ts';
import { oneLine, toSecond } from '../base/text.ts';
import type { PastRollout } from '../release/rollout/history.ts';

const DONE = { approve: 'approved', pause: 'paused', resume: 'resumed', expedite: 'expedited', abort: 'aborted' };

function actionLine({ action, at, by, reason, wave }: RolloutAction): string {
  const what = `${wave ? `wave ${wave} ` : ''}${DONE[action]} by ${by ?? 'someone unknown'}`;
  return `${toSecond(at)}  ${what}${reason ? `: ${oneLine(reason, 500)}` : ''}`;
}

/** A row for each rollout, and below it why it stopped and what people did. */
export function rolloutHistoryLines(
  rollouts: (Omit<PastRollout, 'steering'> & { module: string; channel: string })[],
): string[] {
  const rows = columns(
    rollouts.map(({ module, channel, from, version, outcome, startedAt, endedAt }) => [
      module,
      channel,
      from ? `${from} → ${version}` : version,
      outcome,
      endedAt ? `${toSecond(startedAt)} to ${toSecond(endedAt)}` : `since ${toSecond(startedAt)}`,
    ]),
  );
  return rollouts.flatMap(({ cause, actions }, index) => [
    rows[index] ?? '',
    ...[...(cause ? [`stopped: ${cause}`] : []), ...actions.map(actionLine)].map((line) => `  ${printable(line)}`),
  ]);
}
