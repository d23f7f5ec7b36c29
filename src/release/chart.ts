import type { Kyma, LabelSelector, ModuleTemplate } from '../api/generated/types.ts';
import { ANNOTATION, MODULE_NAMESPACE } from '../api/names.ts';
import { matchesSelector } from '../api/selector.ts';
import { remember } from '../base/collections.ts';
import { checkFormat } from '../base/format.ts';
import { hashOf } from '../base/hash.ts';
import { listSome } from '../base/text.ts';
import { type ContentSource, contentSource } from './template.ts';

/** The names of a template's resources. */
export const HELM_RESOURCE = { chart: 'helmChart', values: 'helmValues', overrides: 'helmOverrides' } as const;

export interface ChartSource extends ContentSource {
  values?: ContentSource;
  overrides?: ContentSource;
  namespace: string;
}

/** Which Kymas get one set of values, and which of their fields it reads: `name` or `labels.KEY`. */
export interface ValueRule {
  selector?: LabelSelector;
  reads?: string[];
}

/** All that one Kyma adds to a chart's values. It is in the Manifest, so a change of it is paced like any other. */
export interface ChartInputs {
  /** The indexes of the overrides that match. */
  matched: number[];
  fields: Record<string, string>;
}

const RULES_FORMAT = '1';

export function chartOf(template: ModuleTemplate): ChartSource | undefined {
  const chart = contentSource(template, HELM_RESOURCE.chart);
  if (!chart) return undefined;
  return {
    ...chart,
    values: contentSource(template, HELM_RESOURCE.values),
    overrides: contentSource(template, HELM_RESOURCE.overrides),
    namespace: template.metadata.annotations?.[ANNOTATION.namespace] || MODULE_NAMESPACE,
  };
}

/** The same for a chart and values that only move to other paths. */
export function chartIdentity({ values, overrides, namespace, ...chart }: ChartSource): string {
  return hashOf([namespace, [chart, values, overrides].map((part) => part?.digest ?? part?.link)]);
}

export const NAMESPACE_CHANGED = 'namespace-changed';

/** A forgotten annotation would delete the module in one namespace, and start it empty in another. */
export function whyNamespaceStays(was: string | undefined, is: string | undefined): string | undefined {
  if (!was || !is || was === is) return undefined;
  return `it would move from namespace ${was} to ${is}, which deletes it and installs it anew: give the template the annotation ${ANNOTATION.namespace}: ${was}, or ${ANNOTATION.allow}: ${NAMESPACE_CHANGED}`;
}

interface ValueRules {
  values: ValueRule;
  overrides: ValueRule[];
}

/** Sync puts this on the template, so that the kyma controller needs neither the values nor a render to decide. */
export function rulesAnnotation(rules: ValueRules): Record<string, string> {
  return { [ANNOTATION.valueRules]: JSON.stringify({ format: RULES_FORMAT, ...rules }) };
}

// A cache: each Kyma of a fleet asks about the same few templates.
const RULES = new WeakMap<ModuleTemplate, ValueRules>();

function rulesOf(template: ModuleTemplate): ValueRules {
  return remember(RULES, template, () => {
    const text = template.metadata.annotations?.[ANNOTATION.valueRules];
    if (!text) return { values: {}, overrides: [] };
    const { format, ...rules } = JSON.parse(text);
    checkFormat(`annotation ${ANNOTATION.valueRules} of ${template.metadata.name}`, format, RULES_FORMAT);
    return rules;
  });
}

type KymaFields = Pick<Kyma['metadata'], 'name' | 'labels'>;

function fieldOf({ name, labels = {} }: KymaFields, field: string): string | undefined {
  const key = field.replace('labels.', '');
  return field === 'name' ? name : Object.hasOwn(labels, key) ? labels[key] : undefined;
}

function read(kyma: KymaFields, template: ModuleTemplate): { matched: number[]; reads: string[] } {
  const { values, overrides } = rulesOf(template);
  const matched = overrides.flatMap(({ selector = {} }, index) =>
    matchesSelector(selector, kyma.labels) ? index : [],
  );
  return { matched, reads: [values, ...matched.map((index) => overrides[index])].flatMap((rule) => rule?.reads ?? []) };
}

/** Undefined for a template with no chart. */
export function chartInputs(kyma: KymaFields, template: ModuleTemplate): ChartInputs | undefined {
  if (!contentSource(template, HELM_RESOURCE.chart)) return undefined;
  const { matched, reads } = read(kyma, template);
  return { matched, fields: Object.fromEntries(reads.map((field) => [field, fieldOf(kyma, field) ?? ''])) };
}

/** The labels of made-up Kymas: one that only the values read, and one that each override selects. */
export function sampleLabels(template: ModuleTemplate): Record<string, string>[] {
  const { values, overrides } = rulesOf(template);
  const read = [values, ...overrides].flatMap(({ reads = [] }) => reads).filter((field) => field !== 'name');
  const plain = Object.fromEntries(read.map((field) => [field.replace('labels.', ''), 'example']));
  const selected = overrides.map(({ selector: { matchLabels, matchExpressions = [] } = {} }) => {
    const wanted = matchExpressions.filter(({ operator }) => operator === 'In' || operator === 'Exists');
    return {
      ...plain,
      ...Object.fromEntries(wanted.map(({ key, values }) => [key, values?.[0] ?? 'example'])),
      ...matchLabels,
    };
  });
  return [plain, ...selected];
}

/** Says which labels the template's values read and the Kyma lacks, if any. */
export function whyLabelsLack(kyma: KymaFields, template: ModuleTemplate): string | undefined {
  if (!template.metadata.annotations?.[ANNOTATION.valueRules]) return undefined;
  const lacking = [...new Set(read(kyma, template).reads)].filter((field) => fieldOf(kyma, field) === undefined);
  const labels = listSome(lacking.map((field) => field.replace('labels.', '')));
  return labels ? `the values of ${template.metadata.name} read the label ${labels}, which this Kyma lacks` : undefined;
}

/** Whether a Kyma's labels give it other values than those that were installed, whose inputs have this hash. */
export function hasNewValues(kyma: Kyma, template: ModuleTemplate, installed: string | undefined): boolean {
  const inputs = installed === undefined ? undefined : chartInputs(kyma.metadata, template);
  return inputs !== undefined && hashOf(inputs) !== installed;
}
