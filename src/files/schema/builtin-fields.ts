import builtinFields from '../../api/generated/builtin-fields.json' with { type: 'json' };
import type { Unstructured } from '../../api/object.ts';
import { type FieldPath, type Fields, isRecord, mapValues } from '../../base/fields.ts';

/** For each of client-node's models, its fields and the type of each. A type that starts with `{` is a map of that type. */
const TYPES = new Map<string, Record<string, string>>(Object.entries(builtinFields));

interface Decoding {
  isAnyCase?: boolean;
  /** A type whose fields all count as known. */
  opaque?: string;
}

/** Splits an object into the fields that its type has, and the paths of the others. An unknown type has all. */
export function decodeBuiltin(
  object: Unstructured,
  model: string,
  { isAnyCase, opaque }: Decoding = {},
): { known: Unstructured; unknown: FieldPath[] } {
  const unknown: FieldPath[] = [];
  function knownName(name: string, value: Fields, fields: Record<string, string>): string | undefined {
    if (Object.hasOwn(fields, name)) return name;
    return Object.keys(fields).find(
      (known) => isAnyCase && known.toLowerCase() === name.toLowerCase() && !(known in value),
    );
  }
  function decoded(value: unknown, type: string, path: FieldPath): unknown {
    if (Array.isArray(value)) return value.map((item, index) => decoded(item, type, [...path, index]));
    if (!isRecord(value)) return value;
    if (type.startsWith('{')) return mapValues(value, (item, key) => decoded(item, type.slice(1), [...path, key]));
    const fields = type === opaque ? undefined : TYPES.get(type);
    return fields ? keptOf(value, fields, path) : value;
  }
  function keptOf(value: Fields, fields: Record<string, string>, path: FieldPath): Fields {
    const kept: Fields = {};
    for (const [name, item] of Object.entries(value)) {
      const known = knownName(name, value, fields);
      if (known) kept[known] = decoded(item, fields[known] ?? '', [...path, name]);
      else unknown.push([...path, name]);
    }
    return kept;
  }
  return { known: decoded(object, model, []) as Unstructured, unknown };
}
