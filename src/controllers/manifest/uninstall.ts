import type { Component } from '../../api/conditions.ts';
import { conditionOf, failed, fine, pending } from '../../api/conditions.ts';
import type { Manifest } from '../../api/generated/types.ts';
import { KYMA, RELEASE } from '../../api/kinds.ts';
import { FINALIZER } from '../../api/names.ts';
import { isDeleting } from '../../api/object.ts';
import { messageOf } from '../../base/text.ts';
import { LET_GO_AFTER_MS, runtimeReason } from '../../fleet/runtimes.ts';
import type { Outcome } from '../../kube/controller.ts';
import { REST, RETRY } from '../../kube/controller.ts';
import { hasCode, UnreachableError } from '../../kube/errors.ts';
import { hasFinalizer, removeFinalizer } from '../../kube/finalizers.ts';
import { checkUpgrade, install, uninstall } from '../../modules/install.ts';
import type { ModuleTarget } from '../../modules/record.ts';
import { refuseIfBehind } from '../../modules/record.ts';
import type { RemovalBlocker } from '../../modules/removal.ts';
import { drain } from '../../modules/removal.ts';
import { targetOf } from '../../modules/target.ts';
import { asChosen } from '../../release/choice.ts';
import { whyRequired } from '../../release/dependencies.ts';
import {
  installedBy,
  installedIn,
  isUnmanaged,
  kymaNameOf,
  moduleNameOf,
  THEIR_FINALIZERS,
} from '../../release/manifest.ts';
import { recordedRequirements } from '../../release/requires.ts';
import { isListed } from '../../release/resolve.ts';
import type { ManifestDeps } from './deps.ts';
import { eventsOn, kymaOf, POLL, UNANSWERED, whyFrozen } from './deps.ts';
import type { ManifestStatus } from './status.ts';

/** Upgrades and repairs a module whose removal waits. What goes wrong is reported, and stops nothing. */
async function keepUp(
  deps: ManifestDeps,
  status: ManifestStatus,
  target: ModuleTarget,
  { isGoing }: RemovalBlocker,
): Promise<Component[]> {
  const { manifest } = status;
  const behind = await refuseIfBehind(manifest, target.inventory);
  if (behind) return [failed('Installed', 'RuntimeAhead', behind)];
  try {
    if (!(await deps.contents.hasArrived(manifest, deps.downloads))) return [];
    const content = await deps.contents.of(manifest);
    const republished = await deps.firstContents.whyChanged(manifest, content, target.inventory);
    if (republished) return [failed('Installed', 'ContentChanged', republished)];
    const staying = { ...content, objects: content.objects.filter(({ object }) => !isGoing?.(object)) };
    const applied = await deps.sharing.guard(target, manifest, staying, async () => {
      await checkUpgrade(target, manifest, staying);
      status.applies(staying);
      await install(target, manifest, staying, eventsOn(deps, manifest)).finally(() =>
        status.saw(target.inventory.record),
      );
      return [fine('Installed', 'Installed', `${manifest.spec?.version} is applied`)];
    });
    return applied ?? [];
  } catch (error) {
    if (target.signal.aborted || hasCode(error, 409)) throw error;
    return [failed('Installed', runtimeReason(error), messageOf(error))];
  }
}

/** All of a Kyma's Manifests are deleted at once when the Kyma is, and dependents must still leave first. */
function dependentsOf({ manifests }: ManifestDeps, manifest: Manifest): RemovalBlocker | undefined {
  const message = whyRequired(moduleNameOf(manifest), installedIn(manifests.store.find(kymaNameOf(manifest))));
  return message ? { reason: 'Required', message } : undefined;
}

/** Takes the removal as far as it can go. Resolves to the conditions that say what is left, or to nothing once done. */
async function remove(
  deps: ManifestDeps,
  status: ManifestStatus,
  target: ModuleTarget,
): Promise<Component[] | undefined> {
  const wait =
    dependentsOf(deps, status.manifest) ?? (await drain(target, status.manifest, eventsOn(deps, status.manifest)));
  if (wait) return [failed('Removable', wait.reason, wait.message), ...(await keepUp(deps, status, target, wait))];
  const progress = await uninstall(
    target,
    eventsOn(deps, status.manifest),
    recordedRequirements(status.manifest).size > 0,
  );
  return progress.state === 'ready' ? undefined : [pending('Installed', 'Uninstalling', progress.message)];
}

/** Whether the Kyma still wants the module. Read from the server, since the answer decides an uninstall. */
async function isStillListed({ cluster, namespace }: ManifestDeps, manifest: Manifest): Promise<boolean> {
  const [name, module] = [kymaNameOf(manifest), moduleNameOf(manifest)];
  const kyma = name && module ? await cluster.get({ ...KYMA, namespace, name }) : undefined;
  return (
    kyma !== undefined &&
    isListed(asChosen(kyma), module, installedBy(manifest), await cluster.get({ ...RELEASE, namespace, name: module }))
  );
}

/** Resolves to nothing once the Manifest may go. */
async function uninstallOrWait(
  deps: ManifestDeps,
  status: ManifestStatus,
  signal: AbortSignal,
): Promise<Outcome | undefined> {
  const { manifest } = status;
  // The module's inventory stays on the runtime, so that no other module's uninstall deletes shared objects.
  if (isUnmanaged(manifest)) return undefined;
  // The kyma controller replaces a deleted Manifest whose module is still wanted.
  if (await isStillListed(deps, manifest)) return RETRY;
  if (await deps.cascades.isOrphaned(manifest)) return undefined;
  if (manifest.spec?.remote !== false && (await deps.runtimes.isGone(kymaNameOf(manifest)))) {
    const message = "the runtime's Secret is gone, so nothing was uninstalled";
    await deps.reporter.event(manifest, 'Normal', 'RuntimeGone', message);
    return undefined;
  }
  const frozen = whyFrozen(deps, manifest);
  if (frozen) return status.report('Deleting', [failed('Removable', 'Frozen', frozen)]).then(() => POLL);
  const runtime = await deps.runtimes.of(manifest, deps.probes);
  if (!runtime) return UNANSWERED;
  const left = await remove(deps, status, await targetOf(manifest, runtime, { ...deps, signal }));
  return left && status.report('Deleting', left).then(() => POLL);
}

/** Resolves to nothing once the runtime of a Kyma that is being deleted has been silent for too long. */
async function awaitRuntime(
  deps: ManifestDeps,
  status: ManifestStatus,
  error: unknown,
  signal: AbortSignal,
): Promise<Outcome | undefined> {
  const [{ manifest }, kyma] = [status, kymaOf(deps, status.manifest)];
  if (!(error instanceof UnreachableError) || signal.aborted || (kyma && !isDeleting(kyma))) throw error;
  const silence = conditionOf(manifest, 'Reachable');
  if (silence && deps.clock.now() - Date.parse(silence.lastTransitionTime) >= LET_GO_AFTER_MS) {
    const message = `the runtime has not answered for an hour, so ${moduleNameOf(manifest)} was not uninstalled`;
    for (const object of [manifest, kyma ?? []].flat())
      await deps.reporter.event(object, 'Warning', 'RuntimeGone', message);
    return undefined;
  }
  const [reason, message] = [runtimeReason(error), messageOf(error)];
  await status.report('Error', [
    failed('Installed', reason, message),
    failed('Reachable', reason, 'after an hour of this, the Kyma goes without an uninstall'),
  ]);
  return RETRY;
}

export async function uninstallModule(
  deps: ManifestDeps,
  status: ManifestStatus,
  signal: AbortSignal,
): Promise<Outcome> {
  const { manifest } = status;
  if (!hasFinalizer(manifest, FINALIZER.uninstall)) return REST;
  const outcome = await uninstallOrWait(deps, status, signal).catch((error: unknown) =>
    awaitRuntime(deps, status, error, signal),
  );
  if (outcome) return outcome;
  await removeFinalizer(deps.cluster, manifest, FINALIZER.uninstall, ...THEIR_FINALIZERS);
  await deps.cascades.forget(manifest);
  return REST;
}
