import type { Manifest } from '../../api/generated/types.ts';
import type { Context } from '../../kube/context.ts';
import type { Controller } from '../../kube/controller.ts';
import type { Reflector } from '../../kube/reflector.ts';
import { reconcileKyma } from './reconcile.ts';
import { wakeKymas } from './wake.ts';
import { kymaWorld } from './world.ts';

/** Gives each Kyma one Manifest for each module, at the version that its channel or pin calls for. */
export function kymaController(context: Context, manifests: Reflector<Manifest>): Controller {
  const world = kymaWorld(context, manifests);
  return {
    name: 'kyma',
    workers: 16,
    backoff: { firstMs: 50, maxMs: 5 * 60_000 },
    watch(wake) {
      wakeKymas(world, wake);
      return Promise.all([world.kymas.synced, world.manifests.synced, world.releases.synced, world.templates.synced]);
    },
    reconcile: (key) => reconcileKyma(world, key),
  };
}
