import type { Check, CheckStatus } from '../../api/generated/types.ts';
import { namesOf } from '../../base/collections.ts';
import { intervalMs } from '../../base/duration.ts';
import { hashOf } from '../../base/hash.ts';
import { count, cut, listSome } from '../../base/text.ts';
import { isOnTarget, type Member, MOST, type Progress, type Sample, type Situation, timestamp } from './model.ts';

// No data, NaN, an error or an outage is no evidence: it neither counts as a bad reading nor ends a run of them.

export function checksOf({ policy }: Pick<Situation, 'policy'>): Check[] {
  return policy?.spec?.checks ?? [];
}

export function checkIntervalMs({ interval = '1m' }: Check): number {
  return intervalMs(interval);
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

/** A runtime's values. Several series with its label each count. */
function valuesOf({ values }: Sample, { prometheus }: Check, name: string): number[] {
  return values?.get(prometheus.runtimeLabel ? name : '') ?? [];
}

function median(values: number[]): number | undefined {
  const sorted = values.filter(Number.isFinite).sort((a, b) => a - b);
  const [low, high] = [sorted[(sorted.length - 1) >> 1], sorted[sorted.length >> 1]];
  return low === undefined || high === undefined ? undefined : (low + high) / 2;
}

function shown(value: number): string {
  return Number.isFinite(value) ? String(Number(value.toPrecision(4))) : `${value > 0 ? '+' : '-'}Inf`;
}

type Verdict = { is: 'good' | 'bad' | 'unknown'; why: string; value?: number };

function breach(
  value: number,
  { max, min, maxOverBaseline: factor }: Check,
  baseline: number | undefined,
): string | undefined {
  if (max !== undefined && value > max) return `above the max of ${max}`;
  if (min !== undefined && value < min) return `below the min of ${min}`;
  const isOver = factor !== undefined && baseline !== undefined && value > factor * baseline;
  return isOver ? `above ${factor} times the baseline of ${shown(baseline)}` : undefined;
}

function verdictOn(values: number[], check: Check, baseline: number | undefined): Verdict {
  for (const value of values) {
    const why = breach(value, check, baseline);
    if (why) return { is: 'bad', value, why: `read ${shown(value)}, ${why}` };
  }
  if (values.length === 0) return { is: 'unknown', why: 'no series' };
  if (values.some(Number.isNaN)) return { is: 'unknown', why: 'NaN' };
  if (check.maxOverBaseline !== undefined && baseline === undefined) return { is: 'unknown', why: 'no baseline' };
  if ((check.max ?? check.min ?? check.maxOverBaseline) === undefined)
    return { is: 'unknown', why: 'no bound to compare with' };
  return { is: 'good', why: '', value: Math.max(...values) };
}

function isUnmoved(member: Member): boolean {
  return !member.runsTarget && !isOnTarget(member);
}

/** One check, with its latest sample. */
class Reading {
  /** To keep for when nobody is left unmoved. It follows the fleet until the first move. */
  readonly recorded: number | undefined;
  private readonly baseline: number | undefined;

  constructor(
    readonly check: Check,
    readonly sample: Sample | undefined,
    readonly earlier: CheckStatus | undefined,
    members: Member[],
  ) {
    const isWanted = sample && check.maxOverBaseline !== undefined;
    const hasBegun = isWanted && members.some(({ isMoved, runsTarget }) => isMoved && runsTarget);
    const unmoved = isWanted && (check.prometheus.runtimeLabel || !hasBegun) ? members.filter(isUnmoved) : [];
    const current = sample && median(unmoved.flatMap(({ name }) => valuesOf(sample, check, name)));
    this.recorded = hasBegun ? (earlier?.baseline ?? current) : (current ?? earlier?.baseline);
    this.baseline = current ?? this.recorded;
  }

  of({ name }: Member): Verdict {
    const { sample, check } = this;
    if (!sample?.values) return { is: 'unknown', why: sample?.problem ?? 'no reading yet' };
    return verdictOn(valuesOf(sample, check, name), check, this.baseline);
  }

  /** Whether the sample was taken while the member's runtime had the whole target. */
  covers({ runsTarget, appliedAt }: Member): boolean {
    return runsTarget === true && appliedAt !== undefined && (this.sample?.takenAt ?? 0) >= appliedAt;
  }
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

/** A sample counts once, however many steps see it. */
function statusOf(reading: Reading, members: Member[]): CheckStatus {
  const { check, sample, earlier, recorded } = reading;
  const at = sample && timestamp(sample.takenAt);
  const [counts, excused] = [new Map(Object.entries(earlier?.badReadings ?? {})), new Set(earlier?.excused)];
  const isNew = at !== undefined && at !== earlier?.at;
  const badReadings = members.flatMap((member): [string, number][] => {
    const is = isNew && reading.covers(member) ? reading.of(member).is : 'unknown';
    if (is === 'good') excused.delete(member.name);
    const inARow = is === 'good' || !member.runsTarget ? 0 : (counts.get(member.name) ?? 0) + Number(is === 'bad');
    return inARow > 0 && member.isMoved && !excused.has(member.name)
      ? [[member.name, Math.min(inARow, check.failureLimit ?? 1)]]
      : [];
  });
  const { state = 'Pending', message = 'no reading yet' } = isNew ? summaryOf(reading, members) : (earlier ?? {});
  return {
    name: check.name,
    query: queryKey(check),
    at: at ?? earlier?.at,
    state,
    message: cut(message, 500),
    baseline: recorded,
    badReadings: badReadings.length > 0 ? Object.fromEntries(badReadings.slice(0, MOST.failures)) : undefined,
    excused: excused.size > 0 ? [...excused] : undefined,
  };
}

function withCheck(member: Member, reading: Reading, { badReadings = {} }: CheckStatus): Member {
  const [{ name, failureLimit = 1 }, { is, why }] = [reading.check, reading.of(member)];
  const inARow = Object.hasOwn(badReadings, member.name) ? (badReadings[member.name] ?? 0) : 0;
  if (inARow >= failureLimit)
    return { ...member, stage: 'failed', message: `check ${name} ${is === 'bad' ? why : 'was out of bounds'}` };
  const takenAt = reading.covers(member) ? (reading.sample?.takenAt ?? 0) : 0;
  const lack = { good: undefined, bad: `check ${name} ${why}`, unknown: `check ${name} has no reading (${why})` }[is];
  const suspicion = is === 'bad' ? 'growing' : 'silent';
  return {
    ...member,
    suspicion: inARow > 0 ? suspicion : member.suspicion,
    readAt: Math.min(member.readAt ?? takenAt, takenAt),
    measuredAt: Math.min(member.measuredAt ?? takenAt, is === 'good' ? takenAt : 0),
    whyUnmeasured: member.whyUnmeasured ?? lack,
  };
}

export interface Measurement {
  members: Member[];
  /** The status of each check, once it is known who is admitted. */
  statuses(admitted: Progress['admitted']): CheckStatus[] | undefined;
}

/** Takes the latest samples into the status, and into what is known of each member. */
export function measure(situation: Situation, progress: Progress): Measurement {
  const { members, samples } = situation;
  if (checksOf(situation).length === 0 || progress.phase === 'Completed')
    return { members, statuses: () => (progress.phase === 'Completed' ? progress.checks : undefined) };
  const judged = checksOf(situation).map((check) => {
    const earlier = progress.checks?.find(({ name, query }) => name === check.name && query === queryKey(check));
    const reading = new Reading(check, samples?.get(queryKey(check)), earlier, members);
    return { reading, status: statusOf(reading, members) };
  });
  function statuses(admitted: Progress['admitted'] = []): CheckStatus[] {
    const places = new Set(namesOf(admitted));
    const about = members.filter((member) => places.has(member.name) && isUnmoved(member));
    // A runtime that is out of bounds before its move uses no budget. It still needs a good reading to be a witness.
    return judged.map(({ reading, status }) => {
      const excused = new Set(status.excused);
      for (const member of about) {
        const { is } = reading.of(member);
        if (is !== 'unknown') excused[is === 'bad' ? 'add' : 'delete'](member.name);
      }
      return { ...status, excused: excused.size > 0 ? [...excused].slice(-MOST.excused) : undefined };
    });
  }
  const measured = (member: Member): Member =>
    isOnTarget(member) ? judged.reduce((one, { reading, status }) => withCheck(one, reading, status), member) : member;
  return { members: members.map(measured), statuses };
}

/** Nobody is admitted until each check has been tried once, which gives the baseline and shows who is out of bounds. */
export function awaitsFirstSample(situation: Situation): boolean {
  const { samples } = situation;
  return samples !== undefined && checksOf(situation).some((check) => !samples.has(queryKey(check)));
}
