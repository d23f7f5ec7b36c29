import type { Kyma, ModuleEntry, ModuleTemplate } from '../../api/generated/types.ts';
import { KYMA, RELEASE, TEMPLATE } from '../../api/kinds.ts';
import type { KubeObject, Unstructured } from '../../api/object.ts';
import { groupBy, remember } from '../../base/collections.ts';
import type { FieldPath } from '../../base/fields.ts';
import { canonicalJson } from '../../base/hash.ts';
import { type Declared, type DeclaredObject, declaredAt, declaredOfKind } from '../../config/declared.ts';
import { catalogueOf } from '../../release/catalogue.ts';
import { chartInputs, HELM_RESOURCE, sampleLabels, whyLabelsLack } from '../../release/chart.ts';
import { entryOf } from '../../release/choice.ts';
import { isClaimed, isOurs } from '../../release/management.ts';
import { desiredManifest } from '../../release/manifest.ts';
import { resolveEach } from '../../release/resolve.ts';
import { type ContentSettings, declaredDefault, defaultNamespaceOf, managerOf } from '../../release/source.ts';
import { identityOf } from '../../release/template.ts';
import type { Deployed, Variant } from './model.ts';

type Template = DeclaredObject<ModuleTemplate>;

/** A variant, and the Kymas that get it. With none, it is only a sample. */
export interface VariantUse {
  variant: Variant;
  kymas: Kyma[];
  /** Only errors are news. */
  isRoutine?: boolean;
  /** The change adds or edits its template, and hands it to nobody. */
  isNew?: boolean;
}

/** The variants of one revision. Kymas that get the same objects get the same one. */
export class Variants {
  private readonly known = new Map<string, Variant>();

  constructor(
    readonly declared: Declared,
    private readonly settings: ContentSettings,
  ) {}

  of(kyma: Kyma, template: Template, { module, version = '' } = identityOf(template.object)): Variant {
    const release = declaredAt(this.declared, RELEASE, module, template.object.metadata.namespace)?.object;
    const entry: ModuleEntry = entryOf(kyma, module, release) ?? { name: module };
    const [component, inputs] = [release?.spec?.ocmComponentName, chartInputs(kyma.metadata, template.object)];
    const key = canonicalJson([
      template.hash,
      component,
      inputs,
      entry.customResourcePolicy === 'Ignore',
      isClaimed(kyma),
    ]);
    return remember(this.known, key, () => {
      const decision = {
        action: 'set',
        module,
        version,
        template: template.object,
        entry,
        component,
        isMandatory: false,
      } as const;
      return { key, template, manifest: desiredManifest(kyma, decision, this.settings) };
    });
  }

  /** For a version that no Kyma gets: as any Kyma that could get it would, or else one with no labels. */
  sample(template: Template, kymas: Kyma[]): Variant | undefined {
    const { namespace } = template.object.metadata;
    const fitting = [...kymas.map(({ metadata }) => metadata), { name: 'example', namespace }].find(
      (metadata) => metadata.namespace === namespace && !whyLabelsLack(metadata, template.object),
    );
    const { name = '', labels } = fitting ?? {};
    return fitting && this.of({ ...KYMA, metadata: { name, namespace, labels } } as Kyma, template);
  }
}

/** For a version that no known Kyma gets: made-up Kymas that between them select each of its overrides. */
export function sampleKymas({ object }: Template): Kyma[] {
  return sampleLabels(object).map(
    (labels) => ({ ...KYMA, metadata: { name: 'example', namespace: object.metadata.namespace, labels } }) as Kyma,
  );
}

/** The distinct variants of each template, once every declared Kyma has its channel's version. */
export function variantsIn(declared: Declared): VariantUse[] {
  const [variants, uses] = [new Variants(declared, {}), new Map<Variant, Kyma[]>()];
  const [templates, kymas] = [
    declaredOfKind(declared, TEMPLATE),
    declaredOfKind(declared, KYMA).map(({ object }) => object),
  ];
  for (const [namespace, own] of groupBy(kymas, ({ metadata }) => metadata.namespace)) {
    const here = <T extends KubeObject>(all: { object: T }[]): T[] =>
      all.map(({ object }) => object).filter(({ metadata }) => metadata.namespace === namespace);
    const catalogue = catalogueOf(here(declaredOfKind(declared, RELEASE)), here(templates));
    for (const kyma of own)
      for (const decision of resolveEach(kyma, new Map(), catalogue)) {
        const template =
          decision.action === 'set' && declaredAt(declared, TEMPLATE, decision.template.metadata.name, namespace);
        if (template) remember(uses, variants.of(kyma, template, decision), () => []).push(kyma);
      }
  }
  const used = new Set(Array.from(uses.keys(), ({ template }) => template));
  const samples = templates.flatMap((template) => (used.has(template) ? [] : (variants.sample(template, kymas) ?? [])));
  return [
    ...Array.from(uses, ([variant, kymas]) => ({ variant, kymas })),
    ...samples.map((variant) => ({ variant, kymas: [] })),
  ];
}

export function isInstalledBySluice({ kymas }: VariantUse): boolean {
  return kymas.some(isOurs);
}

/** The field of a template that names its content. */
export function contentField({ object }: Template): FieldPath {
  const index =
    object.spec?.resources?.findIndex(({ name }) => name === HELM_RESOURCE.chart || name === 'rawManifest') ?? -1;
  return index < 0 ? ['spec'] : ['spec', 'resources', index];
}

export function deployedOf({ manifest }: Variant, objects: Unstructured[]): Deployed {
  const resource = declaredDefault(manifest) as Partial<Unstructured>;
  const isCreated =
    manifest.spec?.customResourcePolicy !== 'Ignore' && resource.kind && resource.apiVersion && resource.metadata?.name;
  return {
    objects,
    namespace: defaultNamespaceOf(manifest),
    manager: managerOf(manifest),
    defaultResource: isCreated ? (resource as Unstructured) : undefined,
  };
}
