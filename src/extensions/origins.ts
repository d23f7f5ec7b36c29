import type { Catalog } from '../api/generated/types.ts';
import type { Unstructured } from '../api/object.ts';
import { markOn, parseOwner } from '../api/owner.ts';
import { REPO_LINK } from '../config/payloads.ts';
import type { Context } from '../kube/context.ts';
import { secretsOf } from '../kube/secrets.ts';
import { embeddedObjects } from '../olm/bundle/read.ts';
import type { Bundle } from '../olm/model.ts';
import { packagesIn } from '../olm/stored.ts';
import { loadPayload } from '../records/payloads.ts';
import { storedDigest } from '../release/template.ts';
import { bundleDocuments, renderCatalogImage } from '../render/olm.ts';
import { atDigest, type ImageOptions, imageDigest, openImage } from '../sources/oci/image.ts';
import { pullSecret } from '../sources/oci/pull-secret.ts';
import type { SignIns } from '../sources/oci/sign-ins.ts';
import type { CatalogPackages } from './catalogs.ts';

function pullOptions(
  { cluster, namespace, hosts, signal }: Context,
  { spec }: Catalog,
  signIns: SignIns,
): ImageOptions {
  return {
    hosts,
    signal,
    signIns,
    credentials: spec.secretRef && pullSecret(secretsOf(cluster, namespace), spec.secretRef.name),
  };
}

/** Sync stores a Catalog's payloads in the namespace of its GitSync. */
function storedPayload({ cluster, namespace }: Context, catalog: Catalog, digest?: string): Promise<Unstructured[]> {
  if (!digest) throw new Error('a repo: link works only in a Catalog that sync has applied');
  return loadPayload(cluster, parseOwner(markOn(catalog)).namespace || namespace, digest);
}

async function pullCatalog(reference: string, options: ImageOptions): Promise<CatalogPackages> {
  const image = await openImage(reference, options);
  return { digest: image.digest, packages: await renderCatalogImage(image) };
}

/** A Catalog's content, or nothing if it is still that of the `known` digest. */
export async function fetchCatalog(
  context: Context,
  catalog: Catalog,
  signIns: SignIns,
  known?: string,
): Promise<CatalogPackages | undefined> {
  const { source } = catalog.spec;
  if (!source.startsWith(REPO_LINK)) {
    const options = pullOptions(context, catalog, signIns);
    const digest = await imageDigest(source, options);
    if (digest === known) return undefined;
    return signIns.invalid.unlessKnown(digest, () => pullCatalog(atDigest(source, digest), options));
  }
  const digest = storedDigest(catalog, source) ?? '';
  return known ? undefined : { digest, packages: packagesIn(await storedPayload(context, catalog, digest)) };
}

export interface FetchedBundle {
  /** Not yet rendered. */
  documents: Unstructured[];
  /** The image's digest, if the catalog names the image by a tag. */
  digest?: string;
  /** The tag's current digest, if that differs from the pinned digest. */
  movedTo?: string;
}

export interface BundleRequest {
  /** Stands for everything but the image that decides how the bundle renders. */
  key: string;
  /** The digest to pull, whatever the bundle's tag names by now. */
  pinned?: string;
  signIns: SignIns;
}

async function pullBundle(
  reference: string,
  options: ImageOptions,
  digest: string,
  isPinned: boolean,
): Promise<FetchedBundle> {
  const image = await openImage(atDigest(reference, digest), options);
  const documents = await bundleDocuments(await image.files());
  // The pinned image stays usable even if its tag has been deleted.
  const tagged = isPinned ? await imageDigest(reference, options).catch(() => digest) : digest;
  return {
    documents,
    digest: reference.includes('@') ? undefined : digest,
    movedTo: tagged === digest ? undefined : tagged,
  };
}

/** Fetches a bundle and renders it. An image that failed for this `key` is not pulled again until its digest changes. */
export async function withBundle<T>(
  context: Context,
  catalog: Catalog,
  bundle: Bundle,
  { key, pinned, signIns }: BundleRequest,
  render: (fetched: FetchedBundle) => Promise<T>,
): Promise<T> {
  const { objects, payload, image = '' } = bundle;
  if (objects?.length) return render({ documents: embeddedObjects(objects) });
  if (image.startsWith(REPO_LINK)) return render({ documents: await storedPayload(context, catalog, payload) });
  const options = pullOptions(context, catalog, signIns);
  const digest = pinned ?? (await imageDigest(image, options));
  return signIns.invalid.unlessKnown(`${key} ${digest}`, async () =>
    render(await pullBundle(image, options, digest, pinned !== undefined)),
  );
}
