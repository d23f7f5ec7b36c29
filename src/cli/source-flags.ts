import { resolve } from 'node:path';
import type { GitSyncSpec } from '../api/generated/types.ts';
import { isLocal } from '../sources/git/address.ts';
import { parseRef } from '../sources/git/source.ts';

/** The flags of `sync` and `run` that describe a repository. */
export interface SourceFlags {
  ref?: string;
  path?: string;
  interval?: string;
  secret?: string;
  verifySecret?: string;
  hookSecret?: string;
  decryptionSecret?: string;
  targetNamespace?: string;
}

/** Only the fields that the flags name. */
export function specFrom(
  repo: string,
  { ref, path, interval, secret, verifySecret, hookSecret, decryptionSecret, targetNamespace }: SourceFlags,
): GitSyncSpec {
  return {
    url: isLocal(repo) && !repo.startsWith('file:') ? resolve(repo) : repo,
    ref: ref ? parseRef(ref) : undefined,
    path,
    interval,
    targetNamespace,
    decryption: decryptionSecret ? { secretRef: { name: decryptionSecret } } : undefined,
    secretRef: secret ? { name: secret } : undefined,
    verify: verifySecret ? { secretRef: { name: verifySecret } } : undefined,
    hook: hookSecret ? { secretRef: { name: hookSecret } } : undefined,
  };
}
