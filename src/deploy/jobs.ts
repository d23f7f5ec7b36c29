import { groupKind, type KubeObject, type TypeMeta } from '../api/object.ts';
import { valueAt, withValue } from '../base/fields.ts';
import { hashOf } from '../base/hash.ts';
import { redact } from '../base/redact.ts';
import { cut } from '../base/text.ts';
import { healthByKind } from '../health/by-kind.ts';
import { healthOf } from '../health/health.ts';
import type { HealthRules } from '../health/rules.ts';
import type { InventoryEntry, Run } from './entry.ts';

/** The TTL is withheld until the result is recorded, or the Job could vanish unseen and appear never to have run. */
export const TTL = ['spec', 'ttlSecondsAfterFinished'];

export function isJob(type: TypeMeta): boolean {
  return type.kind === 'Job' && groupKind(type) === 'Job.batch';
}

export function withoutTtl(object: KubeObject): KubeObject {
  return isJob(object) ? withValue(object, TTL, undefined) : object;
}

/** A hash of the Job's spec without the TTL. A new label or TTL is no reason to run a Job again. */
export function contentOf(job: KubeObject): string {
  return hashOf(valueAt(withoutTtl(job), ['spec']));
}

/** Whether the record of a run is final, so that its Job may be deleted. */
export function hasRun(run: Run | undefined): boolean {
  return run?.state === 'started' || run?.state === 'succeeded' || run?.state === 'failed';
}

export function isJobWithRun({ ref, runs = {} }: InventoryEntry): boolean {
  return isJob(ref) && Object.values(runs).some(hasRun);
}

export function hasFinished(live: KubeObject): boolean {
  return healthByKind(live).state !== 'progressing';
}

/** The record of a run, from its live Job or Pod. A failure stores `request`, so that only a newer request retries. */
export async function observed(
  key: string,
  live: KubeObject,
  rules: HealthRules | undefined,
  request: string | undefined,
  secrets?: string[],
): Promise<Run> {
  const health = await healthOf(live, rules);
  if (health.state === 'failed')
    return { key, state: 'failed', message: cut(redact(health.message, secrets), 300), request };
  return { key, state: health.state === 'progressing' ? 'running' : 'succeeded' };
}

/** Whether someone has asked, since a run failed, for another try. */
export function isRetried(run: Run | undefined, request: string | undefined): boolean {
  return run?.state === 'failed' && request !== undefined && request !== run.request;
}

/** The record of a run that is to be retried. `attempt` tells the new Job from the failed Job. */
export function retried(run: Run, request: string | undefined): Run {
  return { key: run.key, state: 'due', attempt: hashOf(request) };
}
