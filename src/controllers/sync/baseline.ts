import { CRD, sameKind } from '../../api/builtin.ts';
import { idOf, type KubeObject, refOf } from '../../api/object.ts';
import type { Baseline, Previous } from '../../checks/baseline.ts';
import type { Inventory } from '../../deploy/inventory.ts';
import { type Collection, type Desired, inCollections } from '../../deploy/model.ts';
import { isStockCrd } from '../../deploy/own-crds.ts';
import type { Cluster } from '../../kube/cluster.ts';

async function liveObjects(cluster: Cluster, group: Collection): Promise<KubeObject[]> {
  const [{ ref }] = group;
  if (!(await cluster.discovery.find(ref))) return [];
  const { apiVersion, kind, namespace } = ref;
  if (!sameKind(ref, CRD)) return cluster.list({ apiVersion, kind }, { namespace });
  const crds = await Promise.all(group.map(({ ref: { name } }) => cluster.get({ ...CRD, name })));
  // A repo that declares one of our CRDs replaces a stand-in, and changes nobody's schema.
  return crds.flatMap((crd) => (crd && !isStockCrd(crd) ? [crd] : []));
}

/** What was last applied, as the inventory recorded it; and for an object with no record, what is live. */
export async function lastApplied(cluster: Cluster, inventory: Inventory, desired: Desired[]): Promise<Baseline> {
  const baseline = new Map<string, Previous>();
  for (const [id, { memo }] of inventory.entries) if (memo) baseline.set(id, memo as Previous);
  const unrecorded = desired.filter(({ id, memo }) => memo && !baseline.has(id));
  const wanted = new Set(unrecorded.map(({ id }) => id));

  for (const object of (
    await Promise.all(inCollections(unrecorded).map((group) => liveObjects(cluster, group)))
  ).flat()) {
    if (wanted.has(idOf(refOf(object)))) baseline.set(idOf(refOf(object)), { object });
  }
  return baseline;
}
