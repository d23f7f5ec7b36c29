import type { KubeObject } from '../api/object.ts';
import { keyOf } from '../api/object.ts';
import { remember } from '../base/collections.ts';

/** `before` is absent for a creation, and `after` for a deletion. */
export type Listener<T> = (before: T | undefined, after: T | undefined) => void;

// The API server's resource versions are etcd revisions: within one kind, a larger one is later.
function revisionOf(object: KubeObject): number {
  return Number(object.metadata.resourceVersion);
}

/** The latest known state of one kind's objects, with an index. */
export class Store<T extends KubeObject> {
  private readonly objects = new Map<string, T>();
  private readonly index = new Map<string, Set<T>>();
  private readonly listeners = new Set<Listener<T>>();
  /** Keys of our own writes that the watch has not shown yet. */
  private readonly ahead = new Set<string>();
  private revision = 0;

  constructor(private readonly indexTerms: (object: T) => string[] = () => []) {}

  get(key: string): T | undefined {
    return this.objects.get(key);
  }

  all(): T[] {
    return [...this.objects.values()];
  }

  find(term: string): T[] {
    return [...(this.index.get(term) ?? [])];
  }

  /** `until` is for a store that outlives the listener. */
  onChange(listener: Listener<T>, until?: AbortSignal): void {
    this.listeners.add(listener);
    until?.addEventListener('abort', () => this.listeners.delete(listener));
  }

  observe(type: 'ADDED' | 'MODIFIED' | 'DELETED', object: T): void {
    const key = keyOf(object);
    this.revision = revisionOf(object);
    if (this.isAhead(key)) return;
    this.notify(this.set(key, type === 'DELETED' ? undefined : object));
  }

  /** Stores the response to our own write, so that the next pass does not act on the older cached object. */
  wrote(object: T): void {
    const key = keyOf(object);
    const known = this.objects.get(key);
    if (revisionOf(object) <= Math.max(this.revision, known ? revisionOf(known) : 0)) return;
    this.ahead.add(key);
    this.notify(this.set(key, object));
  }

  /** Call before a list starts. Earlier writes are then in that list, or were lost with a restored backup. */
  expectList(): void {
    this.ahead.clear();
  }

  /** Swaps in a whole list, and only then tells the listeners what came, changed and went. */
  replace(objects: T[], resourceVersion: string): void {
    this.revision = Number(resourceVersion);
    const listed = new Map(objects.map((object) => [keyOf(object), object]));
    const keys = [...new Set([...this.objects.keys(), ...listed.keys()])].filter((key) => !this.isAhead(key));
    for (const change of keys.map((key) => this.set(key, listed.get(key)))) this.notify(change);
  }

  private isAhead(key: string): boolean {
    const known = this.ahead.has(key) && this.objects.get(key);
    if (known && revisionOf(known) > this.revision) return true;
    this.ahead.delete(key);
    return false;
  }

  private set(key: string, after: T | undefined): [T | undefined, T | undefined] {
    const before = this.objects.get(key);
    if (before) this.unindex(before);
    if (!after) {
      this.objects.delete(key);
      return [before, after];
    }
    this.objects.set(key, after);
    for (const term of this.indexTerms(after)) remember(this.index, term, () => new Set()).add(after);
    return [before, after];
  }

  private unindex(object: T): void {
    for (const term of this.indexTerms(object)) {
      const members = this.index.get(term);
      members?.delete(object);
      if (members?.size === 0) this.index.delete(term);
    }
  }

  private notify([before, after]: [T | undefined, T | undefined]): void {
    const isSameObject = before?.metadata.uid === after?.metadata.uid;
    if (isSameObject && before?.metadata.resourceVersion === after?.metadata.resourceVersion) return;
    for (const listener of this.listeners) {
      if (isSameObject) listener(before, after);
      // One name with two UIDs: the object was deleted and made again while nobody watched.
      if (!isSameObject && before) listener(before, undefined);
      if (!isSameObject && after) listener(undefined, after);
    }
  }
}
