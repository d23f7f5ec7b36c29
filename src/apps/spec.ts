import type { AppSpec, DeployStep, TemplateStep } from '../api/generated/types.ts';
import { durationMs } from '../base/duration.ts';
import { unsupported } from '../render/kapp.ts';

export interface Settings {
  intoNs?: string;
  syncPeriodMs: number;
  /** How long workloads may take to become healthy, as it was written. */
  waitTimeout: string;
}

const WAIT_TIMEOUT = '--wait-timeout=';
/** kapp-controller raises every shorter period to this. */
const SHORTEST_PERIOD_MS = 30_000;
const FETCH_KINDS = ['inline', 'git', 'http', 'image', 'helmChart', 'imgpkgBundle'];
const TEMPLATE_KINDS = ['ytt', 'helmTemplate', 'kbld', 'sops', 'cue'];

/** Options that only shape kapp's output or pace, or that spell out what is done anyway. */
const HARMLESS =
  /^--((column|debug|json|tty|logs|logs-all|kube-api-(qps|burst)|app-changes-max-to-keep|diff-(changes|context|line-numbers|mask|summary)|(apply|wait)-(check-interval|concurrency))(=.*)?|wait(=true)?)$/;

function unsupportedInTemplate(step: TemplateStep): string[] {
  return [
    ...Object.keys(step).filter((kind) => !TEMPLATE_KINDS.includes(kind)),
    ...(step.sops?.pgp ? ['sops.pgp'] : []),
  ];
}

function requireOneKind(field: string, steps: object[], kinds: string[]): void {
  if (steps.length === 0) throw new Error(`spec.${field} needs at least one step`);
  const unclear = steps.findIndex((step) => kinds.filter((kind) => kind in step).length !== 1);
  if (unclear >= 0) throw new Error(`spec.${field}[${unclear}] needs exactly one of ${kinds.join(', ')}`);
}

function unsupportedOptions(field: string, options: string[] = []): string[] {
  return options.filter((option) => !HARMLESS.test(option)).map((option) => `${field} ${option}`);
}

function unsupportedInDelete({ kapp }: DeployStep): string[] {
  // This has kapp delete more, such as a StatefulSet's claims. Sluice leaves those, which loses nothing.
  const options = kapp?.delete?.rawOptions?.filter((option) => !option.startsWith('--apply-ignored'));
  return unsupportedOptions('kapp.delete.rawOptions', options);
}

function unsupportedInDeploy(step: DeployStep): string[] {
  const { mapNs = [], rawOptions = [] } = step.kapp ?? {};
  const options = rawOptions.filter((option) => !option.startsWith(WAIT_TIMEOUT));
  return [
    ...(mapNs.length > 0 ? ['kapp.mapNs'] : []),
    ...unsupportedOptions('kapp.rawOptions', options),
    ...unsupportedInDelete(step),
  ];
}

function named<Step>(field: string, steps: Step[], find: (step: Step) => string[]): string[] {
  return steps.flatMap((step, index) => find(step).map((name) => `spec.${field}[${index}].${name}`));
}

/** Refuses unsupported delete options: ignoring an option such as `--filter-kind` would delete objects it spares. */
export function checkDeleteOptions({ deploy = [] }: AppSpec): void {
  const names = named('deploy', deploy, unsupportedInDelete);
  if (names.length > 0) throw unsupported(names);
}

function syncPeriodMs({ syncPeriod = '30s' }: AppSpec): number {
  // Go reads a bare 0 as a duration, and no other bare number.
  return Math.max(SHORTEST_PERIOD_MS, syncPeriod === '0' ? 0 : durationMs(syncPeriod));
}

/** Throws, naming the fields, if the spec uses anything that kapp-controller supports and this deployer does not. */
export function settingsOf(spec: AppSpec): Settings {
  const { fetch = [], template = [], deploy = [] } = spec;
  const names = [
    ...named('template', template, unsupportedInTemplate),
    ...named('deploy', deploy, unsupportedInDeploy),
  ];
  if (names.length > 0) throw unsupported(names);
  requireOneKind('fetch', fetch, FETCH_KINDS);
  requireOneKind('template', template, TEMPLATE_KINDS);
  const kapp = deploy.length === 1 && deploy[0]?.kapp;
  if (!kapp) throw new Error('spec.deploy needs exactly one step, such as {kapp: {}}');
  const timeoutOption = kapp.rawOptions?.findLast((option) => option.startsWith(WAIT_TIMEOUT));
  const waitTimeout = timeoutOption?.slice(WAIT_TIMEOUT.length) ?? '5m';
  durationMs(waitTimeout);
  return { intoNs: kapp.intoNs, syncPeriodMs: syncPeriodMs(spec), waitTimeout };
}
