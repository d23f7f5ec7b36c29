import { createHmac } from 'node:crypto';
import pMap from 'p-map';
import type { Finding, GitSyncSpec } from '../api/generated/types.ts';
import { describe, type KubeObject } from '../api/object.ts';
import { canonicalJson, hashOf } from '../base/hash.ts';
import { messageOf } from '../base/text.ts';
import type { Desired } from '../deploy/model.ts';
import { asResult, inFile, ReadError } from '../files/problem.ts';
import type { EncryptedFile } from '../files/sops/encrypted.ts';
import { outputFormat, type Plaintexts, plaintextsOf, revealed } from '../files/sops/plaintext.ts';
import type { ReadSecret } from '../kube/secrets.ts';
import { writeMarksOn } from '../marks/writing.ts';
import { MISSING_PROGRAM } from '../render/program.ts';
import { ageKeysIn, DECRYPTION_FAILED, decrypt } from '../render/sops.ts';
import type { SyncContent } from './desired.ts';

interface Access {
  readSecret: ReadSecret;
  signal: AbortSignal;
}

async function keysOf({ decryption }: GitSyncSpec, { readSecret }: Access): Promise<string[]> {
  if (!decryption)
    throw new Error(
      'it is encrypted with SOPS: set spec.decryption.secretRef in the GitSync, or pass --decryption-secret',
    );
  const { name } = decryption.secretRef;
  const keys = ageKeysIn(
    [...(await readSecret(name))].flatMap(([key, text]) => (key.endsWith('.agekey') ? [text] : [])),
  );
  if (keys.length > 0) return keys;
  throw new Error(`Secret ${name} has no age key: put the file of age-keygen under a key that ends in .agekey`);
}

function refused<T extends SyncContent>(content: T, errors: Finding[]): T {
  return { ...content, declared: { ...content.declared, errors } };
}

/** One digest for each key, so that a plaintext is recognised while any key stays. Without a key it tests no guess. */
function digestsOf(object: KubeObject, keys: string[]): string[] {
  const text = canonicalJson(object);
  return keys.map((key) => createHmac('sha256', key).update(text).digest('hex').slice(0, 20));
}

function opened(item: Desired, plaintexts: Plaintexts, keys: string[]): Desired | ReadError {
  if (!item.secrets) return item;
  try {
    const { object, secrets } = revealed(item.object, plaintexts);
    // The hash stays that of the ciphertext, so that it tells nothing about the value.
    const aliases = [item.hash, ...digestsOf(object, keys)];
    return { ...item, object, secrets, aliases, marks: writeMarksOn(item.object) };
  } catch (error) {
    return new ReadError(DECRYPTION_FAILED, `in ${describe(item.ref)}, ${asResult(error).message}`);
  }
}

/** Puts the plaintext into the objects of one sync. Each file is decrypted once for each set of keys. */
export class Decryptor {
  private files = new Map<string, Plaintexts | ReadError>();
  private last?: { content: SyncContent; keys: string; opened: SyncContent };

  /** If any file stays closed, the result has errors, and so is not applied. */
  async open<T extends SyncContent>(content: T, spec: GitSyncSpec, access: Access): Promise<T> {
    const { encrypted = [], errors } = content.declared;
    if (!encrypted[0] || errors.length > 0) return content;
    const keys = await keysOf(spec, access).catch(
      (error: unknown) => new ReadError(DECRYPTION_FAILED, messageOf(error)),
    );
    if (keys instanceof ReadError) return refused(content, [inFile(encrypted[0].path, keys)]);
    if (this.last?.content === content && this.last.keys === hashOf(keys)) return this.last.opened as T;
    const results = await this.decryptAll(encrypted, keys, access.signal);
    const failures = encrypted.flatMap(({ path }, index) =>
      results[index] instanceof ReadError ? [inFile(path, results[index])] : [],
    );
    const missing = failures.find(({ code }) => code === MISSING_PROGRAM);
    if (failures.length > 0) return refused(content, missing ? [missing] : failures);
    const plaintexts = new Map(results.flatMap((result) => [...(result as Plaintexts)]));
    const desired = content.desired.map((item) => opened(item, plaintexts, keys));
    const unfit = desired.flatMap((item) => (item instanceof ReadError ? [inFile(content.declared.path, item)] : []));
    if (unfit.length > 0) return refused(content, unfit);
    const result = { ...content, desired };
    this.last = { content, keys: hashOf(keys), opened: result };
    return result;
  }

  private async decryptAll(
    files: EncryptedFile[],
    keys: string[],
    signal: AbortSignal,
  ): Promise<(Plaintexts | ReadError)[]> {
    const [earlier, kept] = [this.files, new Map<string, Plaintexts | ReadError>()];
    async function one(file: EncryptedFile): Promise<Plaintexts | ReadError> {
      const id = hashOf([file.text, file.format, file.isWhole, keys]);
      const result: Plaintexts | ReadError =
        earlier.get(id) ??
        (await decrypt(file, keys, signal, outputFormat(file))
          .then((plain) => plaintextsOf(file, plain))
          .catch(asResult));
      if (!(result instanceof ReadError && result.code === MISSING_PROGRAM)) kept.set(id, result);
      return result;
    }
    const results = await pMap(files, one, { concurrency: 2 });
    this.files = kept;
    return results;
  }
}
