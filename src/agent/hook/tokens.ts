import type { GitSync } from '../../api/generated/types.ts';
import { keyOf } from '../../api/object.ts';
import type { Clock } from '../../base/clock.ts';
import { remember } from '../../base/collections.ts';
import type { Log } from '../../base/log.ts';
import { redact } from '../../base/redact.ts';
import { messageOf } from '../../base/text.ts';
import type { SyncHandle } from '../../controllers/sync/handle.ts';

const KEEP_MS = 5000;

export interface Hooked {
  sync: GitSync;
  /** Empty if it cannot be read. */
  token: string;
}

interface Entry {
  token: Promise<string>;
  expiresAt: number;
}

/** Lists each hooked GitSync and its token. Anyone can cause a call, so even failed Secret reads are cached. */
export function hookTokens(handle: SyncHandle, clock: Clock, log: Log): () => Promise<Hooked[]> {
  const entries = new Map<string, Entry>();

  async function read(sync: GitSync, name: string): Promise<string> {
    try {
      const token = (await handle.secretsFor(sync)(name)).get('token')?.trim();
      if (!token) throw new Error(`key token of Secret ${name} is missing or empty`);
      return token;
    } catch (error) {
      log.warn({ gitSync: keyOf(sync) }, `the push hook has no token: ${redact(messageOf(error))}`);
      return '';
    }
  }

  function tokenOf(sync: GitSync, name: string): Promise<string> {
    return remember(entries, `${keyOf(sync)} ${name}`, () => {
      const entry: Entry = {
        expiresAt: Number.POSITIVE_INFINITY,
        token: read(sync, name).finally(() => {
          entry.expiresAt = clock.now() + KEEP_MS;
        }),
      };
      return entry;
    }).token;
  }

  return () => {
    for (const [key, { expiresAt }] of entries) if (expiresAt <= clock.now()) entries.delete(key);
    return Promise.all(
      handle.syncs().flatMap((sync) => {
        const name = sync.spec.hook?.secretRef.name;
        return name ? [tokenOf(sync, name).then((token) => ({ sync, token }))] : [];
      }),
    );
  };
}
