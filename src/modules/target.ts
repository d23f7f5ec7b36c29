import type { ConfigMap } from '../api/builtin.ts';
import type { Manifest } from '../api/generated/types.ts';
import { ownerMark } from '../api/owner.ts';
import { Inventory, listHeads } from '../deploy/inventory.ts';
import { isJob } from '../deploy/jobs.ts';
import { ListedLive } from '../deploy/listed-live.ts';
import type { Live } from '../deploy/live.ts';
import type { Desired } from '../deploy/model.ts';
import type { Target } from '../deploy/target.ts';
import type { Runtime } from '../fleet/runtimes.ts';
import { healthRulesOf, isJudged } from '../health/rules.ts';
import { ignoring } from '../kube/errors.ts';
import { ownKinds, targetIn } from '../records/target.ts';
import { defaultNamespaceOf } from '../release/source.ts';
import type { ModuleRecord, ModuleTarget } from './record.ts';

/** What the drift checks of a runtime's modules have in common: one list of each kind, and one of the inventories. */
export interface SharedReads {
  live: Live;
  inventories: Promise<ConfigMap[]>;
}

/** A Job or hook is always read afresh, since its end decides what is run next. */
function isPlain({ ref, hook }: Desired): boolean {
  return !hook && !isJob(ref);
}

function hasHealth(item: Desired): boolean {
  return isPlain(item) && isJudged({ ref: item.ref, health: healthRulesOf(item.object) });
}

export function sharedReadsOf({ cluster, recordsNamespace }: Runtime): SharedReads {
  return {
    live: new ListedLive(cluster, ownKinds, { needsWhole: hasHealth, isShared: true }),
    inventories: listHeads(cluster, recordsNamespace).catch((error: unknown) => ignoring(403)(error) ?? []),
  };
}

/** Where a Manifest's module is deployed, with its inventory loaded. */
export async function targetOf(
  manifest: Manifest,
  { cluster, recordsNamespace }: Runtime,
  { clock, signal }: Pick<Target, 'clock' | 'signal'>,
  shared?: SharedReads,
): Promise<ModuleTarget> {
  const owner = ownerMark(manifest.kind, manifest.metadata.namespace, manifest.metadata.name);
  const inventory = new Inventory<ModuleRecord>(cluster, recordsNamespace, owner);
  await inventory.load(await shared?.inventories);
  function needsWhole(item: Desired): boolean {
    const written = inventory.entries.get(item.id)?.hash;
    return written !== undefined && isPlain(item) && (written !== item.hash || hasHealth(item));
  }
  const live = shared?.live ?? new ListedLive(cluster, ownKinds, { needsWhole });
  const defaultNamespace = defaultNamespaceOf(manifest);
  return targetIn(cluster, inventory, { clock, signal, defaultNamespace, ownership: 'shared', live });
}
