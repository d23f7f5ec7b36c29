import type { App } from '../api/generated/types.ts';
import { APP } from '../api/kinds.ts';
import { keyOf } from '../api/object.ts';
import { Inventory } from '../deploy/inventory.ts';
import type { Context } from '../kube/context.ts';

/** What an App's inventory remembers beside its objects. */
export interface AppRecord {
  uid?: string;
  /** A hash of the generation and the content that the other fields are about. */
  revision?: string;
  /** Since when an object has been unhealthy. */
  waitingSince?: number;
  /** What this revision no longer declares, and did not delete. */
  leftBehind?: string;
}

export async function loadInventory({ cluster, namespace }: Context, key: string): Promise<Inventory<AppRecord>> {
  const inventory = new Inventory<AppRecord>(cluster, namespace, `${APP.kind}/${key}`);
  inventory.isRestricted = true;
  await inventory.load();
  return inventory;
}

export async function inventoryOf(context: Context, app: App): Promise<Inventory<AppRecord>> {
  const inventory = await loadInventory(context, keyOf(app));
  if (!inventory.exists || inventory.record.uid === app.metadata.uid) return inventory;
  // The inventory is from a deleted App of the same name, whose objects stay in the cluster.
  await inventory.erase();
  return loadInventory(context, keyOf(app));
}
