import { KYMA, MANIFEST } from '../api/kinds.ts';
import { LABEL } from '../api/names.ts';
import { remember } from '../base/collections.ts';
import { sortedBy } from '../base/text.ts';
import {
  type Installation,
  type InstallationQuery,
  installationsOf,
  type Listing,
  type ManifestSummary,
  matcherFor,
  summarise,
} from '../explain/installations.ts';
import type { Cluster } from '../kube/cluster.ts';
import { kymaNameOf } from '../release/manifest.ts';

async function manifestsByKyma(
  cluster: Cluster,
  namespace: string,
  module: string | undefined,
): Promise<Map<string, ManifestSummary[]>> {
  const byKyma = new Map<string, ManifestSummary[]>();
  const labelSelector = module && `${LABEL.moduleName}=${module}`;
  for await (const { items } of cluster.pages(MANIFEST, { namespace, labelSelector }))
    for (const manifest of items) remember(byKyma, kymaNameOf(manifest), () => []).push(summarise(manifest));
  return byKyma;
}

/** Searches what the runtimes have, from the control plane alone. `selector` is for the Kymas' labels. */
export async function listInstallations(
  cluster: Cluster,
  { namespace, selector, ...query }: InstallationQuery & { namespace: string; selector?: string },
): Promise<Listing> {
  const matches = matcherFor(query);
  const manifests = await manifestsByKyma(cluster, namespace, query.module);
  const listing: Listing = { kymas: 0, modules: [], matches: [], unknown: [] };
  const modules = new Set<string>();
  function search(installations: Installation[]): void {
    for (const one of sortedBy(installations, ({ kyma, module }) => `${kyma} ${module}`)) {
      modules.add(one.module);
      const verdict = matches(one);
      if (verdict === true) listing.matches.push(one);
      else if (verdict) listing.unknown.push({ ...one, doubt: verdict });
    }
  }
  for await (const { items } of cluster.pages(KYMA, { namespace, labelSelector: selector })) {
    listing.kymas += items.length;
    search(items.flatMap((kyma) => installationsOf(kyma, manifests.get(kyma.metadata.name) ?? [])));
    for (const { metadata } of items) manifests.delete(metadata.name);
  }
  // A Kyma that was deleted with `--cascade=orphan` leaves its Manifests, and its modules keep running.
  if (!selector) search([...manifests].flatMap(([kyma, left]) => left.map(({ module }) => ({ kyma, ...module }))));
  return { ...listing, modules: [...modules].sort() };
}
