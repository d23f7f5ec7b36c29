import { idOf } from '../api/object.ts';
import type { Deployment } from './deployment.ts';
import type { InventoryEntry, Run } from './inventory.ts';
import { contentOf, hasRun, isJob } from './jobs.ts';
import type { Desired } from './model.ts';
import { readOne } from './read.ts';

// A Job that its TTL or a hook policy has deleted leaves no trace in the cluster, so only an inventory can tell that it ran.

/** The run of a Job with this same spec, or its last successful run as a hook. */
function runOn({ runs = {} }: InventoryEntry, key: string): Run | undefined {
  if (runs.job?.key === key && hasRun(runs.job)) return runs.job;
  const hasSucceeded = Object.values(runs).some(({ state, content }) => state === 'succeeded' && content === key);
  return hasSucceeded ? { key, state: 'succeeded' } : undefined;
}

/** An entry without a hash was stored before runs were recorded. Its Job has run if the content is still the same. */
async function unrecordedRun(
  { cluster, options }: Deployment,
  entry: InventoryEntry,
  key: string,
): Promise<Run | undefined> {
  const wasApplied = options.isUnchanged && entry.fields !== undefined && entry.hash === undefined;
  return wasApplied && !(await readOne(cluster, entry.ref)) ? { key, state: 'started' } : undefined;
}

/** Gives each Job with no run on record the run that it had as a hook, or under another owner. */
export async function inheritRuns(deployment: Deployment): Promise<void> {
  const { inventory, objects } = deployment;
  const isUnrecorded = (item: Desired): boolean =>
    isJob(item.ref) && !item.hook && !inventory.entries.get(item.id)?.runs?.job;
  const jobs = [...objects.values()].filter(isUnrecorded);
  const isNew = jobs.some(({ id }) => inventory.entries.has(id) && !inventory.entries.get(id)?.fields);
  const theirs = isNew ? (await inventory.others()).flatMap(({ entries }) => entries.filter(({ runs }) => runs)) : [];
  for (const { id, object } of jobs) {
    const [entry, key] = [inventory.entries.get(id), contentOf(object)];
    if (!entry) continue;
    const records = [...theirs.filter(({ ref }) => idOf(ref) === id), entry];
    const job =
      records.map((record) => runOn(record, key)).find(Boolean) ?? (await unrecordedRun(deployment, entry, key));
    if (job) inventory.amend(id, { runs: { job } });
  }
}
