import { CRD, isKind } from '../../api/builtin.ts';
import { groupBy } from '../../api/collections.ts';
import type { KubeObject } from '../../api/object.ts';
import { idOf, refOf } from '../../api/object.ts';
import type { Baseline, Previous } from '../../checks/baseline.ts';
import type { Inventory } from '../../deploy/inventory.ts';
import { collectionOf } from '../../deploy/live.ts';
import type { Desired } from '../../deploy/model.ts';
import { isStockCrd } from '../../deploy/own-crds.ts';
import type { Cluster } from '../../kube/cluster.ts';

async function liveObjects(cluster: Cluster, group: KubeObject[]): Promise<KubeObject[]> {
  const [sample] = group;
  if (!sample || !(await cluster.discovery.find(sample))) return [];
  const { apiVersion, kind, metadata } = sample;
  if (!isKind(sample, CRD)) return cluster.list({ apiVersion, kind }, { namespace: metadata.namespace });
  const crds = await Promise.all(group.map(({ metadata: { name } }) => cluster.get({ ...CRD, name })));
  // A repo that declares one of our CRDs replaces a stand-in, and changes nobody's schema.
  return crds.flatMap((crd) => (crd && !isStockCrd(crd) ? [crd] : []));
}

/** What was last applied, as the inventory recorded it; and for an object with no record, what is live. */
export async function lastApplied(cluster: Cluster, inventory: Inventory, desired: Desired[]): Promise<Baseline> {
  const baseline = new Map<string, Previous>();
  for (const [id, { memo }] of inventory.entries) if (memo) baseline.set(id, memo as Previous);
  const unrecorded = desired.filter(({ id, memo }) => memo && !baseline.has(id));
  const wanted = new Set(unrecorded.map(({ id }) => id));
  const groups = groupBy(
    unrecorded.map(({ object }) => object),
    (object) => collectionOf(refOf(object)),
  ).values();
  for (const object of (await Promise.all(Array.from(groups, (group) => liveObjects(cluster, group)))).flat()) {
    if (wanted.has(idOf(refOf(object)))) baseline.set(idOf(refOf(object)), { object });
  }
  return baseline;
}
