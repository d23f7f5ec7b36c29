import { sameKind } from '../api/builtin.ts';
import type { GitSync } from '../api/generated/types.ts';
import { GIT_SYNC, KYMA, RELEASE, ROLLOUT_POLICY, TEMPLATE } from '../api/kinds.ts';
import { ANNOTATION } from '../api/names.ts';
import { describe, idOf, keyOf, refOf } from '../api/object.ts';
import { ownerMark } from '../api/owner.ts';
import { redact } from '../base/redact.ts';
import { messageOf, sortedBy } from '../base/text.ts';
import { chainTo, dependenciesOf, finderOf } from '../checks/sync-order.ts';
import type { InventoryEntry } from '../deploy/entry.ts';
import { healthOfEach } from '../deploy/health.ts';
import type { Inventory } from '../deploy/inventory.ts';
import { isCustomResource } from '../health/custom-resources.ts';
import { type Health, progressing, worstOf } from '../health/model.ts';
import { isJudged } from '../health/rules.ts';
import type { Cluster } from '../kube/cluster.ts';
import { type Neighbours, whyLagging } from './dependencies.ts';
import type { Revision } from './revisions.ts';

/** One runtime's trouble says nothing about a commit, and the other kinds have no status. */
const UNJUDGED = [KYMA, RELEASE, TEMPLATE, ROLLOUT_POLICY];

/** The GitSyncs that this one has applied. */
export function childrenOf({ metadata }: GitSync, syncs: GitSync[]): GitSync[] {
  const mark = ownerMark(GIT_SYNC.kind, metadata.namespace, metadata.name);
  return syncs.filter((other) => other.metadata.annotations?.[ANNOTATION.owner] === mark);
}

/** The ids of the GitSyncs that cannot become healthy before the one with this key: itself, and those that wait for it. */
function waitingFor(key: string, candidates: GitSync[], syncs: GitSync[]): Set<string> {
  const awaited = (sync: GitSync): string[] => [
    ...dependenciesOf(sync),
    ...(sync.spec.wait ? childrenOf(sync, syncs).map(keyOf) : []),
  ];
  const find = finderOf(syncs);
  const waiting = candidates.filter((sync) => keyOf(sync) === key || chainTo(key, sync, find, awaited));
  return new Set(waiting.map((sync) => idOf(refOf(sync))));
}

/** An operator may quote a secret value in its status, even one that the object no longer has. */
function discreet(health: Health, { ref }: InventoryEntry, secrets: string[] | undefined): Health {
  if (health.state === 'ready' || !secrets) return health;
  const message = isCustomResource(ref)
    ? `${describe(ref)}: see its status, which may quote a secret`
    : redact(health.message, secrets);
  return { ...health, message };
}

/** How the objects that a sync has applied are doing. `key` is the sync's own `NAMESPACE/NAME`. */
export async function syncHealth(
  cluster: Cluster,
  inventory: Inventory,
  revision: Revision,
  key: string,
  neighbours: Neighbours,
): Promise<Health> {
  const { syncs } = neighbours;
  const declared = syncs.filter((sync) => revision.declared.objects.has(idOf(refOf(sync))));
  const [self, waiting] = [syncs.find((sync) => keyOf(sync) === key), waitingFor(key, declared, syncs)];
  const counts = (entry: InventoryEntry): boolean =>
    isJudged(entry) && !UNJUDGED.some((kind) => sameKind(kind, entry.ref)) && !waiting.has(idOf(entry.ref));
  const lagging = declared.flatMap((child) => {
    const why =
      self &&
      !waiting.has(idOf(refOf(child))) &&
      whyLagging({ sync: self, commit: revision.commit }, child, neighbours);
    return why ? [progressing(`GitSync ${keyOf(child)} ${why}`)] : [];
  });
  const entries = sortedBy(inventory.declared().filter(counts), ({ ref }) => describe(ref));
  const sealed = revision.declared.encrypted?.length ? revision.desired.filter(({ secrets }) => secrets) : [];
  const secretsOf = ({ ref }: InventoryEntry): string[] | undefined =>
    sealed.find((item) => item.ref.name === ref.name && sameKind(item.ref, ref))?.secrets;
  try {
    const each = await healthOfEach(cluster, entries);
    return worstOf([
      ...entries.map((entry, index) => discreet(each[index]?.health as Health, entry, secretsOf(entry))),
      ...lagging,
    ]);
  } catch (error) {
    return progressing(`its objects cannot be read (${messageOf(error)})`);
  }
}
