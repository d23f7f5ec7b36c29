import type { Manifest } from '../api/generated/types.ts';
import { MANIFEST } from '../api/kinds.ts';
import { kymaController } from '../controllers/kyma/controller.ts';
import { manifestController } from '../controllers/manifest/controller.ts';
import { SyncController } from '../controllers/sync/controller.ts';
import { type Context, startCache } from '../kube/context.ts';
import type { Controller } from '../kube/controller.ts';
import type { Reflector } from '../kube/reflector.ts';
import { kymaNameOf } from '../release/manifest.ts';
import type { AgentOptions, ControllerName } from './options.ts';

/** Makes the chosen controllers. Only the caches that they need are started, and one of each. */
export function createControllers(context: Context, options: AgentOptions): Controller[] {
  let cache: Reflector<Manifest> | undefined;
  function manifests(): Reflector<Manifest> {
    cache ??= startCache(context, MANIFEST, { indexTerms: (manifest) => [kymaNameOf(manifest)] });
    return cache;
  }
  const makers: Record<ControllerName, () => Controller> = {
    sync: () => new SyncController(context, options.defaultSync?.url),
    kyma: () => kymaController(context, manifests()),
    manifest: () => manifestController(context, manifests()),
  };
  return options.controllers.map((name) => makers[name]());
}
