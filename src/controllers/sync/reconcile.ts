import { NAMESPACE } from '../../api/builtin.ts';
import { conditionOf, failed, pending, statusText, sumUp } from '../../api/conditions.ts';
import type { GitSync } from '../../api/generated/types.ts';
import { GIT_SYNC } from '../../api/kinds.ts';
import { ANNOTATION, FINALIZER } from '../../api/names.ts';
import { idOf, isDeleting, keyOf, refOf } from '../../api/object.ts';
import { parseOwner } from '../../api/owner.ts';
import { messageOf } from '../../base/text.ts';
import { dependenciesOf } from '../../checks/sync-order.ts';
import { orphan } from '../../deploy/earlier-runs.ts';
import { isUnfinished, resultsOf } from '../../deploy/model.ts';
import { type Outcome, REST } from '../../kube/controller.ts';
import { hasCode } from '../../kube/errors.ts';
import { addFinalizer, hasFinalizer, removeFinalizer } from '../../kube/finalizers.ts';
import type { StatusReport } from '../../kube/reporter.ts';
import { dependencyObstacle } from '../../sync/dependencies.ts';
import { childrenOf } from '../../sync/health.ts';
import { commitOf, type Pass, type PassOptions } from '../../sync/pass.ts';
import { recordIn } from '../../sync/record.ts';
import { intervalOf } from './fetch.ts';
import { peerClaims } from './peers.ts';
import type { Session, SyncDeps } from './session.ts';
import { type Fetch, isCurrent } from './state.ts';
import { removalStatus, standstillStatus, syncStatus } from './status.ts';

function deletesItsObjects({ spec }: GitSync): boolean {
  return spec.deletionPolicy === 'Delete' && spec.mode !== 'Detect';
}

/** Deletes the objects of a GitSync that is being deleted. */
async function removeObjects(deps: SyncDeps, sync: GitSync, signal: AbortSignal): Promise<Outcome> {
  const { cluster, reporter } = deps.context;
  const key = keyOf(sync);
  if (!hasFinalizer(sync, FINALIZER.prune)) return REST;
  const session = deps.session(key);

  await session.syncer.open(sync.metadata.uid);
  // If this GitSync never applied anything, the objects are those of `sluice sync`, and they stay.
  if (!recordIn(session.syncer.inventory).gitSyncUid)
    return removeFinalizer(cluster, sync, FINALIZER.prune).then(() => REST);
  const { claims, waitMs } = await peerClaims(deps, sync);
  if (waitMs) return { next: 'check', afterMs: waitMs };
  const removed = await session.syncer.removeAll({ ...session.passOptions(sync, signal), claims });
  // What is left of the inventory are the records of Jobs that have run, which their next owners have yet to copy.
  const heirs = [
    ...new Set(session.syncer.inventory.dropped().flatMap(({ ref }) => claims?.get(idOf(ref))?.owner ?? [])),
  ];
  for (const { namespace, name } of heirs.map(parseOwner)) deps.queues.poll.add(`${namespace}/${name}`);
  const report = removalStatus(sync, removed, heirs);
  // In a terminating namespace the service account loses its rights, so give up or the namespace would never go.
  const namespace = report && (await cluster.getMetadata({ ...NAMESPACE, name: sync.metadata.namespace ?? '' }));
  if (report && !(namespace && isDeleting(namespace))) {
    await reporter.status(deps.syncs.cacheOf(key), sync, report);
    return { next: 'retry', withinMs: 15_000 };
  }
  await session.syncer.inventory.erase();
  await removeFinalizer(cluster, sync, FINALIZER.prune);
  return REST;
}

/** A GitSync is gone. Its objects stay, and its inventory goes, so that another GitSync can own them. */
async function releaseObjects(deps: SyncDeps, key: string): Promise<Outcome> {
  const [namespace, name = ''] = key.split('/');
  if (await deps.context.cluster.getMetadata({ ...GIT_SYNC, namespace, name })) return REST;
  const { inventory } = deps.session(key).syncer;
  await inventory.load();
  if (recordIn(inventory).gitSyncUid) await orphan(inventory);
  await deps.forget(key);
  return REST;
}

/** Sync does not watch the fleet, so a delete that the fleet holds up is checked again this often. */
const RECHECK_MS = 15_000;

async function report(deps: SyncDeps, sync: GitSync, status: StatusReport<GitSync>, pass?: Pass): Promise<void> {
  await deps.context.reporter.status(deps.syncs.cacheOf(keyOf(sync)), sync, status);
  const [before, ready] = [conditionOf(sync, 'Ready'), sumUp(status.summed ?? status.components)];
  const commit = pass && commitOf(pass);
  const hasChanged = before?.reason !== ready.reason || (commit && commit.id !== sync.status?.attemptedRevision);
  if (!hasChanged || sync.spec.suspend) return;
  const [latest] = pass?.record.history ?? [];
  const isNewlyApplied = latest && latest.revision === commit?.id && latest.revision !== sync.status?.appliedRevision;
  const changes = isNewlyApplied ? (pass?.changes?.length ? pass.changes : latest.changes) : [];
  deps.onResult({
    sync,
    isReady: ready.status === 'True',
    reason: ready.reason,
    message: statusText(ready.message),
    commit,
    isApplied: status.fields.appliedRevision === commit?.id,
    changes,
  });
}

/** Removes the approval annotation once it has been used, or no longer matches the held set. */
async function spendApproval(deps: SyncDeps, sync: GitSync, { isAccepted, deployed }: Pass): Promise<void> {
  const approval = sync.metadata.annotations?.[ANNOTATION.approved];
  // After a failure the approved set may be held again in the next pass, so keep the approval.
  const isUnclear = resultsOf(deployed?.results ?? [], 'failed').length > 0 && deployed?.holdId === undefined;
  if (!approval || !isAccepted || sync.spec.mode === 'Detect' || isUnclear) return;
  const path = `/metadata/annotations/${ANNOTATION.approved.replace('/', '~1')}`;
  await deps.syncs.cacheOf(keyOf(sync)).track(
    deps.context.cluster.patch<GitSync>(refOf(sync), [
      { op: 'test', path, value: approval },
      { op: 'remove', path },
    ]),
  );
}

/** Whether the spec has changed. A change interrupts only a running pass, so a pass checks this before it starts. */
function isSuperseded(deps: SyncDeps, sync: GitSync): boolean {
  return deps.syncs.get(keyOf(sync))?.metadata.generation !== sync.metadata.generation;
}

async function makePass(session: Session, sync: GitSync, polled: Fetch, options: PassOptions): Promise<Pass> {
  const { attempt } = polled;
  // Use the request as of the fetch, so that a failed hook reruns with the commit that may fix it.
  const requestedAt = polled.sync.metadata.annotations?.[ANNOTATION.requestedAt];
  let pass: Pass | undefined;
  try {
    pass = await session.syncer.pass(attempt, sync.spec, { ...options, requestedAt });
    return pass;
  } finally {
    const { inForce } = recordIn(session.syncer.inventory);
    session.dispatch({ type: 'passed', attempt, inForce, isDeployed: !pass || pass.deployed !== undefined });
  }
}

/** No worker waits for a dependency or for health: the GitSync is queued again. */
function nextLook(deps: SyncDeps, sync: GitSync, pass: Pass): Outcome {
  const { deployed, obstacle, health } = pass;
  const awaitsHealth = sync.spec.wait && (health?.state === 'progressing' || health?.state === 'failed');
  const awaited = [
    ...(obstacle ? dependenciesOf(sync) : []),
    ...(awaitsHealth ? childrenOf(sync, deps.syncs.all()).map(keyOf) : []),
  ];
  // A GitSync that is waited for may not have seen this commit yet.
  for (const key of awaited)
    if (deps.sessions.has(key) && deps.syncs.get(key)?.status?.attemptedRevision !== commitOf(pass)?.id)
      deps.queues.poll.add(key);
  const isOpen = obstacle || awaitsHealth || deployed?.results.some(isUnfinished);
  return isOpen ? { next: 'retry', withinMs: Math.min(RECHECK_MS, intervalOf(sync)) } : REST;
}

async function applyLatest(deps: SyncDeps, sync: GitSync, signal: AbortSignal): Promise<Outcome> {
  const key = keyOf(sync);
  const session = deps.session(key);
  const { polled } = session.state;
  // A poll for this spec is on its way, and wakes us again.
  if (!isCurrent(polled, sync)) return REST;
  // In Detect mode nothing is written, so the inventory of an earlier GitSync is not erased either.
  if (await session.syncer.open(sync.spec.mode === 'Detect' ? undefined : sync.metadata.uid))
    session.dispatch({ type: 'overtaken', at: performance.now() });
  if (!isCurrent(polled, sync, session.state.overtakenAt) || isSuperseded(deps, sync)) return REST;

  const { attempt } = polled;
  const mayPrune = attempt.outcome === 'read' && attempt.revision.declared.errors.length === 0;
  const neighbours = deps.neighbours();
  const obstacle =
    attempt.outcome === 'read' ? dependencyObstacle({ sync, commit: attempt.revision.commit }, neighbours) : undefined;
  const { claims, waitMs } = mayPrune ? await peerClaims(deps, sync, attempt.revision) : {};
  if (waitMs) return { next: 'check', afterMs: waitMs };
  const pass = await makePass(session, sync, polled, {
    ...session.passOptions(sync, signal),
    claims,
    obstacle,
    neighbours,
  });
  session.trimWatches();
  const { results = [], revision } = pass.deployed ?? {};
  const written = results.filter((result) => !isUnfinished(result)).length;
  if (written > 0 && sync.spec.mode !== 'Detect')
    deps.context.log.info(
      { gitSync: key, revision: revision?.commit.id, filesRead: revision?.filesRead, objects: written },
      'synced',
    );
  // A request counts as handled only by a fetch that began after it.
  await report(deps, sync, syncStatus({ ...polled.sync, status: sync.status }, pass), pass);
  await spendApproval(deps, sync, pass);
  return nextLook(deps, sync, pass);
}

async function act(deps: SyncDeps, found: GitSync, signal: AbortSignal): Promise<Outcome> {
  const { cluster } = deps.context;
  const { suspend, suspendReason } = found.spec;
  if (!deletesItsObjects(found)) await removeFinalizer(cluster, found, FINALIZER.prune);
  if (isDeleting(found) && !deletesItsObjects(found)) return REST;
  const error = deps.whyInvalid(found);
  if (error || suspend) {
    const component = error
      ? failed('Valid', 'InvalidSpec', error)
      : pending('Applied', 'Suspended', `suspended: ${suspendReason || 'no reason was given'}`);
    await report(deps, found, standstillStatus(found, component));
    return REST;
  }
  if (isDeleting(found)) return removeObjects(deps, found, signal);
  const cache = deps.syncs.cacheOf(keyOf(found));
  const sync = deletesItsObjects(found) ? await addFinalizer(cluster, cache, found, FINALIZER.prune) : found;
  return applyLatest(deps, sync, signal);
}

/** Checks and applies what was last polled. Each poll and each drift starts it. */
export async function reconcileSync(deps: SyncDeps, key: string, signal: AbortSignal): Promise<Outcome> {
  const sync = deps.syncs.get(key);
  if (!sync) return releaseObjects(deps, key);
  if (!(await deps.syncs.isServed(sync))) return deps.forget(key).then(() => REST);
  try {
    return await act(deps, sync, signal);
  } catch (error) {
    if (signal.aborted || isSuperseded(deps, sync) || hasCode(error, 409)) throw error;
    await report(deps, sync, standstillStatus(sync, failed('Applied', 'ApplyFailed', messageOf(error))));
    return { next: 'retry', withinMs: intervalOf(sync) };
  }
}
