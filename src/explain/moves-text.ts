import { columns } from '../base/terminal.ts';
import { toSecond } from '../base/text.ts';
import { commitText, type RuntimeMove, versionsText } from '../release/moves.ts';

/** What `sluice history kyma/NAME` prints. */
export function moveLines(moves: RuntimeMove[]): string[] {
  const rows = moves.map((move) => {
    const { at, module, action, channel = '-', cause = '-', commit, outcome } = move;
    return [
      toSecond(at),
      module,
      action,
      versionsText(move),
      channel,
      cause,
      commit ? commitText(commit) : '-',
      outcome,
    ];
  });
  return columns([['TIME', 'MODULE', 'MOVE', 'VERSION', 'CHANNEL', 'CAUSE', 'COMMIT', 'OUTCOME'], ...rows]);
}
