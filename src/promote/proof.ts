import { conditionOf } from '../api/conditions.ts';
import type { Kyma, Rollout } from '../api/generated/types.ts';
import { durationMs } from '../base/duration.ts';
import { listSome } from '../base/text.ts';
import type { Assignment } from '../release/channels.ts';
import { installedVersionOf } from '../release/installed.ts';
import { isProven, progressOf, rolloutName } from '../release/pacing.ts';

/** A fleet, and the time at which it was so. */
export interface Evidence {
  kymas?: Kyma[];
  rollouts?: Rollout[];
  asOf: number;
}

function whyNotCompleted(rollout: Rollout, version: string): string | undefined {
  // A fleet file has no generations, so the id in the status tells whether it is about this rollout.
  const [{ spec }, progress, ready] = [rollout, progressOf(rollout), conditionOf(rollout, 'Ready')];
  if (spec.version !== version) return `is about ${spec.version}`;
  if (spec.aborted) return 'was aborted';
  if (!progress || !ready) return 'has no status for its latest spec: see that the agent runs';
  if (progress.phase !== 'Completed' || ready.status !== 'True') return `is ${progress.phase}: ${ready.message}`;
  // A Rollout to its own last good version counts as proven at once, whether or not anybody runs that version.
  const wasTried = version !== spec.lastGoodVersion || Boolean(progress.passedWaves?.length);
  return isProven(rollout) && wasTried ? undefined : 'completed without seeing any Kyma move to the version and work';
}

function whyNotHealthy(kymas: Kyma[], { namespace, module, channel, version }: Assignment): string | undefined {
  const followers = kymas.flatMap((kyma) => {
    const status = kyma.status?.modules?.find((one) => one.name === module && one.channel === channel);
    if (!status || kyma.metadata.namespace !== namespace) return [];
    return [{ name: kyma.metadata.name, state: status.state, runsIt: installedVersionOf(kyma, status) === version }];
  });
  // A module that has begun to crash is Processing for its first ten minutes.
  const failing = followers
    .filter(({ state, runsIt }) => state === 'Error' || (runsIt && (state === 'Warning' || state === 'Processing')))
    .map(({ name, state }) => `${name} is ${state}`);
  if (failing.length > 0) return `it is not healthy now: ${listSome(failing)}`;
  return followers.some(({ state, runsIt }) => runsIt && state === 'Ready')
    ? undefined
    : 'no Kyma of the channel is Ready on it now';
}

function isoTime(ms: number): string {
  return `${new Date(ms).toISOString().slice(0, 19)}Z`;
}

/** Why a channel has not proven its version for this long. Undefined if it has. */
export function whyNotProven(source: Assignment, duration: string, evidence: Evidence): string | undefined {
  const [{ namespace, module, channel, version }, { kymas = [], rollouts, asOf }] = [source, evidence];
  const name = rolloutName(module, channel);
  if (!rollouts) return 'this account may not list Rollouts';
  const rollout = rollouts.find(
    ({ metadata, spec }) => metadata.namespace === namespace && spec.module === module && spec.channel === channel,
  );
  if (!rollout)
    return `there is no Rollout ${name} in namespace ${namespace}, as when no RolloutPolicy covers the channel`;
  const unfinished = whyNotCompleted(rollout, version);
  if (unfinished) return `Rollout ${name} ${unfinished}`;
  const completedAt = Date.parse(conditionOf(rollout, 'Ready')?.lastTransitionTime ?? '');
  if (Number.isNaN(completedAt)) return `Rollout ${name} does not say when it completed`;
  const dueAt = completedAt + durationMs(duration);
  const early = `Rollout ${name} completed at ${isoTime(completedAt)}, and the fleet was read at ${isoTime(asOf)}, less than ${duration} later`;
  return whyNotHealthy(kymas, source) ?? (dueAt > asOf ? early : undefined);
}
