import type { KubeObject } from '../api/object.ts';
import { agentOf, isDown, isUp } from './agents.ts';
import { healthOf } from './health.ts';
import type { Snapshot } from './snapshot.ts';

import { type Step, step } from './steps.ts';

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
