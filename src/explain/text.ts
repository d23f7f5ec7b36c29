import { redact } from '../base/redact.ts';
import { type Colors, columns, printable } from '../base/terminal.ts';
import { number } from '../base/text.ts';
import { unreadableByCause } from './phrases.ts';
import type { UnreadableKind } from './snapshot.ts';

export const MAX_ROWS = 12;
export const MAX_MESSAGE = 300;

const PAINT: ['green' | 'yellow' | 'red', string[]][] = [
  ['green', ['Ready', 'Leading', 'Running', 'Completed', 'ok']],
  ['red', ['Failing', 'Expired', 'Released', 'Halted', 'RolledBack', 'WaitingForEvidence', 'error', 'blocked']],
  ['yellow', ['Stale', 'Pending', 'Paused', 'Suspended', 'WaitingForApproval', 'warning', 'waiting']],
];

function table(rows: string[][], colors: Colors): string[] {
  function paint(cell: string): string {
    const colour = PAINT.find(([, words]) => words.includes(cell))?.[0];
    return colour ? colors[colour](cell) : cell;
  }
  const cells = rows.map((row) => row.map((text) => redact(text)));
  return columns(cells, paint).map((line) => `  ${line}`);
}

export function section(title: string, rows: string[][], colors: Colors, most = MAX_ROWS): string[] {
  if (rows.length === 0) return [];
  const rest = rows.length > most ? [colors.dim(`  and ${number(rows.length - most)} more: -o json has all`)] : [];
  return ['', colors.bold(printable(title)), ...table(rows.slice(0, most), colors), ...rest];
}

export function unreadableLines(gaps: UnreadableKind[], colors: Colors): string[] {
  const rows = unreadableByCause(gaps).map(([kinds, cause]) => ['warning', `${kinds}: ${cause}`]);
  return section('Not read, and so not shown', rows, colors);
}
