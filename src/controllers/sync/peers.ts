import type { GitSync } from '../../api/generated/types.ts';
import { ANNOTATION } from '../../api/names.ts';
import { keyOf } from '../../api/object.ts';
import { groupBy } from '../../base/collections.ts';
import { hashOf } from '../../base/hash.ts';
import type { Claims } from '../../deploy/deployment.ts';
import { inParallel } from '../../deploy/model.ts';
import type { Outcome } from '../../kube/controller.ts';
import { REST } from '../../kube/controller.ts';
import { claimsOn, comingPeers, droppedBy, mayClaim } from '../../sync/claims.ts';
import type { Revision } from '../../sync/revisions.ts';
import type { SyncDeps } from './session.ts';
import type { PeerRequest } from './state.ts';
import { isCurrent } from './state.ts';

/** How long a pass waits for the peers' fetches. After that, a peer with no answer counts as unreadable. */
const PEER_TIMEOUT_MS = 5000;

async function peersOf(deps: SyncDeps, sync: GitSync): Promise<GitSync[]> {
  const others = deps.syncs
    .all()
    .filter((other) => keyOf(other) !== keyOf(sync))
    .filter((other) => mayClaim(other) && !deps.whyInvalid(other));
  // The answer costs a request, and is the same for a whole namespace.
  const served = await inParallel(groupBy(others, ({ metadata }) => metadata.namespace).values(), async (group) =>
    group[0] && (await deps.syncs.isServed(group[0])) ? group : [],
  );
  return served.flat();
}

/** Asks a peer to fetch, unless the answer to the same question is still to be used. */
function ask(deps: SyncDeps, sync: GitSync, revision: Revision | undefined, peer: GitSync): PeerRequest {
  const specs = [sync, peer].map(({ metadata }) => [metadata.uid, metadata.generation]);
  const cacheKey = hashOf([revision?.commit.id, sync.metadata.annotations?.[ANNOTATION.approved], specs]);
  const earlier = deps.session(keyOf(sync)).state.peerRequests?.get(keyOf(peer));
  if (earlier?.cacheKey === cacheKey) return earlier;
  const askedAt = performance.now();
  deps.queues.claims.add(keyOf(peer));
  return { cacheKey, askedAt };
}

/**
 * One commit can move an object to another GitSync that has not polled yet. So before a pass that drops anything, the
 * other GitSyncs are fetched too. Resolves to their claims, or to how long to wait for them. `revision` is absent for a
 * GitSync that is being deleted.
 */
export async function peerClaims(
  deps: SyncDeps,
  sync: GitSync,
  revision?: Revision,
): Promise<{ claims?: Claims; waitMs?: number }> {
  const session = deps.session(keyOf(sync));
  const [{ inventory }, all] = [session.syncer, deps.syncs.all()];
  const coming = comingPeers(revision, inventory, all).map((peer) => ({ sync: peer, isComing: true }));
  const dropped = all.length + coming.length > 1 ? droppedBy(revision, inventory) : [];
  const asked = (dropped.length > 0 ? await peersOf(deps, sync) : []).map((peer) => {
    const [request, { latest }] = [ask(deps, sync, revision, peer), deps.session(keyOf(peer)).state];
    return { peer, request, answer: isCurrent(latest, peer, request.askedAt) ? latest.attempt : undefined };
  });
  const unanswered = asked.filter(({ answer }) => !answer);
  const waitMs = Math.max(0, ...unanswered.map(({ request }) => request.askedAt + PEER_TIMEOUT_MS - performance.now()));
  // A fetch that outlasts the wait serves a later pass.
  const open = waitMs > 0 ? asked : unanswered;
  session.dispatch({ type: 'peersAsked', requests: new Map(open.map(({ peer, request }) => [keyOf(peer), request])) });
  if (waitMs > 0) return { waitMs };
  const peers = asked.map(({ peer, answer }) => ({
    sync: peer,
    declared: answer?.outcome === 'read' ? answer.revision.declared : undefined,
  }));
  return { claims: await claimsOn(deps.context.cluster, sync.spec.url, dropped, [...peers, ...coming]) };
}

/** Fetches a GitSync, even a suspended one, without applying it, and wakes the GitSyncs that wait for its claims. */
export async function fetchForPeers(deps: SyncDeps, key: string, signal: AbortSignal): Promise<Outcome> {
  const sync = deps.syncs.get(key);
  if (!sync || deps.whyInvalid(sync)) return REST;
  const [session, startedAt] = [deps.session(key), performance.now()];
  const attempt = await session.fetch(deps.specOf(sync), signal);
  if (!signal.aborted) session.dispatch({ type: 'fetchedForPeers', fetch: { attempt, sync, startedAt } });
  for (const [other, { state }] of deps.sessions) if (state.peerRequests?.has(key)) deps.queues.apply.add(other);
  return REST;
}
