import type { Kyma, Manifest } from '../../api/generated/types.ts';
import { KYMA, MANIFEST } from '../../api/kinds.ts';
import { LABEL } from '../../api/names.ts';
import { isDeleting, refOf } from '../../api/object.ts';
import type { Fleet } from '../../fleet/caches.ts';
import { ignoring } from '../../kube/errors.ts';
import { isSelected } from '../../release/lookup.ts';
import { isManagedBySluice, moduleNameOf } from '../../release/manifest.ts';
import { isRetired } from '../../release/resolve.ts';

/** Whether the Kyma may have come from another shard, with Manifests that are still labelled for that one. */
export function mayHaveMovedShard({ shard, manifests, catalogue }: Fleet, kyma: Kyma): boolean {
  const known = manifests.store.find(kyma.metadata.name);
  if (known.some((manifest) => isManagedBySluice(manifest) && !shard.has(manifest))) return true;
  const lacks = (module: string): boolean => !known.some((manifest) => moduleNameOf(manifest) === module);
  if (isDeleting(kyma) || kyma.status?.modules?.some(({ name, manifest }) => manifest && lacks(name)))
    return !shard.seesAll;
  // The default shard skips the list on a first install: if the Manifest exists elsewhere, the create fails.
  const wanted = [
    ...(kyma.spec?.modules ?? []).filter(({ managed }) => managed !== false).map(({ name }) => name),
    ...catalogue
      .mandatoryReleases()
      .filter((release) => isSelected(kyma, release) && !isRetired(release))
      .map(({ metadata }) => metadata.name),
  ];
  return shard.name !== undefined && wanted.some(lacks);
}

/**
 * Relabels a Kyma's Manifests into this shard, or each module would look like a first install and skip every guard.
 * Resolves to the Manifests that Sluice did not make, which the cache may lack, or to undefined if the Kyma has left.
 */
export async function gather(
  { cluster, namespace, shard, manifests }: Fleet,
  kyma: Kyma,
): Promise<Manifest[] | undefined> {
  const { name } = kyma.metadata;
  const live = await cluster.list(MANIFEST, { namespace, labelSelector: `${LABEL.kymaName}=${name}` });
  const elsewhere = live.filter((manifest) => isManagedBySluice(manifest) && !shard.has(manifest));
  if (elsewhere.length > 0) {
    const now = await cluster.getMetadata({ ...KYMA, namespace, name });
    if (!now || !shard.has(now)) return undefined;
  }
  for (const manifest of live.filter(isManagedBySluice)) {
    const metadata = {
      resourceVersion: manifest.metadata.resourceVersion,
      labels: { [LABEL.shard]: shard.name ?? null },
    };
    const ours = elsewhere.includes(manifest)
      ? cluster.patch<Manifest>(refOf(manifest), { metadata })
      : Promise.resolve(manifest);
    await manifests.track(ours).catch(ignoring(404));
  }
  return live.filter((manifest) => !isManagedBySluice(manifest));
}
