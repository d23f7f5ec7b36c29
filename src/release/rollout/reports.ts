import { conditionOf, currentReady } from '../../api/conditions.ts';
import type { Manifest } from '../../api/generated/types.ts';
import { hasBegun, installationOf } from '../installed.ts';
import { installedBy, kymaNameOf, moduleNameOf } from '../manifest.ts';
import { isAdmitted, isPaused, isStopped, type Pacing, pacingPolicy, progressOf } from '../pacing.ts';
import { deadlineText, type MemberStage } from './model.ts';

// A Rollout asks the manifest controller for checks, and the answers go in a Manifest's status. The two may run in
// different agents, so an answer repeats its request, and no clocks are compared.

export const CONDITION = {
  /** The message is the last check request that a pass has answered. */
  checked: 'Checked',
  /** The module was unhealthy before this version was written, and has not been healthy since. */
  excused: 'Excused',
} as const;

export const REASON = {
  /** The runtime answers, and the first write waits for an admission. */
  notAdmitted: 'WaitingForRollout',
  /** The default resource has failed after its user edited it. */
  edited: 'ResourceEdited',
} as const;

/** Failures to access a runtime. They say nothing about a version that has not been written yet. */
const NO_ACCESS = new Set([
  'RuntimeUnreachable',
  'NoKubeconfig',
  'BadKubeconfig',
  'RuntimeError',
  'RuntimeShared',
  'BadPullSecret',
]);

/** These failures may clear by themselves, so they are retried until the deadline. */
const TRANSIENT = new Set(['ContentUnavailable', 'ApplyInterrupted']);

export function lacksAccess(manifest: Manifest): boolean {
  return NO_ACCESS.has(currentReady(manifest)?.reason ?? '');
}

/** Whether the manifest controller has yet to attempt the first write, or has only waited for admission. */
export function awaitsItsAgent(manifest: Manifest): boolean {
  return (currentReady(manifest)?.reason ?? REASON.notAdmitted) === REASON.notAdmitted && !hasBegun(manifest);
}

export function stageOnTarget(manifest: Manifest, isBegun: boolean): MemberStage {
  const ready = currentReady(manifest);
  if (ready?.status === 'True') return 'healthy';
  if (ready?.reason === REASON.notAdmitted) return 'waiting';
  if (ready?.status !== 'False' || TRANSIENT.has(ready.reason)) return 'moving';
  if (NO_ACCESS.has(ready.reason)) return isBegun ? 'moving' : 'unreachable';
  return manifest.status?.state === 'Warning' ? 'warning' : 'failed';
}

export function checkAnsweredBy(manifest: Manifest): string | undefined {
  const checked = conditionOf(manifest, CONDITION.checked);
  return checked?.observedGeneration === manifest.metadata.generation ? checked?.message : undefined;
}

/** What a channel's Rollout asks of one Manifest. */
export interface Request {
  /** Whether the first write of its version may happen now. */
  mayBegin: boolean;
  /** A policy paces this upgrade, so the first write must be recorded before it happens. */
  isPaced?: boolean;
  /** The `progressDeadline`, while the Kyma is admitted. */
  deadline?: string;
  isOverdue?: boolean;
  /** The Kyma is in the sample that is checked often during a soak. */
  isWatched?: boolean;
  /** A check request. A pass that began after reading it repeats it in condition `Checked`. */
  check?: string;
  unprovenVersions?: string[];
}

/**
 * A runtime may be unreachable when its Manifest is set to the target. By the time the runtime is back, the rollout may
 * have stopped or admitted another Kyma instead, so the first write needs its own admission.
 */
export function requestFor(
  manifest: Manifest,
  pacing: Pacing,
  onRuntime = installationOf(manifest).installed,
): Request {
  const { version, channel, movedBy } = installedBy(manifest);
  if (channel === undefined) return { mayBegin: true };
  const [module, name] = [moduleNameOf(manifest), kymaNameOf(manifest)];
  const [policy, rollout] = [pacingPolicy(pacing, module, channel), pacing.rollout(module, channel)];
  const isPaced = movedBy !== undefined && policy !== undefined;
  const progress = rollout?.spec.version === version ? progressOf(rollout) : undefined;
  if (!rollout || !progress) return { mayBegin: !isPaced, isPaced };
  // A first install needs no admission, unless the module is new to the fleet.
  const needsPlace = onRuntime !== undefined || progress.fromNothing;
  const hasPlace = !isPaused(rollout, policy) && (!policy || isAdmitted(rollout, name));
  const admission = progress.admitted?.find((one) => one.name === name);
  const isWatched = progress.watched?.includes(name);
  return {
    mayBegin: movedBy === undefined || (!isStopped(rollout) && (hasPlace || !needsPlace)),
    isPaced,
    deadline: admission && deadlineText(policy),
    isOverdue: admission?.overdueSince !== undefined,
    isWatched,
    check: admission?.overdueSince ?? (isWatched ? progress.checkAfter : undefined),
    unprovenVersions: rollout.spec.unprovenVersions,
  };
}
