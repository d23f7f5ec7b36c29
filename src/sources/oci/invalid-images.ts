import { LRUCache } from 'lru-cache';

/** A failure to get an image, as opposed to a fault in its content. The next try may work. */
export class PullError extends Error {}

/** An hour, in case the fault was that of a registry or proxy that served the wrong bytes. */
const KEPT = { maxSize: 1000, sizeCalculation: () => 1, ttl: 3_600_000 };

/** Remembers why images were refused, so that a retry does not download the same content again. */
export class InvalidImages {
  private readonly faults = new LRUCache<string, { error: unknown }>(KEPT);

  /** `key` holds the image's digest, and whatever else decides how `read` ends. */
  async unlessKnown<T>(key: string, read: () => Promise<T>): Promise<T> {
    const known = this.faults.get(key);
    if (known) throw known.error;
    return read().catch((error: unknown) => {
      if (!(error instanceof PullError)) this.faults.set(key, { error });
      throw error;
    });
  }
}
