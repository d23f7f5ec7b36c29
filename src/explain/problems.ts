import { statusText } from '../api/conditions.ts';
import type { Kyma, Rollout } from '../api/generated/types.ts';
import { heartbeatName } from '../api/names.ts';
import type { KubeObject } from '../api/object.ts';
import { groupBy } from '../base/collections.ts';
import { hashOf } from '../base/hash.ts';
import { compareText, listSome, sortedBy } from '../base/text.ts';
import { isFrozen, isOurs } from '../release/management.ts';
import { progressOf } from '../release/pacing.ts';
import { type Advice, describeCommand, type Scope, scopedCommand, sluiceCommand } from './advice.ts';
import { startAgent } from './agent-steps.ts';
import { type AgentView, isDown } from './agents.ts';
import { appView, standaloneApps } from './apps.ts';
import { type HealthSummary, healthOf } from './health.ts';
import { managementProblems } from './management.ts';
import { agentName, failureTexts, qualifiedName } from './phrases.ts';
import { rolloutAdvice, rolloutHealth } from './rollout-advice.ts';
import { agentNamespaces, hasOwnAgent, isEmpty } from './served.ts';
import type { Snapshot } from './snapshot.ts';
import { syncObstacle, syncView } from './syncs.ts';

/** One cause, and the objects of one kind that it affects. */
export interface Problem {
  /** The same for as long as the cause is. */
  id: string;
  severity: 'error' | 'warning';
  /** A Kubernetes kind, or `Agent`. */
  kind: string;
  /** `<name>` and `<address>` replace the parts that differ between the objects' messages. */
  message: string;
  count: number;
  /** The first 20. An object of another namespace is `namespace/name`. */
  names: string[];
  /** For Kymas, the affected modules. */
  modules: string[];
  /** What to do, for the first of `names`. */
  next: Advice[];
}

type Case = Pick<Problem, 'severity' | 'kind' | 'message'> & {
  name: string;
  namespace?: string;
  module?: string;
  next?: Advice[];
};

const MAX_NAMES = 20;
const UNREPORTED = 'no agent has reported on the latest spec';

function casesOf({ kind, metadata }: KubeObject, { state, message }: HealthSummary, next?: Advice[]): Case[] {
  const subject = { kind, name: metadata.name, namespace: metadata.namespace };
  if (state === 'Failing') return [{ ...subject, severity: 'error', message, next }];
  return state === 'Pending' || state === 'Stale' ? [{ ...subject, severity: 'warning', message: UNREPORTED }] : [];
}

function rolloutCases(rollout: Rollout, snapshot: Snapshot): Case[] {
  const [{ spec }, health] = [rollout, rolloutHealth(rollout, snapshot.clusterFlags)];
  const { failures = [], cause } = progressOf(rollout) ?? {};
  const failed = failures[0]?.name;
  const command = failed && sluiceCommand(snapshot, 'explain', `kyma/${failed}`, '--module', spec.module);
  const look = command ? [{ text: `look at ${failed}`, command }] : [];
  // The cause repeats one message for each Kyma that failed with it.
  const isRepetitive = cause && !spec.aborted && failures.length > 1;
  const grouped = (): string => statusText(listSome(failureTexts(failures), 3, '; '));
  const message = isRepetitive ? health.message.replace(cause, grouped) : health.message;
  return casesOf(rollout, { ...health, message }, [...look, ...rolloutAdvice(rollout, snapshot.clusterFlags)]);
}

function reportedCases(kyma: Kyma): Case[] {
  const [{ kind }, { name }] = [kyma, kyma.metadata];
  const modules = (kyma.status?.modules ?? []).flatMap(({ name: module, state, message }): Case[] => {
    if (state !== 'Error' && state !== 'Warning') return [];
    const severity = state === 'Error' ? 'error' : 'warning';
    return [{ severity, kind, name, module, message: statusText(message || `the state is ${state}`) }];
  });
  if (!isOurs(kyma) || isFrozen(kyma))
    return modules.length === 0 && kyma.status?.state === 'Error'
      ? [{ severity: 'error', kind, name, message: 'the state is Error' }]
      : modules;
  // A failing `Ready` only repeats what the modules say.
  return [
    ...modules,
    ...casesOf(kyma, healthOf(kyma)).filter(({ severity }) => severity === 'warning' || modules.length === 0),
  ];
}

function kymaCases(kyma: Kyma, now: number, scope?: Scope): Case[] {
  const managing = managementProblems(kyma, now, scope).map((one) => ({
    ...one,
    kind: kyma.kind,
    name: kyma.metadata.name,
  }));
  return [...reportedCases(kyma), ...managing];
}

/** A namespace with neither Kymas nor an agent of its own may be served from another, so it needs no Lease. */
function agentCases(agent: AgentView, snapshot: Snapshot): Case[] {
  const { shard, state, kymas, message, stoppedControllers } = agent;
  const found = { kind: 'Agent', name: agentName(agent), message, next: [{ text: startAgent(shard) }] };
  if (isDown(agent)) return [{ ...found, severity: shard === null || kymas > 0 ? 'error' : 'warning' }];
  if (stoppedControllers) {
    const command = scopedCommand(snapshot, 'kubectl', 'delete', 'lease', heartbeatName(shard));
    return [{ ...found, severity: 'warning', next: [...found.next, { text: 'if it is meant to be gone', command }] }];
  }
  return state === 'NoLease' && (kymas > 0 || hasOwnAgent(snapshot)) ? [{ ...found, severity: 'warning' }] : [];
}

/** A mistyped namespace must not pass for a healthy one, in JSON either. */
function namespaceCases(snapshot: Snapshot): Case[] {
  if (!isEmpty(snapshot)) return [];
  const others = agentNamespaces(snapshot).filter((namespace) => namespace !== snapshot.namespace);
  const next = [
    { text: 'name another with --namespace' },
    ...others.slice(0, 3).map((one) => ({
      text: `see ${one}, which has an agent`,
      command: sluiceCommand({ ...snapshot, namespace: one }, 'status'),
    })),
  ];
  const message = 'this namespace has no GitSync, release, Kyma, Extension or App';
  return [{ severity: 'warning', kind: 'Namespace', name: snapshot.namespace, message, next }];
}

/** The message without what differs from one object to the next. */
function causeOf({ name, module, message }: Case): string {
  return message
    .replace(/(?:https?:\/\/)?(?:\[[\da-f:]+\]|\b[\w-]+(?:\.[\w-]+){2,}):\d+|https?:\/\/[\w.-]+(?::\d+)?/g, '<address>')
    .replace(/(?<=ENOTFOUND |EAI_AGAIN )\S+/g, '<address>')
    .replace(/[\w.-]*\w/g, (word) => (word === name || word.startsWith(`${name}-${module}-`) ? '<name>' : word));
}

function keyOf(one: Case): string {
  return `${one.severity} ${one.kind} ${causeOf(one)}`;
}

function idOf(one: Case): string {
  return hashOf(keyOf(one)).slice(0, 8);
}

/** The `id` of each problem that counts this Kyma. */
export function problemIdsOf(kyma: Kyma, now: number): string[] {
  return kymaCases(kyma, now).map(idOf);
}

/** The command that tells more of an object. */
function closerLook({ kind, name, namespace }: Case, { namespace: shown, clusterFlags }: Snapshot): Advice {
  const isExplained = kind === 'Kyma' || kind === 'Extension';
  const command = isExplained
    ? sluiceCommand({ namespace: namespace ?? shown, clusterFlags }, 'explain', `${kind.toLowerCase()}/${name}`)
    : describeCommand({ namespace, clusterFlags }, kind, name);
  return { text: `look at ${name}`, command };
}

function merge(unsorted: Case[], snapshot: Snapshot): Problem[] {
  const cases = sortedBy(unsorted, (one) => qualifiedName(one, snapshot.namespace));
  const [first] = cases;
  if (!first) return [];
  const names = [...new Set(cases.map((one) => qualifiedName(one, snapshot.namespace)))];
  const { severity, kind, next = [] } = first;
  const problem = {
    id: idOf(first),
    severity,
    kind,
    message: cases.every((other) => other.message === first.message) ? first.message : causeOf(first),
    count: names.length,
    names: names.slice(0, MAX_NAMES),
    modules: [...new Set(cases.flatMap(({ module }) => module ?? []))].sort(),
    next: next.length > 0 ? next : [closerLook(first, snapshot)],
  };
  return [problem];
}

/** Causes come before their effects. */
const KIND_ORDER = ['Namespace', 'Agent', 'GitSync', 'Rollout', 'Conversion', 'Catalog', 'Extension', 'App', 'Kyma'];

export function problemsOf(snapshot: Snapshot, agents: AgentView[], now: number): Problem[] {
  const { clusterFlags, gitSyncs, rollouts, conversions, catalogs, extensions, kymas } = snapshot;
  const cases = [
    ...namespaceCases(snapshot),
    ...agents.flatMap((agent) => agentCases(agent, snapshot)),
    ...gitSyncs.flatMap((sync) => {
      const obstacle = syncObstacle(syncView(sync), clusterFlags);
      return casesOf(sync, healthOf(sync), obstacle && [obstacle.advice]);
    }),
    ...rollouts.flatMap((rollout) => rolloutCases(rollout, snapshot)),
    ...[...conversions, ...catalogs, ...extensions].flatMap((object) => casesOf(object, healthOf(object))),
    ...standaloneApps(snapshot).flatMap((app) => casesOf(app, appView(app))),
    ...kymas.flatMap((kyma) => kymaCases(kyma, now, snapshot)),
  ];
  return [...groupBy(cases, keyOf).values()]
    .flatMap((group) => merge(group, snapshot))
    .sort(
      (a, b) =>
        compareText(a.severity, b.severity) ||
        KIND_ORDER.indexOf(a.kind) - KIND_ORDER.indexOf(b.kind) ||
        b.count - a.count ||
        compareText(a.message, b.message),
    );
}
