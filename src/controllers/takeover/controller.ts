import type { Secret } from '../../api/builtin.ts';
import type { Kyma } from '../../api/generated/types.ts';
import { KLM } from '../../api/lifecycle-manager.ts';
import { ANNOTATION } from '../../api/names.ts';
import { isDeleting, keyOf } from '../../api/object.ts';
import { canonicalJson } from '../../base/hash.ts';
import type { Fleet } from '../../fleet/caches.ts';
import { kymaOfSecret } from '../../fleet/runtimes.ts';
import type { Controller, Outcome } from '../../kube/controller.ts';
import { REST } from '../../kube/controller.ts';
import { removeFinalizer } from '../../kube/finalizers.ts';
import { Queue } from '../../kube/queue.ts';
import type { ModuleAccess } from '../../modules/access.ts';
import { isChangingHands, isLabelledTheirs } from '../../release/management.ts';
import { kymaNameOf } from '../../release/manifest.ts';
import { needsAttention, reconcileTakeover } from './reconcile.ts';

const RELEASE_KEY = 'release ';

/** What asks for a transfer, or shows how far it has got. A comparison is out of date once a module has moved on. */
function transferView(kyma: Kyma | undefined): string {
  const { labels, finalizers, annotations = {}, deletionTimestamp } = kyma?.metadata ?? {};
  const asked = [ANNOTATION.management, ANNOTATION.requestedAt, ANNOTATION.approved, ANNOTATION.dryRun];
  const modules = kyma?.status?.modules?.map(({ name, version, state }) => [name, version, state]);
  return canonicalJson([
    labels,
    finalizers,
    deletionTimestamp,
    asked.map((name) => annotations[name]),
    annotations[ANNOTATION.comparison] && modules,
  ]);
}

/** lifecycle-manager holds a deleted mandatory release until it has uninstalled the module, which it no longer will. */
async function freeRelease({ cluster, releases }: Fleet, key: string): Promise<Outcome> {
  const release = releases.store.get(key);
  if (release && isDeleting(release)) await removeFinalizer(cluster, release, KLM.releaseFinalizer);
  return REST;
}

/** Moves Kymas from lifecycle-manager to Sluice and back, as their label asks. */
export function takeoverController(fleet: Fleet, access: ModuleAccess, replacesTheirs: boolean): Controller {
  const queue = new Queue(fleet.clock, { firstMs: 250, maxMs: 2 * 60_000 });
  const deps = { ...fleet, ...access, replacesTheirs };
  function wake(kyma: Kyma | undefined): void {
    // A Kyma that nobody manages goes ahead of thousands that only wait for their turn.
    if (kyma && needsAttention(deps, kyma)) queue.add(keyOf(kyma), isChangingHands(kyma) ? 'change' : 'periodic');
  }
  return {
    name: 'takeover',
    workers: 32,
    queue,
    watch() {
      const named = (name: string): Kyma | undefined => fleet.kymas.store.get(`${fleet.namespace}/${name}`);
      fleet.kymas.store.onChange((before, after) => {
        if (before && (!after || !fleet.shard.has(after))) queue.interrupt(keyOf(before));
        if (transferView(before) !== transferView(after)) wake(after);
      });
      fleet.manifests.store.onChange((before, after) => {
        if (!before && after && isLabelledTheirs(after)) wake(named(kymaNameOf(after)));
      });
      access.runtimes.secrets.store.onChange((before, after) => wake(named(kymaOfSecret((after ?? before) as Secret))));
      fleet.releases.store.onChange((_, after) => {
        if (replacesTheirs && after && isDeleting(after)) queue.add(RELEASE_KEY + keyOf(after));
      });
      return Promise.all([fleet.synced, access.runtimes.secrets.synced]);
    },
    reconcile: (key, signal) =>
      key.startsWith(RELEASE_KEY)
        ? freeRelease(fleet, key.slice(RELEASE_KEY.length))
        : reconcileTakeover({ ...deps, signal }, key),
  };
}
