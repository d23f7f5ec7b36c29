import type { ConfigMap } from '../api/builtin.ts';
import type { Manifest } from '../api/generated/types.ts';
import { ownerMark } from '../api/owner.ts';
import { Inventory } from '../deploy/inventory.ts';
import { INVENTORIES } from '../deploy/inventory-storage.ts';
import { isJob } from '../deploy/jobs.ts';
import { ListedLive } from '../deploy/listed-live.ts';
import type { Live } from '../deploy/live.ts';
import type { Desired } from '../deploy/model.ts';
import type { Target } from '../deploy/target.ts';
import { probeFor } from '../fleet/probes.ts';
import type { Runtime } from '../fleet/runtimes.ts';
import { healthRulesOf, isJudged } from '../health/rules.ts';
import { ownKinds, targetIn } from '../records/target.ts';
import { defaultNamespaceOf } from '../release/source.ts';
import type { ModuleInventory, ModuleTarget } from './record.ts';

/** What has been read for a pass before it began. The drift checks of a runtime's modules also share their lists. */
export interface EarlierReads {
  inventories: ConfigMap[];
  live?: Live;
}

/** A Job or hook is always read afresh, since its end decides what is run next. */
function isPlain({ ref, hook }: Desired): boolean {
  return !hook && !isJob(ref);
}

function hasHealth(item: Desired): boolean {
  return isPlain(item) && isJudged({ ref: item.ref, health: healthRulesOf(item.object) });
}

function inventoryOf({ kind, metadata }: Manifest, { cluster, recordsNamespace }: Runtime): ModuleInventory {
  return new Inventory(cluster, recordsNamespace, ownerMark(kind, metadata.namespace, metadata.name));
}

/** Probes the runtime by reading this Manifest's inventory. */
export async function probeForOne(manifest: Manifest, runtime: Runtime): Promise<EarlierReads> {
  const { namespace, name } = inventoryOf(manifest, runtime);
  return { inventories: await probeFor(runtime.cluster, { namespace, fieldSelector: `metadata.name=${name}` }) };
}

/** Probes the runtime by reading the inventories of all its modules. */
export async function probeForAll({ cluster, recordsNamespace: namespace }: Runtime): Promise<EarlierReads> {
  return {
    inventories: await probeFor(cluster, { namespace, labelSelector: INVENTORIES }),
    live: new ListedLive(cluster, ownKinds, { needsWhole: hasHealth, isShared: true }),
  };
}

/** Where a Manifest's module is deployed, with its inventory loaded. */
export async function targetOf(
  manifest: Manifest,
  runtime: Runtime,
  { clock, signal }: Pick<Target, 'clock' | 'signal'>,
  earlier?: EarlierReads,
): Promise<ModuleTarget> {
  const [{ cluster }, inventory] = [runtime, inventoryOf(manifest, runtime)];
  await inventory.load(earlier?.inventories);
  function needsWhole(item: Desired): boolean {
    const written = inventory.entries.get(item.id)?.hash;
    return written !== undefined && isPlain(item) && (written !== item.hash || hasHealth(item));
  }
  const live = earlier?.live ?? new ListedLive(cluster, ownKinds, { needsWhole });
  const defaultNamespace = defaultNamespaceOf(manifest);
  return targetIn(cluster, inventory, { clock, signal, defaultNamespace, ownership: 'shared', live });
}
