import { redact } from '../base/redact.ts';
import { printable } from '../base/terminal.ts';
import { count, messageOf } from '../base/text.ts';
import { type DiffOptions, previewCheckout } from '../checkout/diff.ts';
import { validate } from '../checkout/validate.ts';
import { isError } from '../checks/findings.ts';
import { readFleetFile } from '../fleet/export.ts';
import type { Preview } from '../preview/model.ts';
import { renderGithub } from '../preview/render/github.ts';
import { renderHtml } from '../preview/render/html.ts';
import { renderMarkdown } from '../preview/render/markdown.ts';
import { findingLines, renderText } from '../preview/render/text.ts';
import { exitCodeOf, findingsOnly, joinReports } from '../preview/report.ts';
import { colors, print, printJson } from '../process/output.ts';
import type { GlobalFlags } from './flags.ts';

function textOf(previews: Preview[]): string {
  const heading = ({ path }: Preview): string[] => (previews.length > 1 ? [colors.bold(`# ${printable(path)}`)] : []);
  return previews.flatMap((preview) => [...heading(preview), renderText(preview, colors)]).join('\n\n');
}

function printPreviews(previews: Preview[], format: string): void {
  const render = { markdown: renderMarkdown, html: renderHtml, github: renderGithub }[format];
  if (format === 'json') printJson(joinReports(previews));
  else print(render ? render(...previews) : textOf(previews));
}

/** Runs a command. If it throws, any format but text still gets a report, with the error as its finding. */
export async function alwaysReporting({ output }: GlobalFlags, command: () => Promise<number>): Promise<number> {
  try {
    return await command();
  } catch (error) {
    const report = findingsOnly([{ severity: 'error', code: 'cannot-run', message: redact(messageOf(error)) }]);
    if (output !== 'text')
      printPreviews([{ report, path: '', objects: [], content: [], fleet: { size: 0, versions: [] } }], output);
    throw error;
  }
}

export function validateCommand(flags: GlobalFlags & { path?: string[] }, dir?: string): Promise<number> {
  return alwaysReporting(flags, async () => {
    const results = [];
    for (const path of flags.path ?? [undefined]) results.push(await validate(dir, { ...flags, path }));
    const report = joinReports(
      results.map(({ declared, findings }) => ({ path: declared.path, report: findingsOnly(findings) })),
    );
    const verdicts = results.map(({ declared, findings }) => {
      const errors = findings.filter(isError).length;
      const verdict =
        errors > 0 ? `${count(errors, 'error')}.` : `${count(declared.objects.size, 'object')}, no errors.`;
      return results.length > 1 ? `${printable(declared.path)}: ${verdict}` : verdict;
    });
    const { findings } = report;
    if (flags.output === 'json') printJson(report);
    else print([...findingLines(findings, colors), ...(findings.length > 0 ? [''] : []), ...verdicts].join('\n'));
    return findings.some(isError) ? 2 : 0;
  });
}

export interface FleetFlags extends GlobalFlags {
  fleet?: string;
  cluster?: boolean;
}

type DiffFlags = FleetFlags & DiffOptions & { exitZero?: boolean };

async function outsideOf(flags: DiffFlags): Promise<DiffOptions['askOutside']> {
  const fleet = flags.fleet === undefined ? {} : await readFleetFile(flags.fleet, flags.namespace);
  if (!flags.cluster) return async () => fleet;
  const { askCluster } = await import('../sync/dry-run/cluster.ts');
  return (change) => askCluster(flags, change);
}

export function diffCommand(flags: DiffFlags, base?: string, head?: string): Promise<number> {
  return alwaysReporting(flags, async () => {
    if (flags.name && (flags.path?.length ?? 0) > 1)
      throw new Error('--name is the sync of one --path: leave it out, or run diff for each');
    const previews = await previewCheckout({ ...flags, base, head, askOutside: await outsideOf(flags) });
    printPreviews(previews, flags.output);
    const code = exitCodeOf(joinReports(previews));
    return code === 1 && flags.exitZero ? 0 : code;
  });
}
