import { ANNOTATION } from '../api/names.ts';
import { isDeleting, type KubeObject, withMetadata } from '../api/object.ts';
import { valueAt } from '../base/fields.ts';
import { healthByKind } from '../health/by-kind.ts';
import { ignoring } from '../kube/errors.ts';
import type { Deployment } from './deployment.ts';
import type { Outdated } from './drift.ts';
import type { Run } from './entry.ts';
import { contentOf, hasRun, isRetried, observed, retried, TTL } from './jobs.ts';
import type { Desired, Result } from './model.ts';
import { readOne } from './read.ts';
import { whyIrreplaceable } from './replace.ts';
import type { Writer, Written } from './write.ts';

export function forRun(desired: Desired, run: string | undefined): Desired {
  return run
    ? { ...desired, object: withMetadata(desired.object, { annotations: { [ANNOTATION.run]: run } }) }
    : desired;
}

function bringAbout(
  writer: Writer,
  item: Outdated,
  live: KubeObject | undefined,
  run: Run | undefined,
): Promise<Written> {
  if (!live) return writer.create(item.desired);
  const isEarlierTry = run?.state === 'due' && live.metadata.annotations?.[ANNOTATION.run] !== run.attempt;
  if (isEarlierTry && !isDeleting(live))
    return writer.replace(item.desired, live, 'it has failed, and runs again as was asked');
  return writer.update({ ...item, live, keepsTtl: !hasRun(run) });
}

/** Whether a failed Job can be replaced. The server accepts a new deadline or limit for it, but does not rerun it. */
async function mayReplaceFailed(deployment: Deployment, live: KubeObject, declared: KubeObject): Promise<boolean> {
  return (
    !isDeleting(live) && healthByKind(live).state === 'failed' && !(await whyIrreplaceable(deployment, live, declared))
  );
}

/** Saves the run and then sets the Job's TTL, so that the Job cannot be deleted before its run is recorded. */
async function giveTtl({ inventory, cluster }: Deployment, writer: Writer, item: Outdated): Promise<void> {
  await inventory.save();
  const live = await readOne(cluster, item.desired.ref);
  if (live) await writer.update({ ...item, live, isCurrent: false }).catch(ignoring(409));
  inventory.amend(item.desired.id, { needsCleanup: undefined });
}

/** Runs a Job once for each spec. The TTL is set only once the inventory has what the owner needs of the run. */
export async function writeJob(
  deployment: Deployment,
  writer: Writer,
  outdated: Outdated,
  live: KubeObject | undefined,
): Promise<Result | undefined> {
  const { inventory, options, writes } = deployment;
  const { id, object: declared } = outdated.desired;
  const [key, { runs, health } = {}] = [contentOf(declared), inventory.entries.get(id)];
  const known = runs?.job?.key === key ? runs.job : undefined;
  const before = known && isRetried(known, options.request) ? retried(known, options.request) : known;
  if (before !== known) {
    inventory.amend(id, { runs: { job: before } });
    await inventory.save();
  }
  const item = { ...outdated, desired: forRun(outdated.desired, before?.attempt) };
  const { result, object } = await (live && runs?.job && !known && (await mayReplaceFailed(deployment, live, declared))
    ? writer.replace(item.desired, live, 'it has failed, and runs again with its new spec')
    : bringAbout(writer, item, live, before));
  if (!object || writes.isDryRun) return result;
  const seen: Run = options.awaitsJobs
    ? await observed(key, object, health, options.request, outdated.desired.secrets)
    : { key, state: 'started' };
  const isSameRun = hasRun(before) && live?.metadata.uid === object.metadata.uid;
  const run = isSameRun ? before : { ...seen, attempt: before?.attempt };
  const lacksTtl = valueAt(declared, TTL) !== undefined && valueAt(object, TTL) === undefined;
  inventory.amend(id, { runs: { job: run }, needsCleanup: lacksTtl || undefined });
  if (lacksTtl && hasRun(run)) await giveTtl(deployment, writer, item);
  return result;
}
