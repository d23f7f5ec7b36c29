import pMap from 'p-map';
import { groupBy } from '../api/collections.ts';
import { ANNOTATION } from '../api/names.ts';
import { type ObjectRef, refOf } from '../api/object.ts';
import { messageOf } from '../api/text.ts';
import { UnknownKindError, UnreachableError } from '../kube/errors.ts';
import { collectionOf, type FindLive, type LiveState } from './live.ts';
import { CONCURRENCY, type Desired, type Result } from './model.ts';
import type { Target } from './target.ts';

export interface Outdated {
  desired: Desired;
  live: LiveState | undefined;
}

function kindOfOwner(owner: string | undefined): string | undefined {
  return owner?.split('/')[0];
}

/** Finds the objects that need a write, from their metadata alone. Those that must not get one go to `refuse`. */
export class Survey {
  private claims?: ReturnType<Target['inventory']['claimsOfOthers']>;

  constructor(
    private readonly target: Target,
    private readonly refuse: (result: Result) => void,
  ) {}

  async outdated(objects: Desired[]): Promise<Outdated[]> {
    for (const { id, object, refusal } of objects)
      if (refusal) this.refuse({ id, ref: refOf(object), action: 'failed', message: refusal });
    const collections = groupBy(
      objects.filter(({ refusal }) => !refusal),
      ({ object }) => collectionOf(refOf(object)),
    ).values();
    return (await pMap(collections, (group) => this.inCollection(group), { concurrency: CONCURRENCY })).flat();
  }

  private async inCollection(group: Desired[]): Promise<Outdated[]> {
    const { live, inventory, ownsAlone } = this.target;
    const refs = group.map(({ object }) => refOf(object)) as [ObjectRef, ...ObjectRef[]];
    const find = await live.collection(refs).catch((error: unknown) => this.unreadable(group, error));
    const outdated: Outdated[] = [];
    for (const desired of find ? group : []) {
      const { id, object, hash } = desired;
      const state = find?.(object.metadata.name);
      const isMarkedWrongly = state && state.owner !== inventory.owner && ownsAlone?.(refOf(object));
      if (isMarkedWrongly && (await this.isRivals(desired, state.owner))) continue;
      const isCurrent = state?.hash === hash && !state.isDeleting && state.fields === inventory.entries.get(id)?.fields;
      if (!isCurrent || isMarkedWrongly) outdated.push({ desired, live: state });
    }
    return outdated;
  }

  private unreadable(group: Desired[], error: unknown): FindLive | undefined {
    if (error instanceof UnreachableError) throw error;
    if (error instanceof UnknownKindError) return () => undefined;
    for (const { id, object } of group)
      this.refuse({ id, ref: refOf(object), action: 'failed', message: messageOf(error) });
    return undefined;
  }

  private async isRivals({ id, object }: Desired, owner: string | undefined): Promise<boolean> {
    const remedy = owner && (await this.howToGet(id, owner));
    if (remedy)
      this.refuse({ id, ref: refOf(object), action: 'failed', message: `conflict: ${owner} owns it, ${remedy}` });
    return Boolean(remedy);
  }

  /** Nothing if the object can be taken from the owner whose mark it carries. */
  private async howToGet(id: string, owner: string): Promise<string | undefined> {
    const { inventory, yieldsToMarks } = this.target;
    if (yieldsToMarks)
      return `so declare it in one place; if that owner is gone, remove the annotation ${ANNOTATION.owner}`;
    if (kindOfOwner(owner) !== kindOfOwner(inventory.owner)) return undefined;
    this.claims ??= inventory.claimsOfOthers();
    return (await this.claims).get(id)?.includes(owner) ? 'and hands it over once it no longer declares it' : undefined;
  }
}
