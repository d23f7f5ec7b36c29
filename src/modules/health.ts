import type { Manifest } from '../api/generated/types.ts';
import { describe, idOf, isDeleting, type ObjectRef } from '../api/object.ts';
import type { InventoryEntry } from '../deploy/entry.ts';
import { worstHealth } from '../deploy/health.ts';
import { inParallel } from '../deploy/model.ts';
import { readOne } from '../deploy/read.ts';
import { healthOf } from '../health/health.ts';
import { type Health, type LiveObject, READY, worstOf } from '../health/model.ts';
import { isJudged } from '../health/rules.ts';
import { hasPodsToReplace, isWorkload, runsOnlyItsTemplate } from '../health/workloads.ts';
import { REASON } from '../release/rollout/reports.ts';
import { managerOf } from '../release/source.ts';
import { ensureDefault, findDefault, isEdited, type LiveDefault } from './default-resource.ts';
import type { ModuleTarget } from './record.ts';

export type ModuleHealth = Health & {
  /** Overrides the condition reason in the Manifest's status, where the usual reason would mislead. */
  reason?: string;
  /** The default resource, if the module got far enough for it to be read. */
  resource?: LiveObject;
};

/** Whether the module's manager, or else every workload, has rolled out. */
export function operatorHealth(
  { cluster, inventory, live }: ModuleTarget,
  manager: ObjectRef | undefined,
): Promise<Health> {
  const judged = manager
    ? [{ ...inventory.entries.get(idOf(manager)), ref: manager }]
    : inventory.declared().filter((entry) => isWorkload(entry.ref) && isJudged(entry));
  return worstHealth(cluster, judged, live);
}

async function defaultHealth(found: LiveDefault | undefined): Promise<ModuleHealth> {
  // The user is allowed to delete the default resource.
  if (!found || isDeleting(found.live)) return READY;
  const health = await healthOf(found.live, found.settled.health);
  if (health.state === 'ready') return health;
  const message = `${describe(found.settled.ref)}: ${health.message}`;
  return { ...health, message, reason: isEdited(found) ? REASON.edited : undefined };
}

/** The health of the module's other objects and default resource. Call once the operator, which sets it, is ready. */
export async function resourceHealth(
  { cluster, inventory, live }: ModuleTarget,
  manager: ObjectRef | undefined,
  found: LiveDefault | undefined,
): Promise<ModuleHealth> {
  const others = inventory
    .declared()
    .filter((entry) => isJudged(entry) && (!isWorkload(entry.ref) || (manager && entry.health)));
  return worstOf([await worstHealth(cluster, others, live), await defaultHealth(found)]);
}

/** Creates the default resource and judges a fully applied module. `unfinished` is the result of `install`. */
export async function moduleHealth(
  target: ModuleTarget,
  manifest: Manifest,
  unfinished: Health,
): Promise<ModuleHealth> {
  const resource = await ensureDefault(target, manifest);
  const manager = managerOf(manifest);
  const running = await operatorHealth(target, manager);
  const operator = worstOf([running, unfinished]);
  // An operator's webhook refuses the default resource until the operator is ready, which is not a failure.
  if (operator.state === 'failed' || operator.state === 'progressing') return operator;
  if (resource.state !== 'ready') return { ...resource, reason: 'DefaultResourceFailed' };
  const contested = operator.state === 'warning' ? { ...operator, reason: 'FieldConflict' } : operator;
  const found = await findDefault(target, manifest);
  return { ...worstOf([await resourceHealth(target, manager, found), contested]), resource: found?.live };
}

/** Whether no workload has pods of an earlier template. Call once `operatorHealth` is ready, which shows that for some. */
export async function hasReplacedPods(
  { cluster, inventory }: ModuleTarget,
  manager: ObjectRef | undefined,
): Promise<boolean> {
  const isShown = ({ ref, health }: InventoryEntry): boolean =>
    ref.kind === 'Deployment' && !health && (!manager || idOf(manager) === idOf(ref));
  const open = inventory
    .declared()
    .filter((entry) => hasPodsToReplace(entry.ref) && !entry.isPassive && !isShown(entry));
  const found = await inParallel(open, ({ ref }) => readOne(cluster, ref));
  return found.every((workload) => !workload || runsOnlyItsTemplate(workload));
}
