import type { Kyma, Rollout, RolloutPolicy } from '../api/generated/types.ts';
import type { Decision, SetDecision } from '../release/decision.ts';
import { isStopped, openWaves, type Pacing, pacingPolicy, progressOf, windowWait } from '../release/pacing.ts';
import { waveOf } from '../release/waves.ts';
import { adviceText } from './advice.ts';
import { checkText, shortfallsOf } from './phrases.ts';
import {
  isWaitingForApproval,
  isWaitingForEvidence,
  rolloutAdvice,
  rolloutCommand,
  rolloutHealth,
} from './rollout-advice.ts';
import { rolloutView } from './rollouts.ts';
import { type Step, step } from './steps.ts';

export function windowStep(kyma: Kyma, goal: SetDecision, pacing: Pacing, isPolicyHidden: boolean): Step {
  const wait = windowWait(kyma, goal, pacing);
  if (wait?.action !== 'wait') return step('window', 'ok', 'no maintenance window holds it up');
  if (isPolicyHidden) return step('window', 'unknown', 'it needs downtime, and the windows could not be read');
  const skip = `set spec.skipMaintenanceWindows on Kyma ${kyma.metadata.name}`;
  return wait.until
    ? step('window', 'waiting', wait.message, `wait for the window, or ${skip}`)
    : step('window', 'blocked', wait.message, `plan a window in ConfigMap maintenance-policy, or ${skip}`);
}

/** The Kyma that is explained, and the flags for the commands that its steps suggest. */
interface Subject {
  kyma: Kyma;
  clusterFlags?: string;
}

function stoppedStep({ kyma, clusterFlags }: Subject, rollout: Rollout, effect: Step['state']): Step {
  const { module, version, state, message, stranded } = rolloutView(rollout);
  const why = state === 'Failing' ? message : `the rollout of ${module} ${version} has stopped`;
  const own = stranded.includes(kyma.metadata.name) ? 'this Kyma is stranded, and its way back is retried; ' : '';
  return step('rollout', effect, own + why, adviceText(rolloutAdvice(rollout, clusterFlags)));
}

function evidenceStep({ clusterFlags }: Subject, rollout: Rollout, effect: Step['state']): Step {
  return step(
    'rollout',
    effect,
    rolloutHealth(rollout, clusterFlags).message,
    adviceText(rolloutAdvice(rollout, clusterFlags)),
  );
}

const CHECK_STATES = { Good: 'ok', Pending: 'unknown', Bad: 'warning', NoData: 'warning' } as const;

/** The readings of a rollout that has not completed. */
export function checkSteps({ module, channel }: Decision, pacing: Pacing): Step[] {
  const rollout = channel === undefined ? undefined : pacing.rollout(module, channel);
  const view = rollout && rolloutView(rollout);
  if (!view || view.phase === 'Completed') return [];
  return view.checks.map((check) => step('check', CHECK_STATES[check.state], checkText(check)));
}

function queuedStep({ kyma, clusterFlags }: Subject, rollout: Rollout, policy: RolloutPolicy | undefined): Step {
  const progress = progressOf(rollout);
  const { wave = 1, waveSizes = [], soakUntil, counts, borrowed } = progress ?? {};
  const own = borrowed === kyma.metadata.name ? 1 : waveOf(kyma, policy) + 1;
  const place = `${rollout.spec.version} waits for its turn: this Kyma is in wave ${own} of ${waveSizes.length}`;
  if (own <= openWaves(progress) || rollout.spec.expedited) {
    const detail = `${place}, which is open, and is not admitted yet; ${counts?.inFlight ?? 0} in flight`;
    return step('rollout', 'waiting', detail, rolloutCommand('status', rollout, clusterFlags, '--watch'));
  }
  if (isWaitingForApproval(rollout)) {
    const detail = `${place}, ${own === wave ? 'which' : `and wave ${wave}`} waits for approval`;
    return step('rollout', 'blocked', detail, adviceText(rolloutAdvice(rollout, clusterFlags)));
  }
  const detail = `${place}, and wave ${wave} ${soakUntil ? `soaks until ${soakUntil}` : 'is under way'}`;
  return step(
    'rollout',
    'waiting',
    detail,
    `wait, or skip waves and soak: ${rolloutCommand('expedite', rollout, clusterFlags)}`,
  );
}

/** For a Kyma that is admitted or has the target: any problem that the rollout still has. */
function letThroughSteps(subject: Subject, rollout: Rollout, isMoving: boolean): Step[] {
  if (isWaitingForEvidence(rollout)) return [evidenceStep(subject, rollout, 'warning')];
  const view = rolloutView(rollout);
  const shortfalls = view.phase === 'Completed' ? shortfallsOf(view) : [];
  if (shortfalls.length > 0)
    return [step('rollout', 'ok', `the rollout of ${view.version} has completed, with ${shortfalls.join(' and ')}`)];
  return isMoving ? [step('rollout', 'ok', 'this Kyma is admitted')] : [];
}

/** A version other than the target is either a rollback, or the last good version for a new Kyma. */
function otherVersionStep(subject: Subject, rollout: Rollout, version: string): Step {
  if (isStopped(rollout)) return stoppedStep(subject, rollout, 'blocked');
  const detail = `${rollout.spec.version} is not proven yet, so a new Kyma gets the last good version, ${version}, and moves with its wave`;
  return step('rollout', 'waiting', detail, rolloutCommand('status', rollout, subject.clusterFlags, '--watch'));
}

/** Puts into words what `pace` and `rollback` have decided. `goal` is the decision without them. */
export function rolloutSteps(
  subject: Subject,
  goal: Decision,
  decision: Decision,
  isMoving: boolean,
  pacing: Pacing,
): Step[] {
  const { module, channel } = goal;
  if (channel === undefined) return [];
  const [policy, found] = [pacingPolicy(pacing, module, channel), pacing.rollout(module, channel)];
  const isLetThrough = goal.action === 'set' && decision.action === 'set' && decision.version === goal.version;
  if (found && decision.action === 'set' && !isLetThrough) return [otherVersionStep(subject, found, decision.version)];
  if (goal.action !== 'set') return [];
  const rollout = found?.spec.version === goal.version ? found : undefined;
  if (rollout && isStopped(rollout)) return [stoppedStep(subject, rollout, isLetThrough ? 'warning' : 'blocked')];
  if (isLetThrough) return rollout ? letThroughSteps(subject, rollout, isMoving) : [];
  return waitingSteps(subject, rollout, policy);
}

function waitingSteps(subject: Subject, rollout: Rollout | undefined, policy: RolloutPolicy | undefined): Step[] {
  const name = `RolloutPolicy ${policy?.metadata.name}`;
  if (policy?.spec?.paused) return [step('rollout', 'blocked', `${name} is paused`, `set paused: false on ${name}`)];
  if (rollout?.spec.paused)
    return [
      step(
        'rollout',
        'blocked',
        `Rollout ${rollout.metadata.name} is paused`,
        rolloutCommand('resume', rollout, subject.clusterFlags),
      ),
    ];
  if (!policy) return [];
  if (rollout && isWaitingForEvidence(rollout)) return [evidenceStep(subject, rollout, 'blocked')];
  if (rollout && progressOf(rollout)) return [queuedStep(subject, rollout, policy)];
  const detail = `${name} applies, and no Rollout of this version has started`;
  return [step('rollout', 'waiting', detail, 'see that the main agent runs, with its rollout controller')];
}
