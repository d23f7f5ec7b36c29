import { type FieldPath, type Fields, isRecord, valueAt } from '../../base/fields.ts';

// An object of a module has passed no schema, so any value may stand in any field.

/** The mappings in a list. */
export function recordsAt(outer: unknown, ...path: FieldPath): Fields[] {
  const list = valueAt(outer, path);
  return Array.isArray(list) ? list.filter(isRecord) : [];
}

/** A string as it is, and any other value as JSON. */
export function wordOf(value: unknown): string {
  return typeof value === 'string' ? value : (JSON.stringify(value) ?? '');
}

export function textsAt(outer: unknown, ...path: FieldPath): string[] {
  const list = valueAt(outer, path);
  return Array.isArray(list) ? list.filter((item) => typeof item === 'string') : [];
}
