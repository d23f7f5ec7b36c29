import { currentReady } from '../../api/conditions.ts';
import type { Manifest, Rollout } from '../../api/generated/types.ts';
import { canonicalJson } from '../../api/hash.ts';
import { ANNOTATION } from '../../api/names.ts';
import { isDeleting } from '../../api/object.ts';
import { keyOf } from '../../kube/store.ts';
import { type Audience, releaseAudience, templateAudience } from '../../release/followers.ts';
import { isOurs, kymaNameOf, matchesItsHash } from '../../release/manifest.ts';
import { isRollingBack, isStopped, progressOf } from '../../release/pacing.ts';
import { moduleOf } from '../../release/template.ts';
import { type Fleet, followersOf, kymaView, membersOf } from '../fleet.ts';
import type { Shard } from '../shard.ts';
import { isWaiting } from './decide.ts';

function progressView(manifest: Manifest): string {
  const ready = currentReady(manifest);
  return canonicalJson([ready && manifest.status?.state, ready?.message, isDeleting(manifest)]);
}

function contentView({ metadata }: Manifest): string {
  return canonicalJson([metadata.generation, metadata.labels, metadata.annotations?.[ANNOTATION.hash]]);
}

/** Whether a change to a Manifest is anything but the kyma controller's own write. */
function isNews(shard: Shard, before: Manifest | undefined, after: Manifest | undefined): boolean {
  if (!after) return true;
  if (!before) return !isOurs(after) || !shard.has(after);
  if (contentView(before) !== contentView(after)) return !matchesItsHash(after) || isDeleting(after);
  return progressView(before) !== progressView(after);
}

/** What a Rollout says to all of the channel's followers, as against those that it admits. */
function gateView(rollout: Rollout | undefined): string {
  const stop = rollout && (isRollingBack(rollout) ? 'back' : progressOf(rollout)?.phase === 'Halted');
  return stop || rollout?.spec.paused ? `${rollout?.spec.version} ${stop} ${rollout?.spec.paused}` : '';
}

/** Turns each change in the cluster into the keys of the Kymas that it can affect, and no others. */
export function wakeKymas(fleet: Fleet, wake: (key: string) => void): void {
  const { kymas, manifests, releases, templates, policies, rollouts, windows, namespace } = fleet;
  function wakeAll(audiences: Audience[]): void {
    for (const kyma of audiences.flatMap((audience) => membersOf(fleet, audience))) wake(keyOf(kyma));
  }
  function wakeWaiting(): void {
    for (const kyma of kymas.store.all()) if (isWaiting(fleet, kyma)) wake(keyOf(kyma));
  }
  policies.store.onChange(wakeWaiting);
  windows.store.onChange(wakeWaiting);
  rollouts.store.onChange((before, after) => {
    const { module = '', channel = '' } = (after ?? before)?.spec ?? {};
    if (gateView(before) !== gateView(after)) for (const kyma of followersOf(fleet, module, channel)) wake(keyOf(kyma));
    const known = new Set(before && progressOf(before)?.admitted?.map(({ name }) => name));
    for (const { name } of (after && progressOf(after)?.admitted) ?? [])
      if (!known.has(name)) wake(`${namespace}/${name}`);
  });
  kymas.store.onChange((before, after) => {
    if (after && kymaView(before) !== kymaView(after)) wake(keyOf(after));
  });
  releases.store.onChange((before, after) => {
    wakeAll(releaseAudience(before, after));
    for (const manifest of manifests.store.find(`leaving ${after?.metadata.name}`))
      wake(`${namespace}/${kymaNameOf(manifest)}`);
  });
  templates.store.onChange((before, after) => {
    // A stopped rollout sends Kymas to templates that no release points at.
    const stopped = rollouts.store
      .all()
      .filter((rollout) => after && isStopped(rollout) && rollout.spec.module === moduleOf(after));
    for (const kyma of stopped.flatMap(({ spec }) => followersOf(fleet, spec.module, spec.channel))) wake(keyOf(kyma));
    wakeAll(templateAudience(before, after, releases.store.find((after ?? before)?.metadata.name ?? '')));
  });
  manifests.store.onChange((before, after) => {
    if (!isNews(fleet.shard, before, after)) return;
    for (const manifest of [before, after])
      if (manifest && kymaNameOf(manifest)) wake(`${namespace}/${kymaNameOf(manifest)}`);
  });
}
