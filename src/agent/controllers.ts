import type { GitSync, Kyma } from '../api/generated/types.ts';
import { EXTENSION, GIT_SYNC, KYMA, MANIFEST } from '../api/kinds.ts';
import { lazy } from '../base/collections.ts';
import { intervalMs } from '../base/duration.ts';
import { appControllers } from '../controllers/app/controller.ts';
import { crdControllers } from '../controllers/crd/controller.ts';
import { extensionControllers, packageTerms } from '../controllers/extension/controller.ts';
import { kymaController } from '../controllers/kyma/controller.ts';
import { manifestController } from '../controllers/manifest/controller.ts';
import { rolloutController } from '../controllers/rollout/controller.ts';
import { selfServiceController } from '../controllers/self-service/controller.ts';
import { syncControllers } from '../controllers/sync/controller.ts';
import { takeoverController } from '../controllers/takeover/controller.ts';
import { cachedKyma, type Fleet, Shard, watchFleet, watchPacing } from '../fleet/caches.ts';
import { RuntimePullSecret } from '../fleet/copies.ts';
import { Runtimes, watchRuntimeSecrets } from '../fleet/runtimes.ts';
import type { Context } from '../kube/context.ts';
import type { Controller } from '../kube/controller.ts';
import { ServedObjects } from '../kube/served-objects.ts';
import { contentsInCluster } from '../modules/access.ts';
import type { Routes } from '../net/server.ts';
import { followTerms } from '../release/followers.ts';
import { isOurs } from '../release/management.ts';
import { manifestTerms } from '../release/manifest.ts';
import { Converters } from '../webhook/converters.ts';
import type { Webhook } from '../webhook/server.ts';
import {
  approvalSample,
  evidenceSample,
  extensionSample,
  kymaSample,
  kymaStateSamples,
  moduleSamples,
  moduleStateSamples,
  rolloutRuntimeSamples,
  rolloutSample,
  syncSample,
} from './gauges.ts';
import { PUSH_ROUTE, pushHook } from './hook/route.ts';
import type { Metrics } from './metrics.ts';
import { notifyControllers } from './notify/notifier.ts';
import { rolloutTopic } from './notify/rollouts.ts';
import { Sender } from './notify/sender.ts';
import { SyncTopic } from './notify/syncs.ts';
import type { AgentOptions, ControllerName } from './options.ts';
import { SELF_SERVICE_INTERVAL } from './options.ts';

/** What a replica has whether or not it leads. */
export interface Replica {
  routes: Routes;
  metrics: Metrics;
  webhook?: Webhook;
  converters?: Converters;
}

function sync(
  context: Context,
  options: AgentOptions,
  { routes, metrics }: Replica,
  syncs: ServedObjects<GitSync>,
  sender: Sender,
): Controller[] {
  const { clock, log } = context;
  const topic = new SyncTopic(syncs);
  const { controllers, handle } = syncControllers(context, syncs, options.defaultSync?.url, (news) => {
    topic.tell(news);
    metrics.onSync(news, clock.now());
  });
  routes.set(PUSH_ROUTE, pushHook(handle, clock, log));
  metrics.show('sluice_sync_status', () => handle.syncs().map(syncSample));
  return [...controllers, ...notifyControllers(context, syncs, sender, topic)];
}

function kyma(fleet: Fleet, metrics: Metrics, { perKymaMetrics, controllers }: AgentOptions): Controller {
  const ours = (): Kyma[] => fleet.kymas.store.all().filter((one) => fleet.shard.has(one));
  metrics.show('sluice_kymas', () => ours().map(kymaSample));
  metrics.show('sluice_fleet_modules', () => ours().flatMap(moduleSamples));
  if (perKymaMetrics) {
    // lifecycle-manager reports on its own Kymas, and a sum over both must count none twice.
    metrics.show('lifecycle_mgr_kyma_state', () => ours().filter(isOurs).flatMap(kymaStateSamples));
    metrics.show('lifecycle_mgr_module_state', () => ours().filter(isOurs).flatMap(moduleStateSamples));
  }
  return kymaController(fleet, controllers.includes('takeover'));
}

function rollout(fleet: Fleet, metrics: Metrics, syncs: ServedObjects<GitSync>, sender: Sender): Controller[] {
  const { store } = fleet.rollouts;
  metrics.show('sluice_rollout_status', () => store.all().map(rolloutSample));
  metrics.show('sluice_rollout_runtimes', () => store.all().flatMap(rolloutRuntimeSamples));
  metrics.show('sluice_rollout_waiting_for_evidence', () => store.all().map(evidenceSample));
  metrics.show('sluice_rollout_waiting_for_approval', () => store.all().map(approvalSample));
  return [rolloutController(fleet), ...notifyControllers(fleet, syncs, sender, rolloutTopic(fleet, syncs))];
}

function extension(context: Context, { forceSemver }: AgentOptions, metrics: Metrics): Controller[] {
  const extensions = new ServedObjects(context, EXTENSION, packageTerms);
  metrics.show('sluice_extensions', () => extensions.all().map(extensionSample));
  return extensionControllers(context, extensions, { forceSemver });
}

/** Makes the chosen controllers for one term. Only the caches that they need are started, and one of each. */
export function createControllers(context: Context, options: AgentOptions, replica: Replica): Controller[] {
  const { metrics, converters, webhook } = replica;
  const shard = new Shard(options.shard, options.controllers.includes('rollout'));
  const caches = lazy(() => ({
    ...watchPacing(context),
    manifests: shard.startCache(context, MANIFEST, { indexTerms: manifestTerms }),
    kymas: shard.startCache(context, KYMA, { indexTerms: followTerms, trim: cachedKyma }),
  }));
  const { ocm, runtimePullSecret: pullSecret, selfServiceInterval = SELF_SERVICE_INTERVAL } = options;
  const fleet = lazy(() => watchFleet(context, shard, caches(), { prefersOcm: ocm !== undefined, pullSecret }));
  const access = lazy(() => ({
    runtimes: new Runtimes(context, watchRuntimeSecrets(context)),
    contents: contentsInCluster(context, ocm),
    pullSecret: pullSecret ? new RuntimePullSecret(context, pullSecret) : undefined,
  }));
  const syncs = lazy(() => new ServedObjects(context, GIT_SYNC));
  // Syncs and rollouts share one sender, since they count against the same rate limits.
  const sender = new Sender(context.clock, context.signal, context.hosts);
  const makers: Record<ControllerName, () => Controller | Controller[]> = {
    sync: () => sync(context, options, replica, syncs(), sender),
    kyma: () => kyma(fleet(), metrics, options),
    rollout: () => rollout(fleet(), metrics, syncs(), sender),
    manifest: () => manifestController(context, shard, caches(), access()),
    'self-service': () => selfServiceController(fleet(), access(), intervalMs(selfServiceInterval)),
    takeover: () => takeoverController(fleet(), access(), options.replaceLifecycleManager ?? false),
    extension: () => extension(context, options, metrics),
    app: () => (options.appDeployer === 'external' ? [] : appControllers(context, options.appDeployer !== 'builtin')),
    crd: () => crdControllers(context, options.crds, converters ?? new Converters(context), webhook),
  };
  return options.controllers.flatMap((name) => makers[name]());
}
