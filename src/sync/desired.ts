import { CONFIG_MAP, CRD, isKind, sameKind } from '../api/builtin.ts';
import type { Kyma } from '../api/generated/types.ts';
import { CONVERSION, KYMA, RELEASE, ROLLOUT_POLICY, TEMPLATE } from '../api/kinds.ts';
import { ANNOTATION, LABEL } from '../api/names.ts';
import { idIn, type KubeObject, withMetadata } from '../api/object.ts';
import { remember } from '../base/collections.ts';
import { hashOf } from '../base/hash.ts';
import { type Baseline, memoOf } from '../checks/baseline.ts';
import { type Declared, type DeclaredObject, declaredAt, declaredOfKind, type Payload } from '../config/declared.ts';
import { webhookFor, whoConverts } from '../crd/conversion/webhook.ts';
import { nodeAt, ourFields } from '../deploy/fields.ts';
import { type Desired, desiredOf, inCollections, inParallel } from '../deploy/model.ts';
import { ifUnserved, readOne } from '../deploy/read.ts';
import type { Target } from '../deploy/target.ts';
import { holdsToken } from '../files/sops/tokens.ts';
import type { Cluster } from '../kube/cluster.ts';
import { ignoring } from '../kube/errors.ts';
import { payloadSecrets } from '../records/payloads.ts';
import { readPublication } from '../records/publication.ts';
import { channelsOf, offersOf } from '../release/channels.ts';
import { releasedTemplates } from '../release/followers.ts';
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
function pacingNeeds(declared: Declared): (object: KubeObject) => string[] {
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

/** The objects of a commit, or of a working tree. */
export interface SyncContent {
  declared: Declared;
  desired: Desired[];
}

/** Marks an object that holds tokens. It stays declared, and is not applied until `Decryptor` has opened it. */
export function unlessSealed(item: Desired): Desired {
  return holdsToken(item.object) ? { ...item, secrets: [], aliases: [item.hash], marks: { apply: 'never' } } : item;
}

interface Expanded {
  object: Desired;
  secrets: Desired[];
}

function templatesOf({ object }: DeclaredObject): string[] {
  if (!isKind(object, RELEASE)) return [];
  return releasedTemplates(object).map((name) => idIn(TEMPLATE, name, object.metadata.namespace));
}

/** Turns a declared state into what the deployer applies. Objects seen in an earlier commit come from a cache. */
export class DesiredState {
  private readonly byObject = new WeakMap<DeclaredObject, Expanded>();

  constructor(private readonly namespace: string) {}

  /** The declared objects, and the Secrets that store their payloads. */
  of(declared: Declared): Desired[] {
    const [objects, secrets] = [[] as Desired[], new Map<string, Desired>()];
    const pacingOf = pacingNeeds(declared);
    for (const entry of declared.objects.values()) {
      const expanded = remember(this.byObject, entry, () => this.expand(entry, Boolean(declared.encrypted?.length)));
      const [{ object }, pacing] = [expanded, pacingOf(entry.object)];
      objects.push(pacing.length > 0 ? { ...object, needs: [...(object.needs ?? []), ...pacing] } : object);
      for (const secret of expanded.secrets) secrets.set(secret.id, secret);
    }
    return [...secrets.values(), ...objects];
  }

  private expand(entry: DeclaredObject, maybeSealed: boolean): Expanded {
    const { object, hash, payloads } = entry;
    const secrets = payloads.flatMap((payload) => stored(payload, object.metadata.namespace ?? this.namespace));
    const memo = memoOf(object, hash);
    const needs = [...secrets.map(({ id }) => id), ...templatesOf(entry)];
    const desired = Object.assign(desiredOf(object, hash), { memo, needs });
    return { secrets, object: maybeSealed ? unlessSealed(desired) : desired };
  }
}

function stored(payload: Payload, namespace: string): Desired[] {
  return payloadSecrets(payload, namespace).map((secret) => ({ ...desiredOf(secret), isShared: true }));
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

const NO_WEBHOOK =
  'it has a Conversion, and waits for the webhook: run the agent with its crd controller and --service-name or --webhook-url';

/** An agent that may not look at Conversions serves none. */
async function liveConversions(cluster: Cluster): Promise<string[]> {
  const list =
    (await cluster.discovery.find(CONVERSION)) &&
    (await cluster.list(CONVERSION, { metadataOnly: true }).catch(ignoring(403)));
  return (list ?? []).map(({ metadata }) => metadata.name);
}

/** A CRD that has a Conversion must never be served without its webhook, since the server would drop fields. */
export async function withWebhooks(cluster: Cluster, namespace: string, desired: Desired[]): Promise<Desired[]> {
  if (!desired.some(({ ref }) => sameKind(ref, CRD))) return desired;
  const declared = desired.filter(({ object }) => isKind(object, CONVERSION)).map(({ object }) => object.metadata.name);
  const converted = new Set([...declared, ...(await liveConversions(cluster))]);
  if (!desired.some(({ object }) => isKind(object, CRD) && converted.has(object.metadata.name))) return desired;
  const publication = await readPublication(cluster, namespace);
  return desired.map((item) => {
    const { object } = item;
    const { name } = object.metadata;
    if (!isKind(object, CRD) || !converted.has(name) || whoConverts(object) === 'another') return item;
    if (!publication) return { ...item, refusal: NO_WEBHOOK };
    const spec = { ...object.spec, conversion: webhookFor(name, publication) };
    return {
      ...item,
      object: withMetadata({ ...object, spec }, { annotations: { [ANNOTATION.converted]: 'true' } }),
      // The CRD maintainer writes each new CA to the CRD, so a new CA must not change the hash.
      hash: hashOf([item.hash, publication.isMaintained || publication]),
      needs: [idIn(CONVERSION, name)],
    };
  });
}
