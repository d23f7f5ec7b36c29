import { LABEL } from '../api/names.ts';
import { describe, idOf, refOf } from '../api/object.ts';
import { groupBy } from '../base/collections.ts';
import { sortedBy } from '../base/text.ts';
import { healthOf } from '../health/health.ts';
import { type Health, progressing, READY, worstOf } from '../health/model.ts';
import type { Cluster } from '../kube/cluster.ts';
import type { Deployment } from './deployment.ts';
import type { InventoryEntry, Run } from './entry.ts';
import { observed } from './jobs.ts';
import type { Live } from './live.ts';
import { collectionOf, inParallel, type Result, resultsOf, summaryOf } from './model.ts';
import { LISTED_FROM, listReadable, readOne } from './read.ts';
import type { Target } from './target.ts';

type Judged = Pick<InventoryEntry, 'ref' | 'health' | 'runs'>;

/** A Job's recorded result still counts after the Job is deleted. */
function resultOf(run: Run | undefined): Health | undefined {
  if (run?.state === 'succeeded') return READY;
  return run?.state === 'failed' ? { state: 'failed', message: run.message ?? 'it has failed' } : undefined;
}

/** Reads and judges each object, in the order of their names. A message starts with the object that it is about. */
export async function healthOfEach(
  cluster: Cluster,
  entries: readonly Judged[],
  known?: Live,
): Promise<{ exists: boolean; health: Health }[]> {
  const unread = entries.filter(({ ref }) => !known?.seen?.(ref));
  const collections = [...groupBy(unread, ({ ref }) => collectionOf(ref)).values()];
  const large = collections.flatMap((group) => group[LISTED_FROM - 1]?.ref ?? []);
  const lists = await inParallel(large, ({ apiVersion, kind, namespace }) =>
    listReadable(cluster, { apiVersion, kind }, { namespace, labelSelector: LABEL.deployed }),
  );
  const listed = new Map(lists.flat().map((object) => [idOf(refOf(object)), object]));
  async function judge({ ref, health: rules, runs }: Judged): Promise<{ exists: boolean; health: Health }> {
    const result = resultOf(runs?.job);
    const live = result ? undefined : (known?.seen?.(ref) ?? listed.get(idOf(ref)) ?? (await readOne(cluster, ref)));
    const seen = result ?? (!live && runs?.job?.state === 'started' ? READY : await healthOf(live, rules));
    // Report no result before the inventory has it, or the Job would run again if it were then deleted.
    const isUnrecorded = live && runs?.job?.state === 'running' && seen.state !== 'progressing';
    const health: Health = isUnrecorded ? progressing('it has not been seen to finish') : seen;
    const named = health.state === 'ready' ? health : { ...health, message: `${describe(ref)}: ${health.message}` };
    return { exists: (result ?? live) !== undefined, health: named };
  }
  return inParallel(
    sortedBy(entries, ({ ref }) => describe(ref)),
    judge,
  );
}

/** The worst health among these objects. Throws if a read fails, since that says nothing about the object's health. */
export async function worstHealth(cluster: Cluster, entries: readonly Judged[], known?: Live): Promise<Health> {
  return worstOf((await healthOfEach(cluster, entries, known)).map(({ health }) => health));
}

/** What a deployment that has not failed still waits for, or must warn of. */
export function unfinishedHealth(results: Result[]): Health {
  const [waiting, contested] = [resultsOf(results, 'waiting', 'skipped'), resultsOf(results, 'contested')];
  if (waiting.length > 0) return progressing(summaryOf(waiting));
  return contested.length > 0 ? { state: 'warning', message: summaryOf(contested) } : READY;
}

/** Puts the results of finished Jobs in the inventory. It must come before judging, since only those results count. */
export async function recordFinishedJobs(
  { cluster, inventory, objects }: Target & Partial<Pick<Deployment, 'objects'>>,
  request: string | undefined,
): Promise<void> {
  for (const { ref, runs, health } of inventory.declared()) {
    const live = runs?.job?.state === 'running' && (await readOne(cluster, ref));
    if (!live || !runs?.job) continue;
    const seen = await observed(runs.job.key, live, health, request, objects?.get(idOf(ref))?.secrets);
    inventory.amend(idOf(ref), { runs: { job: { ...runs.job, ...seen } } });
  }
}
