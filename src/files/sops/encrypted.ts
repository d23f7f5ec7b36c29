import { isRecord, mapValues, valueAt } from '../../base/fields.ts';
import { ReadError } from '../problem.ts';
import { parseYaml, type YamlFile } from '../yaml/parse.ts';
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

/** Recognises an encrypted file of any format by its content. */
export function asEncrypted(path: string, bytes: Uint8Array): EncryptedFile | undefined {
  if (!Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).includes(CIPHERTEXT_START)) return undefined;
  const yaml = parseYaml(bytes);
  if (/^sops_mac=ENC\[/m.test(yaml.text)) return { path, text: yaml.text, format: 'dotenv' };
  if (/^\[sops\]$/m.test(yaml.text))
    throw new ReadError(
      ENCRYPTED,
      'is in the INI format of SOPS: encrypt it with --input-type binary --output-type binary',
    );
  if (!isEncrypted(yaml)) return undefined;
  const file = encryptedYaml(path, yaml);
  const isBinary =
    Object.keys(yaml.documents[0]?.value ?? {}).join() === 'data,sops' &&
    typeOfCiphertext(valueAt(yaml.documents[0]?.value, ['data']));
  return file.format === 'json' && isBinary && !path.endsWith('.json') ? { ...file, format: 'binary' } : file;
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

/** The variables of a dotenv file, without comments and SOPS's own lines. */
export function variablesIn(text: string): Map<string, string> {
  const lines = text.split('\n').filter((line) => line.includes('=') && !/^(#|sops_)/.test(line));
  return new Map(lines.map((line) => [line.slice(0, line.indexOf('=')), line.slice(line.indexOf('=') + 1)]));
}

export function sealedVariables(text: string): string {
  return Array.from(variablesIn(text), ([name, value]) => `${name}=${withTokens(value)}\n`).join('');
}
