import { isLoopback } from '../../net/hosts.ts';
import { parseRegistry } from './address.ts';
import { isDigest } from './digest.ts';

export interface ImageReference {
  /** With its scheme. */
  registry: string;
  repository: string;
  /** The digest if there is one, or else the tag. */
  version: string;
}

const DOCKER_HUB = parseRegistry('docker.io');

/** Reads `[oci://]HOST/NAME[:TAG][@DIGEST]` and Docker's short names. Errors do not repeat what may be a password. */
export function parseReference(text: string): ImageReference {
  const bare = text.trim().replace(/^oci:\/\//i, '');
  const [, name, tag = 'latest', digest] = /^([^@\s]+?)(?::([^:/@]+))?(?:@([^@]+))?$/.exec(bare) ?? [];
  if (!name || name.includes('://') || (digest !== undefined && !isDigest(digest)))
    throw new Error('an image must be [oci://]HOST/NAME[:TAG][@sha256:DIGEST], with no credentials');
  const [first = '', ...rest] = name.split('/');
  const hasHost = rest.length > 0 && (/[.:A-Z]/.test(first) || first === 'localhost' || bare !== text.trim());
  const { origin } = hasHost ? parseRegistry(first) : DOCKER_HUB;
  const path = hasHost ? rest : [first, ...rest];
  if (origin === DOCKER_HUB.origin && path.length === 1) path.unshift('library');
  const registry = isLoopback(new URL(origin).hostname) ? `http://${first}` : origin;
  return { registry, repository: path.join('/'), version: digest ?? tag };
}

/** `HOST/NAME`, as it was written. */
export function withoutVersion(reference: string): string {
  return reference.trim().replace(/^oci:\/\/|(:[^:/@]+)?(@.*)?$/gi, '');
}
