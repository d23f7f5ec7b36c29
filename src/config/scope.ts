import { CLUSTER_SCOPED, type Crd, definedKind } from '../api/builtin.ts';

/** Tells, with no cluster to ask, whether a `groupKind` is namespaced. A kind that nothing defines is taken to be. */
export function offlineScope(crds: Crd[]): (kind: string) => boolean {
  const defined = crds.filter((crd) => crd.spec.scope === 'Cluster').map(definedKind);
  const clusterWide = new Set([...CLUSTER_SCOPED, ...defined]);
  return (kind) => !clusterWide.has(kind);
}
