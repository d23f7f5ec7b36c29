import type { Kyma, Manifest } from '../../api/generated/types.ts';
import { ANNOTATION, LABEL } from '../../api/names.ts';
import { isDeleting, refOf } from '../../api/object.ts';
import type { Fleet } from '../../fleet/caches.ts';
import { storedAs } from '../../release/annotations.ts';
import { choiceOf, isSelfService, presumedChoice } from '../../release/choice.ts';
import { isLabelled } from '../../release/management.ts';
import { entriesOf, isManagedBySluice } from '../../release/manifest.ts';

/**
 * A Kyma that is replaced or made anew from a file loses its self-service label and its choice at once, which would
 * uninstall the customer's modules. So its Manifests carry the label too, and the choice is restored from them.
 * Resolves to true if it has been, so that the pass must start again.
 */
export async function restoreChoice({ cluster, kymas, manifests }: Fleet, kyma: Kyma): Promise<boolean> {
  const behind = manifests.store
    .find(kyma.metadata.name)
    .filter((manifest) => isManagedBySluice(manifest) && !isDeleting(manifest))
    .filter((manifest) => isLabelled(manifest, LABEL.selfService) !== isSelfService(kyma));
  if (behind.length > 0 && !isSelfService(kyma) && !choiceOf(kyma)) {
    const choice = storedAs({ ...presumedChoice(kyma, entriesOf(behind)), isEnded: true });
    const metadata = { resourceVersion: kyma.metadata.resourceVersion, annotations: { [ANNOTATION.choice]: choice } };
    await kymas.track(cluster.patch<Kyma>(refOf(kyma), { metadata }));
    return true;
  }
  const labels = { [LABEL.selfService]: isSelfService(kyma) ? 'true' : null };
  for (const manifest of behind)
    await manifests.track(cluster.patch<Manifest>(refOf(manifest), { metadata: { labels } }));
  return false;
}
