import { isRecord, valueAt } from '../../base/fields.ts';
import { messageOf } from '../../base/text.ts';
import type { Folder } from '../../files/tree.ts';
import type { HostPolicy } from '../../net/hosts.ts';
import type { Artifact } from '../artifact.ts';
import { Budget, type TarLimits } from '../tar/budget.ts';
import { MemoryFolder } from '../tar/memory-folder.ts';
import { readTar } from '../tar/read.ts';
import { OciClient } from './client.ts';
import { PullError } from './invalid-images.ts';
import { digestAt, jsonObject } from './json.ts';
import { applyLayer, bearsOn } from './layers.ts';
import type { RegistryCredentials } from './pull-secret.ts';
import { parseReference } from './reference.ts';
import { SignIns } from './sign-ins.ts';

export interface ImageOptions {
  hosts: HostPolicy;
  signal: AbortSignal;
  credentials?: RegistryCredentials;
  signIns?: SignIns;
}

/** An image. Its digest is that of the manifest or index that the reference names. */
export interface Image extends Artifact {
  labels: Record<string, string>;
  /** Pulls the layers. With `under`, keeps only that folder's files (still at their full paths). */
  files(under?: string): Promise<Folder>;
}

const MIB = 2 ** 20;
/** A catalog's image holds a base system, a server and its cache beside the few folders that are kept. */
const IMAGE_LIMITS: TarLimits = {
  expandedBytes: 8192 * MIB,
  entries: 1_000_000,
  keptBytes: 512 * MIB,
  keptEntries: 100_000,
};
const LAYER = { maxBytes: 2048 * MIB, timeoutMs: 600_000 };
const CONFIG_BYTES = 4 * MIB;
const MAX_LAYERS = 128;
const MAX_INDEX_DEPTH = 4;

class InvalidLayerError extends Error {}

function asPullError(error: unknown): never {
  throw new PullError(messageOf(error));
}

function isAttestation(entry: unknown): boolean {
  const type = valueAt(entry, ['annotations', 'vnd.docker.reference.type']);
  return type === 'attestation-manifest' || valueAt(entry, ['platform', 'os']) === 'unknown';
}

function pickImage(entries: unknown[]): string {
  const images = entries.filter((entry) => !isAttestation(entry));
  if (images.length === 0) throw new Error('the index lists no image');
  const usual = images.find(
    (entry) =>
      valueAt(entry, ['platform', 'os']) === 'linux' && valueAt(entry, ['platform', 'architecture']) === 'amd64',
  );
  return digestAt(usual ?? images[0], ['digest'], 'an entry of the index');
}

async function labelsOf(client: OciClient, repository: string, manifest: unknown): Promise<Record<string, string>> {
  // The config of an artifact that is no container image need not be JSON.
  if (!/\.image\.(config\.)?v1\+json$/.test(String(valueAt(manifest, ['config', 'mediaType'])))) return {};
  const blob = await client
    .blob(repository, digestAt(manifest, ['config', 'digest'], 'the manifest'), CONFIG_BYTES)
    .catch(asPullError);
  const labels = valueAt(jsonObject(blob, "the image's config"), ['config', 'Labels']);
  return Object.fromEntries(Object.entries(isRecord(labels) ? labels : {}).map(([key, text]) => [key, String(text)]));
}

function layersOf({ layers }: Record<string, unknown>): string[] {
  if (!Array.isArray(layers)) throw new Error('the manifest lists no layers: it is no OCI or Docker schema 2 image');
  if (layers.length > MAX_LAYERS) throw new Error(`the image has more layers than the limit of ${MAX_LAYERS}`);
  return layers.map((layer) => digestAt(layer, ['digest'], 'a layer'));
}

async function pullFiles(client: OciClient, repository: string, layers: string[], under: string): Promise<Folder> {
  const budget = new Budget('the image', IMAGE_LIMITS);
  const files = new MemoryFolder(budget);
  async function read(chunks: AsyncIterable<Buffer>): Promise<void> {
    const members = await readTar(chunks, { budget, isBlob: true, keep: bearsOn(under) });
    if (!members) throw new Error('it is neither a tar nor a tar.gz');
    applyLayer(files, members);
  }
  function blame(error: unknown): never {
    // Only the connection's errors have a code.
    throw valueAt(error, ['code']) ? error : new InvalidLayerError(messageOf(error));
  }
  for (const digest of layers)
    await client
      .streamBlob(repository, digest, LAYER, (chunks) => read(chunks).catch(blame))
      .catch((error: unknown) => {
        const message = `layer ${digest.slice(0, 19)}: ${messageOf(error)}`;
        throw error instanceof InvalidLayerError ? new Error(message) : new PullError(message);
      });
  return files.folder;
}

/** One HEAD request, for polling. `reference`: [oci://]HOST/NAME[:TAG][@DIGEST], and Docker's short names. */
export async function imageDigest(reference: string, options: ImageOptions): Promise<string> {
  const { registry, repository, version } = parseReference(reference);
  return new OciClient(registry, options).resolve(repository, version);
}

export function listTags(reference: string, options: ImageOptions): Promise<string[]> {
  const { registry, repository } = parseReference(reference);
  return new OciClient(registry, options).tags(repository);
}

export function atDigest(reference: string, digest: string): string {
  return `${reference.trim().replace(/@.*/, '')}@${digest}`;
}

/** Asks only for the digest. The files are those of that digest, even if the tag moves before they are read. */
export async function pollImage(
  reference: string,
  { signIns = new SignIns(), ...rest }: ImageOptions,
): Promise<Artifact> {
  const options = { ...rest, signIns };
  const digest = await imageDigest(reference, options);
  return { digest, files: async () => (await openImage(atDigest(reference, digest), options)).files() };
}

/** Reads the manifest and the config, and no layer yet. */
export async function openImage(reference: string, options: ImageOptions): Promise<Image> {
  const { registry, repository, version } = parseReference(reference);
  const client = new OciClient(registry, options);
  let { digest, document } = await client.manifest(repository, version).catch(asPullError);
  for (let depth = 0; Array.isArray(document.manifests); depth++) {
    if (depth === MAX_INDEX_DEPTH) throw new Error(`its indexes nest deeper than the limit of ${MAX_INDEX_DEPTH}`);
    ({ document } = await client.manifest(repository, pickImage(document.manifests)).catch(asPullError));
  }
  const layers = layersOf(document);
  return {
    digest,
    labels: await labelsOf(client, repository, document),
    files: (under = '') => pullFiles(client, repository, layers, under),
  };
}
