import { statusText, type WithConditions } from '../api/conditions.ts';
import type { Kyma } from '../api/generated/types.ts';
import { groupBy } from '../base/collections.ts';
import { compareText } from '../base/text.ts';
import { isFrozen, isOurs } from '../release/management.ts';
import { type AgentView, isDown } from './agents.ts';
import { healthOf } from './health.ts';
import { managementProblems } from './management.ts';
import type { Snapshot } from './snapshot.ts';

/** One cause, and the objects of one kind that it affects. */
export interface Problem {
  severity: 'error' | 'warning';
  /** A Kubernetes kind, or `Agent`. */
  kind: string;
  /** `<name>` and `<address>` replace the parts that differ between the objects' messages. */
  message: string;
  count: number;
  /** The first 20. */
  names: string[];
  /** For Kymas, the affected modules. */
  modules: string[];
}

type Case = Pick<Problem, 'severity' | 'kind' | 'message'> & { name: string; module?: string };

const MAX_NAMES = 20;
const UNREPORTED = 'no agent has reported on the latest spec';

function casesOf(object: WithConditions): Case[] {
  const [{ state, message }, { kind }, { name }] = [healthOf(object), object, object.metadata];
  if (state === 'Failing') return [{ severity: 'error', kind, name, message }];
  return state === 'Pending' || state === 'Stale' ? [{ severity: 'warning', kind, name, message: UNREPORTED }] : [];
}

function kymaCases(kyma: Kyma): Case[] {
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
  return [...modules, ...casesOf(kyma).filter(({ severity }) => severity === 'warning' || modules.length === 0)];
}

function agentCases(agent: AgentView): Case[] {
  const { shard, state, kymas, message } = agent;
  const name = shard === null ? 'main' : `shard ${shard}`;
  if (isDown(agent))
    return [{ severity: shard === null || kymas > 0 ? 'error' : 'warning', kind: 'Agent', name, message }];
  return state === 'NoLease' && shard !== null ? [{ severity: 'warning', kind: 'Agent', name, message }] : [];
}

/** The message without what differs from one object to the next. */
function causeOf({ name, module, message }: Case): string {
  return message
    .replace(/(?:https?:\/\/)?(?:\[[\da-f:]+\]|\b[\w-]+(?:\.[\w-]+){2,}):\d+|https?:\/\/[\w.-]+(?::\d+)?/g, '<address>')
    .replace(/(?<=ENOTFOUND |EAI_AGAIN )\S+/g, '<address>')
    .replace(/[\w.-]*\w/g, (word) => (word === name || word.startsWith(`${name}-${module}-`) ? '<name>' : word));
}

function merge(cases: Case[]): Problem[] {
  const [first] = cases;
  if (!first) return [];
  const names = [...new Set(cases.map(({ name }) => name))].sort();
  const message = cases.every((other) => other.message === first.message) ? first.message : causeOf(first);
  const modules = [...new Set(cases.flatMap(({ module }) => module ?? []))].sort();
  const { severity, kind } = first;
  return [{ severity, kind, message, count: names.length, names: names.slice(0, MAX_NAMES), modules }];
}

/** Causes come before their effects. */
const KIND_ORDER = ['Agent', 'GitSync', 'Rollout', 'Conversion', 'Catalog', 'Extension', 'Kyma'];

export function problemsOf(snapshot: Snapshot, agents: AgentView[], now: number): Problem[] {
  const { gitSyncs, rollouts, conversions, catalogs, extensions, kymas } = snapshot;
  const cases = [
    ...agents.flatMap(agentCases),
    ...[...gitSyncs, ...rollouts, ...conversions, ...catalogs, ...extensions].flatMap(casesOf),
    ...kymas.flatMap(kymaCases),
    ...kymas.flatMap((kyma) =>
      managementProblems(kyma, now).map((problem) => ({ ...problem, kind: kyma.kind, name: kyma.metadata.name })),
    ),
  ];
  return [...groupBy(cases, (one) => `${one.severity} ${one.kind} ${causeOf(one)}`).values()]
    .flatMap(merge)
    .sort(
      (a, b) =>
        compareText(a.severity, b.severity) ||
        KIND_ORDER.indexOf(a.kind) - KIND_ORDER.indexOf(b.kind) ||
        b.count - a.count ||
        compareText(a.message, b.message),
    );
}
