import type { Unstructured } from '../api/object.ts';
import { describe, refOf } from '../api/object.ts';
import { type FieldPath, formatPath } from '../base/fields.ts';
import { cut, listSome } from '../base/text.ts';
import type { DeclaredObject } from '../config/declared.ts';
import { decodeBuiltin } from '../files/schema/builtin-fields.ts';
import { isCustomResource } from '../health/custom-resources.ts';
import { type Raised, raise, warning } from './raised.ts';

export const UNKNOWN_FIELD = 'unknown-field';

/** The fields that a built-in kind does not have. Only a warning is due, since a newer Kubernetes may have them. */
export function unknownFieldsOf(object: Unstructured): { paths: FieldPath[]; message: string } | undefined {
  const version = /(?:^|\/)v(\d)$/.exec(object.apiVersion)?.[1];
  if (!version || isCustomResource(object)) return undefined;
  const { unknown: paths } = decodeBuiltin(object, `V${version}${object.kind}`);
  const names = listSome(paths.map((path) => cut(formatPath(path), 200)));
  const message = `${describe(refOf(object))} has ${names}, which Kubernetes does not know, so it will refuse the object`;
  return paths.length > 0 ? { paths, message } : undefined;
}

export function checkDeclaredFields(objects: Iterable<DeclaredObject>): Raised[] {
  return [...objects].flatMap((declared) => {
    const found = unknownFieldsOf(declared.object);
    return found ? [raise(declared, found.paths[0] ?? [], warning(UNKNOWN_FIELD, found.message))] : [];
  });
}
