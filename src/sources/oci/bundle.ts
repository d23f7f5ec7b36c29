import pMap from 'p-map';
import { valueAt } from '../../base/fields.ts';
import { LIMITS } from '../../files/limits.ts';
import { type Folder, Tree, withEntries } from '../../files/tree.ts';
import { parseYaml } from '../../files/yaml/parse.ts';
import { type Artifact, fileOf } from '../artifact.ts';
import { OciClient } from './client.ts';
import { atDigest, type ImageOptions, imageDigest, openImage } from './image.ts';
import { PullError } from './invalid-images.ts';
import { parseReference, withoutVersion } from './reference.ts';

const BUNDLE_LABEL = 'dev.carvel.imgpkg.bundle';
const LOCK = '.imgpkg/images.yml';
const MAX_IMAGES = 1000;

/** `imgpkg copy` puts a bundle's images into the bundle's own repository. If all are there, the lock is pointed at them. */
async function relocated(root: Folder, reference: string, options: ImageOptions): Promise<Folder> {
  const file = (await new Tree(root, 'the bundle').find(LOCK))?.entry;
  const bytes = file?.kind === 'file' ? await file.read(LIMITS.fileBytes) : undefined;
  const lock = bytes && parseYaml(bytes).documents[0]?.value;
  const images = valueAt(lock, ['images']);
  if (!Array.isArray(images) || images.length === 0) return root;
  if (images.length > MAX_IMAGES) throw new Error(`${LOCK} lists more images than the limit of ${MAX_IMAGES}`);
  const { registry, repository } = parseReference(reference);
  const [client, digestOf] = [
    new OciClient(registry, options),
    (entry: unknown) => String(valueAt(entry, ['image'])).split('@')[1] ?? '',
  ];
  const areHere = await pMap(images, (entry) => client.has(repository, digestOf(entry)), { concurrency: 8 }).catch(
    (error: Error) => {
      throw new PullError(`${LOCK}: ${error.message}`);
    },
  );
  if (!areHere.every(Boolean)) return root;
  const moved = images.map((entry) => ({ ...entry, image: `${withoutVersion(reference)}@${digestOf(entry)}` }));
  return withEntries(
    root,
    new Map([[LOCK, fileOf(Buffer.from(JSON.stringify({ ...(lock as object), images: moved })))]]),
  );
}

/** An imgpkg bundle: an image with a lock of the images that it refers to. */
export async function pollBundle(reference: string, options: ImageOptions): Promise<Artifact> {
  const digest = await imageDigest(reference, options);
  async function files(): Promise<Folder> {
    const image = await openImage(atDigest(reference, digest), options);
    if (!(BUNDLE_LABEL in image.labels))
      throw new Error('it is a plain image, not an imgpkg bundle: fetch it with image');
    return relocated(await image.files(), reference, options);
  }
  return { digest, files };
}
