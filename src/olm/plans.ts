import type { BundleRef, PlanExecution, PlanExecutionSpec } from '../api/generated/types.ts';
import { sortedBy } from '../base/text.ts';
import { isSameBundle } from './upgrade-graph.ts';

/** The bundle and parameters that an Extension should end up with. */
export type Goal = Pick<PlanExecutionSpec, 'bundle' | 'parameters'>;

/** An Extension's runs, the oldest first. */
export type History = readonly PlanExecution[];

export type Step =
  | { action: 'start'; plan: string }
  /** Apply the plan's own objects. */
  | { action: 'run'; execution: PlanExecution }
  /** Every plan has run, so the App may change. */
  | { action: 'deploy'; execution: PlanExecution };

const KEPT_RUNS = 10;

export function inOrder(executions: PlanExecution[]): History {
  return executions.toSorted((a, b) => a.spec.sequence - b.spec.sequence);
}

export function changedParameters({ parameters: before }: Goal, { parameters: after }: Goal): string[] {
  const [was, is] = [new Map(Object.entries(before)), new Map(Object.entries(after))];
  return [...new Set([...was.keys(), ...is.keys()])].filter((name) => was.get(name) !== is.get(name)).sort();
}

export function isSameGoal(a: Goal, b: Goal): boolean {
  return isSameBundle(a.bundle, b.bundle) && changedParameters(a, b).length === 0;
}

/** The last bundle that deployed successfully. */
export function installedBy(history: History): BundleRef | undefined {
  return history.findLast(({ status }) => status?.installed)?.spec.bundle;
}

/** The run to compare the goal with: the last installed run, or a first install that is under way. */
function baseIndex(history: History): number {
  return history.findLastIndex(
    ({ spec, status }) => status?.installed || (spec.plan === 'deploy' && status?.ran && status.phase !== 'Failed'),
  );
}

export function plansBetween(from: Goal, to: Goal, triggers: ReadonlyMap<string, string>): string[] {
  const triggered = changedParameters(from, to).map((name) => triggers.get(name) ?? 'update');
  return isSameBundle(from.bundle, to.bundle) ? triggered : ['upgrade', ...triggered];
}

/**
 * Each plan is compared with its own last run. So a finished plan is not repeated when a later plan fails, and an
 * interrupted plan runs again even if the edit was reverted. Order: `upgrade`, the triggers by name, then `update`.
 */
function duePlans(history: History, goal: Goal, triggers: ReadonlyMap<string, string>): string[] {
  const [base, ...since] = baseIndex(history) < 0 ? [] : history.slice(baseIndex(history));
  if (!base) return history.slice(-1).some(({ spec }) => isSameGoal(spec, goal)) ? [] : ['deploy'];
  const candidates = new Set([...plansBetween(base.spec, goal, triggers), ...since.map(({ spec }) => spec.plan)]);
  const due = [...candidates].filter((plan) => {
    const last = since.findLast(({ spec }) => spec.plan === plan) ?? base;
    return !last.status?.ran || plansBetween(last.spec, goal, triggers).includes(plan);
  });
  return sortedBy(due, (plan) => `${plan === 'upgrade' ? 0 : 1 + Number(plan === 'update')} ${plan}`);
}

/** What comes next, from the records and the goal alone. */
export function nextStep(history: History, goal: Goal, triggers: ReadonlyMap<string, string>): Step {
  const execution = history.slice(-1).find(({ spec }) => isSameGoal(spec, goal));
  if (execution && !execution.status?.ran) return { action: 'run', execution };
  const [plan] = duePlans(history, goal, triggers);
  return execution && !plan ? { action: 'deploy', execution } : { action: 'start', plan: plan ?? 'update' };
}

/** The final phase of each run that is still marked Running though a later run exists. */
export function endings(history: History): { execution: PlanExecution; phase: 'Succeeded' | 'Superseded' }[] {
  return history.flatMap((execution, index) => {
    const { spec, status } = execution;
    const next = history[index + 1];
    if (!next || (status?.phase ?? 'Running') !== 'Running') return [];
    return [{ execution, phase: status?.ran && isSameGoal(spec, next.spec) ? 'Succeeded' : 'Superseded' } as const];
  });
}

/** Old runs that no decision depends on. */
export function trimmable(history: History): PlanExecution[] {
  const base = baseIndex(history);
  const lastOfEachPlan = new Map(history.slice(base + 1).map((execution) => [execution.spec.plan, execution]));
  const needed = new Set([
    history[base],
    history.findLast(({ status }) => status?.installed),
    ...lastOfEachPlan.values(),
  ]);
  return history.slice(0, -KEPT_RUNS).filter((execution) => !needed.has(execution));
}
