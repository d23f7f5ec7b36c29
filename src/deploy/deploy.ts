import { sameKind } from '../api/builtin.ts';
import { ConditionError } from '../api/conditions.ts';
import type { ObjectRef } from '../api/object.ts';
import { redact } from '../base/redact.ts';
import { messageOf } from '../base/text.ts';
import { healthRulesOf, sameRules } from '../health/rules.ts';
import { ApiError } from '../kube/errors.ts';
import { contentsWith } from './aliases.ts';
import { Applier } from './apply.ts';
import type { Deployment, DeployOptions } from './deployment.ts';
import { forgetAdopted, inheritRuns } from './earlier-runs.ts';
import type { InventoryEntry } from './entry.ts';
import { recordFinishedJobs } from './health.ts';
import type { Inventory } from './inventory.ts';
import { stageOf } from './kinds.ts';
import { afterRetry, type Desired, failureText, isNeverApplied, type Result, resultsOf } from './model.ts';
import { type Placed, place } from './place.ts';
import { Pruner } from './prune.ts';
import { AUTOSCALER } from './replicas.ts';
import { type ScheduledHook, scheduleHooks } from './schedule.ts';
import type { Target } from './target.ts';
import { Writes } from './writes.ts';

export interface Deployed {
  results: Result[];
  /** Every object is in the cluster, or held. Deletes, and the hooks that come after the apply, may still wait. */
  isApplied: boolean;
  /** The objects of a dry run that these credentials may not try. */
  untried: ObjectRef[];
}

function declare(inventory: Inventory, item: Desired, isNew: true | undefined): void {
  const { id, ref, keepMark, isMeantToGo } = item;
  const [entry, health] = [inventory.entries.get(id), healthRulesOf(item.object)];
  const isPassive = item.hook !== undefined || isNeverApplied(item) || undefined;
  if (!entry && !isNeverApplied(item)) inventory.set(id, { ref, isNew, health, keepMark, isMeantToGo, isPassive });
  if (!entry) return;
  const hasSameMarks =
    entry.keepMark === keepMark && entry.isMeantToGo === isMeantToGo && entry.isPassive === isPassive;
  if (!entry.isDropped && hasSameMarks && entry.ref.apiVersion === ref.apiVersion && sameRules(entry.health, health))
    return;
  const undropped = { isDropped: undefined, approved: undefined, blockedSince: undefined };
  inventory.amend(id, { ref, health, keepMark, isMeantToGo, isPassive, ...undropped });
}

/** An entry is stored before its object is created, so that no crash leaves an object that no inventory lists. */
export function recordIntent(inventory: Inventory, { objects, unknownKinds }: Placed): void {
  const isNew = inventory.entries.size > 0 || undefined;
  for (const item of objects.values()) {
    declare(inventory, item, isNew);
    if (item.aliases) inventory.amend(item.id, { contents: contentsWith(item, inventory.entries.get(item.id)) });
  }
  for (const [id, { ref, isDropped }] of inventory.entries) {
    if (objects.has(id)) continue;
    // An entry is not dropped while its kind is unknown, since it may match a declared object of that kind.
    const isUndeclared = !unknownKinds.has(ref.kind) || undefined;
    if (isDropped !== isUndeclared) inventory.amend(id, { isDropped: isUndeclared });
  }
}

/** Saves the inventory. If a dropped admission webhook or policy refuses that write, it is deleted first. */
async function saveIntent(deployment: Deployment): Promise<Result[]> {
  const { inventory, options, writes, kinds } = deployment;
  try {
    await inventory.save();
    return [];
  } catch (error) {
    if (!options.prune || !(error instanceof ApiError)) throw error;
    const rules = inventory.dropped().filter(({ ref }) => stageOf(ref, kinds) === 'admission');
    const results = resultsOf(await new Pruner(deployment, [messageOf(error)]).prune(rules), 'deleted');
    if (results.length === 0) throw error;
    await writes.settled(() => inventory.save());
    return results;
  }
}

async function applyAndPrune(
  deployment: Deployment,
  placed: Placed,
  hooks: ScheduledHook[],
): Promise<Omit<Deployed, 'untried'>> {
  const applier = new Applier(deployment, hooks);
  const isApplied = await applier.apply(placed);
  const failures = resultsOf(applier.results, 'failed').map(({ message }) => message);
  const mayPrune = deployment.options.prune && (isApplied || failures.length > 0);
  const pruned = mayPrune ? await new Pruner(deployment, failures).prune() : [];
  if (isApplied) await applier.finish();
  return { isApplied, results: [...applier.results, ...pruned] };
}

/** A conflict names a list's item by its key, and a Job's message may quote its arguments. */
function withoutSecrets(result: Result, secrets: string[] | undefined): Result {
  return secrets && result.message ? { ...result, message: redact(result.message, secrets) } : result;
}

function begin(target: Target, objects: Deployment['objects'], options: DeployOptions): Deployment {
  const inventory = options.isDryRun ? target.inventory.draft() : target.inventory;
  return { ...target, inventory, options, objects, writes: new Writes(target, objects, options.isDryRun ?? false) };
}

/**
 * Makes the cluster hold exactly these objects, of those that the inventory lists, as far as that can be done without
 * waiting. The caller adds its own record to the inventory, saves it, and calls again while anything is unfinished.
 */
export async function deploy(target: Target, desired: Desired[], options: DeployOptions = {}): Promise<Deployed> {
  const placed = await place(target, desired);
  const deployment = begin(target, placed.objects, options);
  const { inventory } = deployment;
  if (options.awaitsJobs) await recordFinishedJobs(deployment, options.request);
  recordIntent(inventory, placed);
  const { hasOrphans } = await inheritRuns(deployment);
  const { hooks, omitted } = await scheduleHooks(deployment);
  const cleared = await saveIntent(deployment);
  if (hasOrphans && !deployment.writes.isDryRun) await forgetAdopted(deployment);
  let { results, isApplied } = await applyAndPrune(deployment, placed, hooks);
  // Apply again: a pruned object may have blocked the apply, and a pruned autoscaler frees a replica count.
  const gone = resultsOf(results, 'deleted').filter(({ id }) => !placed.objects.has(id));
  if (gone.some(({ ref }) => !isApplied || sameKind(ref, AUTOSCALER))) {
    const second = await applyAndPrune(deployment, placed, hooks);
    [results, isApplied] = [afterRetry(results, second.results), second.isApplied];
  }
  if (isApplied && inventory.dropped().length === 0)
    for (const [id, entry] of inventory.entries) if (entry.isNew) inventory.amend(id, { isNew: undefined });
  const safe = results.map((result) => withoutSecrets(result, placed.objects.get(result.id)?.secrets));
  return { results: [...cleared, ...omitted, ...safe], isApplied, untried: [...deployment.writes.untried.values()] };
}

/** Deletes some of the inventory's objects ahead of the others. */
export function pruneEarly(target: Target, entries: InventoryEntry[]): Promise<Result[]> {
  return new Pruner(begin(target, new Map(), { prune: {} })).prune(entries);
}

export async function saveOrFail(inventory: Inventory, results: Result[], reason: string): Promise<void> {
  await inventory.save();
  const failures = resultsOf(results, 'failed');
  if (failures.length > 0) throw new ConditionError(reason, failureText(results, failures));
}
