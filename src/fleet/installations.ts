import { KYMA, MANIFEST } from '../api/kinds.ts';
import { LABEL } from '../api/names.ts';
import { remember } from '../base/collections.ts';
import { sortedBy } from '../base/text.ts';
import {
  type InstallationQuery,
  installationsOf,
  type Listing,
  type ManifestSummary,
  matcherFor,
  summarise,
} from '../explain/installations.ts';
import type { Cluster } from '../kube/cluster.ts';
import { isManagedBySluice, kymaNameOf } from '../release/manifest.ts';

async function manifestsByKyma(
  cluster: Cluster,
  namespace: string,
  module: string | undefined,
): Promise<Map<string, ManifestSummary[]>> {
  const byKyma = new Map<string, ManifestSummary[]>();
  const labelSelector = module && `${LABEL.moduleName}=${module}`;
  for await (const { items } of cluster.pages(MANIFEST, { namespace, labelSelector }))
    for (const manifest of items.filter(isManagedBySluice))
      remember(byKyma, kymaNameOf(manifest), () => []).push(summarise(manifest));
  return byKyma;
}

/** Searches what the runtimes have, from the control plane alone. `selector` is for the Kymas' labels. */
export async function listInstallations(
  cluster: Cluster,
  { namespace, selector, ...query }: InstallationQuery & { namespace: string; selector?: string },
): Promise<Listing> {
  const matches = matcherFor(query);
  const manifests = await manifestsByKyma(cluster, namespace, query.module);
  const listing: Listing = { kymas: 0, matches: [], unknown: [] };
  for await (const { items } of cluster.pages(KYMA, { namespace, labelSelector: selector })) {
    listing.kymas += items.length;
    const all = items.flatMap((kyma) => installationsOf(kyma, manifests.get(kyma.metadata.name) ?? []));
    for (const one of sortedBy(all, ({ kyma, module }) => `${kyma} ${module}`)) {
      const verdict = matches(one);
      if (verdict === true) listing.matches.push(one);
      else if (verdict) listing.unknown.push({ ...one, doubt: verdict });
    }
  }
  return listing;
}
