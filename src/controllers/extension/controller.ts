import type { App, Extension } from '../../api/generated/types.ts';
import { APP } from '../../api/kinds.ts';
import { ANNOTATION, LABEL } from '../../api/names.ts';
import { isDeleting, keyOf } from '../../api/object.ts';
import { canonicalJson } from '../../base/hash.ts';
import { Bundles } from '../../extensions/bundles.ts';
import { Catalogs } from '../../extensions/catalogs.ts';
import { Cascades } from '../../kube/cascade.ts';
import type { Context } from '../../kube/context.ts';
import type { Controller } from '../../kube/controller.ts';
import { Queue } from '../../kube/queue.ts';
import { ServedObjects } from '../../kube/served-objects.ts';
import type { ResolveOptions } from '../../olm/resolve.ts';
import { catalogController } from './catalog-controller.ts';
import { type ExtensionDeps, reconcileExtension } from './reconcile.ts';

function extensionView(extension: Extension | undefined): string {
  const { generation, annotations } = extension?.metadata ?? {};
  return canonicalJson([
    generation,
    annotations?.[ANNOTATION.allow],
    annotations?.[ANNOTATION.requestedAt],
    extension && isDeleting(extension),
  ]);
}

/** kapp-controller writes an App's status several times in each pass, mostly to move a timestamp. */
function appView(app: App | undefined): string {
  const { observedGeneration, conditions, usefulErrorMessage } = app?.status ?? {};
  return canonicalJson([app?.metadata.generation, observedGeneration, conditions, usefulErrorMessage]);
}

function extensionController(deps: ExtensionDeps, apps: ServedObjects<App>): Controller {
  const { extensions, catalogs, awaitingCatalogs } = deps;
  const queue = new Queue(deps.clock, { firstMs: 250, maxMs: 2 * 60_000 });
  return {
    name: 'extension',
    workers: 8,
    queue,
    watch() {
      extensions.onChange((before, after) => {
        if (after && extensionView(before) !== extensionView(after)) queue.add(keyOf(after));
      });
      apps.onChange((before, after) => {
        const app = after ?? before;
        if (app?.metadata.labels?.[LABEL.extension] && appView(before) !== appView(after)) queue.add(keyOf(app));
      });
      catalogs.onChange = (packages) => {
        for (const key of [...awaitingCatalogs, ...packages.flatMap((name) => extensions.find(name).map(keyOf))])
          queue.add(key);
      };
      // The App CRD may be installed long after the agent starts.
      void apps.own.synced.then(() => {
        for (const extension of extensions.all()) queue.add(keyOf(extension));
      });
      return Promise.all([extensions.own.synced, catalogs.cache.synced]);
    },
    reconcile: (key) => reconcileExtension(deps, key),
  };
}

export function packageTerms({ spec }: Extension): string[] {
  return [spec.source.package.name];
}

/** Reads the Catalogs, and turns each Extension into an App. `extensions` are indexed by `packageTerms`. */
export function extensionControllers(
  context: Context,
  extensions: ServedObjects<Extension>,
  options: ResolveOptions,
): Controller[] {
  const catalogs = new Catalogs(context);
  const deps = {
    ...context,
    extensions,
    catalogs,
    options,
    bundles: new Bundles(context),
    cascades: new Cascades(context.cluster),
    awaitingCatalogs: new Set<string>(),
  };
  return [extensionController(deps, new ServedObjects(context, APP)), catalogController(context, catalogs)];
}
