import { CONFIG_MAP, isKind, sameKind } from '../api/builtin.ts';
import type { Kyma } from '../api/generated/types.ts';
import { KYMA, RELEASE, ROLLOUT_POLICY, TEMPLATE } from '../api/kinds.ts';
import { LABEL } from '../api/names.ts';
import type { KubeObject } from '../api/object.ts';
import type { Baseline } from '../checks/baseline.ts';
import { type Declared, declaredAt, declaredOfKind } from '../config/declared.ts';
import { nodeAt, ourFields } from '../deploy/fields.ts';
import { type Desired, inCollections, inParallel } from '../deploy/model.ts';
import { ifUnserved, readOne } from '../deploy/read.ts';
import type { Target } from '../deploy/target.ts';
import { channelsOf, offersOf } from '../release/channels.ts';
import { isWindowPolicy } from '../release/pacing.ts';
import { moduleOf } from '../release/template.ts';
import { direction } from '../release/version.ts';
import { policyFor } from '../release/waves.ts';

/** The channels whose followers a write of this release or template can move. */
function channelsMovedBy(object: KubeObject, declared: Declared): { module: string; channels: string[] } | undefined {
  const { name, namespace } = object.metadata;
  if (isKind(object, RELEASE)) return { module: name, channels: [...channelsOf(object).keys()] };
  if (!isKind(object, TEMPLATE)) return undefined;
  const module = moduleOf(object) ?? '';
  // A template starts a move too: when it was missing, or when it loses its beta label.
  const release = declaredAt(declared, RELEASE, module, namespace)?.object;
  return { module, channels: [release, object].flatMap(offersOf).map(({ channel }) => channel) };
}

/**
 * Gives the ids of the policies and the maintenance windows that must be in place before an object is written. Without
 * them the move that the object starts would not be paced, or would be paced by their earlier content.
 */
export function pacingNeeds(declared: Declared): (object: KubeObject) => string[] {
  const policies = declaredOfKind(declared, ROLLOUT_POLICY);
  const windows = declaredOfKind(declared, CONFIG_MAP).filter(({ object }) => isWindowPolicy(object));
  if (policies.length + windows.length === 0) return () => [];
  return (object) => {
    const moved = channelsMovedBy(object, declared);
    if (!moved && !isKind(object, KYMA)) return [];
    // Any policy can matter to a Kyma, since its labels select mandatory modules that its spec does not name.
    const covering = policies.filter(
      (policy) => !moved || moved.channels.some((channel) => policyFor([policy.object], moved.module, channel)),
    );
    return [...covering, ...windows]
      .filter((need) => need.object.metadata.namespace === object.metadata.namespace)
      .map(({ id }) => id);
  };
}

/** Whether the declaration changes the Kyma's wave, or takes it out of a rollout. */
function changesPacing(declared: Kyma, live: Kyma): boolean {
  const [labels = {}, had = {}] = [declared.metadata.labels, live.metadata.labels];
  const ours = ourFields(live);
  const isDropped = (name: string): boolean =>
    !(name in labels) && name !== LABEL.deployed && nodeAt(ours, ['f:metadata', 'f:labels', `f:${name}`]) !== undefined;
  const isNewPin = declared.spec?.modules?.some(
    ({ name, version }) => version && live.spec?.modules?.some((entry) => entry.name === name && !entry.version),
  );
  return isNewPin || Object.keys(labels).some((name) => labels[name] !== had[name]) || Object.keys(had).some(isDropped);
}

/** Whether every moved channel goes up. Otherwise a Kyma written first could get the version being withdrawn. */
function onlyRaises(changed: Desired[], baseline: Baseline): boolean {
  const directions = changed.flatMap(({ id, object }) => {
    const before = baseline.get(id)?.object;
    if (!before || !isKind(before, RELEASE) || !isKind(object, RELEASE)) return [];
    const now = channelsOf(object);
    return [...channelsOf(before)].flatMap(([channel, from]) => {
      const to = now.get(channel);
      return to && to !== from ? [direction(from, to)] : [];
    });
  });
  return directions.length > 0 && directions.every((way) => way === 'upgrade');
}

/**
 * Kymas are normally written after their releases. But if a commit also adds a canary, or changes a Kyma's wave or
 * channel, that Kyma must be written before the release starts a rollout.
 */
export async function withKymasFirst(
  { cluster, live }: Target,
  desired: Desired[],
  baseline: Baseline,
): Promise<Desired[]> {
  const mayMove = ({ id, ref, hash, memo }: Desired): boolean =>
    memo !== undefined && baseline.get(id)?.hash !== hash && (sameKind(ref, RELEASE) || sameKind(ref, TEMPLATE));
  const movers = desired.filter(mayMove);
  if (movers.length === 0) return desired;
  const isRaise = onlyRaises(movers, baseline);
  const early = new Set<Desired>();
  async function note(item: Desired): Promise<void> {
    const found = await readOne(cluster, item.ref);
    if (found && isKind(found, KYMA) && isKind(item.object, KYMA) && changesPacing(item.object, found)) early.add(item);
  }
  for (const group of inCollections(desired.filter(({ ref }) => sameKind(ref, KYMA)))) {
    const find = await live.collection(group).catch(ifUnserved);
    const changed = group.filter(({ ref, hash }) => find?.(ref.name)?.hash !== hash);
    const existing = changed.filter(({ ref }) => find?.(ref.name));
    if (isRaise) for (const item of changed) early.add(item);
    else await inParallel(existing, note);
  }
  if (early.size === 0) return desired;
  const ids = Array.from(early, ({ id }) => id);
  return desired.map((item) => {
    if (early.has(item)) return { ...item, stage: 'early' };
    return mayMove(item) ? { ...item, needs: [...(item.needs ?? []), ...ids] } : item;
  });
}
