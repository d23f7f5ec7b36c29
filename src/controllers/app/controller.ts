import type { App } from '../../api/generated/types.ts';
import { ANNOTATION } from '../../api/names.ts';
import { isDeleting } from '../../api/object.ts';
import { messageOf } from '../../api/text.ts';
import { inventoryOwners } from '../../deploy/inventory.ts';
import type { Context } from '../../kube/context.ts';
import { type Controller, REST } from '../../kube/controller.ts';
import { hasFinalizer } from '../../kube/finalizers.ts';
import { keyOf } from '../../kube/store.ts';
import { KAPP_FINALIZER } from './kapp-controller.ts';
import { reconcileApp } from './reconcile.ts';
import { OWNER_PREFIX } from './record.ts';
import { AppWorld } from './world.ts';

/** What a pass rests on. */
function premise(app: App | undefined): string | undefined {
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
export function appController(context: Context, yieldsToKapp: boolean): Controller {
  const world = new AppWorld(context, yieldsToKapp);
  const { apps, passes } = world;
  function interruptAll(): void {
    for (const pass of passes.values()) pass.abort();
  }
  context.signal.addEventListener('abort', interruptAll);
  return {
    name: 'app',
    workers: 16,
    backoff: { firstMs: 250, maxMs: 60_000 },
    async watch(wake) {
      apps.onChange((before, after) => {
        const key = keyOf((after ?? before) as App);
        const isOvertaken = premise(before) !== premise(after);
        if (isOvertaken && !isOnlyPaused(after)) passes.get(key)?.abort();
        if (isOvertaken || requestOf(before) !== requestOf(after)) wake(key);
      });
      world.kapp?.onComingOrGoing(() => {
        interruptAll();
        for (const app of apps.all()) wake(keyOf(app));
      });
      // An App may have gone while no agent ran.
      const owners = await inventoryOwners(context.cluster, context.namespace).catch((error: unknown) =>
        context.log.warn({ error: messageOf(error) }, 'cannot list inventories'),
      );
      for (const owner of owners ?? []) if (owner.startsWith(OWNER_PREFIX)) wake(owner.slice(OWNER_PREFIX.length));
      await apps.own.synced;
    },
    reconcile(key) {
      const pass = new AbortController();
      passes.set(key, pass);
      return reconcileApp(world, key, pass.signal)
        .catch((error: unknown) => {
          if (!pass.signal.aborted) throw error;
          // Whatever stopped the pass has woken the App.
          return REST;
        })
        .finally(() => passes.delete(key));
    },
    close: () => world.close(),
  };
}
