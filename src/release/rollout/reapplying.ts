import type { CheckStatus, Reapplication } from '../../api/generated/types.ts';
import { sortedByName } from '../../base/collections.ts';
import { listSome } from '../../base/text.ts';
import { isPaused, isStopped } from '../pacing.ts';
import { awaitsFirstSample, checksOf, measure } from './checks.ts';
import { soakMs, whyUnmeasured } from './evidence.ts';
import { type Member, MOST, type Progress, progressFrom, type Situation, timestamp } from './model.ts';
import { checkIntervalMs } from './reading.ts';

// New labels can select other chart values with no change of version. They are paced and judged as a version is, but
// nothing fails or rolls back: a Kyma keeps its place until it is well, so bad values get no further.

export interface Reapplying {
  places: Reapplication[];
  checks?: CheckStatus[];
  /** Why the checks hold the values up. */
  heldBy?: string;
  /** When the next soak ends. */
  until: number;
}

function takesPart({ stage, newValues }: Member): boolean {
  return stage !== 'unreachable' && stage !== 'frozen' && newValues !== 'blocked';
}

/** One that was unhealthy before says nothing about the values, and keeps its place only until they were tried. */
function byHealth(member: Member, place: Reapplication | undefined, now: number): Reapplication | undefined {
  if (!place || !takesPart(member)) return undefined;
  const { name, wasUnhealthy, values, healthySince } = place;
  if (member.newValues === 'due') return place.isSoaking ? undefined : { name, wasUnhealthy };
  if (!member.isHealthy) return wasUnhealthy && member.message !== undefined ? undefined : { name, wasUnhealthy };
  return healthySince && values === member.values
    ? place
    : { name, values: member.values, healthySince: timestamp(now) };
}

/** To the checks, a Kyma with a place has moved, and every other is part of the baseline. */
function asMove(member: Member, place: Reapplication | undefined): Member {
  const appliedAt = place?.healthySince ? Date.parse(place.healthySince) : undefined;
  const hasMoved = place !== undefined;
  return { ...member, stage: hasMoved ? 'moving' : 'waiting', isMoved: hasMoved, runsTarget: hasMoved, appliedAt };
}

function isOutOfBounds({ stage, suspicion }: Member): boolean {
  return stage === 'failed' || suspicion !== undefined;
}

/** Whether the member was within bounds at this time or since, as far as the checks can tell. */
function wasWellAt(situation: Situation, member: Member, time: number): boolean {
  const [checks, { readAt = 0, measuredAt = 0 }] = [checksOf(situation), member];
  if (checks.length === 0) return situation.now >= time;
  // A query for the channel's version has no series for a Kyma that pins another.
  const isUnread =
    member.version !== situation.rollout.spec.version &&
    checks.some(({ prometheus }) => /\$\{version\}/.test(prometheus.query));
  return (isUnread || member.wasOutOfBounds ? readAt : measuredAt) >= time;
}

/** A good reading frees the place. The Kyma then soaks, which holds up only later waves. */
function byEvidence(situation: Situation, member: Member, place: Reapplication): Reapplication | undefined {
  if (!place.healthySince || isOutOfBounds(member)) return { ...place, isSoaking: undefined };
  const since = Date.parse(place.healthySince);
  if (wasWellAt(situation, member, since + soakMs(situation, member.wave + 1))) return undefined;
  const intervalMs = Math.max(0, ...checksOf(situation).map(checkIntervalMs));
  return { ...place, isSoaking: place.isSoaking || wasWellAt(situation, member, since + intervalMs) || undefined };
}

/** Those that began their soak last, since they end it last. */
function latest(soaking: Reapplication[]): Reapplication[] {
  const sinceOf = ({ healthySince = '' }: Reapplication): number => Date.parse(healthySince);
  return soaking.toSorted((a, b) => sinceOf(b) - sinceOf(a)).slice(0, MOST.sampled);
}

/** A wave waits until the earlier ones have got through their new values. */
function nextInLine(due: Member[], placed: Member[], room: number): Reapplication[] {
  const wave = [...placed, ...due].reduce((first, member) => Math.min(first, member.wave), Number.POSITIVE_INFINITY);
  return due
    .filter((member) => member.wave === wave)
    .slice(0, Math.max(0, room))
    .map(({ name, isHealthy }) => ({ name, wasUnhealthy: !isHealthy || undefined }));
}

function whyOutOfBounds(placed: Member[]): string | undefined {
  const why = ({ name, stage, message, whyUnmeasured }: Member): string =>
    `${name}: ${stage === 'failed' ? message : whyUnmeasured}`;
  return listSome(placed.filter(isOutOfBounds).map(why), 3, '; ') || undefined;
}

/** The Kymas that may get the values that their changed labels select, and those that soak with them. */
export function reapplying(situation: Situation, { admitted = [] }: Progress): Reapplying {
  const { rollout, policy, members, now } = situation;
  const isIdle = !rollout.status?.reapplying && !members.some(({ newValues }) => newValues);
  if (!policy || isIdle) return { places: [], until: Number.POSITIVE_INFINITY };
  const known = new Map(rollout.status?.reapplying?.map((one) => [one.name, one]));
  const kept = new Map(members.map((member) => [member.name, byHealth(member, known.get(member.name), now)]));
  const measured = measure(
    { ...situation, members: members.map((member) => asMove(member, kept.get(member.name))) },
    progressFrom({ checks: rollout.status?.reapplyingChecks, reached: known.size }),
  );
  const held = measured.members.flatMap((member) => {
    const earlier = kept.get(member.name);
    const place = earlier && byEvidence(situation, member, earlier);
    return place ? [{ member, place }] : [];
  });
  const [placed, places] = [held.map(({ member }) => member), held.map(({ place }) => place)];
  const taken = places.filter(({ isSoaking }) => !isSoaking);
  const stop = whyOutOfBounds(placed) ?? measured.lack;
  const isOpen = !isPaused(rollout, policy) && !isStopped(rollout) && !stop && !awaitsFirstSample(situation);
  const room = Math.min(policy.spec?.maxInFlight ?? MOST.inFlight, MOST.inFlight) - taken.length - admitted.length;
  const due = members.filter((member) => member.newValues === 'due' && takesPart(member) && !kept.get(member.name));
  const next = nextInLine(due, placed, isOpen ? room : 0);
  const soakEnds = held.map(
    ({ member, place }) => Date.parse(place.healthySince ?? '') + soakMs(situation, member.wave + 1),
  );
  return {
    places: sortedByName([...taken, ...latest(places.filter(({ isSoaking }) => isSoaking)), ...next]),
    checks: held.length + due.length > 0 ? measured.statuses(next) : undefined,
    heldBy: stop ?? whyUnmeasured(placed, 1),
    until: Math.min(...soakEnds.filter((end) => end > now)),
  };
}
