import { setTimeout } from 'node:timers/promises';
import { remember } from '../base/collections.ts';
import type { HelmRequest } from '../config/kustomize/helm-charts.ts';
import { type Files, movedTo } from '../files/contents.ts';
import { type ChartFacts, inspectChart, refuseNetwork } from './chart-checks.ts';
import { outputOf, type RenderOptions } from './program.ts';

/** Helm's own default depends on its build, so the preview and the agent could disagree. */
const KUBE_VERSION = '1.34.0';

const FACTS = new WeakMap<Files, Promise<ChartFacts>>();

export function factsOf(chart: Files): Promise<ChartFacts> {
  return remember(FACTS, chart, () => inspectChart(chart));
}

function advised(said: string): string {
  if (/function "(expand)?env" not defined/.test(said)) return `${said}: a chart cannot read the environment`;
  return said.includes('missing in charts/ directory')
    ? `${said}: subcharts must be in the chart's charts/ folder, and not be ignored by Git`
    : said;
}

/** What `helm template` prints. */
export async function helmTemplate(chart: Files, request: HelmRequest, options: RenderOptions = {}): Promise<Buffer> {
  const { release, namespace, kubeVersion = KUBE_VERSION, apiVersions = [], flags } = request;
  await factsOf(chart);
  for (const bytes of request.values) refuseNetwork('a value', new TextDecoder().decode(bytes));
  const values = request.values.map((bytes, index): [string, Uint8Array] => [`values-${index + 1}.yaml`, bytes]);
  const args = [
    'template',
    `--namespace=${namespace}`,
    `--kube-version=${kubeVersion}`,
    ...apiVersions.map((version) => `--api-versions=${version}`),
    ...values.map(([name]) => `--values=${name}`),
    ...flags,
    ...['--', release, './chart'],
  ];
  return outputOf(
    { ...options, program: 'helm', args, files: new Map([...movedTo('chart', chart), ...values]) },
    advised,
  );
}

/** Gives the options for a second render, in which a chart that reads the clock finds another second and another date. */
export async function later(charts: Files[]): Promise<RenderOptions> {
  if (!(await Promise.all(charts.map(factsOf))).some(({ usesClock }) => usesClock)) return {};
  return setTimeout(1000, { timeZone: new Date().getUTCHours() < 11 ? 'Etc/GMT+12' : 'Etc/GMT-14' });
}
