import type { GitSync } from '../../api/generated/types.ts';
import { isSamePointer, type Pointer, pointerTo } from '../../sync/record.ts';
import type { Attempt, Revision } from '../../sync/revisions.ts';

/** One fetch of a GitSync's repository. */
export interface Fetch {
  attempt: Attempt;
  /** The GitSync as it was when the fetch began. */
  sync: GitSync;
  /** From `performance.now`, like all times in this file. */
  startedAt: number;
}

/** A GitSync that is about to delete has asked one of its peers what that peer declares. */
export interface PeerRequest {
  /** The asker's commit, and both specs. An answer serves only a pass that has the same. */
  cacheKey: string;
  askedAt: number;
}

/** By the peer's key. */
export type PeerRequests = ReadonlyMap<string, PeerRequest>;

/** All that the queues of one GitSync tell each other. Only `step` changes it. */
export interface SyncState {
  /** The latest poll, which is what a pass applies. */
  polled?: Fetch;
  /** The latest poll, or a later fetch that a peer has asked for. */
  latest?: Fetch;
  /** When we learnt that someone else has synced. A poll that began earlier may have fetched an older commit. */
  overtakenAt?: number;
  /** The revision that is in force. */
  lastGood?: Revision;
  /** The commit in force, while it is needed for drift repair and not in memory. Each poll tries to fetch it. */
  missing?: Pointer;
  /** Each answer serves one pass, so a request is here only until a pass has used its answer. */
  peerRequests?: PeerRequests;
}

export type SyncEvent =
  | { type: 'polled' | 'fetchedForPeers'; fetch: Fetch }
  | { type: 'overtaken'; at: number }
  | { type: 'missingFetched'; revision: Revision }
  | { type: 'peersAsked'; requests?: PeerRequests }
  /** `inForce` is what the inventory records after the pass. */
  | { type: 'passed'; attempt: Attempt; inForce: Pointer | undefined; isDeployed: boolean };

export interface Transition {
  state: SyncState;
  /** The queue that has work now. */
  wake?: 'poll' | 'apply';
}

function afterPass(state: SyncState, event: Extract<SyncEvent, { type: 'passed' }>): Transition {
  const { attempt, inForce, isDeployed } = event;
  const atHand = [attempt.outcome === 'read' ? attempt.revision : undefined, state.lastGood];
  // The commit in force can be read again with errors, as when its key has gone.
  const lastGood = atHand.find((one) => one?.declared.errors.length === 0 && isSamePointer(pointerTo(one), inForce));
  if (lastGood || isDeployed) return { state: { ...state, lastGood, missing: undefined } };
  // A host that did not give the newest commit will not give an older one either.
  const missing = attempt.outcome === 'unfetched' ? state.missing : inForce;
  return {
    state: { ...state, lastGood, missing },
    wake: missing && !isSamePointer(missing, state.missing) ? 'poll' : undefined,
  };
}

export function step(state: SyncState, event: SyncEvent): Transition {
  switch (event.type) {
    case 'polled':
      return { state: { ...state, polled: event.fetch, latest: event.fetch }, wake: 'apply' };
    case 'fetchedForPeers':
      return { state: { ...state, latest: event.fetch } };
    case 'overtaken':
      return { state: { ...state, overtakenAt: event.at }, wake: 'poll' };
    case 'missingFetched':
      return isSamePointer(pointerTo(event.revision), state.missing)
        ? { state: { ...state, lastGood: event.revision, missing: undefined } }
        : { state };
    case 'peersAsked':
      return { state: { ...state, peerRequests: event.requests } };
    case 'passed':
      return afterPass(state, event);
  }
}

/** Whether a fetch followed the GitSync's present spec, and began no earlier than `since`. */
export function isCurrent(fetch: Fetch | undefined, { metadata }: GitSync, since = 0): fetch is Fetch {
  const then = fetch?.sync.metadata;
  return then?.uid === metadata.uid && then?.generation === metadata.generation && (fetch?.startedAt ?? -1) >= since;
}
