import type { Kyma, Rollout, RolloutPolicy } from '../api/generated/types.ts';
import { isRollingBack, isStopped, type Pacing, progressOf, type SetDecision, windowWait } from '../release/pacing.ts';
import type { Decision } from '../release/resolve.ts';
import { waveOf } from '../release/waves.ts';
import { healthOf } from './health.ts';
import { namespaceFlag, type Step, step } from './steps.ts';

export function windowStep(kyma: Kyma, goal: SetDecision, pacing: Pacing, isPolicyHidden: boolean): Step {
  const wait = windowWait(kyma, goal, pacing);
  if (wait?.action !== 'wait') return step('window', 'ok', 'no maintenance window holds it up');
  if (isPolicyHidden) return step('window', 'unknown', 'it needs downtime, and the windows could not be read');
  const skip = `set spec.skipMaintenanceWindows on Kyma ${kyma.metadata.name}`;
  return wait.until
    ? step('window', 'waiting', wait.message, `wait for the window, or ${skip}`)
    : step('window', 'blocked', wait.message, `plan a window in ConfigMap maintenance-policy, or ${skip}`);
}

function command(verb: string, { metadata }: Rollout): string {
  return `sluice rollout ${verb} ${metadata.name}${namespaceFlag(metadata.namespace)}`;
}

function stoppedStep(rollout: Rollout, effect: Step['state']): Step {
  const { module, channel, version } = rollout.spec;
  const { state, message } = healthOf(rollout);
  const again = isRollingBack(rollout)
    ? `to try ${version} again`
    : `to roll back: ${command('abort', rollout)}; or, to accept the failures`;
  return step(
    'rollout',
    effect,
    state === 'Failing' ? message : `the rollout of ${module} ${version} has stopped`,
    `promote a mended ${module} to ${channel}; or, ${again}: ${command('resume', rollout)}`,
  );
}

function queuedStep(kyma: Kyma, rollout: Rollout, policy: RolloutPolicy | undefined): Step {
  const { wave = 1, waveSizes = [], soakUntil, counts } = progressOf(rollout) ?? {};
  const own = waveOf(kyma, policy) + 1;
  const place = `${rollout.spec.version} waits for its turn: this Kyma is in wave ${own} of ${waveSizes.length}`;
  if (own <= wave || rollout.spec.expedited) {
    const detail = `${place}, which is open, and is not admitted yet; ${counts?.inFlight ?? 0} in flight`;
    return step('rollout', 'waiting', detail, `${command('status', rollout)} --watch`);
  }
  const detail = `${place}, and wave ${wave} ${soakUntil ? `soaks until ${soakUntil}` : 'is under way'}`;
  return step('rollout', 'waiting', detail, `wait, or skip waves and soak: ${command('expedite', rollout)}`);
}

/** Puts into words what `pace` and `rollback` have decided. `goal` is the decision without them. */
export function rolloutSteps(
  kyma: Kyma,
  goal: Decision,
  decision: Decision,
  isMoving: boolean,
  pacing: Pacing,
): Step[] {
  const { module, channel } = goal;
  if (channel === undefined) return [];
  const [policy, found] = [pacing.policy(module, channel), pacing.rollout(module, channel)];
  const isLetThrough = goal.action === 'set' && decision.action === 'set' && decision.version === goal.version;
  // Any other version that is set is the way back.
  if (found && decision.action === 'set' && !isLetThrough) return [stoppedStep(found, 'blocked')];
  if (goal.action !== 'set') return [];
  const rollout = found?.spec.version === goal.version ? found : undefined;
  if (rollout && isStopped(rollout)) return [stoppedStep(rollout, isLetThrough ? 'warning' : 'blocked')];
  if (!isMoving || (!policy && !rollout)) return [];
  if (isLetThrough) return [step('rollout', 'ok', 'this Kyma is admitted')];
  return waitingSteps(kyma, rollout, policy);
}

function waitingSteps(kyma: Kyma, rollout: Rollout | undefined, policy: RolloutPolicy | undefined): Step[] {
  const name = `RolloutPolicy ${policy?.metadata.name}`;
  if (policy?.spec?.paused) return [step('rollout', 'blocked', `${name} is paused`, `set paused: false on ${name}`)];
  if (rollout?.spec.paused)
    return [step('rollout', 'blocked', `Rollout ${rollout.metadata.name} is paused`, command('resume', rollout))];
  if (!policy) return [];
  if (rollout && progressOf(rollout)) return [queuedStep(kyma, rollout, policy)];
  const detail = `${name} applies, and no Rollout of this version has started`;
  return [step('rollout', 'waiting', detail, 'see that the main agent runs, with its rollout controller')];
}
