import type { ModuleTemplate } from '../api/generated/types.ts';
import { TEMPLATE } from '../api/kinds.ts';
import { ANNOTATION, DNS_LABEL } from '../api/names.ts';
import { idIn } from '../api/object.ts';
import { type Declared, type DeclaredObject, declaredAt, declaredOfKind } from '../config/declared.ts';
import { REPO_LINK } from '../config/payloads.ts';
import { isAllowed } from '../marks/allow.ts';
import { chartOf, HELM_RESOURCE, NAMESPACE_CHANGED, whyNamespaceStays } from '../release/chart.ts';
import { templateName } from '../release/template.ts';
import type { Baseline, Previous } from './baseline.ts';
import { movesFrom } from './moves.ts';
import { error, type Raised, raise } from './raised.ts';

const NAMESPACE_FIELD = ['metadata', 'annotations', ANNOTATION.namespace];

function whyMisplaced({ name, link }: { name: string; link: string }, hasChart: boolean): string | undefined {
  const meant = Object.values(HELM_RESOURCE).find((known) => known.toLowerCase() === name.toLowerCase());
  if (meant && meant !== name) return `unknown resource ${name}: did you mean "${meant}"?`;
  if (name === 'rawManifest')
    return hasChart ? 'a template has either a rawManifest or a helmChart: keep one' : undefined;
  if (name === HELM_RESOURCE.chart)
    return /^(repo:|https?:\/\/|oci:\/\/[^/]+\/.+[:@])/.test(link)
      ? undefined
      : 'a chart is a repo: link, an https link to a .tgz, or oci://HOST/NAME:VERSION';
  if (!meant) return undefined;
  if (!hasChart) return `${name} needs a resource named ${HELM_RESOURCE.chart}`;
  return link.startsWith(REPO_LINK) ? undefined : `${name} must be a repo: link, so that the values are reviewed`;
}

function checkTemplate(template: DeclaredObject<ModuleTemplate>): Raised[] {
  const [chart, { metadata, spec }] = [chartOf(template.object), template.object];
  const raised = (spec?.resources ?? []).flatMap((resource, index) => {
    const message = whyMisplaced(resource, chart !== undefined);
    return message ? [raise(template, ['spec', 'resources', index], error('invalid-chart', message))] : [];
  });
  const namespace = metadata.annotations?.[ANNOTATION.namespace];
  if (namespace === undefined || (chart && DNS_LABEL.test(namespace))) return raised;
  const why = chart ? 'must be lower-case letters, digits and hyphens' : 'counts only for a helmChart';
  return [
    ...raised,
    raise(template, NAMESPACE_FIELD, error('invalid-chart', `annotation ${ANNOTATION.namespace} ${why}`)),
  ];
}

function checkNamespaces(declared: Declared, baseline: Baseline): Raised[] {
  return movesFrom(baseline, declared).flatMap(({ namespace, module, channel, type, from, to }) => {
    const template = to && declaredAt(declared, TEMPLATE, templateName(module, to), namespace);
    const id = idIn(TEMPLATE, templateName(module, from ?? ''), namespace);
    const earlier = (declared.objects.get(id) ?? baseline.get(id)) as Previous<ModuleTemplate> | undefined;
    if (!template || !earlier) return [];
    const why = whyNamespaceStays(
      chartOf(earlier.object)?.namespace ?? earlier.content?.namespace,
      chartOf(template.object)?.namespace,
    );
    // A move that was allowed may be taken back.
    if (!why || (type !== 'upgrade' && isAllowed(earlier.object, NAMESPACE_CHANGED))) return [];
    return [
      raise(template, NAMESPACE_FIELD, error(NAMESPACE_CHANGED, `${channel} cannot go to ${module} ${to}: ${why}`)),
    ];
  });
}

export function checkCharts(declared: Declared, baseline: Baseline): Raised[] {
  const templates = declaredOfKind(declared, TEMPLATE);
  const hasCharts = templates.some(({ object }) => chartOf(object));
  return [...templates.flatMap(checkTemplate), ...(hasCharts ? checkNamespaces(declared, baseline) : [])];
}
