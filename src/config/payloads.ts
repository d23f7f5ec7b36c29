import { isKind } from '../api/builtin.ts';
import { CATALOG, TEMPLATE } from '../api/kinds.ts';
import type { Unstructured } from '../api/object.ts';
import type { FieldPath } from '../base/fields.ts';
import { isRecord, valueAt } from '../base/fields.ts';
import { canonicalJson, sha256 } from '../base/hash.ts';
import { ReadError } from '../files/problem.ts';
import { isWithin, type Located, type Tree } from '../files/tree.ts';

export const REPO_LINK = 'repo:';

export interface PayloadLink {
  link: string;
  field: FieldPath;
  /** The name of the template's resource. */
  resource?: string;
}

function linkIn(link: unknown, field: FieldPath, resource?: string): PayloadLink[] {
  return typeof link === 'string' && link.startsWith(REPO_LINK) ? [{ link, field, resource }] : [];
}

/** The `repo:` links of an object. The object need not have passed validation. */
export function payloadLinks(object: Unstructured): PayloadLink[] {
  const { spec } = object;
  if (isKind(object, CATALOG)) return linkIn(isRecord(spec) && spec.source, ['spec', 'source']);
  if (!isKind(object, TEMPLATE) || !isRecord(spec) || !Array.isArray(spec.resources)) return [];
  return spec.resources.flatMap((resource: unknown, index) =>
    linkIn(
      isRecord(resource) && resource.link,
      ['spec', 'resources', index, 'link'],
      String(valueAt(resource, ['name'])),
    ),
  );
}

export function holdsItsLink(): ReadError {
  return new ReadError(
    'invalid-object',
    'holds the file that links to it: move the payload to a file or folder of its own',
  );
}

/** Where a link leads. `from` is the file of the object that gets the payload. */
export async function findPayload(tree: Tree, link: string, from: string): Promise<Located> {
  const target = await tree.find(link.slice(REPO_LINK.length)).catch((error: unknown) => {
    throw error instanceof ReadError ? new ReadError('missing-payload', error.message) : error;
  });
  if (!target)
    throw new ReadError('missing-payload', 'does not exist: a repo: link is a path from the root of the repository');
  if (isWithin(from, target.path)) throw holdsItsLink();
  return target;
}

export function objectDigest(object: Unstructured): string {
  return sha256(canonicalJson(object));
}

/** Depends on the objects alone, so reordering or reformatting their files changes nothing. */
export function payloadDigest(objectDigests: string[]): string {
  return `sha256:${sha256(objectDigests.toSorted().join('\n'))}`;
}
