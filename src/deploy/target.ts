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
}
