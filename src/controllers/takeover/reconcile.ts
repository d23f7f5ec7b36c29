import type { Kyma } from '../../api/generated/types.ts';
import { KYMA } from '../../api/kinds.ts';
import { KLM } from '../../api/lifecycle-manager.ts';
import { ANNOTATION, FINALIZER, LABEL } from '../../api/names.ts';
import { describe, isDeleting, keyOf, refOf } from '../../api/object.ts';
import { withTimeout } from '../../base/clock.ts';
import { listSome } from '../../base/text.ts';
import { overlayAdvice } from '../../explain/rights.ts';
import { LET_GO_AFTER_MS } from '../../fleet/runtimes.ts';
import type { Outcome } from '../../kube/controller.ts';
import { REST } from '../../kube/controller.ts';
import { hasFinalizer, removeFinalizer } from '../../kube/finalizers.ts';
import { refuseNewerRecords, storedAs } from '../../release/annotations.ts';
import type { ManagementRecord } from '../../release/management.ts';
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
import { installedBy } from '../../release/manifest.ts';
import { readRuntimeKyma } from '../../self-service/runtime-kyma.ts';
import { manifestsOf, runtimeOf } from '../../transfer/changes.ts';
import { discard } from '../../transfer/manifests.ts';
import { removeWatcher } from '../../transfer/watcher.ts';
import type { TakeoverDeps } from './record.ts';
import { comparisonOf, edit, inState, NO_REQUEST } from './record.ts';
import { HANDBACK, TAKEOVER } from './steps.ts';
import { attemptTransfer, carryOn } from './transfer.ts';

/** The dry run that someone has asked for and that has no answer yet. Its text starts with the transfer's name. */
function pendingDryRun(kyma: Kyma): string | undefined {
  const request = kyma.metadata.annotations?.[ANNOTATION.dryRun];
  return comparisonOn(kyma, ANNOTATION.dryRunResult)?.request === request ? undefined : request;
}

async function answerDryRun(deps: TakeoverDeps, kyma: Kyma, request: string): Promise<void> {
  const direction = request.startsWith(HANDBACK.name) ? HANDBACK : TAKEOVER;
  const isNew = direction === TAKEOVER && (await isUntouched(deps, kyma));
  const outcome = await (isNew
    ? { changes: [] }
    : direction.compare(deps, kyma).catch((error: unknown) => ({ error })));
  deps.signal.throwIfAborted();
  const annotations = { [ANNOTATION.dryRunResult]: storedAs({ ...comparisonOf(outcome, request), isNew }) };
  await deps.kymas.track(deps.cluster.patch<Kyma>(refOf(kyma), { metadata: { annotations } }));
}

/**
 * Whether there is nothing of lifecycle-manager's to take over. The runtime may not even exist yet. A mandatory module
 * does not count, since lifecycle-manager starts on those within moments of a Kyma's creation.
 */
async function isUntouched(deps: TakeoverDeps, kyma: Kyma): Promise<boolean> {
  if (hasTheirFinalizer(kyma)) return false;
  const { ours, theirs } = await manifestsOf(deps, kyma);
  if (theirs.some((manifest) => !installedBy(manifest).isMandatory)) return false;
  if (ours.length > 0 || !isLabelledTheirs(kyma)) return true;
  // A Kyma that has been made anew may lead to a runtime on which lifecycle-manager's modules run.
  const found = runtimeOf(deps, kyma).then(({ cluster }) =>
    withTimeout(5000, '5 s', deps.signal, (until) => readRuntimeKyma(cluster.until(until))),
  );
  return !(await found.catch(() => deps.signal.throwIfAborted()));
}

/** With lifecycle-manager off, nobody else would remove the finalizers of a Kyma that cannot be taken over. */
async function letGoIfGone(deps: TakeoverDeps, kyma: Kyma): Promise<boolean> {
  const isOverdue = deps.clock.now() - Date.parse(kyma.metadata.deletionTimestamp ?? '') >= LET_GO_AFTER_MS;
  const isGone = await deps.runtimes.isGone(kyma.metadata.name);
  const failure = !isGone && isOverdue && comparisonOn(kyma)?.error;
  if (!isGone && !failure) return false;
  for (const manifest of (await manifestsOf(deps, kyma)).theirs) await discard(deps.cluster, manifest);
  const why = failure ? `it could not be taken over within an hour (${failure})` : "the runtime's Secret is gone";
  await deps.reporter.event(kyma, 'Warning', 'RuntimeGone', `${why}, so nothing was uninstalled`);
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
  return attemptTransfer(deps, isLabelled(found, LABEL.managed) ? found : await edit(deps, found, asked), TAKEOVER);
}

const SWEEP_AFTER_MS = 3 * 60_000;

async function sweepWatcher(
  deps: TakeoverDeps,
  kyma: Kyma,
  { hasWatcher, sweepAt = 0 }: ManagementRecord,
): Promise<Outcome> {
  const now = deps.clock.now();
  if (!hasWatcher && sweepAt > now) return { next: 'check', afterMs: sweepAt - now + 1 };
  const left = await removeWatcher(deps.cluster, (await runtimeOf(deps, kyma)).cluster, kyma.metadata.name);
  const advice = `${listSome(left.map(describe))} cannot be deleted: ${overlayAdvice('takeover')}`;
  if (left.length > 0 && hasWatcher) await deps.reporter.event(kyma, 'Warning', 'LeftInPlace', advice);
  // The other controllers are at work by now, so the Kyma has changed.
  const annotations = inState({ state: 'Ours', sweepAt: hasWatcher ? now + SWEEP_AFTER_MS : undefined });
  await edit(deps, deps.kymas.store.get(keyOf(kyma)) ?? kyma, { annotations });
  return REST;
}

/** Keeps lifecycle-manager away, and clears up after any pass that it has made all the same. */
async function whileOurs(deps: TakeoverDeps, found: Kyma): Promise<Outcome> {
  if (!isClaimed(found)) return REST;
  const record = managementRecordOf(found);
  if (!record && !(await isUntouched(deps, found)))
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
  for (const stray of (await manifestsOf(deps, kyma)).theirs) await discard(deps.cluster, stray);
  if (!isAsked && !isDeleting(kyma)) return attemptTransfer(deps, kyma, HANDBACK);
  return record?.hasWatcher || record?.sweepAt ? sweepWatcher(deps, kyma, record) : REST;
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
  const isAtRest = record && !record.hasWatcher && !record.sweepAt && asksForSluice(kyma) && !comparisonOn(kyma);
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
