import { gunzipSync, gzipSync } from 'node:zlib';
import { CONFIG_MAP, type ConfigMap } from '../api/builtin.ts';
import { LABEL } from '../api/names.ts';
import { parseOwner } from '../api/owner.ts';
import { checkFormat } from '../base/format.ts';
import { hashOf, sha256 } from '../base/hash.ts';
import { messageOf } from '../base/text.ts';
import { splitForStorage } from '../kube/chunks.ts';
import type { Cluster } from '../kube/cluster.ts';
import type { Context } from '../kube/context.ts';
import { ApiError } from '../kube/errors.ts';

import type { InventoryEntry } from './entry.ts';

// An inventory is gzipped JSON in a ConfigMap, its head. What does not fit goes into further ConfigMaps, named by content
// and written first, so that replacing the head switches to the new inventory atomically.

export interface StoredInventory {
  entries: InventoryEntry[];
  record?: unknown;
  isRestricted?: boolean;
  knowsHooks?: boolean;
}

const FORMAT = '1';
const CHUNK_OF = 'sluice.dev/chunk-of';
const MAX_BYTES = 256 * 2 ** 20;

export const INVENTORIES = `${LABEL.record}=inventory`;

export function listHeads(cluster: Cluster, namespace: string): Promise<ConfigMap[]> {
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

export async function refuseIfRewritten(cluster: Cluster, { metadata }: ConfigMap): Promise<void> {
  const { name, namespace, resourceVersion } = metadata;
  if ((await cluster.getMetadata({ ...CONFIG_MAP, namespace, name }))?.metadata.resourceVersion !== resourceVersion)
    throw new ApiError(409, `someone else has just written inventory ${namespace}/${name}: try again`);
}

export async function readContent(cluster: Cluster, head: ConfigMap): Promise<StoredInventory> {
  const { name, namespace } = head.metadata;
  checkFormat(`inventory ${namespace}/${name}`, head.data?.format, FORMAT);
  const rest = await Promise.all(chunksOf(head).map((chunk) => cluster.get({ ...CONFIG_MAP, namespace, name: chunk })));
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

/** Where one owner's inventory is stored. */
export interface InventoryAddress {
  namespace: string;
  name: string;
  owner: string;
}

/** What a head ConfigMap holds as plain text, so that it can be read and changed without the entries. */
interface Header {
  server?: string;
  intent?: string;
}

function keyOf(owner: string): string {
  return hashOf(owner).slice(0, 10);
}

export function inventoryName(owner: string): string {
  const words = owner.toLowerCase().split('/');
  return `sluice-inventory-${`${words[0]}-${words.at(-1)}`.replace(/[^a-z0-9]/g, '-').slice(0, 150)}-${keyOf(owner)}`;
}

function configMap(namespace: string, name: string, chunk: string, labels: Record<string, string>): ConfigMap {
  return { ...CONFIG_MAP, metadata: { name, namespace, labels }, binaryData: { chunk } };
}

/** Resolves to the new head. Fails with 409 unless `previous` is the head that is stored. */
export async function writeContent(
  cluster: Cluster,
  { namespace, name, owner, server, intent }: InventoryAddress & Header,
  content: StoredInventory,
  previous: ConfigMap | undefined,
): Promise<ConfigMap> {
  const [first = '', ...rest] = splitForStorage(gzipSync(JSON.stringify(content), { level: 1 }));
  const labels = { [LABEL.record]: 'inventory-chunk', [CHUNK_OF]: keyOf(owner) };
  const chunks = rest.map((chunk) => configMap(namespace, `${name}-${sha256(chunk).slice(0, 10)}`, chunk, labels));
  for (const chunk of chunks) await cluster.apply(chunk);
  const names = chunks.map(({ metadata }) => metadata.name);
  const head = {
    ...configMap(namespace, name, first, { [LABEL.record]: 'inventory' }),
    data: { format: FORMAT, owner, chunks: names.join(' '), ...(server && { server }), ...(intent && { intent }) },
  };
  head.metadata.resourceVersion = previous?.metadata.resourceVersion;
  return previous ? cluster.replace(head) : cluster.create(head);
}

export function chunksOf(head: ConfigMap | undefined): string[] {
  return head?.data?.chunks?.split(' ').filter(Boolean) ?? [];
}

export async function deleteChunks(
  cluster: Cluster,
  { namespace, owner }: InventoryAddress,
  keep: string[],
): Promise<void> {
  const scope = { namespace, labelSelector: `${CHUNK_OF}=${keyOf(owner)}`, metadataOnly: true };
  for (const chunk of await cluster.list(CONFIG_MAP, scope))
    if (!keep.includes(chunk.metadata.name)) await cluster.delete(chunk);
}
