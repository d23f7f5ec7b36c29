import type { Check, CheckStatus } from '../../api/generated/types.ts';
import { namesOf } from '../../base/collections.ts';
import { hashOf } from '../../base/hash.ts';
import { count, cut, listSome } from '../../base/text.ts';
import { isOnTarget, isUnmoved, type Member, MOST, type Progress, type Situation, timestamp } from './model.ts';
import { Reading, shown } from './reading.ts';

// No data, NaN, an error or an outage is no evidence: it neither counts as a bad reading nor ends a run of them.

export function checksOf({ policy }: Pick<Situation, 'policy'>): Check[] {
  return policy?.spec?.checks ?? [];
}

// A cache: a policy is judged at each step.
const KEYS = new WeakMap<Check, string>();

/** Readings of one query say nothing of another. */
export function queryKey(check: Check): string {
  const { address, query, runtimeLabel } = check.prometheus;
  const key = KEYS.get(check) ?? hashOf([address, query, runtimeLabel]).slice(0, 12);
  KEYS.set(check, key);
  return key;
}

function summaryOf(reading: Reading, members: Member[]): Pick<CheckStatus, 'state' | 'message'> {
  const verdicts = members
    .filter((member) => reading.covers(member))
    .map((member) => ({ name: member.name, ...reading.of(member) }));
  const [bad, good, unknown] = ['bad', 'good', 'unknown'].map((is) => verdicts.filter((one) => one.is === is)) as [
    typeof verdicts,
    typeof verdicts,
    typeof verdicts,
  ];
  if (reading.sample?.problem) return { state: 'NoData', message: reading.sample.problem };
  if (bad.length > 0)
    return {
      state: 'Bad',
      message: listSome(
        bad.map(({ name, why }) => `${name} ${why}`),
        3,
        '; ',
      ),
    };
  const lacking = unknown[0] && `${unknown[0].why} for ${listSome(namesOf(unknown), 3)}`;
  if (good.length === 0)
    return lacking
      ? { state: 'NoData', message: lacking }
      : { state: 'Pending', message: 'no runtime has the version yet' };
  const [least, most] = [Math.min, Math.max].map((pick) =>
    shown(good.reduce((best, { value = 0 }) => pick(best, value), good[0]?.value ?? 0)),
  );
  const within = `${count(good.length, 'Kyma')} within bounds, at ${least === most ? least : `${least} to ${most}`}`;
  return { state: 'Good', message: lacking ? `${within}; ${lacking}` : within };
}

function listed(names: Set<string>): string[] | undefined {
  return names.size > 0 ? [...names].slice(-MOST.excused) : undefined;
}

/** A sample counts once, however many steps see it. */
function statusOf(reading: Reading, members: Member[]): CheckStatus {
  const { check, sample, earlier, baseline } = reading;
  const at = sample && timestamp(sample.takenAt);
  const counts = new Map(Object.entries(earlier?.badReadings ?? {}));
  const [excused, recovering] = [new Set(earlier?.excused), new Set(earlier?.recovering)];
  const isNew = at !== undefined && at !== earlier?.at;
  const badReadings = members.flatMap((member): [string, number][] => {
    const is = isNew && reading.covers(member) ? reading.of(member).is : 'unknown';
    if (is === 'good') {
      excused.delete(member.name);
      recovering.delete(member.name);
    }
    const inARow = is === 'good' || !member.runsTarget ? 0 : (counts.get(member.name) ?? 0) + Number(is === 'bad');
    return inARow > 0 && member.isMoved && !excused.has(member.name) && !recovering.has(member.name)
      ? [[member.name, Math.min(inARow, check.failureLimit ?? 1)]]
      : [];
  });
  const { state = 'Pending', message = 'no reading yet' } = isNew ? summaryOf(reading, members) : (earlier ?? {});
  return {
    name: check.name,
    query: queryKey(check),
    at: at ?? earlier?.at,
    failedAt: sample?.problem ? at : earlier?.failedAt,
    state,
    message: cut(message, 500),
    baseline: baseline.recorded,
    badReadings: badReadings.length > 0 ? Object.fromEntries(badReadings.slice(0, MOST.failures)) : undefined,
    excused: listed(excused),
    recovering: listed(recovering),
  };
}

/** Where checks differ, the first of these counts. */
const SUSPICIONS = ['growing', 'silent', 'inherited'] as const;

function withCheck(member: Member, reading: Reading, { badReadings = {}, excused, recovering }: CheckStatus): Member {
  const [{ name, failureLimit = 1 }, { is, why }] = [reading.check, reading.of(member)];
  const inARow = Object.hasOwn(badReadings, member.name) ? (badReadings[member.name] ?? 0) : 0;
  if (inARow >= failureLimit)
    return { ...member, stage: 'failed', message: `check ${name} ${is === 'bad' ? why : 'was out of bounds'}` };
  const takenAt = reading.covers(member) ? (reading.sample?.takenAt ?? 0) : 0;
  const lack = { good: undefined, bad: `check ${name} ${why}`, unknown: `check ${name} has no reading (${why})` }[is];
  const own = is === 'bad' ? 'growing' : 'silent';
  const suspicions = [member.suspicion, inARow > 0 && own, recovering?.includes(member.name) && 'inherited'];
  return {
    ...member,
    suspicion: SUSPICIONS.find((one) => suspicions.includes(one)),
    wasOutOfBounds: member.wasOutOfBounds || excused?.includes(member.name),
    readAt: Math.min(member.readAt ?? takenAt, takenAt),
    measuredAt: Math.min(member.measuredAt ?? takenAt, is === 'good' ? takenAt : 0),
    whyUnmeasured: member.whyUnmeasured ?? lack,
  };
}

/**
 * A runtime that is out of bounds before its move uses no budget, and needs a good reading to be a witness. If an
 * unproven version may be the cause, it also holds its wave up, since the target may have the same fault.
 */
function withExcuses(status: CheckStatus, reading: Reading, aboutToMove: Member[]): CheckStatus {
  const [excused, recovering] = [new Set(status.excused), new Set(status.recovering)];
  for (const member of aboutToMove) {
    const [{ name, isTainted }, { is }] = [member, reading.of(member)];
    const mayBeBad = is === 'bad' || (isTainted && !reading.sample?.values);
    if (is === 'good') for (const names of [excused, recovering]) names.delete(name);
    else if (mayBeBad && !excused.has(name) && !recovering.has(name)) (isTainted ? recovering : excused).add(name);
  }
  return { ...status, excused: listed(excused), recovering: listed(recovering) };
}

/** What is on record of a check. A renamed check keeps all of it, and one with a new query keeps only its excuses. */
function recordOf(check: Check, records: CheckStatus[] = []): Partial<CheckStatus> | undefined {
  const named = records.find(({ name }) => name === check.name);
  if (named?.query === queryKey(check)) return named;
  if (named) return { excused: named.excused, recovering: named.recovering };
  return records.find(({ query }) => query === queryKey(check));
}

export interface Measurement {
  members: Member[];
  /** What a check lacks to judge a move that begins now. */
  lack?: string;
  /** The status of each check, once it is known who is admitted. */
  statuses(admitted?: { name: string }[]): CheckStatus[] | undefined;
}

/** Takes the latest samples into the status, and into what is known of each member. */
export function measure(situation: Situation, progress: Progress): Measurement {
  const [{ members, samples }, checks] = [situation, checksOf(situation)];
  if (checks.length === 0 || progress.phase === 'Completed')
    return { members, statuses: () => (progress.phase === 'Completed' ? progress.checks : undefined) };
  const judged = checks.map((check) => {
    const records = progress.checks?.filter(({ name }) => name === check.name || !namesOf(checks).includes(name));
    const reading = new Reading(check, samples?.get(queryKey(check)), recordOf(check, records), members, progress);
    return { reading, status: statusOf(reading, members) };
  });
  function statuses(admitted: { name: string }[] = []): CheckStatus[] {
    const places = new Set(namesOf(admitted));
    const aboutToMove = members.filter((member) => places.has(member.name) && isUnmoved(member));
    return judged.map(({ reading, status }) => withExcuses(status, reading, aboutToMove));
  }
  const measured = (member: Member): Member =>
    isOnTarget(member) ? judged.reduce((one, { reading, status }) => withCheck(one, reading, status), member) : member;
  return {
    members: members.map(measured),
    lack: judged.map(({ reading }) => reading.lackFor(members)).find(Boolean),
    statuses,
  };
}

/** What a fresh start keeps of its checks: the facts from before an unproven version, while that hides them. */
export function checksToKeep(checks: CheckStatus[] | undefined, members: Member[]): CheckStatus[] | undefined {
  // A Kyma that brought the target from another channel hides nothing that is on record here.
  const hides = (member: Member): boolean => member.isTainted === true && (member.isMoved || !isOnTarget(member));
  const tainted = new Set(checks && namesOf(members.filter(hides)));
  if (tainted.size === 0) return undefined;
  return checks?.map(({ name, query, baseline, excused }) => ({
    ...{ name, query, baseline, state: 'Pending', message: 'no reading yet' },
    excused: listed(new Set(excused?.filter((one) => tainted.has(one)))),
  }));
}

/** Nobody is admitted until each check has been tried once, which gives the baseline and shows who is out of bounds. */
export function awaitsFirstSample(situation: Situation): boolean {
  const { samples } = situation;
  return samples !== undefined && checksOf(situation).some((check) => !samples.has(queryKey(check)));
}
