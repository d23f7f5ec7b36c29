import type { Rollout, RolloutPolicy, RolloutStatus } from '../../api/generated/types.ts';
import { durationMs } from '../../base/duration.ts';

export type MemberStage =
  /** The Kyma upgrades once it is admitted. */
  | 'waiting'
  /** The Kyma waits for a maintenance window, for the target's template, or for a deleted Manifest to be replaced. */
  | 'blocked'
  /** The runtime cannot be reached, and none of the target is written to it. */
  | 'unreachable'
  /** The Manifest is set to the target, and is not known to be healthy on it. */
  | 'moving'
  | 'healthy'
  | 'warning'
  | 'failed'
  /** The Kyma may not have the target, or its other modules do not fit it. It takes no part. */
  | 'held'
  /** The Kyma or its Manifest is frozen. Only a rollback counts such members. */
  | 'frozen';

/** What is known of one follower of the channel. */
export interface Member {
  name: string;
  /** From 0. */
  wave: number;
  stage: MemberStage;
  /** The version that its Manifest is set to. Absent while it lacks a mandatory module. */
  version?: string;
  previous?: string;
  /** It has the target, and its labels now select other values. `blocked` waits for a window. */
  newValues?: 'due' | 'blocked';
  /** It lacks the target, and its labels have changed its values, so its move would bring new ones. */
  bringsNewValues?: boolean;
  /** The hash of the chart values that its Manifest is set to. */
  values?: string;
  /** Its runtime has the target, whatever its Manifest is set to. */
  runsTarget?: boolean;
  /** A Rollout set `version`. */
  wasPaced?: boolean;
  /** `version` came from another channel, which has not proven it. */
  isOnTrial?: boolean;
  /** Its runtime has a version that the channel has not proven, or left one so lately that its metrics may show it. */
  isTainted?: boolean;
  /** The target has failed in some channel, so this Kyma must not be borrowed as a canary. */
  isSpared?: boolean;
  /** This rollout set the target, so a rollback reverts it. */
  isMoved?: boolean;
  /** The health of this module or, if the Kyma lacks it, of the other modules. */
  isHealthy?: boolean;
  /** The Kyma is unhealthy, but not because of the release. */
  isExcused?: boolean;
  /** When the target was applied whole. */
  appliedAt?: number;
  /** The last check request that its Manifest has answered. */
  checked?: string;
  /** The responsible agent has not started on this Kyma. If that agent is down, the release is not to blame. */
  isUnattended?: boolean;
  /** The Kyma lacks a mandatory module, and the release did not select it before. */
  isNewlySelected?: boolean;
  blockedBy?: string;
  /** When its maintenance window opens. */
  opensAt?: number;
  message?: string;
  /** Under a policy with checks: the time of the oldest of its latest readings, and the same or 0 if one is not good. */
  readAt?: number;
  measuredAt?: number;
  whyUnmeasured?: string;
  /**
   * It has had bad readings, though too few to fail. `silent` if there has been no reading since, and `inherited` if
   * they began under an unproven version before this one.
   */
  suspicion?: 'growing' | 'silent' | 'inherited';
  /** It was out of bounds before its move, through no release's fault, and has had no good reading since. */
  wasOutOfBounds?: boolean;
}

/** One answer to a check's query. */
export interface Sample {
  /** When the query was sent. */
  takenAt: number;
  /** By the Kyma's name, or under '' for all. */
  values?: ReadonlyMap<string, number[]>;
  problem?: string;
}

export type Progress = Omit<RolloutStatus, 'conditions' | 'observedGeneration' | 'reapplying' | 'reapplyingChecks'> &
  Required<Pick<RolloutStatus, 'phase' | 'wave'>>;

/** Copies a status field by field. A step makes a dozen copies, and chained spreads are ten times slower in Node. */
export function progressFrom(known: RolloutStatus): Progress {
  return {
    phase: known.phase ?? 'Progressing',
    wave: known.wave ?? 1,
    id: known.id,
    version: known.version,
    policy: known.policy,
    kymaSelector: known.kymaSelector,
    resumes: known.resumes,
    witnessed: known.witnessed,
    fromNothing: known.fromNothing,
    borrowed: known.borrowed,
    approvalRequest: known.approvalRequest,
    approvedWave: known.approvedWave,
    passedWaves: known.passedWaves,
    checks: known.checks,
    reached: known.reached,
    soakSince: known.soakSince,
    soakUntil: known.soakUntil,
    checkAfter: known.checkAfter,
    watched: known.watched,
    waitsFor: known.waitsFor,
    admitted: known.admitted,
    observedAt: known.observedAt,
    failures: known.failures,
    forgiven: known.forgiven,
    cause: known.cause,
    rollbackSince: known.rollbackSince,
    stranded: known.stranded,
    counts: known.counts,
    waveSizes: known.waveSizes,
  } satisfies Record<keyof Progress, unknown>;
}

export function amended(progress: Progress, changes: Partial<Progress>): Progress {
  return Object.assign(progressFrom(progress), changes);
}

/** What one step of a rollout is decided from. */
export interface Situation {
  rollout: Rollout;
  policy: RolloutPolicy | undefined;
  /** Sorted by name. */
  members: Member[];
  now: number;
  /** The latest of each check, by `queryKey`. Absent where no check is run, as in a preview. */
  samples?: ReadonlyMap<string, Sample>;
  /** The first wave borrows a Kyma from behind an approval, and so needs one itself. */
  hasGuardedStandIn?: boolean;
}

/** These keep a Rollout far below etcd's limit for one object, at any size of fleet. docs/rollouts.md states them. */
export const MOST = {
  inFlight: 500,
  deadlines: 1000,
  failures: 1000,
  sampled: 100,
  checked: 500,
  named: 100,
  excused: 200,
  actions: 30,
  history: 20,
};

/** A check still unanswered after this long is taken to have no agent running for it. */
export const ANSWER_WITHIN_MS = 60_000;

export function timestamp(ms: number): string {
  return new Date(ms).toISOString();
}

const DEFAULT_DEADLINE = '10m';
const DEFAULT_DEADLINE_MS = durationMs(DEFAULT_DEADLINE);

export function deadlineText(policy: RolloutPolicy | undefined): string {
  return policy?.spec?.progressDeadline ?? DEFAULT_DEADLINE;
}

export function deadlineMs(policy: RolloutPolicy | undefined): number {
  const text = policy?.spec?.progressDeadline;
  return text === undefined ? DEFAULT_DEADLINE_MS : durationMs(text);
}

export function amountOf(amount: number | string, whole: number): number {
  return typeof amount === 'number' ? amount : (Number.parseInt(amount, 10) * whole) / 100;
}

/** A test for settled members: those whose failure is counted, forgiven or excused, and so holds up no wave. */
export function settledIn({ failures = [], forgiven = [] }: Progress): (member: Member) => boolean {
  if (failures.length === 0 && forgiven.length === 0) return ({ isExcused }) => isExcused === true;
  const names = new Set([...failures.map(({ name }) => name), ...forgiven]);
  return ({ name, isExcused }) => isExcused === true || names.has(name);
}

export function underWay(members: Member[], progress: Progress): Member[] {
  const isSettled = settledIn(progress);
  return members.filter(
    (member) =>
      (member.stage === 'waiting' || member.stage === 'blocked' || member.stage === 'moving' || member.suspicion) &&
      !isSettled(member),
  );
}

/** The channel has returned to its last good version, which needs no new proof. */
export function isKnownGood({ rollout: { spec } }: Situation, { fromNothing }: Progress): boolean {
  return spec.version === spec.lastGoodVersion && !fromNothing;
}

export function isUnmoved(member: Member): boolean {
  return !member.runsTarget && !isOnTarget(member);
}

export function isOnTarget({ stage }: Member): boolean {
  return stage === 'moving' || stage === 'healthy' || stage === 'warning' || stage === 'failed';
}
