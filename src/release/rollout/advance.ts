import type { KeptPolicy, LabelSelector, RolloutCounts } from '../../api/generated/types.ts';
import { namesOf } from '../../base/collections.ts';
import { listSome } from '../../base/text.ts';
import { isPaused, wayBack } from '../pacing.ts';
import { waveSizes } from '../waves.ts';
import { admissions, afterDowntime, heartbeatMs } from './admissions.ts';
import { isGuarded, withApproval } from './approval.ts';
import { borrowedBy } from './borrow.ts';
import { measure } from './checks.ts';
import { judgeWave, type WaveState } from './evidence.ts';
import { failuresOf, overBudget } from './failures.ts';
import {
  ANSWER_WITHIN_MS,
  amended,
  deadlineMs,
  isKnownGood,
  isOnTarget,
  type Member,
  MOST,
  type Progress,
  type Situation,
  timestamp,
  underWay,
} from './model.ts';
import { openingOf } from './opening.ts';
import { afterRestart, isFromNothing, storedProgress } from './restart.ts';

export interface Step extends Situation {
  /** When this agent began to run rollouts. */
  startedAt: number;
  /** What `policyToKeep` gives. */
  keptPolicy: KeptPolicy | undefined;
  /** The selector of a mandatory release. */
  kymaSelector?: LabelSelector;
}

function withWaveState(progress: Progress, state: WaveState = {}): Progress {
  const { soakSince, soakUntil, checkAfter, watched, waitsFor } = state;
  return amended(progress, { soakSince, soakUntil, checkAfter, watched, waitsFor });
}

function takingPart({ members, rollout }: Situation, fromNothing: boolean): Member[] {
  const { version: target, lastGoodVersion } = rollout.spec;
  return members.filter(({ stage, version, isMoved }) => {
    if (stage === 'frozen' || stage === 'held') return false;
    // If only the selector widened, Kymas that already had the module are no evidence for the newly selected ones.
    return fromNothing ? target !== lastGoodVersion || version !== target || isMoved : version !== undefined;
  });
}

/** Opens one wave after another, until a wave lacks its evidence. */
function passWaves(situation: Situation, before: Progress): Progress {
  const lastWave = (situation.policy?.spec?.waves?.length ?? 0) + 1;
  for (let progress = amended(before, { wave: Math.min(before.wave, lastWave) }); ; ) {
    progress = withApproval(situation, progress);
    if (progress.approvalRequest) return withWaveState(progress);
    const verdict = judgeWave(situation, progress);
    if ('waits' in verdict) return withWaveState(progress, verdict.waits);
    progress = amended(withWaveState(progress), {
      reached: undefined,
      witnessed: progress.witnessed || verdict.isWitnessed,
      passedWaves: verdict.isWitnessed ? [...(progress.passedWaves ?? []), progress.wave] : progress.passedWaves,
    });
    if (progress.wave === lastWave) return amended(progress, { phase: 'Completed' });
    progress.wave++;
  }
}

function goOn(situation: Situation, before: Progress): Progress {
  const { rollout, policy, members } = situation;
  const calm = amended(withWaveState(before), { approvalRequest: undefined });
  const lastWave = (policy?.spec?.waves?.length ?? 0) + 1;
  if (before.phase === 'Completed') return amended(calm, { wave: lastWave });
  // This counts only where no evidence is needed, so a reading that may never come holds nothing up.
  const isThrough = underWay(members, before).every(
    ({ stage, suspicion }) => (stage === 'healthy' || stage === 'warning') && suspicion !== 'growing',
  );
  const isGood = isKnownGood(situation, before);
  if ((isGood && isThrough) || members.length === 0)
    return amended(calm, { phase: 'Completed', wave: lastWave, witnessed: isGood || before.witnessed });
  const phase = isPaused(rollout, policy) ? 'Paused' : 'Progressing';
  if (policy && !rollout.spec.expedited) return passWaves(situation, amended(before, { phase }));
  const witnessed = before.witnessed || members.some(({ stage }) => stage === 'healthy');
  return amended(calm, { phase: isThrough ? 'Completed' : phase, wave: lastWave, witnessed });
}

type Stop = { stopped: Progress; strandedCount?: number };

/** A stop lasts until a person resumes the rollout, or a new version replaces it. */
function stopOf(step: Step, situation: Situation, before: Progress): Stop | undefined {
  const { rollout, policy } = situation;
  const isGoingBack = rollout.spec.aborted || before.phase === 'RollingBack' || before.phase === 'RolledBack';
  const isRunning = before.phase === 'Progressing' || before.phase === 'Paused';
  const cause = before.cause ?? (isGoingBack ? 'it was aborted' : isRunning && overBudget(situation, before));
  if (!cause) return undefined;
  const stopped = amended(withWaveState(before), { cause, stranded: undefined });
  const goesBack = isGoingBack || (isRunning && policy?.spec?.onFailure === 'Rollback');
  if (!goesBack) return { stopped: amended(stopped, { phase: 'Halted' }) };
  const { phase, rollbackSince = before.rollbackSince, stranded, strandedCount } = rollbackOf(step, before);
  return { stopped: amended(stopped, { phase, rollbackSince, stranded }), strandedCount };
}

function withAdmissions(situation: Situation, progress: Progress, isStopped: boolean, lack?: string): Progress {
  const { rollout, policy, members, now } = situation;
  const isOpen = policy && !isStopped && !isPaused(rollout, policy);
  const opening = isOpen ? openingOf(situation, progress, lack) : { waves: 0 };
  const admitted = admissions(situation, progress, opening);
  const places = new Set(namesOf(admitted));
  const having = members.filter((one) => one.wave === progress.wave - 1 && (isOnTarget(one) || places.has(one.name)));
  const reached = progress.phase === 'Completed' ? progress.reached : Math.max(progress.reached ?? 0, having.length);
  const silent = admitted.filter(
    ({ overdueSince, unattendedSince: asked = overdueSince }) => asked && Date.parse(asked) + ANSWER_WITHIN_MS <= now,
  );
  const unchecked =
    silent.length > 0 &&
    `no agent has reported on ${listSome(namesOf(silent))} for a minute: see that the agent of their shard runs`;
  const waitsFor =
    progress.phase === 'Progressing' ? progress.waitsFor || opening.waitsFor || unchecked || undefined : undefined;
  return amended(progress, { admitted, reached, waitsFor });
}

function observedAt({ policy, now }: Situation, progress: Progress): string | undefined {
  const { admitted = [], phase, observedAt: last } = progress;
  if (phase !== 'RollingBack' && !admitted.some(({ since, overdueSince }) => since && !overdueSince)) return undefined;
  return last && now < Date.parse(last) + heartbeatMs(deadlineMs(policy)) ? last : timestamp(now);
}

/** A Rollout's next status, from its last status and the current fleet. */
export function advance(step: Step): Progress {
  const { rollout, policy, now, samples, keptPolicy, kymaSelector } = step;
  const stored = afterDowntime(storedProgress(step), step.startedAt);
  const fromNothing = isFromNothing(step, stored);
  const present = { rollout, policy, now, members: takingPart(step, fromNothing) };
  const restarted = afterRestart(present, stored);
  const isRunning = restarted.phase === 'Progressing' || restarted.phase === 'Paused';
  const borrowed = isRunning ? borrowedBy(present, restarted, step.members) : restarted.borrowed;
  const placed = present.members.map((member) => (member.name === borrowed ? { ...member, wave: 0 } : member));
  const { members, lack, statuses } = measure(
    { rollout, policy, now, samples, members: placed },
    amended(restarted, { fromNothing }),
  );
  const hasGuardedStandIn = isGuarded(
    present,
    present.members.find(({ name }) => name === borrowed),
  );
  const situation = { rollout, policy, now, samples, members, hasGuardedStandIn };
  const before = amended(restarted, { fromNothing, borrowed, failures: failuresOf(situation, restarted) });
  const { stopped, strandedCount } = stopOf(step, situation, before) ?? {};
  const progress = withAdmissions(situation, stopped ?? goOn(situation, before), stopped !== undefined, lack);
  const hasEnded = progress.phase === 'Completed';
  return amended(progress, {
    id: rollout.spec.id,
    version: rollout.spec.version,
    policy: hasEnded ? undefined : keptPolicy,
    kymaSelector,
    checks: statuses(progress.admitted),
    fromNothing: (fromNothing && !(hasEnded && progress.witnessed)) || undefined,
    observedAt: observedAt(situation, progress),
    counts: countsOf(members, progress, strandedCount),
    waveSizes: waveSizes(members, policy),
  });
}

/** When a deadline, a soak or another timer next changes the status. */
export function nextAlarm({ policy, members, now }: Situation, progress: Progress): number {
  const deadline = deadlineMs(policy);
  const after = (time: string | undefined, ms: number): number => (time ? Date.parse(time) + ms : 0);
  const alarms = [
    after(progress.soakUntil, 0),
    after(progress.checkAfter, ANSWER_WITHIN_MS),
    after(progress.rollbackSince, deadline),
    after(progress.observedAt, heartbeatMs(deadline)),
    ...(progress.admitted ?? []).flatMap(({ since, overdueSince, unattendedSince }) =>
      overdueSince
        ? [after(overdueSince, 1), after(overdueSince, ANSWER_WITHIN_MS)]
        : [after(since, deadline), after(unattendedSince, ANSWER_WITHIN_MS)],
    ),
  ];
  for (const { opensAt } of members) if (opensAt) alarms.push(opensAt);
  return alarms.reduce(
    (soonest, alarm) => (alarm > now && alarm < soonest ? alarm : soonest),
    Number.POSITIVE_INFINITY,
  );
}

type Column = 'done' | 'inFlight' | 'waiting' | 'failed' | 'skipped';

function columnOf({ stage, isExcused }: Member, hasFailed: boolean): Column {
  if (stage === 'healthy') return 'done';
  if (hasFailed) return 'failed';
  if (stage === 'waiting' || stage === 'blocked') return 'waiting';
  if (isExcused) return 'skipped';
  return stage === 'moving' ? 'inFlight' : stage === 'failed' ? 'failed' : 'skipped';
}

/** A Kyma that failed and then left still counts. */
function countsOf(
  members: Member[],
  { failures = [], forgiven = [] }: Progress,
  stranded: number | undefined,
): RolloutCounts {
  const [failed, accepted] = [new Set(failures.map(({ name }) => name)), new Set(forgiven)];
  const counts = { total: members.length, done: 0, inFlight: 0, waiting: 0, failed: 0, skipped: 0, stranded };
  for (const member of members) counts[columnOf(member, failed.delete(member.name) || accepted.has(member.name))]++;
  return { ...counts, total: counts.total + failed.size, failed: counts.failed + failed.size };
}

type Rollback = Pick<Progress, 'phase' | 'rollbackSince' | 'stranded'> & { strandedCount?: number };

/**
 * The state of a rollback. It ends when every moved Kyma is healthy on its old version, or at the deadline. With no
 * version to go back to, the rollout halts instead, since a rollback never uninstalls.
 */
function rollbackOf({ rollout, policy, members, now }: Situation, before: Progress): Rollback {
  const { version: target, lastGoodVersion = target } = rollout.spec;
  const isDue = ({ isMoved, previous }: Member): boolean =>
    isMoved === true && wayBack(rollout, { version: target, previous }) !== undefined;
  const hasLeft = ({ version, previous }: Member): boolean => previous === target && version !== target;
  const hasNowhereToGo = lastGoodVersion === target && !members.some((member) => isDue(member) || hasLeft(member));
  if (hasNowhereToGo && (before.fromNothing || members.some(({ isMoved }) => isMoved))) return { phase: 'Halted' };
  const away = members.filter((member) => isDue(member) || (hasLeft(member) && !member.isHealthy));
  const rollbackSince = before.rollbackSince ?? timestamp(now);
  const isOver = before.phase === 'RolledBack' || Date.parse(rollbackSince) + deadlineMs(policy) <= now;
  if (away.length > 0 && !isOver) return { phase: 'RollingBack', rollbackSince };
  // Kymas that run the target and are not rolled back are stranded too, as when they got it from another channel.
  const isAway = new Set(away);
  const left = members.filter((member) => isAway.has(member) || (member.runsTarget && lastGoodVersion !== target));
  if (left.length === 0) return { phase: 'RolledBack', rollbackSince };
  const stranded = left.slice(0, MOST.named).map(({ name }) => name);
  return { phase: 'RolledBack', rollbackSince, stranded, strandedCount: left.length };
}
