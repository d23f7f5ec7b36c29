import type { RolloutFailure } from '../../api/generated/types.ts';
import { cut, listSome } from '../../base/text.ts';
import { openWaves } from '../pacing.ts';
import { hasMissedDeadline } from './admissions.ts';
import { amountOf, deadlineText, type Member, MOST, type Progress, type Situation, settledIn } from './model.ts';

/** Only this many failures keep their message, cut to `MESSAGE_LENGTH`. */
const EXPLAINED = 20;
const MESSAGE_LENGTH = 400;

/** The failures that count against the release. A failure outlasts its Kyma's leaving, but not its recovery. */
export function failuresOf({ members, policy }: Situation, progress: Progress): RolloutFailure[] {
  const admitted = new Map(progress.admitted?.map((admission) => [admission.name, admission]));
  const isSettled = settledIn(progress);
  const fresh = members.filter(
    (member) =>
      (member.stage === 'failed' || hasMissedDeadline(member, admitted.get(member.name))) && !isSettled(member),
  );
  const recovered = new Set(
    progress.failures?.length ? members.filter(({ stage }) => stage === 'healthy').map(({ name }) => name) : [],
  );
  const kept = progress.failures?.filter(({ name }) => !recovered.has(name)) ?? [];
  function whyOf({ stage, message = '' }: Member): string {
    if (stage === 'failed') return message;
    const detail = stage === 'moving' ? message : 'its Manifest was not written';
    return `not healthy within ${deadlineText(policy)}${detail && ` (${detail})`}`;
  }
  const added = fresh.slice(0, MOST.failures - kept.length).map((member, index) => ({
    name: member.name,
    wave: member.wave + 1,
    ...(kept.length + index < EXPLAINED && { message: cut(whyOf(member), MESSAGE_LENGTH) }),
  }));
  return [...kept, ...added];
}

/** Why the rollout must stop, if a budget is spent. A wave with a budget of its own does not draw on the policy's. */
export function overBudget({ members, policy, rollout }: Situation, progress: Progress): string | undefined {
  const [{ failures = [] }, wave] = [progress, openWaves(progress)];
  if (failures.length === 0 || !policy) return undefined;
  const waves = policy.spec?.waves ?? [];
  const POLICY = -1;
  const budgetOf = (index: number): number => (waves[index]?.maxFailures === undefined ? POLICY : index);
  const open = members.filter((member) => rollout.spec.expedited || member.wave < wave);
  for (const budget of new Set(failures.map((failure) => budgetOf(failure.wave - 1)))) {
    const spent = failures.filter((failure) => budgetOf(failure.wave - 1) === budget);
    const size = open.filter((member) => budgetOf(member.wave) === budget).length;
    const allowed = amountOf(waves[budget]?.maxFailures ?? policy.spec?.maxFailures ?? 0, size);
    if (spent.length <= allowed && failures.length < MOST.failures) continue;
    const texts = spent.map(({ name, message }) => `${name} failed${message ? `: ${message}` : ''}`);
    return listSome(texts, 3, '; ');
  }
  return undefined;
}
