import { SECRET, sameKind } from '../api/builtin.ts';
import { CATALOG, KYMA, MANIFEST, ROLLOUT, TEMPLATE } from '../api/kinds.ts';
import { ANNOTATION } from '../api/names.ts';
import type { ObjectRef } from '../api/object.ts';
import { Usage } from '../checks/holds.ts';
import { templateOf } from '../fleet/state.ts';
import type { Cluster } from '../kube/cluster.ts';
import { packagesIn } from '../olm/stored.ts';
import { loadPayload, payloadPrefix } from '../records/payloads.ts';

export function namespacesOf(refs: ObjectRef[]): Set<string | undefined> {
  return new Set(refs.map(({ namespace }) => namespace));
}

async function addTemplateUse(usage: Usage, cluster: Cluster, namespace: string | undefined): Promise<void> {
  if (await cluster.discovery.find(ROLLOUT))
    for (const rollout of await cluster.list(ROLLOUT, { namespace })) usage.addRollout(rollout);
  for await (const { items } of cluster.pages(MANIFEST, { namespace })) {
    for (const manifest of items) usage.addInstalled(namespace, templateOf(manifest));
  }
}

/** What the fleet uses of these releases and templates, read from the server and not from a cache. */
export async function readUsage(cluster: Cluster, refs: ObjectRef[]): Promise<Usage> {
  const usage = new Usage();
  for (const namespace of namespacesOf(refs)) {
    for await (const { items } of cluster.pages(KYMA, { namespace })) for (const kyma of items) usage.addKyma(kyma);
  }
  for (const namespace of namespacesOf(refs.filter((ref) => sameKind(ref, TEMPLATE))))
    await addTemplateUse(usage, cluster, namespace);
  return usage;
}

type Stays = (owner: ObjectRef) => boolean;

function digestsIn(text = ''): string[] {
  return text.match(/sha256:\w+/g) ?? [];
}

/** The digests of the Catalogs that stay and are stored in this namespace, and those of their bundles. */
async function catalogDigests(cluster: Cluster, namespace: string, stays: Stays): Promise<string[]> {
  const catalogs = (await cluster.discovery.find(CATALOG)) ? await cluster.list(CATALOG, { metadataOnly: true }) : [];
  const own = catalogs
    .filter(({ metadata }) => stays({ ...CATALOG, name: metadata.name }))
    .flatMap(({ metadata }) => digestsIn(metadata.annotations?.[ANNOTATION.payloads]));
  const ofBundles: string[][] = [];
  for (const digest of own) {
    if (!(await cluster.get({ ...SECRET, namespace, name: `${payloadPrefix(digest)}0` }))) continue;
    const packages = packagesIn(await loadPayload(cluster, namespace, digest));
    ofBundles.push(packages.flatMap(({ bundles }) => bundles.flatMap(({ payload }) => payload ?? [])));
  }
  return [...own, ...ofBundles.flat()];
}

/** Tells which of these payload Secrets a Manifest, or a template or Catalog that `stays`, still names. */
export async function readPayloadUse(
  cluster: Cluster,
  payloads: ObjectRef[],
  stays: Stays,
): Promise<(payload: ObjectRef) => boolean> {
  const used = new Set<string>();
  const unsure = new Set<string | undefined>();
  for (const namespace of namespacesOf(payloads)) {
    const add = (text?: string): void => {
      for (const digest of digestsIn(text)) used.add(`${namespace} ${payloadPrefix(digest)}`);
    };
    // Any payload here could be a bundle of a catalog that cannot be read.
    const ofCatalogs = await catalogDigests(cluster, namespace ?? '', stays).catch(() => undefined);
    if (ofCatalogs) ofCatalogs.forEach(add);
    else unsure.add(namespace);
    for await (const { items } of cluster.pages(MANIFEST, { namespace }))
      for (const { spec } of items) add(JSON.stringify(spec?.install.source));
    for (const { metadata } of await cluster.list(TEMPLATE, { namespace, metadataOnly: true })) {
      if (stays({ ...TEMPLATE, namespace, name: metadata.name })) add(metadata.annotations?.[ANNOTATION.payloads]);
    }
  }
  return ({ namespace, name }) => unsure.has(namespace) || used.has(`${namespace} ${name.replace(/\d+$/, '')}`);
}
