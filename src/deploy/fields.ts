import type { ManagedFieldsEntry } from '../api/generated/types.ts';
import { KLM_MANAGER } from '../api/lifecycle-manager.ts';
import { FIELD_MANAGER } from '../api/names.ts';
import type { KubeObject } from '../api/object.ts';
import { isRecord, valueAt } from '../base/fields.ts';
import { type FieldSet, unionOf } from '../crd/field-set.ts';
import type { Path } from '../marks/paths.ts';

// A field set is a tree. Its keys are `f:<field>`, `k:<keys of a list item>`, `v:<value in a set>` and `i:<index>`.
// A node is itself in the set if it is empty or has the key `.`.

/** The keys that lead to one node of a field set. */
export type Keys = readonly string[];

export function isOurApply({ manager, operation, subresource }: ManagedFieldsEntry): boolean {
  return manager === FIELD_MANAGER && operation === 'Apply' && !subresource;
}

export function fieldsOf(entries: ManagedFieldsEntry[]): FieldSet {
  return entries.map(({ fieldsV1 }) => fieldsV1 ?? {}).reduce(unionOf, {});
}

/** The fields that our own apply owns. */
export function ourFields({ metadata }: KubeObject): FieldSet {
  return fieldsOf(metadata.managedFields?.filter(isOurApply) ?? []);
}

export function nodeAt(fields: FieldSet, keys: Keys): FieldSet | undefined {
  const node = valueAt(fields, keys);
  return isRecord(node) ? node : undefined;
}

export function childrenOf(node: FieldSet): [string, FieldSet][] {
  return Object.entries(node).filter((entry): entry is [string, FieldSet] => entry[0] !== '.' && isRecord(entry[1]));
}

/** The field or index that a key names. A declaration may omit a defaulted list key, such as a port's protocol. */
function stepFor(value: unknown, key: string): string | number | undefined {
  const [type, text] = [key[0], key.slice(2)];
  if (type === 'f') return isRecord(value) && Object.hasOwn(value, text) ? text : undefined;
  if (!Array.isArray(value)) return undefined;
  const wanted: unknown = JSON.parse(text);
  function matches(item: unknown, index: number): boolean {
    if (type !== 'k') return (type === 'i' ? index : item) === wanted;
    const given =
      isRecord(item) && isRecord(wanted) ? Object.keys(wanted).filter((name) => item[name] !== undefined) : [];
    return given.length > 0 && given.every((name) => valueAt(item, [name]) === valueAt(wanted, [name]));
  }
  const index = value.findIndex(matches);
  return index < 0 ? undefined : index;
}

/** Where these keys lead in an object, if it has that field. */
export function pathFor(object: unknown, keys: Keys): Path | undefined {
  const path: (string | number)[] = [];
  for (const key of keys) {
    const step = stepFor(valueAt(object, path), key);
    if (step === undefined) return undefined;
    path.push(step);
  }
  return path;
}

/** The node of a field set that stands for this field of an object. */
export function nodeFor(fields: FieldSet, object: unknown, path: Path): FieldSet | undefined {
  const [step, ...rest] = path;
  if (step === undefined) return fields;
  const [, child] = childrenOf(fields).find(([key]) => stepFor(object, key) === step) ?? [];
  return child && nodeFor(child, valueAt(object, [step]), rest);
}

export function leavesOf(fields: FieldSet): Keys[] {
  return childrenOf(fields).flatMap(([key, node]) => {
    const inner = leavesOf(node);
    return inner.length > 0 ? inner.map((keys) => [key, ...keys]) : [[key]];
  });
}

/** The part of a value that a node covers. */
export function partOf(value: unknown, node: FieldSet): unknown {
  const children = childrenOf(node);
  if (children.length === 0) return value;
  const parts = children.flatMap(([key, child]) => {
    const step = stepFor(value, key);
    return step === undefined ? [] : [[step, partOf(valueAt(value, [step]), child)] as const];
  });
  return Array.isArray(value)
    ? parts.sort(([a], [b]) => Number(a) - Number(b)).map(([, part]) => part)
    : Object.fromEntries(parts);
}

/** A pass of lifecycle-manager that was under way when it was stopped can still apply an object after its adoption. */
export function isAppliedByKlm({ metadata }: KubeObject): boolean {
  return (
    metadata.managedFields?.some(({ manager, subresource }) => manager === KLM_MANAGER.modules && !subresource) ?? false
  );
}
