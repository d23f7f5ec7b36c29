import { hash, timingSafeEqual } from 'node:crypto';
import { stringify } from 'safe-stable-stringify';

/** JSON with sorted keys: equal values give equal text. */
export function canonicalJson(value: unknown): string {
  return stringify(value) ?? '';
}

export function sha256(data: string | Uint8Array): string {
  return hash('sha256', data);
}

/** Compares digests in constant time, so that timing reveals neither a secret nor its length. */
export function isSameSecret(a: string | Uint8Array, b: string): boolean {
  return timingSafeEqual(hash('sha256', a, 'buffer'), hash('sha256', b, 'buffer'));
}

/** 80 bits of a value's SHA-256: enough to tell versions of one thing apart. */
export function hashOf(value: unknown): string {
  return sha256(canonicalJson(value)).slice(0, 20);
}
