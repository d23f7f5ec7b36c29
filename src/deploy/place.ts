import { crdsIn, definedKind } from '../api/builtin.ts';
import { groupBy } from '../api/collections.ts';
import { groupKind, idOf, refOf, withNamespace } from '../api/object.ts';
import type { Cluster } from '../kube/cluster.ts';
import type { Desired, Result } from './model.ts';
import { ownScope } from './own-crds.ts';

export interface Placed {
  objects: Map<string, Desired>;
  failures: Result[];
}

function inNamespace(desired: Desired, namespace: string | undefined): Desired {
  const object = withNamespace(desired.object, namespace);
  return object === desired.object ? desired : { ...desired, object, id: idOf(refOf(object)) };
}

/** Settles each object's identity: only the cluster, or a CRD that comes along, knows whether its kind has a namespace. */
export async function place(cluster: Cluster, desired: Desired[], defaultNamespace: string): Promise<Placed> {
  const crds = crdsIn(desired.map(({ object }) => object));
  const declaredScopes = new Map(crds.map((crd) => [definedKind(crd), crd.spec.scope === 'Namespaced']));
  const placed: Placed = { objects: new Map(), failures: [] };
  const fail = ({ id, object }: Desired, message: string): unknown =>
    placed.failures.push({ id, ref: refOf(object), action: 'failed', message });
  const types = groupBy(desired, ({ object }) => `${object.kind} in ${object.apiVersion}`);
  await Promise.all(
    Array.from(types, async ([type, group]) => {
      const sample = (group[0] as Desired).object;
      const isNamespaced =
        declaredScopes.get(groupKind(sample)) ?? (await cluster.discovery.find(sample))?.namespaced ?? ownScope(sample);
      for (const item of group) {
        const settled = inNamespace(
          item,
          isNamespaced ? item.object.metadata.namespace || defaultNamespace : undefined,
        );
        if (isNamespaced === undefined)
          fail(item, `the cluster does not serve ${type}: install its CRD, or declare it too`);
        else if (placed.objects.has(settled.id)) fail(settled, 'it is declared twice');
        else placed.objects.set(settled.id, settled);
      }
    }),
  );
  return placed;
}
