import { LRUCache } from 'lru-cache';
import { type Backoff, backoffMs } from '../base/backoff.ts';
import type { Clock } from '../base/clock.ts';

export interface Digested {
  /** The digest of the input that was rendered. */
  digest?: string;
}

export interface RenderCacheOptions<T> {
  /** Roughly, in bytes. */
  sizeOf(rendered: T): number;
  maxBytes?: number;
  /** How long later callers get a cached failure. By default the next caller renders again. */
  failures?: Backoff & { clock: Clock };
}

type Result<T> = { rendered: T } | { error: unknown };

const MAX_BYTES = 64 * 2 ** 20;

/** Keeps the latest render under each key. Callers that ask for one key at the same time share one render. */
export class RenderCache<T extends Digested> {
  private readonly results: LRUCache<string, Result<T>, () => Promise<T>>;
  private readonly failuresInARow = new LRUCache<string, number>({ max: 10_000 });

  constructor({ sizeOf, maxBytes = MAX_BYTES, failures }: RenderCacheOptions<T>) {
    this.results = new LRUCache({
      maxSize: maxBytes,
      sizeCalculation: (result) => ('error' in result ? 1 : Math.min(maxBytes, 1 + sizeOf(result.rendered))),
      ignoreFetchAbort: true,
      ttlResolution: 0,
      perf: failures?.clock,
      fetchMethod: async (key, _, { options, context: render }) => {
        try {
          const rendered = await render();
          this.failuresInARow.delete(key);
          return { rendered };
        } catch (error) {
          if (!failures) throw error;
          const inARow = (this.failuresInARow.get(key) ?? 0) + 1;
          this.failuresInARow.set(key, inARow);
          options.ttl = backoffMs(failures, inARow);
          return { error };
        }
      },
    });
  }

  /** With `wanted`, a cached render is used only if it has that digest. Otherwise the key must name immutable content. */
  async get(key: string, render: () => Promise<T>, wanted?: Digested): Promise<T> {
    let hasRendered = false;
    function context(): Promise<T> {
      hasRendered = true;
      return render();
    }
    for (let forceRefresh = false; ; forceRefresh = true) {
      const result = await this.results.forceFetch(key, { context, forceRefresh });
      if ('error' in result) throw result.error;
      if (hasRendered || !wanted || result.rendered.digest === wanted.digest) return result.rendered;
    }
  }

  /** The cached render, unless it has failed. */
  peek(key: string): T | undefined {
    const result = this.results.peek(key);
    return result && 'rendered' in result ? result.rendered : undefined;
  }

  /** Whether `get` would answer without rendering. */
  has(key: string): boolean {
    return this.results.has(key);
  }
}
