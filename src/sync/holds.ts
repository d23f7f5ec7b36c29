import { CRD, isKind, SECRET, sameKind } from '../api/builtin.ts';
import type { ModuleReleaseMeta } from '../api/generated/types.ts';
import { APP, CATALOG, GIT_SYNC, KYMA, MANIFEST, RELEASE, ROLLOUT, TEMPLATE } from '../api/kinds.ts';
import { ANNOTATION } from '../api/names.ts';
import { idOf, type KubeObject, type ObjectRef, refOf } from '../api/object.ts';
import { hashOf } from '../base/hash.ts';
import { type Baseline, memoOf, type Previous } from '../checks/baseline.ts';
import { type Deletes, heldChannels, holdsOf, Usage } from '../checks/holds.ts';
import { isOwnCrd } from '../crd/own.ts';
import type { Candidate, PrunePolicy } from '../deploy/deployment.ts';
import type { Inventory } from '../deploy/inventory.ts';
import { type Desired, inParallel, type Unfinished } from '../deploy/model.ts';
import { templateOf } from '../fleet/state.ts';
import type { Cluster } from '../kube/cluster.ts';
import { packagesIn } from '../olm/stored.ts';
import { isPayload, loadPayload, payloadPrefix } from '../records/payloads.ts';
import { channelsOf } from '../release/channels.ts';

function namespacesOf(refs: ObjectRef[]): Set<string | undefined> {
  return new Set(refs.map(({ namespace }) => namespace));
}

async function addTemplateUse(usage: Usage, cluster: Cluster, namespace: string | undefined): Promise<void> {
  if (await cluster.discovery.find(ROLLOUT))
    for (const rollout of await cluster.list(ROLLOUT, { namespace })) usage.addRollout(rollout);
  for await (const { items } of cluster.pages(MANIFEST, { namespace })) {
    for (const manifest of items) usage.addInstalled(namespace, templateOf(manifest));
  }
}

/** What the fleet uses of these releases and templates, read from the server and not from a cache. */
async function readUsage(cluster: Cluster, refs: ObjectRef[]): Promise<Usage> {
  const usage = new Usage();
  for (const namespace of namespacesOf(refs)) {
    for await (const { items } of cluster.pages(KYMA, { namespace })) for (const kyma of items) usage.addKyma(kyma);
  }
  for (const namespace of namespacesOf(refs.filter((ref) => sameKind(ref, TEMPLATE))))
    await addTemplateUse(usage, cluster, namespace);
  return usage;
}

type Stays = (owner: ObjectRef) => boolean;

function digestsIn(text = ''): string[] {
  return text.match(/sha256:\w+/g) ?? [];
}

/** The digests of the Catalogs that stay and are stored in this namespace, and those of their bundles. */
async function catalogDigests(cluster: Cluster, namespace: string, stays: Stays): Promise<string[]> {
  const catalogs = (await cluster.discovery.find(CATALOG)) ? await cluster.list(CATALOG, { metadataOnly: true }) : [];
  const own = catalogs
    .filter(({ metadata }) => stays({ ...CATALOG, name: metadata.name }))
    .flatMap(({ metadata }) => digestsIn(metadata.annotations?.[ANNOTATION.payloads]));
  const ofBundles: string[][] = [];
  for (const digest of own) {
    if (!(await cluster.get({ ...SECRET, namespace, name: `${payloadPrefix(digest)}0` }))) continue;
    const packages = packagesIn(await loadPayload(cluster, namespace, digest));
    ofBundles.push(packages.flatMap(({ bundles }) => bundles.flatMap(({ payload }) => payload ?? [])));
  }
  return [...own, ...ofBundles.flat()];
}

/** Tells which of these payload Secrets a Manifest, or a template or Catalog that `stays`, still names. */
async function readPayloadUse(
  cluster: Cluster,
  payloads: ObjectRef[],
  stays: Stays,
): Promise<(payload: ObjectRef) => boolean> {
  const used = new Set<string>();
  const unsure = new Set<string | undefined>();
  for (const namespace of namespacesOf(payloads)) {
    const add = (text?: string): void => {
      for (const digest of digestsIn(text)) used.add(`${namespace} ${payloadPrefix(digest)}`);
    };
    // Any payload here could be a bundle of a catalog that cannot be read.
    const ofCatalogs = await catalogDigests(cluster, namespace ?? '', stays).catch(() => undefined);
    if (ofCatalogs) ofCatalogs.forEach(add);
    else unsure.add(namespace);
    for await (const { items } of cluster.pages(MANIFEST, { namespace }))
      for (const { spec } of items) add(JSON.stringify(spec?.install.source));
    for (const { metadata } of await cluster.list(TEMPLATE, { namespace, metadataOnly: true })) {
      if (stays({ ...TEMPLATE, namespace, name: metadata.name })) add(metadata.annotations?.[ANNOTATION.payloads]);
    }
  }
  return ({ namespace, name }) => unsure.has(namespace) || used.has(`${namespace} ${name.replace(/\d+$/, '')}`);
}

function isCatalogue(ref: ObjectRef): boolean {
  return sameKind(ref, RELEASE) || sameKind(ref, TEMPLATE);
}

/** The releases in a dropped template's namespace that the inventory does not list. */
async function otherReleases(
  cluster: Cluster,
  dropped: ObjectRef[],
  inventory: Inventory,
): Promise<ModuleReleaseMeta[]> {
  const namespaces = namespacesOf(dropped.filter((ref) => sameKind(ref, TEMPLATE)));
  const live = await Promise.all(Array.from(namespaces, (namespace) => cluster.list(RELEASE, { namespace })));
  return live.flat().filter((release) => !inventory.entries.has(idOf(refOf(release))));
}

/** Decides which of one pass's deletes wait. `staying` are the releases whose held channels still need their templates. */
export function prunePolicy(
  cluster: Cluster,
  limit: Deletes['limit'],
  staying: ModuleReleaseMeta[],
  holdsAll?: string,
): PrunePolicy {
  // The metadata that the deployer has read does not show these kinds' specs.
  const whole = async ({ ref, live }: Candidate): Promise<KubeObject> =>
    ((isCatalogue(ref) || sameKind(ref, GIT_SYNC) || sameKind(ref, APP)) && (await cluster.get(refOf(live)))) || live;
  return {
    keep: (live) => (sameKind(live, CRD) && isOwnCrd(live.metadata.name) ? 'Sluice needs this CRD' : undefined),
    isDerived: isPayload,
    async stillNeeded(payloads, going) {
      const refs = payloads.map(({ ref }) => ref);
      const isUsed = await readPayloadUse(cluster, refs, (owner) => !going.has(idOf(owner)));
      return new Set(refs.filter(isUsed).map(idOf));
    },
    async holds(candidates, inventory, unread) {
      const dropped = candidates.map(({ ref }) => ref);
      const declared = inventory.declared().filter(({ ref }) => !isPayload(ref));
      const added = declared.filter(({ isNew }) => isNew).length;
      const { own, all } = holdsOf({
        objects: await inParallel(candidates, whole),
        unread,
        kept: declared.length - added,
        added,
        limit,
        usage: await readUsage(cluster, dropped.filter(isCatalogue)),
        staying: {
          objects: declared.flatMap(({ memo }) => (memo ? [(memo as Previous).object] : [])),
          releases: [...staying, ...(await otherReleases(cluster, dropped, inventory))],
        },
      });
      return { own, all: holdsAll ?? all };
    },
  };
}

interface KeptChannels {
  /** The objects to apply: each release with the channels that it may not lose yet. */
  desired: Desired[];
  releases: ModuleReleaseMeta[];
  /** One result for each held channel. Its id joins the release's id, the channel and the version. */
  held: Unfinished[];
}

function shrinking(
  desired: Desired[],
  baseline: Baseline,
): { item: Desired; before: ModuleReleaseMeta; after: ModuleReleaseMeta }[] {
  const changed = desired.filter(({ id, hash, memo }) => memo && baseline.get(id)?.hash !== hash);
  return changed.flatMap((item) => {
    const [before, after] = [baseline.get(item.id)?.object, item.object];
    if (!before || !isKind(before, RELEASE) || !isKind(after, RELEASE)) return [];
    const kept = channelsOf(after);
    return [...channelsOf(before).keys()].some((channel) => !kept.has(channel)) ? [{ item, before, after }] : [];
  });
}

/** Removing a channel that Kymas follow is a delete too, and is held unless its id is among `approved`. */
export async function keepFollowedChannels(
  cluster: Cluster,
  desired: Desired[],
  baseline: Baseline,
  approved: ReadonlySet<string>,
): Promise<KeptChannels> {
  const candidates = shrinking(desired, baseline);
  const refs = candidates.map(({ after }) => refOf(after));
  const usage = await readUsage(cluster, refs);
  const replaced = new Map<Desired, Desired & { object: ModuleReleaseMeta }>();
  const held: Unfinished[] = [];
  for (const { item, before, after } of candidates) {
    const kept = heldChannels(before, after, usage)
      .map((entry) => ({ ...entry, id: `${item.id} ${entry.channel} ${entry.version}` }))
      .filter(({ id }) => !approved.has(id));
    if (kept.length === 0 || !after.spec) continue;
    const channels = [...(after.spec.channels ?? []), ...kept.map(({ channel, version }) => ({ channel, version }))];
    const object = { ...after, spec: { ...after.spec, channels } };
    replaced.set(item, { ...item, object, memo: memoOf(object), hash: hashOf(object) });
    for (const { id, channel, reason } of kept)
      held.push({
        id,
        ref: refOf(after),
        action: 'held',
        message: `channel ${channel} stays: ${reason}`,
        hold: { key: id, isDangerous: true },
      });
  }
  return {
    held,
    releases: Array.from(replaced.values(), ({ object }) => object),
    desired: replaced.size > 0 ? desired.map((item) => replaced.get(item) ?? item) : desired,
  };
}
