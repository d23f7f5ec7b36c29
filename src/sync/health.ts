import { sameKind } from '../api/builtin.ts';
import { GIT_SYNC, KYMA, RELEASE, ROLLOUT_POLICY, TEMPLATE } from '../api/kinds.ts';
import { redact } from '../base/redact.ts';
import { messageOf } from '../base/text.ts';
import { chainTo, type FindSync } from '../checks/sync-order.ts';
import { worstHealth } from '../deploy/health.ts';
import type { Inventory, InventoryEntry } from '../deploy/inventory.ts';
import type { Desired } from '../deploy/model.ts';
import { type Health, progressing } from '../health/model.ts';
import { isJudged } from '../health/rules.ts';
import type { Cluster } from '../kube/cluster.ts';

/** One runtime's trouble says nothing about a commit, and the other kinds have no status. */
const UNJUDGED = [KYMA, RELEASE, TEMPLATE, ROLLOUT_POLICY];

/** How the objects that a sync has applied are doing. `key` is the sync's own `NAMESPACE/NAME`. */
export async function syncHealth(
  cluster: Cluster,
  { inventory, desired }: { inventory: Inventory; desired: Desired[] },
  key: string,
  find: FindSync,
): Promise<Health> {
  function counts(entry: InventoryEntry): boolean {
    const { ref } = entry;
    if (!isJudged(entry) || UNJUDGED.some((kind) => sameKind(kind, ref))) return false;
    const other = sameKind(ref, GIT_SYNC) ? `${ref.namespace}/${ref.name}` : undefined;
    const found = other && find(other);
    // A GitSync that waits for this one cannot become healthy first.
    return other !== key && !(found && chainTo(key, found, find));
  }
  const health = await worstHealth(cluster, inventory.declared().filter(counts)).catch((error: unknown) =>
    progressing(`its objects cannot be read (${messageOf(error)})`),
  );
  if (health.state === 'ready') return health;
  return {
    ...health,
    message: redact(
      health.message,
      desired.flatMap(({ secrets }) => secrets ?? []),
    ),
  };
}
