import type { ObjectRef } from '../api/object.ts';
import type { Cluster } from '../kube/cluster.ts';
import type { Inventory } from './inventory.ts';
import type { Live } from './live.ts';

/** Where one owner deploys. */
export interface Target {
  cluster: Cluster;
  /** Already loaded. */
  inventory: Inventory;
  live: Live;
  defaultNamespace: string;
  /** Stops the deployment between two requests. */
  signal: AbortSignal;
  /**
   * Whether this owner must be an object's only one. It then takes the object's fields from the tools that applied it
   * before, and leaves it alone while another owner of its own kind lists it.
   */
  ownsAlone?(ref: ObjectRef): boolean;
  /** With `ownsAlone`: any other owner's mark is enough, since that owner's inventory may lie where this one cannot look. */
  yieldsToMarks?: boolean;
  /** Another process may deploy for the same owner, as `sluice sync` does beside the agent. */
  hasOtherWriters?: boolean;
}
