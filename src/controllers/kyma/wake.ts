import { currentReady } from '../../api/conditions.ts';
import type { Kyma, Manifest } from '../../api/generated/types.ts';
import { canonicalJson } from '../../api/hash.ts';
import { ANNOTATION } from '../../api/names.ts';
import { isDeleting } from '../../api/object.ts';
import { keyOf } from '../../kube/store.ts';
import { type Audience, hasPinned, releaseAudience, templateAudience } from '../../release/followers.ts';
import { isOurs, kymaNameOf, matchesItsHash } from '../../release/manifest.ts';
import type { KymaWorld } from './world.ts';

/** What a pass reads of a Kyma. Our own writes, to status and finalizers, are not in it. */
function kymaView(kyma: Kyma | undefined): string {
  return kyma ? canonicalJson([kyma.metadata.generation, kyma.metadata.labels, isDeleting(kyma)]) : '';
}

function progressView(manifest: Manifest): string {
  const ready = currentReady(manifest);
  return canonicalJson([ready && manifest.status?.state, ready?.message, isDeleting(manifest)]);
}

function contentView({ metadata }: Manifest): string {
  return canonicalJson([metadata.generation, metadata.labels, metadata.annotations?.[ANNOTATION.hash]]);
}

/** Whether a change to a Manifest is anything but the kyma controller's own write. */
function isNews(before: Manifest | undefined, after: Manifest | undefined): boolean {
  if (!after) return true;
  if (!before) return !isOurs(after);
  if (contentView(before) !== contentView(after)) return !matchesItsHash(after) || isDeleting(after);
  return progressView(before) !== progressView(after);
}

/** Turns each change in the cluster into the keys of the Kymas that it can affect, and no others. */
export function wakeKymas(world: KymaWorld, wake: (key: string) => void): void {
  const { kymas, manifests, releases, templates, namespace } = world;
  function wakeAll(audiences: Audience[]): void {
    for (const audience of audiences) {
      const members =
        'term' in audience
          ? kymas.store.find(audience.term)
          : kymas.store.all().filter((kyma) => !hasPinned(kyma, audience.allFollowing));
      for (const kyma of members) wake(keyOf(kyma));
    }
  }
  kymas.store.onChange((before, after) => {
    if (after && kymaView(before) !== kymaView(after)) wake(keyOf(after));
  });
  releases.store.onChange((before, after) => wakeAll(releaseAudience(before, after)));
  templates.store.onChange((before, after) => {
    wakeAll(templateAudience(before, after, releases.store.find((after ?? before)?.metadata.name ?? '')));
  });
  manifests.store.onChange((before, after) => {
    if (!isNews(before, after)) return;
    for (const manifest of [before, after])
      if (manifest && kymaNameOf(manifest)) wake(`${namespace}/${kymaNameOf(manifest)}`);
  });
}
