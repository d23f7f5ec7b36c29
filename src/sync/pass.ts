import type { Component } from '../api/conditions.ts';
import type { ChannelChange, Finding, GitSyncSpec } from '../api/generated/types.ts';
import type { PruneSettings } from '../checks/holds.ts';
import type { Live } from '../deploy/live.ts';
import type { Health } from '../health/model.ts';
import type { Cluster } from '../kube/cluster.ts';
import type { Commit } from '../sources/git/objects.ts';
import type { Neighbours } from './dependencies.ts';
import type { Enforced, Enforcement } from './enforce.ts';
import type { SyncRecord } from './record.ts';
import type { Attempt, Revision } from './revisions.ts';

export type DeployedRevision = Enforced & { revision: Revision };

/** How far one pass got. */
export interface Pass {
  attempt: Attempt;
  findings: Finding[];
  /** The result of deploying the attempt, or else the last good commit, which stays in force. */
  deployed?: DeployedRevision;
  /** The attempt passed every check. */
  isAccepted: boolean;
  record: SyncRecord;
  /** The channels that moved in this very pass. */
  changes?: ChannelChange[];
  /** The dependency for which the attempt waits. */
  obstacle?: Component;
  /** Of the deployed objects. */
  health?: Health;
}

export interface PassOptions extends Pick<Enforcement, 'approval' | 'claims' | 'requestedAt' | 'howToRetry'> {
  /** The cluster, with the rights that the pass writes with. */
  actor: Cluster;
  live?: Live;
  signal: AbortSignal;
  gitSyncUid?: string;
  /** The last revision that passed every check. Drift is repaired from it while the attempt cannot be applied. */
  lastGood?: Revision;
  /** Holds back a commit that is not in force yet. A failure also holds back one that is. */
  obstacle?: Component;
  /** The other GitSyncs. Without it, health is not judged. */
  neighbours?: Neighbours;
}

/** What a pass takes from a GitSync, apart from where to fetch. */
export type SyncSettings = PruneSettings & Pick<GitSyncSpec, 'mode' | 'serviceAccountName' | 'wait'>;

export function commitOf({ attempt }: Pass): Commit | undefined {
  if (attempt.outcome === 'unfetched') return undefined;
  return attempt.outcome === 'read' ? attempt.revision.commit : attempt.commit;
}
