import type { ObjectRef } from '../api/object.ts';
import { markOn } from '../api/owner.ts';
import { remember } from '../base/collections.ts';
import { hashOf } from '../base/hash.ts';
import { isCustomResource } from '../health/custom-resources.ts';
import { isWorkload } from '../health/workloads.ts';
import { whyHoldsData } from '../marks/deleting.ts';
import { type Hook, type Occasion, releaseOf } from '../marks/hooks.ts';
import { isOtherDeployer } from './adopt.ts';
import type { Deployment } from './deployment.ts';
import { DriftCheck } from './drift.ts';
import { rankOf, stageOf } from './kinds.ts';
import type { LiveState } from './live.ts';
import { type Desired, inCollections, inParallel, isNeverApplied } from './model.ts';
import { readOne } from './read.ts';

export type HookObject = Desired & { hook: Hook };

/** The objects whose change runs a hook. */
export interface Scope {
  name: string;
  /** Identifies the content of the objects. */
  key: string;
  /** The ordinary objects, which the hooks run before or after. */
  main: Desired[];
}

/** What happens to a hook's scope. `revert` returns to the installed content after a failed or unfinished change. */
export type Change = Occasion | 'adoption' | 'revert' | 'none';

const WHOLE = '*';

/** Finds each hook's scope, and whether that scope is being installed, upgraded or neither. */
export class Occasions {
  private readonly scopes = new Map<string, Scope>();
  private readonly judged = new Map<string, Promise<Change>>();

  constructor(private readonly deployment: Deployment) {}

  /** A repository can hold many charts, so a Helm hook's scope is its release, as far as labels and namespaces tell. */
  scopeOf({ hook, object, ref }: HookObject): Scope {
    // Content with a revision is released as a whole, so namespaces do not divide it.
    const [release, namespace] = [releaseOf(object), this.deployment.options.revision ? undefined : ref.namespace];
    const choices = hook.tool === 'Helm' ? [[release, namespace], [release], [undefined, namespace]] : [];
    const scopes = choices.filter((choice) => choice.some(Boolean));
    const [name, where] = scopes.find(([name, where]) => this.scope(name, where).main.length > 0) ?? [];
    return this.scope(name, where);
  }

  /** Call before anything is written. */
  async of({ id, ref, hash }: HookObject, scope: Scope): Promise<Change> {
    const { inventory, options } = this.deployment;
    if (options.isRollback || !inventory.knowsHooks) return 'none';
    const { runs, installed, hash: last = hash } = inventory.entries.get(id) ?? {};
    if (installed?.key === scope.key) return 'revert';
    const change = await remember(this.judged, `${scope.name} ${ref.namespace} ${!runs}`, () =>
      this.judge(scope, ref, !runs),
    );
    return change === 'adoption' && last !== hash ? 'upgrade' : change;
  }

  private scope(release?: string, namespace?: string): Scope {
    const name = release || namespace ? `${namespace ?? ''}/${release ?? ''}` : WHOLE;
    return remember(this.scopes, name, () => {
      const objects = [...this.deployment.objects.values()].filter(
        ({ object, ref }) => (!release || releaseOf(object) === release) && (!namespace || ref.namespace === namespace),
      );
      const key = this.deployment.options.revision ?? hashOf(objects.map(({ hash }) => hash).sort());
      const isMain = (item: Desired): boolean =>
        !item.hook && !isNeverApplied(item) && !item.isShared && !this.isBeforeHooks(item.ref);
      return { name, key, main: objects.filter(isMain) };
    });
  }

  private isBeforeHooks(ref: ObjectRef): boolean {
    return rankOf(stageOf(ref, this.deployment.kinds)) <= rankOf('definitions');
  }

  private isApplied({ id }: Desired): boolean {
    return this.deployment.inventory.entries.get(id)?.fields !== undefined;
  }

  /** The inventory's other entries count too, since every object in the scope may have been renamed. */
  private isInstalled({ name, main }: Scope): boolean {
    const entries = [...this.deployment.inventory.entries.values()];
    if (entries.some(({ installed }) => installed?.name === name) || main.some((item) => this.isApplied(item)))
      return true;
    return (
      name === WHOLE && entries.some(({ ref, isDropped, fields }) => isDropped && fields && !this.isBeforeHooks(ref))
    );
  }

  private async judge(scope: Scope, hook: ObjectRef, isNewHook: boolean): Promise<Change> {
    const { owner } = this.deployment.inventory;
    const isNear = ({ ref }: Desired): boolean => ref.namespace === hook.namespace;
    // Kept objects and data survive an uninstall, so finding them does not show that another tool runs the app.
    const added = scope.main.filter((item) => !this.isApplied(item) && !item.keepMark && !whyHoldsData(item.object));
    const telling = narrowed(narrowed(added, isNear), ({ ref }) => isWorkload(ref) || isCustomResource(ref));
    function isAdopted(live: LiveState, { ref }: Desired): boolean {
      const isLeftBehind = live.hash !== undefined && !live.owner && !isWorkload(ref);
      // If the inventory knows the hook, an object with our own mark is from an interrupted pass, not adopted.
      return !isLeftBehind && (isNewHook || live.owner !== owner);
    }
    if (!(await this.isRunning(telling, await this.whichLive(telling, isAdopted))))
      return this.isInstalled(scope) ? 'upgrade' : 'install';
    // An upgrade that also adopts something must not lose its migration. A new hook may have come with the adopted app.
    const ours = scope.main.filter((item) => !item.marks?.apply && (!isNewHook || isNear(item)));
    const changed = await this.whichLive(ours, (live, { hash }) => live.owner === owner && live.hash !== hash);
    return changed.length > 0 ? 'upgrade' : 'adoption';
  }

  /**
   * Whether the objects that were found show that the app already runs. A workload does, and so does whatever another
   * deployer has applied. A person or an operator may well have made a single object ahead of a first install.
   */
  private async isRunning(wanted: Desired[], found: Desired[]): Promise<boolean> {
    if (found.length === 0) return false;
    const hasWorkload = (objects: Desired[]): boolean => objects.some(({ ref }) => isWorkload(ref));
    if (hasWorkload(found) || (!hasWorkload(wanted) && found.length * 2 >= wanted.length)) return true;
    const live = await inParallel(found, ({ ref }) => readOne(this.deployment.cluster, ref));
    return live.some((object) => object && (markOn(object) || object.metadata.managedFields?.some(isOtherDeployer)));
  }

  private async whichLive(objects: Desired[], test: (live: LiveState, item: Desired) => boolean): Promise<Desired[]> {
    const [drift, found] = [new DriftCheck(this.deployment, () => {}), [] as Desired[]];
    for (const group of inCollections(objects)) {
      const find = await drift.statesOf(group);
      found.push(...group.filter((item) => [find(item.ref.name) ?? []].flat().some((live) => test(live, item))));
    }
    return found;
  }
}

/** Those that pass the test, or all if none does. */
function narrowed(objects: Desired[], test: (item: Desired) => boolean): Desired[] {
  return objects.some(test) ? objects.filter(test) : objects;
}
