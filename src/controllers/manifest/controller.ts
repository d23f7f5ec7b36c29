import type { Manifest } from '../../api/generated/types.ts';
import { ANNOTATION, LABEL } from '../../api/names.ts';
import { isDeleting } from '../../api/object.ts';
import type { Context } from '../../kube/context.ts';
import type { Controller } from '../../kube/controller.ts';
import type { Reflector } from '../../kube/reflector.ts';
import { keyOf } from '../../kube/store.ts';
import { isUnmanaged } from '../../release/manifest.ts';
import type { Shard } from '../shard.ts';
import { Contents, type OcmSettings } from './content.ts';
import { reconcileManifest } from './reconcile.ts';
import { kymaOfSecret, Runtimes } from './runtimes.ts';

function trigger(manifest: Manifest | undefined): string | undefined {
  if (!manifest) return undefined;
  const { generation, uid, labels, annotations = {} } = manifest.metadata;
  return `${uid} ${generation} ${isDeleting(manifest)} ${labels?.[LABEL.shard]} ${isUnmanaged(manifest)} ${annotations[ANNOTATION.requestedAt]}`;
}

/** Installs, upgrades and uninstalls each Manifest's module on its runtime. */
export function manifestController(
  context: Context,
  shard: Shard,
  manifests: Reflector<Manifest>,
  ocm: OcmSettings | undefined,
): Controller {
  const runtimes = new Runtimes(context);
  context.signal.addEventListener('abort', () => runtimes.close());
  const world = { ...context, shard, manifests, runtimes, contents: new Contents(context, ocm) };
  const probes = [runtimes.probes, world.contents.downloads];
  return {
    name: 'manifest',
    workers: 32,
    backoff: { firstMs: 250, maxMs: 2 * 60_000 },
    watch(wake, interrupt) {
      for (const one of probes) one.wake = wake;
      manifests.store.onChange((before, after) => {
        const key = keyOf((after ?? before) as Manifest);
        // Its new shard may already be installing something else, or its uninstall has been called off.
        if (!after || !shard.has(after) || isUnmanaged(before) !== isUnmanaged(after)) interrupt(key);
        if (!after) for (const one of probes) one.forget(key);
        else if (trigger(before) !== trigger(after)) wake(key);
      });
      runtimes.secrets.store.onChange((before, after) => {
        for (const secret of [before, after])
          for (const manifest of secret ? manifests.store.find(kymaOfSecret(secret)) : []) wake(keyOf(manifest));
      });
      return Promise.all([manifests.synced, runtimes.secrets.synced]);
    },
    reconcile: (key, signal) => reconcileManifest(world, key, signal),
  };
}
