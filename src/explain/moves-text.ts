import { columns } from '../base/terminal.ts';
import { commitText, type RuntimeMove, versionsText } from '../release/moves.ts';

/** What `sluice history kyma/NAME` prints. */
export function moveLines(moves: RuntimeMove[]): string[] {
  const rows = moves.map((move) => {
    const { at, module, action, channel = '-', cause = '-', commit, outcome } = move;
    return [
      `${at.slice(0, 19)}Z`,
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
