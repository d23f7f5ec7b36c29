/** A JSON object whose fields are not known in advance. */
export type Fields = Record<string, unknown>;

export function isRecord(value: unknown): value is Fields {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

export type FieldPath = readonly (string | number)[];

export function valueAt(value: unknown, path: FieldPath): unknown {
  return path.reduce((outer, name) => (outer as Record<string | number, unknown> | undefined)?.[name], value);
}

/** `spec.channels[0].version`. */
export function formatPath(path: FieldPath): string {
  return path
    .map((name, index) => (typeof name === 'number' ? `[${name}]` : `${index > 0 ? '.' : ''}${name}`))
    .join('');
}

export function mapValues<T, U>(fields: Record<string, T>, change: (value: T, name: string) => U): Record<string, U> {
  return Object.fromEntries(Object.entries(fields).map(([name, value]) => [name, change(value, name)]));
}

/** A copy in which each string that is a value, at any depth, has been changed. */
export function mapStrings<T>(value: T, change: (text: string, path: FieldPath) => unknown, path: FieldPath = []): T {
  if (Array.isArray(value)) return value.map((item, index) => mapStrings(item, change, [...path, index])) as T;
  if (isRecord(value)) return mapValues(value, (inner, name) => mapStrings(inner, change, [...path, name])) as T;
  return (typeof value === 'string' ? change(value, path) : value) as T;
}

/** A copy with one field set, or removed if `value` is undefined. Missing parent mappings are created. */
export function withValue<T>(outer: T, path: FieldPath, value: unknown): T {
  const [step, ...rest] = path;
  if (step === undefined) return value as T;
  const before = valueAt(outer, [step]);
  if (value === undefined && before === undefined) return outer;
  const inner = withValue(before, rest, value);
  if (Array.isArray(outer)) return outer.toSpliced(Number(step), 1, ...(inner === undefined ? [] : [inner])) as T;
  const { [step]: _, ...others }: Record<string, unknown> = isRecord(outer) ? outer : {};
  return (inner === undefined ? others : { ...outer, [step]: inner }) as T;
}
