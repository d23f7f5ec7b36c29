import type { GitSync, Rollout } from '../../api/generated/types.ts';
import { GIT_SYNC } from '../../api/kinds.ts';
import { keyOf } from '../../api/object.ts';
import { backoffMs } from '../../base/backoff.ts';
import { sleep } from '../../base/clock.ts';
import { messageOf } from '../../base/text.ts';
import type { RolloutEvent } from '../../controllers/rollout/status.ts';
import { syncRefOf } from '../../explain/sync-steps.ts';
import type { Context } from '../../kube/context.ts';
import { secretsOf } from '../../kube/secrets.ts';
import { releasingCommit, rolloutNotice } from './notice.ts';
import type { Notifier } from './notifier.ts';
import { isCommitStatus } from './post.ts';

const MAX_ATTEMPTS = 5;
const BACKOFF = { firstMs: 500, maxMs: 4000 };

/** A rollout can end before the sync pass that started it has added the commit to the history. */
function awaitsHistory(sync: GitSync, rollout: Rollout): boolean {
  return (sync.spec.notify ?? []).some(isCommitStatus) && !releasingCommit(sync, rollout);
}

/** Passes a rollout's events to the receivers of the GitSync that applied its release. */
export class RolloutAnnouncer {
  /** The last announcement under way for each Rollout, which the next one waits for. */
  private readonly latest = new Map<string, Promise<void>>();

  constructor(
    private readonly context: Pick<Context, 'cluster' | 'clock' | 'log' | 'signal'>,
    private readonly notifier: Pick<Notifier, 'tell'>,
  ) {}

  /** Returns at once, and never throws. */
  tell({ rollout, source }: RolloutEvent): void {
    const owner = syncRefOf(source);
    if (!owner) return;
    const key = keyOf(rollout);
    const turn = (this.latest.get(key) ?? Promise.resolve())
      .then(() => this.announce(owner, rollout))
      .catch((error: unknown) => this.context.log.warn({ rollout: key }, `cannot notify: ${messageOf(error)}`))
      .finally(() => this.latest.get(key) === turn && this.latest.delete(key));
    this.latest.set(key, turn);
  }

  /** Asks the API server, since the sync controller and its cache may be in another process. */
  private async announce(owner: { namespace: string; name: string }, rollout: Rollout): Promise<void> {
    const { cluster, clock, signal } = this.context;
    for (let attempt = 1; !signal.aborted; await sleep(clock, backoffMs(BACKOFF, attempt++), signal)) {
      const isLast = attempt === MAX_ATTEMPTS;
      try {
        const sync = await cluster.get({ ...GIT_SYNC, ...owner });
        if (!sync) return;
        if (!isLast && awaitsHistory(sync, rollout)) continue;
        return this.notifier.tell(rolloutNotice(sync, rollout, secretsOf(cluster, owner.namespace)));
      } catch (error) {
        if (isLast) throw error;
      }
    }
  }
}
