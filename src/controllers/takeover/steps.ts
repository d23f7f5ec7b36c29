import type { Kyma } from '../../api/generated/types.ts';
import { KLM } from '../../api/lifecycle-manager.ts';
import { ANNOTATION, FINALIZER, LABEL } from '../../api/names.ts';
import { isDeleting } from '../../api/object.ts';
import { hasFinalizer } from '../../kube/finalizers.ts';
import { targetOf } from '../../modules/target.ts';
import { storedAs } from '../../release/annotations.ts';
import type { Management, ManagementRecord, Transfer } from '../../release/management.ts';
import { claimLabels, isFrozen, isLabelled, managementRecordOf } from '../../release/management.ts';
import { manifestsOf, runtimeOf } from '../../transfer/changes.ts';
import { planHandback, prepareHandback } from '../../transfer/handback.ts';
import { discard, resumeTheirs, stopTheirs } from '../../transfer/manifests.ts';
import { planTakeover, prepareTakeover } from '../../transfer/takeover.ts';
import { writeTheirStatus } from '../../transfer/their-records.ts';
import type { TakeoverDeps } from './record.ts';
import { edit, inState, NO_REQUEST } from './record.ts';

// Each step can be repeated, so an agent that is killed carries on from the state on the Kyma.

/** How one direction of a transfer differs from the other. */
export interface Direction {
  name: Transfer;
  /** The state while both managers are stopped. */
  state: Management;
  /** Stops whoever manages the Kyma now. */
  begin(deps: TakeoverDeps, kyma: Kyma, record: ManagementRecord): Promise<Kyma>;
  halt?(deps: TakeoverDeps, kyma: Kyma): Promise<unknown>;
  /** `prepare` gives the new manager all that it needs, and resolves to annotations for the Kyma. It can be undone. */
  compare(deps: TakeoverDeps, kyma: Kyma): Promise<{ changes: string[]; prepare(): Promise<Record<string, string>> }>;
  callOff(deps: TakeoverDeps, kyma: Kyma): Promise<Kyma>;
  finish(deps: TakeoverDeps, kyma: Kyma): Promise<unknown>;
}

/** Removes Sluice's Manifests and inventories, and lets lifecycle-manager work again. */
async function leaveToThem(deps: TakeoverDeps, kyma: Kyma, labels: Record<string, string | null>): Promise<Kyma> {
  const { ours, theirs } = await manifestsOf(deps, kyma);
  for (const manifest of ours) {
    const erase = async (): Promise<void> =>
      (await targetOf(manifest, await runtimeOf(deps, kyma), deps)).inventory.erase();
    // An inventory that stays does no harm, and lifecycle-manager must not wait for a runtime that is down.
    if (!isDeleting(kyma)) await erase().catch(() => deps.signal.throwIfAborted());
    await discard(deps.cluster, manifest);
  }
  for (const manifest of theirs) await resumeTheirs(deps.cluster, manifest);
  const record = isLabelled(kyma, LABEL.managed) ? storedAs({ state: 'Theirs' }) : null;
  const annotations = { [ANNOTATION.choice]: null, [ANNOTATION.handledAt]: null, [ANNOTATION.management]: record };
  return edit(deps, kyma, { labels, annotations, add: KLM.kymaFinalizer, remove: FINALIZER.modules });
}

export const TAKEOVER: Direction = {
  name: 'takeover',
  state: 'TakingOver',
  begin(deps, kyma, record) {
    const labels = claimLabels(kyma);
    const added = Object.keys(labels).filter((label) => !isLabelled(kyma, label));
    return edit(deps, kyma, {
      labels,
      annotations: { ...NO_REQUEST, ...inState({ ...record, added }) },
      add: FINALIZER.modules,
    });
  },
  async halt(deps, kyma) {
    for (const manifest of (await manifestsOf(deps, kyma)).theirs) await stopTheirs(deps.cluster, manifest);
  },
  async compare(deps, kyma) {
    const { ours, theirs } = await manifestsOf(deps, kyma);
    const plan = await planTakeover(deps, kyma, theirs);
    const prepare = (): Promise<Record<string, string>> =>
      prepareTakeover(deps, plan, ours).then(() => ({ [ANNOTATION.choice]: storedAs(plan.choice) }));
    return { changes: plan.changes, prepare };
  },
  callOff: (deps, kyma) =>
    leaveToThem(deps, kyma, Object.fromEntries((managementRecordOf(kyma)?.added ?? []).map((label) => [label, null]))),
  async finish(deps, kyma) {
    for (const manifest of (await manifestsOf(deps, kyma)).theirs) await discard(deps.cluster, manifest);
    const annotations = inState({ state: 'Ours', hasWatcher: true });
    const remove = hasFinalizer(kyma, FINALIZER.modules) ? KLM.kymaFinalizer : undefined;
    await edit(deps, kyma, { labels: { ...claimLabels(kyma), [LABEL.selfService]: 'true' }, annotations, remove });
    await deps.reporter.event(kyma, 'Normal', 'TakenOver', 'Sluice manages this Kyma now');
  },
};

export const HANDBACK: Direction = {
  name: 'handback',
  state: 'HandingBack',
  begin: (deps, kyma, record) => edit(deps, kyma, { annotations: { ...NO_REQUEST, ...inState(record) } }),
  async compare(deps, kyma) {
    const { ours, theirs } = await manifestsOf(deps, kyma);
    const plan = await planHandback(deps, kyma, ours);
    return { changes: plan.changes, prepare: () => prepareHandback(deps, plan, theirs).then(() => ({})) };
  },
  // The manifest controller then adopts the objects again.
  async callOff(deps, kyma) {
    for (const manifest of (await manifestsOf(deps, kyma)).theirs) await discard(deps.cluster, manifest);
    return edit(deps, kyma, { annotations: inState({ state: 'Ours' }) });
  },
  async finish(deps, kyma) {
    const reported = await writeTheirStatus(deps, kyma, (await manifestsOf(deps, kyma)).theirs);
    await leaveToThem(deps, reported, {
      [LABEL.managedBy]: KLM.name,
      [LABEL.skipReconciliation]: isFrozen(kyma) ? 'true' : null,
      [LABEL.frozen]: null,
      [LABEL.selfService]: null,
    });
    await deps.reporter.event(kyma, 'Normal', 'HandedBack', 'lifecycle-manager manages this Kyma again');
  },
};
