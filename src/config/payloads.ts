import { isKind } from '../api/builtin.ts';
import { canonicalJson, sha256 } from '../api/hash.ts';
import { TEMPLATE } from '../api/kinds.ts';
import { isRecord, type Unstructured } from '../api/object.ts';
import type { FieldPath } from './yaml/locate.ts';

export const REPO_LINK = 'repo:';

export interface PayloadLink {
  link: string;
  field: FieldPath;
}

/** The `repo:` links of an object that need not be valid. */
export function payloadLinks(object: Unstructured): PayloadLink[] {
  const { spec } = object;
  if (!isKind(object, TEMPLATE) || !isRecord(spec) || !Array.isArray(spec.resources)) return [];
  return spec.resources.flatMap((resource: unknown, index) => {
    const link = isRecord(resource) && resource.link;
    const isPayload = typeof link === 'string' && link.startsWith(REPO_LINK);
    return isPayload ? [{ link, field: ['spec', 'resources', index, 'link'] }] : [];
  });
}

export function objectDigest(object: Unstructured): string {
  return sha256(canonicalJson(object));
}

/** Depends on the objects alone, so reordering or reformatting their files changes nothing. */
export function payloadDigest(objectDigests: string[]): string {
  return `sha256:${sha256(objectDigests.toSorted().join('\n'))}`;
}
