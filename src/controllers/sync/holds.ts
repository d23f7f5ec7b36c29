import { CRD, sameKind } from '../../api/builtin.ts';
import { hashOf } from '../../api/hash.ts';
import { MANIFEST } from '../../api/kinds.ts';
import { massDelete } from '../../checks/holds.ts';
import { isOwnCrd } from '../../deploy/own-crds.ts';
import type { Doomed, Holds, PrunePolicy } from '../../deploy/prune.ts';
import type { Cluster } from '../../kube/cluster.ts';
import { isPayload, payloadPrefix } from '../../sources/payload-store.ts';

/** Decides which of one pass's deletes wait. */
export class SyncHolds implements PrunePolicy {
  /** Names exactly the held objects, so that approving it releases no other set. Absent when nothing is held. */
  id?: string;

  constructor(
    private readonly cluster: Cluster,
    private readonly declaredCount: number,
    private readonly approved: string | undefined,
  ) {}

  keep(live: Doomed['live']): string | undefined {
    return sameKind(live, CRD) && isOwnCrd(live.metadata.name) ? 'Sluice needs this CRD' : undefined;
  }

  async hold(doomed: Doomed[], holds: Holds): Promise<Holds> {
    const objects = doomed.filter(({ ref }) => !isPayload(ref));
    const accident = massDelete(objects.length, this.declaredCount, 0);
    if (accident) for (const { id } of objects) holds.set(id, accident);
    const id = hashOf(
      objects
        .filter(({ id }) => holds.has(id))
        .map(({ id, live }) => `${id} ${live.metadata.uid}`)
        .sort(),
    ).slice(0, 12);
    if (id === this.approved) holds.clear();
    if (holds.size > 0) this.id = id;
    for (const payload of await this.neededPayloads(
      doomed.filter(({ ref }) => isPayload(ref)),
      holds.size > 0,
    ))
      holds.set(payload.id, 'it is in use');
    return holds;
  }

  private async neededPayloads(payloads: Doomed[], isAnythingHeld: boolean): Promise<Doomed[]> {
    // A held template may link to any of them.
    if (isAnythingHeld) return payloads;
    const prefixes = new Set<string>();
    for (const namespace of new Set(payloads.map(({ ref }) => ref.namespace))) {
      for await (const { items } of this.cluster.pages(MANIFEST, { namespace })) {
        for (const { spec } of items) prefixes.add(payloadPrefix(String(spec?.install.source.digest)));
      }
    }
    return payloads.filter(({ ref }) => prefixes.has(ref.name.replace(/\d+$/, '')));
  }
}
