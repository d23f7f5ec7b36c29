import { LABEL } from '../api/names.ts';
import { idOf, type KubeObject, type ObjectRef, refOf } from '../api/object.ts';
import { remember } from '../base/collections.ts';
import type { Cluster } from '../kube/cluster.ts';
import { hasCode } from '../kube/errors.ts';
import type { Kinds } from './kinds.ts';
import { type FindLive, type Live, type LiveState, liveStateOf } from './live.ts';
import { type Collection, type Desired, inParallel } from './model.ts';
import { readOne } from './read.ts';

export interface Reading {
  /** Whether the pass will need more of this object than its metadata. Reading it whole at once saves a request. */
  needsWhole?(item: Desired): boolean;
  /** Several owners' passes use these reads, so even one object is listed, and each write starts from a fresh read. */
  isShared?: boolean;
}

/** Reads each collection once, for one pass or for several at the same time. */
export class ListedLive implements Live {
  /** By collection or by id. False if it is forbidden. */
  private readonly reads = new Map<string, Promise<boolean>>();
  private readonly states = new Map<string, LiveState>();
  private readonly objects = new Map<string, KubeObject>();
  private readonly written = new Set<string>();

  constructor(
    private readonly cluster: Cluster,
    private readonly kinds: Kinds,
    private readonly reading: Reading = {},
  ) {}

  async collection(objects: Collection): Promise<FindLive> {
    const [{ id, ref, collection }, { needsWhole, isShared }] = [objects[0], this.reading];
    const isWhole = needsWhole !== undefined && objects.some(needsWhole);
    if (isWhole && !isShared && objects.length === 1 && !this.reads.has(collection))
      await this.once(id, async () => this.keep(await readOne(this.cluster, ref), true));
    else if (!(await this.once(collection, () => this.list(ref, isWhole && isShared === true))))
      // A service account may have rights to named objects only.
      await inParallel(objects, (item) =>
        this.once(item.id, async () => this.keep(await this.cluster.getMetadata(item.ref))),
      );
    return (name) => this.states.get(idOf({ ...ref, name }));
  }

  wrote(object: KubeObject): void {
    const id = idOf(refOf(object));
    this.written.add(id);
    this.objects.delete(id);
    this.states.set(id, liveStateOf(object, this.kinds));
  }

  seen(ref: ObjectRef): KubeObject | undefined {
    return this.written.size === 0 ? this.inVersionOf(ref) : undefined;
  }

  take(ref: ObjectRef): KubeObject | undefined {
    if (this.reading.isShared) return undefined;
    const object = this.inVersionOf(ref);
    this.objects.delete(idOf(ref));
    return object;
  }

  private inVersionOf(ref: ObjectRef): KubeObject | undefined {
    const object = this.objects.get(idOf(ref));
    return object?.apiVersion === ref.apiVersion ? object : undefined;
  }

  private once(key: string, read: () => Promise<boolean>): Promise<boolean> {
    const reading = remember(this.reads, key, read);
    // Do not cache a failure: a kind that is not served yet may be in a moment.
    reading.catch(() => this.reads.delete(key));
    return reading;
  }

  private async list({ apiVersion, kind, namespace }: ObjectRef, isWhole: boolean): Promise<boolean> {
    const scope = { namespace, labelSelector: LABEL.deployed, metadataOnly: !isWhole };
    try {
      for await (const { items } of this.cluster.pages({ apiVersion, kind }, scope))
        for (const object of items) this.keep(object, isWhole);
      return true;
    } catch (error) {
      if (hasCode(error, 403)) return false;
      throw error;
    }
  }

  private keep(object: KubeObject | undefined, isWhole = false): true {
    const id = object && idOf(refOf(object));
    if (!id || this.written.has(id)) return true;
    this.states.set(id, liveStateOf(object, this.kinds));
    if (isWhole) this.objects.set(id, object);
    return true;
  }
}
