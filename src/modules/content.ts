import { ConditionError } from '../api/conditions.ts';
import type { Manifest } from '../api/generated/types.ts';
import { KLM_ANNOTATION, KLM_LABEL, MANAGED_BY_KYMA } from '../api/lifecycle-manager.ts';
import { LABEL } from '../api/names.ts';
import type { KubeObject, Unstructured } from '../api/object.ts';
import { keyOf, withMetadata } from '../api/object.ts';
import { canonicalJson, hashOf } from '../base/hash.ts';
import { redact } from '../base/redact.ts';
import { messageOf } from '../base/text.ts';
import { REPO_LINK } from '../config/payloads.ts';
import { type Desired, desiredOf } from '../deploy/model.ts';
import { LIMITS } from '../files/limits.ts';
import { ReadError } from '../files/problem.ts';
import type { Probes } from '../fleet/probes.ts';
import type { ChartSource } from '../release/chart.ts';
import { moduleNameOf } from '../release/manifest.ts';
import { manifestSource } from '../release/source.ts';
import { RenderCache } from '../render/cache.ts';
import { plainObjects, renderPlain } from '../render/plain.ts';
import { MISSING_PROGRAM } from '../render/program.ts';
import { withImages, withPullSecret } from '../render/workloads.ts';
import type { Artifact } from '../sources/artifact.ts';
import { openUrl } from '../sources/http.ts';
import { OciClient } from '../sources/oci/client.ts';
import type { ComponentFacts } from '../sources/oci/ocm.ts';
import { openComponent } from '../sources/oci/ocm.ts';
import type { ContentAccess } from './charts.ts';
import { ModuleCharts, payloadAt } from './charts.ts';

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
  /** For a chart: a hash of the values that it was rendered with. */
  variant?: string;
  /** For a chart: a hash of the objects, without what it generates. */
  output?: string;
  /** For a chart: its templates that call `lookup`. */
  lookups?: string[];
}

interface CachedContent extends ModuleContent {
  size: number;
  /** It holds generated values, such as a password, which no two runtimes may share. */
  isGenerated?: boolean;
}

/** Everything that determines a module's content, and nothing else. */
type Origin =
  | { kind: 'link'; link: string; digest?: string; version?: string }
  | { kind: 'chart'; chart: ChartSource; module: string; version?: string }
  | { kind: 'ocm'; registry: string; component: string; version: string; localizeImages?: true };

function originOf(manifest: Manifest, registry: string | undefined): Origin {
  const [{ template, link, digest, component, localizeImages, chart }, version] = [
    manifestSource(manifest),
    manifest.spec?.version,
  ];
  if (chart) return { kind: 'chart', chart, module: moduleNameOf(manifest), version };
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
    : `ModuleTemplate ${template} has no resource named rawManifest or helmChart: add one, or`;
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
  if (origin.kind === 'ocm') return `OCM component ${origin.component}:${origin.version}`;
  return origin.kind === 'link' ? origin.link : origin.chart.link;
}

function unavailable(origin: Origin, error: unknown): ConditionError {
  const [source, cause] = [describeOrigin(origin), messageOf(error)];
  if (origin.kind !== 'chart' || !(error instanceof ReadError))
    return new ConditionError('ContentUnavailable', redact(`cannot read ${source} (${cause})`));
  if (error.code === MISSING_PROGRAM) return new ConditionError('ContentUnavailable', cause);
  return new ConditionError('RenderFailed', redact(`${source} does not render (${error.code}): ${cause}`));
}

/** A failure is remembered, twice as long each time, so that a dead link costs the whole fleet few requests. */
const FAILURES = { firstMs: 2000, maxMs: 120_000 };

/** The objects of each module version, fetched once for the whole fleet, and rendered once for each set of values. */
export class ModuleContents {
  private readonly cache: RenderCache<CachedContent>;
  private readonly charts: ModuleCharts;
  private client?: OciClient;

  constructor(
    private readonly access: ContentAccess,
    readonly ocm: OcmSettings | undefined,
  ) {
    const failures = { ...FAILURES, clock: access.clock };
    this.cache = new RenderCache({ sizeOf: ({ size }) => size, failures });
    this.charts = new ModuleCharts(access, failures);
  }

  /** False during a slow download or render, so that no worker waits for it. The Manifest is queued when that ends. */
  async hasArrived(manifest: Manifest, downloads: Probes): Promise<boolean> {
    const [key, shared, own] = [keyOf(manifest), this.cacheKey(manifest), this.cacheKey(manifest, keyOf(manifest))];
    const wanted = this.cache.peek(shared)?.isGenerated ? own : shared;
    if (!this.cache.has(wanted)) {
      const load = async (): Promise<void> => void (await this.load(manifest, wanted === own ? key : undefined));
      if (!(await downloads.hasAnswered(key, wanted, load))) return false;
      return wanted === own || !this.cache.peek(shared)?.isGenerated || this.hasArrived(manifest, downloads);
    }
    downloads.forget(key);
    return true;
  }

  async of(manifest: Manifest): Promise<ModuleContent> {
    const shared = await this.load(manifest);
    return tailored(shared.isGenerated ? await this.load(manifest, keyOf(manifest)) : shared, manifest);
  }

  /** What all runtimes with these values have in common. */
  shared(manifest: Manifest): Promise<ModuleContent> {
    return this.load(manifest);
  }

  private cacheKey(manifest: Manifest, audience?: string): string {
    return canonicalJson([originOf(manifest, this.ocm?.registry), manifestSource(manifest).inputs, audience]);
  }

  private load(manifest: Manifest, audience?: string): Promise<CachedContent> {
    const origin = originOf(manifest, this.ocm?.registry);
    return this.cache.get(this.cacheKey(manifest, audience), async () => {
      try {
        const content = await (origin.kind === 'chart' ? this.render(origin, manifest, audience) : this.plain(origin));
        // Installing nothing would prune everything that the last version had.
        if (content.objects.length === 0) throw new Error('it holds no objects');
        return { ...content, origin: hashOf(origin) };
      } catch (error) {
        throw Object.assign(unavailable(origin, error), { cause: error });
      }
    });
  }

  private async render(
    origin: Origin & { kind: 'chart' },
    manifest: Manifest,
    audience?: string,
  ): Promise<Omit<CachedContent, 'origin'>> {
    const { inputs = { matched: [], fields: {} } } = manifestSource(manifest);
    const { digest, rendered } = await this.charts.render(origin, inputs, audience);
    return {
      digest,
      variant: rendered.digest,
      output: hashOf(rendered.objects.map(({ hash }) => hash).sort()),
      objects: rendered.objects,
      lookups: rendered.lookups,
      size: rendered.size,
      isGenerated: rendered.isGenerated,
    };
  }

  private async plain(origin: Exclude<Origin, { kind: 'chart' }>): Promise<Omit<CachedContent, 'origin'>> {
    const { objects, ...facts } = await this.read(origin);
    return { ...facts, objects: objects.map((object) => desiredOf(object)), size: JSON.stringify(objects).length };
  }

  private async read(
    origin: Exclude<Origin, { kind: 'chart' }>,
  ): Promise<{ objects: Unstructured[]; digest: string } & Partial<ComponentFacts>> {
    const { hosts, signal } = this.access;
    if (origin.kind === 'link' && origin.link.startsWith(REPO_LINK))
      return { objects: await payloadAt(this.access, origin), digest: origin.digest ?? '' };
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
    const { hosts, signal, credentials } = this.access;
    this.client ??= new OciClient(registry, { credentials, hosts, signal });
    return this.client;
  }
}
