import { statusText } from '../api/conditions.ts';
import type {
  CheckStatus,
  Rollout,
  RolloutAction,
  RolloutCounts,
  RolloutFailure,
  RolloutPolicy,
  RolloutStatus,
} from '../api/generated/types.ts';
import { policyToKeep, progressOf } from '../release/pacing.ts';
import { policyFor } from '../release/waves.ts';
import type { Advice } from './advice.ts';
import type { HealthSummary } from './health.ts';
import { isWaitingForApproval, isWaitingForEvidence, rolloutAdvice, rolloutHealth } from './rollout-advice.ts';
import { type WaveView, wavesOf } from './waves.ts';

export type CheckView = Pick<CheckStatus, 'name' | 'state' | 'message' | 'at'>;

export interface RolloutView extends HealthSummary {
  name: string;
  module: string;
  channel: string;
  version: string;
  lastGoodVersion?: string;
  policy?: string;
  phase: NonNullable<RolloutStatus['phase']> | 'Pending';
  waitingForEvidence: boolean;
  waitingForApproval: boolean;
  /** From 1. */
  wave: number;
  waves: WaveView[];
  soakUntil?: string;
  counts: RolloutCounts;
  /** The failures that count against the release. */
  failures: RolloutFailure[];
  /** The first Kymas that a rollback has not brought back to health. `counts.stranded` has all. */
  stranded: string[];
  /** The latest reading of each check. */
  checks: CheckView[];
  /** What people have done to it, oldest first. */
  actions: RolloutAction[];
  next: Advice[];
}

const NOBODY: RolloutCounts = { total: 0, done: 0, inFlight: 0, waiting: 0, failed: 0, skipped: 0 };

/** Whether the Rollout only records the version that its channel had when a policy first covered it. */
export function isBaseline(rollout: Rollout): boolean {
  const { version, lastGoodVersion } = rollout.spec;
  return version === lastGoodVersion && progressOf(rollout)?.phase === 'Completed';
}

/** With no `policies`, the policy is the one that the Rollout has recorded. */
export function rolloutView(rollout: Rollout, policies: RolloutPolicy[] = [], clusterFlags?: string): RolloutView {
  const { module, channel, version, lastGoodVersion, actions = [] } = rollout.spec;
  const {
    phase,
    wave = 1,
    soakUntil,
    counts = NOBODY,
    failures = [],
    stranded = [],
    checks = [],
  } = progressOf(rollout) ?? {};
  const policy = policyToKeep(policyFor(policies, module, channel), rollout);
  return {
    name: rollout.metadata.name,
    ...rolloutHealth(rollout, clusterFlags),
    module,
    channel,
    version,
    lastGoodVersion,
    policy: policy?.name,
    phase: phase ?? 'Pending',
    waitingForEvidence: isWaitingForEvidence(rollout),
    waitingForApproval: isWaitingForApproval(rollout),
    wave,
    waves: wavesOf(rollout, policy?.spec),
    soakUntil,
    counts,
    failures: failures.map((failure) => ({ ...failure, message: failure.message && statusText(failure.message) })),
    stranded,
    checks: checks.map(({ name, state, message, at }) => ({ name, state, message: statusText(message), at })),
    actions: actions.map((action) => ({ ...action, reason: action.reason && statusText(action.reason) })),
    next: rolloutAdvice(rollout, clusterFlags),
  };
}
