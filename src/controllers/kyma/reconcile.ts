import type { Kyma } from '../../api/generated/types.ts';
import { FINALIZER } from '../../api/names.ts';
import { isDeleting } from '../../api/object.ts';
import { sortedBy } from '../../api/text.ts';
import { jitter } from '../../kube/backoff.ts';
import { type Outcome, REST, RETRY } from '../../kube/controller.ts';
import { addFinalizer, hasFinalizer, removeFinalizer } from '../../kube/finalizers.ts';
import { installedBy, isOurs, moduleNameOf } from '../../release/manifest.ts';
import { type Decision, isFrozen, isLifecycleManagers, resolveModules } from '../../release/resolve.ts';
import { converge } from './converge.ts';
import { kymaStatus } from './status.ts';
import type { KymaWorld } from './world.ts';

const RESYNC_MS = 30 * 60_000;

async function carryOut(world: KymaWorld, kyma: Kyma, decisions: Decision[]): Promise<Outcome> {
  const manifests = world.manifests.store.find(kyma.metadata.name);
  const modules = await Promise.all(decisions.map((decision) => converge(world, kyma, decision, manifests)));
  await world.reporter.status(world.kymas, kyma, kymaStatus(kyma, modules));
  return modules.some(({ failure }) => failure?.reason === 'ManifestRejected')
    ? RETRY
    : { next: 'check', afterMs: jitter(RESYNC_MS) };
}

async function removeModules(world: KymaWorld, kyma: Kyma): Promise<Outcome> {
  if (!hasFinalizer(kyma, FINALIZER.modules)) return REST;
  // `kubectl delete --cascade=orphan` first adds this finalizer, and then takes our owner reference off the Manifests.
  const owned = hasFinalizer(kyma, 'orphan')
    ? []
    : world.manifests.store
        .find(kyma.metadata.name)
        .filter(
          (manifest) =>
            isOurs(manifest) && manifest.metadata.ownerReferences?.some(({ uid }) => uid === kyma.metadata.uid),
        );
  if (owned.length === 0) {
    await removeFinalizer(world.cluster, kyma, FINALIZER.modules);
    return REST;
  }
  const unmanaged = new Set(kyma.spec?.modules?.filter(({ managed }) => managed === false).map(({ name }) => name));
  const modules = sortedBy(owned.map(moduleNameOf), (module) => module);
  return carryOut(
    world,
    kyma,
    modules.map((module) => ({ module, action: unmanaged.has(module) ? 'unmanage' : 'uninstall' })),
  );
}

export async function reconcileKyma(world: KymaWorld, key: string): Promise<Outcome> {
  const found = world.kymas.store.get(key);
  if (!found) return REST;
  if (isDeleting(found)) return removeModules(world, found);
  if (isLifecycleManagers(found))
    await world.reporter.notice(found, 'LeftAlone', 'lifecycle-manager manages this Kyma, so Sluice leaves it alone');
  if (isLifecycleManagers(found) || isFrozen(found)) return REST;

  const kyma = await addFinalizer(world.cluster, world.kymas, found, FINALIZER.modules);
  const ours = world.manifests.store.find(kyma.metadata.name).filter(isOurs);
  const installed = new Map(ours.map((manifest) => [moduleNameOf(manifest), installedBy(manifest)]));
  return carryOut(world, kyma, resolveModules(kyma, installed, world.catalogue));
}
