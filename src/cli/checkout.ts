import { redact } from '../base/redact.ts';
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
import { exitCodeOf, findingsOnly } from '../preview/report.ts';
import { colors, print, printJson } from '../process/output.ts';
import type { GlobalFlags } from './flags.ts';

function printPreview(preview: Preview, format: string): void {
  const render = { markdown: renderMarkdown, html: renderHtml, github: renderGithub }[format];
  if (format === 'json') printJson(preview.report);
  else print(render ? render(preview) : renderText(preview, colors));
}

/** Runs a command. If it throws, any format but text still gets a report, with the error as its finding. */
export async function alwaysReporting({ output }: GlobalFlags, command: () => Promise<number>): Promise<number> {
  try {
    return await command();
  } catch (error) {
    const report = findingsOnly([{ severity: 'error', code: 'cannot-run', message: redact(messageOf(error)) }]);
    if (output !== 'text') printPreview({ report, path: '', objects: [], fleet: { size: 0, versions: [] } }, output);
    throw error;
  }
}

export function validateCommand(flags: GlobalFlags & { path?: string }, dir?: string): Promise<number> {
  return alwaysReporting(flags, async () => {
    const { declared, findings } = await validate(dir, flags);
    const errors = findings.filter(isError).length;
    const verdict = errors > 0 ? `${count(errors, 'error')}.` : `${count(declared.objects.size, 'object')}, no errors.`;
    if (flags.output === 'json') printJson(findingsOnly(findings));
    else print([...findingLines(findings, colors), ...(findings.length > 0 ? [''] : []), verdict].join('\n'));
    return errors > 0 ? 2 : 0;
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
    const result = await previewCheckout({ ...flags, base, head, askOutside: await outsideOf(flags) });
    printPreview(result, flags.output);
    const code = exitCodeOf(result.report);
    return code === 1 && flags.exitZero ? 0 : code;
  });
}
