import { CRD, sameKind } from '../api/builtin.ts';
import type { ModuleReleaseMeta } from '../api/generated/types.ts';
import { APP, GIT_SYNC, RELEASE, TEMPLATE } from '../api/kinds.ts';
import { idOf, type KubeObject, type ObjectRef, refOf } from '../api/object.ts';
import type { Previous } from '../checks/baseline.ts';
import { type Deletes, holdsOf } from '../checks/holds.ts';
import { isOwnCrd } from '../crd/own.ts';
import type { Candidate, PrunePolicy } from '../deploy/deployment.ts';
import type { Inventory } from '../deploy/inventory.ts';
import { inParallel } from '../deploy/model.ts';
import type { Cluster } from '../kube/cluster.ts';
import { isPayload } from '../records/payloads.ts';
import { namespacesOf, readPayloadUse, readUsage } from './usage.ts';

function isCatalogue(ref: ObjectRef): boolean {
  return sameKind(ref, RELEASE) || sameKind(ref, TEMPLATE);
}

/** The releases in a dropped template's namespace that the inventory does not list. */
async function otherReleases(
  cluster: Cluster,
  dropped: ObjectRef[],
  inventory: Inventory,
): Promise<ModuleReleaseMeta[]> {
  const namespaces = namespacesOf(dropped.filter((ref) => sameKind(ref, TEMPLATE)));
  const live = await Promise.all(Array.from(namespaces, (namespace) => cluster.list(RELEASE, { namespace })));
  return live.flat().filter((release) => !inventory.entries.has(idOf(refOf(release))));
}

/** Decides which of one pass's deletes wait. `staying` are the releases whose held channels still need their templates. */
export function prunePolicy(
  cluster: Cluster,
  limit: Deletes['limit'],
  staying: ModuleReleaseMeta[],
  holdsAll?: string,
): PrunePolicy {
  // The metadata that the deployer has read does not show these kinds' specs.
  const whole = async ({ ref, live }: Candidate): Promise<KubeObject> =>
    ((isCatalogue(ref) || sameKind(ref, GIT_SYNC) || sameKind(ref, APP)) && (await cluster.get(refOf(live)))) || live;
  return {
    keep: (live) => (sameKind(live, CRD) && isOwnCrd(live.metadata.name) ? 'Sluice needs this CRD' : undefined),
    isDerived: isPayload,
    async stillNeeded(payloads, going) {
      const refs = payloads.map(({ ref }) => ref);
      const isUsed = await readPayloadUse(cluster, refs, (owner) => !going.has(idOf(owner)));
      return new Set(refs.filter(isUsed).map(idOf));
    },
    async holds(candidates, inventory, unread) {
      const dropped = candidates.map(({ ref }) => ref);
      const declared = inventory.declared().filter(({ ref }) => !isPayload(ref));
      const added = declared.filter(({ isNew }) => isNew).length;
      const { own, all } = holdsOf({
        objects: await inParallel(candidates, whole),
        unread,
        kept: declared.length - added,
        added,
        limit,
        usage: await readUsage(cluster, dropped.filter(isCatalogue)),
        staying: {
          objects: declared.flatMap(({ memo }) => (memo ? [(memo as Previous).object] : [])),
          releases: [...staying, ...(await otherReleases(cluster, dropped, inventory))],
        },
      });
      return { own, all: holdsAll ?? all };
    },
  };
}
