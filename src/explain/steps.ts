import type { KubeObject } from '../api/object.ts';
import { agentOf, isDown, isUp } from './agents.ts';
import { healthOf } from './health.ts';
import type { Snapshot, UnreadableKind } from './snapshot.ts';

/** One link of the chain from a commit to an installed version. */
export interface Step {
  name: string;
  state: 'ok' | 'waiting' | 'blocked' | 'warning' | 'unknown';
  detail: string;
  /** What a person can do about it. */
  next?: string;
}

/** A module of a Kyma, or the package of an Extension. */
export interface Chain {
  name: string;
  /** What its Manifest says, or the installed bundle. */
  version?: string;
  /** What was last applied whole. */
  installedVersion?: string;
  wantedVersion?: string;
  summary: string;
  steps: Step[];
}

/** What `sluice explain -o json` prints. */
export interface Explanation {
  kind: 'Kyma' | 'Extension';
  namespace: string;
  name: string;
  gaps: UnreadableKind[];
  /** What holds for every chain. */
  steps: Step[];
  chains: Chain[];
  next: string[];
}

export function step(name: string, state: Step['state'], detail: string, next?: string): Step {
  return { name, state, detail, next };
}

export const STEP_STATES = {
  Ready: 'ok',
  Progressing: 'waiting',
  Failing: 'blocked',
  Pending: 'waiting',
  Stale: 'waiting',
} as const;

/** The first step that blocks, else that waits, else that is in doubt. */
export function mostTelling(steps: Step[]): Step | undefined {
  return ['blocked', 'waiting', 'unknown', 'warning'].flatMap((state) => steps.filter((one) => one.state === state))[0];
}

export function explanationOf(
  subject: Pick<Explanation, 'kind' | 'name'>,
  { namespace, gaps }: Snapshot,
  steps: Step[],
  chains: Chain[],
): Explanation {
  const all = [...steps, ...chains.flatMap((chain) => chain.steps)];
  return { ...subject, namespace, gaps, steps, chains, next: [...new Set(all.flatMap(({ next }) => next ?? []))] };
}

/** Whether objects of a kind may exist though none was read. */
export function isHidden({ gaps }: Snapshot, kind: string): boolean {
  return gaps.some((gap) => gap.kind === kind && gap.reason !== 'NotInstalled');
}

export function startAgent(shard: string | null): string {
  return `see that ${shard === null ? 'the agent' : `an agent with --shard ${shard}`} runs, and read its log`;
}

export function agentStep(snapshot: Snapshot, shard: string | null, now: number): Step {
  const agent = agentOf(snapshot, shard, now);
  const detail = `${shard === null ? '' : `shard ${shard}: `}${agent.message}`;
  if (isDown(agent)) return step('agent', 'blocked', `the agent is not running: ${detail}`, startAgent(shard));
  if (agent.state === 'NoLease' && shard !== null) return step('agent', 'warning', detail, startAgent(shard));
  if (agent.stoppedControllers) return step('agent', 'warning', detail, startAgent(shard));
  return step('agent', isUp(agent) ? 'ok' : 'unknown', detail);
}

export function staleSteps(object: KubeObject, shard: string | null): Step[] {
  const { state, message } = healthOf(object);
  if (state !== 'Stale' && state !== 'Pending') return [];
  return [step('status', 'warning', state === 'Stale' ? `stale: ${message}` : message, startAgent(shard))];
}
