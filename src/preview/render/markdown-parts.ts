import type { ObjectDiff } from './objects.ts';
import { objectsLeftOut } from './objects.ts';
import { toneOf } from './summary.ts';

/** For the note of what was cut, and the closing tag. */
const CLOSING_ROOM = 100;

function fenceFor(text: string, least: number): string {
  return '`'.repeat((text.match(/`+/g) ?? []).reduce((longest, run) => Math.max(longest, run.length + 1), least));
}

/** GitHub turns text into mentions, issue links and emoji even when it is escaped, but not inside code. */
export function code(text: string): string {
  const fence = fenceFor(text, 1);
  const pad = /^$|^[` ]|[` ]$/.test(text) ? ' ' : '';
  return fence + pad + text + pad + fence;
}

/** A table is split at its bars before code is recognised. */
export function cell(text: string): string {
  return code(text.replaceAll('|', '\\u007c'));
}

export function stressed(word: string): string {
  return toneOf(word) === 'bad' ? `**${word}**` : word;
}

function objectBlock({ action, title, file, lines }: ObjectDiff): string {
  const heading = `${stressed(action)} ${code(title)}${file && ` ${code(file)}`}\n`;
  const body = lines.map(({ sign, text }) => `${sign === '~' ? '!' : sign} ${text}`).join('\n');
  const fence = fenceFor(body, 3);
  return body ? `${heading}\n${fence}diff\n${body}\n${fence}\n` : heading;
}

export function sizeOf(rows: string[]): number {
  return rows.reduce((sum, row) => sum + row.length + 1, 0);
}

/** A folded list of diffs within `room`. An object whose diff does not fit keeps its heading. */
export function foldedDiffs(
  summary: string,
  diffs: Iterable<ObjectDiff>,
  total: number,
  room: number,
  isOpen: boolean,
): string {
  const [start, blocks] = [`<details${isOpen ? ' open' : ''}><summary>${summary}</summary>`, [] as string[]];
  let left = room - start.length - CLOSING_ROOM;
  if (left < 0) return '';
  for (const diff of diffs) {
    const cutShort: ObjectDiff = { ...diff, lines: [{ sign: ' ', text: '… cut to fit a comment' }] };
    const block = [diff, cutShort].map(objectBlock).find((text) => text.length < left);
    if (!block) break;
    blocks.push(block);
    left -= block.length + 1;
  }
  return [start, blocks.join('\n').trimEnd(), objectsLeftOut(total, blocks.length), '</details>']
    .filter(Boolean)
    .join('\n\n');
}
