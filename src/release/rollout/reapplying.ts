import type { CheckStatus, Reapplication } from '../../api/generated/types.ts';
import { namesOf, sortedByName } from '../../base/collections.ts';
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
  /** Why the values are held up, apart from a soak or a lack of places. */
  heldBy?: string;
  /** When the next soak ends. */
  until: number;
}

function isInReach({ stage }: Member): boolean {
  return stage !== 'unreachable' && stage !== 'frozen';
}

function takesPart(member: Member): boolean {
  return isInReach(member) && member.newValues !== 'blocked';
}

function isCutOffCanary({ stage, wave, newValues }: Member): boolean {
  return stage === 'unreachable' && wave === 0 && newValues !== undefined;
}

function placesIn({ rollout }: Situation): Map<string, Reapplication> {
  return new Map(rollout.status?.reapplying?.map((one) => [one.name, one]));
}

function withStandIns(members: Member[], known: Map<string, Reapplication>): Member[] {
  return members.map((member) => (known.get(member.name)?.isStandIn ? { ...member, wave: 0 } : member));
}

function firstWave(members: Member[]): number {
  return members.reduce((first, { wave }) => Math.min(first, wave), Number.POSITIVE_INFINITY);
}

/** The followers, with those blocked whose move would bring new values that an earlier wave has yet to get through. */
export function behindNewValues(situation: Situation, pinned: Member[]): Member[] {
  const { policy, members } = situation;
  if (!policy || !members.some(({ bringsNewValues }) => bringsNewValues)) return members;
  const known = placesIn(situation);
  const ahead = withStandIns([...members, ...pinned], known).filter(
    (member) => known.has(member.name) || (member.newValues && isInReach(member)) || isCutOffCanary(member),
  );
  const wave = firstWave(ahead);
  const blockedBy = 'its labels select new values, which an earlier wave has yet to get through';
  return members.map((member) =>
    member.bringsNewValues && member.stage === 'waiting' && member.wave > wave
      ? { ...member, stage: 'blocked', blockedBy }
      : member,
  );
}

/** One that was unhealthy before says nothing about the values, and keeps its place only until they were tried. */
function byHealth(member: Member, place: Reapplication | undefined, now: number): Reapplication | undefined {
  if (!place || !takesPart(member)) return undefined;
  const { name, wasUnhealthy, isStandIn, values, healthySince } = place;
  const unproven = { name, wasUnhealthy, isStandIn };
  if (member.newValues === 'due') return place.isSoaking ? undefined : unproven;
  if (!member.isHealthy) return wasUnhealthy && member.message !== undefined ? undefined : unproven;
  return healthySince && values === member.values
    ? place
    : { name, isStandIn, values: member.values, healthySince: timestamp(now) };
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
function wasWellAt(situation: Situation, member: Member, { isStandIn }: Reapplication, time: number): boolean {
  const [checks, { readAt = 0, measuredAt = 0 }] = [checksOf(situation), member];
  if (checks.length === 0) return situation.now >= time;
  // A query for the channel's version has no series for a Kyma that pins another.
  const isUnread =
    member.version !== situation.rollout.spec.version &&
    checks.some(({ prometheus }) => /\$\{version\}/.test(prometheus.query));
  return (isUnread || (member.wasOutOfBounds && !isStandIn) ? readAt : measuredAt) >= time;
}

/** A good reading frees the place. The Kyma then soaks, which holds up only later waves. */
function byEvidence(situation: Situation, member: Member, place: Reapplication): Reapplication | undefined {
  if (!place.healthySince || isOutOfBounds(member)) return { ...place, isSoaking: undefined };
  const since = Date.parse(place.healthySince);
  if (wasWellAt(situation, member, place, since + soakMs(situation, member.wave + 1))) return undefined;
  const intervalMs = Math.max(0, ...checksOf(situation).map(checkIntervalMs));
  return {
    ...place,
    isSoaking: place.isSoaking || wasWellAt(situation, member, place, since + intervalMs) || undefined,
  };
}

/** Those that began their soak last, since they end it last. */
function latest(soaking: Reapplication[]): Reapplication[] {
  const sinceOf = ({ healthySince = '' }: Reapplication): number => Date.parse(healthySince);
  return soaking.toSorted((a, b) => sinceOf(b) - sinceOf(a)).slice(0, MOST.sampled);
}

/** A wave waits until the earlier ones have got through their new values. */
function nextInLine(due: Member[], ahead: Member[], room: number, needsStandIn: boolean): Reapplication[] {
  const wave = firstWave([...ahead, ...due]);
  const isStandIn = (needsStandIn && wave > 0) || undefined;
  return due
    .filter((member) => member.wave === wave)
    .toSorted((a, b) => (isStandIn ? Number(!a.isHealthy) - Number(!b.isHealthy) : 0))
    .slice(0, Math.max(0, isStandIn ? Math.min(1, room) : room))
    .map(({ name, isHealthy }) => ({ name, wasUnhealthy: (!isHealthy && !isStandIn) || undefined, isStandIn }));
}

/** Those that need no place now, but still hold up later waves. */
function stalledOf(members: Member[], known: Map<string, Reapplication>): Member[] {
  return members.filter((member) =>
    member.stage === 'frozen'
      ? known.has(member.name)
      : (member.newValues === 'blocked' && isInReach(member)) || isCutOffCanary(member),
  );
}

function whyStalled(stalled: Member[], due: Member[]): string | undefined {
  const wave = firstWave(due);
  function why({ name, stage }: Member): string {
    if (stage === 'frozen') return `${name} was frozen before it had soaked with them`;
    return `${name} ${stage === 'unreachable' ? 'cannot be reached' : 'waits for a maintenance window'}`;
  }
  const earlier = due.length > 0 ? stalled.filter((member) => member.wave < wave) : [];
  return listSome(earlier.map(why), 3, '; ') || undefined;
}

/** The places of those that were deleted, frozen or cut off before they had shown that the values work. */
function abandoned(members: Member[], known: Map<string, Reapplication>): Reapplication[] {
  const present = new Set(namesOf(members.filter(isInReach)));
  return [...known.values()].filter(({ name, wasUnhealthy }) => !present.has(name) && !wasUnhealthy);
}

/** The places of canaries that are through, but were unwell before and so show nothing, unless another canary is at it. */
function inconclusive(members: Member[], placed: Member[], known: Map<string, Reapplication>): Reapplication[] {
  const wasUnwell = (member: Member): boolean => Boolean(member.wasOutOfBounds || known.get(member.name)?.wasUnhealthy);
  if (placed.some((member) => member.wave === 0 && !wasUnwell(member))) return [];
  const busy = new Set(namesOf(placed));
  return members
    .filter((member) => member.wave === 0 && !busy.has(member.name) && wasUnwell(member))
    .flatMap(({ name }) => known.get(name) ?? []);
}

function whyOutOfBounds(placed: Member[]): string | undefined {
  const why = ({ name, stage, message, whyUnmeasured }: Member): string =>
    `${name}: ${stage === 'failed' ? message : whyUnmeasured}`;
  return listSome(placed.filter(isOutOfBounds).map(why), 3, '; ') || undefined;
}

/** The Kymas that may get the values that their changed labels select, and those that soak with them. */
export function reapplying(situation: Situation, { admitted = [] }: Progress): Reapplying {
  const { rollout, policy, now } = situation;
  const isIdle = !rollout.status?.reapplying && !situation.members.some(({ newValues }) => newValues);
  if (!policy || isIdle) return { places: [], until: Number.POSITIVE_INFINITY };
  const known = placesIn(situation);
  const members = withStandIns(situation.members, known);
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
  const stalled = stalledOf(members, known);
  const left = due.length > 0 ? [...abandoned(members, known), ...inconclusive(measured.members, placed, known)] : [];
  // A frozen Kyma keeps its place. That of any other is given up once a Kyma stands in.
  const frozen = left.filter(({ name }) => stalled.some((member) => member.name === name));
  const next = nextInLine(due, [...placed, ...stalled], isOpen ? room : 0, left.length > frozen.length);
  const unreplaced = next.length === 0 ? left : frozen;
  const soakEnds = held.map(
    ({ member, place }) => Date.parse(place.healthySince ?? '') + soakMs(situation, member.wave + 1),
  );
  return {
    places: sortedByName([...taken, ...latest(places.filter(({ isSoaking }) => isSoaking)), ...unreplaced, ...next]),
    checks: held.length + due.length > 0 ? measured.statuses(next) : undefined,
    heldBy: stop ?? whyUnmeasured(placed, 1) ?? whyStalled(stalled, due),
    until: Math.min(...soakEnds.filter((end) => end > now)),
  };
}
