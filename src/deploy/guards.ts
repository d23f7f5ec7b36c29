import { CRD, sameKind } from '../api/builtin.ts';
import { ANNOTATION } from '../api/names.ts';
import type { KubeObject } from '../api/object.ts';
import { idOf, isDeleting, refOf } from '../api/object.ts';
import { withValue } from '../base/fields.ts';
import { messageOf } from '../base/text.ts';
import type { Cluster } from '../kube/cluster.ts';
import { UnreachableError } from '../kube/errors.ts';
import { isMeantToGo, whyGuarded } from '../marks/deleting.ts';
import { objectsOf } from './crds.ts';
import { ownersOfData } from './dependents.ts';
import type { Candidate, Deployment, Holds } from './deployment.ts';
import { nodeFor, ourFields } from './fields.ts';
import { inParallel } from './model.ts';

/** Why a CRD must stay: it has objects besides those that are `going`, or nobody can tell. */
export async function whyInUse(cluster: Cluster, crd: string, going: ReadonlySet<string>): Promise<string | undefined> {
  try {
    for await (const object of objectsOf(cluster, crd)) {
      if (!going.has(idOf(refOf(object)))) return `it still has objects, such as ${object.metadata.name}`;
    }
    return undefined;
  } catch (error) {
    if (error instanceof UnreachableError) throw error;
    return `it may still have objects: ${messageOf(error)}`;
  }
}

/** Ignores a prune annotation that we applied and the declaration has since dropped, as that apply may have failed. */
function withoutStaleConsent({ id, live }: Candidate, { inventory }: Deployment): KubeObject {
  const path = ['metadata', 'annotations', ANNOTATION.prune];
  const isOurs = isMeantToGo(live) && nodeFor(ourFields(live), live, path);
  return isOurs && !inventory.entries.get(id)?.isMeantToGo ? withValue(live, path, undefined) : live;
}

/** `holds` are the deletes that need approval. `kept` are the ids of objects that stay even with approval. */
export async function guardsOf(
  deployment: Deployment,
  candidates: Candidate[],
): Promise<{ holds: Holds; kept: ReadonlySet<string> }> {
  const { cluster } = deployment;
  const present = candidates.filter(({ live }) => !isDeleting(live));
  const objects = present.map((candidate) => withoutStaleConsent(candidate, deployment));
  const [losses, holds, kept] = [await ownersOfData(deployment, objects), new Map<string, string>(), new Set<string>()];
  for (const object of objects) {
    const id = idOf(refOf(object));
    const loss = losses.get(id);
    const reason = loss?.isKept ? loss.reason : (whyGuarded(object) ?? loss?.reason);
    if (reason) holds.set(id, reason);
    if (loss?.isKept) kept.add(id);
  }
  const going = new Set(candidates.map(({ id }) => id).filter((id) => !holds.has(id)));
  const crds = present.filter(({ ref }) => sameKind(ref, CRD));
  await inParallel(crds, async ({ id, ref }) => {
    const reason = await whyInUse(cluster, ref.name, going);
    if (reason) holds.set(id, reason);
  });
  return { holds, kept };
}
