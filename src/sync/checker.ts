import type { Finding } from '../api/generated/types.ts';
import type { Baseline } from '../checks/baseline.ts';
import { crdsInQuestion } from '../checks/crds.ts';
import { findingsOf, isError, modulesInQuestion } from '../checks/findings.ts';
import { type FleetState, UNKNOWN_FLEET } from '../checks/fleet-state.ts';
import { notChecked } from '../checks/raised.ts';
import type { Inventory } from '../deploy/inventory.ts';
import { storedVerdicts } from '../deploy/stored.ts';
import { readFleetState } from '../fleet/state.ts';
import type { Cluster } from '../kube/cluster.ts';
import { ignoring } from '../kube/errors.ts';
import { lastApplied } from './baseline.ts';
import type { SyncContent } from './desired.ts';
import type { SyncSettings } from './pass.ts';
import type { SyncRecord } from './record.ts';
import { unlinkedPayloads } from './unlinked.ts';

const FLEET_HIDDEN =
  'this account may not list Manifests or Rollouts, so edited templates and lowered channels are judged by the channels alone';

/** Reads what the checks need from the cluster, and runs them on a sync's content. */
export class Checker {
  /** The fleet as it was when a revision passed the checks, so that later passes over it list nothing. */
  private readonly acceptedWith = new WeakMap<SyncContent, FleetState>();

  constructor(
    private readonly cluster: Cluster,
    private readonly inventory: Inventory<SyncRecord>,
  ) {}

  async check(
    content: SyncContent,
    spec: SyncSettings,
    actor: Cluster,
  ): Promise<{ findings: Finding[]; baseline: Baseline }> {
    const [cluster, { declared, desired }] = [this.cluster, content];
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
    const asker = [this.inventory.owner, spec.serviceAccountName, spec.mode].join();
    const stored = await storedVerdicts(actor, crdsInQuestion(declared, baseline), asker);
    const findings = findingsOf(declared, baseline, further, fleet, stored);
    if (!findings.some(isError)) this.acceptedWith.set(content, fleet);
    return { findings, baseline };
  }
}
