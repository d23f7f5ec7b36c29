import type { GitSync, HeldDeletes, HistoryEntry } from '../api/generated/types.ts';
import { ANNOTATION } from '../api/names.ts';
import { redact } from '../base/redact.ts';
import { shortCommit } from '../base/text.ts';
import { countHeld } from '../checks/holds.ts';
import { type Advice, sluiceCommand } from './advice.ts';
import { type HealthSummary, healthOf } from './health.ts';

export interface SyncView extends HealthSummary {
  name: string;
  namespace?: string;
  url: string;
  ref?: string;
  path?: string;
  mode: 'Apply' | 'Detect';
  suspended: boolean;
  /** The commit in force. */
  revision?: string;
  /** The commit last fetched. It differs from `revision` when sync has refused it. */
  attemptedRevision?: string;
  held?: HeldDeletes & { count: number };
  /** Newest first. */
  history: HistoryEntry[];
}

export function syncView(sync: GitSync): SyncView {
  const { metadata, spec, status: { appliedRevision, attemptedRevision, held, counts, history = [] } = {} } = sync;
  return {
    name: metadata.name,
    namespace: metadata.namespace,
    ...healthOf(sync),
    url: redact(spec.url),
    ref: Object.values(spec.ref ?? {})[0],
    path: spec.path,
    mode: spec.mode ?? 'Apply',
    suspended: spec.suspend === true,
    revision: appliedRevision,
    attemptedRevision,
    held: held && { ...held, count: Math.max(counts?.held ?? 0, held.objects.length) },
    history: history.map((entry) => ({ ...entry, subject: redact(entry.subject) })),
  };
}

/** Advice for the reasons that a new pass does not fix, and that do not mean a bad commit. */
const ADVICE = new Map([
  ['RunningHooks', 'wait for the hook; if it hangs, read the log of its pod, and commit a fix'],
  [
    'Pruning',
    'wait for the delete; if it hangs, see that the controller of its finalizer runs. After ten minutes, sluice approve can release what waits behind it',
  ],
  [
    'FieldConflict',
    `stop the other manager, or leave the field to it: remove it from Git, or list it in annotation ${ANNOTATION.ignore}`,
  ],
]);

/** What keeps a GitSync from applying its latest commit, and the way out. */
export function syncObstacle(
  sync: SyncView,
  clusterFlags: string | undefined,
): { detail: string; advice: Advice } | undefined {
  const { name, namespace, revision, attemptedRevision, held, state, reason, message: detail } = sync;
  const command = (verb: string, ...flags: string[]): string =>
    sluiceCommand({ namespace, clusterFlags }, verb, name, ...flags);
  if (sync.suspended)
    return { detail: `no newer commit is applied: ${detail}`, advice: { text: '', command: command('resume') } };
  if (sync.mode === 'Detect')
    return { detail: 'it only detects drift', advice: { text: `set mode: Apply on GitSync ${name}` } };
  if (held) {
    const text = `if you mean the ${countHeld(held.count, held.adoptions)}`;
    return { detail, advice: { text, command: command('approve', '--id', held.id) } };
  }
  const text = state === 'Stale' ? undefined : ADVICE.get(reason);
  if (text) return { detail, advice: { text } };
  if (state !== 'Failing') return undefined;
  if (attemptedRevision && attemptedRevision !== revision && reason !== 'FetchFailed')
    return {
      detail: `a newer commit is not applied: ${detail}`,
      advice: { text: `mend or revert ${shortCommit(attemptedRevision)}` },
    };
  return { detail, advice: { text: `mend what GitSync ${name} reports, then`, command: command('reconcile') } };
}
