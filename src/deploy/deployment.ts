import type { KubeObject, ObjectRef } from '../api/object.ts';
import type { Inventory } from './inventory.ts';
import type { Desired } from './model.ts';
import type { Target } from './target.ts';
import type { Writes } from './writes.ts';

/** An object that is no longer declared, still exists, carries our mark, and that no other inventory lists. */
export interface Candidate {
  id: string;
  ref: ObjectRef;
  /** Only its metadata, unless more is needed to tell whether it holds data. */
  live: KubeObject;
}

/** From the id of each delete that must wait, to the reason. */
export type Holds = Map<string, string>;

export interface Claim {
  owner: string;
  /** False if the owner's declarations are unknown, which stops the delete. */
  isCertain: boolean;
  /** They are unknown only because this same deployment sets that owner up. */
  isComing?: boolean;
}

/** Other owners' claims, by id. */
export type Claims = ReadonlyMap<string, Claim>;

export interface PrunePolicy {
  /** An object of any kind counts as deleted only once its finalizers have let it go. */
  awaitsAll?: boolean;
  /** Why an object leaves the inventory without being deleted, if it does. */
  keep?(live: KubeObject): string | undefined;
  /** What other owners are about to declare, by id. */
  claims?: Claims;
  /** `own` holds single deletes and `all` holds every delete. `unread` counts dropped objects that were unreadable. */
  holds?(candidates: Candidate[], inventory: Inventory, unread: number): Promise<{ own: Holds; all?: string }>;
  /** Whether an object is deleted automatically, without approval, once nothing needs it. */
  isDerived?(ref: ObjectRef): boolean;
  /** The ids of the derived objects that are still needed, given the ids of the other deletes that go ahead. */
  stillNeeded?(derived: Candidate[], going: ReadonlySet<string>): Promise<ReadonlySet<string>>;
}

export interface DeployOptions {
  /** Absent to delete nothing. */
  prune?: PrunePolicy;
  /**
   * The keys of the holds that a person has released. Absent where nobody can be asked: what would be held is then left
   * in the cluster for good.
   */
  approved?: ReadonlySet<string>;
  /** Says what would happen, and changes neither the cluster nor the inventory. */
  isDryRun?: boolean;
  /** The owner's health depends on its Jobs, so each Job is kept until its result is in the inventory. */
  awaitsJobs?: boolean;
  /** A new value runs each failed Job or hook again. */
  request?: string;
  /** Tells the user how to change `request`, for an owner that is not an object and so cannot be annotated. */
  howToRetry?: string;
  /** A rollback runs no hooks. */
  isRollback?: boolean;
  /** The owner's last complete apply had this same content. */
  isUnchanged?: boolean;
  /** Identifies the content for hooks, in place of a hash of the objects. */
  revision?: string;
  /** Annotations to add when an object is written. They are no part of its hash, so they never cause a write. */
  annotate?(desired: Desired, live: KubeObject | undefined): Record<string, string> | undefined;
}

/** The state that the steps of one deployment share. */
export interface Deployment extends Target {
  options: DeployOptions;
  /** By id. */
  objects: ReadonlyMap<string, Desired>;
  writes: Writes;
}
