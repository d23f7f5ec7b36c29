import { type Component, failed, fine, pending } from '../../api/conditions.ts';
import type { Manifest, State } from '../../api/generated/types.ts';
import { ANNOTATION, FINALIZER } from '../../api/names.ts';
import { isDeleting } from '../../api/object.ts';
import { messageOf } from '../../api/text.ts';
import { jitter } from '../../kube/backoff.ts';
import type { Context } from '../../kube/context.ts';
import { type Outcome, REST, RETRY } from '../../kube/controller.ts';
import { hasCode, UnreachableError } from '../../kube/errors.ts';
import { addFinalizer, hasFinalizer, removeFinalizer } from '../../kube/finalizers.ts';
import type { Reflector } from '../../kube/reflector.ts';
import { isOurs } from '../../release/manifest.ts';
import type { Contents } from './content.ts';
import { install, moduleHealth, targetOf, uninstall } from './install.ts';
import type { Runtimes } from './runtimes.ts';
import { Trouble } from './trouble.ts';

export interface ManifestWorld extends Context {
  manifests: Reflector<Manifest>;
  runtimes: Runtimes;
  contents: Contents;
}

const DRIFT_CHECK_MS = 5 * 60_000;
/** Nothing watches a runtime, so a rollout is polled. */
const POLL: Outcome = { next: 'retry', withinMs: 10_000 };

function report(world: ManifestWorld, manifest: Manifest, state: State, components: Component[]): Promise<void> {
  return world.reporter.status(world.manifests, manifest, { fields: { state }, components });
}

async function installModule(world: ManifestWorld, found: Manifest, signal: AbortSignal): Promise<Outcome> {
  const [runtime, objects] = [await world.runtimes.of(found), await world.contents.of(found)];
  const target = await targetOf(found, runtime, signal);
  // Only now, so that a module whose runtime was never reached can always be removed.
  const manifest = await addFinalizer(world.cluster, world.manifests, found, FINALIZER.uninstall);
  const pruning = await install(target, objects);
  const health = pruning.state === 'ready' ? await moduleHealth(target, manifest) : pruning;
  const installed = fine('Installed', 'Installed', `${manifest.spec?.version} is applied`);
  if (health.state === 'ready') {
    await report(world, manifest, 'Ready', [
      installed,
      fine('Healthy', 'Ready', `${manifest.spec?.version} is running`),
    ]);
    return { next: 'check', afterMs: jitter(DRIFT_CHECK_MS) };
  }
  const hasFailed = health.state === 'failed';
  const healthy = hasFailed
    ? failed('Healthy', 'RolloutFailed', health.message)
    : pending('Healthy', 'RollingOut', health.message);
  await report(world, manifest, hasFailed ? 'Error' : 'Processing', [installed, healthy]);
  return hasFailed ? RETRY : POLL;
}

async function uninstallModule(world: ManifestWorld, manifest: Manifest, signal: AbortSignal): Promise<Outcome> {
  if (!hasFinalizer(manifest, FINALIZER.uninstall)) return REST;
  // Its inventory stays on the runtime, so that no other module's uninstall takes what the two share.
  const isUnmanaged = manifest.metadata.annotations?.[ANNOTATION.unmanaged] !== undefined;
  if (await world.runtimes.isGone(manifest)) {
    await world.reporter.event(
      manifest,
      'Normal',
      'RuntimeGone',
      "the runtime's Secret is gone, so nothing was uninstalled",
    );
  } else if (!isUnmanaged) {
    const progress = await uninstall(await targetOf(manifest, await world.runtimes.of(manifest), signal));
    if (progress.state !== 'ready') {
      await report(world, manifest, 'Deleting', [pending('Installed', 'Uninstalling', progress.message)]);
      return POLL;
    }
  }
  await removeFinalizer(world.cluster, manifest, FINALIZER.uninstall);
  return REST;
}

function reasonOf(error: unknown): string {
  if (error instanceof Trouble) return error.reason;
  return error instanceof UnreachableError ? 'RuntimeUnreachable' : 'RuntimeError';
}

export async function reconcileManifest(world: ManifestWorld, key: string, signal: AbortSignal): Promise<Outcome> {
  const manifest = world.manifests.store.get(key);
  if (!manifest || !isOurs(manifest)) return REST;
  try {
    return await (isDeleting(manifest) ? uninstallModule : installModule)(world, manifest, signal);
  } catch (error) {
    if (signal.aborted || hasCode(error, 409)) throw error;
    await report(world, manifest, 'Error', [failed('Installed', reasonOf(error), messageOf(error))]);
    return RETRY;
  }
}
