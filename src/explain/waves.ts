import type { Rollout, RolloutPolicy } from '../api/generated/types.ts';
import { isStopped, openWaves, progressOf } from '../release/pacing.ts';

export interface WaveView {
  size: number;
  /** docs/status.md says what each means. */
  state:
    | 'Passed'
    | 'Empty'
    | 'Skipped'
    | 'Current'
    | 'Waiting'
    | 'WaitingForApproval'
    | 'Failed'
    | 'Stopped'
    | 'RolledBack'
    | 'NotReached';
  soak?: string;
  /** A person must open it. */
  approval?: boolean;
}

/** For a wave that the rollout has left behind. */
function finishedState(rollout: Rollout, number: number): WaveView['state'] {
  const { waveSizes = [], passedWaves, counts, witnessed } = progressOf(rollout) ?? {};
  const { expedited, version, lastGoodVersion } = rollout.spec;
  if (passedWaves?.includes(number)) return 'Passed';
  if (waveSizes[number - 1] === 0) return 'Empty';
  // `passedWaves` lacks the last wave, which needs no witness of its own, and all that passed before it was recorded.
  const isLeapt = expedited || version === lastGoodVersion || passedWaves?.every((passed) => passed < number);
  if (isLeapt && number < waveSizes.length) return 'Skipped';
  return !witnessed && (expedited || counts?.done === 0) ? 'Skipped' : 'Passed';
}

/** Only a wave with a failure of its own is blamed for a stop. */
function stoppedState(rollout: Rollout, number: number): WaveView['state'] {
  const progress = progressOf(rollout);
  const { wave = 1, failures = [], phase } = progress ?? {};
  const isFinished = number < wave || phase === 'Completed';
  const finished = isFinished ? finishedState(rollout, number) : undefined;
  const isTolerated = finished === 'Passed' && rollout.spec.aborted;
  if (!isTolerated && failures.some((failure) => failure.wave === number)) return 'Failed';
  if (finished) return finished;
  if (number > openWaves(progress)) return 'NotReached';
  return phase === 'RolledBack' ? 'RolledBack' : 'Stopped';
}

function stateOf(rollout: Rollout, number: number): WaveView['state'] {
  const { phase, wave = 1, approvalRequest } = progressOf(rollout) ?? {};
  if (isStopped(rollout)) return stoppedState(rollout, number);
  if (phase === 'Completed' || number < wave) return finishedState(rollout, number);
  if (number > wave) return 'Waiting';
  return approvalRequest ? 'WaitingForApproval' : 'Current';
}

export function wavesOf(rollout: Rollout, policy: RolloutPolicy['spec']): WaveView[] {
  return (progressOf(rollout)?.waveSizes ?? []).map((size, index) => {
    const { soak, approval } = policy?.waves?.[index] ?? {};
    return { size, state: stateOf(rollout, index + 1), soak, approval };
  });
}
