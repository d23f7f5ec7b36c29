import { CONFIG_MAP, type ConfigMap } from '../api/builtin.ts';
import type { KubeObject } from '../api/object.ts';
import { idOf, refOf } from '../api/object.ts';
import { markOn } from '../api/owner.ts';
import { remember } from '../base/collections.ts';
import type { Cluster } from '../kube/cluster.ts';
import { ApiError } from '../kube/errors.ts';
import type { InventoryEntry } from './entry.ts';
import {
  chunksOf,
  deleteChunks,
  inventoryName,
  listHeads,
  readContent,
  refuseIfRewritten,
  type StoredInventory,
  writeContent,
} from './inventory-storage.ts';
import { inParallel } from './model.ts';

/** What one owner has put in a cluster. Changes stay in memory until `save`. */
export class Inventory<R extends object = object> {
  /** JSON that the owner keeps beside the entries. */
  private stored?: Partial<R>;
  /** The owner has limited rights, and so claims only the objects that it has managed to apply. */
  isRestricted = false;
  /** The cluster that the objects are in. Absent if that is the cluster that stores the inventory. */
  server?: string;
  /** What the owner last set out to apply, as passed to `announce`. */
  intent?: string;
  /** False if the objects were last applied by a Sluice version that treated hooks as ordinary objects. */
  knowsHooks = true;
  private saving: Promise<unknown> = Promise.resolve();
  private isDraft = false;
  private byId = new Map<string, InventoryEntry>();
  private head?: ConfigMap;
  private isChanged = false;
  private wasLoaded = false;
  readonly name: string;

  /** `owner` is the mark on the objects, such as `GitSync/kcp-system/default`. */
  constructor(
    private readonly cluster: Cluster,
    readonly namespace: string,
    readonly owner: string,
  ) {
    this.name = inventoryName(owner);
  }

  /** By `idOf`. Change them through `set` and `remove`. */
  get entries(): ReadonlyMap<string, InventoryEntry> {
    return this.byId;
  }

  get exists(): boolean {
    return this.head !== undefined;
  }

  /** Reads the inventory, dropping unsaved changes. True if someone else has written it since the last load. */
  async load(listed: readonly ConfigMap[] = []): Promise<boolean> {
    const { namespace, name } = this;
    const head =
      listed.find(({ metadata }) => metadata.name === name) ??
      (await this.cluster.get({ ...CONFIG_MAP, namespace, name }));
    const isSame = head?.metadata.resourceVersion === this.head?.metadata.resourceVersion;
    if (head && isSame && !this.isChanged) return false;
    const isOvertaken = this.wasLoaded && !isSame;
    const content = head ? await readContent(this.cluster, head) : { entries: [], knowsHooks: true };
    const { entries, record, knowsHooks = false }: StoredInventory = content;
    this.byId = new Map(entries.map((entry) => [idOf(entry.ref), entry]));
    Object.assign(this, { head, stored: record, knowsHooks, isChanged: false, wasLoaded: true });
    this.server = head?.data?.server;
    this.intent = head?.data?.intent;
    return isOvertaken;
  }

  /** Whether a live object is this owner's to delete. */
  owns(live: KubeObject): boolean {
    const mark = markOn(live);
    return mark ? mark === this.owner : this.entries.get(idOf(refOf(live)))?.isInherited === true;
  }

  dropped(): InventoryEntry[] {
    return [...this.entries.values()].filter(({ isDropped }) => isDropped);
  }

  declared(): InventoryEntry[] {
    return [...this.entries.values()].filter(({ isDropped }) => !isDropped);
  }

  set(id: string, entry: InventoryEntry): void {
    if (JSON.stringify(this.byId.get(id)) === JSON.stringify(entry)) return;
    this.byId.set(id, entry);
    this.isChanged = true;
  }

  amend(id: string, change: Partial<InventoryEntry>): void {
    const entry = this.byId.get(id);
    if (entry) this.set(id, { ...entry, ...change });
  }

  noteHooksKnown(): void {
    if (!this.knowsHooks) Object.assign(this, { knowsHooks: true, isChanged: true });
  }

  /** A copy for a dry run, which saves nothing. */
  draft(): Inventory {
    const draft = new Inventory(this.cluster, this.namespace, this.owner);
    return Object.assign(draft, this, { byId: new Map(this.byId), isDraft: true });
  }

  remove(id: string): void {
    if (this.byId.delete(id)) this.isChanged = true;
  }

  /** Forgets every object, since the owner now deploys to another cluster. */
  startOverAt(server: string | undefined): void {
    this.byId.clear();
    Object.assign(this, { server, isChanged: true });
  }

  get record(): Partial<R> {
    return this.stored ?? {};
  }

  setRecord(record: Partial<R>): void {
    if (JSON.stringify(record) !== JSON.stringify(this.record))
      Object.assign(this, { stored: record, isChanged: true });
  }

  amendRecord(change: Partial<R>): void {
    this.setRecord({ ...this.record, ...change });
  }

  /** Stores an intent, far more cheaply than `save`. If a webhook refuses the write, the next `save` stores it. */
  async announce(intent: string): Promise<void> {
    try {
      if (this.head) this.head = await this.cluster.replace({ ...this.head, data: { ...this.head.data, intent } });
    } catch (error) {
      if (!(error instanceof ApiError) || error.code === 409) throw error;
      this.isChanged = true;
    }
    this.intent = intent;
  }

  /** Fails with 409 if someone else has written the inventory since `load`. */
  async confirm(): Promise<void> {
    if (this.head && !this.isDraft) await refuseIfRewritten(this.cluster, this.head);
  }

  /** Writes the inventory if it has changed. Fails with 409 if someone else has written it since `load`. */
  save(): Promise<void> {
    // Saves are serialised: objects are written concurrently, and each write may need its entry stored.
    const saved = this.saving.then(async () => {
      if (!this.isChanged || this.isDraft) return;
      this.isChanged = false;
      await this.write().catch((error: unknown) => {
        this.isChanged = true;
        throw error;
      });
    });
    this.saving = saved.catch(() => {});
    return saved;
  }

  private async write(): Promise<void> {
    const content: StoredInventory = {
      entries: [...this.entries.values()],
      record: this.stored,
      isRestricted: this.isRestricted,
      knowsHooks: this.knowsHooks,
    };
    const previous = this.head;
    this.head = await writeContent(this.cluster, this, content, previous);
    const chunks = chunksOf(this.head);
    if (chunks.length + chunksOf(previous).length > 0) await deleteChunks(this.cluster, this, chunks);
  }

  /** Forgets every object, and deletes none. */
  async erase(): Promise<void> {
    if (!this.head) return;
    await this.cluster.delete(this.head);
    if (chunksOf(this.head).length > 0) await deleteChunks(this.cluster, this, []);
    this.head = undefined;
  }

  /** Another owner's inventory in the same namespace, loaded. */
  async beside(owner: string): Promise<Inventory> {
    const other = new Inventory(this.cluster, this.namespace, owner);
    await other.load();
    return other;
  }

  /** The other inventories in `namespace` that deploy to the same cluster. */
  async others(namespace = this.namespace): Promise<(StoredInventory & { owner: string })[]> {
    const heads = await listHeads(this.cluster, namespace);
    const others = heads.filter(({ metadata, data }) => metadata.name !== this.name && data?.server === this.server);
    return inParallel(others, async (head) => ({
      ...(await readContent(this.cluster, head)),
      owner: head.data?.owner ?? '',
    }));
  }

  /** Maps each object id to the other owners that list it. */
  async claimsOfOthers(namespace = this.namespace): Promise<Map<string, string[]>> {
    const claims = new Map<string, string[]>();
    for (const { owner, entries, isRestricted } of await this.others(namespace))
      for (const { ref, isDropped, fields, runs } of entries)
        if (!isDropped && (fields || runs?.job || !isRestricted)) remember(claims, idOf(ref), () => []).push(owner);
    return claims;
  }
}
