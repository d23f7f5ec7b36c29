import { hash } from 'node:crypto';

export function isDigest(text: unknown): text is string {
  return typeof text === 'string' && /^(sha256:[0-9a-f]{64}|sha512:[0-9a-f]{128})$/.test(text);
}

export function digestOf(bytes: Uint8Array, algorithm = 'sha256'): string {
  return `${algorithm}:${hash(algorithm, bytes)}`;
}

export function verify(bytes: Uint8Array, digest: string, what: string): void {
  const actual = digestOf(bytes, digest.split(':')[0]);
  if (actual !== digest) throw new Error(`${what} does not match its digest: expected ${digest}, got ${actual}`);
}
