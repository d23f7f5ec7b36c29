import { count, cut } from '../base/text.ts';
import { actionText, checkText, failureTexts, inWords, isEventful } from './phrases.ts';
import type { RolloutView } from './rollouts.ts';
import { MAX_MESSAGE } from './text.ts';

const MOST_CAUSES = 3;

/** What a rollout's row has no room for: its waves, readings and failures, and the last thing that a person did. */
export function rolloutDetails(view: RolloutView): string[] {
  if (!isEventful(view)) return [];
  const { waves, checks, failures, actions } = view;
  const causes = failureTexts(failures);
  const rest = causes.length - MOST_CAUSES;
  const lines = [
    waves.map(({ state }, index) => `wave ${index + 1} ${inWords(state)}`).join(', '),
    ...checks.map((check) => `check ${checkText(check)}`),
    ...causes.slice(0, MOST_CAUSES),
    rest > 0 ? `and ${count(rest, 'more cause')}` : '',
    ...actions.slice(-1).map((action) => `${action.at} ${actionText(action)}`),
  ];
  return lines.filter(Boolean).map((line) => cut(line, 2 * MAX_MESSAGE));
}
