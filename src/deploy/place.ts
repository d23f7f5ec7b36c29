import { CRD, crdsIn, definedKind, sameKind } from '../api/builtin.ts';
import { groupKind } from '../api/object.ts';
import { messageOf } from '../base/text.ts';
import { isCustomResource } from '../health/custom-resources.ts';
import { ApiError } from '../kube/errors.ts';
import { withKnownHash } from './aliases.ts';
import {
  type Collection,
  type Desired,
  failureOf,
  inCollections,
  inNamespace,
  isNeverApplied,
  type Result,
} from './model.ts';
import type { Target } from './target.ts';

export interface Placed {
  objects: Map<string, Desired>;
  /** The same objects. */
  collections: Collection[];
  failures: Result[];
  /** Kinds whose scope is unknown. A declared object of such a kind may match any entry of that kind, in any group. */
  unknownKinds: ReadonlySet<string>;
}

/** An aggregated API that is down must not stop the objects of other kinds. */
function ifKindIsDown(error: unknown): ApiError {
  if (error instanceof ApiError && error.code >= 500) return error;
  throw error;
}

/** For each collection, whether its kind has a namespace. Only the cluster, or a CRD that comes along, knows. */
function scopesOf({ cluster, kinds }: Target, collections: Collection[]): Promise<(boolean | ApiError | undefined)[]> {
  const crds = crdsIn(
    collections.flatMap((group) => (sameKind(group[0].ref, CRD) ? group.map(({ object }) => object) : [])),
  );
  const declared = new Map(crds.map((crd) => [definedKind(crd), crd.spec.scope === 'Namespaced']));
  return Promise.all(
    collections.map(
      ([{ ref }]) =>
        declared.get(groupKind(ref)) ??
        cluster.discovery.find(ref).then((found) => found?.namespaced ?? kinds(ref)?.isNamespaced, ifKindIsDown),
    ),
  );
}

function unplaced(item: Desired, error: ApiError | undefined): Result[] {
  const { apiVersion, kind } = item.ref;
  if (error) return [failureOf(item, `the API ${apiVersion} does not answer: ${messageOf(error)}`, error)];
  if (isNeverApplied(item)) return [];
  const advice = isCustomResource(item.ref)
    ? 'install its CRD, or declare it too'
    : 'its Kubernetes version lacks this API';
  return [failureOf(item, `the cluster does not serve ${kind} in ${apiVersion}: ${advice}`)];
}

/** Gives each object its final namespace, id and hash, and fails duplicates and kinds that are not served. */
export async function place(target: Target, desired: Desired[]): Promise<Placed> {
  const given = inCollections(desired);
  const scopes = await scopesOf(target, given);
  const [objects, failures, unknownKinds] = [new Map<string, Desired>(), [] as Result[], new Set<string>()];
  function isFirst(item: Desired): boolean {
    const isTaken = objects.has(item.id);
    if (isTaken) failures.push(failureOf(item, 'it is declared twice'));
    else objects.set(item.id, item);
    return !isTaken;
  }
  const groups = given.map((group, index) => {
    const [{ ref }, scope] = [group[0], scopes[index]];
    const namespace = scope ? ref.namespace || target.defaultNamespace : undefined;
    if (typeof scope === 'boolean')
      return (namespace === ref.namespace ? group : group.map((item) => inNamespace(item, namespace)))
        .map((item) => (item.aliases ? withKnownHash(item, target.inventory.entries.get(item.id)) : item))
        .filter(isFirst);
    failures.push(...group.flatMap((item) => unplaced(item, scope)));
    unknownKinds.add(ref.kind);
    return [];
  });
  const collections = groups.filter((group): group is Collection => group.length > 0);
  return { objects, collections, failures, unknownKinds };
}
