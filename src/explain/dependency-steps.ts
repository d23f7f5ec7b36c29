import type { Kyma } from '../api/generated/types.ts';
import { listSome } from '../base/text.ts';
import type { Decision } from '../release/decision.ts';
import type { LookupFailure } from '../release/lookup.ts';
import { requirementsOf } from '../release/requires.ts';
import { type Scope, sluiceCommand } from './advice.ts';
import { type Step, step } from './steps.ts';

const WAYS_OUT: Partial<Record<LookupFailure['reason'], string>> = {
  DependencyMissing: "enable the dependency in the Kyma's modules, or see why it is not installed",
  DependencyOutOfRange: 'give the dependency a channel or a pin whose version is in range',
  DependencyDeadlock: 'release a version in between, or widen the range on the template of the installed version',
  Required: 'upgrade or remove the module that requires this one',
};

/** Whether other modules let this one move. Nothing for a module that requires none, and that none holds up. */
export function dependencySteps({ metadata }: Kyma, goal: Decision, decision: Decision, scope: Scope): Step[] {
  if (goal.action === 'hold' && WAYS_OUT[goal.reason])
    return [step('dependencies', 'blocked', goal.message, WAYS_OUT[goal.reason])];
  if (decision.action === 'wait' && decision.on) {
    const next = sluiceCommand(scope, 'explain', `kyma/${metadata.name}`, '--module', decision.on);
    return [step('dependencies', 'waiting', decision.message, next)];
  }
  const ranges = goal.action === 'set' ? Array.from(requirementsOf(goal.template), (entry) => entry.join(' ')) : [];
  return ranges.length > 0 ? [step('dependencies', 'ok', `it requires ${listSome(ranges, 10, '; ')}`)] : [];
}
