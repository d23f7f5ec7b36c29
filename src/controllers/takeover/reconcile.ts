import type { Kyma } from '../../api/generated/types.ts';
import { KYMA } from '../../api/kinds.ts';
import { KLM } from '../../api/lifecycle-manager.ts';
import { ANNOTATION, FINALIZER, LABEL } from '../../api/names.ts';
import { describe, isDeleting, refOf } from '../../api/object.ts';
import { listSome } from '../../base/text.ts';
import { overlayAdvice } from '../../explain/rights.ts';
import { probe } from '../../fleet/probes.ts';
import { LET_GO_AFTER_MS, MODULE_NAMESPACE } from '../../fleet/runtimes.ts';
import type { Outcome } from '../../kube/controller.ts';
import { REST } from '../../kube/controller.ts';
import { UnreachableError } from '../../kube/errors.ts';
import { hasFinalizer, removeFinalizer } from '../../kube/finalizers.ts';
import { keyOf } from '../../kube/store.ts';
import { refuseNewerRecords, storedAs } from '../../release/annotations.ts';
import {
  asksForSluice,
  claimLabels,
  comparisonOn,
  hasTheirFinalizer,
  isChangingHands,
  isClaimed,
  isLabelled,
  isLabelledTheirs,
  managementOf,
  managementRecordOf,
} from '../../release/management.ts';
import { manifestsOf, runtimeOf } from '../../transfer/changes.ts';
import { discard } from '../../transfer/manifests.ts';
import { removeWatcher } from '../../transfer/watcher.ts';
import type { TakeoverDeps } from './record.ts';
import { comparisonOf, edit, inState, NO_REQUEST } from './record.ts';
import { HANDBACK, TAKEOVER } from './steps.ts';
import { attemptTransfer, carryOn } from './transfer.ts';

/** The dry run that someone has asked for and that has no answer yet. Its text starts with the transfer's name. */
export function pendingDryRun(kyma: Kyma): string | undefined {
  const request = kyma.metadata.annotations?.[ANNOTATION.dryRun];
  return comparisonOn(kyma, ANNOTATION.dryRunResult)?.request === request ? undefined : request;
}

async function answerDryRun(deps: TakeoverDeps, kyma: Kyma, request: string): Promise<void> {
  const direction = request.startsWith(HANDBACK.name) ? HANDBACK : TAKEOVER;
  const outcome = await (direction === TAKEOVER && (await isUntouched(deps, kyma))
    ? { changes: [] }
    : direction.compare(deps, kyma).catch((error: unknown) => ({ error })));
  deps.signal.throwIfAborted();
  const annotations = { [ANNOTATION.dryRunResult]: storedAs(comparisonOf(outcome, request)) };
  await deps.kymas.track(deps.cluster.patch<Kyma>(refOf(kyma), { metadata: { annotations } }));
}

/** Whether lifecycle-manager has never worked on the Kyma. Its runtime may not even exist yet. */
async function isUntouched(deps: TakeoverDeps, kyma: Kyma): Promise<boolean> {
  return !hasTheirFinalizer(kyma) && (await manifestsOf(deps, kyma)).theirs.length === 0;
}

/** With lifecycle-manager off, nobody else would remove the finalizers of a Kyma whose runtime is gone. */
async function letGoIfGone(deps: TakeoverDeps, kyma: Kyma): Promise<boolean> {
  const isOverdue = deps.clock.now() - Date.parse(kyma.metadata.deletionTimestamp ?? '') >= LET_GO_AFTER_MS;
  const isSilent = (): Promise<boolean> =>
    runtimeOf(deps, kyma)
      .then(({ cluster }) => probe(cluster, MODULE_NAMESPACE))
      .then(
        () => false,
        (error: unknown) => error instanceof UnreachableError,
      );
  if (!(await deps.runtimes.isGone(kyma.metadata.name)) && !(isOverdue && (await isSilent()))) return false;
  deps.signal.throwIfAborted();
  for (const manifest of (await manifestsOf(deps, kyma)).theirs) await discard(deps.cluster, manifest);
  await deps.reporter.event(
    kyma,
    'Warning',
    'RuntimeGone',
    'the runtime is gone or silent, so nothing was uninstalled',
  );
  await removeFinalizer(deps.cluster, kyma, KLM.kymaFinalizer);
  return true;
}

async function whileTheirs(deps: TakeoverDeps, found: Kyma): Promise<Outcome> {
  if (!asksForSluice(found, deps.replacesTheirs))
    return edit(deps, found, { annotations: { ...NO_REQUEST, [ANNOTATION.management]: null } }).then(() => REST);
  if (isDeleting(found) && (!deps.replacesTheirs || (await letGoIfGone(deps, found)))) return REST;
  if (await isUntouched(deps, found)) {
    const labels = { ...claimLabels(found), [LABEL.managed]: 'true', [LABEL.selfService]: 'true' };
    return edit(deps, found, { labels, annotations: { ...NO_REQUEST, ...inState({ state: 'Ours' }) } }).then(
      () => REST,
    );
  }
  const asked = { labels: { [LABEL.managed]: 'true' }, annotations: inState({ state: 'Theirs' }) };
  return attemptTransfer(deps, asksForSluice(found) ? found : await edit(deps, found, asked), TAKEOVER);
}

async function finishWatcher(deps: TakeoverDeps, kyma: Kyma): Promise<void> {
  const left = await removeWatcher(deps.cluster, (await runtimeOf(deps, kyma)).cluster, kyma.metadata.name);
  const advice = `${listSome(left.map(describe))} cannot be deleted: ${overlayAdvice('takeover')}`;
  if (left.length > 0) await deps.reporter.event(kyma, 'Warning', 'LeftInPlace', advice);
  // The other controllers are at work by now, so the Kyma has changed.
  await edit(deps, deps.kymas.store.get(keyOf(kyma)) ?? kyma, { annotations: inState({ state: 'Ours' }) });
}

/** Keeps lifecycle-manager away, and clears up after any pass that it has made all the same. */
async function whileOurs(deps: TakeoverDeps, found: Kyma): Promise<Outcome> {
  if (!isClaimed(found)) return REST;
  const [record, { theirs }] = [managementRecordOf(found), await manifestsOf(deps, found)];
  if (!record && theirs.length > 0)
    return edit(deps, found, { annotations: inState({ state: 'Theirs' }) }).then(() => REST);
  const isAsked = asksForSluice(found, deps.replacesTheirs);
  const kyma = await edit(deps, found, {
    labels: {
      [LABEL.skipReconciliation]: 'true',
      ...(isAsked && isLabelledTheirs(found) && { [LABEL.managed]: 'true' }),
      ...(!record && isLabelledTheirs(found) && { [LABEL.selfService]: 'true' }),
    },
    annotations: { ...(isAsked && NO_REQUEST), ...(!record && inState({ state: 'Ours' })) },
    remove: hasFinalizer(found, FINALIZER.modules) ? KLM.kymaFinalizer : undefined,
  });
  for (const stray of theirs) await discard(deps.cluster, stray);
  if (isDeleting(kyma)) return REST;
  if (!isAsked) return attemptTransfer(deps, kyma, HANDBACK);
  if (record?.hasWatcher) await finishWatcher(deps, kyma);
  return REST;
}

/** Whether a Kyma needs a pass at all. Those at rest cost no request, at any size of fleet. */
export function needsAttention(
  { shard, manifests, replacesTheirs }: Omit<TakeoverDeps, 'signal'>,
  kyma: Kyma,
): boolean {
  if (!shard.has(kyma)) return false;
  const [state, record] = [managementOf(kyma), managementRecordOf(kyma)];
  if (pendingDryRun(kyma) || isChangingHands(kyma)) return true;
  if (state === 'Theirs')
    return asksForSluice(kyma, replacesTheirs) || record !== undefined || comparisonOn(kyma) !== undefined;
  const isAtRest = record && !record.hasWatcher && asksForSluice(kyma) && !comparisonOn(kyma);
  const isExposed =
    !isLabelled(kyma, LABEL.skipReconciliation) ||
    hasTheirFinalizer(kyma) ||
    manifests.store.find(kyma.metadata.name).some(isLabelledTheirs);
  return isClaimed(kyma) && (!isAtRest || isExposed);
}

export async function reconcileTakeover(deps: TakeoverDeps, key: string): Promise<Outcome> {
  const cached = deps.kymas.store.get(key);
  // The cache holds the customer's choice in place of the spec, and a transfer needs the Kyma as it is stored.
  const kyma =
    cached && needsAttention(deps, cached) ? await deps.cluster.get({ ...refOf(cached), ...KYMA }) : undefined;
  if (!kyma || !deps.shard.has(kyma)) return REST;
  refuseNewerRecords(kyma);
  const state = managementOf(kyma);
  if (state === 'TakingOver' || state === 'HandingBack')
    return carryOn(deps, kyma, state === 'TakingOver' ? TAKEOVER : HANDBACK);
  const dryRun = pendingDryRun(kyma);
  if (dryRun) return answerDryRun(deps, kyma, dryRun).then(() => ({ next: 'check', afterMs: 0 }));
  return (state === 'Theirs' ? whileTheirs : whileOurs)(deps, kyma);
}
