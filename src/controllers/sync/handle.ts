import type { ChannelChange, GitSync } from '../../api/generated/types.ts';
import { GIT_SYNC } from '../../api/kinds.ts';
import { ANNOTATION } from '../../api/names.ts';
import { refOf } from '../../api/object.ts';
import { messageOf } from '../../base/text.ts';
import type { Context } from '../../kube/context.ts';
import { type ReadSecret, secretsOf } from '../../kube/secrets.ts';
import { ServedObjects } from '../../kube/served-objects.ts';

/** A result that differs from the one that the GitSync's status showed before. */
export interface SyncResult {
  /** Its `spec.url` may hold credentials. */
  sync: GitSync;
  isReady: boolean;
  /** The reason and message of the `Ready` condition. */
  reason: string;
  message: string;
  /** Absent when the fetch failed. */
  commit?: { id: string; subject: string; committedAt: number; ref?: string };
  /** All that the commit declares is in the cluster. */
  isApplied: boolean;
  /** The channels that this commit moved, if it was applied. */
  changes: ChannelChange[];
}

/** What the rest of the agent can ask of the sync controller. */
export interface SyncHandle {
  syncs(): GitSync[];
  /** Starts a pass soon. Requests made meanwhile count as one. */
  requestPass(sync: GitSync): void;
  /** Reads the Secrets of the GitSync's namespace. */
  secretsFor(sync: GitSync): ReadSecret;
}

/** For a replica that does not lead: it asks the leader for a pass as `sluice reconcile` would. */
export function standbyHandle(context: Context): SyncHandle {
  const { cluster, clock, log } = context;
  const syncs = new ServedObjects(context, GIT_SYNC);
  return {
    syncs: () => syncs.all(),
    secretsFor: ({ metadata }) => secretsOf(cluster, metadata.namespace ?? ''),
    requestPass(sync) {
      const annotations = { [ANNOTATION.requestedAt]: new Date(clock.now()).toISOString() };
      cluster
        .patch(refOf(sync), { metadata: { annotations } })
        .catch((error: unknown) => log.warn({ error: messageOf(error) }, 'cannot pass a push on to the leader'));
    },
  };
}
