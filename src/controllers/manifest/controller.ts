import { currentReady } from '../../api/conditions.ts';
import type { Kyma, Manifest, Rollout } from '../../api/generated/types.ts';
import { ANNOTATION, LABEL } from '../../api/names.ts';
import { isDeleting, keyOf } from '../../api/object.ts';
import type { Shard, SharedCaches } from '../../fleet/caches.ts';
import { Probes } from '../../fleet/probes.ts';
import { kymaOfSecret } from '../../fleet/runtimes.ts';
import { Cascades } from '../../kube/cascade.ts';
import type { Context } from '../../kube/context.ts';
import type { Controller } from '../../kube/controller.ts';
import { Queue } from '../../kube/queue.ts';
import type { Reflector } from '../../kube/reflector.ts';
import type { ModuleAccess } from '../../modules/access.ts';
import { FirstContents } from '../../modules/first-content.ts';
import { SharedRuntimes } from '../../modules/shared-runtime.ts';
import { isFrozen, isHandsOff } from '../../release/management.ts';
import { isUnmanaged, kymaNameOf, moduleNameOf } from '../../release/manifest.ts';
import { progressOf } from '../../release/pacing.ts';
import { REASON, requestFor } from '../../release/rollout/reports.ts';
import { manifestSource } from '../../release/source.ts';
import { whyFrozen } from './deps.ts';
import { DriftChecks, isSettled } from './drift-checks.ts';
import { reconcileManifest } from './reconcile.ts';

function trigger(manifest: Manifest | undefined): string | undefined {
  if (!manifest) return undefined;
  const { generation, uid, labels, annotations = {} } = manifest.metadata;
  return `${uid} ${generation} ${isDeleting(manifest)} ${labels?.[LABEL.shard]} ${isUnmanaged(manifest)} ${isFrozen(manifest)} ${annotations[ANNOTATION.requestedAt]}`;
}

function isNewlyFrozen(before: Manifest | undefined, after: Manifest | undefined): boolean {
  return Boolean(before && after && !isFrozen(before) && isFrozen(after));
}

function stopsWrites(kyma: Kyma): boolean {
  return isFrozen(kyma) || isHandsOff(kyma);
}

/** Each check that a Rollout asks for, as text that starts with the Kyma's name. */
function checksOf(rollout: Rollout | undefined): string[] {
  const { watched = [], checkAfter, admitted = [] } = (rollout && progressOf(rollout)) ?? {};
  return [
    ...watched.map((name) => `${name} ${checkAfter}`),
    ...admitted.flatMap(({ name, overdueSince }) => (overdueSince ? [`${name} ${overdueSince}`] : [])),
  ];
}

function isHeldBack(manifest: Manifest): boolean {
  return currentReady(manifest)?.reason === REASON.notAdmitted;
}

/** The Manifests that a Rollout has just asked to check their health, or whose first write it now allows. */
function askedOf(manifests: Reflector<Manifest>, before: Rollout | undefined, after: Rollout): Manifest[] {
  const of = (kyma = ''): Manifest[] =>
    manifests.store.find(kyma).filter((one) => moduleNameOf(one) === after.spec.module);
  const known = new Set(checksOf(before));
  const checks = checksOf(after).filter((check) => !known.has(check));
  const admitted = progressOf(after)?.admitted ?? [];
  return [
    ...checks.flatMap((check) => of(check.split(' ')[0])),
    ...admitted.flatMap(({ name }) => of(name).filter(isHeldBack)),
  ];
}

function awaitingRemovalOf(manifests: Reflector<Manifest>, gone: Manifest): Manifest[] {
  return gone.metadata.annotations?.[ANNOTATION.requirements]
    ? manifests.store.find(kymaNameOf(gone)).filter(isDeleting)
    : [];
}

/** Installs, upgrades and uninstalls each Manifest's module on its runtime. */
export function manifestController(
  context: Context,
  shard: Shard,
  { manifests, kymas, pacing, rollouts, synced }: SharedCaches,
  access: ModuleAccess,
): Controller {
  const queue = new Queue(context.clock, { firstMs: 250, maxMs: 2 * 60_000 });
  const { runtimes, pullSecret } = access;

  const deps = {
    ...context,
    shard,
    manifests,
    kymas,
    pacing,
    ...access,
    probes: new Probes(context.clock, queue),
    downloads: new Probes(context.clock, queue),
    firstContents: new FirstContents(context),
    checks: new DriftChecks(context.clock, manifests.store),
    cascades: new Cascades(context.cluster),
    sharing: new SharedRuntimes(context.cluster, manifests),
  };
  const probes = [deps.probes, deps.downloads];
  return {
    name: 'manifest',
    workers: 32,
    queue,
    async watch() {
      function forget(key: string): void {
        for (const one of probes) one.forget(key);
        for (const waiting of deps.sharing.release(key)) queue.add(waiting);
      }
      manifests.store.onChange((before, after) => {
        const key = keyOf((after ?? before) as Manifest);
        // Stop the pass: another shard may own the Manifest now, or a freeze or the unmanaged mark may forbid it.
        if (!after || !shard.has(after) || isUnmanaged(before) !== isUnmanaged(after) || isNewlyFrozen(before, after))
          queue.interrupt(key);
        if (before && !after) deps.checks.passed(before);
        if (!after) forget(key);
        else if (trigger(before) !== trigger(after)) queue.add(key);
      });
      manifests.store.onChange((before, after) => {
        for (const waiting of before && !after ? awaitingRemovalOf(manifests, before) : []) queue.add(keyOf(waiting));
      });
      kymas.store.onChange((before, after) => {
        if (!before || (after && isFrozen(before) === isFrozen(after) && isHandsOff(before) === isHandsOff(after)))
          return;
        for (const key of manifests.store.find(before.metadata.name).map(keyOf)) {
          if (after && stopsWrites(after)) queue.interrupt(key);
          queue.add(key);
        }
      });
      runtimes.secrets.store.onChange((before, after) => {
        for (const secret of [before, after])
          for (const manifest of secret ? manifests.store.find(kymaOfSecret(secret)) : []) queue.add(keyOf(manifest));
      });
      rollouts.store.onChange((before, after) => {
        for (const manifest of after ? askedOf(manifests, before, after) : []) queue.add(keyOf(manifest));
      });
      pullSecret?.cache.store.onChange(() => {
        for (const manifest of manifests.store.all())
          if (manifestSource(manifest).pullSecret) queue.add(keyOf(manifest), 'periodic');
      });
      await Promise.all([synced, kymas.synced, manifests.synced, runtimes.secrets.synced, pullSecret?.cache.synced]);
      const settled = manifests.store
        .all()
        .filter((one) => shard.has(one) && isSettled(one, requestFor(one, pacing())) && !whyFrozen(deps, one));
      for (const [key, ms] of deps.checks.spread(settled)) queue.postpone(key, ms);
    },
    reconcile: (key, signal) => reconcileManifest(deps, key, signal),
  };
}
