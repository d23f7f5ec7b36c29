import type { KubeObject } from '../api/object.ts';
import { isRecord } from '../base/fields.ts';
import { canonicalJson } from '../base/hash.ts';
import { cut, listSome } from '../base/text.ts';
import { asDeclared } from '../files/objects/clean.ts';
import type { FieldChange } from './model.ts';

/** A changed field with its old and new value. The values may be secrets, so never show them. */
export interface Difference {
  path: string;
  before: unknown;
  after: unknown;
}

const MOST_FIELDS = 100;

function byName(list: unknown[]): Map<string, unknown> | undefined {
  const named = new Map(
    list.flatMap((item) => (isRecord(item) && typeof item.name === 'string' ? [[`[${item.name}]`, item]] : [])),
  );
  return named.size === list.length ? named : undefined;
}

function partsOf(before: unknown, after: unknown): Map<string, unknown>[] | undefined {
  const sides = [before, after];
  if (sides.every(Array.isArray)) {
    const named = sides.flatMap((list) => byName(list) ?? []);
    return named.length === 2 ? named : sides.map((list) => new Map(list.map((item, index) => [`[${index}]`, item])));
  }
  if (!sides.every((side) => isRecord(side) || side === undefined)) return undefined;
  const step = (name: string): string => (/^[\w-]+$/.test(name) ? `.${name}` : `[${JSON.stringify(name)}]`);
  return sides.map((side) => new Map(Object.entries(side ?? {}).map(([name, value]) => [step(name), value])));
}

function differences(before: unknown, after: unknown, path: string): Difference[] {
  if (canonicalJson(before) === canonicalJson(after)) return [];
  const [was, is] = partsOf(before, after) ?? [];
  if (!was || !is) return [{ path: path.replace(/^\./, ''), before, after }];
  return [...new Set([...was.keys(), ...is.keys()])]
    .sort()
    .flatMap((step) => differences(was.get(step), is.get(step), path + step));
}

/** How two states of an object differ, apart from its status and what the server and the deployer note on it. */
export function differencesOf(before: KubeObject, after: KubeObject): Difference[] {
  return differences(asDeclared({ ...before }), asDeclared({ ...after }), '');
}

/** An object with `secrets` shows no value, and no item's name: the earlier ones may have been secret too. */
export function asChanges(found: Difference[], secrets?: string[]): FieldChange[] {
  const shown = (value: unknown): FieldChange['from'] =>
    !secrets && (typeof value === 'number' || typeof value === 'boolean') ? value : undefined;
  return found.slice(0, MOST_FIELDS).map(({ path, before, after }) => ({
    path: cut(secrets ? path.replace(/\[(?!")[^\]]*\]/g, '[…]') : path, 200),
    change: before === undefined ? 'added' : after === undefined ? 'removed' : 'changed',
    from: shown(before),
    to: shown(after),
  }));
}

/** `spec.replicas 12 → 3, data.old goes`. */
export function describeChanges(fields: FieldChange[]): string {
  const words = { added: 'is added', changed: 'changes', removed: 'goes' };
  const texts = fields.map(({ path, change, from, to }) =>
    from !== undefined && to !== undefined ? `${path} ${from} → ${to}` : `${path} ${words[change]}`,
  );
  return texts.length > 0 ? listSome(texts, MOST_FIELDS) : 'no field changes';
}
