import { type Crd, crdsIn } from '../../api/builtin.ts';
import type { BundleRef, Extension } from '../../api/generated/types.ts';
import type { Unstructured } from '../../api/object.ts';
import { remember } from '../../base/collections.ts';
import { canonicalJson } from '../../base/hash.ts';
import { messageOf } from '../../base/text.ts';
import type { RepoCatalogs } from '../../config/catalogs.ts';
import { undecidedCrdChanges, unsafeCrdChanges } from '../../crd/gate.ts';
import { allowedCodes } from '../../marks/allow.ts';
import { BundleError } from '../../olm/bundle/error.ts';
import { embeddedObjects } from '../../olm/bundle/read.ts';
import type { Rendered } from '../../olm/bundle/render.ts';
import { renderBundle } from '../../olm/bundle/render.ts';
import { contentFiles } from '../../olm/content-files.ts';
import type { Bundle, Offer } from '../../olm/model.ts';
import { type ResolveOptions, resolveBundle, walkToRest } from '../../olm/resolve.ts';
import type { Failure } from '../../olm/resolve-failures.ts';
import { isSameBundle } from '../../olm/upgrade-graph.ts';

/** Why the controller goes no further. */
export interface Obstacle {
  /** The finding's code. */
  code: string;
  /** The resolver's reason, if resolution failed. */
  reason?: string;
  message: string;
}

/** Where the controller takes an Extension, if every step turns out healthy. */
export interface UpgradePath {
  steps: Bundle[];
  obstacles: Obstacle[];
  /** What stops a step only if a stored object would fail, which the preview cannot see. */
  risks?: Obstacle[];
  /** Whether a step is unchecked, because its manifests or the previous step's are not in the repo. */
  isUnchecked?: boolean;
  /** What rendering drops from the last bundle. */
  warnings?: string[];
}

/** All that the checks need of a rendered bundle. Empty where its manifests are in an image. */
interface Rendering {
  rendered?: Rendered;
  crds?: Crd[];
  obstacle?: Obstacle;
  warnings?: string[];
}

export function unresolvable({ reason, message }: Failure): Obstacle {
  return { code: 'unresolvable', reason, message };
}

function risksOf(extension: Extension, before: Crd[], after: Crd[] | undefined, bundle: Bundle): Obstacle[] {
  if (!after || extension.spec.skipCRDUpgradeSafetyCheck) return [];
  return undecidedCrdChanges({ before, after, allowed: allowedCodes(extension), deletesDropped: true }).map(
    ({ name, code, message }) => ({
      code,
      message: `${bundle.name} is refused if a stored object would fail under CRD ${name}: ${message}`,
    }),
  );
}

function unsafeChanges(extension: Extension, before: Crd[], after: Crd[] | undefined, bundle: Bundle): Obstacle[] {
  if (!after || extension.spec.skipCRDUpgradeSafetyCheck) return [];
  return unsafeCrdChanges({ before, after, allowed: allowedCodes(extension), deletesDropped: true }).map(
    ({ name, code, message }) => ({
      code,
      message: `${bundle.name} has an unsafe change of CRD ${name}: ${code === 'crd-removed' ? 'it ' : ''}${message}`,
    }),
  );
}

/** Predicts what the extension controller does with one revision's catalogs, using its resolver and renderer. */
export class UpgradePlanner {
  private readonly documents = new Map<Bundle, Unstructured[] | undefined>();
  private readonly renderings = new Map<Bundle, Map<string, Rendering>>();

  constructor(
    readonly catalogs: RepoCatalogs,
    private readonly options: ResolveOptions,
  ) {}

  offersFor({ spec }: Extension): Offer[] {
    return this.catalogs.offers.get(spec.source.package.name) ?? [];
  }

  /** The installed bundle, if the Extension's package has it. */
  bundleOf(extension: Extension, installed: BundleRef | undefined): Bundle | undefined {
    return this.offersFor(extension)
      .toSorted((a, b) => b.priority - a.priority)
      .flatMap((offer) => offer.package.bundles)
      .find((candidate) => isSameBundle(candidate, installed));
  }

  /** The CRDs that this bundle has put in the cluster, if they are known. */
  crdsOf(extension: Extension, installed: BundleRef | undefined): Crd[] | undefined {
    const bundle = this.bundleOf(extension, installed);
    return bundle && this.render(bundle, extension).crds;
  }

  /** `live` are the CRDs of the installed bundle. */
  upgradePath(extension: Extension, installed?: BundleRef, live?: Crd[]): UpgradePath {
    const question = [extension.spec.source.package, installed, this.offersFor(extension), this.options] as const;
    const { steps, failure } = walkToRest(...question);
    // Even a bundle that stays is rendered again, with today's parameters and content.
    const staying = steps.length === 0 && !failure ? resolveBundle(...question) : undefined;
    let crds = installed ? live : [];
    let isUnchecked = false;
    let warnings: string[] | undefined;
    const risks: Obstacle[] = [];
    for (const [index, bundle] of (staying?.outcome === 'resolved' ? [staying.bundle] : steps).entries()) {
      const { crds: next, obstacle, warnings: dropped } = this.render(bundle, extension);
      const obstacles = obstacle ? [obstacle] : unsafeChanges(extension, crds ?? [], next, bundle);
      if (obstacles.length > 0) return { steps: steps.slice(0, index), obstacles, risks, isUnchecked };
      risks.push(...risksOf(extension, crds ?? [], next, bundle));
      isUnchecked ||= !next || !crds;
      crds = next;
      warnings = dropped;
    }
    return { steps, obstacles: failure ? [unresolvable(failure)] : [], risks, isUnchecked, warnings };
  }

  render(bundle: Bundle, { metadata, spec }: Extension): Rendering {
    const options = { namespace: metadata.namespace ?? '', parameters: spec.parameters ?? {} };
    const known = remember(this.renderings, bundle, () => new Map());
    return remember(known, canonicalJson(options), () => {
      try {
        if (bundle.problem) throw new BundleError('InvalidBundle', bundle.problem);
        const documents = remember(this.documents, bundle, () =>
          bundle.objects ? embeddedObjects(bundle.objects) : this.catalogs.bundles.get(bundle.payload ?? ''),
        );
        if (!documents) return {};
        const rendered = renderBundle(documents, options);
        const { objects, warnings } = rendered;
        // It throws for an object that the App's Secrets cannot hold.
        contentFiles(objects);
        return { rendered, crds: crdsIn(objects), warnings: warnings.map((warning) => `${bundle.name}: ${warning}`) };
      } catch (error) {
        const isOfParameters = error instanceof BundleError && error.reason === 'InvalidParameters';
        const [code, what] = isOfParameters
          ? ['bad-parameters', 'refuses the parameters']
          : ['bad-bundle', 'cannot be rendered'];
        return { obstacle: { code, message: `${bundle.name} ${what}: ${messageOf(error)}` } };
      }
    });
  }
}
