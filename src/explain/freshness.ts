import type { Lease } from '../api/builtin.ts';
import type { Kyma } from '../api/generated/types.ts';
import { listSome } from '../base/text.ts';
import { type AgentView, agentOf, isDown, isUp, shardOf } from './agents.ts';
import { agentName } from './phrases.ts';

/** Why the states shown may be old. */
export interface Unchecked {
  /** No agent checks any of them. */
  isTotal: boolean;
  text: string;
}

/** A status stays as its agent left it, so it is only as fresh as that agent is alive. */
export function uncheckedStates(agents: AgentView[]): Unchecked | undefined {
  const [main] = agents;
  const absent = agents.filter(
    (agent) => (isDown(agent) || agent.state === 'NoLease') && (agent === main || agent.kymas > 0),
  );
  if (absent.length === 0) {
    const stopped = agents.flatMap(({ stoppedControllers = [] }) => stoppedControllers);
    const text = `No agent runs the controllers ${stopped.join(', ')}, so their states are no longer checked.`;
    return stopped.length > 0 ? { isTotal: false, text } : undefined;
  }
  if (agents.some(isUp)) {
    const text = `No agent runs for ${listSome(absent.map(agentName))}, so some states are no longer checked.`;
    return { isTotal: false, text };
  }
  return absent.some((agent) => isDown(agent) || agent.kymas > 0)
    ? { isTotal: true, text: 'No agent is running, so these states are no longer checked.' }
    : {
        isTotal: false,
        text: 'No agent runs in this namespace. Unless one serves it from another, these states are not checked.',
      };
}

/** Why the states of these Kymas, all of one namespace, may be old. Undefined if their agents run. */
export function whyUnchecked(kymas: Kyma[], allLeases: Lease[] | undefined, now: number): string | undefined {
  if (!allLeases) return 'nothing shows that the agent runs, since the account that read the fleet may not list Leases';
  const leases = allLeases.filter(({ metadata }) => metadata.namespace === kymas[0]?.metadata.namespace);
  const absent = [...new Set(kymas.map(shardOf))]
    .map((shard) => agentOf({ gaps: [], leases }, shard, now))
    .find((agent) => !isUp(agent) || agent.stoppedControllers?.some((name) => name === 'kyma' || name === 'manifest'));
  return absent && `its health is no longer checked by agent ${agentName(absent)}: ${absent.message}`;
}
