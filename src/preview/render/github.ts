import type { Finding } from '../../api/generated/types.ts';
import { number } from '../../base/text.ts';
import type { Preview } from '../model.ts';
import { joinReports } from '../report.ts';
import { contentSections } from './content.ts';
import { fleetHint, fleetSummary } from './impact.ts';
import { sentence } from './plain.ts';
import { dangerousFirst, errorsFirst, moveCells, NO_CHANGES, totalsOf } from './summary.ts';

const COMMANDS = { error: 'error', warning: 'warning', info: 'notice' };
const MOST_ROWS = 20;

function command(name: string, properties: Record<string, string | number | undefined>, message: string): string {
  const pairs = Object.entries(properties)
    .filter(([, value]) => value !== undefined)
    .map(([key, value]) => `${key}=${sentence(String(value)).replace(/[%:,]/g, encodeURIComponent)}`);
  return `::${name} ${pairs.join(',')}::${message.replace(/[%\r\n]/g, encodeURIComponent)}`;
}

function annotation({ severity, file, line, code, message }: Finding): string {
  return command(COMMANDS[severity], { file, line, title: code }, sentence(message));
}

function firstRows(rows: string[]): string[] {
  if (rows.length <= MOST_ROWS) return rows;
  return [...rows.slice(0, MOST_ROWS), `… and ${number(rows.length - MOST_ROWS)} more`];
}

function summaryLines(preview: Preview): string[] {
  const { report } = preview;
  const fleet = fleetSummary(preview);
  const moves = dangerousFirst(report.changes).map((move) => [...moveCells(move), move.type].join('  '));
  return [
    totalsOf(report).join(', ') || NO_CHANGES,
    ...firstRows(moves),
    fleet ? `Fleet: ${fleet.headline}` : fleetHint(preview),
    ...firstRows(fleet?.groups.map(({ size, outcome, reason }) => `${number(size)}  ${outcome}  ${reason}`) ?? []),
    ...firstRows(
      [...new Set(contentSections(preview).flatMap(({ images }) => images))].map((text) => `image  ${text}`),
    ),
  ].filter((line) => line !== undefined);
}

/** Workflow commands. The summary is first, since GitHub keeps only a step's first few annotations of each level. */
export function renderGithub(...previews: Preview[]): string {
  const summaries = previews.map((preview) => {
    const title = previews.length > 1 ? `Sluice preview of ${preview.path}` : 'Sluice preview';
    return command('notice', { title }, summaryLines(preview).join('\n'));
  });
  return [...summaries, ...errorsFirst(joinReports(previews).findings).map(annotation)].join('\n');
}
