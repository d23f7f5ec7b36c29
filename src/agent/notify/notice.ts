import { conditionOf } from '../../api/conditions.ts';
import type { GitSync, HistoryEntry, Rollout } from '../../api/generated/types.ts';
import type { SyncResult } from '../../controllers/sync/handle.ts';
import { type RolloutView, rolloutView } from '../../explain/rollouts.ts';

export interface NoticeCommit {
  id: string;
  subject: string;
  /** The full name of the branch or tag by which it was fetched. */
  ref?: string;
}

export interface RolloutReport
  extends Pick<RolloutView, 'name' | 'module' | 'channel' | 'version' | 'reason' | 'message' | 'counts' | 'stranded'> {
  namespace?: string;
  /** The commit that moved the channel, while the GitSync's history has it. */
  commit?: NoticeCommit;
}

/** What receivers are told. If `rollout` is set, it is the subject, and the other fields give the GitSync's state. */
export interface News extends Pick<SyncResult, 'isReady' | 'reason' | 'message' | 'changes'> {
  commit?: NoticeCommit;
  rollout?: RolloutReport;
}

export interface Notice extends News {
  /** Its `spec.url` may hold credentials. */
  sync: GitSync;
}

function commitOf(entry: HistoryEntry | undefined): NoticeCommit | undefined {
  return entry && { id: entry.revision, subject: entry.subject };
}

/** The commit that gave a Rollout its target. */
export function releasingCommit({ status }: GitSync, { spec }: Rollout): NoticeCommit | undefined {
  return commitOf(
    status?.history?.find(({ changes }) =>
      changes.some(
        ({ module, channel, to }) => module === spec.module && channel === spec.channel && to === spec.version,
      ),
    ),
  );
}

/** What a GitSync's status says. It has the subject only of a commit that was applied. */
export function statusNews(sync: GitSync): News {
  const { status, reason = '', message = '' } = conditionOf(sync, 'Ready') ?? {};
  const { history = [], attemptedRevision: id } = sync.status ?? {};
  const subject = history.find(({ revision }) => revision === id)?.subject ?? '';
  const commit = id && reason !== 'FetchFailed' && reason !== 'InvalidSpec' ? { id, subject } : undefined;
  return { isReady: status === 'True', reason, message, commit, changes: [] };
}

export function rolloutNews(sync: GitSync, rollout: Rollout): News {
  const { name, module, channel, version, reason, counts, stranded } = rolloutView(rollout);
  const { message = '' } = conditionOf(rollout, 'Ready') ?? {};
  const [{ namespace }, commit] = [rollout.metadata, releasingCommit(sync, rollout)];
  return {
    ...statusNews(sync),
    rollout: { namespace, name, module, channel, version, reason, message, counts, stranded, commit },
  };
}
