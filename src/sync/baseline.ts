import { CRD, isKind, sameKind } from '../api/builtin.ts';
import { TEMPLATE } from '../api/kinds.ts';
import { ANNOTATION } from '../api/names.ts';
import { idOf, type KubeObject, type ObjectRef, refOf } from '../api/object.ts';
import { groupBy } from '../base/collections.ts';
import { type Baseline, memoOf, type Previous } from '../checks/baseline.ts';
import { isBuiltinCrd } from '../crd/own.ts';
import type { InventoryEntry } from '../deploy/entry.ts';
import type { Inventory } from '../deploy/inventory.ts';
import { CONCURRENCY, collectionOf, type Desired, inParallel } from '../deploy/model.ts';
import type { Cluster } from '../kube/cluster.ts';

/** `refs` are of one kind and namespace. A commit that adds a few templates must not list thousands. */
async function liveObjects(cluster: Cluster, refs: ObjectRef[]): Promise<KubeObject[]> {
  const [first] = refs;
  if (!first || !(await cluster.discovery.find(first))) return [];
  const { apiVersion, kind, namespace } = first;
  if (!sameKind(first, CRD) && refs.length > CONCURRENCY) return cluster.list({ apiVersion, kind }, { namespace });
  const found = await inParallel(refs, (ref) => cluster.get(ref));
  // A repo that declares one of our CRDs replaces a stand-in, and changes nobody's schema.
  return found.flatMap((object) => (object && !(isKind(object, CRD) && isBuiltinCrd(object)) ? [object] : []));
}

/** The first Sluice release did not record a template's content, so such a record counts as missing. */
function memoIn({ ref, memo }: InventoryEntry): Previous | undefined {
  const previous = memo as Previous | undefined;
  return sameKind(ref, TEMPLATE) && !previous?.content ? undefined : previous;
}

/** Uses a live object as the baseline. An applied template is also recorded, so that it is read only once. */
function recover(object: KubeObject, inventory: Inventory, declared: Desired | undefined): Previous {
  const id = idOf(refOf(object));
  const entry = inventory.entries.get(id);
  if (!entry?.fields || !sameKind(object, TEMPLATE)) return { object };
  // If this very declaration was applied, whatever differs in the live template is drift.
  const isApplied = declared && declared.hash === object.metadata.annotations?.[ANNOTATION.hash];
  const memo = (isApplied ? declared.memo : memoOf(object)) as Previous;
  inventory.set(id, { ...entry, memo });
  return memo;
}

/** What was last applied, as the inventory recorded it; and for an object with no record, what is live. */
export async function lastApplied(cluster: Cluster, inventory: Inventory, desired: Desired[]): Promise<Baseline> {
  const baseline = new Map<string, Previous>();
  const unrecorded = new Map<string, ObjectRef>();
  for (const [id, entry] of inventory.entries) {
    const memo = memoIn(entry);
    if (memo) baseline.set(id, memo);
    else if (entry.fields && sameKind(entry.ref, TEMPLATE)) unrecorded.set(id, entry.ref);
  }
  const declared = new Map(desired.filter(({ id, memo }) => memo && !baseline.has(id)).map((item) => [item.id, item]));
  for (const [id, { ref }] of declared) unrecorded.set(id, ref);

  const groups = [...groupBy(unrecorded.values(), collectionOf).values()];
  for (const object of (await Promise.all(groups.map((refs) => liveObjects(cluster, refs)))).flat()) {
    const id = idOf(refOf(object));
    if (unrecorded.has(id)) baseline.set(id, recover(object, inventory, declared.get(id)));
  }
  return baseline;
}
