import type { GitSync } from '../../api/generated/types.ts';
import { isDeleting, keyOf } from '../../api/object.ts';
import type { SyncResult } from '../../controllers/sync/handle.ts';
import type { ServedObjects } from '../../kube/served-objects.ts';
import { type News, statusNews } from './notice.ts';
import type { Topic } from './notifier.ts';
import type { Look, Seen } from './outbox.ts';

/** Only an outbox that cannot be read lets this many gather. */
const MAX_UNREAD = 100;

/** A result as the sync controller reports it, or a GitSync whose status may show one that an earlier leader lost. */
type Sighting = SyncResult | GitSync;

function afterResult({ sync, isReady, reason, message, commit, changes, isApplied }: SyncResult): Look {
  const { attemptedRevision = '', appliedRevision = '' } = sync.status ?? {};
  const applied = (isApplied && commit?.id) || appliedRevision;
  const named = commit && { id: commit.id, subject: commit.subject, ref: commit.ref };
  const news: News = { isReady, reason, message, commit: named, changes };
  return { seen: { reason, attempted: commit?.id ?? attemptedRevision, applied }, found: [{ news }] };
}

/** Without `before`, the status is from an earlier release or from before the GitSync had receivers, and is no news. */
function afterStatus(sync: GitSync, before: Seen | undefined): Look {
  const { attemptedRevision: attempted = '', appliedRevision: applied = '', history = [] } = sync.status ?? {};
  const news = statusNews(sync);
  const seen = { reason: news.reason, attempted, applied };
  const isQuiet = sync.spec.suspend || isDeleting(sync) || news.reason === '' || news.reason === 'Suspended';
  if (!before || isQuiet || (before.reason === seen.reason && before.attempted === attempted))
    return { seen, found: [] };
  const changes = (applied === attempted && applied !== before.applied && history[0]?.changes) || [];
  return { seen, found: [{ news: { ...news, changes } }] };
}

/** The results of GitSyncs. The sync controller reports them, since a status lacks a commit's ref and some changes. */
export class SyncTopic implements Topic {
  readonly name = 'sync';
  private readonly unread = new Map<string, Sighting[]>();
  private wake?: (key: string) => void;

  constructor(private readonly syncs: ServedObjects<GitSync>) {}

  /** Returns at once, and never throws. */
  tell(result: SyncResult): void {
    this.add(keyOf(result.sync), result);
  }

  async watch(wake: (key: string) => void): Promise<void> {
    this.wake = wake;
    this.syncs.onChange((before, after) => {
      if (before && !after?.spec.notify?.length) this.unread.delete(keyOf(before));
      if (after && !before?.spec.notify?.length) this.add(keyOf(after), after);
    });
  }

  isOurs(sync: GitSync): Promise<boolean> {
    return this.syncs.isServed(sync);
  }

  look(sync: GitSync, before: Seen | undefined): Look {
    const found: Look['found'] = [];
    let seen = before;
    for (const one of this.unread.get(keyOf(sync)) ?? []) {
      const look = 'sync' in one ? afterResult(one) : afterStatus(one, seen);
      found.push(...look.found);
      seen = look.seen;
    }
    this.unread.delete(keyOf(sync));
    return { seen: seen ?? afterStatus(sync, undefined).seen, found };
  }

  private add(key: string, sighting: Sighting): void {
    if (!this.syncs.get(key)?.spec.notify?.length) return;
    this.unread.set(key, [...(this.unread.get(key) ?? []), sighting].slice(-MAX_UNREAD));
    this.wake?.(key);
  }
}
