import type { Check, CheckStatus } from '../../api/generated/types.ts';
import { intervalMs } from '../../base/duration.ts';
import { type Baseline, baselineOf } from './baseline.ts';
import type { Member, Progress, Sample } from './model.ts';

export function checkIntervalMs({ interval = '1m' }: Check): number {
  return intervalMs(interval);
}

/** A runtime's values. Several series with its label each count. */
function valuesOf({ values }: Sample, { prometheus }: Check, name: string): number[] {
  return values?.get(prometheus.runtimeLabel ? name : '') ?? [];
}

export function shown(value: number): string {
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
  if (factor === undefined || baseline === undefined) return undefined;
  if (baseline >= 0)
    return value > factor * baseline ? `above ${factor} times the baseline of ${shown(baseline)}` : undefined;
  // Multiplying a negative baseline would put the limit below it.
  const limit = baseline - (factor - 1) * baseline;
  return value > limit ? `above ${shown(limit)}, the limit for the baseline of ${shown(baseline)}` : undefined;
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

/** Prometheus answers as soon as it is back, but a range has no series until it has scraped again. */
const WARM_UP_INTERVALS = 5;

/** One check, with its latest sample. */
export class Reading {
  readonly check: Check;
  readonly baseline: Baseline;

  constructor(
    check: Check,
    readonly sample: Sample | undefined,
    readonly earlier: Partial<CheckStatus> | undefined,
    members: Member[],
    progress: Progress,
  ) {
    const source = {
      valuesOf: ({ name }: Member) => (sample ? valuesOf(sample, check, name) : []),
      isShared: !check.prometheus.runtimeLabel,
      earlier: earlier?.baseline,
    };
    this.baseline = check.maxOverBaseline === undefined ? {} : baselineOf(source, members, progress);
    // A module that is new to the fleet has nothing to be compared with, so its fixed bounds decide.
    const isNew = progress.fromNothing && this.baseline.value === undefined;
    this.check = isNew && (check.max ?? check.min) !== undefined ? { ...check, maxOverBaseline: undefined } : check;
  }

  /** Why a move that began now could not be judged against the time before it. */
  lackFor(members: Member[]): string | undefined {
    const { check, sample, baseline, earlier } = this;
    if (sample?.problem) return `check ${check.name} has no reading (${sample.problem})`;
    const warmAt = Date.parse(earlier?.failedAt ?? '') + WARM_UP_INTERVALS * checkIntervalMs(check);
    const isUnread = (member: Member): boolean => member.stage === 'waiting' && this.of(member).is === 'unknown';
    if (sample && sample.takenAt < warmAt && members.some(isUnread))
      return `check ${check.name} has no reading (its series are not all back after an outage)`;
    return sample && check.maxOverBaseline !== undefined && baseline.value === undefined
      ? `check ${check.name} has no baseline (no reading that is of proven versions alone)`
      : undefined;
  }

  of({ name }: Member): Verdict {
    const { sample, check } = this;
    if (!sample?.values) return { is: 'unknown', why: sample?.problem ?? 'no reading yet' };
    return verdictOn(valuesOf(sample, check, name), check, this.baseline.value);
  }

  /** Whether the sample was taken while the member's runtime had the whole target. */
  covers({ runsTarget, appliedAt }: Member): boolean {
    return runsTarget === true && appliedAt !== undefined && (this.sample?.takenAt ?? 0) >= appliedAt;
  }
}
