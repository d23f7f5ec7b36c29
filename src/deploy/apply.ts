import pMap from 'p-map';
import { CRD, definedKind, isKind, NAMESPACE } from '../api/builtin.ts';
import { groupBy } from '../api/collections.ts';
import { describe, groupKind, idOf, type KubeObject, type ObjectRef, refOf } from '../api/object.ts';
import { messageOf } from '../api/text.ts';
import { sleep, systemClock } from '../kube/clock.ts';
import { hasCode, UnreachableError } from '../kube/errors.ts';
import { awaitEstablished } from './crds.ts';
import { collectionOf, type LiveState, liveStateOf } from './live.ts';
import { CONCURRENCY, type Desired, type Result } from './model.ts';
import { inStages } from './order.ts';
import { prepared, refusalOf } from './prepare.ts';
import type { Target } from './target.ts';

interface Outdated {
  desired: Desired;
  live: LiveState | undefined;
}

/** The server keeps checking objects against a CRD's old schema for a moment after the CRD has changed. */
const SCHEMA_SETTLES_MS = 2000;

/** Brings objects to their desired state, stage by stage. A rejected object stops only those that need it. */
export class Applier {
  private readonly results: Result[] = [];
  private readonly unmet = new Map<string, ObjectRef>();
  /** For each kind whose CRD is among the objects: the CRD's id, and when it was written. */
  private readonly crds = new Map<string, { id: string; writtenAt?: number }>();
  /** Once the cluster is unreachable, the remaining objects do not each wait for a timeout. */
  private lostContact?: Error;

  constructor(private readonly target: Target) {}

  async apply(objects: Desired[], failures: Result[]): Promise<Result[]> {
    for (const failure of failures) this.note(failure);
    for (const { id, object } of objects) if (isKind(object, CRD)) this.crds.set(definedKind(object), { id });
    for (const stage of inStages(objects, ({ object }) => object)) {
      const ready = this.unmet.size > 0 ? stage.filter((desired) => this.hasWhatItNeeds(desired)) : stage;
      const collections = groupBy(ready, ({ object }) => collectionOf(refOf(object))).values();
      const outdated = await pMap(collections, (group) => this.outdated(group), { concurrency: CONCURRENCY });
      await pMap(outdated.flat(), (item) => this.write(item), { concurrency: CONCURRENCY, stopOnError: false }).catch(
        (error: AggregateError) => {
          throw error.errors[0];
        },
      );
    }
    return this.results;
  }

  private note(result: Result): void {
    this.results.push(result);
    if (result.action === 'failed' || result.action === 'skipped') this.unmet.set(result.id, result.ref);
  }

  private hasWhatItNeeds({ id, object, needs = [] }: Desired): boolean {
    const namespace = idOf({ ...NAMESPACE, name: object.metadata.namespace ?? '' });
    const lacking = [...needs, namespace, this.crds.get(groupKind(object))?.id]
      .map((need) => this.unmet.get(need ?? ''))
      .find(Boolean);
    if (lacking) this.note({ id, ref: refOf(object), action: 'skipped', message: `it needs ${describe(lacking)}` });
    return !lacking;
  }

  private async outdated(group: Desired[]): Promise<Outdated[]> {
    const { live, inventory } = this.target;
    try {
      const find = await live.collection(refOf((group[0] as Desired).object));
      return group.flatMap((desired) => {
        const state = find(desired.object.metadata.name);
        const isCurrent =
          state?.hash === desired.hash &&
          !state.isDeleting &&
          state.fields === inventory.entries.get(desired.id)?.fields;
        return isCurrent ? [] : [{ desired, live: state }];
      });
    } catch (error) {
      if (error instanceof UnreachableError) throw error;
      for (const { id, object } of group)
        this.note({ id, ref: refOf(object), action: 'failed', message: messageOf(error) });
      return [];
    }
  }

  private async write({ desired, live }: Outdated): Promise<void> {
    const { inventory, signal } = this.target;
    const { id, object, memo, hash } = desired;
    const ref = refOf(object);
    signal.throwIfAborted();
    if (this.lostContact) throw this.lostContact;
    try {
      if (live?.isDeleting) throw new Error('it is being deleted, and will be made again once it is gone');
      const written = await this.send(prepared(desired, inventory.owner));
      const wasApplied = inventory.entries.get(id)?.fields !== undefined;
      this.target.live.wrote(written);
      inventory.set(id, { ref, fields: liveStateOf(written).fields, memo });
      const changed = wasApplied && live?.hash === hash ? 'repaired' : 'updated';
      this.note({ id, ref, action: live ? changed : 'created' });
    } catch (error) {
      if (error instanceof UnreachableError) this.lostContact = error;
      if (this.lostContact) throw this.lostContact;
      this.note({ id, ref, action: 'failed', message: refusalOf(object, error) });
    }
  }

  private async send(object: KubeObject): Promise<KubeObject> {
    const { cluster } = this.target;
    const written = await cluster.apply(object).catch(async (error: unknown) => {
      const isSettling = Date.now() - (this.crds.get(groupKind(object))?.writtenAt ?? 0) < SCHEMA_SETTLES_MS;
      if (!isSettling || !hasCode(error, 400, 404, 422, 500)) throw error;
      await sleep(systemClock, 200);
      return this.send(object);
    });
    if (!isKind(written, CRD)) return written;
    await awaitEstablished(cluster, written);
    this.crds.set(definedKind(written), { id: idOf(refOf(written)), writtenAt: Date.now() });
    return written;
  }
}
