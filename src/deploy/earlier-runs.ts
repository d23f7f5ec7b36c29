import type { ObjectRef } from '../api/object.ts';
import { idOf } from '../api/object.ts';
import { ownerMark } from '../api/owner.ts';
import type { Deployment } from './deployment.ts';
import type { InventoryEntry, Run } from './entry.ts';
import type { Inventory } from './inventory.ts';
import { contentOf, hasRun, isJob, isJobWithRun } from './jobs.ts';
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

/** The owner of the inventory that keeps the runs of owners that have gone. Its entries are dropped, so they claim nothing. */
const NOBODY = ownerMark('Orphaned', '', 'jobs');

/** Erases the inventory of an owner that leaves its objects, and keeps its Jobs' runs for whoever adopts them. */
export async function orphan(inventory: Inventory): Promise<void> {
  const jobs = [...inventory.entries].filter(([, entry]) => isJobWithRun(entry));
  if (jobs.length > 0) {
    const left = await inventory.beside(NOBODY);
    for (const [id, { ref, runs }] of jobs) left.set(id, { ref, runs, isDropped: true });
    await left.save();
  }
  await inventory.erase();
}

/** Whether all that is declared beside a Job has been deleted, so that what the Job did is probably gone too. */
async function isWiped({ cluster, objects }: Deployment, { namespace }: ObjectRef): Promise<boolean> {
  const beside = [...objects.values()].filter(({ ref, hook }) => ref.namespace === namespace && !isJob(ref) && !hook);
  for (const { ref } of beside) if (await readOne(cluster, ref)) return false;
  return beside.length > 0;
}

/** Gives each Job with no run on record the run that it had as a hook, or under another owner. */
export async function inheritRuns(deployment: Deployment): Promise<{ hasOrphans: boolean }> {
  const { inventory, objects } = deployment;
  const isUnrecorded = (item: Desired): boolean =>
    isJob(item.ref) && !item.hook && !inventory.entries.get(item.id)?.runs?.job;
  const jobs = [...objects.values()].filter(isUnrecorded);
  const isNew = jobs.some(({ id }) => inventory.entries.has(id) && !inventory.entries.get(id)?.fields);
  const others = isNew ? await inventory.others() : [];
  for (const { id, ref, object } of jobs) {
    const [entry, key] = [inventory.entries.get(id), contentOf(object)];
    if (!entry) continue;
    const records: InventoryEntry[] = [];
    for (const { owner, entries } of others) {
      const theirs = entries.find((other) => other.runs && idOf(other.ref) === id);
      if (theirs && !(owner === NOBODY && (await isWiped(deployment, ref)))) records.push(theirs);
    }
    const run = [...records, entry].map((record) => runOn(record, key)).find(Boolean);
    const job = run ?? (await unrecordedRun(deployment, entry, key));
    if (job) inventory.amend(id, { runs: { job } });
  }
  return { hasOrphans: others.some(({ owner }) => owner === NOBODY) };
}

/** Call once the inventory is saved. A run that stayed on record would keep a restored Job from running again. */
export async function forgetAdopted({ inventory, objects }: Deployment): Promise<void> {
  const left = await inventory.beside(NOBODY);
  for (const id of objects.keys()) left.remove(id);
  await (left.entries.size > 0 ? left.save() : left.erase());
}
