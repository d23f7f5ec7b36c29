import { isDeepStrictEqual } from 'node:util';
import { type FieldPath, isRecord } from './fields.ts';

/** Where two values differ. Lists of different lengths differ as a whole. */
export function differingPaths(a: unknown, b: unknown, path: FieldPath = []): FieldPath[] {
  if (isDeepStrictEqual(a, b)) return [];
  if (Array.isArray(a) && Array.isArray(b) && a.length === b.length)
    return a.flatMap((item, index) => differingPaths(item, b[index], [...path, index]));
  if (!isRecord(a) || !isRecord(b)) return [path];
  return Object.keys({ ...a, ...b }).flatMap((name) => differingPaths(a[name], b[name], [...path, name]));
}
