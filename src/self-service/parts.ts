import { LRUCache } from 'lru-cache';
import type { Crd } from '../api/builtin.ts';
import { CRD, isKind, NAMESPACE, SECRET } from '../api/builtin.ts';
import type { ModuleReleaseMeta, ModuleTemplate } from '../api/generated/types.ts';
import { KYMA, RELEASE, TEMPLATE } from '../api/kinds.ts';
import { KLM_MANAGER, MANAGED_BY_KYMA, RUNTIME_KYMA } from '../api/lifecycle-manager.ts';
import type { KubeObject, ObjectRef, TypeMeta } from '../api/object.ts';
import { groupOf, refOf } from '../api/object.ts';
import { groupBy, remember } from '../base/collections.ts';
import { count } from '../base/text.ts';
import type { Copy } from '../fleet/copies.ts';
import { copyOf, marksForRuntime, type RuntimePullSecret } from '../fleet/copies.ts';
import type { Cluster } from '../kube/cluster.ts';
import type { Context } from '../kube/context.ts';
import type { ShownOffer } from '../release/self-service/offers.ts';

/** Objects that one request reads from a runtime, and that are checked together. */
export interface Part {
  name: string;
  /** The condition that reports on it. */
  condition: string;
  fieldManager: string;
  /** Throws if the control plane cannot give them. */
  copies(): Promise<Copy[]>;
  read(runtime: Cluster): Promise<KubeObject[]>;
  /** The customer keeps objects of this kind too. Only those that `fieldManager` has written are changed or deleted. */
  isSharedKind?: boolean;
  /** The UID of the original. A runtime that has it is the control plane itself. */
  originalUid?(): Promise<string | undefined>;
}

const { namespace } = RUNTIME_KYMA;
const MAX_LISTED = 2000;

function one(ref: ObjectRef): Part['read'] {
  return async (runtime) => [(await runtime.getMetadata(ref)) ?? []].flat();
}

function all(type: TypeMeta): Part['read'] {
  return async (runtime) => {
    const { items, metadata } = await runtime.page(type, { namespace, metadataOnly: true }, MAX_LISTED);
    if (metadata.continue) throw new Error(`${namespace} has over ${count(MAX_LISTED, type.kind)}, which is the limit`);
    return items;
  };
}

const NAMESPACE_COPY = copyOf({
  ...NAMESPACE,
  metadata: {
    name: namespace,
    labels: {
      ...MANAGED_BY_KYMA,
      'istio-injection': 'enabled',
      'namespaces.warden.kyma-project.io/validate': 'enabled',
    },
  },
});

const NAMESPACE_PART: Part = {
  name: 'namespace',
  condition: 'CRDsSync',
  fieldManager: KLM_MANAGER.context,
  copies: async () => [NAMESPACE_COPY],
  read: one(refOf(NAMESPACE_COPY.object)),
};

/** What is the same for every runtime: the namespace, the control plane's CRDs, and the pull Secret. */
export function commonParts({ cluster, clock }: Context, pullSecret: RuntimePullSecret | undefined): Part[] {
  const originals = new LRUCache<string, Copy & { uid?: string }>({
    max: 3,
    ttl: 60_000,
    perf: clock,
    ttlResolution: 0,
    async fetchMethod(name) {
      const crd = await cluster.get({ ...CRD, name });
      if (!crd) throw new Error(`the control plane has no CRD ${name}`);
      // The runtime cannot call the control plane's conversion webhook.
      const copy: Crd = {
        ...CRD,
        metadata: { name, labels: MANAGED_BY_KYMA },
        spec: { ...crd.spec, conversion: { strategy: 'None' } },
      };
      return { ...copyOf(copy), uid: crd.metadata.uid };
    },
  });
  const crds = ['kymas', 'moduletemplates', 'modulereleasemetas'].map((plural): Part => {
    const name = `${plural}.${groupOf(KYMA.apiVersion)}`;
    return {
      name,
      condition: 'CRDsSync',
      fieldManager: KLM_MANAGER.main,
      copies: async () => [await originals.forceFetch(name)],
      read: one({ ...CRD, name }),
      originalUid: async () => (await originals.forceFetch(name)).uid,
    };
  });
  const secret: Part | undefined = pullSecret && {
    name: 'pull Secret',
    condition: 'SKRImagePullSecretSync',
    fieldManager: KLM_MANAGER.main,
    copies: async () => [pullSecret.copy()],
    read: one({ ...SECRET, namespace, name: pullSecret.name }),
  };
  return [NAMESPACE_PART, ...crds, ...(secret ? [secret] : [])];
}

function forRuntime(original: KubeObject, spec: unknown): KubeObject {
  const [{ apiVersion, kind }, { labels, annotations }] = [original, marksForRuntime(original)];
  const metadata = { namespace, name: original.metadata.name, labels: { ...labels, ...MANAGED_BY_KYMA }, annotations };
  return Object.assign({ apiVersion, kind, metadata }, { spec });
}

/** The copies of the catalogue's objects, each made once for the whole fleet. */
export class CatalogueCopies {
  private readonly made = new WeakMap<KubeObject, Map<string, Copy>>();

  partsFor(shown: ShownOffer[]): Part[] {
    const templates = Array.from(new Set(shown.map(({ template }) => template)), (template) =>
      this.ofTemplate(template),
    );
    const releases = [...groupBy(shown, ({ source }) => source)].flatMap(([source, offers]) =>
      isKind(source, RELEASE) ? [this.ofRelease(source, offers)] : [],
    );
    const shared = { condition: 'ModuleCatalog', fieldManager: KLM_MANAGER.catalogue, isSharedKind: true };
    return [
      { ...shared, name: 'templates', copies: async () => templates, read: all(TEMPLATE) },
      { ...shared, name: 'releases', copies: async () => releases, read: all(RELEASE) },
    ];
  }

  private ofTemplate(template: ModuleTemplate): Copy {
    // A link can hold the credentials for its download.
    const resources = template.spec?.resources?.map((resource) => ({
      ...resource,
      link: withoutCredentials(resource.link),
    }));
    return this.copy(template, '', () => ({ ...template.spec, resources }));
  }

  private ofRelease(release: ModuleReleaseMeta, offers: ShownOffer[]): Copy {
    const channels = offers.map(({ channel, version }) => ({ channel, version }));
    // The selector tells of other customers.
    return this.copy(release, JSON.stringify(channels), () => ({ ...release.spec, kymaSelector: undefined, channels }));
  }

  private copy(original: KubeObject, variant: string, spec: () => unknown): Copy {
    const variants = remember(this.made, original, () => new Map());
    return remember(variants, variant, () => copyOf(forRuntime(original, spec())));
  }
}

function withoutCredentials(link: string): string {
  if (!/^https?:/i.test(link) || !URL.canParse(link)) return link;
  const { origin, pathname } = new URL(link);
  return origin + pathname;
}
