import { isDeepStrictEqual } from 'node:util';
import { type Fields, isRecord } from '../../base/fields.ts';
import { canonicalJson } from '../../base/hash.ts';
import { cut } from '../../base/text.ts';
import { Hidden } from '../conceal.ts';
import { redactedStart, SHOWN } from './plain.ts';
import { changedValue, type DiffLine, line, runsBetween, wholeValue } from './values.ts';

const ITEM_KEYS = ['name', 'channel', 'type', 'key', 'id', 'mountPath', 'containerPort', 'port', 'path', 'version'];

function isFields(value: unknown): value is Fields {
  return isRecord(value) && !(value instanceof Hidden);
}

function label(name: unknown): string {
  return cut(redactedStart(String(name)), SHOWN.value);
}

function fieldPath(path: string, name: string): string {
  if (!/^[\w$-]+$/.test(name)) return `${path}["${label(name)}"]`;
  return path ? `${path}.${label(name)}` : label(name);
}

/** The end of a path says more than its start. */
function shortPath(path: string): string {
  return path.length > SHOWN.value ? `…${path.slice(-SHOWN.value)}` : path;
}

/** The field that tells the items of each list apart, if there is one. */
function keyOf(...lists: unknown[][]): string | undefined {
  return ITEM_KEYS.find((key) =>
    lists.every((list) => {
      const names = list.map((item) => (isFields(item) ? item[key] : undefined));
      return names.every((name) => ['string', 'number'].includes(typeof name)) && new Set(names).size === list.length;
    }),
  );
}

/** Each item under its key's value, without that field unless it is the only one. */
function byKey(list: unknown[], key: string): Map<unknown, Fields> {
  return new Map(
    list.filter(isFields).map((item) => {
      const { [key]: name, ...rest } = item;
      return [name, Object.keys(rest).length > 0 ? rest : item];
    }),
  );
}

function* whole(sign: '+' | '-', path: string, value: unknown): Generator<DiffLine> {
  if (value === undefined) return;
  if (Array.isArray(value) && value.length > 0)
    yield* sign === '+' ? changedList(path, [], value) : changedList(path, value, []);
  else if (isFields(value) && Object.keys(value).length > 0)
    for (const name of Object.keys(value).sort()) yield* whole(sign, fieldPath(path, name), value[name]);
  else yield* wholeValue(sign, shortPath(path), value);
}

function* changedKeyedList(path: string, key: string, before: unknown[], after: unknown[]): Generator<DiffLine> {
  const [old, now] = [byKey(before, key), byKey(after, key)];
  for (const name of new Set([...old.keys(), ...now.keys()]))
    yield* changedFields(old.get(name), now.get(name), `${path}[${label(name)}]`);
  // Order matters in some lists, such as init containers.
  const orderOf = (items: Map<unknown, Fields>) => [...items.keys()].filter((name) => old.has(name) && now.has(name));
  if (!isDeepStrictEqual(orderOf(old), orderOf(now))) yield line('~', `${shortPath(path)}: in another order`);
}

function* changedList(path: string, before: unknown[], after: unknown[]): Generator<DiffLine> {
  const key = keyOf(before, after);
  if (key) return yield* changedKeyedList(path, key, before, after);
  let [old, now] = [0, 0];
  const runs = runsBetween(before.map(canonicalJson), after.map(canonicalJson));
  for (const [index, { sign, items }] of runs.entries()) {
    if (sign === ' ') [old, now] = [old + items.length, now + items.length];
    // Items that take the place of others are compared with them, one by one.
    const next = runs[index + 1];
    const previous = runs[index - 1];
    if (sign === ' ' || (sign === '+' && previous?.sign === '-')) continue;
    const removed = sign === '-' ? items.length : 0;
    const added = [runs[index], next].find((run) => run?.sign === '+')?.items.length ?? 0;
    yield* replaced(path, before.slice(old, old + removed), after.slice(now, now + added), old, now);
    [old, now] = [old + removed, now + added];
  }
}

function* replaced(path: string, before: unknown[], after: unknown[], old: number, now: number): Generator<DiffLine> {
  for (let index = 0; index < Math.max(before.length, after.length); index++)
    yield* changedFields(before[index], after[index], `${path}[${index + (index < after.length ? now : old)}]`);
}

/** The differences between two `concealed` values, computed lazily. Undefined means absent. */
export function* changedFields(before: unknown, after: unknown, path = ''): Generator<DiffLine> {
  if (before === after) return;
  if (isFields(before) && isFields(after)) {
    const [old, now] = [new Map(Object.entries(before)), new Map(Object.entries(after))];
    for (const name of [...new Set([...old.keys(), ...now.keys()])].sort())
      yield* changedFields(old.get(name), now.get(name), fieldPath(path, name));
  } else if (!isDeepStrictEqual(before, after)) yield* unequal(before, after, path);
}

function* unequal(before: unknown, after: unknown, path: string): Generator<DiffLine> {
  const sides = [before, after];
  if (Array.isArray(before) && Array.isArray(after)) yield* changedList(path, before, after);
  else if (!sides.includes(undefined) && sides.some((side) => side instanceof Hidden))
    yield line('~', `${shortPath(path)}: (hidden) changed`);
  else if (sides.some((side) => side === undefined || isFields(side) || Array.isArray(side))) {
    yield* whole('-', path, before);
    yield* whole('+', path, after);
  } else yield* changedValue(shortPath(path), before, after);
}
