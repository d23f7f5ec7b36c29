import { CLUSTER_SCOPED, type Crd, definedKind } from '../api/builtin.ts';
import { groupKind, type TypeMeta } from '../api/object.ts';

/** Tells, with no cluster to ask, whether a kind is namespaced. A kind that nothing defines is taken to be. */
export function offlineScope(crds: Crd[]): (type: TypeMeta) => boolean {
  const defined = crds.filter((crd) => crd.spec.scope === 'Cluster').map(definedKind);
  const clusterWide = new Set([...CLUSTER_SCOPED, ...defined]);
  return (type) => !clusterWide.has(groupKind(type));
}
