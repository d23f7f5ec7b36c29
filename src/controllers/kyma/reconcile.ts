import type { Kyma, Manifest } from '../../api/generated/types.ts';
import { KLM } from '../../api/lifecycle-manager.ts';
import { FINALIZER } from '../../api/names.ts';
import { isDeleting } from '../../api/object.ts';
import { jitter } from '../../base/backoff.ts';
import type { Fleet } from '../../fleet/caches.ts';
import { type Outcome, REST, RETRY } from '../../kube/controller.ts';
import { hasCode } from '../../kube/errors.ts';
import { addFinalizer, hasFinalizer, removeFinalizer } from '../../kube/finalizers.ts';
import { refuseNewerRecords } from '../../release/annotations.ts';
import { offerFor } from '../../release/catalogue.ts';
import { awaitsChoice } from '../../release/choice.ts';
import type { Decision } from '../../release/decision.ts';
import {
  asksForSluice,
  isClaimed,
  isFrozen,
  isHandsOff,
  managementOf,
  managementRecordOf,
} from '../../release/management.ts';
import { installedIn, isManagedBySluice, moduleNameOf } from '../../release/manifest.ts';
import { movesAfter } from '../../release/move-history.ts';
import { movesOf } from '../../release/moves.ts';
import { isUpdate, resolveModules } from '../../release/resolve.ts';
import { convergeAll } from './converge.ts';
import { announceMoves } from './moves.ts';
import { restoreChoice } from './self-service.ts';
import { gather, mayHaveMovedShard } from './shards.ts';
import { kymaStatus, waitingStatus } from './status.ts';

/** Whether any module of the Kyma lacks its target version or values, so that a policy or a window can matter. */
export function isWaiting(fleet: Fleet, kyma: Kyma): boolean {
  const installed = installedIn(fleet.manifests.store.find(kyma.metadata.name));
  return resolveModules(kyma, installed, fleet.catalogue).some((decision) =>
    isUpdate(kyma, decision, installed.get(decision.module)),
  );
}

/** The decisions for a Kyma, and the Manifests that they rest on. */
async function decide(fleet: Fleet, kyma: Kyma): Promise<{ decisions: Decision[]; manifests: Manifest[] }> {
  for (;;) {
    const manifests = fleet.manifests.store.find(kyma.metadata.name);
    const installed = installedIn(manifests);
    const decisions = resolveModules(kyma, installed, fleet.catalogue, fleet.pacing());
    const reads = decisions.flatMap((decision) => {
      if (decision.action !== 'set' || !decision.channel) return [];
      const source = offerFor(fleet.catalogue, decision.module, decision.channel)?.source ?? decision.template;
      const isMove = installed.get(decision.module)?.version !== decision.version;
      return (isMove && fleet.freshPolicies.pendingFor(source)) || [];
    });
    if (reads.length === 0) return { decisions, manifests };
    await Promise.all(reads);
  }
}

const RESYNC_MS = 30 * 60_000;
/** A wait for another module can also end with that module's Rollout, which wakes only the Kymas that it moves. */
const DEPENDENCY_RECHECK_MS = 60_000;

async function carryOut(fleet: Fleet, kyma: Kyma, decisions: Decision[], manifests: Manifest[]): Promise<Outcome> {
  const had = movesOf(kyma);
  const modules = await convergeAll(fleet, kyma, decisions, manifests);
  const moves = movesAfter(kyma, had, modules, fleet.clock.now());
  await fleet.reporter.status(fleet.kymas, kyma, kymaStatus(kyma, modules, moves));
  await announceMoves(fleet.reporter, kyma, had, moves);
  const alarms = decisions.flatMap((decision) => {
    if (decision.action !== 'wait') return [];
    return decision.until ? [decision.until - fleet.clock.now()] : decision.on ? [DEPENDENCY_RECHECK_MS] : [];
  });
  return modules.some(({ failure }) => failure?.reason === 'ManifestRejected')
    ? RETRY
    : { next: 'check', afterMs: Math.min(jitter(RESYNC_MS), ...alarms) };
}

async function removeModules(fleet: Fleet, kyma: Kyma): Promise<Outcome> {
  // A Kyma that was taken over while it was being deleted could get no finalizer of ours.
  const finalizers = [FINALIZER.modules, ...(managementRecordOf(kyma)?.state === 'Ours' ? [KLM.kymaFinalizer] : [])];
  if (!finalizers.some((name) => hasFinalizer(kyma, name))) return REST;
  // `kubectl delete --cascade=orphan` first adds this finalizer, and then takes our owner reference off the Manifests.
  const manifests = hasFinalizer(kyma, 'orphan') ? [] : fleet.manifests.store.find(kyma.metadata.name);
  const owned = manifests
    .filter(isManagedBySluice)
    .filter(({ metadata }) => metadata.ownerReferences?.some(({ uid }) => uid === kyma.metadata.uid));
  if (owned.length === 0) {
    await removeFinalizer(fleet.cluster, kyma, ...finalizers);
    return REST;
  }
  const unmanaged = new Set(kyma.spec?.modules?.filter(({ managed }) => managed === false).map(({ name }) => name));
  const decisions = owned
    .map(moduleNameOf)
    .sort()
    .map((module): Decision => ({ module, action: unmanaged.has(module) ? 'unmanage' : 'uninstall' }));
  return carryOut(fleet, kyma, decisions, owned);
}

/** `awaitsTakeover` if the takeover controller runs. */
export async function reconcileKyma(fleet: Fleet, key: string, awaitsTakeover: boolean): Promise<Outcome> {
  const found = fleet.kymas.store.get(key);
  if (!found || !fleet.shard.has(found)) return REST;
  refuseNewerRecords(found, fleet.manifests.store.find(found.metadata.name));
  if (isHandsOff(found)) {
    if (managementOf(found) === 'Theirs' && !managementRecordOf(found) && !asksForSluice(found))
      await fleet.reporter.notice(found, 'LeftAlone', 'lifecycle-manager manages this Kyma, so Sluice leaves it alone');
    return REST;
  }
  const foreign = mayHaveMovedShard(fleet, found) ? await gather(fleet, found) : [];
  if (!foreign) return RETRY;
  if (isDeleting(found)) return removeModules(fleet, found);
  // The takeover controller goes first: it keeps lifecycle-manager away, and may turn on self-service.
  if (isFrozen(found) || (awaitsTakeover && isClaimed(found) && !managementRecordOf(found))) return REST;

  const kyma = await addFinalizer(fleet.cluster, fleet.kymas, found, FINALIZER.modules);
  if (await restoreChoice(fleet, kyma)) return { next: 'check', afterMs: 0 };
  if (awaitsChoice(kyma)) return fleet.reporter.status(fleet.kymas, kyma, waitingStatus(kyma)).then(() => REST);
  const { decisions, manifests } = await decide(fleet, kyma);
  return carryOut(fleet, kyma, decisions, [...manifests, ...foreign]).catch(async (error: unknown) => {
    if (hasCode(error, 409) && !fleet.shard.seesAll) await gather(fleet, kyma);
    throw error;
  });
}
