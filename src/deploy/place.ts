import { CRD, crdsIn, definedKind, sameKind } from '../api/builtin.ts';
import { groupKind } from '../api/object.ts';
import type { Cluster } from '../kube/cluster.ts';
import { type Collection, type Desired, inCollections, inNamespace, type Result } from './model.ts';
import { ownScope } from './own-crds.ts';

export interface Placed {
  /** By id. */
  objects: Map<string, Desired>;
  /** The same objects. */
  collections: Collection[];
  failures: Result[];
}

/** For each collection, whether its kind has a namespace. Only the cluster, or a CRD that comes along, knows. */
function scopesOf(cluster: Cluster, collections: Collection[]): Promise<(boolean | undefined)[]> {
  const crds = crdsIn(
    collections.flatMap((group) => (sameKind(group[0].ref, CRD) ? group.map(({ object }) => object) : [])),
  );
  const declared = new Map(crds.map((crd) => [definedKind(crd), crd.spec.scope === 'Namespaced']));
  return Promise.all(
    collections.map(
      async ([{ ref }]) =>
        declared.get(groupKind(ref)) ?? (await cluster.discovery.find(ref))?.namespaced ?? ownScope(ref),
    ),
  );
}

function failure({ id, ref }: Desired, message: string): Result {
  return { id, ref, action: 'failed', message };
}

/** Settles each object's identity. */
export async function place(cluster: Cluster, desired: Desired[], defaultNamespace: string): Promise<Placed> {
  const given = inCollections(desired);
  const scopes = await scopesOf(cluster, given);
  const [objects, failures] = [new Map<string, Desired>(), [] as Result[]];
  function isFirst(item: Desired): boolean {
    const isTaken = objects.has(item.id);
    if (isTaken) failures.push(failure(item, 'it is declared twice'));
    else objects.set(item.id, item);
    return !isTaken;
  }
  const groups = given.map((group, index) => {
    const { apiVersion, kind, namespace: named } = group[0].ref;
    const namespace = scopes[index] ? named || defaultNamespace : undefined;
    if (scopes[index] !== undefined)
      return (namespace === named ? group : group.map((item) => inNamespace(item, namespace))).filter(isFirst);
    const unserved = `the cluster does not serve ${kind} in ${apiVersion}: install its CRD, or declare it too`;
    failures.push(...group.map((item) => failure(item, unserved)));
    return [];
  });
  return { objects, collections: groups.filter((group): group is Collection => group.length > 0), failures };
}
