import { remember } from '../../api/collections.ts';
import { durationMs } from '../../api/duration.ts';
import type { GitSync } from '../../api/generated/types.ts';
import { GIT_SYNC } from '../../api/kinds.ts';
import { ANNOTATION } from '../../api/names.ts';
import { messageOf } from '../../api/text.ts';
import { resultsOf } from '../../deploy/model.ts';
import { type Context, startCache } from '../../kube/context.ts';
import { type Controller, type Outcome, REST } from '../../kube/controller.ts';
import { hasCode } from '../../kube/errors.ts';
import type { Reflector } from '../../kube/reflector.ts';
import { keyOf } from '../../kube/store.ts';
import { isLocal } from '../../sources/git/open.ts';
import { brokenStatus, syncStatus } from './status.ts';
import { type Pass, Syncer } from './syncer.ts';

const SHORTEST_INTERVAL_MS = 250;

function trigger(sync: GitSync | undefined): string | undefined {
  return sync && `${sync.metadata.generation} ${sync.metadata.annotations?.[ANNOTATION.requestedAt]}`;
}

function isWorthRetrying(pass: Pass): boolean {
  return (
    pass.outcome === 'unfetched' ||
    (pass.outcome === 'deployed' && resultsOf(pass.results, 'failed', 'skipped').length > 0)
  );
}

/** Runs a pass for each GitSync: on its interval, when its spec changes, and on request. */
export class SyncController implements Controller {
  readonly name = 'sync';
  readonly workers = 8;
  readonly backoff = { firstMs: 500, maxMs: 60_000 };
  private readonly syncs: Reflector<GitSync>;
  private readonly syncers = new Map<string, Syncer>();

  /** `ownRepo` is the agent's `--repo`: the only folder of its host that a GitSync may name. */
  constructor(
    private readonly context: Context,
    private readonly ownRepo: string | undefined,
  ) {
    this.syncs = startCache(context, GIT_SYNC);
  }

  watch(wake: (key: string) => void): Promise<void> {
    this.syncs.store.onChange((before, after) => {
      const sync = after ?? before;
      if (sync && trigger(before) !== trigger(after)) wake(keyOf(sync));
    });
    return this.syncs.synced;
  }

  async reconcile(key: string, signal: AbortSignal): Promise<Outcome> {
    const { reporter, log } = this.context;
    const sync = this.syncs.store.get(key);
    if (!sync) return this.forget(key);
    if (isLocal(sync.spec.url) && sync.spec.url !== this.ownRepo) {
      await reporter.status(
        this.syncs,
        sync,
        brokenStatus(
          sync,
          'InvalidSpec',
          'url must be remote: a folder can only be given to the agent itself, with --repo',
        ),
      );
      return REST;
    }
    const intervalMs = Math.max(SHORTEST_INTERVAL_MS, durationMs(sync.spec.interval ?? '1m'));
    const syncer = remember(this.syncers, key, () => new Syncer(this.context, sync.metadata.name));
    try {
      const pass = await syncer.pass(sync.spec, { signal });
      signal.throwIfAborted();
      if (pass.outcome === 'deployed' && pass.results.some(({ action }) => action !== 'held')) {
        log.info(
          { gitSync: key, revision: pass.commit.id, filesRead: pass.filesRead, objects: pass.results.length },
          'synced',
        );
      }
      await reporter.status(this.syncs, sync, syncStatus(sync, pass));
      return isWorthRetrying(pass) ? { next: 'retry', withinMs: intervalMs } : { next: 'check', afterMs: intervalMs };
    } catch (error) {
      if (signal.aborted || hasCode(error, 409)) throw error;
      await reporter.status(this.syncs, sync, brokenStatus(sync, 'ApplyFailed', messageOf(error)));
      return { next: 'retry', withinMs: intervalMs };
    }
  }

  async close(): Promise<void> {
    await Promise.all([...this.syncers.keys()].map((key) => this.forget(key)));
  }

  private async forget(key: string): Promise<Outcome> {
    await this.syncers.get(key)?.close();
    this.syncers.delete(key);
    return REST;
  }
}
