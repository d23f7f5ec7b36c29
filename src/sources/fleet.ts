import type { Kyma } from '../api/generated/types.ts';
import { KYMA } from '../api/kinds.ts';
import type { Cluster } from '../kube/cluster.ts';
import { snapshotOf } from '../preview/snapshot.ts';

/** The Kymas of every namespace. A cluster that lacks their CRD has none. */
export async function listFleet(cluster: Cluster): Promise<Kyma[]> {
  const kymas: Kyma[] = [];
  if (!(await cluster.discovery.find(KYMA))) return kymas;
  for await (const { items } of cluster.pages(KYMA, {})) kymas.push(...items.map(snapshotOf));
  return kymas;
}
