import { isMap, isNode, isScalar, parseAllDocuments } from 'yaml';
import { isRecord, valueAt } from '../../base/fields.ts';
import { ReadError } from '../problem.ts';
import { ENCRYPTED, type EncryptedFile } from './encrypted.ts';
import { looseDocuments } from './metadata.ts';

/** The fields of SOPS's metadata that name no key. */
const SETTING =
  /^(lastmodified|mac|version|shamir_threshold|mac_only_encrypted|(un)?encrypted_(suffix|regex|comment_regex))$/;
const FLAT_AGE_KEY = /^(key_groups__list_\d+__map_)?age__list_\d+__map_(enc|recipient)$/;

function ageKeysOf(holder: unknown): { age: unknown[] } {
  const keys = [valueAt(holder, ['age']) ?? []].flat();
  return { age: keys.map((key) => ({ recipient: valueAt(key, ['recipient']), enc: valueAt(key, ['enc']) })) };
}

function cleanMetadata(metadata: unknown): object {
  const settings = Object.entries(isRecord(metadata) ? metadata : {}).filter(([name]) => SETTING.test(name));
  const groups = valueAt(metadata, ['key_groups']);
  const keys = Array.isArray(groups) && groups.length > 0 ? { key_groups: groups.map(ageKeysOf) } : ageKeysOf(metadata);
  const typed = settings.map(([name, value]) => [
    name,
    name === 'shamir_threshold' ? Number(value) : name === 'mac_only_encrypted' ? value === 'true' : value,
  ]);
  return { ...Object.fromEntries(typed), ...keys };
}

/** The MAC covers the order and the types of the values, so the rest of the text stays exactly as it is. */
function inYaml(text: string): string {
  const found = valueAt(looseDocuments(text)[0], ['sops']);
  if (!found)
    throw new ReadError(ENCRYPTED, 'its first document is not encrypted: keep plain documents in another file');
  // SOPS takes these for line breaks, and would find keys where we see a comment.
  if (/[\u0085\u2028\u2029]/.test(text))
    throw new ReadError(ENCRYPTED, 'its plain part has a Unicode line separator: remove it, with sops edit');
  const metadata = JSON.stringify(cleanMetadata(found));
  const ranges = parseAllDocuments(text, { schema: 'failsafe', uniqueKeys: false }).flatMap(({ contents }) => {
    const pairs = isMap(contents) ? contents.items : [];
    if (pairs.some(({ key }) => !isScalar(key) || key.tag || key.value === '<<'))
      throw new ReadError(ENCRYPTED, 'it has a kind of key that SOPS does not write: encrypt it again');
    return pairs.flatMap(({ key, value }) => (/^sops$/i.test(String(key)) && isNode(value) ? [value.range] : []));
  });
  return ranges.reduceRight(
    (rest, [start, end]) => `${rest.slice(0, start)}${metadata}${text[end - 1] === '\n' ? '\n' : ''}${rest.slice(end)}`,
    text,
  );
}

function inDotenv(text: string): string {
  const isKept = (name: string): boolean => SETTING.test(name) || FLAT_AGE_KEY.test(name);
  return text.replace(/^\s*sops_([^=\n]*)=.*\n?/gim, (line, name: string) => (isKept(name) ? line : ''));
}

/** The file without its other keys. SOPS would try each of them, and so call any key service that the file names. */
export function withAgeKeysOnly({ text, format }: EncryptedFile): string {
  const cleaned = format === 'dotenv' ? inDotenv(text) : inYaml(text);
  if (cleaned.includes('BEGIN AGE ENCRYPTED FILE')) return cleaned;
  throw new ReadError(
    ENCRYPTED,
    'it has no age recipient, and Sluice uses no other keys: add one with sops rotate --add-age',
  );
}
