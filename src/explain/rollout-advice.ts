import { currentReady } from '../api/conditions.ts';
import type { Rollout } from '../api/generated/types.ts';
import { namesOf } from '../base/collections.ts';
import { listSome } from '../base/text.ts';
import { isRollingBack, isStopped, progressOf } from '../release/pacing.ts';
import { type Advice, sluiceCommand } from './advice.ts';
import { type HealthSummary, healthOf } from './health.ts';

export function isWaitingForEvidence(rollout: Rollout): boolean {
  return currentReady(rollout)?.reason === 'WaitingForEvidence';
}

export function isWaitingForApproval(rollout: Rollout): boolean {
  const { phase, approvalRequest } = progressOf(rollout) ?? {};
  const isAnswered = approvalRequest === rollout.spec.approved || rollout.spec.expedited || isStopped(rollout);
  return phase === 'Progressing' && approvalRequest !== undefined && !isAnswered;
}

export function rolloutCommand(
  verb: string,
  { metadata }: Rollout,
  clusterFlags?: string,
  ...flags: (string | number)[]
): string {
  return sluiceCommand({ namespace: metadata.namespace, clusterFlags }, 'rollout', verb, metadata.name, ...flags);
}

/** It names the version and the wave, so that it opens no other if it is run later. */
export function approveCommand(rollout: Rollout, wave: number, clusterFlags?: string): string {
  return rolloutCommand('approve', rollout, clusterFlags, '--version', rollout.spec.version, '--wave', wave);
}

/** The agent's message may name a command, but the agent cannot know how the viewer names the cluster. */
export function rolloutHealth(rollout: Rollout, clusterFlags?: string): HealthSummary {
  const health = healthOf(rollout);
  const command = (flags?: string): string =>
    health.reason === 'WaitingForApproval'
      ? approveCommand(rollout, rollout.status?.wave ?? 1, flags)
      : rolloutCommand('expedite', rollout, flags);
  return { ...health, message: health.message.replace(command(), () => command(clusterFlags)) };
}

function afterStop(rollout: Rollout, clusterFlags: string | undefined): Advice[] {
  const { module, channel, version } = rollout.spec;
  const [fix, command] = [
    { text: `promote a mended ${module} to ${channel}` },
    rolloutCommand('resume', rollout, clusterFlags),
  ];
  if (isRollingBack(rollout))
    return [fix, { text: `only if ${version} was not at fault, start it over at wave 1`, command }];
  const failed = listSome(namesOf(progressOf(rollout)?.failures ?? []), 3) || 'the failed Kymas';
  return [
    fix,
    { text: 'roll back', command: rolloutCommand('abort', rollout, clusterFlags) },
    { text: `only if ${version} is not at fault, accept that ${failed} failed and let it reach more Kymas`, command },
  ];
}

function forEvidence(rollout: Rollout, clusterFlags: string | undefined): Advice[] {
  const { wave = 1, checks = [] } = progressOf(rollout) ?? {};
  const silent = namesOf(checks.filter(({ state }) => state === 'NoData'));
  return [
    ...(silent.length > 0 ? [{ text: `see that Prometheus answers the query of check ${listSome(silent)}` }] : []),
    { text: `mend the Kymas of wave ${wave}, or add a healthy one to it` },
    {
      text: `send ${rollout.spec.version} to every Kyma with no evidence`,
      command: rolloutCommand('expedite', rollout, clusterFlags),
    },
  ];
}

function forApproval(rollout: Rollout, clusterFlags: string | undefined): Advice[] {
  const { wave = 1, checks = [] } = progressOf(rollout) ?? {};
  const bad = namesOf(checks.filter(({ badReadings }) => badReadings));
  const unless = bad.length > 0 ? `, which admits nobody while check ${listSome(bad)} reads badly` : '';
  return [{ text: `open wave ${wave}${unless}`, command: approveCommand(rollout, wave, clusterFlags) }];
}

/** The ways on for a rollout that waits for a person. None for one that goes on by itself. */
export function rolloutAdvice(rollout: Rollout, clusterFlags: string | undefined): Advice[] {
  if (isStopped(rollout)) return afterStop(rollout, clusterFlags);
  if (isWaitingForEvidence(rollout)) return forEvidence(rollout, clusterFlags);
  if (isWaitingForApproval(rollout)) return forApproval(rollout, clusterFlags);
  const isPaused = rollout.spec.paused && progressOf(rollout)?.phase !== 'Completed';
  return isPaused ? [{ text: 'let it go on', command: rolloutCommand('resume', rollout, clusterFlags) }] : [];
}
