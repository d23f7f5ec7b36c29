import { sameKind, serviceAccountUser } from '../api/builtin.ts';
import type { GitSync } from '../api/generated/types.ts';
import { GIT_SYNC } from '../api/kinds.ts';
import { idOf, isDeleting, type ObjectRef } from '../api/object.ts';
import { parseOwner } from '../api/owner.ts';
import { canonicalJson } from '../base/hash.ts';
import { type Declared, declarationOf, isInventoried } from '../config/declared.ts';
import type { Claim, Claims } from '../deploy/deployment.ts';
import type { Inventory } from '../deploy/inventory.ts';
import { inParallel } from '../deploy/model.ts';
import { listReadable } from '../deploy/read.ts';
import type { Cluster } from '../kube/cluster.ts';
import { ignoring } from '../kube/errors.ts';
import { isPayload } from '../records/payloads.ts';
import { isSameRepository } from '../sources/git/address.ts';
import type { SyncContent } from './desired.ts';
import { ownerOf } from './syncer.ts';

/** Another GitSync, and what it declares now. `declared` is absent if its repository could not be read. */
interface Peer {
  sync: GitSync;
  declared?: Declared;
  /** The commit that is being applied makes this GitSync, or gives it another source. */
  isComing?: boolean;
}

/** Whether a GitSync can take over objects. */
export function mayClaim(sync: GitSync): boolean {
  return sync.spec.mode !== 'Detect' && !isDeleting(sync);
}

/** The inventory's objects that applying this content would drop. With no content, that is all of them. */
export function droppedBy(content: SyncContent | undefined, inventory: Inventory): ObjectRef[] {
  const payloads = new Set(content?.desired.filter(({ ref }) => isPayload(ref)).map(({ id }) => id));
  return [...inventory.entries].flatMap(([id, { ref }]) => {
    const declaration = content && declarationOf(content.declared, ref);
    return payloads.has(id) || (declaration && isInventoried(declaration)) ? [] : [ref];
  });
}

/** The other GitSyncs that applying this content creates or points elsewhere, as when one GitSync is split in two. */
export function comingPeers(content: SyncContent | undefined, inventory: Inventory, existing: GitSync[]): GitSync[] {
  const sourceOf = ({ metadata, spec }: GitSync): string =>
    canonicalJson([metadata.namespace, metadata.name, spec.url, spec.ref ?? {}, spec.path ?? '', spec.targetNamespace]);
  const known = new Set(existing.map(sourceOf));
  return (content?.desired ?? [])
    .filter(({ id, hash, ref }) => sameKind(ref, GIT_SYNC) && inventory.entries.get(id)?.hash !== hash)
    .map(({ object }) => object as GitSync)
    .filter((sync) => !known.has(sourceOf(sync)) && isPeerOf(inventory, sync));
}

function isPeerOf({ owner }: Inventory, sync: GitSync): boolean {
  return ownerOf(sync.metadata.namespace, sync.metadata.name) !== owner && mayClaim(sync);
}

/** A peer that runs as a service account has no claim to what it could not apply. */
async function mayApply(cluster: Cluster, { metadata, spec }: GitSync, ref: ObjectRef): Promise<boolean> {
  if (!spec.serviceAccountName) return true;
  const served = await cluster.discovery.findAnyVersion(ref);
  const actor = cluster.actingAs(serviceAccountUser(metadata.namespace, spec.serviceAccountName));
  return served !== undefined && actor.mayApply({ ...ref, apiVersion: served.apiVersion });
}

/**
 * Finds the dropped objects that have moved to a peer. A peer that cannot be read has an uncertain claim to each of them,
 * but only if it follows the same repository and is not suspended.
 */
export async function claimsOn(cluster: Cluster, url: string, dropped: ObjectRef[], peers: Peer[]): Promise<Claims> {
  const claims = new Map<string, Claim>();
  for (const { sync: peer, declared, isComing } of peers) {
    const owner = ownerOf(peer.metadata.namespace, peer.metadata.name);
    const mayHaveMoved = isSameRepository(peer.spec.url, url) && !peer.spec.suspend;
    const unclaimed = dropped.filter((ref) => !claims.has(idOf(ref)));
    await inParallel(unclaimed, async (ref) => {
      const isCertain = declared !== undefined && declarationOf(declared, ref) !== undefined;
      const isUnknown = mayHaveMoved && (!declared || declared.hasBlindSpot || declared.mayBeBroken(ref.name));
      if (!isCertain && !isUnknown) return;
      // If the rights check fails, the claim is uncertain, which stops only this delete.
      const isAllowed = await mayApply(cluster, peer, ref).catch(() => undefined);
      if (isAllowed !== false) claims.set(idOf(ref), { owner, isComing, isCertain: isCertain && isAllowed === true });
    });
  }
  return claims;
}

/** How a command, which has no agent's sessions, reads the other GitSyncs of its repository. */
export interface Siblings {
  /** The repository's address as the cluster's GitSyncs have it. */
  url: string;
  /** Undefined if the peer's content cannot be read. */
  read(peer: GitSync): Promise<Declared | undefined>;
  /** Leaves out the peers that the change cannot reach. */
  isAffected?(peer: GitSync): boolean;
}

/** The claims that the agent would find in this repository. Other repositories claim through their inventories. */
export async function siblingClaims(
  cluster: Cluster,
  inventory: Inventory,
  content: SyncContent,
  { url, read, isAffected = () => true }: Siblings,
): Promise<Claims | undefined> {
  const dropped = droppedBy(content, inventory);
  if (dropped.length === 0 || !(await cluster.discovery.find(GIT_SYNC))) return undefined;
  const syncs =
    (await cluster.list(GIT_SYNC).catch(ignoring(403))) ??
    ((await listReadable(cluster, GIT_SYNC, { namespace: parseOwner(inventory.owner).namespace })) as GitSync[]);
  const peers: Peer[] = [];
  for (const sync of [...comingPeers(content, inventory, syncs), ...syncs])
    if (isPeerOf(inventory, sync) && isSameRepository(sync.spec.url, url) && isAffected(sync))
      peers.push({ sync, declared: await read(sync) });
  return claimsOn(cluster, url, dropped, peers);
}
