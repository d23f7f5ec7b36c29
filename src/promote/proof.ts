import { conditionOf } from '../api/conditions.ts';
import type { Kyma, ModuleStatus, Rollout } from '../api/generated/types.ts';
import { durationMs } from '../base/duration.ts';
import { listSome, toSecond } from '../base/text.ts';
import type { Assignment } from '../release/channels.ts';
import { installedVersionOf } from '../release/installed.ts';
import { isFrozen, isOurs } from '../release/management.ts';
import { hasFailed, isProven, progressOf, rolloutName } from '../release/pacing.ts';

/** A fleet, and the time at which it was read. */
export interface Evidence {
  kymas?: Kyma[];
  rollouts?: Rollout[];
  readAt?: string;
}

/** An older fleet file does not show that a version is healthy now. */
const FRESH_FOR = '1h';

function whyNotCompleted(rollout: Rollout, version: string): string | undefined {
  // A fleet file has no generations, so the id in the status tells whether it is about this rollout.
  const [{ spec }, progress, ready] = [rollout, progressOf(rollout), conditionOf(rollout, 'Ready')];
  if (spec.version !== version) return `is about ${spec.version}`;
  if (spec.aborted) return 'was aborted';
  if (!progress || !ready) return 'has no status for its latest spec: see that the agent runs';
  if (progress.phase !== 'Completed' || ready.status !== 'True') return `is ${progress.phase}: ${ready.message}`;
  if (spec.expedited) return 'was expedited, so its waves did not have to pass';
  // Checks end with the rollout, so a Kyma that is Ready now may still fail the one that halted it.
  if (spec.resumes && progress.forgiven?.length)
    return `halted, and was resumed in spite of the failure of ${listSome(progress.forgiven)}`;
  // A Rollout to its own last good version counts as proven at once, whether or not anybody runs that version.
  const wasTried = version !== spec.lastGoodVersion || Boolean(progress.passedWaves?.length);
  return isProven(rollout) && wasTried ? undefined : 'completed without seeing any Kyma move to the version and work';
}

function statusIn(kyma: Kyma, { namespace, module, channel }: Assignment): ModuleStatus | undefined {
  if (kyma.metadata.namespace !== namespace) return undefined;
  return kyma.status?.modules?.find((one) => one.name === module && one.channel === channel);
}

export function followersAmong(kymas: Kyma[], source: Assignment): Kyma[] {
  return kymas.filter((kyma) => statusIn(kyma, source));
}

function whyNotHealthy(kymas: Kyma[], source: Assignment): string | undefined {
  const followers = kymas.flatMap((kyma) => {
    const status = statusIn(kyma, source);
    if (!status) return [];
    const [runsIt, isChecked] = [installedVersionOf(kyma, status) === source.version, isOurs(kyma) && !isFrozen(kyma)];
    return [{ name: kyma.metadata.name, state: status.state, runsIt, isChecked }];
  });
  // A module that has begun to crash is Processing for its first ten minutes.
  const failing = followers
    .filter(({ state, runsIt }) => state === 'Error' || (runsIt && (state === 'Warning' || state === 'Processing')))
    .map(({ name, state }) => `${name} is ${state}`);
  if (failing.length > 0) return `it is not healthy now: ${listSome(failing)}`;
  return followers.some(({ state, runsIt, isChecked }) => runsIt && isChecked && state === 'Ready')
    ? undefined
    : 'no Kyma of the channel is Ready on it now, frozen ones aside';
}

/** Why a channel has not proven its version for this long. Undefined if it has. */
export function whyNotProven(
  source: Assignment,
  duration: string,
  evidence: Evidence,
  now: number,
): string | undefined {
  const [{ namespace, module, channel, version }, { kymas = [], rollouts, readAt = '' }] = [source, evidence];
  const [name, asOf] = [rolloutName(module, channel), Math.min(now, Date.parse(readAt))];
  if (Number.isNaN(asOf)) return 'the fleet file does not say when it was read: make it with sluice fleet export';
  if (asOf + durationMs(FRESH_FOR) < now)
    return `the fleet was read at ${toSecond(asOf)}, more than ${FRESH_FOR} ago: run sluice fleet export again`;
  if (!rollouts) return 'this account may not list Rollouts';
  const ofModule = rollouts.filter(({ metadata, spec }) => metadata.namespace === namespace && spec.module === module);
  const rollout = ofModule.find(({ spec }) => spec.channel === channel);
  if (!rollout)
    return `there is no Rollout ${name} in namespace ${namespace}, as when no RolloutPolicy covers the channel`;
  const unfinished = whyNotCompleted(rollout, version);
  if (unfinished) return `Rollout ${name} ${unfinished}`;
  const stopped = ofModule.find((other) => hasFailed(other, version));
  if (stopped) return `it was halted or rolled back in channel ${stopped.spec.channel}`;
  const completedAt = Date.parse(conditionOf(rollout, 'Ready')?.lastTransitionTime ?? '');
  if (Number.isNaN(completedAt)) return `Rollout ${name} does not say when it completed`;
  const dueAt = completedAt + durationMs(duration);
  const early = `Rollout ${name} completed at ${toSecond(completedAt)}, and the fleet was read at ${toSecond(asOf)}, less than ${duration} later`;
  return whyNotHealthy(kymas, source) ?? (dueAt > asOf ? early : undefined);
}
