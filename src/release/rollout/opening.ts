import { openWaves } from '../pacing.ts';
import { awaitsFirstSample, checksOf } from './checks.ts';
import { soakMs, whyUnmeasured } from './evidence.ts';
import { isKnownGood, type Member, type Progress, type Situation, settledIn, underWay } from './model.ts';

/** How far a running rollout may admit Kymas now. */
export interface Opening {
  /** How many waves admit. */
  waves: number;
  /** Places of `maxInFlight` that are taken by Kymas which have upgraded. */
  taken?: number;
  waitsFor?: string;
}

/** A wave that has passed can turn bad afterwards, as while the next one waits for its approval. */
function wavesInOrder({ members }: Situation, progress: Progress): number {
  return underWay(members, progress)
    .filter(({ suspicion, stage, appliedAt }) => suspicion || (stage === 'moving' && appliedAt !== undefined))
    .reduce((waves, { wave }) => Math.min(waves, wave + 1), openWaves(progress));
}

/** With no waves, the first Kymas are the canaries: they keep their places until a reading speaks for the release. */
function onTrial(situation: Situation, progress: Progress): Omit<Opening, 'waves'> {
  if (situation.policy?.spec?.waves?.length || checksOf(situation).length === 0) return {};
  const [isSettled, soak] = [settledIn(progress), soakMs(situation, 1)];
  const moved = situation.members.filter((one) => one.stage === 'healthy' && !one.wasOutOfBounds && !isSettled(one));
  const isGood = ({ measuredAt = 0, appliedAt = 0 }: Member): boolean => measuredAt >= appliedAt + soak;
  if (moved.some(isGood) && !moved.some(({ suspicion }) => suspicion)) return {};
  const unread = moved.filter(({ readAt = 0, appliedAt = 0, suspicion }) => readAt >= appliedAt + soak && !suspicion);
  return { taken: moved.length, waitsFor: whyUnmeasured(unread, 0) };
}

/** `lack` is what a check lacks to judge a move. A Kyma that moved then could be blamed for an old fault. */
export function openingOf(situation: Situation, progress: Progress, lack: string | undefined): Opening {
  const waves = openWaves(progress);
  if (progress.phase === 'Completed') return { waves };
  if (awaitsFirstSample(situation)) return { waves: 0 };
  if (situation.rollout.spec.expedited || isKnownGood(situation, progress)) return { waves };
  const isAnyDue = situation.members.some(({ stage, wave }) => stage === 'waiting' && wave < waves);
  if (!isAnyDue) return { waves: wavesInOrder(situation, progress) };
  if (lack) return { waves: 0, waitsFor: `nobody is admitted while ${lack}` };
  return { waves: wavesInOrder(situation, progress), ...onTrial(situation, progress) };
}
