import { ConditionError } from '../api/conditions.ts';
import type { Manifest } from '../api/generated/types.ts';
import { KLM_ANNOTATION, KLM_LABEL, MANAGED_BY_KYMA } from '../api/lifecycle-manager.ts';
import { LABEL } from '../api/names.ts';
import type { KubeObject, Unstructured } from '../api/object.ts';
import { withMetadata } from '../api/object.ts';
import { canonicalJson, hashOf } from '../base/hash.ts';
import { redact } from '../base/redact.ts';
import { messageOf } from '../base/text.ts';
import { REPO_LINK } from '../config/payloads.ts';
import { type Desired, desiredOf } from '../deploy/model.ts';
import { LIMITS } from '../files/limits.ts';
import type { RuntimePullSecret } from '../fleet/copies.ts';
import type { Probes } from '../fleet/probes.ts';
import type { Runtimes } from '../fleet/runtimes.ts';
import type { Context } from '../kube/context.ts';
import { secretsOf } from '../kube/secrets.ts';
import { keyOf } from '../kube/store.ts';
import { loadPayload } from '../records/payloads.ts';
import { manifestSource } from '../release/source.ts';
import { RenderCache } from '../render/cache.ts';
import { plainObjects, renderPlain } from '../render/plain.ts';
import { withImages, withPullSecret } from '../render/workloads.ts';
import type { Artifact } from '../sources/artifact.ts';
import { openUrl } from '../sources/http.ts';
import { OciClient } from '../sources/oci/client.ts';
import type { ComponentFacts } from '../sources/oci/ocm.ts';
import { openComponent } from '../sources/oci/ocm.ts';
import { pullSecret } from '../sources/oci/pull-secret.ts';

export interface OcmSettings {
  registry: string;
  /** The name of a pull Secret in the agent's namespace. */
  secret?: string;
}

/** `images` are set only if the objects were rewritten to use them. */
export interface ModuleContent extends Partial<ComponentFacts> {
  objects: Desired[];
  /** `sha256:…` of the downloaded bytes, the OCM blob or the stored payload. */
  digest: string;
  /** A hash of the content's `Origin`. */
  origin: string;
}

/** Everything that determines a module's content, and nothing else. */
type Origin =
  | { kind: 'link'; link: string; digest?: string; version?: string }
  | { kind: 'ocm'; registry: string; component: string; version: string; localizeImages?: true };

function originOf(manifest: Manifest, registry: string | undefined): Origin {
  const [{ template, link, digest, component, localizeImages }, version] = [
    manifestSource(manifest),
    manifest.spec?.version,
  ];
  if (link && !component) return { kind: 'link', link, digest, version };
  if (registry && component && version) return { kind: 'ocm', registry, component, version, localizeImages };
  const missing = [
    !registry && '--ocm-registry on the agent',
    !component && 'spec.ocmComponentName in the ModuleReleaseMeta',
    !version && 'spec.version in the Manifest',
  ].filter(Boolean);
  // The link's images may be the public ones, so it does not stand in for a component that is already installed.
  const lack = link
    ? `this version came from OCM component ${component}:`
    : `ModuleTemplate ${template} has no resource named rawManifest: add one, or`;
  throw new ConditionError('NoContent', `${lack} set ${missing.join(' and ')}`);
}

function isManager({ spec }: Manifest, { apiVersion, kind, metadata }: KubeObject): boolean {
  if (!spec?.manager) return true;
  const { group, version, name, namespace = '' } = spec.manager;
  const isOfKind = `${group}/${version}` === apiVersion && spec.manager.kind === kind;
  return isOfKind && name === metadata.name && namespace === (metadata.namespace ?? '');
}

/** Adds what differs from one Manifest to the next: lifecycle-manager's labels, and the pull Secret. */
function tailored(content: ModuleContent, manifest: Manifest): ModuleContent {
  const { labelAs, pullSecret } = manifestSource(manifest);
  if (!labelAs && !pullSecret) return content;
  const marks = labelAs && {
    labels: { ...MANAGED_BY_KYMA, [LABEL.partOf]: 'Kyma', [KLM_LABEL.component]: labelAs },
    annotations: { [KLM_ANNOTATION.ownedBy]: `${manifest.metadata.namespace}/${labelAs}` },
  };
  const objects = content.objects.map((item) => {
    const isTold = isManager(manifest, item.object);
    const object = pullSecret ? withPullSecret(item.object, pullSecret, isTold) : item.object;
    if (!marks && object === item.object) return item;
    // Two modules may ship one object, and would rewrite it in turn if their names were in its hash.
    const hash = hashOf([item.hash, Boolean(marks), object !== item.object && [pullSecret, isTold]]);
    return { ...item, hash, object: marks ? withMetadata(object, marks) : object };
  });
  return { ...content, objects };
}

function describeOrigin(origin: Origin): string {
  return origin.kind === 'link' ? origin.link : `OCM component ${origin.component}:${origin.version}`;
}

/** A failure is remembered, twice as long each time, so that a dead link costs the whole fleet few requests. */
const FAILURES = { firstMs: 2000, maxMs: 120_000 };

/** The objects of each module version, fetched and rendered once for the whole fleet. */
export class ModuleContents {
  private readonly cache: RenderCache<ModuleContent>;
  private client?: OciClient;

  constructor(
    private readonly context: Context,
    readonly ocm: OcmSettings | undefined,
  ) {
    this.cache = new RenderCache({
      sizeOf: ({ objects }) => JSON.stringify(objects.map(({ object }) => object)).length,
      failures: { ...FAILURES, clock: context.clock },
    });
  }

  /** False during a slow download, so that no worker waits for it. The Manifest is queued when the download ends. */
  async hasArrived(manifest: Manifest, downloads: Probes): Promise<boolean> {
    const [key, origin] = [keyOf(manifest), canonicalJson(originOf(manifest, this.ocm?.registry))];
    if (!this.cache.has(origin)) return downloads.hasAnswered(key, origin, async () => void (await this.of(manifest)));
    downloads.forget(key);
    return true;
  }

  async of(manifest: Manifest): Promise<ModuleContent> {
    const origin = originOf(manifest, this.ocm?.registry);
    const content = await this.cache.get(canonicalJson(origin), async () => {
      try {
        const { objects, ...facts } = await this.read(origin);
        // Installing nothing would prune everything that the last version had.
        if (objects.length === 0) throw new Error('it holds no objects');
        return { ...facts, origin: hashOf(origin), objects: objects.map((object) => desiredOf(object)) };
      } catch (error) {
        throw new ConditionError(
          'ContentUnavailable',
          redact(`cannot read ${describeOrigin(origin)} (${messageOf(error)})`),
        );
      }
    });
    return tailored(content, manifest);
  }

  private async read(origin: Origin): Promise<{ objects: Unstructured[]; digest: string } & Partial<ComponentFacts>> {
    const { cluster, namespace, hosts, signal } = this.context;
    if (origin.kind === 'link' && origin.link.startsWith(REPO_LINK)) {
      if (!origin.digest) throw new Error('a repo: link works only in a template that sync has applied');
      return { objects: await loadPayload(cluster, namespace, origin.digest), digest: origin.digest };
    }
    const artifact: Artifact & Partial<ComponentFacts> = await (origin.kind === 'ocm'
      ? openComponent(this.clientOf(origin.registry), origin.component, origin.version)
      : openUrl({ url: origin.link, hosts, signal, maxBytes: LIMITS.fileBytes }));
    const objects = await renderPlain(await artifact.files(), '', (_, yaml) => plainObjects(undefined, yaml));
    const images = origin.kind === 'ocm' && origin.localizeImages ? artifact.images : undefined;
    return {
      objects: images ? withImages(objects, images) : objects,
      digest: artifact.digest,
      images,
      mediaType: artifact.mediaType,
    };
  }

  /** Made at first use, so that a mistyped registry stops only the modules that need it. */
  private clientOf(registry: string): OciClient {
    const { cluster, namespace, hosts, signal } = this.context;
    const credentials = this.ocm?.secret ? pullSecret(secretsOf(cluster, namespace), this.ocm.secret) : undefined;
    this.client ??= new OciClient(registry, { credentials, hosts, signal });
    return this.client;
  }
}

/** What the controllers that work on runtimes share. */
export interface ModuleAccess {
  runtimes: Runtimes;
  contents: ModuleContents;
  pullSecret?: RuntimePullSecret;
}
