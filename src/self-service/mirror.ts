import pMap from 'p-map';
import type { Component } from '../api/conditions.ts';
import { failed, fine } from '../api/conditions.ts';
import type { KubeObject } from '../api/object.ts';
import { markOn } from '../api/owner.ts';
import { hashOf } from '../base/hash.ts';
import { listSome, messageOf } from '../base/text.ts';
import type { Copy } from '../fleet/copies.ts';
import { applyCopy, isCurrentCopy } from '../fleet/copies.ts';
import { runtimeReason } from '../fleet/runtimes.ts';
import type { Cluster } from '../kube/cluster.ts';
import { UnreachableError } from '../kube/errors.ts';
import type { Part } from './parts.ts';

/** Hashes of a part as it was last seen to be in order. They are all that is kept for each runtime. */
interface Seen {
  wanted: string;
  live: string;
  /** Copies that are not written, since the customer has an object of the same name. */
  taken: string[];
}

/** Each request under way leaves an idle connection, on each of thousands of runtimes. */
const FEW = { concurrency: 2 };

function isWrittenBy({ metadata }: KubeObject, fieldManager: string): boolean {
  return metadata.managedFields?.some(({ manager }) => manager === fieldManager) ?? false;
}

function isEdited({ metadata }: KubeObject, fieldManager: string): boolean {
  return (
    metadata.managedFields?.some(
      ({ manager, fieldsV1 = {} }) => manager !== fieldManager && ('f:data' in fieldsV1 || 'f:spec' in fieldsV1),
    ) ?? false
  );
}

/** Changes when anyone edits one of the copies. */
function liveHash(copies: Copy[], live: Map<string, KubeObject>): string {
  const states = copies.map(({ object }) => {
    const { uid, generation, resourceVersion, labels } = live.get(object.metadata.name)?.metadata ?? {};
    return [uid, generation ?? resourceVersion, labels];
  });
  return hashOf(states);
}

/** Keeps one runtime's copies current. A part is read only when it has changed, or when its turn for a check comes. */
export class RuntimeMirror {
  private readonly seen = new Map<string, Seen>();
  private turn = 0;

  /** Has every part checked by the next `sync`. */
  distrust(): void {
    this.seen.clear();
  }

  /** Resolves to a condition for each type that the parts name. `isPoll` gives one unchanged part its turn. */
  async sync(runtime: Cluster, parts: Part[], isPoll: boolean): Promise<Component[]> {
    const due = isPoll ? parts[this.turn++ % parts.length] : undefined;
    const conditions = new Map<string, Component>();
    const stale: [Part, KubeObject[]][] = [];
    const attempt = (part: Part, step: () => Promise<unknown>): Promise<unknown> =>
      step().catch((error: unknown) => {
        this.seen.delete(part.name);
        if (error instanceof UnreachableError) throw error;
        conditions.set(part.condition, failed(part.condition, runtimeReason(error), messageOf(error)));
      });
    for (const part of parts)
      await attempt(part, async () => {
        stale.push([part, await this.update(runtime, part, part === due)]);
        const taken = this.seen.get(part.name)?.taken ?? [];
        const note = `the runtime has its own ${part.name} ${listSome(taken)}, which stay as they are`;
        if (conditions.get(part.condition)?.status === 'False') return;
        if (taken.length > 0 || !conditions.has(part.condition))
          conditions.set(
            part.condition,
            fine(part.condition, 'Synced', taken.length > 0 ? note : 'it is on the runtime'),
          );
      });
    // Deletes come last and in reverse, so that no release ever names a template that is not there.
    for (const [part, objects] of stale.toReversed())
      await attempt(part, () => pMap(objects, (object) => runtime.delete(object), FEW));
    return [...conditions.values()];
  }

  /** Writes the copies that differ. Resolves to those of our objects that are no longer wanted. */
  private async update(runtime: Cluster, part: Part, isDue: boolean): Promise<KubeObject[]> {
    const [all, seen] = [await part.copies(), this.seen.get(part.name)];
    const wanted = hashOf(all.map(({ hash }) => hash));
    if (seen?.wanted === wanted && !isDue) return [];
    const live = new Map((await part.read(runtime)).map((object) => [object.metadata.name, object]));
    const [original, found] = [await part.originalUid?.(), (copy: Copy) => live.get(copy.object.metadata.name)];
    // A module may ship the namespace, with other labels.
    const isOthers = (object: KubeObject | undefined): boolean =>
      object !== undefined &&
      (part.isSharedKind
        ? !isWrittenBy(object, part.fieldManager)
        : object.metadata.uid === original || markOn(object) !== undefined);
    const copies = all.filter((copy) => !isOthers(found(copy)));
    // An edit that only removes a field leaves no trace of its manager, so the whole part is applied again.
    const hasDrifted = seen?.wanted === wanted && seen.live !== liveHash(copies, live);
    const isOutdated = (copy: Copy): boolean =>
      !isCurrentCopy(found(copy), copy) ||
      (seen?.wanted !== wanted && isEdited(found(copy) ?? copy.object, part.fieldManager));
    const outdated = copies.filter(isOutdated);
    for (const written of await pMap(
      hasDrifted ? copies : outdated,
      (copy) => applyCopy(runtime, copy, part.fieldManager),
      FEW,
    ))
      live.set(written.metadata.name, written);
    const taken = part.isSharedKind
      ? all.filter((copy) => !copies.includes(copy)).map(({ object }) => object.metadata.name)
      : [];
    this.seen.set(part.name, { wanted, live: liveHash(copies, live), taken });
    const names = new Set(all.map(({ object }) => object.metadata.name));
    return [...live.values()].filter(
      (object) => part.isSharedKind && !names.has(object.metadata.name) && !isOthers(object),
    );
  }
}
