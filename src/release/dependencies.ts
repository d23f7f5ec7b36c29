import type { Catalogue } from './catalogue.ts';
import { templateOfVersion } from './catalogue.ts';
import type { Decision, Installed, WaitDecision } from './decision.ts';
import {
  deadlockText,
  dependenciesFirst,
  type Impasse,
  type Obstacle,
  obstacleTo,
  type Presence,
  type Presences,
  playOut,
  type Transition,
  type Version,
} from './dependency-order.ts';
import type { LookupFailure } from './lookup.ts';
import { gateFor, isProven, isStopped, type Pacing, progressOf, wait, wasMovedBy, wayBack } from './pacing.ts';
import { requirementsOf } from './requires.ts';

/** What the modules of one Kyma are judged by. */
export interface Neighbours {
  installed: ReadonlyMap<string, Installed>;
  /** Without it, only what the Manifests have recorded counts. */
  catalogue?: Catalogue;
  pacing?: Pacing;
}

/** An unhealthy module may yet be rolled back, which a dependency that had moved on would prevent. */
function mayReturnTo(module: string, installed: Installed, pacing: Pacing | undefined): string | undefined {
  const rollout = installed.channel === undefined ? undefined : pacing?.rollout(module, installed.channel);
  const mayReturn = rollout && installed.condition && !isProven(rollout) && wasMovedBy(rollout, installed);
  return mayReturn && installed.previous ? wayBack(rollout, installed) : undefined;
}

function presencesOf({ installed, catalogue, pacing }: Neighbours, isUnwanted: (module: string) => boolean): Presences {
  function presenceOf(module: string, own: Installed): Presence {
    function versionOf(version: string): Version {
      // The template wins, so that a range can be corrected after its release.
      const template = catalogue && templateOfVersion(catalogue, module, version);
      return { version, requires: template ? requirementsOf(template) : (own.requirements?.get(version) ?? new Map()) };
    }
    const others = [...(own.otherVersions ?? []), mayReturnTo(module, own, pacing) ?? []].flat();
    const versions: Presence['versions'] = [versionOf(own.version), ...others.map(versionOf)];
    return { versions, isReady: !own.condition, isUnwanted: isUnwanted(module) };
  }
  return new Map(Array.from(installed, ([module, own]) => [module, presenceOf(module, own)]));
}

function transitionsOf(decision: Decision, installed: Installed | undefined): Transition[] {
  const { module } = decision;
  if (installed?.isFrozen) return [];
  if (decision.action === 'uninstall') return installed ? [{ module }] : [];
  if (decision.action !== 'set' || decision.version === installed?.version) return [];
  const to = { version: decision.version, requires: requirementsOf(decision.template) };
  return [{ module, to, isReturn: installed && decision.isReturn }];
}

function lackText(obstacle: Obstacle, goal: Decision | undefined): string {
  const { other } = obstacle;
  if (obstacle.kind === 'out-of-range') return `and this Kyma gets ${other} ${obstacle.version}`;
  if (obstacle.kind === 'circular') return 'which requires it in turn';
  if (goal?.action === 'unmanage') return `and Sluice cannot tell its version while it has managed: false`;
  return !goal || goal.action === 'uninstall' ? `which this Kyma lacks: enable ${other}` : 'which cannot be installed';
}

function failureOf({ module, to }: Transition, obstacle: Obstacle, goals: Decision[], from?: string): LookupFailure {
  const { other, range } = obstacle;
  if (obstacle.kind === 'required') {
    const message = to
      ? `${module} ${from ? `stays on ${from}` : 'is not installed'}: ${other} ${obstacle.version} requires ${module} ${range}, which excludes ${to.version}`
      : `${module} stays until ${other} is removed, since ${other} ${obstacle.version} requires it`;
    return { reason: 'Required', message };
  }
  const lack = lackText(
    obstacle,
    goals.find((goal) => goal.module === other),
  );
  const reason =
    obstacle.kind === 'absent'
      ? 'DependencyMissing'
      : obstacle.kind === 'circular'
        ? 'DependencyDeadlock'
        : 'DependencyOutOfRange';
  return { reason, message: `${module} ${to?.version} requires ${other} ${range}, ${lack}` };
}

/** A module that stays where it is can lack a dependency too, as when the requirement was added after its release. */
function unmetAtRest(goal: Decision, end: Presences, goals: Decision[]): LookupFailure | undefined {
  if (goal.action !== 'set') return undefined;
  const isUnmanaged = (other: string): boolean =>
    goals.some((one) => one.module === other && one.action === 'unmanage');
  const requires = new Map([...requirementsOf(goal.template)].filter(([other]) => !isUnmanaged(other)));
  const staying = { module: goal.module, to: { version: goal.version, requires } };
  const obstacle = obstacleTo(staying, end);
  return obstacle && failureOf(staying, obstacle, goals);
}

function presencesUnder(goals: Decision[], neighbours: Neighbours): Presences {
  const actions = new Map(goals.map(({ module, action }) => [module, action]));
  const runtime = presencesOf(neighbours, (module) => actions.get(module) === 'uninstall');
  for (const [module, action] of actions) if (action === 'unmanage') runtime.delete(module);
  return runtime;
}

/** Holds each module whose goal no order of moves can reach. */
export function holdUnreachable(goals: Decision[], neighbours: Neighbours): Decision[] {
  const { installed } = neighbours;
  const transitions = goals.flatMap((goal) => transitionsOf(goal, installed.get(goal.module)));
  const { end, left } = playOut(transitions, presencesUnder(goals, neighbours));
  function whyLeft(transition: Transition, impasse: Impasse): LookupFailure {
    return impasse.isDeadlock
      ? { reason: 'DependencyDeadlock', message: deadlockText(impasse, transitions) }
      : failureOf(transition, impasse.obstacle, goals, installed.get(transition.module)?.version);
  }
  return goals.map((goal) => {
    const { module, channel } = goal;
    const [transition, impasse] = [transitions.find((one) => one.module === module), left.get(module)];
    const failure = transition ? impasse && whyLeft(transition, impasse) : unmetAtRest(goal, end, goals);
    if (!failure) return goal;
    const state = installed.has(module) && failure.reason !== 'DependencyMissing' ? 'Warning' : 'Error';
    return {
      module,
      channel,
      action: 'hold',
      state,
      wanted: goal.action === 'set' ? goal.version : undefined,
      ...failure,
    };
  });
}

function waitFor({ module, to, isReturn }: Transition, obstacle: Obstacle, channel: string | undefined): WaitDecision {
  const { other, range } = obstacle;
  const what = to ? `${isReturn ? 'the way back to ' : ''}${module} ${to.version}` : `the removal of ${module}`;
  const hasMovedOn = isReturn && obstacle.kind === 'out-of-range';
  const advice = hasMovedOn ? `, and it has ${obstacle.version}: roll ${other} back too, or release a fix` : '';
  const message =
    obstacle.kind === 'required'
      ? `${what} waits for ${other} to move on from ${obstacle.version}, which requires ${module} ${range}`
      : `${what} waits for ${other} to be Ready in ${range}${advice}`;
  return { ...wait({ module, channel, version: to?.version ?? '' }, 'Dependency', message), on: other };
}

/** What one goal waits for now. `isStuck` if that is, directly or through other modules, one that is failing. */
export function dependencyWait(
  goal: Decision,
  goals: Decision[],
  neighbours: Neighbours,
): { decision: WaitDecision; isStuck: boolean } | undefined {
  const [{ installed }, runtime] = [neighbours, presencesUnder(goals, neighbours)];
  function waitOf(own: Decision | undefined): WaitDecision | undefined {
    const [transition] = own ? transitionsOf(own, installed.get(own.module)) : [];
    const obstacle = transition && obstacleTo(transition, runtime);
    return obstacle && waitFor(transition, obstacle, own?.channel);
  }
  const decision = waitOf(goal);
  const behind = new Set([decision?.on]);
  for (const other of behind) behind.add(waitOf(goals.find(({ module }) => module === other))?.on);
  return (
    decision && {
      decision,
      isStuck: [...behind].some((other) => other && installed.get(other)?.condition === 'failing'),
    }
  );
}

/**
 * A first install takes the last good version until its wave opens. After a rollout in which nobody took part no wave
 * will, so a Kyma that can never have that version takes the target.
 */
function installable(goal: Decision, paced: Decision, goals: Decision[], neighbours: Required<Neighbours>): Decision {
  const { installed, pacing } = neighbours;
  if (goal.action !== 'set' || paced.action !== 'set' || !paced.isReturn || installed.has(goal.module)) return paced;
  const { rollout } = gateFor(pacing, goal);
  if (!rollout || isStopped(rollout) || progressOf(rollout)?.phase !== 'Completed') return paced;
  const instead = holdUnreachable(
    goals.map((one) => (one === goal ? paced : one)),
    neighbours,
  );
  return instead.includes(paced) ? paced : { ...goal, movedBy: rollout.spec.id };
}

/** The transition that a module is about to make, or that its rollout will ask about before it admits the Kyma. */
function nextTransitions(goal: Decision, paced: Decision, { installed, pacing }: Required<Neighbours>): Transition[] {
  const own = installed.get(goal.module);
  if (paced.action !== 'wait') return transitionsOf(paced, own);
  const rollout = goal.action === 'set' ? gateFor(pacing, goal).rollout : undefined;
  return paced.reason === 'Rollout' && !(rollout && isStopped(rollout)) ? transitionsOf(goal, own) : [];
}

/**
 * Makes each move or removal wait until the other modules allow it. `goals` come from `holdUnreachable`, and `paced` are
 * the decisions for the same modules under windows and rollouts.
 */
export function inDependencyOrder(goals: Decision[], paced: Decision[], neighbours: Required<Neighbours>): Decision[] {
  const runtime = presencesUnder(paced, neighbours);
  const decisions = new Map<string, Decision>();
  const transitions = goals.flatMap((goal, index) => {
    const own = installable(goal, paced[index] ?? goal, goals, neighbours);
    const isOwnReason = own.action === 'hold' || (own.action === 'set' && own.isReturn);
    const decision = goal.action === 'hold' && !isOwnReason ? goal : own;
    decisions.set(goal.module, decision);
    return nextTransitions(goal, decision, neighbours);
  });
  for (const transition of dependenciesFirst(transitions)) {
    const [{ module, to }, obstacle] = [transition, obstacleTo(transition, runtime)];
    const { action, channel } = decisions.get(module) as Decision;
    if (obstacle) decisions.set(module, waitFor(transition, obstacle, channel));
    else if (to && action === 'set')
      runtime.set(module, { versions: [to, ...(runtime.get(module)?.versions ?? [])], isReady: false });
  }
  return [...decisions.values()];
}

/** Whether a module that is being removed may still make this move, whatever the others do under their `decisions`. */
export function fitsBeside(move: Decision, decisions: Decision[], neighbours: Neighbours): boolean {
  const [{ installed }, runtime] = [neighbours, presencesUnder(decisions, neighbours)];
  for (const { module, to } of decisions.flatMap((one) => transitionsOf(one, installed.get(one.module))))
    if (to) runtime.set(module, { versions: [to, ...(runtime.get(module)?.versions ?? [])], isReady: false });
  return transitionsOf(move, installed.get(move.module)).every((one) => !obstacleTo(one, runtime));
}

/** Why another module must leave before this one, for a Manifest that is deleted whatever its Kyma asks. */
export function whyRequired(module: string, installed: ReadonlyMap<string, Installed>): string | undefined {
  const runtime = presencesOf({ installed }, (other) => installed.get(other)?.isLeaving === true);
  const obstacle = obstacleTo({ module }, runtime);
  return obstacle && failureOf({ module }, obstacle, []).message;
}
