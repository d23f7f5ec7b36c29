import { redact } from '../base/redact.ts';
import { messageOf } from '../base/text.ts';
import { unreadableKind } from '../fleet/snapshot.ts';
import { ApiError, hasCode, UnknownKindError } from '../kube/errors.ts';
import type { Link } from './protocol.ts';

/** How one kind's cache is doing. */
export interface Reading {
  kind: string;
  otherNamespaces?: true;
  hasListed: boolean;
  /** Why the cache is not current. */
  failure?: unknown;
}

/** Forbidden and unserved kinds are unreadable. A kind that was listed and then fails in another way is only stale. */
function isUnreadable({ hasListed, failure }: Reading): boolean {
  if (failure instanceof UnknownKindError || hasCode(failure, 403, 404)) return true;
  return !hasListed && failure instanceof ApiError && !hasCode(failure, 401, 410);
}

/** Whether the caches are current. `outage` is the failure of the latest probe. */
export function judgeLink(readings: Reading[], outage: unknown): Pick<Link, 'state' | 'cause' | 'gaps'> {
  const gaps = readings
    .filter(isUnreadable)
    .map(({ kind, failure, otherNamespaces }) => ({ ...unreadableKind(kind, failure), otherNamespaces }));
  const rest = readings.filter((reading) => !isUnreadable(reading));
  // 410 only asks for a new list.
  const failure = outage ?? rest.find((reading) => reading.failure && !hasCode(reading.failure, 410))?.failure;
  if (hasCode(failure, 401))
    return { state: 'lost', cause: 'the cluster refuses the credentials of your kubeconfig', gaps };
  if (failure) return { state: 'lost', cause: redact(messageOf(failure)), gaps };
  return { state: rest.every((reading) => reading.hasListed && !reading.failure) ? 'live' : 'loading', gaps };
}
