import type { Manifest } from '../api/generated/types.ts';
import { ANNOTATION, FINALIZER, LABEL } from '../api/names.ts';
import { isDeleting, refOf } from '../api/object.ts';
import type { Fleet } from '../fleet/caches.ts';
import type { Cluster } from '../kube/cluster.ts';
import { ignoring } from '../kube/errors.ts';
import { operationOf } from '../release/installed.ts';
import { isLabelled } from '../release/management.ts';
import { THEIR_FINALIZERS } from '../release/manifest.ts';
import { timestamp } from '../release/rollout/model.ts';

// lifecycle-manager does nothing at all for a Manifest with its skip label, not even when the Manifest is deleted.

/** Whether someone other than Sluice has stopped lifecycle-manager on this Manifest. */
export function wasSkipped(theirs: Manifest): boolean {
  return isLabelled(theirs, LABEL.skipReconciliation) && !theirs.metadata.annotations?.[ANNOTATION.stopped];
}

export async function stopTheirs(cluster: Cluster, theirs: Manifest): Promise<void> {
  if (isLabelled(theirs, LABEL.skipReconciliation)) return;
  const metadata = { labels: { [LABEL.skipReconciliation]: 'true' }, annotations: { [ANNOTATION.stopped]: 'true' } };
  await cluster.patch(refOf(theirs), { metadata }).catch(ignoring(404));
}

export async function resumeTheirs(cluster: Cluster, theirs: Manifest): Promise<void> {
  if (!theirs.metadata.annotations?.[ANNOTATION.stopped]) return;
  const metadata = { labels: { [LABEL.skipReconciliation]: null }, annotations: { [ANNOTATION.stopped]: null } };
  await cluster.patch(refOf(theirs), { metadata }).catch(ignoring(404));
}

/** Deletes a Manifest of either manager, and leaves its module running. */
export async function discard(cluster: Cluster, manifest: Manifest): Promise<void> {
  const { resourceVersion, finalizers: all = [] } = manifest.metadata;
  const finalizers = all.filter((name) => name !== FINALIZER.uninstall && !THEIR_FINALIZERS.includes(name));
  // Both writes fail if a finalizer has come back meanwhile, which would turn the delete into an uninstall.
  const metadata = { resourceVersion, finalizers, labels: { [LABEL.skipReconciliation]: 'true' } };
  const isBare = finalizers.length === all.length && isLabelled(manifest, LABEL.skipReconciliation);
  const bare = isBare ? manifest : await cluster.patch(refOf(manifest), { metadata }).catch(ignoring(404));
  if (bare && !isDeleting(bare)) await cluster.delete(bare);
}

/** Creates a Manifest of ours for a version that already runs. */
export async function createInstalled(
  { cluster, manifests, clock }: Fleet,
  desired: Manifest,
  earlier: Manifest | undefined,
): Promise<Manifest> {
  const hash = ({ metadata }: Manifest): unknown => metadata.annotations?.[ANNOTATION.hash];
  const kept = earlier && hash(earlier) === hash(desired) && !isDeleting(earlier) ? earlier : undefined;
  if (earlier && !kept) await discard(cluster, earlier);
  const metadata = { ...desired.metadata, finalizers: [FINALIZER.uninstall] };
  const created = kept ?? (await manifests.track(cluster.create({ ...desired, metadata })));
  if (created.status?.lastOperation) return created;
  const lastOperation = {
    operation: operationOf({ installed: desired.spec?.version }),
    lastUpdateTime: timestamp(clock.now()),
  };
  return manifests.track(
    cluster.patch<Manifest>(refOf(created), { status: { state: 'Processing', lastOperation } }, 'status'),
  );
}
