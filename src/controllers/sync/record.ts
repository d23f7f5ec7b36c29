import type { HistoryEntry } from '../../api/generated/types.ts';
import { cut } from '../../api/text.ts';
import { type Assignment, asChange, movesBetween } from '../../release/channels.ts';
import type { Commit } from '../../sources/git/objects.ts';

/** What a sync keeps in its inventory, as of the last commit that it applied whole. */
export interface SyncRecord {
  assignments: Assignment[];
  /** Newest first. */
  history: HistoryEntry[];
  /** The last commit that passed every check, whole or not. */
  inForce?: { commit: string; path: string };
  /** The GitSync that has used this inventory, which goes when that one does. `sluice sync` alone sets none. */
  gitSyncUid?: string;
}

const HISTORY_LENGTH = 10;
const CHANGES_PER_ENTRY = 50;

export function recordIn(stored: unknown): SyncRecord {
  return (stored as SyncRecord | undefined) ?? { assignments: [], history: [] };
}

export function recordAfter(before: SyncRecord, commit: Commit, assignments: Assignment[], now: number): SyncRecord {
  const changes = movesBetween(before.assignments, assignments).slice(0, CHANGES_PER_ENTRY).map(asChange);
  if (before.history[0]?.revision === commit.id && changes.length === 0) return before;
  const entry = {
    revision: commit.id,
    subject: cut(commit.subject, 120),
    appliedAt: new Date(now).toISOString(),
    changes,
  };
  return { assignments, history: [entry, ...before.history].slice(0, HISTORY_LENGTH) };
}
