import { isRecord } from '../api/object.ts';
import type { Schema } from '../api/schema.ts';
import { ANYTHING, fieldOf, itemsOf } from './structure.ts';

/** The value as the API server validates it: with defaults filled in, and without the nulls that stand for no value. */
export function withDefaults(given: unknown, schema: Schema): unknown {
  if (schema === ANYTHING) return given;
  const value = given === null && !schema.nullable ? (schema.default ?? null) : given;
  if (Array.isArray(value)) return value.map((item) => withDefaults(item, itemsOf(schema)));
  if (!isRecord(value)) return value;
  const defaults = Object.entries(schema.properties ?? {})
    .filter(([name, field]) => field.default !== undefined && !Object.hasOwn(value, name))
    .map(([name, field]): [string, unknown] => [name, field.default]);
  const fields = [...Object.entries(value), ...defaults].flatMap(([name, field]) => {
    const part = fieldOf(schema, name) ?? ANYTHING;
    const filled = withDefaults(field, part);
    return filled === null && !part.nullable ? [] : [[name, filled]];
  });
  return Object.fromEntries(fields);
}
