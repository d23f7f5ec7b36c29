import { ConditionError, currentReady, failed, fine, pending, sumUp } from '../../api/conditions.ts';
import type { Extension } from '../../api/generated/types.ts';
import { APP } from '../../api/kinds.ts';
import { FINALIZER } from '../../api/names.ts';
import { isDeleting, keyOf } from '../../api/object.ts';
import { messageOf } from '../../base/text.ts';
import type { Bundles } from '../../extensions/bundles.ts';
import { type Catalogs, decideBundle } from '../../extensions/catalogs.ts';
import { Installation } from '../../extensions/installation.ts';
import type { Cascades } from '../../kube/cascade.ts';
import type { Context } from '../../kube/context.ts';
import { type Outcome, REST, RETRY } from '../../kube/controller.ts';
import { hasCode } from '../../kube/errors.ts';
import { addFinalizer, hasFinalizer, removeFinalizer } from '../../kube/finalizers.ts';
import type { ServedObjects } from '../../kube/served-objects.ts';
import { whyNameIsRefused } from '../../olm/app.ts';
import { PROGRESS, type Progress } from '../../olm/app-progress.ts';
import { deprecationsOf, type Resolution, type ResolveOptions } from '../../olm/resolve.ts';
import { extensionStatus, type Facts } from './status.ts';

export interface ExtensionDeps extends Context {
  extensions: ServedObjects<Extension>;
  catalogs: Catalogs;
  bundles: Bundles;
  cascades: Cascades;
  options: ResolveOptions;
  /** Keys of the Extensions that were last resolved while some Catalog was unread. */
  awaitingCatalogs: Set<string>;
}

const RESYNC: Outcome = { next: 'check', afterMs: 10 * 60_000 };
/** Jobs are polled, since only the Extension's service account may see them. */
const POLL: Outcome = { next: 'retry', withinMs: 5000 };

async function report(deps: ExtensionDeps, extension: Extension, facts: Facts): Promise<Outcome> {
  const status = extensionStatus(extension, facts);
  await deps.reporter.status(deps.extensions.cacheOf(keyOf(extension)), extension, status);
  if (extension.spec.paused && !isDeleting(extension)) return RESYNC;
  if (facts.progress?.status === 'Unknown') return POLL;
  return sumUp(status.summed ?? []).status === 'True' ? RESYNC : RETRY;
}

/** An error that a person must fix goes into the status. Any other error is rethrown and retried. */
function asProgress(error: unknown): Progress {
  if (error instanceof ConditionError) return failed(PROGRESS, error.reason, error.message);
  if (hasCode(error, 403)) return failed(PROGRESS, 'Forbidden', error.message);
  throw error;
}

async function advance(
  deps: ExtensionDeps,
  extension: Extension,
  installation: Installation,
  { offer, bundle }: Extract<Resolution, { outcome: 'resolved' }>,
): Promise<Progress | undefined> {
  if (!(await deps.cluster.discovery.find(APP)))
    throw new ConditionError(
      'AppAPIMissing',
      'the cluster does not serve Apps: install kapp-controller, or use --app-deployer builtin',
    );
  const catalog = deps.catalogs.cache.store.get(offer.catalog);
  if (!catalog) return installation.progress;
  const goal = { bundle: { name: bundle.name, version: bundle.version }, parameters: extension.spec.parameters ?? {} };
  await installation.advance(goal, (parameters, pins) =>
    deps.bundles.prepare(extension, catalog, bundle, parameters, pins),
  );
  return installation.progress;
}

async function converge(deps: ExtensionDeps, extension: Extension, installation: Installation): Promise<Outcome> {
  const { paused = false, source } = extension.spec;
  await deps.cascades.prepare(extension);
  const unseen = await installation.observe().catch(asProgress);

  const { offers, unread } = deps.catalogs.offersOf(source.package.name);
  if (unread.length > 0) deps.awaitingCatalogs.add(keyOf(extension));
  const holds = installation.app.record.package;
  const decision = decideBundle(
    { request: source.package, installed: installation.installed, holds, offers, unread },
    deps.options,
  );
  // Catalogs load within moments of a restart, so keep the current status rather than let it flap.
  if (decision.outcome === 'waiting' && currentReady(extension)) return POLL;

  const facts: Facts = {
    decision,
    working: installation.runs.latest?.spec.bundle,
    progress: unseen ?? installation.progress,
  };
  const wasInstalled = installation.installed?.name;
  if (paused) {
    facts.progress = (installation.isAtRest ? fine : pending)(PROGRESS, 'Paused', 'the Extension is paused');
  } else if (decision.outcome === 'resolved') {
    facts.working = decision.bundle;
    facts.progress = await advance(deps, extension, installation, decision).catch(asProgress);
  }
  const { installed } = installation;
  // The installed bundle has changed in this pass, and the upgrade path may have a further step.
  if (installed?.name !== wasInstalled) return converge(deps, extension, installation);
  return report(deps, extension, {
    ...facts,
    installed,
    holds: installation.app.record.package,
    deprecations: deprecationsOf(source.package, installed, offers),
  });
}

async function letGo({ cluster, cascades }: ExtensionDeps, extension: Extension): Promise<Outcome> {
  await removeFinalizer(cluster, extension, FINALIZER.uninstall);
  await cascades.forget(extension);
  return REST;
}

async function uninstall(deps: ExtensionDeps, extension: Extension, installation: Installation): Promise<Outcome> {
  const { app, runs, planObjects, installed } = installation;
  // An orphaning delete keeps the App and the inventories, for a later Extension of the same name.
  if (app.isOrphaned || (await deps.cascades.isOrphaned(extension))) {
    await app.disown();
    return letGo(deps, extension);
  }
  const waitFor = (what: string): Promise<Outcome> =>
    report(deps, extension, { installed, progress: pending(PROGRESS, 'Uninstalling', what) });
  const resources = app.live && !isDeleting(app.live) && (await planObjects.removeCustomResources());
  if (resources) return waitFor(resources);
  await app.delete();
  if (app.live) return report(deps, extension, { installed, progress: await app.progress() });
  const waiting = await planObjects.remove().catch(async (error: unknown) => {
    const { reason } = asProgress(error);
    await deps.reporter.event(extension, 'Warning', reason, `objects of plans stay behind: ${messageOf(error)}`);
  });
  if (waiting) return waitFor(waiting);
  await app.removeContent();
  await runs.delete(runs.history);
  return letGo(deps, extension);
}

export async function reconcileExtension(deps: ExtensionDeps, key: string): Promise<Outcome> {
  const { extensions, cluster } = deps;
  deps.awaitingCatalogs.delete(key);
  const found = extensions.get(key);
  if (!found || (isDeleting(found) && !hasFinalizer(found, FINALIZER.uninstall)) || !(await extensions.isServed(found)))
    return REST;
  const refusal = whyNameIsRefused(found);
  if (refusal) return report(deps, found, { progress: failed(PROGRESS, 'NameTooLong', refusal) });
  const extension = await addFinalizer(cluster, extensions.cacheOf(key), found, FINALIZER.uninstall).catch(asProgress);
  if (!('metadata' in extension)) return report(deps, found, { progress: extension });
  const installation = await Installation.read(deps, extension);
  await installation.app.follow();
  return (isDeleting(extension) ? uninstall : converge)(deps, extension, installation);
}
