import type { Wave } from '../../api/generated/types.ts';
import { namesOf } from '../../base/collections.ts';
import { durationMs } from '../../base/duration.ts';
import { canonicalJson } from '../../base/hash.ts';
import { MANDATORY } from '../channels.ts';
import { isProven, progressOf } from '../pacing.ts';
import { checksToKeep } from './checks.ts';
import {
  amended,
  type Member,
  MOST,
  type Progress,
  progressFrom,
  type Situation,
  timestamp,
  underWay,
} from './model.ts';

/** The stored status, or the initial status of a new rollout. */
export function storedProgress({ rollout, policy, members }: Situation): Progress {
  // `fromNothing` carries over: the previous rollout may not have installed the module everywhere.
  const stored = progressFrom(
    progressOf(rollout) ?? {
      resumes: rollout.spec.resumes,
      fromNothing: rollout.status?.fromNothing,
      checks: checksToKeep(rollout.status?.checks, members),
    },
  );
  const { phase, wave, soakUntil, counts } = stored;
  // Format 1 has only the end of a soak, and does not say whether a wave had a witness.
  const soakMs = (): number => durationMs(policy?.spec?.waves?.[wave - 1]?.soak ?? '0s');
  const soakSince = stored.soakSince ?? (soakUntil && timestamp(Date.parse(soakUntil) - soakMs()));
  const witnessed = stored.witnessed ?? (Boolean(counts?.done) && (wave > 1 || phase === 'Completed'));
  return amended(stored, { soakSince, witnessed });
}

/** Whether Kymas that lack a mandatory module wait for their wave. Any other new Kyma has a good version to install. */
export function isFromNothing({ rollout, members }: Situation, stored: Progress): boolean {
  const { channel, lastGoodVersion } = rollout.spec;
  if (channel !== MANDATORY || isProven(rollout)) return false;
  return stored.fromNothing === true || !lastGoodVersion || members.some(({ isNewlySelected }) => isNewlySelected);
}

function startOver({ rollout, members }: Situation, { borrowed, admitted, observedAt, checks }: Progress): Progress {
  const { resumes } = rollout.spec;
  return progressFrom({
    witnessed: false,
    resumes,
    borrowed,
    admitted,
    observedAt,
    checks: checksToKeep(checks, members),
  });
}

function accepting(earlier: string[] = [], failed: { name: string }[] = []): string[] {
  return [...new Set([...earlier, ...namesOf(failed)])].slice(-MOST.failures);
}

function afterResume(situation: Situation, stored: Progress): Progress {
  // In any phase but Halted, a resume follows a rollback, or an abort too recent to be in the status.
  // `reached` keeps a first wave that had a member from borrowing another runtime for a release that has failed.
  const reached = stored.wave > 1 || stored.reached ? 1 : undefined;
  if (stored.phase !== 'Halted') return amended(startOver(situation, stored), { reached });
  const forgiven = accepting(stored.forgiven, stored.failures);
  return amended(stored, {
    phase: 'Progressing',
    cause: undefined,
    soakSince: undefined,
    failures: [],
    forgiven,
    resumes: situation.rollout.spec.resumes,
  });
}

/** Restarts a completed rollout that too few Kymas took part in, as when removing a beta label adds members. */
function afterCompletion(situation: Situation, stored: Progress): Progress {
  const { members, rollout } = situation;
  if (!stored.witnessed)
    return members.length > 0
      ? amended(startOver(situation, stored), { reached: stored.reached, failures: stored.failures })
      : stored;
  const waiting = underWay(members, stored).filter(({ stage }) => stage !== 'moving');
  if (rollout.spec.aborted || waiting.length <= members.filter(({ stage }) => stage === 'healthy').length)
    return stored;
  const isIll = ({ stage, appliedAt }: Member): boolean =>
    stage === 'failed' || (stage === 'moving' && appliedAt !== undefined);
  return amended(startOver(situation, stored), {
    forgiven: accepting([], members.filter(isIll)),
    checks: stored.checks,
  });
}

/** The first open wave whose selector or percent was edited. The evidence from that wave no longer holds. */
function firstEditedWave({ policy }: Situation, { policy: kept, wave }: Progress): number | undefined {
  const [before, after] = [kept?.spec.waves ?? [], policy?.spec?.waves ?? []];
  const membersOf = ({ selector, percent }: Wave = {}): string => (selector ? canonicalJson(selector) : `${percent}`);
  for (let index = 0; kept && index < wave; index++)
    if (before[index] !== after[index] && membersOf(before[index]) !== membersOf(after[index])) return index + 1;
  return undefined;
}

/** The status to continue from, after a resume or a change that voids the evidence of the waves so far. */
export function afterRestart(situation: Situation, stored: Progress): Progress {
  const { resumes } = situation.rollout.spec;
  if (resumes !== stored.resumes) return afterRestart(situation, afterResume(situation, stored));
  if (stored.phase === 'Completed') return afterCompletion(situation, stored);
  const isWidened = stored.id !== undefined && situation.members.some(({ isNewlySelected }) => isNewlySelected);
  const wave = isWidened ? 1 : firstEditedWave(situation, stored);
  if (wave === undefined) return stored;
  // An edit that leaves the first wave empty has taken the canaries out, and is no reason to borrow another runtime.
  const hadCanaries = Boolean(stored.policy?.spec.waves?.length && (stored.wave > 1 || stored.reached));
  const reached = !isWidened && wave === 1 && hadCanaries ? 1 : undefined;
  const passedWaves = stored.passedWaves?.filter((one) => one < wave);
  const unapproved = { approvedWave: undefined, approvalRequest: undefined };
  return amended(stored, {
    wave,
    witnessed: wave > 1 && stored.witnessed,
    soakSince: undefined,
    reached,
    passedWaves,
    ...unapproved,
  });
}
