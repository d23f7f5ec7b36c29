import { ANNOTATION } from '../api/names.ts';
import { isDeleting, type KubeObject } from '../api/object.ts';
import { markOn } from '../api/owner.ts';
import { valueAt } from '../base/fields.ts';
import { compareText } from '../base/text.ts';
import { isJudged } from '../health/rules.ts';
import { hasCode, ignoring, NotYetError } from '../kube/errors.ts';
import type { Phase } from '../marks/hooks.ts';
import { runsToAnEnd } from '../marks/hooks.ts';
import { ownersOfData } from './dependents.ts';
import type { Deployment } from './deployment.ts';
import type { DriftCheck } from './drift.ts';
import type { Run } from './entry.ts';
import { worstHealth } from './health.ts';
import { contentOf, hasFinished, isJob, isRetried, observed, retried, TTL } from './jobs.ts';
import { rankOf, stageOf } from './kinds.ts';
import { type Desired, isUnfinished, type Result } from './model.ts';
import { readOne } from './read.ts';
import { whyIrreplaceable } from './replace.ts';
import type { ScheduledHook } from './schedule.ts';
import type { Writer } from './write.ts';
import { forRun } from './write-job.ts';

interface HookApplier {
  writer: Writer;
  drift: DriftCheck;
  applyAlone(desired: Desired): Promise<Result[]>;
  attempt(desired: Desired, step: () => Promise<Result[]>): Promise<Result[]>;
}

function waiting({ id, ref }: ScheduledHook, message: string): Result {
  return { id, ref, action: 'waiting', message };
}

/** Runs a deployment's hooks as far as possible without waiting. A dry run assumes that each hook succeeds. */
export class Hooks {
  private readonly ordered: ScheduledHook[];

  constructor(
    private readonly deployment: Deployment,
    private readonly applier: HookApplier,
    hooks: ScheduledHook[],
  ) {
    const rank = (hook: ScheduledHook): number =>
      runsToAnEnd(hook) ? 100 : rankOf(stageOf(hook.ref, deployment.kinds));
    this.ordered = hooks.toSorted(
      (a, b) => a.hook.weight - b.hook.weight || rank(a) - rank(b) || compareText(a.ref.name, b.ref.name),
    );
  }

  get waves(): number[] {
    return this.inPhase('during').map(({ hook }) => hook.weight);
  }

  /** Runs a phase's hooks one after the other, and resolves to whether all have succeeded. */
  async run(phase: Phase, wave?: number): Promise<boolean> {
    for (const hook of this.inPhase(phase).filter(({ hook }) => (wave ?? hook.weight) === hook.weight)) {
      const results = await this.applier.attempt(hook, () => this.step(hook, phase));
      if (results.some(isUnfinished)) return false;
    }
    return true;
  }

  /** Call once the objects are applied. From then on, a change to them is an upgrade. */
  noteInstalled(): void {
    for (const { id, scope } of this.ordered)
      this.deployment.inventory.amend(id, { installed: { name: scope.name, key: scope.key } });
  }

  /** Call once every phase is over, since a later hook may need an earlier hook's object. */
  async cleanUp(): Promise<void> {
    for (const hook of this.ordered)
      await this.applier.attempt(hook, () => this.cleanUpAfter(hook, hook.hook.isDeletedOnSuccess));
  }

  private inPhase(phase: Phase): ScheduledHook[] {
    return this.ordered.filter(({ hook }) => hook.runs.some((run) => run.phase === phase));
  }

  private async record({ id, ref, hash, object }: ScheduledHook, phase: Phase, run: Run): Promise<void> {
    const { inventory } = this.deployment;
    const content = isJob(ref) ? contentOf(object) : undefined;
    const hasEnded = run.state === 'succeeded' || run.state === 'failed';
    inventory.amend(id, {
      runs: {
        ...inventory.entries.get(id)?.runs,
        [phase]: run.state === 'succeeded' ? { ...run, hash, content } : run,
      },
      ...(hasEnded && { needsCleanup: true }),
    });
    await inventory.save();
  }

  private async step(hook: ScheduledHook, phase: Phase): Promise<Result[]> {
    const { inventory, options } = this.deployment;
    const stored = (): Run | undefined => inventory.entries.get(hook.id)?.runs?.[phase];
    const last = stored();
    if (last && isRetried(last, options.request)) await this.record(hook, phase, retried(last, options.request));
    const run = stored();
    const results = run?.state === 'due' || run?.state === 'running' ? await this.advance(hook, phase, run) : [];
    const { state, message } = stored() ?? {};
    if (state !== 'failed') return results;
    const again = `to run it again, ${options.howToRetry ?? `change annotation ${ANNOTATION.requestedAt} on its owner`}`;
    const failure: Result = {
      id: hook.id,
      ref: hook.ref,
      action: 'failed',
      message: `this hook has failed (${message}): ${again}`,
    };
    return [...results, ...(await this.cleanUpAfter(hook, hook.hook.isDeletedOnFailure)), failure];
  }

  private async advance(hook: ScheduledHook, phase: Phase, run: Run): Promise<Result[]> {
    const { cluster, inventory, writes } = this.deployment;
    if (phase === 'healthy' && run.state === 'due' && !writes.isDryRun) {
      const health = await worstHealth(cluster, inventory.declared().filter(isJudged));
      if (health.state === 'failed' || health.state === 'progressing')
        return [waiting(hook, `this hook waits for ${health.message}`)];
    }
    if (runsToAnEnd(hook)) return this.runToItsEnd(hook, phase, run);
    const results = await this.applier.applyAlone({ ...hook, marks: { ...hook.marks, mayReplace: true } });
    if (!results.some(isUnfinished)) await this.record(hook, phase, { ...run, state: 'succeeded' });
    return results;
  }

  private async runToItsEnd(hook: ScheduledHook, phase: Phase, run: Run): Promise<Result[]> {
    const { cluster, inventory, writes, options } = this.deployment;
    // The run's name is also on the Job or Pod, so a crash before the inventory is saved starts no second run.
    const name = [phase, run.startedFor ?? run.key, run.attempt].filter(Boolean).join(' ');
    const live = await readOne(cluster, hook.ref);
    const isThisRun = live?.metadata.annotations?.[ANNOTATION.run] === name && (!isDeleting(live) || hasFinished(live));
    const seen =
      isThisRun &&
      (await observed(run.key, live, inventory.entries.get(hook.id)?.health, options.request, hook.secrets));
    const isChanged = live?.metadata.annotations?.[ANNOTATION.hash] !== hook.hash;
    // A run begun for earlier content restarts if it is gone, failed or outdated: the new content may be the fix.
    if (run.startedFor && (!seen || seen.state === 'failed' || (seen.state === 'running' && isChanged)))
      return this.runToItsEnd(hook, phase, { key: run.key, state: 'due', attempt: run.startedFor, isOwed: run.isOwed });
    const results = isThisRun ? [] : [await this.start(forRun(hook, name) as ScheduledHook, live)];
    if (results.some(isUnfinished)) return results;
    const state =
      seen && seen.state !== 'running'
        ? seen
        : { ...run, state: writes.isDryRun ? ('succeeded' as const) : ('running' as const) };
    await this.record(hook, phase, { ...state, attempt: run.attempt, isOwed: run.isOwed });
    return state.state === 'running' ? [...results, waiting(hook, 'this hook has not finished')] : results;
  }

  private async start(hook: ScheduledHook, live: KubeObject | undefined): Promise<Result> {
    const { id, ref } = hook;
    const { writer, drift } = this.applier;
    if (!live) return writer.create(hook).then(() => ({ id, ref, action: 'created', message: 'this hook runs' }));
    const [data] = (await ownersOfData(this.deployment, [live])).values();
    const conflict =
      (await drift.conflictOver(hook, markOn(live))) ?? (data && `it cannot run again, since ${data.reason}`);
    if (conflict) return { id, ref, action: 'failed', message: conflict };
    // A changed hook replaces a running one, as it may fix a hang. An unchanged hook may be a migration, so wait.
    const isChanged = markOn(live) && live.metadata.annotations?.[ANNOTATION.hash] !== hook.hash;
    const message = 'this hook waits for its earlier run to end';
    if (isDeleting(live) || (!hasFinished(live) && !isChanged)) return waiting(hook, message);
    const replaced = await writer.replace(hook, live, 'this hook runs again').catch((error: unknown) => {
      if (!(error instanceof NotYetError) && !hasCode(error, 409)) throw error;
    });
    return replaced?.result ?? waiting(hook, message);
  }

  private async cleanUpAfter(hook: ScheduledHook, isDeleted: boolean): Promise<Result[]> {
    const { cluster, inventory, writes } = this.deployment;
    const { id, ref, object } = hook;
    if (!inventory.entries.get(id)?.needsCleanup) return [];
    const ttl = valueAt(object, TTL);
    const found = isDeleted || ttl !== undefined ? await readOne(cluster, ref) : undefined;
    const live = writes.isDryRun ? (found ?? object) : found && markOn(found) === inventory.owner && found;
    const goes = live && isDeleted && !(await whyIrreplaceable(this.deployment, live, object));
    if (goes) await writes.delete(live);
    else if (live && ttl !== undefined && !writes.isDryRun)
      await writes.patch(live, { [`/${TTL.join('/')}`]: ttl }).catch(ignoring(404));
    inventory.amend(id, { needsCleanup: undefined });
    return goes ? [{ id, ref, action: 'deleted' }] : [];
  }
}
