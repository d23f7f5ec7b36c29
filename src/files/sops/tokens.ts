import { type FieldPath, isRecord } from '../../base/fields.ts';
import { sha256 } from '../../base/hash.ts';

// While a repository is read, checked, built by kustomize and previewed, a token stands for each encrypted value. Sync
// puts the value in just before the deployer gets the object, so no other code can show it, store it or write it to disk.

export const CIPHERTEXT_START = 'ENC[AES256_GCM,data:';
const CIPHERTEXT = /^ENC\[AES256_GCM,data:[^,]*,iv:[^,]+,tag:[^,]+,type:(\w+)\]$/;

/** A token, or a token in base64, as kustomize's secretGenerator writes it. A token is valid base64 too. */
const TOKEN = /sop[sn][0-9a-f]{36}|c29w[bc][A-Za-z0-9]{49}==/g;

/** `str`, `int`, `comment` and so on. Undefined for a value that SOPS has not encrypted. */
export function typeOfCiphertext(value: unknown): string | undefined {
  return typeof value === 'string' ? CIPHERTEXT.exec(value)?.[1] : undefined;
}

/** For one encrypted value, or for the text of a whole encrypted file. */
export function tokenFor(ciphertext: string): string {
  return `sop${(typeOfCiphertext(ciphertext) ?? 'str') === 'str' ? 's' : 'n'}${sha256(ciphertext).slice(0, 36)}`;
}

export function isTokenOfNonText(value: unknown): boolean {
  return typeof value === 'string' && /^sopn[0-9a-f]{36}$/.test(value);
}

export function holdsToken(value: unknown): boolean {
  return (typeof value === 'string' ? value : (JSON.stringify(value) ?? '')).search(TOKEN) >= 0;
}

export function replaceTokens(text: string, replacement: (token: string) => string): string {
  return text.replace(TOKEN, replacement);
}

/** The paths of the strings in a value that pass a test. */
export function pathsWhere(value: unknown, test: (text: string) => unknown, path: FieldPath = []): FieldPath[] {
  if (typeof value === 'string') return test(value) ? [path] : [];
  if (Array.isArray(value)) return value.flatMap((item, index) => pathsWhere(item, test, [...path, index]));
  return isRecord(value)
    ? Object.entries(value).flatMap(([name, inner]) => pathsWhere(inner, test, [...path, name]))
    : [];
}
