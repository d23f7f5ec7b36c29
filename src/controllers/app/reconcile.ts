import type { App } from '../../api/generated/types.ts';
import { FINALIZER } from '../../api/names.ts';
import { isDeleting, keyOf } from '../../api/object.ts';
import { followMove, rollOut } from '../../apps/converge.ts';
import { destinationOf, targetOf } from '../../apps/destination.ts';
import { withLiveValues } from '../../apps/generated.ts';
import { inventoryOf } from '../../apps/record.ts';
import { type Settings, settingsOf } from '../../apps/spec.ts';
import type { Verdict } from '../../apps/verdict.ts';
import { jitter } from '../../base/backoff.ts';
import { redact } from '../../base/redact.ts';
import { messageOf } from '../../base/text.ts';
import type { Desired } from '../../deploy/model.ts';
import { inNamespace } from '../../deploy/model.ts';
import { type Outcome, REST, RETRY } from '../../kube/controller.ts';
import { hasCode } from '../../kube/errors.ts';
import { addFinalizer, hasFinalizer, removeFinalizer } from '../../kube/finalizers.ts';
import type { AppDeps } from './deps.ts';
import { KAPP_FINALIZER } from './kapp-controller.ts';
import { eraseInventory, remove } from './removal.ts';
import { pausedStatus } from './status.ts';

/** Nothing watches an App's objects, so a rollout is polled. */
const POLL_MS = 5000;
/** Polls for kapp-controller's removal, since the agent may lack the right to watch APIServices. */
const STANDING_DOWN: Outcome = { next: 'check', afterMs: 60_000 };

async function deployApp(deps: AppDeps, app: App, settings: Settings, signal: AbortSignal): Promise<Verdict> {
  const { context, apps } = deps;
  const destination = await destinationOf(context, deps.remotes, app, signal);
  const { objects, passwords, notes, secrets } = await deps.content(app).of(app, signal, destination.cluster);
  const inventory = await inventoryOf(context, app);
  signal.throwIfAborted();
  await deps.cascades.prepare(app);
  await addFinalizer(context.cluster, apps.cacheOf(keyOf(app)), apps.get(keyOf(app)) ?? app, FINALIZER.prune);
  await followMove(context, app, inventory, destination.server);
  const target = targetOf(app, destination, inventory, { ...context, signal });
  const desired = await withLiveValues(target, intoNamespace(objects, settings.intoNs), passwords);
  const { type, message } = await rollOut(context, app, target, { ...settings, desired });
  const said = [message, ...(type === 'ReconcileSucceeded' ? notes : [])].filter(Boolean).join('; ');
  return { type, message: redact(said, secrets) || undefined };
}

function after({ type }: Verdict, settings: Settings | undefined): Outcome {
  if (!settings) return RETRY;
  const periodMs = jitter(settings.syncPeriodMs);
  if (type === 'ReconcileSucceeded') return { next: 'check', afterMs: periodMs };
  return { next: 'retry', withinMs: type === 'Reconciling' ? POLL_MS : periodMs };
}

async function keepDeployed(deps: AppDeps, app: App, signal: AbortSignal): Promise<Outcome> {
  if (app.status?.observedGeneration !== app.metadata.generation) await deps.report(app, { type: 'Reconciling' });
  deps.inputs.follow(app);
  let settings: Settings | undefined;
  let verdict: Verdict;
  try {
    settings = settingsOf(app.spec);
    verdict = await deployApp(deps, app, settings, signal);
  } catch (error) {
    if (hasCode(error, 409)) throw error;
    verdict = { type: 'ReconcileFailed', message: deps.context.reporter.advise(app, messageOf(error)) };
  }
  signal.throwIfAborted();
  await deps.report(app, verdict);
  return after(verdict, settings);
}

async function letGo({ context, apps, cascades }: AppDeps, app: App): Promise<Outcome> {
  const latest = apps.get(keyOf(app));
  if (latest?.metadata.uid === app.metadata.uid) await removeFinalizer(context.cluster, latest ?? app, FINALIZER.prune);
  if (hasFinalizer(app, FINALIZER.prune)) await cascades.forget(app);
  return REST;
}

async function deleteApp(deps: AppDeps, app: App, signal: AbortSignal): Promise<Outcome> {
  if (!hasFinalizer(app, FINALIZER.prune)) return REST;
  if (await deps.cascades.isOrphaned(app)) return letGo(deps, app);
  if (app.status?.observedGeneration !== app.metadata.generation) await deps.report(app, { type: 'Deleting' });
  const left = await remove(deps, app, signal);
  if (!left) return letGo(deps, app);
  await deps.report(app, left);
  return { next: 'retry', withinMs: 3 * POLL_MS };
}

export async function reconcileApp(deps: AppDeps, key: string, signal: AbortSignal): Promise<Outcome> {
  const app = deps.apps.get(key);
  if (!app) return Promise.all([deps.forget(key), eraseInventory(deps.context, key)]).then(() => REST);
  if (hasFinalizer(app, KAPP_FINALIZER) || !(await deps.apps.isServed(app))) return REST;
  // Our finalizer and the inventory stay while the App does, so that work resumes if kapp-controller goes.
  if (await deps.kapp?.isPresent()) return isDeleting(app) ? letGo(deps, app) : STANDING_DOWN;
  if (isDeleting(app)) return deleteApp(deps, app, signal);
  if (!app.spec.paused && !app.spec.canceled) return keepDeployed(deps, app, signal);
  await deps.write(app, pausedStatus(app));
  return REST;
}

/** The deployer takes the namespace off again where the kind has none. */
function intoNamespace(desired: Desired[], namespace: string | undefined): Desired[] {
  if (!namespace) return desired;
  return desired.map((item) => inNamespace(item, namespace));
}
