import { currentReady } from '../../api/conditions.ts';
import type { Kyma, Manifest, Rollout } from '../../api/generated/types.ts';
import { ANNOTATION } from '../../api/names.ts';
import { isDeleting, keyOf } from '../../api/object.ts';
import { namesOf } from '../../base/collections.ts';
import { canonicalJson } from '../../base/hash.ts';
import { type Fleet, followersOf, kymasMatching, kymaView, type Shard } from '../../fleet/caches.ts';
import type { Controller } from '../../kube/controller.ts';
import { type Priority, Queue } from '../../kube/queue.ts';
import { awaitsChoice } from '../../release/choice.ts';
import { affectedByRelease, affectedByTemplate, type FollowerQuery } from '../../release/followers.ts';
import { installationOf } from '../../release/installed.ts';
import { isClaimed, isFrozen } from '../../release/management.ts';
import { installedBy, isManagedBySluice, kymaNameOf, matchesItsHash, moduleNameOf } from '../../release/manifest.ts';
import { isRollingBack, isStopped, pacingPolicy, placesForValues, progressOf } from '../../release/pacing.ts';
import { moduleOf } from '../../release/template.ts';
import { isWaiting, reconcileKyma } from './reconcile.ts';

function progressView(manifest: Manifest): string {
  const ready = currentReady(manifest);
  return canonicalJson([
    ready && manifest.status?.state,
    ready?.message,
    isDeleting(manifest) && manifest.metadata.finalizers,
    isDeleting(manifest),
    installationOf(manifest),
  ]);
}

function contentView({ metadata }: Manifest): string {
  return canonicalJson([metadata.generation, metadata.labels, metadata.annotations?.[ANNOTATION.hash]]);
}

/** Whether a change to a Manifest is anything but the kyma controller's own write. */
function isOutsideChange(shard: Shard, before: Manifest | undefined, after: Manifest | undefined): boolean {
  if (!after) return true;
  if (!before) return !isManagedBySluice(after) || !shard.has(after);
  if (contentView(before) !== contentView(after))
    return !matchesItsHash(after) || isDeleting(after) || isFrozen(before) !== isFrozen(after);
  return progressView(before) !== progressView(after);
}

/** The part of a Rollout that affects all of the channel's followers: whether it is halted, paused or rolling back. */
function gateView(rollout: Rollout | undefined): string {
  const stop = rollout && (isRollingBack(rollout) ? 'back' : progressOf(rollout)?.phase === 'Halted');
  return stop || rollout?.spec.paused ? `${rollout?.spec.version} ${stop} ${rollout?.spec.paused}` : '';
}

/** The part of a Rollout that affects Kymas it has not admitted: new Kymas, and all if no policy paces the channel. */
function openView(rollout: Rollout | undefined): string {
  const { id, wave, phase, witnessed, policy, fromNothing } = (rollout && progressOf(rollout)) ?? {};
  return canonicalJson([id, wave, phase, witnessed, fromNothing, policy?.name]);
}

function lacksModule({ manifests }: Fleet, kyma: Kyma, module: string): boolean {
  const manifest = manifests.store.find(kyma.metadata.name).find((one) => moduleNameOf(one) === module);
  const { isPending = true, previous } = manifest ? installedBy(manifest) : {};
  return isPending && previous === undefined;
}

/** The names of the Kymas that a change of a Rollout has given a place, for its version or for new values. */
function admittedBy(before: Rollout | undefined, after: Rollout | undefined): string[] {
  const [was, is] = [before, after].map((rollout) => rollout && progressOf(rollout));
  const [moving, placed] = [new Set(namesOf(was?.admitted ?? [])), new Set(placesForValues(was))];
  return [
    ...namesOf(is?.admitted ?? []).filter((name) => !moving.has(name)),
    ...placesForValues(is).filter((name) => !placed.has(name)),
  ];
}

/** The names of the other Kymas that a change of a Rollout can affect. */
function affectedBy(fleet: Fleet, before: Rollout | undefined, after: Rollout | undefined): string[] {
  const { module = '', channel = '' } = (after ?? before)?.spec ?? {};
  const followers = (test: (kyma: Kyma) => boolean): string[] =>
    followersOf(fleet, module, channel)
      .filter(test)
      .map(({ metadata }) => metadata.name);
  // A Kyma that has switched channels may still run the version that it got from this channel.
  const isFromHere = (manifest: Manifest): boolean =>
    moduleNameOf(manifest) === module && installedBy(manifest).channel === channel;
  if (gateView(before) !== gateView(after))
    return [...followers(() => true), ...fleet.manifests.store.all().filter(isFromHere).map(kymaNameOf)];
  if (openView(before) === openView(after)) return [];
  const isPaced = pacingPolicy(fleet.pacing(), module, channel) !== undefined;
  return [
    ...followers((kyma) => (isPaced ? lacksModule(fleet, kyma, module) : isWaiting(fleet, kyma))),
    ...fleet.manifests.store.find(`leaving ${module}`).map(kymaNameOf),
  ];
}

/** Turns each change in the cluster into the keys of the Kymas that it can affect, and no others. */
function wakeKymas(fleet: Fleet, wake: (key: string, priority?: Priority) => void): void {
  const { kymas, manifests, releases, templates, policies, rollouts, windows, namespace } = fleet;
  function wakeAll(queries: FollowerQuery[]): void {
    for (const kyma of queries.flatMap((query) => kymasMatching(fleet, query))) wake(keyOf(kyma));
  }
  function wakeWaiting(): void {
    for (const kyma of kymas.store.all()) if (isWaiting(fleet, kyma)) wake(keyOf(kyma));
  }
  policies.store.onChange(wakeWaiting);
  for (const { store } of windows) store.onChange(wakeWaiting);
  rollouts.store.onChange((before, after) => {
    for (const name of admittedBy(before, after)) wake(`${namespace}/${name}`, 'urgent');
    for (const name of affectedBy(fleet, before, after)) wake(`${namespace}/${name}`);
  });
  kymas.store.onChange((before, after) => {
    // Only lifecycle-manager writes `lastOperation`, as it may in a pass that was under way when it was stopped.
    const isOverwritten = after?.status?.lastOperation && isClaimed(after);
    if (after && (kymaView(before) !== kymaView(after) || isOverwritten || awaitsChoice(after))) wake(keyOf(after));
  });
  releases.store.onChange((before, after) => {
    wakeAll(affectedByRelease(before, after));
    for (const manifest of manifests.store.find(`leaving ${after?.metadata.name}`))
      wake(`${namespace}/${kymaNameOf(manifest)}`);
  });
  templates.store.onChange((before, after) => {
    // A stopped rollout sends Kymas to templates that no release points at.
    const stopped = rollouts.store
      .all()
      .filter((rollout) => after && isStopped(rollout) && rollout.spec.module === moduleOf(after));
    for (const kyma of stopped.flatMap(({ spec }) => followersOf(fleet, spec.module, spec.channel))) wake(keyOf(kyma));
    wakeAll(affectedByTemplate(before, after, releases.store.find((after ?? before)?.metadata.name ?? '')));
  });
  manifests.store.onChange((before, after) => {
    if (!isOutsideChange(fleet.shard, before, after)) return;
    for (const manifest of [before, after])
      if (manifest && kymaNameOf(manifest)) wake(`${namespace}/${kymaNameOf(manifest)}`);
  });
}

/** Gives each Kyma one Manifest for each module, at the version that its channel or pin calls for. */
export function kymaController(fleet: Fleet, awaitsTakeover = false): Controller {
  const queue = new Queue(fleet.clock, { firstMs: 50, maxMs: 5 * 60_000 });
  return {
    name: 'kyma',
    workers: 16,
    queue,
    watch() {
      wakeKymas(fleet, (key, priority) => queue.add(key, priority));
      return fleet.synced;
    },
    reconcile: (key) => reconcileKyma(fleet, key, awaitsTakeover),
  };
}
