import type { Kyma, Manifest } from '../../api/generated/types.ts';
import { ANNOTATION, FINALIZER, LABEL } from '../../api/names.ts';
import { isDeleting, refOf } from '../../api/object.ts';
import { messageOf } from '../../api/text.ts';
import { ApiError } from '../../kube/errors.ts';
import { hasFinalizer } from '../../kube/finalizers.ts';
import {
  desiredManifest,
  isOurs,
  isRemote,
  matchesItsHash,
  moduleNameOf,
  updatedManifest,
} from '../../release/manifest.ts';
import type { Decision } from '../../release/resolve.ts';
import type { KymaWorld } from './world.ts';

/** One module after its decision has been carried out, as far as it could be. */
export interface Converged {
  decision: Decision;
  manifest?: Manifest;
  /** Why it could not be. */
  failure?: { reason: string; message: string };
}

async function write(world: KymaWorld, desired: Manifest, current: Manifest | undefined): Promise<Manifest> {
  // Both verbs fail on a stale cache, so no version is ever written past the downgrade guard.
  if (!current) return world.manifests.track(world.cluster.create(desired));
  const updated = isDeleting(current) ? undefined : updatedManifest(current, desired);
  return updated ? world.manifests.track(world.cluster.replace(updated)) : current;
}

async function remove(world: KymaWorld, manifest: Manifest, isUnmanaged: boolean): Promise<Manifest> {
  const needsMark = isUnmanaged && !manifest.metadata.annotations?.[ANNOTATION.unmanaged];
  const mark = { metadata: { annotations: { [ANNOTATION.unmanaged]: 'true' } } };
  const marked = needsMark
    ? await world.manifests.track(world.cluster.patch<Manifest>(refOf(manifest), mark))
    : manifest;
  if (!isDeleting(marked)) await world.cluster.delete(marked);
  return marked;
}

async function act(
  world: KymaWorld,
  kyma: Kyma,
  decision: Decision,
  current: Manifest | undefined,
): Promise<Manifest | undefined> {
  if (decision.action === 'set') return write(world, desiredManifest(kyma, decision), current);
  return current && decision.action !== 'hold' ? remove(world, current, decision.action === 'unmanage') : current;
}

function whyNotWritten(kyma: Kyma, manifests: Manifest[]): Converged['failure'] {
  const foreign = manifests.find((manifest) => !isOurs(manifest));
  if (foreign) {
    const message = `Manifest ${foreign.metadata.name} was not made by Sluice, which neither changes it nor installs beside it`;
    return { reason: 'ForeignManifest', message };
  }
  const isInstalledElsewhere = (manifest: Manifest): boolean =>
    hasFinalizer(manifest, FINALIZER.uninstall) && matchesItsHash(manifest) && manifest.spec?.remote !== isRemote(kyma);
  const message = `it is installed where label ${LABEL.runtime} no longer points: put the label back, or take the module out and add it again`;
  return manifests.some(isInstalledElsewhere) ? { reason: 'RuntimeChanged', message } : undefined;
}

/** Carries out one decision. `manifests` are all that carry the Kyma's name, whoever made them. */
export async function converge(
  world: KymaWorld,
  kyma: Kyma,
  decision: Decision,
  manifests: Manifest[],
): Promise<Converged> {
  const candidates = manifests.filter((manifest) => moduleNameOf(manifest) === decision.module);
  const current = candidates.find(isOurs);
  const failure = decision.action === 'set' ? whyNotWritten(kyma, candidates) : undefined;
  if (failure) return { decision, manifest: current, failure };
  try {
    return { decision, manifest: await act(world, kyma, decision, current) };
  } catch (error) {
    if (!(error instanceof ApiError) || error.code === 409) throw error;
    return {
      decision,
      manifest: current,
      failure: { reason: 'ManifestRejected', message: `cannot write its Manifest: ${messageOf(error)}` },
    };
  }
}
