import type { KymaModule } from '../explain/modules.ts';
import type { Overview } from '../explain/overview.ts';
import type { UnreadableKind } from '../explain/snapshot.ts';

/** The server sends at least this often, so that the page can tell a lost connection from no change. */
export const HEARTBEAT_MS = 2000;

/** The state of the server's connection to the cluster. */
export interface Link {
  namespace: string;
  server: string;
  state: 'loading' | 'live' | 'lost';
  cause?: string;
  /** When the state was last `live`, if it is not now. */
  currentAt?: number;
  gaps: UnreadableKind[];
}

export type ModuleCell = Omit<KymaModule, 'state'> & { state: string };

/** One Kyma. */
export interface Row {
  name: string;
  state: string;
  channel: string;
  labels: Record<string, string>;
  modules: ModuleCell[];
  /** The `id` of each problem that counts it. */
  problems?: string[];
}

export interface Summary extends Omit<Overview, 'time'> {
  /** The flags that point a copied command at the cluster of this page, such as `--context prod`. */
  clusterFlags: string;
}

export interface PageState {
  link: Link;
  /** Absent, with an empty fleet, until every kind has been listed or refused. */
  overview?: Summary;
  fleet: Map<string, Row>;
}

export interface Update {
  link: Link;
  /** Absent if it has not changed. */
  overview?: Summary;
  changed: Row[];
  gone: string[];
}
