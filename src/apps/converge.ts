import type { App } from '../api/generated/types.ts';
import { ANNOTATION } from '../api/names.ts';
import { hashOf } from '../base/hash.ts';
import { count } from '../base/text.ts';
import { deploy } from '../deploy/deploy.ts';
import { unfinishedHealth, worstHealth } from '../deploy/health.ts';
import type { Inventory } from '../deploy/inventory.ts';
import { type Desired, failureText, resultsOf, summaryOf } from '../deploy/model.ts';
import type { Target } from '../deploy/target.ts';
import type { Health } from '../health/model.ts';
import { isJudged } from '../health/rules.ts';
import type { Context } from '../kube/context.ts';
import { clusterName } from './destination.ts';
import type { AppRecord } from './record.ts';
import { type Verdict, verdictOn } from './verdict.ts';

interface Progress {
  /** What the deployment still waits for. */
  unfinished: Health;
  leftBehind?: string;
}

/** Makes the cluster hold these objects. Fails if any could not be applied or deleted. */
export async function converge(
  context: Context,
  app: App,
  target: Target<AppRecord>,
  desired: Desired[],
  isUnchanged = false,
): Promise<Progress> {
  const request = app.metadata.annotations?.[ANNOTATION.requestedAt];
  const { results } = await deploy(target, desired, { prune: {}, awaitsJobs: true, request, isUnchanged });
  const released = results.filter(({ action }) => action === 'released');
  const leftBehind = released.length > 0 ? `left behind: ${summaryOf(released)}` : undefined;
  if (leftBehind) await context.reporter.event(app, 'Normal', 'LeftBehind', leftBehind);
  const omitted = summaryOf(resultsOf(results, 'omitted'));
  if (omitted) await context.reporter.event(app, 'Normal', 'HookOmitted', omitted);
  const failures = resultsOf(results, 'failed', 'contested');
  if (failures.length > 0) throw new Error(failureText(results, failures));
  return { unfinished: unfinishedHealth(results), leftBehind };
}

/** Empties the inventory when the App moves to another cluster, since the App can no longer reach the old objects. */
export async function followMove(
  context: Context,
  app: App,
  inventory: Inventory<AppRecord>,
  server?: string,
): Promise<void> {
  const [before, objects] = [inventory.server, inventory.entries.size];
  if (before === server) return;
  inventory.startOverAt(server);
  const text = `the App now deploys to ${clusterName(server)}, and leaves ${count(objects, 'object')} on ${clusterName(before)}`;
  if (objects > 0) await context.reporter.event(app, 'Warning', 'LeftBehind', text);
}

/** Deploys, and judges the objects as they are now. */
export async function rollOut(
  context: Context,
  app: App,
  target: Target<AppRecord>,
  { desired, waitTimeout }: { desired: Desired[]; waitTimeout: string },
): Promise<Verdict> {
  const { inventory } = target;
  const { uid, generation } = app.metadata;
  const revision = hashOf([generation, desired.map(({ hash }) => hash)]);
  const isUnchanged = inventory.record.revision === revision;
  const record: AppRecord = isUnchanged ? inventory.record : { uid, revision };
  inventory.setRecord(record);
  try {
    const { unfinished, leftBehind = record.leftBehind } = await converge(context, app, target, desired, isUnchanged);
    const health =
      unfinished.state === 'ready'
        ? await worstHealth(target.cluster, inventory.declared().filter(isJudged))
        : unfinished;
    const now = context.clock.now();
    const waitingSince =
      health.state === 'ready' || health.state === 'warning' ? undefined : (record.waitingSince ?? now);
    inventory.setRecord({ uid, revision, waitingSince, leftBehind });
    return verdictOn(health, now - (waitingSince ?? now), waitTimeout, leftBehind);
  } finally {
    await inventory.save();
  }
}
