import { basename, dirname } from 'node:path/posix';
import { printable } from '../base/terminal.ts';
import { count, shortCommit } from '../base/text.ts';
import type { ChangeReport } from '../checkout/change.ts';
import { type PromoteOptions, type PromoteResult, promote } from '../checkout/promote.ts';
import { type ReleaseOptions, type ReleaseResult, release } from '../checkout/release.ts';
import { isError } from '../checks/findings.ts';
import { isWithin } from '../files/tree.ts';
import { readFleetFile } from '../fleet/export.ts';
import { findingLines } from '../preview/render/text.ts';
import type { Outside } from '../preview/report.ts';
import { colors, print, printJson } from '../process/output.ts';
import { type ChannelMove, describeMove } from '../promote/set-channel.ts';
import { alwaysReporting, type FleetFlags } from './checkout.ts';
import type { GlobalFlags } from './flags.ts';

async function knownFleet(flags: FleetFlags): Promise<Outside> {
  if (flags.fleet !== undefined) return readFleetFile(flags.fleet, flags.namespace);
  if (!flags.cluster) return {};
  const { askFleet } = await import('../sync/dry-run/cluster.ts');
  return askFleet(flags);
}

/** One line for each file, or for a chart's folder. */
function fileLines({ created, edited }: ChangeReport): string[] {
  const charts = created.filter((path) => basename(path) === 'Chart.yaml').map(dirname);
  const shown = created.map((path) => charts.find((chart) => isWithin(path, chart))?.concat('/') ?? path);
  return [...[...new Set(shown)].map((path) => `  added   ${path}`), ...edited.map((path) => `  edited  ${path}`)];
}

function moveLines(
  module: string,
  { channel, from, to, file, consent }: Partial<ChannelMove>,
  created: string[],
): string[] {
  if (!channel || !file) return [];
  const isNewChannel = from === undefined && !created.includes(file);
  return [
    `${from === to ? `${module}: ${channel} stays at ${to}` : describeMove(module, { channel, from, to })} in ${file}`,
    ...(isNewChannel ? [`${module} had no channel ${channel} until now: check its spelling.`] : []),
    ...(consent ? [`Consent to go down: ${consent}`] : []),
  ];
}

function promotionLines(result: PromoteResult): string[] {
  const { outcome, module, channel, to, created } = result;
  if (outcome === 'unchanged') return [`${module}: ${channel} is already at ${to}.`];
  return [...moveLines(module, result, created), ...(created.length > 0 ? fileLines(result) : [])];
}

function releaseLines(result: ReleaseResult, path?: string): string[] {
  const { outcome, module, version, channel, template, created } = result;
  if (outcome === 'unchanged')
    return [`${module} ${version} is already in ${template}${channel ? `, and ${channel} is at it` : ''}.`];
  return [
    `${module} ${version} is in ${template}`,
    ...fileLines(result),
    ...moveLines(module, result, created),
    ...(channel
      ? []
      : [
          `To give it to a channel, run sluice promote ${module} --version ${version} --to CHANNEL${path ? ` --path ${path}` : ''}`,
        ]),
  ];
}

function report<T extends ChangeReport & { outcome: string }>(
  { output }: GlobalFlags,
  result: T,
  describe: (result: T) => string[],
): number {
  const { outcome, findings, commit } = result;
  const lines =
    outcome === 'refused'
      ? [`Nothing was changed: ${count(findings.filter(isError).length, 'error')}.`]
      : [...describe(result), ...(commit ? [`Committed as ${shortCommit(commit)}.`] : [])];
  if (output === 'json') printJson(result);
  else print([...findingLines(findings, colors), ...lines.map(printable)].join('\n'));
  return outcome === 'refused' ? 2 : 0;
}

export function promoteCommand(flags: FleetFlags & PromoteOptions, module: string): Promise<number> {
  return alwaysReporting(flags, async () => {
    if (flags.ifProven !== undefined && flags.fleet === undefined && !flags.cluster)
      throw new Error('--if-proven needs the Rollouts of the source channel: add --cluster or --fleet FILE');
    const options = { ...flags, askOutside: () => knownFleet(flags) };
    return report(flags, await promote(options, module), promotionLines);
  });
}

export function releaseCommand(flags: FleetFlags & ReleaseOptions, module?: string, version?: string): Promise<number> {
  return alwaysReporting(flags, async () =>
    report(flags, await release({ ...flags, module, version, askOutside: () => knownFleet(flags) }), (result) =>
      releaseLines(result, flags.path),
    ),
  );
}
