import type { ChannelChange, HistoryEntry } from '../api/generated/types.ts';
import { cut } from '../base/text.ts';
import type { Inventory } from '../deploy/inventory.ts';
import { type Assignment, asChange, movesBetween } from '../release/channels.ts';
import type { Commit } from '../sources/git/objects.ts';

export interface Pointer {
  commit: string;
  path: string;
}

/** The repository and the folder that a sync reads. */
export interface Origin {
  url?: string;
  path: string;
}

/** What a sync keeps in its inventory, as of the last commit that it applied whole. */
export interface SyncRecord {
  assignments: Assignment[];
  /** Newest first. */
  history: HistoryEntry[];
  /** The last commit that passed every check, whole or not. */
  inForce?: Pointer;
  /** The GitSync that has used this inventory. Deleting it erases the inventory. `sluice sync` sets no UID. */
  gitSyncUid?: string;
  /** The `targetNamespace` of the last pass that left nothing to delete. */
  targetNamespace?: string;
  /** Where the commit in force is from. Absent if an earlier release applied that commit. */
  origin?: Origin;
  /** The origin has changed since the last pass that left nothing to delete. */
  isRepointed?: true;
  /** How many approvals have been used. */
  approvals?: number;
  /** How often `sluice sync --retry-hooks` has been run. */
  retries?: number;
  /** Where the `repo:` links of the commit in force lead. Absent if an earlier release applied that commit. */
  payloadPaths?: string[];
}

const HISTORY_LENGTH = 10;
const CHANGES_PER_ENTRY = 50;

/** The stored record. An interrupted pass stored only its intent, which then names the commit in force. */
export function recordIn({ record, intent }: Inventory<SyncRecord>): SyncRecord {
  const stored = { assignments: [], history: [], ...record };
  return intent ? { ...stored, inForce: JSON.parse(intent) } : stored;
}

/** The retry request. The agent and `sluice sync` must compute the same value, or each would rerun failed hooks. */
export function requestOf({ retries }: SyncRecord, requestedAt: string | undefined): string | undefined {
  return retries ? `${requestedAt ?? ''} ${retries}` : requestedAt;
}

export function isSamePointer(a: Pointer | undefined, b: Pointer | undefined): boolean {
  return a?.commit === b?.commit && a?.path === b?.path;
}

export function pointerTo({ commit, path }: { commit: Commit; path: string }): Pointer {
  return { commit: commit.id, path };
}

/** The new record, and all of the channel changes, of which its history keeps only the first. */
export function recordAfter(
  before: SyncRecord,
  commit: Commit,
  assignments: Assignment[],
  now: number,
): { record: SyncRecord; changes: ChannelChange[] } {
  const changes = movesBetween(before.assignments, assignments).map(asChange);
  if (before.history[0]?.revision === commit.id && changes.length === 0) return { record: before, changes };
  const entry = {
    revision: commit.id,
    subject: cut(commit.subject, 120),
    appliedAt: new Date(now).toISOString(),
    changes: changes.slice(0, CHANGES_PER_ENTRY),
  };
  return { record: { ...before, assignments, history: [entry, ...before.history].slice(0, HISTORY_LENGTH) }, changes };
}
