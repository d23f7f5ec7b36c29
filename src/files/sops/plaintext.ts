import { isUtf8 } from 'node:buffer';
import { mapStrings, valueAt } from '../../base/fields.ts';
import { ReadError } from '../problem.ts';
import { parseYaml } from '../yaml/parse.ts';
import { ENCRYPTED, type EncryptedFile, sealed, variablesIn } from './encrypted.ts';
import { looseDocuments } from './metadata.ts';
import { holdsToken, pathsWhere, replaceTokens, tokenFor } from './tokens.ts';

/** The value of each token. Bytes that are not text have only the token in base64. */
export type Plaintexts = ReadonlyMap<string, unknown>;

function inBase64(value: string | Buffer): string {
  return Buffer.from(value).toString('base64');
}

/** JSON keeps every character of a value, but SOPS prints only one document in it. */
export function outputFormat({ text, format, isWhole }: EncryptedFile): EncryptedFile['format'] {
  return format === 'yaml' && !isWhole && looseDocuments(text).length === 1 ? 'json' : format;
}

function documentsIn(file: EncryptedFile, decrypted: Buffer): unknown[] {
  const text = decrypted.toString();
  if (outputFormat(file) === 'json')
    return [
      JSON.parse(text, (_, value) => (Number.isInteger(value) && !Number.isSafeInteger(value) ? undefined : value)),
    ];
  const documents = /[\u0085\u2028\u2029]/.test(text) ? [] : parseYaml(decrypted).documents;
  return documents.map(({ value }) => value).filter((value) => Object.keys(value ?? {}).length > 0);
}

function valuesOf(file: EncryptedFile, decrypted: Buffer): [string, unknown][] {
  const { text, format, isWhole } = file;
  if (isWhole) return [[tokenFor(text), decrypted]];
  if (format === 'dotenv') {
    if (!isUtf8(decrypted)) throw new ReadError(ENCRYPTED, 'it decrypts to variables that are not UTF-8 text');
    const plain = variablesIn(decrypted.toString());
    return variablesIn(text).map(([, value], index) => [tokenFor(value), plain[index]?.[1]]);
  }
  const plain = documentsIn(file, decrypted);
  return sealed(parseYaml(Buffer.from(text))).documents.flatMap(({ value }, index) =>
    pathsWhere(value, holdsToken).map((path): [string, unknown] => [
      String(valueAt(value, path)),
      valueAt(plain[index], path),
    ]),
  );
}

export function plaintextsOf(file: EncryptedFile, decrypted: Buffer): Plaintexts {
  const plaintexts = new Map<string, unknown>();
  for (const [token, value] of valuesOf(file, decrypted)) {
    // The parser's own message could show a key of a secret's text.
    if (value === undefined)
      throw new ReadError(
        ENCRYPTED,
        'it has a value that cannot be read exactly: put a number past 2^53 in quotes, and give each document its own file',
      );
    const bytes = Buffer.isBuffer(value) ? value : Buffer.from(String(value));
    plaintexts.set(inBase64(token), inBase64(bytes));
    plaintexts.set(token, value === bytes ? (isUtf8(bytes) ? bytes.toString() : undefined) : value);
  }
  return plaintexts;
}

/** A copy with the plaintext in place of each token, and the values that were put in. */
export function revealed<T>(object: T, plaintexts: Plaintexts): { object: T; secrets: string[] } {
  const secrets = new Set<string>();
  function plaintextOf(token: string): unknown {
    if (!plaintexts.has(token)) return token;
    const value = plaintexts.get(token);
    if (value === undefined)
      throw new ReadError(ENCRYPTED, 'an encrypted file that is not text can go only into a Secret');
    secrets.add(String(value));
    return value;
  }
  const reveal = (text: string): unknown =>
    plaintexts.has(text) ? plaintextOf(text) : replaceTokens(text, (token) => String(plaintextOf(token)));
  return { object: mapStrings(object, reveal), secrets: [...secrets] };
}
