import { isDeepStrictEqual } from 'node:util';
import type { Component } from '../api/conditions.ts';
import type { ChannelChange, Finding, GitSyncSpec, PruneLimit } from '../api/generated/types.ts';
import { GIT_SYNC } from '../api/kinds.ts';
import { ownerMark } from '../api/owner.ts';
import type { Baseline } from '../checks/baseline.ts';
import { crdsInQuestion } from '../checks/crds.ts';
import { findingsOf, isError, modulesInQuestion } from '../checks/findings.ts';
import { type FleetState, UNKNOWN_FLEET } from '../checks/fleet-state.ts';
import { type PruneSettings, pruneLimitOf } from '../checks/holds.ts';
import { notChecked } from '../checks/raised.ts';
import { payloadPaths } from '../checks/unlinked.ts';
import { assignmentsIn, declaredAt } from '../config/declared.ts';
import { orphan } from '../deploy/earlier-runs.ts';
import { Inventory } from '../deploy/inventory.ts';
import type { Live } from '../deploy/live.ts';
import type { Desired } from '../deploy/model.ts';
import { resultsOf } from '../deploy/model.ts';
import { storedVerdicts } from '../deploy/stored.ts';
import type { Target } from '../deploy/target.ts';
import { readFleetState } from '../fleet/state.ts';
import type { Health } from '../health/model.ts';
import type { Cluster } from '../kube/cluster.ts';
import type { Context } from '../kube/context.ts';
import { ignoring } from '../kube/errors.ts';
import { targetIn } from '../records/target.ts';
import type { Commit } from '../sources/git/objects.ts';
import { lastApplied } from './baseline.ts';
import { notingCommit } from './commits.ts';
import { withWebhooks } from './converted-crds.ts';
import type { Neighbours } from './dependencies.ts';
import type { SyncContent } from './desired.ts';
import { type Enforced, type Enforcement, enforce } from './enforce.ts';
import { syncHealth } from './health.ts';
import { isRepointedTo, whyAllHeld } from './origin.ts';
import { isSamePointer, type Origin, pointerTo, recordAfter, recordIn, type SyncRecord } from './record.ts';
import { untriedFindings } from './results.ts';
import type { Attempt, Revision } from './revisions.ts';
import { unlinkedPayloads } from './unlinked.ts';
import { withKymasFirst } from './write-order.ts';

const FLEET_HIDDEN =
  'this account may not list Manifests or Rollouts, so edited templates and lowered channels are judged by the channels alone';

export type DeployedRevision = Enforced & { revision: Revision };

/** How far one pass got. */
export interface Pass {
  attempt: Attempt;
  findings: Finding[];
  /** The result of deploying the attempt, or else the last good commit, which stays in force. */
  deployed?: DeployedRevision;
  /** The attempt passed every check. */
  isAccepted: boolean;
  record: SyncRecord;
  /** The channels that moved in this very pass. */
  changes?: ChannelChange[];
  /** The dependency for which the attempt waits. */
  obstacle?: Component;
  /** Of the deployed objects. */
  health?: Health;
}

export interface PassOptions extends Pick<Enforcement, 'approval' | 'claims' | 'requestedAt' | 'howToRetry'> {
  /** The cluster, with the rights that the pass writes with. */
  actor: Cluster;
  live?: Live;
  signal: AbortSignal;
  gitSyncUid?: string;
  /** The last revision that passed every check. Drift is repaired from it while the attempt cannot be applied. */
  lastGood?: Revision;
  /** Holds back a commit that is not in force yet. A failure also holds back one that is. */
  obstacle?: Component;
  /** The other GitSyncs. Without it, health is not judged. */
  neighbours?: Neighbours;
}

/** What a pass takes from a GitSync, apart from where to fetch. */
type SyncSettings = PruneSettings & Pick<GitSyncSpec, 'mode' | 'serviceAccountName' | 'wait'>;

export function ownerOf(namespace: string | undefined, name: string): string {
  return ownerMark(GIT_SYNC.kind, namespace, name);
}

/** Checks and applies the revisions of one sync, for the agent and for `sluice sync` alike. */
export class Syncer {
  readonly inventory: Inventory<SyncRecord>;

  /** Revisions with no converted CRD, which later passes need not check. The CRD maintainer handles new Conversions. */
  private readonly plain = new WeakSet<SyncContent>();
  /** The fleet as it was when a revision passed the checks, so that later passes over it list nothing. */
  private readonly acceptedWith = new WeakMap<SyncContent, FleetState>();

  /** `namespace` is the GitSync's own. */
  constructor(
    private readonly context: Pick<Context, 'cluster' | 'namespace' | 'clock'>,
    private readonly namespace: string,
    private readonly name: string,
  ) {
    this.inventory = new Inventory(context.cluster, context.namespace, ownerOf(namespace, name));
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
    const { findings, baseline } = await this.check(content, spec, options);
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

  private async check(
    content: SyncContent,
    spec: SyncSettings,
    { actor }: PassOptions,
  ): Promise<{ findings: Finding[]; baseline: Baseline }> {
    const [{ cluster }, { declared, desired }] = [this.context, content];
    const baseline = await lastApplied(cluster, this.inventory, desired);
    const known = this.acceptedWith.get(content);
    const fleet =
      known ??
      (await readFleetState(cluster, modulesInQuestion(declared, baseline)).catch(ignoring(403))) ??
      UNKNOWN_FLEET;
    const further = [
      ...(known ? [] : await unlinkedPayloads(cluster, this.inventory, content)),
      ...(fleet === UNKNOWN_FLEET ? [notChecked(FLEET_HIDDEN)] : []),
    ];
    // What a sync saw while it only detected may be old by the time that it applies.
    const asker = [ownerOf(this.namespace, this.name), spec.serviceAccountName, spec.mode].join();
    const stored = await storedVerdicts(actor, crdsInQuestion(declared, baseline), asker);
    const findings = findingsOf(declared, baseline, further, fleet, stored);
    if (!findings.some(isError)) this.acceptedWith.set(content, fleet);
    return { findings, baseline };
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
    const { findings, baseline } = await this.check(revision, spec, options);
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

export function commitOf({ attempt }: Pass): Commit | undefined {
  if (attempt.outcome === 'unfetched') return undefined;
  return attempt.outcome === 'read' ? attempt.revision.commit : attempt.commit;
}
