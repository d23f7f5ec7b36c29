import type { Kyma, ModuleTemplate } from '../api/generated/types.ts';
import { RELEASE, TEMPLATE } from '../api/kinds.ts';
import { groupBy, remember } from '../base/collections.ts';
import { hashOf } from '../base/hash.ts';
import { type Declared, type DeclaredObject, declaredOfKind } from '../config/declared.ts';
import { catalogueOf } from '../release/catalogue.ts';
import { type ChartInputs, chartInputs, chartOf, whyLabelsLack } from '../release/chart.ts';
import { resolveModules } from '../release/resolve.ts';

/** One set of inputs with which a template's chart is rendered. */
export interface ChartUse {
  inputs: ChartInputs;
  /** The names of the Kymas that get it. With none, the inputs are only a sample. */
  kymas: string[];
}

type Template = DeclaredObject<ModuleTemplate>;

function usesBy(template: ModuleTemplate, kymas: Kyma[]): ChartUse[] {
  const uses = new Map<string, ChartUse>();
  for (const { metadata } of kymas) {
    const inputs = chartInputs(metadata, template);
    if (inputs) remember(uses, hashOf(inputs), () => ({ inputs, kymas: [] })).kymas.push(metadata.name);
  }
  return [...uses.values()];
}

/** For a version that no Kyma gets yet: the inputs of any Kyma that could get it, or else of one with no labels. */
function sampleOf(template: ModuleTemplate, kymas: Kyma[]): ChartUse[] {
  const candidates = [...kymas.map(({ metadata }) => metadata), { name: 'example' }];
  const sample = candidates.find((metadata) => !whyLabelsLack(metadata, template));
  const inputs = sample && chartInputs(sample, template);
  return inputs ? [{ inputs, kymas: [] }] : [];
}

/** The distinct renders of each chart in the repository, once every Kyma has its channel's version. */
export function chartUses(declared: Declared, kymas: Kyma[]): Map<Template, ChartUse[]> {
  const [releases, templates] = [declaredOfKind(declared, RELEASE), declaredOfKind(declared, TEMPLATE)];
  const charts = templates.filter(({ object }) => chartOf(object)?.digest);
  const uses = new Map<Template, ChartUse[]>();
  for (const [namespace, own] of groupBy(charts, ({ object }) => object.metadata.namespace)) {
    const here = <T extends Kyma | ModuleTemplate | (typeof releases)[0]['object']>(objects: T[]): T[] =>
      objects.filter(({ metadata }) => metadata.namespace === namespace);
    const catalogue = catalogueOf(
      here(releases.map(({ object }) => object)),
      here(templates.map(({ object }) => object)),
    );
    const followers = new Map<ModuleTemplate, Kyma[]>();
    for (const kyma of here(kymas))
      for (const decision of resolveModules(kyma, new Map(), catalogue))
        if (decision.action === 'set') remember(followers, decision.template, () => []).push(kyma);
    for (const template of own) {
      const getting = followers.get(template.object);
      uses.set(template, getting ? usesBy(template.object, getting) : sampleOf(template.object, here(kymas)));
    }
  }
  return uses;
}
