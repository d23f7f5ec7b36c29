import { isRecord, mapValues, valueAt } from '../../base/fields.ts';
import { ReadError } from '../problem.ts';
import type { YamlFile } from '../yaml/parse.ts';
import { toText } from '../yaml/text.ts';
import { looseDocuments } from './metadata.ts';
import { CIPHERTEXT_START, tokenFor, typeOfCiphertext } from './tokens.ts';

export const ENCRYPTED = 'encrypted';

/** A file as SOPS has written it. */
export interface EncryptedFile {
  path: string;
  text: string;
  format: 'yaml' | 'json' | 'dotenv' | 'binary';
  /** One token stands for the whole file, since it is used as one value. */
  isWhole?: boolean;
}

/** The SOPS operator's objects are meant to reach the cluster encrypted. */
export function isForOperator(document: unknown): boolean {
  return valueAt(document, ['kind']) === 'SopsSecret';
}

export function isEncrypted({ text, documents }: YamlFile): boolean {
  return (
    text.includes(CIPHERTEXT_START) &&
    documents.some(({ value }) => typeOfCiphertext(valueAt(value, ['sops', 'mac'])) && !isForOperator(value))
  );
}

export function encryptedYaml(path: string, { text }: YamlFile): EncryptedFile {
  return { path, text, format: text.trimStart().startsWith('{') ? 'json' : 'yaml' };
}

/** A real value's IV has 32 bytes, so a text that only talks about SOPS does not match. */
const REAL_CIPHERTEXT = /ENC\[AES256_GCM,data:[\w+/=]*(,iv:[\w+/]{43}=|[\w+/=]{40}$)/;

function formatOf(path: string, text: string, first: unknown): EncryptedFile['format'] {
  if (!text.trimStart().startsWith('{')) return 'yaml';
  if (Object.keys(first ?? {}).join() !== 'data,sops' || typeof valueAt(first, ['data']) !== 'string') return 'json';
  if (!path.endsWith('.json')) return 'binary';
  throw new ReadError(
    ENCRYPTED,
    "may be JSON with one field, or in SOPS's binary format: give it another extension than .json, as in KEY=file.bin",
  );
}

/** Recognises an encrypted file of any format by its content, and refuses ciphertext that cannot be decrypted. */
export function asEncrypted(path: string, bytes: Uint8Array): EncryptedFile | undefined {
  if (!Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).includes(CIPHERTEXT_START)) return undefined;
  const raw = Buffer.from(bytes).toString().replaceAll('\r\n', '\n');
  if (/^sops_mac=ENC\[/m.test(raw)) return { path, text: raw, format: 'dotenv' };
  if (/^\[sops\]$/m.test(raw))
    throw new ReadError(
      ENCRYPTED,
      'is in the INI format of SOPS: encrypt it with --input-type binary --output-type binary',
    );
  const text = toText(bytes);
  const documents = looseDocuments(text);
  if (documents.some((document) => typeOfCiphertext(valueAt(document, ['sops', 'mac']))))
    return { path, text, format: formatOf(path, text, documents[0]) };
  if (REAL_CIPHERTEXT.test(text))
    throw new ReadError(ENCRYPTED, 'holds ciphertext, and is not a whole file of SOPS: restore it');
  return undefined;
}

/** SOPS writes a comment in a list as one more item. */
function withTokens(value: unknown): unknown {
  if (Array.isArray(value)) return value.filter((item) => typeOfCiphertext(item) !== 'comment').map(withTokens);
  if (isRecord(value)) return mapValues(value, withTokens);
  return typeOfCiphertext(value) ? tokenFor(value as string) : value;
}

/** An encrypted file's documents with a token for each encrypted value, and without SOPS's own field. */
export function sealed(yaml: YamlFile): YamlFile {
  if (!isEncrypted(yaml)) return yaml;
  const documents = yaml.documents.flatMap(({ value, locate }) => {
    const { sops, ...rest } = isRecord(value) ? value : { sops: undefined };
    return Object.keys(rest).length > 0 ? [{ value: withTokens(rest), locate }] : [];
  });
  return { ...yaml, documents, isSealed: true };
}

/** The variables of a dotenv file, without comments and SOPS's own lines. kustomize drops a line's carriage return. */
export function variablesIn(text: string): [name: string, value: string][] {
  const lines = text.split(/\r?\n/).filter((line) => line.includes('=') && !/^(#|sops_)/.test(line));
  return lines.map((line) => [line.slice(0, line.indexOf('=')), line.slice(line.indexOf('=') + 1)]);
}

export function sealedVariables(text: string): string {
  return variablesIn(text)
    .map(([name, value]) => `${name}=${withTokens(value)}\n`)
    .join('');
}
