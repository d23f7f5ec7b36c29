import { setTimeout } from 'node:timers/promises';
import { remember } from '../base/collections.ts';
import { type Files, movedTo } from '../files/contents.ts';
import { type ChartFacts, inspectChart } from './chart-checks.ts';
import { outputOf, type RenderOptions } from './program.ts';

export interface HelmRequest {
  release: string;
  namespace: string;
  /** Values files. A later one wins. */
  values: Uint8Array[];
  kubeVersion?: string;
  apiVersions?: string[];
  flags: string[];
}

/** Helm's own default depends on its build, so the preview and the agent could disagree. */
const KUBE_VERSION = '1.34.0';

const FACTS = new WeakMap<Files, Promise<ChartFacts>>();

export function factsOf(chart: Files): Promise<ChartFacts> {
  return remember(FACTS, chart, () => inspectChart(chart));
}

function advised(said: string): string {
  if (/function "(expand)?env" not defined/.test(said)) return `${said}: a chart cannot read the environment`;
  return said.includes('missing in charts/ directory')
    ? `${said}: subcharts must be in the chart's charts/ folder`
    : said;
}

/** What `helm template` prints. */
export async function helmTemplate(chart: Files, request: HelmRequest, options: RenderOptions = {}): Promise<Buffer> {
  const { release, namespace, kubeVersion = KUBE_VERSION, apiVersions = [], flags } = request;
  await factsOf(chart);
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

/** Call between two renders that are compared, which would otherwise read the same second from the clock. */
export async function letClockMove(chart: Files): Promise<void> {
  if ((await factsOf(chart)).usesClock) await setTimeout(1000);
}
