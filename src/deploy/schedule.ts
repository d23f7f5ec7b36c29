import { isCustomResource } from '../health/custom-resources.ts';
import { type Phase, releaseOf, runsToAnEnd } from '../marks/hooks.ts';
import type { Deployment } from './deployment.ts';
import type { InventoryEntry, Run } from './entry.ts';
import { isNeverApplied, type Result } from './model.ts';
import { type Change, type HookObject, Occasions, type Scope } from './occasions.ts';

type Runs = NonNullable<InventoryEntry['runs']>;

export type ScheduledHook = HookObject & { scope: Scope };

function hasYetToSucceed(run: Run | undefined): run is Run {
  return run?.state === 'due' || run?.state === 'running' || run?.state === 'failed';
}

/** Carries an unfinished run over to new content, so that the hook is neither skipped nor run twice. */
function carriedOn(last: Run | undefined, key: string): Run | undefined {
  if (!hasYetToSucceed(last)) return undefined;
  return last.state === 'failed' ? { key, state: 'due' } : { ...last, key, startedFor: last.startedFor ?? last.key };
}

function nextRun(item: HookObject, phase: Phase, key: string, change: Change, entry: InventoryEntry | undefined): Run {
  const last = entry?.runs?.[phase];
  const [due, skipped] = [{ key, state: 'due' } as const, { key, state: 'skipped' } as const];
  if (change === 'none' || (change === 'revert' && !last?.isOwed)) return skipped;
  if (change === 'adoption' || change === 'revert') return carriedOn(last, key) ?? skipped;
  const call = item.hook.runs.find((run) => run.phase === phase && (run.on ?? change) === change);
  // A new hook that runs nothing, such as a ServiceAccount or Secret, is always created: the chart's pods may need it.
  const isNewPart = !entry?.runs && !runsToAnEnd(item) && !isCustomResource(item.ref);
  if (!call) return isNewPart ? due : (carriedOn(last, key) ?? skipped);
  if (call.on !== 'install') return due;
  return last?.state === 'succeeded' && last.hash === item.hash ? { ...last, key } : (carriedOn(last, key) ?? due);
}

function runsFor(item: HookObject, key: string, change: Change, entry: InventoryEntry | undefined): Runs {
  const runs = item.hook.runs.map(({ phase }) => {
    const last = entry?.runs?.[phase];
    const isOwed = (hasYetToSucceed(last) && (last.isOwed || last.key === entry?.installed?.key)) || undefined;
    return [phase, { ...nextRun(item, phase, key, change, entry), isOwed }];
  });
  return Object.fromEntries(runs);
}

/** Whether a hook Job may need another hook, such as its ServiceAccount or RBAC, which may have another scope. */
function mayNeed(job: HookObject, part: HookObject): boolean {
  const [release, { namespace }] = [releaseOf(part.object), part.ref];
  const isNear = (!release || release === releaseOf(job.object)) && (!namespace || namespace === job.ref.namespace);
  const isAlongside = part.hook.runs.some(({ phase, on }) =>
    job.hook.runs.some((run) => run.phase === phase && run.on === on),
  );
  return runsToAnEnd(job) && !runsToAnEnd(part) && !isCustomResource(part.ref) && isNear && isAlongside;
}

/** Decides which hooks this content calls for, and notes that in the inventory before anything is written. */
export async function scheduleHooks(deployment: Deployment): Promise<{ hooks: ScheduledHook[]; omitted: Result[] }> {
  const { inventory, objects } = deployment;
  const hooks = [...objects.values()].filter((item): item is HookObject => !!item.hook && !isNeverApplied(item));
  const [occasions, scheduled] = [new Occasions(deployment), new Map<HookObject, Runs>()];
  const omitted: Result[] = [];
  for (const item of hooks) {
    const [{ id, ref, hook }, scope] = [item, occasions.scopeOf(item)];
    const entry = inventory.entries.get(id);
    if (hook.runs.every(({ phase }) => entry?.runs?.[phase]?.key === scope.key)) continue;
    const change = await occasions.of(item, scope);
    const runs = runsFor(item, scope.key, change, entry);
    scheduled.set(item, runs);
    if (change === 'adoption' && !Object.values(runs).some(hasYetToSucceed))
      omitted.push({ id, ref, action: 'omitted', message: 'no hook runs for an adoption' });
  }
  for (const [{ id }, runs] of scheduled) inventory.amend(id, { runs });
  for (const [job, runs] of scheduled)
    for (const part of hooks.filter((other) => mayNeed(job, other))) {
      const own = inventory.entries.get(part.id)?.runs ?? {};
      const phases = part.hook.runs.map(({ phase }) => phase).filter((phase) => runs[phase]?.state === 'due');
      const due = phases.map((phase) => [phase, { key: occasions.scopeOf(part).key, state: 'due' }]);
      inventory.amend(part.id, { runs: { ...own, ...Object.fromEntries(due) } });
    }
  inventory.noteHooksKnown();
  return { omitted, hooks: hooks.map((item) => ({ ...item, scope: occasions.scopeOf(item) })) };
}
