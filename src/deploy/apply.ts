import pMap from 'p-map';
import { CRD, definedKind, isKind, NAMESPACE, sameKind } from '../api/builtin.ts';
import { describe, groupKind, idIn, type ObjectRef } from '../api/object.ts';
import { groupBy } from '../base/collections.ts';
import { hasCode, UnreachableError } from '../kube/errors.ts';
import type { Deployment } from './deployment.ts';
import { DriftCheck, type Outdated } from './drift.ts';
import { Hooks } from './hooks.ts';
import { isJob } from './jobs.ts';
import { inStages, type Kinds, rankOf, STAGES, type Stage, stageOf } from './kinds.ts';
import {
  CONCURRENCY,
  type Collection,
  type Desired,
  failureOf,
  inCollections,
  isNeverApplied,
  type Result,
} from './model.ts';
import type { Placed } from './place.ts';
import { readOne } from './read.ts';
import { refusalOf } from './refusal.ts';
import type { ScheduledHook } from './schedule.ts';
import { Writer } from './write.ts';
import { writeJob } from './write-job.ts';

/** A write that depends on a fresh read gets a 409 if anyone writes in between, as a controller does to the status. */
const TRIES = 4;

function isMain(item: Desired): boolean {
  return !item.hook && !isNeverApplied(item);
}

/** Namespaces and CRDs come before every hook and every wave. */
const FOUNDATION = Number.NEGATIVE_INFINITY;

/** An object is in no earlier wave than one that it needs. */
function waveOf(item: Desired, objects: ReadonlyMap<string, Desired>, depth = 0): number {
  const needed = depth < STAGES.length ? (item.needs ?? []).flatMap((id) => objects.get(id) ?? []) : [];
  return Math.max(item.wave ?? 0, ...needed.map((need) => waveOf(need, objects, depth + 1)));
}

function inWaves(
  collections: Collection[],
  objects: ReadonlyMap<string, Desired>,
  kinds: Kinds,
): Map<number, Collection[][]> {
  const stage = ([{ ref, stage: own }]: Collection): Stage => own ?? stageOf(ref, kinds);
  const isOrdered = collections.some((group) => group.some((item) => item.wave || item.stage));
  const wave = (group: Collection): number => {
    if (rankOf(stage(group)) <= rankOf('definitions')) return FOUNDATION;
    return isOrdered ? waveOf(group[0], objects) : 0;
  };
  const parts = isOrdered
    ? collections.flatMap(
        (group) => [...groupBy(group, (item) => `${waveOf(item, objects)} ${item.stage}`).values()] as Collection[],
      )
    : collections;
  return new Map(Array.from(groupBy(parts, wave), ([number, groups]) => [number, inStages(groups, stage)]));
}

/** Applies objects wave by wave and stage by stage. A rejected object stops only the objects that need it. */
export class Applier {
  readonly results: Result[] = [];
  readonly writer: Writer;
  readonly drift: DriftCheck;
  private readonly hooks: Hooks;
  private readonly unmet = new Map<string, ObjectRef>();
  /** The id of each CRD among the objects, by the kind that it defines. */
  private readonly crds = new Map<string, string>();
  /** Once the cluster is unreachable, the remaining objects do not each wait for a timeout. */
  private lostContact?: Error;

  constructor(
    private readonly deployment: Deployment,
    hooks: ScheduledHook[],
  ) {
    this.writer = new Writer(deployment);
    this.drift = new DriftCheck(deployment, (result) => this.note(result));
    this.hooks = new Hooks(deployment, this, hooks);
  }

  /** Resolves to whether every object is as declared. Behind a hook that has not succeeded, only drift is repaired. */
  async apply({ collections, failures }: Placed): Promise<boolean> {
    const { objects, kinds } = this.deployment;
    for (const failure of failures) this.note(failure);
    for (const { id, object } of collections.filter(([{ ref }]) => sameKind(ref, CRD)).flat())
      if (isKind(object, CRD)) this.crds.set(definedKind(object), id);
    const main = collections
      .map((group) => group.filter(isMain))
      .filter((group): group is Collection => group.length > 0);
    const waves = inWaves(main, objects, kinds);
    await this.applyStages(waves.get(FOUNDATION), true);
    let isOpen = await this.hooks.run('before');
    const numbers = new Set([...waves.keys(), ...this.hooks.waves].filter((wave) => wave !== FOUNDATION));
    for (const wave of [...numbers].sort((a, b) => a - b)) {
      const unmet = this.unmet.size;
      await this.applyStages(waves.get(wave), isOpen);
      isOpen &&= this.unmet.size === unmet && (await this.hooks.run('during', wave));
    }
    return isOpen && this.unmet.size === 0;
  }

  /** Runs the hooks that follow a complete apply. */
  async finish(): Promise<void> {
    this.hooks.noteInstalled();
    if ((await this.hooks.run('after')) && (await this.hooks.run('healthy'))) await this.hooks.cleanUp();
  }

  /** Applies one object now, and leaves it to the caller to note the result. */
  async applyAlone(desired: Desired): Promise<Result[]> {
    const refused: Result[] = [];
    const [outdated] = await new DriftCheck(this.deployment, (result) => refused.push(result)).outdated([[desired]]);
    return outdated ? this.write(outdated) : refused;
  }

  async attempt(desired: Desired, step: () => Promise<Result[]>): Promise<Result[]> {
    const { signal } = this.deployment;
    signal.throwIfAborted();
    if (this.lostContact) throw this.lostContact;
    const results = await step().catch((error: unknown): Result[] => {
      if (error instanceof UnreachableError) this.lostContact = error;
      // The error itself never leaves here, since the server's words may quote a secret.
      if (this.lostContact) throw this.lostContact;
      signal.throwIfAborted();
      return [failureOf(desired, refusalOf(desired.object, error, desired.secrets), error)];
    });
    for (const result of results) this.note(result);
    return results;
  }

  private async applyStages(stages: Collection[][] = [], isOpen: boolean): Promise<void> {
    const { inventory, ownership } = this.deployment;
    for (const stage of stages) {
      const ready =
        this.unmet.size > 0 && isOpen ? inCollections(stage.flat().filter((item) => this.hasWhatItNeeds(item))) : stage;
      const isDrift = ({ desired, state }: Outdated): boolean =>
        (state?.hash ?? inventory.entries.get(desired.id)?.hash) === desired.hash;
      const outdated = (await this.drift.outdated(ready)).filter((item) => isOpen || isDrift(item));
      // Another writer updates the inventory before any object. Check it, or that writer's change looks like drift.
      if (ownership === 'exclusive' && outdated.some(({ isCurrent }) => !isCurrent)) await inventory.confirm();
      const write = (item: Outdated): Promise<Result[]> => this.attempt(item.desired, () => this.write(item));
      await pMap(outdated, write, { concurrency: CONCURRENCY, stopOnError: false }).catch((error: AggregateError) => {
        throw error.errors[0];
      });
    }
  }

  private note(result: Result): void {
    this.results.push(result);
    if (result.action === 'failed' || result.action === 'skipped') this.unmet.set(result.id, result.ref);
  }

  private hasWhatItNeeds({ id, ref, needs = [] }: Desired): boolean {
    const namespace = idIn(NAMESPACE, ref.namespace ?? '');
    const lacking = [...needs, namespace, this.crds.get(groupKind(ref))]
      .map((need) => this.unmet.get(need ?? ''))
      .find(Boolean);
    if (lacking) this.note({ id, ref, action: 'skipped', message: `it needs ${describe(lacking)}` });
    return !lacking;
  }

  private async write(item: Outdated, tries = TRIES): Promise<Result[]> {
    const [{ deployment, writer }, { desired }] = [this, item];
    try {
      const live =
        item.state && (deployment.live.take?.(desired.ref) ?? (await readOne(deployment.cluster, desired.ref)));
      if (isJob(desired.ref)) return [(await writeJob(deployment, writer, item, live)) ?? []].flat();
      return [(await (live ? writer.update({ ...item, live }) : writer.create(desired))).result ?? []].flat();
    } catch (error) {
      if (!hasCode(error, 409) || tries === 1 || !item.state) throw error;
      return this.write(item, tries - 1);
    }
  }
}
