import { CRD, sameKind } from '../api/builtin.ts';
import { ANNOTATION, LABEL } from '../api/names.ts';
import { describe, idOf, isDeleting, type KubeObject, refOf } from '../api/object.ts';
import { markOn } from '../api/owner.ts';
import { listSome, messageOf } from '../base/text.ts';
import { isCustomResource } from '../health/custom-resources.ts';
import type { Cluster } from '../kube/cluster.ts';
import { hasCode, ignoring, UnreachableError } from '../kube/errors.ts';
import { keepMarkOn, mayHoldData, whyGuarded } from '../marks/deleting.ts';
import { Blockers, isWaitedFor, refusalsBy } from './blockers.ts';
import type { Candidate, Deployment, Holds, PrunePolicy } from './deployment.ts';
import type { InventoryEntry } from './entry.ts';
import { guardsOf, whyInUse } from './guards.ts';
import { isJobWithRun } from './jobs.ts';
import { inStages, stageOf } from './kinds.ts';
import { failureOf, inParallel, type Result, resultsOf } from './model.ts';

/** A dropped object as it is now, under any version that is served. */
async function readDropped(cluster: Cluster, { ref, fields }: InventoryEntry): Promise<KubeObject | undefined> {
  const served = await cluster.discovery.findAnyVersion(ref);
  if (!served) return undefined;
  const current = { ...ref, apiVersion: served.apiVersion };
  // A 403 for an object that was never applied counts as absent: the apply failed for the same lack of rights.
  return (mayHoldData(ref) ? cluster.get(current) : cluster.getMetadata(current)).catch(
    ignoring(...(fields ? [] : [403])),
  );
}

/** Removes our owner annotation from an object, or sets it to the next owner. */
async function letGo({ cluster, writes }: Deployment, live: KubeObject, nextOwner?: string): Promise<void> {
  const metadata = {
    resourceVersion: live.metadata.resourceVersion,
    annotations: { [ANNOTATION.owner]: nextOwner ?? null },
    ...(!nextOwner && { labels: { [LABEL.deployed]: null } }),
  };
  if (!writes.isDryRun) await cluster.patch(refOf(live), { metadata }).catch(ignoring(404));
}

/** Releases an object that this owner must not delete, and returns the reason. Undefined if it may be deleted. */
async function releaseIfKept(
  deployment: Deployment,
  live: KubeObject,
  entry: InventoryEntry,
  listedBy: string | undefined,
): Promise<string | undefined> {
  const { inventory, options } = deployment;
  if (!inventory.owns(live)) return 'it no longer carries our mark';
  const claim = (listedBy ?? entry.takenFrom) ? undefined : options.prune?.claims?.get(idOf(entry.ref));
  if (claim && !claim.isCertain)
    throw new Error(`it may have moved to ${claim.owner}, which cannot be read now: mend or suspend that one`);
  const nextOwner = listedBy ?? entry.takenFrom ?? claim?.owner;
  const mark = keepMarkOn(live) ?? entry.keepMark;
  const reason =
    (nextOwner && `${nextOwner} declares it`) || (mark && `it is marked ${mark}`) || options.prune?.keep?.(live);
  if (reason) await letGo(deployment, live, nextOwner);
  return reason;
}

/** After this long, a person may approve a delete that is waiting for another delete. */
const PATIENCE_MS = 10 * 60_000;

const BEHIND_FAILURE = 'something else has failed, and may still need it';

/** Deletes the dropped objects. An entry leaves the inventory only once its object is gone or released. */
export class Pruner {
  private readonly results: Result[] = [];
  private readonly blockers: Blockers;
  private readonly policy: PrunePolicy;
  private own: Holds = new Map();
  private all?: string;
  private hasFailed: boolean;

  /** `failures` are the messages of what this deployment could not apply. */
  constructor(
    private readonly deployment: Deployment,
    private readonly failures: string[] = [],
  ) {
    this.policy = deployment.options.prune ?? {};
    this.blockers = new Blockers(deployment);
    this.hasFailed = failures.length > 0;
  }

  async prune(entries = this.deployment.inventory.dropped()): Promise<Result[]> {
    if (entries.length === 0) return [];
    const { inventory, kinds, options } = this.deployment;
    // `find` removes the entries of kept objects, and `guardsOf` still needs them, so copy the inventory first.
    const before = { ...this.deployment, inventory: inventory.draft() };
    const found = await this.find(entries);
    const { holds: guarded, kept } = await guardsOf(before, found);
    for (const candidate of found) if (kept.has(candidate.id)) await this.release(candidate, guarded.get(candidate.id));
    const rest = found.filter(({ id }) => !kept.has(id));
    const candidates = options.approved ? rest : await this.leaveGuarded(rest, guarded);
    const judged = candidates.filter(({ ref, live }) => !isDeleting(live) && !this.policy.isDerived?.(ref));
    const unread = resultsOf(this.results, 'failed').length;
    const { own = [], all } = (await this.policy.holds?.(judged, inventory, unread)) ?? {};
    Object.assign(this, { own: new Map([...own, ...guarded]), all });
    const derived = candidates.filter(({ ref }) => this.policy.isDerived?.(ref));
    const going = new Set(judged.filter((candidate) => !this.holdOn(candidate)).map(({ id }) => id));
    const needed = derived.length > 0 ? await this.policy.stillNeeded?.(derived, going) : undefined;
    const due = candidates.filter(({ id }) => !needed?.has(id));
    await this.noteApprovals(due);
    for (const stage of inStages(due, ({ ref }) => stageOf(ref, kinds)).reverse()) {
      const free: Candidate[] = [];
      for (const candidate of Blockers.inOrder(stage))
        if (await this.attempt(candidate, () => this.mayGo(candidate))) free.push(candidate);
      await inParallel(free, (candidate) => this.attempt(candidate, () => this.delete(candidate)));
    }
    return this.results;
  }

  private async attempt<T>(about: Omit<Candidate, 'live'>, step: () => Promise<T>): Promise<T | undefined> {
    this.deployment.signal.throwIfAborted();
    return step().catch((error: unknown) => {
      if (error instanceof UnreachableError) throw error;
      this.hasFailed = true;
      this.results.push(failureOf(about, `cannot delete it: ${messageOf(error)}`, error));
      return undefined;
    });
  }

  private async find(entries: InventoryEntry[]): Promise<Candidate[]> {
    const { cluster, inventory } = this.deployment;
    // A version that is no longer served answers 404, which would pass for an object that is gone.
    cluster.discovery.forget();
    const claims = await inventory.claimsOfOthers();
    const attempt = (entry: InventoryEntry): Promise<Candidate | undefined> =>
      this.attempt({ id: idOf(entry.ref), ref: entry.ref }, () => this.look(entry, claims.get(idOf(entry.ref))?.[0]));
    return (await inParallel(entries, attempt)).filter((found) => found !== undefined);
  }

  /** Resolves to nothing if the object is gone or stays. `listedBy` is another owner whose inventory has it. */
  private async look(entry: InventoryEntry, listedBy: string | undefined): Promise<Candidate | undefined> {
    const [{ cluster, inventory }, { ref }, id] = [this.deployment, entry, idOf(entry.ref)];
    const [live, claim] = [await readDropped(cluster, entry), this.policy.claims?.get(id)];
    if (live && claim?.isComing) {
      const message = `it stays until ${claim.owner}, which may declare it, has been read`;
      return void this.results.push({ id, ref, action: 'skipped', message });
    }
    const message = live && (await releaseIfKept(this.deployment, live, entry, listedBy));
    if (live && !message) return { id, ref, live };
    // Report a release only for an object that we applied or marked.
    if (message && (entry.fields || inventory.owns(live))) this.results.push({ id, ref, action: 'released', message });
    // The record of a Job's run stays until the Job's next owner has copied it.
    if (claim && !listedBy && isJobWithRun(entry)) inventory.amend(id, { fields: undefined });
    else inventory.remove(id);
    return undefined;
  }

  /** The object loses our mark, so that the next owner can adopt it. */
  private release({ id, ref, live }: Candidate, message = ''): Promise<void> {
    return this.attempt({ id, ref }, async () => {
      await letGo(this.deployment, live);
      this.deployment.inventory.remove(id);
      this.results.push({ id, ref, action: 'released', message });
    });
  }

  /** For an owner with no approvals: releases each guarded object instead of holding its delete. */
  private async leaveGuarded(found: Candidate[], guarded: Holds): Promise<Candidate[]> {
    const derived = found.filter(({ id, ref }) => guarded.has(id) && this.policy.isDerived?.(ref));
    const needed = derived.length > 0 ? await this.policy.stillNeeded?.(derived, new Set()) : undefined;
    for (const candidate of found)
      if (guarded.has(candidate.id) && !this.hasFailed && !needed?.has(candidate.id))
        await this.release(candidate, guarded.get(candidate.id));
    return found.filter(({ id }) => !guarded.has(id));
  }

  /** The key has the UID and the reasons for the hold, so an approval covers no other object or reason. */
  private keyOf({ id, live }: Candidate, further = ''): string {
    return `${id} ${live.metadata.uid} ${this.own.has(id)}${further}`;
  }

  private isApproved(candidate: Candidate, further = ''): boolean {
    const { options, inventory } = this.deployment;
    const [key, earlier] = [this.keyOf(candidate, further), inventory.entries.get(candidate.id)?.approved];
    return Boolean(options.approved?.has(key) || earlier?.startsWith(key));
  }

  private async noteApprovals(candidates: Candidate[]): Promise<void> {
    const { options, inventory } = this.deployment;
    if (!options.approved?.size) return;
    for (const candidate of candidates) {
      const approved = ['', ' failure', ' blocked']
        .map((further) => this.keyOf(candidate, further))
        .find((key) => options.approved?.has(key));
      if (approved) inventory.amend(candidate.id, { approved });
    }
    await inventory.save();
  }

  private held(candidate: Candidate, message: string, further = ''): Result {
    const { id, ref } = candidate;
    if (!this.deployment.options.approved) return { id, ref, action: 'skipped', message };
    const hold = { key: this.keyOf(candidate, further), isDangerous: this.own.has(id) || further !== '' };
    return { id, ref, action: 'held', message, hold };
  }

  private holdOn(candidate: Candidate, isBehindFailure = this.hasFailed): Result | undefined {
    const further = isBehindFailure ? ' failure' : '';
    const reason = this.own.get(candidate.id) ?? this.all ?? (isBehindFailure ? BEHIND_FAILURE : undefined);
    return reason && !this.isApproved(candidate, further) ? this.held(candidate, reason, further) : undefined;
  }

  /** Whether this dropped admission rule caused the failures. If it waited behind them, it would never be deleted. */
  private async isCulprit(candidate: Candidate): Promise<boolean> {
    const { cluster, kinds } = this.deployment;
    if (this.failures.length === 0 || stageOf(candidate.ref, kinds) !== 'admission') return false;
    return (await refusalsBy(cluster, candidate)).some((words) =>
      this.failures.some((message) => message.includes(words)),
    );
  }

  private async mayGo(candidate: Candidate): Promise<boolean> {
    const { id, ref, live } = candidate;
    if (isDeleting(live)) return true;
    if (this.policy.isDerived?.(ref)) return !this.hasFailed;
    const hold = this.holdOn(candidate, this.hasFailed && !(await this.isCulprit(candidate)));
    const obstacle = hold ?? this.waitOf(candidate, await this.blockers.of(candidate));
    if (obstacle) this.results.push(obstacle);
    const rules = this.deployment.kinds(ref);
    // A held custom resource will need its operator once the delete is approved, so it blocks other deletes.
    if (hold && (rules ? rules.needsRightsToGo : isCustomResource(ref))) this.blockers.add(candidate);
    if (!obstacle) this.deployment.inventory.amend(id, { blockedSince: undefined });
    return !obstacle;
  }

  private waitOf(candidate: Candidate, blockers: Candidate[]): Result | undefined {
    const { inventory, clock, options } = this.deployment;
    const { id, ref } = candidate;
    if (blockers.length === 0) return undefined;
    // A blocker that was deleted in this pass restarts the ten minutes, even if skipping the wait was approved.
    const isFresh = blockers.some((blocker) =>
      this.results.some((result) => result.id === blocker.id && result.action === 'deleted'),
    );
    const { blockedSince = clock.now(), approved } = isFresh
      ? { approved: undefined }
      : (inventory.entries.get(id) ?? {});
    if (approved?.endsWith(' blocked')) return undefined;
    inventory.amend(id, {
      blockedSince,
      ...(isFresh && inventory.entries.get(id)?.approved && { approved: this.keyOf(candidate) }),
    });
    const names = blockers.map((blocker) => describe(blocker.ref));
    const message = `it stays until ${listSome(names, 3)} ${names.length > 1 ? 'are' : 'is'} gone`;
    const isOverdue = options.approved && clock.now() - blockedSince >= PATIENCE_MS;
    return isOverdue
      ? this.held(candidate, `${message}, which has taken over ten minutes`, ' blocked')
      : { id, ref, action: 'skipped', message };
  }

  /** Retries after a 409, such as from a status update, as long as the UID and the guarding marks are unchanged. */
  private async deleteUnchanged(live: KubeObject, tries = 3): Promise<boolean> {
    const { cluster, writes } = this.deployment;
    const judgedBy = (object: KubeObject): string =>
      [object.metadata.uid, markOn(object), keepMarkOn(object), whyGuarded(object)].join();
    return writes.delete(live).catch(async (error: unknown) => {
      const now = hasCode(error, 409) && tries > 1 && (await readDropped(cluster, { ref: refOf(live), fields: '' }));
      if (!now || judgedBy(now) !== judgedBy(live)) throw error;
      return this.deleteUnchanged(now, tries - 1);
    });
  }

  private async delete(candidate: Candidate): Promise<void> {
    const { cluster, inventory, writes } = this.deployment;
    const { id, ref, live } = candidate;
    // Check a CRD again: its objects were to be deleted first, but may be held or waiting for a finalizer.
    const deleted = writes.isDryRun ? resultsOf(this.results, 'deleted') : [];
    const gone = new Set(deleted.map((result) => result.id).filter((other) => !inventory.entries.has(other)));
    const inUse =
      sameKind(ref, CRD) && !this.own.has(id) && !isDeleting(live) && (await whyInUse(cluster, ref.name, gone));
    if (inUse) return void this.results.push({ id, ref, action: 'skipped', message: inUse });
    const words = this.failures.length > 0 ? await refusalsBy(cluster, candidate) : [];
    const isGone = !isDeleting(live) && (await this.deleteUnchanged(live));
    writes.removed(words);
    if (!isDeleting(live)) this.results.push({ id, ref, action: 'deleted' });
    if (isGone || !(this.policy.awaitsAll || isWaitedFor(candidate))) return inventory.remove(id);
    this.blockers.add(candidate);
    const { finalizers = [] } = live.metadata;
    this.results.push({
      id,
      ref,
      action: 'skipped',
      isGoing: true,
      message: `it is being deleted${finalizers.length > 0 ? `, and waits for finalizer ${listSome(finalizers, 3)}` : ''}`,
    });
  }
}
