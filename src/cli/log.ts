import { columns } from '../base/terminal.ts';
import { count, shortCommit } from '../base/text.ts';
import { type ChannelLog, channelLog, type LogOptions } from '../checkout/log.ts';
import { colors, print, printJson, progress } from '../process/output.ts';
import type { GlobalFlags } from './flags.ts';

function printLog({ changes, shallow, invalid }: ChannelLog, module?: string): void {
  const hasNamespaces = new Set(changes.map(({ namespace }) => namespace)).size > 1;
  const rows = changes.map((change) => [
    shortCommit(change.commit),
    change.date.slice(0, 10),
    change.author,
    hasNamespaces ? `${change.namespace}/${change.module}` : change.module,
    change.channel,
    `${change.from ?? 'none'} → ${change.to ?? 'none'}`,
  ]);
  const lines = columns(rows, (cell, column) => (column === 0 ? colors.yellow(cell) : cell));
  print(lines.join('\n') || `No channel ${module === undefined ? '' : 'of that module '}moves in this history.`);
  if (invalid[0])
    progress(
      `${count(invalid.length, 'commit')} had errors, last ${shortCommit(invalid[0])}. A move in a broken file is listed where it was repaired.`,
    );
  if (shallow) progress('This clone is shallow, so older moves are missing: run git fetch --unshallow');
}

export async function logCommand(flags: GlobalFlags & LogOptions, module?: string): Promise<number> {
  const history = await channelLog(flags, module);
  if (flags.output === 'json') printJson(history);
  else printLog(history, module);
  return 0;
}
