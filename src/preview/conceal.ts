import { isRecord, mapValues } from '../base/fields.ts';
import { canonicalJson, sha256 } from '../base/hash.ts';
import { holdsToken } from '../files/sops/tokens.ts';
import { isPasswordFlag, namesPassword } from './passwords.ts';

/** Stands for a secret value. It can be compared with another, and holds nothing to print. */
export class Hidden {
  readonly digest: string;

  constructor(value: unknown) {
    this.digest = sha256(canonicalJson(value));
  }
}

// Misspellings count too: `stringdata` in a pull request is as secret as `stringData`.
const VALUES_FIELD = /^(string|binary)?_?data$/i;
const SECRET_KIND = /^Secret(List)?$/i;

/** Whether a string is itself YAML or JSON with a Secret in it. */
function spellsSecret(text: string): boolean {
  return /\bkind[\\"' ]*:[\\"'\s]*Secret(List)?\b/.test(text) && /\b(data|stringData)[\\"' ]*:/.test(text);
}

/** A short word, such as `admin`, is often part of other text by chance. */
function isTelling(secret: string): boolean {
  return secret.length >= 10 || (secret.length >= 6 && /\d/.test(secret) && /\D/.test(secret));
}

function holdsAny(text: string, secrets: ReadonlySet<string>): boolean {
  return secrets.has(text) || [...secrets].some((secret) => isTelling(secret) && text.includes(secret));
}

/** A switch such as `useToken: "true"` is no password, and neither is an empty one. */
function mayBePassword(value: unknown): boolean {
  return typeof value === 'number' || (typeof value === 'string' && !/^(true|false|)$/.test(value));
}

/**
 * A copy in which the values of every Secret, at any depth, all encrypted values, each of `secrets` and the values that
 * are named as passwords are `Hidden`.
 */
export function concealed(value: unknown, secrets: ReadonlySet<string> = new Set(), withinSecret = false): unknown {
  if (typeof value === 'string')
    return spellsSecret(value) || holdsToken(value) || holdsAny(value, secrets) ? new Hidden(value) : value;
  if (value instanceof Hidden) return value;
  if (typeof value === 'number' && value > 999 && secrets.has(String(value))) return new Hidden(value);
  if (Array.isArray(value))
    return value.map((item, index) =>
      isPasswordFlag(value[index - 1]) && mayBePassword(item) && !String(item).startsWith('--')
        ? new Hidden(item)
        : concealed(item, secrets, withinSecret),
    );
  if (!isRecord(value)) return value;
  const secret = withinSecret || (typeof value.kind === 'string' && SECRET_KIND.test(value.kind));
  return mapValues(value, (field, name) => {
    if (mayBePassword(field) && namesPassword(name === 'value' ? value.name : name)) return new Hidden(field);
    if (namesPassword(name) && isRecord(field) && mayBePassword(field.value))
      return mapValues(field, (entry, key) =>
        key === 'value' ? new Hidden(entry) : concealed(entry, secrets, secret),
      );
    if (!secret || !VALUES_FIELD.test(name)) return concealed(field, secrets, secret);
    return isRecord(field) ? mapValues(field, (entry) => new Hidden(entry)) : new Hidden(field);
  });
}
