import { devNull } from 'node:os';
import { listSome } from '../base/text.ts';
import { ReadError } from '../files/problem.ts';
import { withAgeKeysOnly } from '../files/sops/age-only.ts';
import type { EncryptedFile } from '../files/sops/encrypted.ts';
import { runRenderer } from './program.ts';

export const DECRYPTION_FAILED = 'decryption-failed';

const EDITED =
  'it was changed after it was encrypted, so its MAC does not match: restore it, and change it only with sops edit';
/** By sops's exit code: a value or the MAC cannot be decrypted, the MAC differs, or it is missing. */
const EXIT = { edited: [24, 25, 51, 52], noKey: 128 };

/** The keys of plugins are left out, since sops would start a program for each. */
export function ageKeysIn(texts: Iterable<string>): string[] {
  return [...texts].flatMap((text) => text.match(/\bAGE-SECRET-KEY-(PQ-)?1[0-9A-Z]+/g) ?? []);
}

/** Checks the file's MAC too. Nothing that sops says is passed on, since it may quote the plaintext. */
export async function decrypt(
  file: EncryptedFile,
  keys: string[],
  signal?: AbortSignal,
  format = file.format,
): Promise<Buffer> {
  const args = [`--config=${devNull}`, 'decrypt', `--input-type=${file.format}`, `--output-type=${format}`];
  const [input, env] = [Buffer.from(withAgeKeysOnly(file)), { SOPS_AGE_KEY: keys.join('\n') }];
  const { ok, exitCode, output } = await runRenderer({
    program: 'sops',
    args: [...args, '--filename-override=file'],
    input,
    env,
    signal,
  });
  if (ok) return output;
  if (EXIT.edited.includes(exitCode)) throw new ReadError(DECRYPTION_FAILED, EDITED);
  const recipients = listSome([...new Set(file.text.match(/\bage1[0-9a-z]{58}\b/g))], 3);
  throw new ReadError(
    DECRYPTION_FAILED,
    exitCode === EXIT.noKey
      ? `none of the age keys opens it: it is encrypted for ${recipients || 'other keys'}`
      : `sops cannot read it (exit code ${exitCode}): run sops decrypt on it to see why`,
  );
}
