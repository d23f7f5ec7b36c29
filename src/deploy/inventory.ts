import { gunzipSync, gzipSync } from 'node:zlib';
import { CONFIG_MAP, type ConfigMap } from '../api/builtin.ts';
import { LABEL } from '../api/names.ts';
import type { KubeObject } from '../api/object.ts';
import { idOf, type ObjectRef, refOf } from '../api/object.ts';
import { markOn, parseOwner } from '../api/owner.ts';
import { remember } from '../base/collections.ts';
import { checkFormat } from '../base/format.ts';
import { hashOf, sha256 } from '../base/hash.ts';
import { messageOf } from '../base/text.ts';
import type { HealthRules } from '../health/rules.ts';
import { splitForStorage } from '../kube/chunks.ts';
import type { Cluster } from '../kube/cluster.ts';
import type { Context } from '../kube/context.ts';
import { ApiError } from '../kube/errors.ts';
import type { Phase } from '../marks/hooks.ts';
import { inParallel } from './model.ts';

/** A run of a Job or hook. `skipped`: this content does not trigger the hook. `started`: nobody awaits the result. */
export interface Run {
  /** Identifies the content that the run is for. */
  key: string;
  state: 'due' | 'started' | 'running' | 'succeeded' | 'failed' | 'skipped';
  /** The key of the earlier content that the run began for, if the content has changed since. */
  startedFor?: string;
  /** The installed content still needs this run, so a revert to that content does not skip it. */
  isOwed?: true;
  /** The hook's hash when the run succeeded. */
  hash?: string;
  /** The `contentOf` a hook Job that has succeeded, in case it becomes an ordinary Job. */
  content?: string;
  /** Tells a retry from the first run. */
  attempt?: string;
  message?: string;
  /** The value of the retry request when the run failed. */
  request?: string;
}

/** A field that another manager has changed, and how often it has been put back. */
export interface FieldConflict {
  field: string;
  manager: string;
  repairs: number;
  at: number;
}

export interface InventoryEntry {
  ref: ObjectRef;
  /** The fingerprint of our managed fields after the last apply. Absent until an apply is known to have succeeded. */
  fields?: string;
  /** The hash of the content that was last written. */
  hash?: string;
  memo?: unknown;
  /** From the declared content, since whoever owns the cluster can edit the live object's annotations. */
  health?: HealthRules;
  /** No longer declared, and not yet deleted. */
  isDropped?: true;
  /** Added since the inventory last had nothing to prune, so it is no evidence that older objects are still wanted. */
  isNew?: true;
  /** The object's previous owner, if of another kind. That owner's inventory may be where this owner cannot read it. */
  takenFrom?: string;
  /** The entry comes from another deployer's inventory, so the object counts as ours before it has our mark. */
  isInherited?: true;
  /** The keep mark in the object's last declaration. */
  keepMark?: string;
  /** Its last declaration allowed a delete that loses data. */
  isMeantToGo?: true;
  /** The object is a hook or is never applied. */
  isPassive?: true;
  /** An autoscaler sets the replica count. The autoscaler can be deleted without any change to this object. */
  isAutoscaled?: true;
  contest?: FieldConflict;
  /** Of an ordinary Job, or of a hook in each of its phases. */
  runs?: Partial<Record<'job' | Phase, Run>>;
  /** For a hook: the name and content key of its `Scope` at the last complete apply. */
  installed?: { name: string; key: string };
  /** A replacement that had to be undone, and is not tried again for the same `key`. */
  refusedReplacement?: { key: string; message: string };
  /** A hook or Job whose delete policy or TTL has yet to be carried out. */
  needsCleanup?: true;
  /** The key of the hold on its delete that a person has released. A delete can take many passes. */
  approved?: string;
  /** When the object's delete began to wait for other objects to go. */
  blockedSince?: number;
}

interface StoredInventory {
  entries: InventoryEntry[];
  record?: unknown;
  isRestricted?: boolean;
  knowsHooks?: boolean;
}

const FORMAT = '1';
const CHUNK_OF = 'sluice.dev/chunk-of';
const MAX_BYTES = 256 * 2 ** 20;

export const INVENTORIES = `${LABEL.record}=inventory`;

function listHeads(cluster: Cluster, namespace: string): Promise<ConfigMap[]> {
  return cluster.list(CONFIG_MAP, { namespace, labelSelector: INVENTORIES });
}

/** The keys of the owners of this kind that have an inventory. Some may have been deleted while no agent ran. */
export async function inventoryOwners({ cluster, namespace, log }: Context, kind: string): Promise<string[]> {
  const heads = await listHeads(cluster, namespace).catch((error: unknown) =>
    log.warn({ error: messageOf(error) }, 'cannot list inventories'),
  );
  return (heads ?? [])
    .map(({ data }) => parseOwner(data?.owner))
    .filter((owner) => owner.kind === kind)
    .map((owner) => `${owner.namespace}/${owner.name}`);
}

async function refuseIfRewritten(cluster: Cluster, { metadata }: ConfigMap): Promise<void> {
  const { name, namespace, resourceVersion } = metadata;
  if ((await cluster.getMetadata({ ...CONFIG_MAP, namespace, name }))?.metadata.resourceVersion !== resourceVersion)
    throw new ApiError(409, `someone else has just written inventory ${namespace}/${name}: try again`);
}

async function readContent(cluster: Cluster, head: ConfigMap): Promise<StoredInventory> {
  const { name, namespace } = head.metadata;
  const { format, chunks = '' } = head.data ?? {};
  checkFormat(`inventory ${namespace}/${name}`, format, FORMAT);
  const names = chunks.split(' ').filter(Boolean);
  const rest = await Promise.all(names.map((chunk) => cluster.get({ ...CONFIG_MAP, namespace, name: chunk })));
  if (rest.includes(undefined)) await refuseIfRewritten(cluster, head);
  try {
    const bytes = Buffer.concat([head, ...rest].map((part) => Buffer.from(part?.binaryData?.chunk ?? '', 'base64')));
    return JSON.parse(gunzipSync(bytes, { maxOutputLength: MAX_BYTES }).toString());
  } catch (error) {
    throw new Error(
      `inventory ${namespace}/${name} is damaged (${messageOf(error)}): delete that ConfigMap to start a new one, which deletes no object`,
    );
  }
}

/**
 * What one owner has put in a cluster: gzipped JSON in a ConfigMap. What does not fit goes into further ConfigMaps,
 * named by content and written first, so that replacing the head ConfigMap switches to the new inventory atomically.
 */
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
  private readonly key: string;
  readonly name: string;

  /** `owner` is the mark on the objects, such as `GitSync/kcp-system/default`. */
  constructor(
    private readonly cluster: Cluster,
    readonly namespace: string,
    readonly owner: string,
  ) {
    this.key = hashOf(owner).slice(0, 10);
    const words = owner.toLowerCase().split('/');
    this.name = `sluice-inventory-${`${words[0]}-${words.at(-1)}`.replace(/[^a-z0-9]/g, '-').slice(0, 150)}-${this.key}`;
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
    const [first = '', ...rest] = splitForStorage(gzipSync(JSON.stringify(content), { level: 1 }));
    const chunks = rest.map((chunk) =>
      this.configMap(`${this.name}-${sha256(chunk).slice(0, 10)}`, chunk, {
        [LABEL.record]: 'inventory-chunk',
        [CHUNK_OF]: this.key,
      }),
    );
    for (const chunk of chunks) await this.cluster.apply(chunk);
    const names = chunks.map(({ metadata }) => metadata.name);
    const hadChunks = Boolean(this.head?.data?.chunks);
    const head = {
      ...this.configMap(this.name, first, { [LABEL.record]: 'inventory' }),
      data: {
        format: FORMAT,
        owner: this.owner,
        chunks: names.join(' '),
        ...(this.server && { server: this.server }),
        ...(this.intent && { intent: this.intent }),
      },
    };
    head.metadata.resourceVersion = this.head?.metadata.resourceVersion;
    this.head = await (this.head ? this.cluster.replace(head) : this.cluster.create(head));
    if (hadChunks || names.length > 0) await this.deleteChunks(names);
  }

  /** Forgets every object, and deletes none. */
  async erase(): Promise<void> {
    if (!this.head) return;
    await this.cluster.delete(this.head);
    if (this.head.data?.chunks) await this.deleteChunks([]);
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

  private configMap(name: string, chunk: string, labels: Record<string, string>): ConfigMap {
    return { ...CONFIG_MAP, metadata: { name, namespace: this.namespace, labels }, binaryData: { chunk } };
  }

  private async deleteChunks(keep: string[]): Promise<void> {
    const chunks = await this.cluster.list(CONFIG_MAP, {
      namespace: this.namespace,
      labelSelector: `${CHUNK_OF}=${this.key}`,
      metadataOnly: true,
    });
    for (const chunk of chunks) if (!keep.includes(chunk.metadata.name)) await this.cluster.delete(chunk);
  }
}
