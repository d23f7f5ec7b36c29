import type { Manifest } from '../../api/generated/types.ts';
import { ANNOTATION, LABEL } from '../../api/names.ts';
import { isDeleting } from '../../api/object.ts';
import type { Context } from '../../kube/context.ts';
import type { Controller } from '../../kube/controller.ts';
import type { Reflector } from '../../kube/reflector.ts';
import { keyOf } from '../../kube/store.ts';
import type { Shard } from '../shard.ts';
import { Contents, type OcmSettings } from './content.ts';
import { reconcileManifest } from './reconcile.ts';
import { kymaOfSecret, Runtimes } from './runtimes.ts';

function trigger(manifest: Manifest | undefined): string | undefined {
  if (!manifest) return undefined;
  const { generation, uid, labels, annotations = {} } = manifest.metadata;
  return `${uid} ${generation} ${isDeleting(manifest)} ${labels?.[LABEL.shard]} ${annotations[ANNOTATION.unmanaged]} ${annotations[ANNOTATION.requestedAt]}`;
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
  const passes = new Map<string, AbortController>();
  context.signal.addEventListener('abort', () => {
    for (const pass of passes.values()) pass.abort();
  });
  return {
    name: 'manifest',
    workers: 32,
    backoff: { firstMs: 250, maxMs: 2 * 60_000 },
    watch(wake) {
      runtimes.probes.wake = wake;
      manifests.store.onChange((before, after) => {
        // Its new shard may already be installing something else.
        if (before && !(after && shard.has(after))) passes.get(keyOf(before))?.abort();
        if (before && !after) runtimes.probes.forget(keyOf(before));
        if (after && trigger(before) !== trigger(after)) wake(keyOf(after));
      });
      runtimes.secrets.store.onChange((before, after) => {
        for (const secret of [before, after])
          for (const manifest of secret ? manifests.store.find(kymaOfSecret(secret)) : []) wake(keyOf(manifest));
      });
      return Promise.all([manifests.synced, runtimes.secrets.synced]);
    },
    reconcile(key) {
      const pass = new AbortController();
      passes.set(key, pass);
      return reconcileManifest(world, key, pass.signal).finally(() => passes.delete(key));
    },
  };
}
