import { messageOf, redact } from '../api/text.ts';
import { hasCode, UnknownKindError } from '../kube/errors.ts';
import type { Gap, Link } from './protocol.ts';

/** How one kind's cache is doing. */
export interface Reading {
  kind: string;
  hasListed: boolean;
  /** Why it is not current. */
  failure?: unknown;
}

function gapOf({ kind, hasListed, failure }: Reading): Gap[] {
  if (hasCode(failure, 403)) return [{ kind, reason: 'Forbidden', message: `You may not list and watch ${kind} objects.` }];
  if (failure instanceof UnknownKindError)
    return [{ kind, reason: 'NotInstalled', message: `The cluster does not serve ${kind}: its CRD is not installed.` }];
  if (failure && !hasListed) return [{ kind, reason: 'Failed', message: `Cannot read ${kind} objects: ${redact(messageOf(failure))}` }];
  return [];
}

/** Whether the caches are the cluster as it is now. `outage` is the failure of the latest probe. */
export function judgeLink(readings: Reading[], outage: unknown): Pick<Link, 'state' | 'cause' | 'gaps'> {
  const gaps = readings.flatMap((reading) => gapOf(reading));
  const rest = readings.filter(({ kind }) => !gaps.some((gap) => gap.kind === kind));
  const failure = outage ?? rest.find((reading) => reading.failure)?.failure;
  if (hasCode(failure, 401))
    return { state: 'lost', cause: 'the cluster refuses the credentials of your kubeconfig', gaps };
  if (failure) return { state: 'lost', cause: redact(messageOf(failure)), gaps };
  return { state: rest.every(({ hasListed }) => hasListed) ? 'live' : 'loading', gaps };
}
