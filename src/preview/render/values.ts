import { diffArrays } from 'diff';
import { redact } from '../../base/redact.ts';
import { count, cut } from '../../base/text.ts';
import { Hidden } from '../conceal.ts';
import { withoutPassword, withoutPasswordsBelow } from '../passwords.ts';
import { plain, redactedStart, SHOWN } from './plain.ts';

export interface DiffLine {
  /** Added, removed, changed, context, or the heading of a payload's object. */
  sign: '+' | '-' | '~' | ' ' | '@';
  /** Already `plain`. */
  text: string;
}

/** Past this many edits a minimal diff costs more than it is worth, and both sides are shown whole. */
const MOST_EDITS = 500;
const CONTEXT_LINES = 2;
const CONTEXT_CHARACTERS = 30;

export function line(sign: DiffLine['sign'], text: string): DiffLine {
  return { sign, text: plain(text, 4 * SHOWN.value) };
}

export interface Run<T> {
  sign: '+' | '-' | ' ';
  items: T[];
}

export function runsBetween<T>(before: T[], after: T[]): Run<T>[] {
  const parts = diffArrays(before, after, { maxEditLength: MOST_EDITS });
  if (parts)
    return parts.map(({ added, removed, value }) => ({ sign: added ? '+' : removed ? '-' : ' ', items: value }));
  const start = commonStart(before, after);
  return [
    { sign: ' ', items: before.slice(0, start) },
    { sign: '-', items: before.slice(start) },
    { sign: '+', items: after.slice(start) },
  ];
}

function commonStart<T>(before: ArrayLike<T>, after: ArrayLike<T>): number {
  let length = 0;
  while (length < before.length && before[length] === after[length]) length++;
  return length;
}

function shownText(text: string, from = 0): string {
  const start = withoutPassword(redactedStart(text));
  const shown = cut(from > 0 ? `…${start.slice(from)}` : start, SHOWN.value);
  return shown.endsWith('…') || redact(text) === text ? shown : `${shown} (credentials hidden)`;
}

/** Strings that would pass for another type, or hide their white space, are quoted. */
function needsQuotes(text: string): boolean {
  return /^(true|false|null|\[\]|\{\})$|^\s|\s$/.test(text) || !Number.isNaN(Number(text));
}

function shown(value: unknown, from = 0): string {
  if (value instanceof Hidden) return '(hidden)';
  if (typeof value !== 'string') return JSON.stringify(value);
  return needsQuotes(value) ? `"${shownText(value, from)}"` : shownText(value, from);
}

function isMultiline(value: unknown): value is string {
  return typeof value === 'string' && value.trimEnd().includes('\n');
}

/** A scalar, or an empty list or map, that only one side has. */
export function* wholeValue(sign: '+' | '-', path: string, value: unknown): Generator<DiffLine> {
  if (!isMultiline(value)) return yield line(sign, `${path}: ${shown(value)}`);
  yield line(sign, `${path}:`);
  for (const text of withoutPasswordsBelow(value.trimEnd().split('\n'))) yield line(sign, `  ${shownText(text)}`);
}

function* context(texts: string[], first: boolean, last: boolean): Generator<DiffLine> {
  const head = first ? 0 : CONTEXT_LINES;
  const tail = last ? 0 : CONTEXT_LINES;
  const skipped = texts.length - head - tail;
  const kept = (part: string[]) => part.map((text) => line(' ', `  ${shownText(text)}`));
  if (skipped <= 1) return yield* kept(texts);
  yield* kept(texts.slice(0, head));
  yield line(' ', `  … ${count(skipped, 'unchanged line')}`);
  yield* kept(texts.slice(head + skipped));
}

/** Lines are compared as they are, so that a change of a hidden one shows. */
function runsOfLines(before: string[], after: string[]): Run<string>[] {
  const [old, now] = [withoutPasswordsBelow(before), withoutPasswordsBelow(after)];
  let [oldAt, nowAt] = [0, 0];
  return runsBetween(before, after).map(({ sign, items }) => {
    const shown = items.map((text, at) => {
      const sides = [sign === '+' ? text : old[oldAt + at], sign === '-' ? text : now[nowAt + at]];
      return sides.find((side) => side !== text) ?? text;
    });
    if (sign !== '+') oldAt += items.length;
    if (sign !== '-') nowAt += items.length;
    return { sign, items: shown };
  });
}

function* changedLines(path: string, before: string, after: string): Generator<DiffLine> {
  yield line('~', `${path}:`);
  const bothEnd = before.endsWith('\n') && after.endsWith('\n');
  const linesOf = (text: string) => (bothEnd ? text.slice(0, -1) : text).split('\n');
  const runs = runsOfLines(linesOf(before), linesOf(after));
  for (const [index, { sign, items }] of runs.entries()) {
    const other = runs[sign === '-' ? index + 1 : index - 1];
    const paired = other?.sign === ' ' ? [] : (other?.items ?? []);
    if (sign === ' ') yield* context(items, index === 0, index === runs.length - 1);
    else yield* items.map((text, at) => line(sign, `  ${shownText(text, windowStart(text, paired[at]))}`));
  }
}

/** Where to start showing two long strings, so that their first difference is in view. */
function windowStart(before: unknown, after: unknown): number {
  if (typeof before !== 'string' || typeof after !== 'string') return 0;
  const same = commonStart(withoutPassword(redactedStart(before)), withoutPassword(redactedStart(after)));
  return same > SHOWN.value - CONTEXT_CHARACTERS ? same - CONTEXT_CHARACTERS : 0;
}

export function* changedValue(path: string, before: unknown, after: unknown): Generator<DiffLine> {
  if (typeof before === 'string' && typeof after === 'string' && (isMultiline(before) || isMultiline(after)))
    return yield* changedLines(path, before, after);
  const from = windowStart(before, after);
  const [old, now] = [shown(before, from), shown(after, from)];
  if (old === now) return yield line('~', `${path}: ${now}, changed in a part that is not shown`);
  if (old.length + now.length <= 60) return yield line('~', `${path}: ${old} → ${now}`);
  yield line('-', `${path}: ${old}`);
  yield line('+', `${path}: ${now}`);
}
