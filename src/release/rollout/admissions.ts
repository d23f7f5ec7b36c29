import type { Admission } from '../../api/generated/types.ts';
import { compareText } from '../../base/text.ts';
import {
  amended,
  deadlineMs,
  type Member,
  MOST,
  type Progress,
  type Situation,
  settledIn,
  timestamp,
} from './model.ts';
import type { Opening } from './opening.ts';

/** `observedAt` is renewed every twentieth of the deadline, within these bounds, to show that an agent runs. */
const HEARTBEAT = { share: 20, shortestMs: 250, longestMs: 15_000 };

export function heartbeatMs(deadline: number): number {
  return Math.min(HEARTBEAT.longestMs, Math.max(HEARTBEAT.shortestMs, deadline / HEARTBEAT.share));
}

/** Extends each deadline by the time in which no agent ran, since no Kyma could upgrade then. */
export function afterDowntime(progress: Progress, startedAt: number): Progress {
  const downMs = startedAt - (progress.observedAt ? Date.parse(progress.observedAt) : Number.NEGATIVE_INFINITY);
  if (downMs <= 0) return progress;
  const later = (since: string | undefined): string | undefined =>
    since && Date.parse(since) < startedAt ? timestamp(Math.min(startedAt, Date.parse(since) + downMs)) : since;
  return amended(progress, {
    observedAt: undefined,
    rollbackSince: progress.phase === 'RollingBack' ? later(progress.rollbackSince) : progress.rollbackSince,
    admitted: progress.admitted?.map((one) => (one.overdueSince ? one : { ...one, since: later(one.since) })),
  });
}

/** A status can be stale, so an overdue member on the target misses its deadline only after a last check. */
export function hasMissedDeadline(member: Member, admission: Admission | undefined): boolean {
  if (!admission?.overdueSince) return false;
  return member.stage === 'waiting' || (member.stage === 'moving' && member.checked === admission.overdueSince);
}

function timed(member: Member, known: Admission | undefined, now: number, deadline: number): Admission {
  const { name } = member;
  if (member.isUnattended) return { name, unattendedSince: known?.unattendedSince ?? timestamp(now) };
  if (!known?.since) return { name, since: timestamp(now) };
  return known.overdueSince || Date.parse(known.since) + deadline > now
    ? known
    : { ...known, overdueSince: timestamp(now) };
}

/** The admissions still under way, plus members of the waves that admit, up to `maxInFlight`. */
export function admissions(
  { policy, members, now }: Situation,
  progress: Progress,
  { waves, taken = 0 }: Opening,
): Admission[] {
  const known = new Map(progress.admitted?.map((admission) => [admission.name, admission]));
  const [isSettled, deadline] = [settledIn(progress), deadlineMs(policy)];
  const mayMove = ({ stage, wave }: Member): boolean => stage === 'waiting' && wave < waves;
  function keepsPlace(member: Member): boolean {
    const admission = known.get(member.name);
    if (!admission || hasMissedDeadline(member, admission)) return false;
    // A settled member may never be healthy, so it frees its slot once the target is applied.
    return member.stage === 'moving' ? !isSettled(member) || member.appliedAt === undefined : mayMove(member);
  }
  // A member that turns unhealthy on the target gets a deadline too, while a failure can still stop the rollout.
  const needsDeadline = (member: Member): boolean =>
    member.stage === 'moving' &&
    !isSettled(member) &&
    (progress.phase !== 'Completed' || member.appliedAt === undefined);
  const strangers = members.filter(({ name }) => !known.has(name));
  const held = [...members.filter(keepsPlace), ...strangers.filter(needsDeadline)].slice(0, MOST.deadlines);
  const room = Math.min(policy?.spec?.maxInFlight ?? MOST.inFlight, MOST.inFlight) - held.length - taken;
  const next = room > 0 ? strangers.filter(mayMove) : [];
  // Members that have failed are retried, but after the others.
  next.sort((a, b) => Number(isSettled(a)) - Number(isSettled(b)) || a.wave - b.wave);
  return [...held, ...next.slice(0, room)]
    .map((member) => timed(member, known.get(member.name), now, deadline))
    .sort((a, b) => compareText(a.name, b.name));
}
