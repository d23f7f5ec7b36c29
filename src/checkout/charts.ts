import type { Kyma, ModuleTemplate } from '../api/generated/types.ts';
import { TEMPLATE } from '../api/kinds.ts';
import { ANNOTATION } from '../api/names.ts';
import type { KubeObject } from '../api/object.ts';
import { groupBy, remember } from '../base/collections.ts';
import { hashOf } from '../base/hash.ts';
import { count, listSome, messageOf } from '../base/text.ts';
import { error, info, type Raised, raise, warning } from '../checks/raised.ts';
import { storedSettings } from '../config/chart-storage.ts';
import { assignmentsIn, type Declared, type DeclaredObject, declaredAt, declaredOfKind } from '../config/declared.ts';
import { REPO_LINK } from '../config/payloads.ts';
import { ReadError } from '../files/problem.ts';
import { type ChartUse, chartUses } from '../preview/chart-uses.ts';
import type { FleetMember } from '../preview/fleet.ts';
import { movesBetween } from '../release/channels.ts';
import { chartOf, HELM_RESOURCE } from '../release/chart.ts';
import { chartRequest } from '../release/chart-values.ts';
import { moduleOf, templateName } from '../release/template.ts';
import { type Chart, ChartRenderer, chartFromPayload, type RenderedChart } from '../render/chart.ts';
import { MISSING_PROGRAM, RENDER_FAILED } from '../render/program.ts';

type Template = DeclaredObject<ModuleTemplate>;

/** docs/limits.md states this. Uses that match different overrides come first. */
const MOST_RENDERS = 20;

function mostVariedFirst(uses: ChartUse[]): ChartUse[] {
  const groups = [...groupBy(uses, ({ inputs }) => inputs.matched.join()).values()];
  return [...groups.flatMap((group) => group.slice(0, 1)), ...groups.flatMap((group) => group.slice(1))];
}

function chartField({ object }: Template): (string | number)[] {
  return ['spec', 'resources', object.spec?.resources?.findIndex(({ name }) => name === HELM_RESOURCE.chart) ?? 0];
}

function failureOf(template: Template, { kymas }: ChartUse, { code, message }: ReadError): Raised {
  const { name, annotations } = template.object.metadata;
  const isSample = kymas.length === 0;
  // A sample may lack values that the real Kymas' labels will select.
  const isUnsure =
    isSample && (code === MISSING_PROGRAM || (code === RENDER_FAILED && annotations?.[ANNOTATION.valueRules]));
  const finding = isUnsure
    ? warning('not-checked', `${name}, which no known Kyma gets, was not rendered: ${message}`)
    : error(code, `${name} does not render${isSample ? '' : ` for ${listSome(kymas.toSorted(), 3)}`}: ${message}`);
  return raise(template, chartField(template), code === MISSING_PROGRAM && !isUnsure ? error(code, message) : finding);
}

/** Renders the charts of a repository as the agent will, to find what would fail on runtimes. */
export class ChartCheck {
  private readonly renderer = new ChartRenderer();
  private readonly charts = new Map<string, Promise<Chart>>();

  async findings(uses: Map<Template, ChartUse[]>): Promise<Raised[]> {
    const all = (await Promise.all(Array.from(uses, ([template, own]) => this.check(template, own)))).flat();
    const [missing] = all.filter(({ finding }) => finding.code === MISSING_PROGRAM);
    return all.filter((one) => one.finding.code !== MISSING_PROGRAM || one === missing);
  }

  /** Nothing if the chart does not render. */
  async objects(template: Template, use: ChartUse | undefined): Promise<KubeObject[] | undefined> {
    const result = use && (await this.render(template, use));
    return result instanceof ReadError ? undefined : result?.objects.map(({ object }) => object);
  }

  private async check(template: Template, uses: ChartUse[]): Promise<Raised[]> {
    const [{ name }, raised] = [template.object.metadata, new Map<string, Raised>()];
    const at = (finding: Parameters<typeof raise>[2]) => (): Raised => raise(template, chartField(template), finding);
    for (const use of mostVariedFirst(uses).slice(0, MOST_RENDERS)) {
      const result = await this.render(template, use);
      if (result instanceof ReadError) remember(raised, result.message, () => failureOf(template, use, result));
      if (result instanceof ReadError && result.code !== RENDER_FAILED) return [...raised.values()];
      if (result instanceof ReadError || result.lookups.length === 0) continue;
      const message = `the chart of ${name} calls lookup, which finds nothing here, in ${listSome(result.lookups, 3)}`;
      remember(raised, message, at(warning('chart-lookup', message)));
    }
    const rest = uses.length - MOST_RENDERS;
    const notes =
      rest > 0 ? [at(info('not-checked', `${count(rest, 'more set')} of values for ${name} were not rendered`))()] : [];
    return [...raised.values(), ...notes];
  }

  private async render({ object, payloads }: Template, { inputs }: ChartUse): Promise<RenderedChart | ReadError> {
    const [stored, { digest = '', namespace = '' } = {}] = [
      payloads.flatMap(({ objects }) => objects),
      chartOf(object),
    ];
    const request = chartRequest(
      storedSettings(stored),
      inputs,
      moduleOf(object) ?? object.metadata.name.replace(/-\d+\.\d+\.\d+.*/, ''),
      namespace,
    );
    try {
      return await this.renderer.render(
        await remember(this.charts, digest, () => chartFromPayload(digest, stored)),
        request,
      );
    } catch (cause) {
      return cause instanceof ReadError ? cause : new ReadError('limit-exceeded', messageOf(cause));
    }
  }
}

function remoteCharts(base: Declared, head: Declared): Raised[] {
  return declaredOfKind(head, TEMPLATE).flatMap((template) => {
    const chart = chartOf(template.object);
    if (!chart || chart.link.startsWith(REPO_LINK) || base.objects.get(template.id)?.hash === template.hash) return [];
    const message = `the chart of ${template.object.metadata.name} was not rendered, since a preview downloads nothing`;
    return [raise(template, chartField(template), info('not-checked', message))];
  });
}

export interface ChartChanges {
  findings: Raised[];
  /** One render of each chart that a channel moves from or to, by the template's hash. */
  rendered: Map<string, KubeObject[]>;
}

/** Renders only what a change makes new: a template, or a Kyma's inputs to one. */
export async function checkChartChanges(
  base: Declared,
  head: Declared,
  members: () => FleetMember[],
): Promise<ChartChanges> {
  if (![base, head].some((declared) => declaredOfKind(declared, TEMPLATE).some(({ object }) => chartOf(object))))
    return { findings: [], rendered: new Map() };
  const side = (which: 'before' | 'after'): Kyma[] => members().flatMap((member) => member[which] ?? []);
  const [check, before, after] = [new ChartCheck(), chartUses(base, side('before')), chartUses(head, side('after'))];
  const keyOf = ({ hash }: Template, { inputs, kymas }: ChartUse): string => hashOf([hash, inputs, kymas.length > 0]);
  const known = new Set([...before].flatMap(([template, uses]) => uses.map((use) => keyOf(template, use))));
  const fresh = Array.from(
    after,
    ([template, uses]) => [template, uses.filter((use) => !known.has(keyOf(template, use)))] as const,
  );
  const findings = head.errors.length > 0 ? [] : await check.findings(new Map(fresh));
  const rendered = new Map<string, KubeObject[]>();
  const moves = movesBetween(assignmentsIn(base), assignmentsIn(head));
  for (const { namespace, module, from = '', to = '' } of moves.filter((move) => move.type === 'upgrade'))
    for (const [declared, uses, version] of [
      [base, before, from],
      [head, after, to],
    ] as const) {
      const template = declaredAt(declared, TEMPLATE, templateName(module, version), namespace);
      const objects = template && (await check.objects(template, uses.get(template)?.[0]));
      if (objects) rendered.set(template.hash, objects);
    }
  return { findings: [...findings, ...remoteCharts(base, head)], rendered };
}
