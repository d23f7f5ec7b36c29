import { posix } from 'node:path';
import { sameKind } from '../api/builtin.ts';
import { CATALOG, TEMPLATE } from '../api/kinds.ts';
import { ANNOTATION } from '../api/names.ts';
import { idOf, type ObjectRef, type Unstructured } from '../api/object.ts';
import type { Raised } from '../checks/raised.ts';
import { checkUnlinked } from '../checks/unlinked.ts';
import { REPO_LINK } from '../config/payloads.ts';
import type { InventoryEntry } from '../deploy/entry.ts';
import type { Inventory } from '../deploy/inventory.ts';
import { inParallel } from '../deploy/model.ts';
import { ifUnreadable } from '../deploy/read.ts';
import type { Cluster } from '../kube/cluster.ts';
import { isTransient } from '../kube/errors.ts';
import { isStoredPackage, packagesIn } from '../olm/stored.ts';
import { isPayload, readStored } from '../records/payloads.ts';
import type { SyncContent } from './desired.ts';
import { recordIn, type SyncRecord } from './record.ts';

/** A payload that is gone or damaged must not keep the commit that drops it from being applied. */
async function storedObjects(cluster: Cluster, { namespace = '', name }: ObjectRef): Promise<Unstructured[]> {
  return readStored(cluster, namespace, name.replace(/0$/, '')).catch((error: unknown) => {
    if (isTransient(error)) throw error;
    return [];
  });
}

/** An inventory of an earlier release has no paths, but its templates and Catalogs still have their links. */
async function liveLinks(cluster: Cluster, entries: InventoryEntry[], stored: Unstructured[]): Promise<string[]> {
  const refs = entries.map(({ ref }) => ref).filter((ref) => sameKind(ref, TEMPLATE) || sameKind(ref, CATALOG));
  const live = await inParallel(refs, (ref) => cluster.getMetadata(ref).catch(ifUnreadable));
  const links = live.flatMap((object) =>
    Object.keys(JSON.parse(object?.metadata.annotations?.[ANNOTATION.payloads] ?? '{}')),
  );
  const ofBundles = packagesIn(stored.filter(isStoredPackage)).flatMap(({ bundles }) =>
    bundles.flatMap(({ image }) => image ?? []),
  );
  return [...links, ...ofBundles]
    .filter((link) => link.startsWith(REPO_LINK))
    .map((link) => posix.join('/', link.slice(REPO_LINK.length)).replace(/^\/|\/$/g, ''));
}

/** Finds the objects that this content would create from what was a payload in the commit in force. */
export async function unlinkedPayloads(
  cluster: Cluster,
  inventory: Inventory<SyncRecord>,
  { declared, desired }: SyncContent,
): Promise<Raised[]> {
  // The template may be in a file that cannot be read, and the commit is refused for that.
  if (declared.errors.length > 0) return [];
  const entries = inventory.declared();
  const created = [...declared.objects.values()].filter(({ id }) => !inventory.entries.has(id));
  if (created.length === 0 || !entries.some(({ ref }) => isPayload(ref))) return [];
  const wanted = new Set(desired.map(({ id }) => id));
  const gone = entries.filter(({ ref }) => isPayload(ref) && ref.name.endsWith('-0') && !wanted.has(idOf(ref)));
  const objects = (await inParallel(gone, ({ ref }) => storedObjects(cluster, ref))).flat();
  const paths = recordIn(inventory).payloadPaths ?? (await liveLinks(cluster, entries, objects));
  return checkUnlinked(created, declared, { paths, objects });
}
