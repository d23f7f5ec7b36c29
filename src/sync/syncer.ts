import { isDeepStrictEqual } from 'node:util';
import type { Component } from '../api/conditions.ts';
import type { ChannelChange, Finding, PruneLimit } from '../api/generated/types.ts';
import { GIT_SYNC } from '../api/kinds.ts';
import { ownerMark } from '../api/owner.ts';
import { isError } from '../checks/findings.ts';
import { pruneLimitOf } from '../checks/holds.ts';
import { payloadPaths } from '../checks/unlinked.ts';
import { assignmentsIn, declaredAt } from '../config/declared.ts';
import { orphan } from '../deploy/earlier-runs.ts';
import { Inventory } from '../deploy/inventory.ts';
import type { Desired } from '../deploy/model.ts';
import { resultsOf } from '../deploy/model.ts';
import type { Target } from '../deploy/target.ts';
import type { Health } from '../health/model.ts';
import type { Context } from '../kube/context.ts';
import { targetIn } from '../records/target.ts';
import { Checker } from './checker.ts';
import { notingCommit } from './commits.ts';
import { withWebhooks } from './converted-crds.ts';
import type { SyncContent } from './desired.ts';
import { type Enforced, type Enforcement, enforce } from './enforce.ts';
import { syncHealth } from './health.ts';
import { isRepointedTo, whyAllHeld } from './origin.ts';
import type { DeployedRevision, Pass, PassOptions, SyncSettings } from './pass.ts';
import { isSamePointer, type Origin, pointerTo, recordAfter, recordIn, type SyncRecord } from './record.ts';
import { untriedFindings } from './results.ts';
import type { Attempt, Revision } from './revisions.ts';
import { withKymasFirst } from './write-order.ts';

export function ownerOf(namespace: string | undefined, name: string): string {
  return ownerMark(GIT_SYNC.kind, namespace, name);
}

/** Checks and applies the revisions of one sync, for the agent and for `sluice sync` alike. */
export class Syncer {
  readonly inventory: Inventory<SyncRecord>;
  private readonly checker: Checker;

  /** Revisions with no converted CRD, which later passes need not check. The CRD maintainer handles new Conversions. */
  private readonly plain = new WeakSet<SyncContent>();

  /** `namespace` is the GitSync's own. */
  constructor(
    private readonly context: Pick<Context, 'cluster' | 'namespace' | 'clock'>,
    private readonly namespace: string,
    private readonly name: string,
  ) {
    this.inventory = new Inventory(context.cluster, context.namespace, ownerOf(namespace, name));
    this.checker = new Checker(context.cluster, this.inventory);
  }

  /** Call before each pass. True if someone else has synced meanwhile, so an earlier fetch may be out of date. */
  async open(gitSyncUid?: string): Promise<boolean> {
    const isOvertaken = await this.inventory.load();
    const earlier = recordIn(this.inventory).gitSyncUid;
    if (gitSyncUid && earlier && earlier !== gitSyncUid) {
      // An earlier GitSync of this name was deleted, and left its objects for good.
      await orphan(this.inventory);
      await this.inventory.load();
    }
    return isOvertaken;
  }

  async pass(attempt: Attempt, spec: SyncSettings, options: PassOptions): Promise<Pass> {
    this.inventory.isRestricted = spec.serviceAccountName !== undefined;
    const revision = attempt.outcome === 'read' ? attempt.revision : undefined;
    const obstacle = revision && spec.mode !== 'Detect' ? this.obstacleTo(revision, options) : undefined;
    const { findings, deployed } =
      revision && !obstacle
        ? await this.apply(revision, spec, { ...options, limit: this.limitOf(revision, spec) })
        : { findings: [], deployed: undefined };
    const changes = deployed && spec.mode !== 'Detect' ? this.record(deployed) : undefined;
    const kept = deployed ? undefined : await this.keepInForce(spec, options, obstacle !== undefined);
    if (spec.mode !== 'Detect') await this.inventory.save();
    return {
      attempt,
      findings,
      deployed: deployed ?? kept,
      isAccepted: deployed !== undefined,
      record: recordIn(this.inventory),
      changes,
      obstacle,
      health: spec.mode === 'Detect' ? undefined : await this.health(deployed ?? kept, options),
    };
  }

  /** Checks and dry-runs content. The dry run goes ahead despite errors, to show what follows once they are fixed. */
  async preview(
    content: SyncContent & { origin: Origin },
    spec: SyncSettings,
    options: PassOptions,
  ): Promise<Enforced & { findings: Finding[] }> {
    const { findings, baseline } = await this.checker.check(content, spec, options.actor);
    const limit = this.limitOf(content, spec);
    return { findings, ...(await this.deploy(content, { ...options, limit, baseline, mode: 'Detect' })) };
  }

  /** Makes the next pass run each failed hook again. */
  requestRetry(): void {
    const record = recordIn(this.inventory);
    this.inventory.setRecord({ ...record, retries: (record.retries ?? 0) + 1 });
  }

  /** Deletes every object that the inventory lists, except those whose delete is held. */
  async removeAll(options: PassOptions): Promise<Enforced> {
    const enforced = await enforce({
      ...options,
      cluster: this.context.cluster,
      target: this.target(options),
      desired: [],
      baseline: new Map(),
      mode: 'Apply',
      limit: 'none',
    });
    await this.inventory.save();
    return enforced;
  }

  private obstacleTo(revision: Revision, { obstacle }: PassOptions): Component | undefined {
    const hasBegun = isSamePointer(recordIn(this.inventory).inForce, pointerTo(revision));
    return hasBegun && obstacle?.status !== 'False' ? undefined : obstacle;
  }

  private async health(
    deployed: DeployedRevision | undefined,
    { actor, neighbours }: PassOptions,
  ): Promise<Health | undefined> {
    if (!deployed || !neighbours) return undefined;
    return syncHealth(actor, this.inventory, deployed.revision, `${this.namespace}/${this.name}`, neighbours);
  }

  private target({ actor, live, signal }: PassOptions): Target<SyncRecord> {
    const { clock } = this.context;
    return targetIn(actor, this.inventory, {
      live,
      clock,
      signal,
      defaultNamespace: this.namespace,
      ownership: 'exclusive',
    });
  }

  private limitOf({ declared }: SyncContent, spec: SyncSettings): PruneLimit | undefined {
    return pruneLimitOf(spec, declaredAt(declared, GIT_SYNC, this.name, this.namespace)?.object.spec);
  }

  private async deploy(
    content: SyncContent & { origin: Origin },
    options: PassOptions & Pick<Enforcement, 'limit' | 'baseline' | 'mode' | 'isUnchanged' | 'awaitsJobs' | 'annotate'>,
  ): Promise<Enforced> {
    const { cluster, namespace } = this.context;
    const desired = this.plain.has(content) ? content.desired : await withWebhooks(cluster, namespace, content.desired);
    if (desired === content.desired) this.plain.add(content);
    const target = this.target(options);
    const { targetNamespace } = content.declared;
    const holdsAll = whyAllHeld(recordIn(this.inventory), { origin: content.origin, targetNamespace });
    return enforce({
      ...options,
      holdsAll,
      cluster,
      target,
      desired: await withKymasFirst(target, desired, options.baseline),
    });
  }

  private async apply(
    revision: Revision,
    spec: SyncSettings,
    options: PassOptions & Pick<Enforcement, 'limit'>,
  ): Promise<Pick<Pass, 'findings' | 'deployed'>> {
    const { mode } = spec;
    const { findings, baseline } = await this.checker.check(revision, spec, options.actor);
    if (findings.some(isError)) return { findings };
    if (mode !== 'Detect') await this.begin(revision, options);
    const isUnchanged = recordIn(this.inventory).history[0]?.revision === revision.commit.id;
    const enforced = await this.deploy(revision, {
      ...options,
      baseline,
      mode,
      isUnchanged,
      awaitsJobs: spec.wait,
      annotate: notingCommit(this.inventory, revision.commit, this.context.clock.now()),
    }).catch(async (error: unknown) => {
      // Save what was applied before the error, since the next commit is checked against it.
      if (mode !== 'Detect') await this.inventory.save().catch(() => {});
      throw error;
    });
    const gaps = untriedFindings(enforced).map(({ finding }) => finding);
    return { findings: [...findings, ...gaps], deployed: { revision, ...enforced } };
  }

  /** Puts a revision in force before its first write, so that a failure cannot bring back the previous revision. */
  private async begin(revision: Revision, { gitSyncUid, signal }: PassOptions): Promise<void> {
    signal.throwIfAborted();
    const [record, { origin }] = [recordIn(this.inventory), revision];
    if (isRepointedTo(origin, record)) {
      // Stored first, so that the hold outlasts a pass that is interrupted.
      this.inventory.setRecord({ ...record, origin, isRepointed: true });
      await this.inventory.save();
    }
    if (!isSamePointer(record.inForce, pointerTo(revision)))
      await this.inventory.announce(JSON.stringify(pointerTo(revision)));
    const facts = { gitSyncUid: gitSyncUid ?? record.gitSyncUid, payloadPaths: payloadPaths(revision.declared) };
    // A changed record costs a whole write of the inventory ahead of the objects.
    if (
      !record.origin ||
      facts.gitSyncUid !== record.gitSyncUid ||
      !isDeepStrictEqual(facts.payloadPaths, record.payloadPaths)
    )
      this.inventory.setRecord({ ...recordIn(this.inventory), ...facts, origin });
  }

  /** Repairs drift from the last good commit, unless someone has synced another since. It deletes nothing. */
  private async keepInForce(
    spec: SyncSettings,
    options: PassOptions,
    isWaiting: boolean,
  ): Promise<DeployedRevision | undefined> {
    const { lastGood } = options;
    if (!lastGood || !isSamePointer(pointerTo(lastGood), recordIn(this.inventory).inForce)) return undefined;
    // A dependency cannot become Ready until it has the objects that the waiting commit moves to it, so let go of those.
    const hasMoved = ({ id }: Desired): boolean => options.claims?.get(id)?.isCertain === true;
    const staying =
      isWaiting && options.claims?.size
        ? { ...lastGood, desired: lastGood.desired.filter((item) => !hasMoved(item)) }
        : lastGood;
    return (await this.apply(staying, spec, { ...options, approval: undefined })).deployed;
  }

  private record({ revision, results, isApplied }: DeployedRevision): ChannelChange[] {
    const before = recordIn(this.inventory);
    const { record, changes } =
      isApplied && resultsOf(results, 'failed').length === 0
        ? recordAfter(before, revision.commit, assignmentsIn(revision.declared), this.context.clock.now())
        : { record: before, changes: [] };
    const { targetNamespace } = revision.declared;
    const isMoving = record.isRepointed || targetNamespace !== record.targetNamespace;
    const hasArrived = isMoving && this.inventory.dropped().length === 0;
    this.inventory.setRecord(hasArrived ? { ...record, targetNamespace, isRepointed: undefined } : record);
    return changes;
  }
}
