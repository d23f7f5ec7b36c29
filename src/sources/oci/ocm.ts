import { valueAt } from '../../base/fields.ts';
import { count, cut, listSome } from '../../base/text.ts';
import { LIMITS } from '../../files/limits.ts';
import { parseYaml } from '../../files/yaml/parse.ts';
import { expand, filesOf } from '../archive.ts';
import type { Artifact } from '../artifact.ts';
import { folderOf } from '../artifact.ts';
import { isTar } from '../tar/format.ts';
import type { OciClient } from './client.ts';
import { digestOf } from './digest.ts';
import { digestAt, jsonObject } from './json.ts';

const CONFIG_BYTES = 2 ** 20;
const DESCRIPTOR_FILE = 'component-descriptor.yaml';
const RESOURCE = 'raw-manifest';

/** The layer is a tar or, from some publishers, the descriptor itself. */
async function descriptorIn(layer: Buffer): Promise<unknown> {
  const plain = expand(layer, LIMITS.fileBytes);
  const bytes = isTar(plain) ? (await filesOf(plain)).find(({ path }) => path === DESCRIPTOR_FILE)?.bytes : plain;
  if (!bytes) throw new Error(`the descriptor layer holds no ${DESCRIPTOR_FILE}`);
  const { documents, problems } = parseYaml(bytes);
  if (problems[0]) throw new Error(`the component descriptor is not valid: ${problems[0].message}`);
  return documents[0]?.value;
}

function resourcesOf(descriptor: unknown): unknown[] {
  // Schema v2, or else v3.
  const resources = valueAt(descriptor, ['component', 'resources']) ?? valueAt(descriptor, ['spec', 'resources']);
  return Array.isArray(resources) ? resources : [];
}

/** Where the component's images are. A transfer to a mirror rewrites these references. */
function imagesIn(descriptor: unknown): string[] {
  return resourcesOf(descriptor).flatMap((resource) => {
    const [type, image] = ['type', 'imageReference'].map((field) => valueAt(resource, ['access', field]));
    return type === 'ociArtifact' && typeof image === 'string' && image ? [image] : [];
  });
}

function rawManifestIn(descriptor: unknown): unknown {
  const named = resourcesOf(descriptor).filter((resource) => valueAt(resource, ['name']) === RESOURCE);
  if (named.length !== 1)
    throw new Error(`the component has ${count(named.length, 'resource')} named ${RESOURCE}, and needs one`);
  return named[0];
}

/** The digest of the blob that holds a component's objects. */
export function rawManifestDigest(descriptor: unknown): string {
  return digestAt(rawManifestIn(descriptor), ['access', 'localReference'], `the resource ${RESOURCE}`);
}

/** What a component's descriptor says beyond its objects. */
export interface ComponentFacts {
  images: string[];
  /** Of the blob that holds the objects. */
  mediaType: unknown;
}

async function onlyFile(blob: Buffer): Promise<Buffer> {
  const plain = expand(blob, LIMITS.fileBytes);
  if (!isTar(plain)) return plain;
  const files = await filesOf(plain);
  if (files[0] && files.length === 1) return files[0].bytes;
  const names = listSome(files.map(({ path }) => cut(path, 100)));
  throw new Error(`${RESOURCE} must be a tar of one file, and holds ${names || 'none'}`);
}

async function componentManifest(client: OciClient, repository: string, version: string): Promise<unknown> {
  // A tag cannot hold a plus sign, and this is OCM's spelling of one.
  const { document } = await client.manifest(repository, version.replaceAll('+', '.build-'));
  if (!document.manifests) return document;
  // A component that embeds images is an index, in which its own manifest comes first.
  return (await client.manifest(repository, digestAt(document, ['manifests', 0, 'digest'], 'the index'))).document;
}

/** The resource `raw-manifest` of a component version. Its digest is that of the blob that it came in. */
export async function openComponent(
  client: OciClient,
  component: string,
  version: string,
): Promise<Artifact & ComponentFacts> {
  const repository = `component-descriptors/${component}`;
  const document = await componentManifest(client, repository, version);
  const configBlob = await client.blob(
    repository,
    digestAt(document, ['config', 'digest'], 'the manifest'),
    CONFIG_BYTES,
  );
  const config = jsonObject(configBlob, 'the config blob');
  const layer = digestAt(config, ['componentDescriptorLayer', 'digest'], 'it is not an OCM component: its config');
  const descriptor = await descriptorIn(await client.blob(repository, layer, LIMITS.fileBytes));
  const blob = await client.blob(repository, rawManifestDigest(descriptor), LIMITS.fileBytes);
  return {
    digest: digestOf(blob),
    images: imagesIn(descriptor),
    mediaType: valueAt(rawManifestIn(descriptor), ['access', 'mediaType']),
    files: async () => folderOf([[`${RESOURCE}.yaml`, await onlyFile(blob)]]),
  };
}
