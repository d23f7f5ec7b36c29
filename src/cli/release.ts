import { columns, printable } from '../base/terminal.ts';
import { count, shortCommit } from '../base/text.ts';
import { type ChannelLog, channelLog, type LogOptions } from '../checkout/log.ts';
import { type PromoteOptions, type PromoteResult, promote, subjectOf } from '../checkout/promote.ts';
import { isError } from '../checks/findings.ts';
import { readFleetFile } from '../fleet/export.ts';
import { findingLines } from '../preview/render/text.ts';
import type { Outside } from '../preview/report.ts';
import { colors, print, printJson, progress } from '../process/output.ts';
import { alwaysReporting, type FleetFlags } from './checkout.ts';
import type { GlobalFlags } from './flags.ts';

async function knownFleet(flags: FleetFlags): Promise<Outside> {
  if (flags.fleet !== undefined) return readFleetFile(flags.fleet, flags.namespace);
  if (!flags.cluster) return {};
  const { askFleet } = await import('../sync/dry-run/cluster.ts');
  return askFleet(flags);
}

function promotionLines({
  outcome,
  module,
  channel,
  from,
  to,
  file,
  consent,
  commit,
  findings,
}: PromoteResult): string[] {
  if (outcome === 'refused') return [`Nothing was changed: ${count(findings.filter(isError).length, 'error')}.`];
  if (outcome === 'unchanged') return [`${module}: ${channel} is already at ${to}.`];
  return [
    `${from === to ? `${module}: ${channel} stays at ${to}` : subjectOf(module, channel, from, to)} in ${file}`,
    ...(from === undefined ? [`${module} had no channel ${channel} until now: check its spelling.`] : []),
    ...(consent ? [`Consent to go down: ${consent}`] : []),
    ...(commit ? [`Committed as ${shortCommit(commit)}.`] : []),
  ];
}

export function promoteCommand(flags: FleetFlags & PromoteOptions, module: string): Promise<number> {
  return alwaysReporting(flags, async () => {
    const result = await promote({ ...flags, askOutside: () => knownFleet(flags) }, module);
    if (flags.output === 'json') printJson(result);
    else print([...findingLines(result.findings, colors), ...promotionLines(result).map(printable)].join('\n'));
    return result.outcome === 'refused' ? 2 : 0;
  });
}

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
