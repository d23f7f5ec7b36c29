import type { GitSyncSpec } from '../../api/generated/types.ts';
import { hashOf } from '../../api/hash.ts';
import type { Baseline } from '../../checks/baseline.ts';
import { deploy } from '../../deploy/deploy.ts';
import { type Desired, type Result, resultsOf } from '../../deploy/model.ts';
import { plan } from '../../deploy/plan.ts';
import type { Target } from '../../deploy/target.ts';
import type { Cluster } from '../../kube/cluster.ts';
import { isPayload } from '../../sources/payload-store.ts';
import { keepFollowedChannels } from './channels.ts';
import { type HoldOptions, SyncHolds } from './holds.ts';

export interface Enforcement {
  /** With the agent's own rights, for looking at the fleet. */
  cluster: Cluster;
  target: Target;
  desired: Desired[];
  baseline: Baseline;
  mode: GitSyncSpec['mode'];
  /** Absent to delete nothing. */
  limit?: HoldOptions['limit'];
  claimant?: HoldOptions['claimant'];
  /** The id of a set of held deletes to go ahead with. */
  approval?: string;
}

export interface Enforced {
  results: Result[];
  /** Absent when nothing is held. The id names exactly this set, so that approving it releases no other. */
  hold?: { id: string; dangerous: ReadonlySet<string> };
}

async function attempt(
  enforcement: Enforcement,
  approved: ReadonlySet<string>,
): Promise<Enforced & { keys: string[] }> {
  const { cluster, target, baseline, mode, limit, claimant } = enforcement;
  const { desired, releases, held } = await keepFollowedChannels(cluster, enforcement.desired, baseline, approved);
  const holds =
    limit && new SyncHolds({ cluster, inventory: target.inventory, limit, staying: releases, approved, claimant });
  const all = await (mode === 'Detect' ? plan : deploy)(target, desired, holds);
  // A payload that is still in use goes by itself later, and needs nobody's attention.
  const results = [...all.filter(({ action, ref }) => action !== 'held' || !isPayload(ref)), ...held];
  const keys = [...(holds?.keys ?? []), ...held.map(({ id }) => id)].sort();
  const dangerous = new Set([...(holds?.dangerous ?? []), ...held.map(({ id }) => id)]);
  return { results, keys, hold: keys.length > 0 ? { id: hashOf(keys).slice(0, 12), dangerous } : undefined };
}

/** Deploys with every hold in place, and again without them if they are exactly the set that was approved. */
export async function enforce(enforcement: Enforcement): Promise<Enforced> {
  const first = await attempt(enforcement, new Set());
  if (!first.hold || first.hold.id !== enforcement.approval || resultsOf(first.results, 'failed').length > 0)
    return first;
  const second = await attempt(enforcement, new Set(first.keys));
  const done =
    enforcement.mode === 'Detect'
      ? []
      : first.results.filter(({ action }) => action !== 'held' && action !== 'skipped');
  return { ...second, results: [...done, ...second.results] };
}
