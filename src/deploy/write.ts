import { groupKind, isDeleting, type KubeObject, withMetadata } from '../api/object.ts';
import { markOn, parseOwner } from '../api/owner.ts';
import { valueAt, withValue } from '../base/fields.ts';
import { listSome } from '../base/text.ts';
import { NotYetError } from '../kube/errors.ts';
import { ignoredPaths, placeholdersIn } from '../marks/sendable.ts';
import {
  adopted,
  isCreator,
  isEarlierApply,
  overlaid,
  staleFields,
  takenOver,
  whyUnsubstituted,
  withoutEarlierApplies,
} from './adopt.ts';
import { asChanges, describeChanges, differencesOf } from './changes.ts';
import { nextConflict, whyInConflict } from './conflicts.ts';
import type { Deployment } from './deployment.ts';
import type { Outdated } from './drift.ts';
import type { InventoryEntry } from './entry.ts';
import { isAppliedByKlm, isOurApply, type Keys } from './fields.ts';
import { isJob, TTL, withoutTtl } from './jobs.ts';
import { liveStateOf } from './live.ts';
import type { Desired, Result } from './model.ts';
import { leaving, prepared, withKappLabels } from './prepare.ts';
import { applyWithRepairs, repairFor, tidied } from './repair.ts';
import { BEING_DELETED, immutableFields, recreate, whyNotReplaced } from './replace.ts';
import { hasLostReplicas, REPLICAS, Replicas } from './replicas.ts';

/** The server copies the pod template's labels to an object of these kinds that has no labels. */
const DEFAULTS_LABELS = new Set(['Job.batch', 'ReplicationController']);

/** What a write did, and the resulting object if the server returned one. */
export interface Written {
  result?: Result;
  object?: KubeObject;
}

interface Change extends Outdated {
  live: KubeObject;
  /** The Job's TTL stays as it is for now. */
  keepsTtl?: boolean;
}

/** Creates, updates, adopts or replaces one object, and notes it in the inventory. */
export class Writer {
  private readonly replicas: Replicas;

  constructor(private readonly deployment: Deployment) {
    this.replicas = new Replicas(deployment.cluster, deployment.objects);
  }

  async create(desired: Desired): Promise<Written> {
    const { writes } = this.deployment;
    ignoredPaths(desired.object, desired.marks?.ignore);
    const body = withoutTtl(this.marked(desired));
    const lacksLabels =
      DEFAULTS_LABELS.has(groupKind(body)) && !Object.keys(desired.object.metadata.labels ?? {}).length;
    const first = await writes.apply(lacksLabels ? withValue(body, ['metadata', 'labels'], undefined) : body);
    const object =
      lacksLabels && !writes.isDryRun
        ? await writes.apply(withValue(body, ['metadata', 'uid'], first?.metadata.uid))
        : first;
    this.note(desired, object, { isAutoscaled: undefined, contest: undefined, refusedReplacement: undefined });
    return { object, result: { id: desired.id, ref: desired.ref, action: 'created' } };
  }

  async replace(desired: Desired, live: KubeObject, message: string): Promise<Written> {
    const next = { ...desired, object: await this.replicas.keepingCount(desired.object, live) };
    const created = await recreate(this.deployment, next, live, () => this.create(next));
    return { ...created, result: { id: desired.id, ref: desired.ref, action: 'replaced', message } };
  }

  async update(change: Change): Promise<Written> {
    const { desired, live, marks } = change;
    if (isDeleting(live)) throw new NotYetError(BEING_DELETED);
    const wasApplied = markOn(live) ?? this.deployment.inventory.entries.get(desired.id)?.fields;
    const isNew = wasApplied === undefined || isAppliedByKlm(live);
    const { body, isAutoscaled } = await this.bodyFor(change, isNew);
    try {
      return await (isNew ? this.adopt(change, body, isAutoscaled) : this.edit(change, body, isAutoscaled));
    } catch (error) {
      const fields = immutableFields(error);
      if (fields.length === 0) throw error;
      const refusal = await whyNotReplaced(this.deployment, fields, live, body, marks?.mayReplace);
      if (refusal) throw new Error(refusal);
      return this.replace(
        desired,
        live,
        `${listSome(fields, 3)} cannot be changed, so it is deleted and created again`,
      );
    }
  }

  private marked(desired: Desired, live?: KubeObject): KubeObject {
    const { inventory, options } = this.deployment;
    return withMetadata(prepared(desired, inventory.owner), { annotations: options.annotate?.(desired, live) });
  }

  /** The declaration, with the live values of the fields that are left to others. */
  private async bodyFor(
    { desired, live, marks, keepsTtl }: Change,
    isNew: boolean,
  ): Promise<{ body: KubeObject; isAutoscaled?: true }> {
    const declared = withKappLabels(this.marked(desired, live), live);
    const replaced = live.metadata.managedFields?.filter(
      (entry) => isOurApply(entry) || (isNew && isEarlierApply(entry)),
    );
    const isAutoscaled = (await this.replicas.isAutoscaled(declared, live)) || undefined;
    const left = [
      ...ignoredPaths(declared, marks?.ignore),
      ...placeholdersIn(desired.object),
      ...(isAutoscaled || hasLostReplicas(declared, replaced) ? [REPLICAS] : []),
      ...(keepsTtl ? [TTL] : []),
    ];
    const absent = (desired.generated ?? []).filter((path) => valueAt(live, path) === undefined);
    const body = absent.reduce(
      (sent, path) => withValue(sent, path, valueAt(declared, path)),
      leaving(declared, isNew ? withoutEarlierApplies(live) : live, left),
    );
    // Preconditions: copied live values must not overwrite newer ones, and a deleted Job must not be recreated.
    const guard = left.length > 0 ? 'resourceVersion' : isJob(live) && 'uid';
    return { body: guard ? withValue(body, ['metadata', guard], live.metadata[guard]) : body, isAutoscaled };
  }

  private async edit(
    { desired, live, state, isCurrent }: Change,
    body: KubeObject,
    isAutoscaled?: true,
  ): Promise<Written> {
    const { inventory, clock, writes } = this.deployment;
    const { id, ref } = desired;
    const isSet = (path: string[]): boolean => [undefined, valueAt(live, path)].includes(valueAt(body, path));
    if (isCurrent && isSet(REPLICAS) && isSet(TTL)) {
      inventory.amend(id, { isAutoscaled });
      return { object: live };
    }
    const entry = inventory.entries.get(id);
    const isRepair = entry?.fields !== undefined && state?.hash === desired.hash;
    const contest = isRepair ? nextConflict(live, body, entry.contest, clock.now()) : undefined;
    const message = whyInConflict(contest);
    const contested: Result | undefined = message ? { id, ref, action: 'contested', message } : undefined;
    if (contest && contest === entry?.contest) return { result: contested, object: live };
    const applied = await applyWithRepairs(writes, body, live);
    const object = applied && (await tidied(this.deployment, writes, body, applied));
    this.note(desired, object, { isAutoscaled, contest, ...this.takenFrom(desired, live) });
    const fields = asChanges(differencesOf(live, object ?? overlaid(live, body)), desired.secrets);
    // Report no repair if another manager only took over an ignored field, or a Job only got its TTL.
    const isQuiet = isRepair && (isCurrent ? isSet(REPLICAS) : fields.length === 0);
    return {
      object,
      result: contested ?? (isQuiet ? undefined : { id, ref, action: isRepair ? 'repaired' : 'updated', fields }),
    };
  }

  private async adopt({ desired, live }: Change, body: KubeObject, isAutoscaled?: true): Promise<Written> {
    const { writes } = this.deployment;
    const stale = staleFields(live, body);
    const predicted = await adopted(writes, live, body, stale).catch((error: unknown) =>
      repairFor(error, live, body) ? overlaid(live, body) : Promise.reject(error),
    );
    const held = this.holdOf(desired, live, whyUnsubstituted(live, differencesOf(live, predicted)));
    if (held) return { result: held };
    const applied = writes.isDryRun ? predicted : await this.takeOver(live, body, stale);
    const object = applied && (await tidied(this.deployment, writes, body, applied));
    this.note(desired, object, { isAutoscaled });
    const fields = asChanges(differencesOf(live, object ?? predicted), desired.secrets);
    return {
      object,
      result: { id: desired.id, ref: desired.ref, action: 'adopt', fields, message: describeChanges(fields) },
    };
  }

  private async takeOver(live: KubeObject, body: KubeObject, stale: Keys[]): Promise<KubeObject | undefined> {
    const { writes } = this.deployment;
    if (!live.metadata.managedFields?.some((entry) => isEarlierApply(entry) || isCreator(entry)))
      return applyWithRepairs(writes, body, live);
    const taken = (await writes.patch(live, { '/metadata/managedFields': takenOver(live, body, stale) })) ?? live;
    const resourceVersion = body.metadata.resourceVersion && taken.metadata.resourceVersion;
    return applyWithRepairs(writes, withValue(body, ['metadata', 'resourceVersion'], resourceVersion), taken);
  }

  private holdOf({ id, ref }: Desired, live: KubeObject, message: string | undefined): Result | undefined {
    const [{ approved }, key] = [this.deployment.options, `${id} ${live.metadata.uid} adopt`];
    if (!message || approved?.has(key)) return undefined;
    return approved
      ? { id, ref, action: 'held', message, hold: { key, isDangerous: true } }
      : { id, ref, action: 'failed', message };
  }

  /** Records a previous owner of another kind, whose inventory may be where this owner cannot read it. */
  private takenFrom({ isShared }: Desired, live: KubeObject): Pick<InventoryEntry, 'takenFrom'> {
    const [{ inventory, ownership }, owner] = [this.deployment, markOn(live)];
    const isOtherKind = owner && parseOwner(owner).kind !== parseOwner(inventory.owner).kind;
    return isOtherKind && (ownership === 'shared' || isShared) ? { takenFrom: owner } : {};
  }

  private note(
    { id, ref, hash, memo }: Desired,
    object: KubeObject | undefined,
    change: Partial<InventoryEntry>,
  ): void {
    const { inventory, kinds, writes } = this.deployment;
    if (object && !writes.isDryRun)
      inventory.amend(id, {
        ref,
        hash,
        fields: liveStateOf(object, kinds).fields,
        memo,
        isInherited: undefined,
        ...change,
      });
    else inventory.amend(id, { memo });
  }
}
