import { serviceAccountUser } from '../api/builtin.ts';
import { failed, fine, pending } from '../api/conditions.ts';
import type { Extension, PlanExecution } from '../api/generated/types.ts';
import { ANNOTATION, LABEL } from '../api/names.ts';
import { type Unstructured, withMetadata } from '../api/object.ts';
import { isRecord } from '../base/fields.ts';
import { hashOf } from '../base/hash.ts';
import { deploy, pruneEarly, saveOrFail } from '../deploy/deploy.ts';
import type { Candidate, PrunePolicy } from '../deploy/deployment.ts';
import { healthOfEach, recordFinishedJobs } from '../deploy/health.ts';
import { Inventory } from '../deploy/inventory.ts';
import { desiredOf, type Result, resultsOf, summaryOf } from '../deploy/model.ts';
import type { Target } from '../deploy/target.ts';
import { isCustomResource } from '../health/custom-resources.ts';
import { worstOf } from '../health/model.ts';
import type { Context } from '../kube/context.ts';
import { runsToAnEnd } from '../marks/hooks.ts';
import { PROGRESS, type Progress } from '../olm/app-progress.ts';
import type { History } from '../olm/plans.ts';
import { targetIn } from '../records/target.ts';

interface PlansRecord {
  /** The UID of the PlanExecution whose objects were last applied in full. */
  applied?: string;
}

/** A Job cannot rerun, so each run gets its own name. The TTL goes, or a deleted Job would seem never to have run. */
function forRun(object: Unstructured, { metadata, spec: { extension } }: PlanExecution): Unstructured {
  const labelled = withMetadata(object, { labels: { [LABEL.extension]: extension } });
  if (!runsToAnEnd({ ref: object })) return labelled;
  const name = `${object.metadata.name.slice(0, 54).replace(/[.-]+$/, '')}-${hashOf([metadata.uid, object]).slice(0, 8)}`;
  const { ttlSecondsAfterFinished, ...spec } = isRecord(object.spec) ? object.spec : {};
  // By default a Pod is restarted for ever, and would count as done as soon as it had started.
  const once = object.kind === 'Pod' ? { restartPolicy: 'Never', ...spec } : spec;
  return { ...labelled, metadata: { ...labelled.metadata, name }, spec: once };
}

/** The deletes that are under way, unless another has failed. */
function pendingDeletes(results: Result[]): string | undefined {
  return (resultsOf(results, 'failed').length === 0 && summaryOf(resultsOf(results, 'skipped'))) || undefined;
}

/** The objects of an Extension's plans, which are applied with the rights of its service account. */
export class PlanObjects {
  private readonly target: Target<PlansRecord>;

  constructor(
    private readonly context: Context,
    private readonly extension: Extension,
  ) {
    const [{ cluster, namespace: records }, { metadata, spec }] = [context, extension];
    const { namespace = '', name } = metadata;
    const acting = cluster.actingAs(serviceAccountUser(namespace, spec.serviceAccountName));
    const inventory = new Inventory<PlansRecord>(cluster, records, `Plans/${namespace}/${name}`);
    inventory.isRestricted = true;
    this.target = targetIn(acting, inventory, { ...context, defaultNamespace: namespace, ownership: 'shared' });
  }

  /**
   * Resolves to a summary of the hooks that still wait. An earlier run's Jobs stay, for their logs, as long as its
   * PlanExecution does. An earlier run's other objects are not pruned, since they may hold data.
   */
  async apply(execution: PlanExecution, objects: Unstructured[], history: History): Promise<string | undefined> {
    const { inventory } = this.target;
    await inventory.load();
    const { uid } = execution.metadata;
    const recorded = new Set<unknown>(history.map(({ metadata }) => metadata.uid));
    const desired = objects.map((object) => ({ ...desiredOf(forRun(object, execution)), memo: uid }));
    const isNeeded = ({ id, ref }: Candidate): boolean =>
      !runsToAnEnd({ ref }) || recorded.has(inventory.entries.get(id)?.memo);
    const prune: PrunePolicy = {
      isDerived: () => true,
      stillNeeded: async (earlier) => new Set(earlier.filter(isNeeded).map(({ id }) => id)),
    };
    const request = this.extension.metadata.annotations?.[ANNOTATION.requestedAt];
    const { results } = await deploy(this.target, desired, { prune, awaitsJobs: true, revision: uid, request });
    await saveOrFail(inventory, results, 'PlanFailed');
    const waiting = summaryOf(resultsOf(results, 'waiting'));
    if (!waiting) inventory.setRecord({ applied: uid });
    await inventory.save();
    return waiting || undefined;
  }

  /** How a run's objects are doing, or nothing while one of them is not there. */
  async progress(execution: PlanExecution): Promise<Progress | undefined> {
    const { cluster, inventory } = this.target;
    await inventory.load();
    if (inventory.record.applied !== execution.metadata.uid) return this.runningHook();
    await recordFinishedJobs(this.target, this.extension.metadata.annotations?.[ANNOTATION.requestedAt]);
    await inventory.save();
    const judged = inventory.declared().filter(({ isPassive }) => !isPassive);
    const found = await healthOfEach(cluster, judged);
    const worst = worstOf(found.filter(({ exists }) => exists).map(({ health }) => health));
    if (worst.state === 'failed') return failed(PROGRESS, 'PlanFailed', worst.message);
    if (worst.state === 'progressing') return pending(PROGRESS, 'PlanRunning', worst.message);
    return found.every(({ exists }) => exists) ? fine(PROGRESS, 'PlanSucceeded', 'it has run') : undefined;
  }

  /**
   * Call before deleting the App, which may hold the operator that removes the resources' finalizers. Resolves to what
   * still waits. What cannot be deleted is left to `remove`.
   */
  async removeCustomResources(): Promise<string | undefined> {
    const { inventory } = this.target;
    await inventory.load();
    const resources = [...inventory.entries.values()].filter(({ ref }) => isCustomResource(ref));
    const results = await pruneEarly(this.target, resources);
    await inventory.save();
    await this.reportLeftBehind(results);
    return pendingDeletes(results);
  }

  /** Resolves to what still waits. If a delete fails, it erases the inventory anyway and throws. */
  async remove(): Promise<string | undefined> {
    const { inventory } = this.target;
    await inventory.load();
    if (!inventory.exists) return undefined;
    const { results } = await deploy(this.target, [], { prune: {} });
    await this.reportLeftBehind(results);
    const waiting = pendingDeletes(results);
    await saveOrFail(inventory, results, 'PlanObjectsLeft').finally(() => waiting || inventory.erase());
    return waiting;
  }

  private async runningHook(): Promise<Progress | undefined> {
    const { cluster, inventory } = this.target;
    const started = inventory
      .declared()
      .filter(({ isPassive, runs = {} }) => isPassive && Object.values(runs).some(({ state }) => state === 'running'));
    const worst = worstOf(
      (await healthOfEach(cluster, started)).flatMap(({ exists, health }) => (exists ? [health] : [])),
    );
    return worst.state === 'progressing' ? pending(PROGRESS, 'PlanRunning', worst.message) : undefined;
  }

  private async reportLeftBehind(results: Result[]): Promise<void> {
    const left = summaryOf(resultsOf(results, 'released'));
    if (left) await this.context.reporter.event(this.extension, 'Normal', 'LeftBehind', `left behind: ${left}`);
  }
}
