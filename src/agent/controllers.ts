import type { Manifest } from '../api/generated/types.ts';
import { MANIFEST } from '../api/kinds.ts';
import { appController } from '../controllers/app/controller.ts';
import { crdControllers } from '../controllers/crd/controller.ts';
import { Converters } from '../controllers/crd/converters.ts';
import type { Webhook } from '../controllers/crd/webhook.ts';
import { extensionControllers } from '../controllers/extension/controller.ts';
import { type Fleet, watchFleet } from '../controllers/fleet.ts';
import { kymaController } from '../controllers/kyma/controller.ts';
import { manifestController } from '../controllers/manifest/controller.ts';
import { rolloutController } from '../controllers/rollout/controller.ts';
import { syncControllers } from '../controllers/sync/controller.ts';
import { type Context, startCache } from '../kube/context.ts';
import type { Controller } from '../kube/controller.ts';
import type { Reflector } from '../kube/reflector.ts';
import { manifestTerms } from '../release/manifest.ts';
import { pushHook } from './hook/route.ts';
import { Notifier } from './notify/notifier.ts';
import type { AgentOptions, ControllerName } from './options.ts';
import type { Routes } from './server.ts';

/** The conversion webhook, and the caches that it shares with the maintainer. */
export interface Serving {
  converters: Converters;
  webhook: Webhook;
}

function syncWithHooks(context: Context, options: AgentOptions, routes: Routes): Controller[] {
  const { clock, log, signal } = context;
  const { controllers, handle } = syncControllers(context, options.defaultSync?.url);
  const notifier = new Notifier(clock, log, signal, context.hosts);
  handle.onNews((news) => notifier.tell(news));
  routes.set('POST /hooks/git', pushHook(handle, clock, log));
  return controllers;
}

/** Makes the chosen controllers. Only the caches that they need are started, and one of each. */
export function createControllers(
  context: Context,
  options: AgentOptions,
  routes: Routes,
  serving?: Serving,
): Controller[] {
  let cache: Reflector<Manifest> | undefined;
  function manifests(): Reflector<Manifest> {
    cache ??= startCache(context, MANIFEST, { indexTerms: manifestTerms });
    return cache;
  }
  let watched: Fleet | undefined;
  function fleet(): Fleet {
    watched ??= watchFleet(context, manifests());
    return watched;
  }
  const makers: Record<ControllerName, () => Controller | Controller[]> = {
    sync: () => syncWithHooks(context, options, routes),
    kyma: () => kymaController(fleet()),
    rollout: () => rolloutController(fleet()),
    manifest: () => manifestController(context, manifests(), options.ocm),
    extension: () => extensionControllers(context, { forceSemver: options.forceSemver }),
    crd: () => crdControllers(context, options.crds, serving?.converters ?? new Converters(context), serving?.webhook),
    app: () => (options.appDeployer === 'external' ? [] : appController(context, options.appDeployer !== 'builtin')),
  };
  return options.controllers.flatMap((name) => makers[name]());
}
