import pMap from 'p-map';
import { describe, idOf, type KubeObject, type ObjectRef, refOf, withNamespace } from '../api/object.ts';
import { groupBy } from '../base/collections.ts';
import type { FieldPath } from '../base/fields.ts';
import { hashOf } from '../base/hash.ts';
import { listSome, sortedBy } from '../base/text.ts';
import { ApiError, isTransient } from '../kube/errors.ts';
import { isMeantToGo, keepMarkOn } from '../marks/deleting.ts';
import { type Hook, hookIn } from '../marks/hooks.ts';
import { syncWaveOf, type WriteMarks, writeMarksOn } from '../marks/writing.ts';
import type { Stage } from './kinds.ts';

/** An object that should exist. */
export interface Desired {
  id: string;
  ref: ObjectRef;
  collection: string;
  object: KubeObject;
  hash: string;
  /** Names for the content, where `hash` can change without it. Two contents that share one are the same. */
  aliases?: string[];
  /** This and the next four are read from the object once, since a pass goes over every object. */
  marks?: WriteMarks;
  keepMark?: string;
  isMeantToGo?: true;
  hook?: Hook;
  wave?: number;
  /** Overrides the stage of the object's kind. */
  stage?: Stage;
  /** Ids of objects that must be in place first, besides its CRD and its Namespace. */
  needs?: string[];
  /** The object's name is derived from its content, so any owner may write it. */
  isShared?: boolean;
  /** Why the object must not be written yet. */
  refusal?: string;
  /** Fields that a chart generates. Even if ignored, such a field is written where the live object lacks it. */
  generated?: FieldPath[];
  /** Values in the object that no message may show. Even with none listed, the server's words about it are left out. */
  secrets?: string[];
  /** JSON to keep in the inventory once this content has been applied. */
  memo?: unknown;
}

/** Objects of one API version and kind in one namespace. */
export type Collection = [Desired, ...Desired[]];

export function collectionOf({ apiVersion, kind, namespace }: ObjectRef): string {
  return `${apiVersion} ${kind} ${namespace ?? ''}`;
}

export function desiredOf(object: KubeObject, hash = hashOf(object)): Desired {
  const ref = refOf(object);
  return {
    id: idOf(ref),
    ref,
    collection: collectionOf(ref),
    object,
    hash,
    marks: writeMarksOn(object),
    keepMark: keepMarkOn(object),
    isMeantToGo: isMeantToGo(object) || undefined,
    hook: hookIn(object),
    wave: syncWaveOf(object),
  };
}

export function inNamespace(desired: Desired, namespace: string | undefined): Desired {
  const object = withNamespace(desired.object, namespace);
  const ref = refOf(object);
  return { ...desired, id: idOf(ref), ref, collection: collectionOf(ref), object };
}

export function inCollections(desired: Iterable<Desired>): Collection[] {
  return [...groupBy(desired, ({ collection }) => collection).values()] as Collection[];
}

/** Whether a mark, or a hook event that Sluice does not run, keeps the object from ever being applied. */
export function isNeverApplied({ marks, hook }: Desired): boolean {
  return marks?.apply === 'never' || hook?.runs.length === 0;
}

/** One field that a write changes. Only numbers and booleans are shown, since any string may be a secret. */
export interface FieldChange {
  path: string;
  change: 'added' | 'changed' | 'removed';
  from?: number | boolean;
  to?: number | boolean;
}

/** What happened to one object, or in a dry run what would. Messages do not repeat which object. */
export type Result = { id: string; ref: ObjectRef; fields?: FieldChange[] } & (
  | { action: 'created' | 'updated' | 'repaired' | 'deleted'; message?: string }
  /**
   * `adopt` takes over an object that was there before. `released` leaves the inventory, and stays in the cluster.
   * `omitted` is a hook that does not run, though its objects are new to the owner.
   */
  | { action: 'adopt' | 'replaced' | 'released' | 'omitted'; message: string }
  | {
      /**
       * `skipped` comes after something that has failed or is still being deleted, `waiting` is a hook that has not
       * finished, and `contested` has a field that another manager keeps changing.
       */
      action: 'failed' | 'skipped' | 'waiting' | 'contested' | 'held';
      message: string;
      isTransient?: boolean;
      /** The HTTP status with which the server refused the request. */
      code?: number;
      /** The object is being deleted. Summaries list it first, since it explains why others wait. */
      isGoing?: true;
      /** For `held`: approving `key` releases it. `isDangerous` is false if only the number of deletes holds it. */
      hold?: { key: string; isDangerous: boolean };
    }
);

export type Unfinished = Extract<Result, { action: 'failed' | 'skipped' | 'waiting' | 'contested' | 'held' }>;

export function failureOf({ id, ref }: Pick<Result, 'id' | 'ref'>, message: string, error?: unknown): Result {
  const code = error instanceof ApiError ? error.code : undefined;
  return { id, ref, action: 'failed', message, isTransient: isTransient(error), code };
}

export function resultsOf<A extends Result['action']>(results: Result[], ...actions: A[]): (Result & { action: A })[] {
  return results.filter((result): result is Result & { action: A } => actions.includes(result.action as A));
}

export function isUnfinished(result: Result): result is Unfinished {
  return ['failed', 'skipped', 'waiting', 'contested', 'held'].includes(result.action);
}

/** Merges the results of two attempts. The first attempt's writes and deletes stay, and its failures are dropped. */
export function afterRetry(first: Result[], second: Result[]): Result[] {
  const done = first.filter((result) => !isUnfinished(result));
  const ids = new Set(done.map(({ id }) => id));
  return [...done, ...second.filter((result) => isUnfinished(result) || !ids.has(result.id))];
}

export function summaryOf(results: Result[]): string {
  const lines = sortedBy(results, (result) => `${'isGoing' in result ? 0 : 1}${result.id}`).map(
    (result) => `${describe(result.ref)}: ${result.message ?? result.action}`,
  );
  return listSome(lines, 3, '; ');
}

/** Describes the failures and the objects skipped behind them, for an owner whose deletes nobody can approve. */
export function failureText(results: Result[], failures: Result[]): string {
  const waiting = resultsOf(results, 'skipped').map(({ ref }) => describe(ref));
  return `${summaryOf(failures)}${waiting.length > 0 ? `; behind that: ${listSome(waiting.sort(), 3)}` : ''}`;
}

/** How many requests one deployment has under way. */
export const CONCURRENCY = 16;

export function inParallel<T, R>(items: Iterable<T>, request: (item: T) => Promise<R>): Promise<R[]> {
  return pMap(items, request, { concurrency: CONCURRENCY });
}
