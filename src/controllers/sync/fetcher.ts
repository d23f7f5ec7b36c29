import type { GitSyncSpec } from '../../api/generated/types.ts';
import { messageOf, redact } from '../../api/text.ts';
import type { Commit } from '../../sources/git/objects.ts';
import { openSource } from '../../sources/git/open.ts';
import type { GitSource } from '../../sources/git/source.ts';
import type { ReadSecret } from '../../sources/secrets.ts';

export type Fetched =
  | { outcome: 'fetched'; commit: Commit }
  | { outcome: 'unfetched'; message: string }
  /** The commit is there, and no listed key has signed it. */
  | { outcome: 'unverified'; commit: Commit; message: string };

export interface FetchOptions {
  signal: AbortSignal;
  readSecret: ReadSecret;
  /** A person runs this, so their own SSH keys and known hosts serve where the spec names no Secret. */
  isInteractive?: boolean;
}

/** Gets the commit that a GitSync names. */
export class Fetcher {
  private source?: { url: string; repo: GitSource };

  async fetch({ url, ref = {} }: GitSyncSpec, { signal }: FetchOptions): Promise<Fetched> {
    try {
      if (this.source?.url !== url) {
        await this.close();
        this.source = { url, repo: openSource(url) };
      }
      return { outcome: 'fetched', commit: await this.source.repo.fetch(ref, signal) };
    } catch (error) {
      return { outcome: 'unfetched', message: redact(`cannot fetch ${url} (${messageOf(error)})`) };
    }
  }

  async close(): Promise<void> {
    await this.source?.repo.close();
    this.source = undefined;
  }
}
