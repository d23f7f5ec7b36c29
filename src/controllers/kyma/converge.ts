import { isRecordCondition } from '../../api/conditions.ts';
import type { Kyma, Manifest } from '../../api/generated/types.ts';
import { ANNOTATION, FINALIZER, LABEL } from '../../api/names.ts';
import { isDeleting, refOf } from '../../api/object.ts';
import { messageOf } from '../../base/text.ts';
import type { Fleet } from '../../fleet/caches.ts';
import { ApiError, ignoring } from '../../kube/errors.ts';
import { hasFinalizer, removeFinalizer } from '../../kube/finalizers.ts';
import { templateOfVersion } from '../../release/catalogue.ts';
import { entryOf } from '../../release/choice.ts';
import type { Decision, SetDecision } from '../../release/decision.ts';
import { fitsBeside } from '../../release/dependencies.ts';
import { managementRecordOf } from '../../release/management.ts';
import {
  desiredManifest,
  installedBy,
  installedIn,
  isManagedBySluice,
  isRemote,
  isUnmanaged,
  matchesItsHash,
  moduleNameOf,
  successorOf,
  updatedManifest,
  withPolicy,
  withRequirements,
} from '../../release/manifest.ts';
import { withMove } from '../../release/move-history.ts';
import { isProven } from '../../release/pacing.ts';
import { resolveModule, resolveModules } from '../../release/resolve.ts';
import type { Converged } from './status.ts';

/** A removal can wait for months for the users' objects to go, and the module keeps following its channel meanwhile. */
function lastUpgrade(fleet: Fleet, kyma: Kyma, manifest: Manifest): Decision | undefined {
  const channel = manifest.metadata.labels?.[LABEL.channel];
  if (!isDeleting(manifest) || !channel) return undefined;
  const entry = { name: moduleNameOf(manifest), channel, customResourcePolicy: manifest.spec?.customResourcePolicy };
  const [installed, pacing] = [installedBy(manifest), fleet.pacing()];
  const wanted = resolveModule(kyma, entry, installed, fleet.catalogue);
  const rollout = pacing.rollout(entry.name, channel);
  // No wave admits a module that is being removed, so under a policy it upgrades once the rollout is proven.
  const mayFollow = wanted.action === 'set' && rollout?.spec.version === wanted.version && isProven(rollout);
  const inForce = mayFollow ? { ...pacing, policy: () => undefined } : pacing;
  const upgrade = resolveModule(kyma, entry, installed, fleet.catalogue, inForce);
  const neighbours = {
    installed: installedIn(fleet.manifests.store.find(kyma.metadata.name)),
    catalogue: fleet.catalogue,
    pacing,
  };
  return fitsBeside(upgrade, resolveModules(kyma, neighbours.installed, fleet.catalogue, pacing), neighbours)
    ? upgrade
    : undefined;
}

function nextManifest(fleet: Fleet, kyma: Kyma, decision: SetDecision, current: Manifest | undefined): Manifest {
  const { settings, catalogue, clock } = fleet;
  return withMove(desiredManifest(kyma, decision, settings, current), current, {
    kyma,
    decision,
    catalogue,
    now: clock.now(),
  });
}

async function write(fleet: Fleet, desired: Manifest, current: Manifest | undefined): Promise<Manifest> {
  // Create and replace both fail on a stale cache, so no version is ever written past the downgrade guard.
  if (!current) return fleet.manifests.track(fleet.cluster.create(desired));
  const updated = updatedManifest(current, desired);
  return updated ? fleet.manifests.track(fleet.cluster.replace(updated)) : current;
}

async function remove(fleet: Fleet, manifest: Manifest, isLeftRunning: boolean): Promise<Manifest> {
  const needsMark = isLeftRunning && !isUnmanaged(manifest);
  const mark = { metadata: { annotations: { [ANNOTATION.unmanaged]: 'true' } } };
  const marked = needsMark
    ? await fleet.manifests.track(fleet.cluster.patch<Manifest>(refOf(manifest), mark))
    : manifest;
  if (!isDeleting(marked)) await fleet.cluster.delete(marked);
  return marked;
}

/** A deletion cannot be undone, so a copy replaces the Manifest, and keeps the version until the module may move. */
async function renew({ cluster, manifests }: Fleet, deleted: Manifest): Promise<Manifest> {
  // Another finalizer would keep the name taken. Keep ours until then, so that the version stays on record.
  if (deleted.metadata.finalizers?.join() !== FINALIZER.uninstall) return deleted;
  await removeFinalizer(cluster, deleted, FINALIZER.uninstall);
  const successor = await manifests.track(cluster.create(successorOf(deleted)));
  const { resourceVersion } = successor.metadata;
  const patch = {
    metadata: { resourceVersion },
    status: {
      state: 'Processing',
      lastOperation: deleted.status?.lastOperation,
      conditions: deleted.status?.conditions?.filter(isRecordCondition),
    },
  };
  // A 409 means that the manifest controller has already written the status, from the runtime itself.
  return (
    (await manifests.track(cluster.patch<Manifest>(refOf(successor), patch, 'status')).catch(ignoring(409))) ??
    successor
  );
}

/** A wait can last for days, and `Ignore` must reach the Manifest before the module is next removed. */
async function keepVersion({ cluster, manifests, catalogue }: Fleet, kyma: Kyma, current: Manifest): Promise<Manifest> {
  const entry = entryOf(kyma, moduleNameOf(current), catalogue.release(moduleNameOf(current)));
  const template = templateOfVersion(catalogue, moduleNameOf(current), current.spec?.version ?? '');
  const recorded = (template && withRequirements(current, template)) ?? current;
  const updated = (entry && withPolicy(recorded, entry.customResourcePolicy)) ?? recorded;
  return updated === current ? current : manifests.track(cluster.replace(updated));
}

async function act(
  fleet: Fleet,
  kyma: Kyma,
  decision: Decision,
  current: Manifest | undefined,
): Promise<Manifest | undefined> {
  const isWanted = decision.action !== 'uninstall' && decision.action !== 'unmanage';
  if (current && isDeleting(current) && isWanted) return renew(fleet, current);
  // A Manifest that is deleted as unmanaged must keep that annotation, or the module would be uninstalled.
  if (current && isDeleting(current) && isUnmanaged(current)) return current;
  if (decision.action === 'set') return write(fleet, nextManifest(fleet, kyma, decision, current), current);
  if (!current) return undefined;
  if (decision.action === 'hold' || decision.action === 'wait') return keepVersion(fleet, kyma, current);
  const upgrade = decision.action === 'uninstall' ? lastUpgrade(fleet, kyma, current) : undefined;
  if (upgrade?.action !== 'set' || upgrade.version === current.spec?.version)
    return remove(fleet, current, decision.action === 'unmanage');
  const desired = nextManifest(fleet, kyma, upgrade, current);
  return desired.spec?.remote === current.spec?.remote ? write(fleet, desired, current) : current;
}

function whyNotWritten(kyma: Kyma, manifests: Manifest[]): Converged['failure'] {
  const foreign = manifests.find((manifest) => !isManagedBySluice(manifest));
  // After a takeover, the takeover controller discards any such Manifest.
  if (foreign && !managementRecordOf(kyma)) {
    const message = `Manifest ${foreign.metadata.name} was not made by Sluice, which neither changes it nor installs beside it`;
    return { reason: 'ForeignManifest', message };
  }
  const isInstalledElsewhere = (manifest: Manifest): boolean =>
    hasFinalizer(manifest, FINALIZER.uninstall) && matchesItsHash(manifest) && manifest.spec?.remote !== isRemote(kyma);
  const message = `it is installed where label ${LABEL.runtime} no longer points: put the label back, or take the module out and add it again`;
  return manifests.some(isInstalledElsewhere) ? { reason: 'RuntimeChanged', message } : undefined;
}

/** Carries out one decision. `manifests` are all that carry the Kyma's name, whoever made them. */
async function converge(fleet: Fleet, kyma: Kyma, decision: Decision, manifests: Manifest[]): Promise<Converged> {
  const candidates = manifests.filter((manifest) => moduleNameOf(manifest) === decision.module);
  const current = candidates.find(isManagedBySluice);
  const failure = decision.action === 'set' ? whyNotWritten(kyma, candidates) : undefined;
  if (failure) return { decision, manifest: current, failure };
  try {
    return { decision, manifest: await act(fleet, kyma, decision, current) };
  } catch (error) {
    if (!(error instanceof ApiError) || error.code === 409) throw error;
    return {
      decision,
      manifest: current,
      failure: { reason: 'ManifestRejected', message: `cannot write its Manifest: ${messageOf(error)}` },
    };
  }
}

/** A module that waits for a move of another need not, if that move cannot be written. Its Rollout expects it to go on. */
export async function convergeAll(
  fleet: Fleet,
  kyma: Kyma,
  decisions: Decision[],
  manifests: Manifest[],
): Promise<Converged[]> {
  const first = await Promise.all(decisions.map((decision) => converge(fleet, kyma, decision, manifests)));
  const stuck = new Set(first.flatMap(({ decision, failure }) => (failure ? decision.module : [])));
  const isBehind = (decision: Decision): boolean => decision.action === 'wait' && stuck.has(decision.on ?? '');
  if (!decisions.some(isBehind)) return first;
  const installed = installedIn(fleet.manifests.store.find(kyma.metadata.name));
  for (const [module, one] of installed) one.isFrozen ||= stuck.has(module);
  const again = resolveModules(kyma, installed, fleet.catalogue, fleet.pacing());
  return Promise.all(
    first.map((one) => {
      const next =
        isBehind(one.decision) &&
        again.find(({ module, action }) => module === one.decision.module && action === 'set');
      return next ? converge(fleet, kyma, next, manifests) : one;
    }),
  );
}
