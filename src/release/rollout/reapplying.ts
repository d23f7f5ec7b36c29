import type { Reapplication } from '../../api/generated/types.ts';
import { namesOf, sortedByName } from '../../base/collections.ts';
import { isPaused, isStopped } from '../pacing.ts';
import { type Member, MOST, type Progress, type Situation } from './model.ts';

/**
 * A Kyma keeps its place until it is healthy with the new values, so bad values stop at `maxInFlight` Kymas. One that
 * was unhealthy before says nothing about them, and keeps its place only until they were tried.
 */
function keepsPlace(member: Member, { wasUnhealthy }: Reapplication): boolean {
  if (member.stage === 'unreachable' || member.stage === 'frozen' || member.newValues === 'blocked') return false;
  if (member.newValues === 'due') return true;
  return !member.isHealthy && !(wasUnhealthy && member.message !== undefined);
}

/** The Kymas that may get the values that their changed labels select, with no change of version. */
export function reapplying({ rollout, policy, members }: Situation, { admitted = [] }: Progress): Reapplication[] {
  if (!policy) return [];
  const known = new Map(rollout.status?.reapplying?.map((one) => [one.name, one]));
  const held = members.flatMap((member) => {
    const place = known.get(member.name);
    return place && keepsPlace(member, place) ? [place] : [];
  });
  const isOpen = !isPaused(rollout, policy) && !isStopped(rollout);
  const room = isOpen
    ? Math.min(policy.spec?.maxInFlight ?? MOST.inFlight, MOST.inFlight) - held.length - admitted.length
    : 0;
  const due = members.filter(
    (member) => member.newValues === 'due' && !known.has(member.name) && keepsPlace(member, member),
  );
  // A wave waits until the earlier ones have got through their new values.
  const placed = new Set(namesOf(held));
  const wave = [...members.filter(({ name }) => placed.has(name)), ...due].reduce(
    (first, member) => Math.min(first, member.wave),
    Number.POSITIVE_INFINITY,
  );
  const next = due.filter((member) => member.wave === wave).slice(0, Math.max(0, room));
  return sortedByName([
    ...held,
    ...next.map(({ name, isHealthy }) => ({ name, wasUnhealthy: !isHealthy || undefined })),
  ]);
}
