import pMap from 'p-map';
import { CRD, sameKind } from '../../api/builtin.ts';
import type { ModuleReleaseMeta, PruneLimit } from '../../api/generated/types.ts';
import { GIT_SYNC, RELEASE, TEMPLATE } from '../../api/kinds.ts';
import { idOf, type KubeObject, type ObjectRef, refOf } from '../../api/object.ts';
import type { Previous } from '../../checks/baseline.ts';
import { fleetHolds, massDelete } from '../../checks/holds.ts';
import type { Inventory } from '../../deploy/inventory.ts';
import { CONCURRENCY } from '../../deploy/model.ts';
import { isOwnCrd } from '../../deploy/own-crds.ts';
import type { Doomed, Holds, PrunePolicy } from '../../deploy/prune.ts';
import type { Cluster } from '../../kube/cluster.ts';
import { isPayload } from '../../sources/payload-store.ts';
import { readPayloadUse, readUsage } from './usage.ts';

export interface HoldOptions {
  cluster: Cluster;
  inventory: Inventory;
  /** `none` when deleting everything is what was asked for. */
  limit: PruneLimit | 'none';
  /** Releases whose held channels still need their templates. */
  staying: ModuleReleaseMeta[];
  /** Keys, as `SyncHolds.keys` gave them, of the deletes that a person has approved. */
  approved: ReadonlySet<string>;
  claimant?: PrunePolicy['claimant'];
}

function isCatalogue(ref: ObjectRef): boolean {
  return sameKind(ref, RELEASE) || sameKind(ref, TEMPLATE);
}

/** Decides which of one pass's deletes wait. */
export class SyncHolds implements PrunePolicy {
  /** One for each held delete. It names the very object, and whether there is a danger of its own in deleting it. */
  readonly keys: string[] = [];
  /** Ids of the deletes that are held for a reason of their own, and not only for their number. */
  readonly dangerous = new Set<string>();
  readonly claimant: PrunePolicy['claimant'];

  constructor(private readonly options: HoldOptions) {
    this.claimant = options.claimant;
  }

  keep(live: KubeObject): string | undefined {
    return sameKind(live, CRD) && isOwnCrd(live.metadata.name) ? 'Sluice needs this CRD' : undefined;
  }

  async hold(doomed: Doomed[], guarded: Holds): Promise<Holds> {
    const objects = doomed.filter(({ ref }) => !isPayload(ref));
    const own = new Map([...(await this.heldByFleet(objects)), ...guarded]);
    const accident = this.accident(objects.length);
    const holds: Holds = new Map();
    for (const { id, live } of objects) {
      const reason = own.get(id) ?? accident;
      const key = `${id} ${live.metadata.uid} ${own.has(id)}`;
      if (!reason || this.options.approved.has(key)) continue;
      holds.set(id, reason);
      this.keys.push(key);
      if (own.has(id)) this.dangerous.add(id);
    }
    const going = new Set(objects.filter(({ id }) => !holds.has(id)).map(({ id }) => id));
    const payloads = doomed.filter(({ ref }) => isPayload(ref));
    const isUsed = await readPayloadUse(
      this.options.cluster,
      payloads.map(({ ref }) => ref),
      (owner) => !going.has(idOf(owner)),
    );
    for (const { id, ref } of payloads) if (isUsed(ref)) holds.set(id, 'it is in use');
    return holds;
  }

  private accident(deletes: number): string | undefined {
    const { inventory, limit } = this.options;
    const declared = inventory.declared().filter(({ ref }) => !isPayload(ref));
    const added = declared.filter(({ isNew }) => isNew).length;
    return limit === 'none' ? undefined : massDelete(deletes, declared.length - added, added, limit);
  }

  private async heldByFleet(doomed: Doomed[]): Promise<Holds> {
    const { cluster, inventory, staying } = this.options;
    // The metadata that the deployer has read does not show these kinds' specs.
    const whole = async ({ ref, live }: Doomed): Promise<KubeObject> =>
      ((isCatalogue(ref) || sameKind(ref, GIT_SYNC)) && (await cluster.get(refOf(live)))) || live;
    const objects = await pMap(doomed, whole, { concurrency: CONCURRENCY });
    const templates = doomed.filter(({ ref }) => sameKind(ref, TEMPLATE));
    const namespaces = new Set(templates.map(({ ref }) => ref.namespace));
    const live = (
      await Promise.all(Array.from(namespaces, (namespace) => cluster.list(RELEASE, { namespace })))
    ).flat();
    // Those that were spared, handed over or never ours.
    const others = live.filter((release) => !inventory.entries.has(idOf(refOf(release))));
    const declared = inventory.declared().flatMap(({ memo }) => (memo ? [(memo as Previous).object] : []));
    return fleetHolds(objects, await readUsage(cluster, doomed.map(({ ref }) => ref).filter(isCatalogue)), {
      objects: declared,
      releases: [...staying, ...others],
    });
  }
}
