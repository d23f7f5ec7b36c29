import type { App } from '../../api/generated/types.ts';
import { APP } from '../../api/kinds.ts';
import { ANNOTATION } from '../../api/names.ts';
import { isDeleting, keyOf } from '../../api/object.ts';
import { inventoryOwners } from '../../deploy/inventory-storage.ts';
import type { Context } from '../../kube/context.ts';
import type { Controller } from '../../kube/controller.ts';
import { hasFinalizer } from '../../kube/finalizers.ts';
import { Queue } from '../../kube/queue.ts';
import { AppDeps } from './deps.ts';
import { KAPP_FINALIZER } from './kapp-controller.ts';
import { awaitsDeployer, QUEUED_AFTER_MS, reportQueued } from './queued.ts';
import { reconcileApp } from './reconcile.ts';

/** A change to this key makes the running pass obsolete. */
function cacheKeyOf(app: App | undefined): string | undefined {
  return app && `${app.metadata.uid} ${app.metadata.generation} ${hasFinalizer(app, KAPP_FINALIZER)}`;
}

/** A pause lets the pass under way finish. */
function isOnlyPaused(app: App | undefined): boolean {
  return Boolean(app?.spec.paused && !app.spec.canceled && !isDeleting(app) && !hasFinalizer(app, KAPP_FINALIZER));
}

function requestOf(app: App | undefined): string | undefined {
  return app?.metadata.annotations?.[ANNOTATION.requestedAt];
}

/** Deploys each App. With `yieldsToKapp`, only while kapp-controller is not installed. */
export function appControllers(context: Context, yieldsToKapp: boolean): Controller[] {
  const deps = new AppDeps(context, yieldsToKapp);
  return [deployingController(deps), queuedController(deps)];
}

/** It has workers of its own, since its work begins when those of the deployer are all taken. */
function queuedController(deps: AppDeps): Controller {
  const { apps, context } = deps;
  const queue = new Queue(context.clock, { firstMs: 1000, maxMs: 60_000 });
  function lookLater(app: App): void {
    if (awaitsDeployer(app)) queue.addAfter(keyOf(app), QUEUED_AFTER_MS, 'change');
  }
  return {
    name: 'app-queue',
    workers: 2,
    queue,
    watch() {
      apps.onChange((before, after) => {
        if (after && cacheKeyOf(before) !== cacheKeyOf(after)) lookLater(after);
      });
      deps.kapp?.onComingOrGoing(() => apps.all().forEach(lookLater));
      return apps.own.synced;
    },
    reconcile: (key) => reportQueued(deps, key),
  };
}

function deployingController(deps: AppDeps): Controller {
  const { apps, context, queue } = deps;
  return {
    name: 'app',
    workers: 16,
    queue,
    async watch() {
      apps.onChange((before, after) => {
        const key = keyOf((after ?? before) as App);
        const isOvertaken = cacheKeyOf(before) !== cacheKeyOf(after);
        if (isOvertaken && !isOnlyPaused(after)) queue.interrupt(key);
        if (isOvertaken || requestOf(before) !== requestOf(after)) queue.add(key);
      });
      deps.kapp?.onComingOrGoing(() => {
        for (const key of apps.all().map(keyOf)) {
          queue.interrupt(key);
          queue.add(key);
        }
      });
      for (const key of await inventoryOwners(context, APP.kind)) queue.add(key);
      await apps.own.synced;
    },
    reconcile: (key, signal) => reconcileApp(deps, key, signal),
    close: () => deps.close(),
  };
}
