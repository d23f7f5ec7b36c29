import { failed, pending } from '../../api/conditions.ts';
import type { Manifest } from '../../api/generated/types.ts';
import { ANNOTATION, FINALIZER } from '../../api/names.ts';
import { idOf, isDeleting, keyOf } from '../../api/object.ts';
import { jitter } from '../../base/backoff.ts';
import { cut, messageOf } from '../../base/text.ts';
import { recordFinishedJobs } from '../../deploy/health.ts';
import { ensureNamespace } from '../../deploy/namespaces.ts';
import type { Runtime } from '../../fleet/runtimes.ts';
import { runtimeReason } from '../../fleet/runtimes.ts';
import { type Outcome, REST, RETRY } from '../../kube/controller.ts';
import { ApiError, hasCode } from '../../kube/errors.ts';
import { addFinalizer } from '../../kube/finalizers.ts';
import type { ModuleContent } from '../../modules/content.ts';
import { findDefault, noteUnedited } from '../../modules/default-resource.ts';
import {
  hasReplacedPods,
  type ModuleHealth,
  moduleHealth,
  operatorHealth,
  resourceHealth,
} from '../../modules/health.ts';
import { checkUpgrade, install } from '../../modules/install.ts';
import { type ModuleTarget, noteApplying, refuseIfBehind } from '../../modules/record.ts';
import { targetOf } from '../../modules/target.ts';
import { hasBegun } from '../../release/installed.ts';
import { isHandsOff } from '../../release/management.ts';
import { isManagedBySluice, kymaNameOf } from '../../release/manifest.ts';
import type { Pacing } from '../../release/pacing.ts';
import { REASON, requestFor } from '../../release/rollout/reports.ts';
import { managerOf, manifestSource } from '../../release/source.ts';
import type { ManifestDeps } from './deps.ts';
import { eventsOn, kymaOf, POLL, UNANSWERED, whyFrozen } from './deps.ts';
import { isSettled } from './drift-checks.ts';
import { ManifestStatus } from './status.ts';
import { uninstallModule } from './uninstall.ts';

/** What is wrong with the runtime's current version. Read live, since the Manifest's status may be minutes old. */
async function faultBefore(target: ModuleTarget, manifest: Manifest): Promise<string | undefined> {
  const { inventory } = target;
  await recordFinishedJobs(target, manifest.metadata.annotations?.[ANNOTATION.requestedAt]);
  const found = await findDefault(target, manifest);
  if (found) noteUnedited(inventory, found);
  const { rejection } = inventory.record;
  if (rejection) return rejection;
  // The new version may have renamed its manager.
  const named = managerOf(manifest);
  const manager = named && inventory.entries.has(idOf(named)) ? named : undefined;
  const operator = await operatorHealth(target, manager);
  const health = operator.state === 'ready' ? await resourceHealth(target, manager, found) : operator;
  return health.state === 'failed' || health.state === 'progressing' ? health.message : undefined;
}

/**
 * Call before the first write of a version. Resolves to false if the write must wait for its Rollout. Under a policy,
 * it first records that the runtime has the version, in case the version makes the runtime unreachable.
 */
async function beginVersion(target: ModuleTarget, status: ManifestStatus, pacing: () => Pacing): Promise<boolean> {
  const [{ cluster, inventory }, { manifest, request }] = [target, status];
  const before = inventory.record;
  const from = before.applied?.version;
  if (from === manifest.spec?.version) return true;
  const mayBegin = (): boolean => hasBegun(manifest) || requestFor(manifest, pacing(), from).mayBegin;
  if (!mayBegin()) return false;
  const fault = request.isPaced && from ? await faultBefore(target, manifest) : undefined;
  if (!mayBegin()) return false;
  const isExcused = fault && !request.unprovenVersions?.includes(from ?? '');
  inventory.amendRecord({ excuse: isExcused ? cut(`on ${from}: ${fault}`, 500) : undefined });
  if (!request.isPaced) return true;
  await status.announce();
  noteApplying(inventory, manifest);
  try {
    if (!inventory.exists) await ensureNamespace(cluster, inventory.namespace);
    await inventory.save();
  } catch (error) {
    // The runtime refused even the inventory write, so none of the new version has been applied.
    if (error instanceof ApiError) status.saw(before);
    throw error;
  }
  return true;
}

/** With its jitter, at most 30 s. */
const SOAK_CHECK_MS = 20_000;

function nextCheck({ checks }: ManifestDeps, { manifest, request }: ManifestStatus): Outcome {
  return { next: 'check', afterMs: request.isWatched ? jitter(SOAK_CHECK_MS) : checks.nextInMs(manifest) };
}

/** Polls while a Rollout waits for this Manifest, since backoff could hide a recovery for minutes. */
function nextTry({ request }: ManifestStatus): Outcome {
  return request.deadline || request.isWatched ? POLL : RETRY;
}

async function refuse(deps: ManifestDeps, status: ManifestStatus, reason: string, message: string): Promise<Outcome> {
  await status.report('Warning', [failed('Installed', reason, message)]);
  return nextCheck(deps, status);
}

async function applyAndJudge(
  deps: ManifestDeps,
  status: ManifestStatus,
  target: ModuleTarget,
  content: ModuleContent,
): Promise<Outcome> {
  const [{ manifest }, { inventory }] = [status, target];
  status.applies(content);
  const unfinished = await install(target, manifest, content, eventsOn(deps, manifest)).finally(() =>
    status.saw(inventory.record),
  );
  await inventory.save();
  const isWhole =
    inventory.record.content?.origin === content.origin && inventory.record.content.variant === content.variant;
  const health: ModuleHealth = isWhole ? await moduleHealth(target, manifest, unfinished) : unfinished;
  if (health.resource) status.sawDefault(health.resource);
  if (health.state === 'ready') inventory.amendRecord({ excuse: undefined });
  await inventory.save();
  status.saw(inventory.record);
  // A warning comes only from a module whose operator has rolled out.
  if (health.state === 'ready' || health.state === 'warning')
    await status.dropEarlier(() => hasReplacedPods(target, managerOf(manifest)));
  const state = await status.reportHealth(content.digest, health);
  if (state === 'Processing') return POLL;
  return state === 'Error' ? nextTry(status) : nextCheck(deps, status);
}

async function applyIfAdmitted(
  deps: ManifestDeps,
  status: ManifestStatus,
  target: ModuleTarget,
  content: ModuleContent,
): Promise<Outcome> {
  await checkUpgrade(target, status.manifest, content);
  // The Manifest may have been frozen while this pass was reading.
  target.signal.throwIfAborted();
  if (await beginVersion(target, status, deps.pacing)) return applyAndJudge(deps, status, target, content);
  const waits = `${status.manifest.spec?.version} waits for its rollout to admit this runtime again`;
  await status.report('Processing', [pending('Installed', REASON.notAdmitted, waits)]);
  return RETRY;
}

/** Undefined while the runtime's probe is pending. A drift check joins those of the runtime's other modules. */
async function reach(
  deps: ManifestDeps,
  { manifest, request }: ManifestStatus,
  signal: AbortSignal,
): Promise<ModuleTarget | undefined> {
  const { checks, runtimes, probes, clock } = deps;
  const [isCheck, access] = [isSettled(manifest, request), runtimes.accessOf(kymaNameOf(manifest))];
  const answer = (): ReturnType<typeof checks.answerFor> => checks.answerFor(manifest, access, isCheck);
  const probe = (runtime: Runtime): Promise<void> => checks.probe(manifest, access, isCheck, runtime);
  const runtime = answer()?.runtime ?? (await runtimes.of(manifest, probes, probe));
  if (!runtime) return undefined;
  probes.forget(keyOf(manifest));
  return targetOf(manifest, runtime, { clock, signal }, answer()?.reads);
}

async function installModule(deps: ManifestDeps, status: ManifestStatus, signal: AbortSignal): Promise<Outcome> {
  await deps.cascades.prepare(status.manifest);
  const frozen = whyFrozen(deps, status.manifest);
  if (frozen) return status.reportFrozen(frozen).then(() => REST);
  const target = await reach(deps, status, signal);
  return target ? installOn(deps, status, target).finally(() => deps.checks.passed(status.manifest)) : UNANSWERED;
}

async function installOn(deps: ManifestDeps, status: ManifestStatus, target: ModuleTarget): Promise<Outcome> {
  // The finalizer is added only after the runtime answers, so a module that never reached it can always be removed.
  async function claim(): Promise<void> {
    status.manifest = await addFinalizer(deps.cluster, deps.manifests, status.manifest, FINALIZER.uninstall);
  }
  status.saw(target.inventory.record);
  // This Manifest must uninstall what an earlier Manifest left on the runtime, even if its own download fails.
  if (target.inventory.exists) await claim();
  const behind = await refuseIfBehind(status.manifest, target.inventory);
  if (behind) return refuse(deps, status, 'RuntimeAhead', behind);
  if (!(await deps.contents.hasArrived(status.manifest, deps.downloads))) return UNANSWERED;
  const content = await deps.contents.of(status.manifest);
  await claim();
  const republished = await deps.firstContents.whyChanged(status.manifest, content, target.inventory);
  if (republished) return refuse(deps, status, 'ContentChanged', republished);
  const { pullSecret } = deps;
  if (pullSecret && pullSecret.name === manifestSource(status.manifest).pullSecret)
    await pullSecret.deliver(target.cluster);
  const write = (): Promise<Outcome> => applyIfAdmitted(deps, status, target, content);
  return (await deps.sharing.guard(target, status.manifest, content, write)) ?? RETRY;
}

export async function reconcileManifest(deps: ManifestDeps, key: string, signal: AbortSignal): Promise<Outcome> {
  const manifest = deps.manifests.store.get(key);
  if (!manifest || !isManagedBySluice(manifest) || !deps.shard.has(manifest) || isHandsOff(kymaOf(deps, manifest)))
    return REST;
  const access = deps.runtimes.accessOf(kymaNameOf(manifest));
  const status = new ManifestStatus(deps, manifest, requestFor(manifest, deps.pacing()));
  try {
    return await (isDeleting(manifest) ? uninstallModule : installModule)(deps, status, signal);
  } catch (error) {
    if (signal.aborted || hasCode(error, 409)) throw error;
    // Rotating the kubeconfig aborts the old client's requests, which says nothing about the runtime.
    if (deps.runtimes.accessOf(kymaNameOf(manifest)) !== access) return RETRY;
    await status.report('Error', [failed('Installed', runtimeReason(error), messageOf(error))]);
    return nextTry(status);
  }
}
