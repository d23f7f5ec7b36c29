import type { GitSyncSpec } from '../api/generated/types.ts';
import { hashOf } from '../base/hash.ts';
import type { Baseline } from '../checks/baseline.ts';
import type { Deletes } from '../checks/holds.ts';
import { type Deployed, deploy } from '../deploy/deploy.ts';
import type { Claims, DeployOptions } from '../deploy/deployment.ts';
import { afterRetry, type Desired, resultsOf } from '../deploy/model.ts';
import type { Target } from '../deploy/target.ts';
import type { Cluster } from '../kube/cluster.ts';
import { prunePolicy } from './holds.ts';
import { keepFollowedChannels } from './kept-channels.ts';
import { recordIn, requestOf, type SyncRecord } from './record.ts';

export interface Enforcement extends Pick<DeployOptions, 'howToRetry' | 'isUnchanged' | 'awaitsJobs' | 'annotate'> {
  /** The cluster with the agent's own rights, for reading the fleet. */
  cluster: Cluster;
  target: Target<SyncRecord>;
  desired: Desired[];
  baseline: Baseline;
  mode: GitSyncSpec['mode'];
  /** Absent to delete nothing. */
  limit?: Deletes['limit'];
  claims?: Claims;
  /** The reason to hold every delete. */
  holdsAll?: string;
  /** The id of a set of held deletes to go ahead with. */
  approval?: string;
  /** The GitSync's annotation. A new value runs each failed hook again. */
  requestedAt?: string;
}

export interface Enforced extends Deployed {
  /** Identifies exactly the held set, so that an approval releases nothing else. Absent if nothing is held. */
  holdId?: string;
}

async function attempt(
  enforcement: Enforcement,
  approved: ReadonlySet<string>,
): Promise<Enforced & { keys: string[] }> {
  const { cluster, target, baseline, mode, limit, claims, howToRetry, isUnchanged, awaitsJobs } = enforcement;
  const request = requestOf(recordIn(target.inventory), enforcement.requestedAt);
  const { desired, releases, held } = await keepFollowedChannels(cluster, enforcement.desired, baseline, approved);
  const prune = limit && { ...prunePolicy(cluster, limit, releases, enforcement.holdsAll), claims };
  const deployed = await deploy(target, desired, {
    prune,
    approved,
    request,
    howToRetry,
    isUnchanged,
    awaitsJobs,
    annotate: enforcement.annotate,
    isDryRun: mode === 'Detect',
  });
  const results = [...deployed.results, ...held];
  const keys = resultsOf(results, 'held')
    .flatMap(({ hold }) => hold?.key ?? [])
    .sort();
  // The same set can be held again later, and must then have another id.
  const { approvals } = recordIn(target.inventory);
  const holdId = keys.length > 0 ? hashOf(approvals ? [approvals, ...keys] : keys).slice(0, 12) : undefined;
  return { ...deployed, results, keys, holdId };
}

/** Deploys with every hold in place, and again without them if they are exactly the set that was approved. */
export async function enforce(enforcement: Enforcement): Promise<Enforced> {
  const first = await attempt(enforcement, new Set());
  if (!first.holdId || first.holdId !== enforcement.approval) return first;
  if (enforcement.mode === 'Detect') return attempt(enforcement, new Set(first.keys));
  const { inventory } = enforcement.target;
  const record = recordIn(inventory);
  inventory.setRecord({ ...record, approvals: (record.approvals ?? 0) + 1 });
  const second = await attempt(enforcement, new Set(first.keys));
  return { ...second, results: afterRetry(first.results, second.results) };
}
