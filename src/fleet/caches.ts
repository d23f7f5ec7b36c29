import { CONFIG_MAP, type ConfigMap, CRD, definedKind, type Kind } from '../api/builtin.ts';
import type {
  Kyma,
  Manifest,
  ModuleReleaseMeta,
  ModuleTemplate,
  Rollout,
  RolloutPolicy,
} from '../api/generated/types.ts';
import { MANIFEST, RELEASE, ROLLOUT, ROLLOUT_POLICY, TEMPLATE } from '../api/kinds.ts';
import { ANNOTATION, LABEL } from '../api/names.ts';
import { groupKind, isDeleting, type KubeObject } from '../api/object.ts';
import { backoffMs } from '../base/backoff.ts';
import { sleep } from '../base/clock.ts';
import { remember } from '../base/collections.ts';
import { canonicalJson } from '../base/hash.ts';
import { descriptionOf, ownCrds } from '../crd/own.ts';
import type { CacheOptions } from '../kube/context.ts';
import { type Context, startCache } from '../kube/context.ts';
import { isTransient } from '../kube/errors.ts';
import type { Reflector } from '../kube/reflector.ts';
import { withoutManagedFields } from '../kube/reflector.ts';
import type { Catalogue } from '../release/catalogue.ts';
import { linksIn } from '../release/catalogue.ts';
import type { ChannelOffer } from '../release/channels.ts';
import { MANDATORY, offersInForce, offersOf } from '../release/channels.ts';
import { asChosen } from '../release/choice.ts';
import { type FollowerQuery, hasPinned, ofChannel, releasedTemplates } from '../release/followers.ts';
import { managementOf, managementRecordOf } from '../release/management.ts';
import type { ManifestSettings } from '../release/manifest.ts';
import { type Pacing, rolloutName, WINDOWS_CONFIG_MAPS, type Windows, windowsIn } from '../release/pacing.ts';
import type { Shop } from '../release/self-service/offers.ts';
import type { ContentSettings } from '../release/source.ts';
import { policyFor } from '../release/waves.ts';

/** The Kymas and Manifests that one agent works on: those with its shard label, or with none in the default shard. */
export class Shard {
  /** `seesAll` is for the agent that runs rollouts, which count the Kymas of every shard. */
  constructor(
    readonly name: string | undefined,
    readonly seesAll: boolean,
  ) {}

  has({ metadata }: KubeObject): boolean {
    return metadata.labels?.[LABEL.shard] === this.name;
  }

  startCache<T extends KubeObject>(context: Context, kind: Kind<T>, options: CacheOptions<T>): Reflector<T> {
    if (this.seesAll) return startCache(context, kind, options);
    const labelSelector = this.name ? `${LABEL.shard}=${this.name}` : `!${LABEL.shard}`;
    const scope = { namespace: context.namespace, labelSelector };
    return startCache(context, kind, { ...options, scope, isInScope: (object) => this.has(object) });
  }
}

/** The caches that say when a Kyma may move. */
interface PacingCaches {
  policies: Reflector<RolloutPolicy>;
  rollouts: Reflector<Rollout>;
  windows: Reflector<ConfigMap>[];
  pacing(): Pacing;
  synced: Promise<unknown>;
}

export function watchPacing(context: Context): PacingCaches {
  const { namespace, clock } = context;
  const [policies, rollouts] = [startCache(context, ROLLOUT_POLICY), startCache(context, ROLLOUT)];
  const windows = WINDOWS_CONFIG_MAPS.map((name) =>
    startCache(context, CONFIG_MAP, { scope: { namespace, fieldSelector: `metadata.name=${name}` } }),
  );
  const parsed = new WeakMap<ConfigMap, Windows>();
  const pacing = (): Pacing => ({
    now: clock.now(),
    policy: (module, channel) => policyFor(policies.store.all(), module, channel),
    rollout: (module, channel) => rollouts.store.get(`${namespace}/${rolloutName(module, channel)}`),
    windows() {
      const [configMap] = windows.flatMap(({ store }) => store.all());
      return configMap ? remember(parsed, configMap, () => windowsIn(configMap)) : windowsIn(undefined);
    },
  });
  return {
    policies,
    rollouts,
    windows,
    pacing,
    synced: Promise.all([policies, rollouts, ...windows].map(({ synced }) => synced)),
  };
}

/**
 * Watches on different kinds are not ordered, so a release can be seen before the policy that came in the same commit.
 * The policies are therefore read from the server once for each generation of a release, before anyone moves.
 */
class FreshPolicies {
  private readonly reads = new Map<string, { generation: string; pending?: Promise<void> }>();

  constructor(
    private readonly context: Context,
    private readonly policies: Reflector<RolloutPolicy>,
  ) {}

  /**
   * Undefined if the policy cache is known to be as recent as this ModuleReleaseMeta or older-style ModuleTemplate.
   * Otherwise a promise to await before deciding again.
   */
  pendingFor({ kind, metadata: { name, uid, generation } }: KubeObject): Promise<void> | undefined {
    const [key, seen] = [`${kind} ${name}`, `${uid} ${generation}`];
    const known = this.reads.get(key);
    if (known?.generation === seen) return known.pending;
    const read: { generation: string; pending?: Promise<void> } = { generation: seen };
    read.pending = this.read().then(() => {
      read.pending = undefined;
    });
    read.pending.catch(() => this.reads.delete(key));
    this.reads.set(key, read);
    return read.pending;
  }

  private async read(): Promise<void> {
    const { cluster, namespace } = this.context;
    for (const policy of await cluster.list(ROLLOUT_POLICY, { namespace }))
      await this.policies.track(Promise.resolve(policy));
  }
}

/** A Kyma as the caches hold it: with its customer's choice in place of the stored spec. */
export function cachedKyma(kyma: Kyma): Kyma {
  return asChosen(withoutManagedFields(kyma));
}

/** The caches that the manifest controller also reads. */
export interface SharedCaches extends PacingCaches {
  /** Each is a `cachedKyma`, so it may be patched but never replaced. Indexed by `followTerms`. */
  kymas: Reflector<Kyma>;
  /** Indexed by `manifestTerms`. */
  manifests: Reflector<Manifest>;
}

/** The caches that the kyma and rollout controllers share, so that each sees the other's writes at once. */
export interface Fleet extends Context, SharedCaches {
  /** Indexed by the names of the templates that they point at. */
  releases: Reflector<ModuleReleaseMeta>;
  templates: Reflector<ModuleTemplate>;
  shard: Shard;
  catalogue: Catalogue;
  /** Every channel of every module. */
  offers(): ChannelOffer[];
  freshPolicies: FreshPolicies;
  /** Complete once `synced` has resolved. */
  settings: ManifestSettings;
}

// This index term cannot collide with a template's name, since no name has a space.
const IS_MANDATORY = 'is mandatory';

async function hasTheirCrd({ cluster, clock, signal }: Context): Promise<boolean> {
  const [own] = ownCrds().filter((crd) => definedKind(crd) === groupKind(MANIFEST));
  for (let failures = 1; own && !signal.aborted; failures++) {
    try {
      const live = await cluster.get({ ...CRD, name: own.metadata.name });
      return live !== undefined && descriptionOf(live) !== descriptionOf(own);
    } catch (error) {
      if (!isTransient(error)) break;
      await sleep(clock, backoffMs({ firstMs: 200, maxMs: 8000 }, failures), signal);
    }
  }
  // The label does no harm where no lifecycle-manager runs.
  return true;
}

export function watchFleet(context: Context, shard: Shard, shared: SharedCaches, content: ContentSettings): Fleet {
  const { namespace } = context;
  const settings: ManifestSettings = { ...content };
  const crdRead = hasTheirCrd(context).then((found) => Object.assign(settings, { hasTheirCrd: found }));
  const caches = {
    releases: startCache(context, RELEASE, {
      indexTerms: (release) => [...releasedTemplates(release), ...(release.spec?.mandatory ? [IS_MANDATORY] : [])],
    }),
    templates: startCache(context, TEMPLATE, {
      indexTerms: (template) => offersOf(template).map(({ module }) => module),
    }),
  };
  const { releases, templates } = caches;
  const catalogue: Catalogue = {
    release: (module) => releases.store.get(`${namespace}/${module}`),
    mandatoryReleases: () => releases.store.find(IS_MANDATORY),
    template: (name) => templates.store.get(`${namespace}/${name}`),
    offers: (module) => offersInForce([catalogue.release(module) ?? []].flat(), templates.store.find(module)),
    linkedTo(module) {
      links ??= linksIn(templates.store.all());
      return links(module);
    },
  };
  let offers: ChannelOffer[] | undefined;
  let links: Catalogue['linkedTo'] | undefined;
  function forget(): void {
    offers = links = undefined;
  }
  for (const { store } of [releases, templates]) store.onChange(forget);
  return {
    ...context,
    ...caches,
    ...shared,
    shard,
    catalogue,
    offers: () => (offers ??= offersInForce(releases.store.all(), templates.store.all())),
    freshPolicies: new FreshPolicies(context, shared.policies),
    settings,
    synced: Promise.all([
      crdRead,
      ...[releases, templates, shared, shared.kymas, shared.manifests].map(({ synced }) => synced),
    ]),
  };
}

/** The parts of a Kyma that a pass depends on. Our own writes, to status and finalizers, do not change them. */
export function kymaView(kyma: Kyma | undefined): string {
  if (!kyma) return '';
  const { generation, labels, annotations } = kyma.metadata;
  return canonicalJson([
    generation,
    labels,
    annotations?.[ANNOTATION.choice],
    managementOf(kyma),
    !managementRecordOf(kyma),
    isDeleting(kyma),
  ]);
}

export function kymasMatching({ kymas }: Fleet, query: FollowerQuery): Kyma[] {
  return 'term' in query
    ? kymas.store.find(query.term)
    : kymas.store.all().filter((kyma) => !hasPinned(kyma, query.allFollowing));
}

export function followersOf(fleet: Fleet, module: string, channel: string): Kyma[] {
  return kymasMatching(fleet, channel === MANDATORY ? { allFollowing: module } : ofChannel(module, channel));
}

export function shopOf({ catalogue, offers, pacing }: Fleet): Shop {
  return { catalogue, offers: offers(), pacing: pacing() };
}
