import type { Kind } from '../api/builtin.ts';
import type { KubeObject } from '../api/object.ts';
import { type Backoff, backoffMs, jitter } from '../base/backoff.ts';
import { type Clock, sleep } from '../base/clock.ts';
import type { Log } from '../base/log.ts';
import { messageOf } from '../base/text.ts';
import type { Cluster, Scope } from './cluster.ts';
import { ApiError, apiError, hasCode, UnknownKindError } from './errors.ts';
import { Store } from './store.ts';

export interface ReflectorTiming {
  /** The server ends each watch after about this long, which proves that the connection is alive. */
  watchSeconds: number;
  /** A watch that stays silent for this long after it should have ended counts as dead. */
  graceMs: number;
  backoff: Backoff;
}

export interface ReflectorOptions<T extends KubeObject> {
  cluster: Cluster;
  kind: Kind<T>;
  scope: Scope;
  clock: Clock;
  log: Log;
  /** Filters our own write results by the scope's selector. The watch would never remove an out-of-scope object. */
  isInScope?: (object: T) => boolean;
  indexTerms?: (object: T) => string[];
  /** Cuts an object down to what is worth keeping. Default: everything but `managedFields`. */
  trim?: (object: T) => T;
  timing?: ReflectorTiming;
}

const TIMING: ReflectorTiming = { watchSeconds: 20, graceMs: 5000, backoff: { firstMs: 200, maxMs: 8000 } };
const HEALTHY_WATCH_MS = 1000;
const FORBIDDEN_MS = 2 * 60_000;
const MAX_RETRY_AFTER_MS = 60_000;

export function withoutManagedFields<T extends KubeObject>(object: T): T {
  const { managedFields, ...metadata } = object.metadata;
  return { ...object, metadata };
}

/** Keeps a store equal to the cluster: lists, watches from there, and lists again when the watch cannot resume. */
export class Reflector<T extends KubeObject> {
  readonly store: Store<T>;
  /** Resolves once the first list is in the store. */
  readonly synced: Promise<void>;
  /** False before the first list, and from a failure until the next watch has been tried. */
  isCurrent = false;
  private failed?: unknown;
  private attempt = { watchingSince: Number.POSITIVE_INFINITY };
  private markSynced = (): void => {};
  private readonly trim: (object: T) => T;
  private readonly timing: ReflectorTiming;
  /** Where the watch resumes. Absent when a list is needed first. */
  private position?: string;

  constructor(private readonly options: ReflectorOptions<T>) {
    this.store = new Store(options.indexTerms);
    this.trim = options.trim ?? withoutManagedFields;
    this.timing = options.timing ?? TIMING;
    this.synced = new Promise((resolve) => {
      this.markSynced = resolve;
    });
  }

  /** Why the store may be stale. Unlike `isCurrent`, this resets only once a watch has lasted `HEALTHY_WATCH_MS`. */
  get failure(): unknown {
    const hasHeldUp = this.isCurrent && this.options.clock.now() - this.attempt.watchingSince >= HEALTHY_WATCH_MS;
    return hasHeldUp ? undefined : this.failed;
  }

  /** Waits for one of our own writes, and shows its result in the store at once. */
  async track(write: Promise<T>): Promise<T> {
    const written = this.trim(await write);
    if (this.options.isInScope?.(written) ?? true) this.store.wrote(written);
    return written;
  }

  async run(signal: AbortSignal): Promise<void> {
    const { clock } = this.options;
    let shortRuns = 0;
    while (!signal.aborted) {
      const attempt = { watchingSince: Number.POSITIVE_INFINITY };
      this.attempt = attempt;
      const error = await this.listAndWatch(attempt, signal).catch((thrown: unknown) => thrown);
      if (signal.aborted) return;
      if (error) this.isCurrent = false;
      this.failed = error ?? this.failure;
      if (hasCode(error, 404, 410)) this.position = undefined;
      const refusal = error instanceof ApiError ? error : undefined;
      if (error) this.logFailure(error, shortRuns > 0);
      // Back off by duration, not by errors: a server that closes each watch cleanly at once would cause a busy loop.
      shortRuns = clock.now() - attempt.watchingSince >= HEALTHY_WATCH_MS ? 0 : shortRuns + 1;
      await sleep(clock, this.pauseMs(refusal, shortRuns), signal);
    }
  }

  private logFailure(error: unknown, isRepeated: boolean): void {
    const { log, kind } = this.options;
    // A kind may be installed much later, or never. The server answers 429 for a moment while it fills a new kind's cache.
    const isRoutine = error instanceof UnknownKindError ? isRepeated : hasCode(error, 429) && !isRepeated;
    const level = isRoutine ? 'debug' : 'warn';
    const code = error instanceof ApiError ? error.code : undefined;
    log[level]({ kind: kind.kind, code, error: messageOf(error) }, 'watch failed');
  }

  private pauseMs(refusal: ApiError | undefined, shortRuns: number): number {
    // Missing rights stay missing until a person acts.
    const backoff = refusal?.code === 403 ? { ...this.timing.backoff, maxMs: FORBIDDEN_MS } : this.timing.backoff;
    return Math.max(
      Math.min(refusal?.retryAfterMs ?? 0, MAX_RETRY_AFTER_MS),
      shortRuns && backoffMs(backoff, shortRuns),
    );
  }

  private async listAndWatch(attempt: { watchingSince: number }, signal: AbortSignal): Promise<void> {
    const { cluster, kind, scope, clock } = this.options;
    this.position ??= await this.list();
    const timeoutSeconds = Math.round(jitter(this.timing.watchSeconds));
    const idleMs = timeoutSeconds * 1000 + this.timing.graceMs;
    attempt.watchingSince = clock.now();
    this.isCurrent = true;
    const events = cluster.watch(kind, scope, { resourceVersion: this.position, timeoutSeconds, idleMs, signal });
    for await (const event of events) {
      if (event.type === 'ERROR') throw apiError(event.object.code, event.object);
      if (event.type !== 'BOOKMARK') this.store.observe(event.type, this.trim(event.object));
      this.position = event.object.metadata.resourceVersion;
    }
  }

  private async list(): Promise<string> {
    const { cluster, kind, scope } = this.options;
    const objects: T[] = [];
    let resourceVersion = '';
    this.store.expectList();
    for await (const page of cluster.pages(kind, scope)) {
      objects.push(...page.items.map(this.trim));
      resourceVersion = page.metadata.resourceVersion;
    }
    this.store.replace(objects, resourceVersion);
    this.markSynced();
    return resourceVersion;
  }
}
