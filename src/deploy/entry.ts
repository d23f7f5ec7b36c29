import type { ObjectRef } from '../api/object.ts';
import type { HealthRules } from '../health/rules.ts';
import type { Phase } from '../marks/hooks.ts';

/** A run of a Job or hook. `skipped`: this content does not trigger the hook. `started`: nobody awaits the result. */
export interface Run {
  /** Identifies the content that the run is for. */
  key: string;
  state: 'due' | 'started' | 'running' | 'succeeded' | 'failed' | 'skipped';
  /** The key of the earlier content that the run began for, if the content has changed since. */
  startedFor?: string;
  /** The installed content still needs this run, so a revert to that content does not skip it. */
  isOwed?: true;
  /** The hook's hash when the run succeeded. */
  hash?: string;
  /** The `contentOf` a hook Job that has succeeded, in case it becomes an ordinary Job. */
  content?: string;
  /** Tells a retry from the first run. */
  attempt?: string;
  message?: string;
  /** The value of the retry request when the run failed. */
  request?: string;
}

/** A field that another manager has changed, and how often it has been put back. */
export interface FieldConflict {
  field: string;
  manager: string;
  repairs: number;
  at: number;
}

/** What an inventory knows of one object. */
export interface InventoryEntry {
  ref: ObjectRef;
  /** The fingerprint of our managed fields after the last apply. Absent until an apply is known to have succeeded. */
  fields?: string;
  /** The hash of the content that was last written. */
  hash?: string;
  /** For an object with aliases: its latest contents, newest first, each with the hash that it was first given. */
  contents?: { hash: string; aliases: string[] }[];
  memo?: unknown;
  /** From the declared content, since whoever owns the cluster can edit the live object's annotations. */
  health?: HealthRules;
  /** No longer declared, and not yet deleted. */
  isDropped?: true;
  /** Added since the inventory last had nothing to prune, so it is no evidence that older objects are still wanted. */
  isNew?: true;
  /** The object's previous owner, if of another kind. That owner's inventory may be where this owner cannot read it. */
  takenFrom?: string;
  /** The entry comes from another deployer's inventory, so the object counts as ours before it has our mark. */
  isInherited?: true;
  /** The keep mark in the object's last declaration. */
  keepMark?: string;
  /** Its last declaration allowed a delete that loses data. */
  isMeantToGo?: true;
  /** The object is a hook or is never applied. */
  isPassive?: true;
  /** An autoscaler sets the replica count. The autoscaler can be deleted without any change to this object. */
  isAutoscaled?: true;
  contest?: FieldConflict;
  /** Of an ordinary Job, or of a hook in each of its phases. */
  runs?: Partial<Record<'job' | Phase, Run>>;
  /** For a hook: the name and content key of its `Scope` at the last complete apply. */
  installed?: { name: string; key: string };
  /** A replacement that had to be undone, and is not tried again for the same `key`. */
  refusedReplacement?: { key: string; message: string };
  /** A hook or Job whose delete policy or TTL has yet to be carried out. */
  needsCleanup?: true;
  /** The key of the hold on its delete that a person has released. A delete can take many passes. */
  approved?: string;
  /** When the object's delete began to wait for other objects to go. */
  blockedSince?: number;
}
