import type { Lease } from '../api/builtin.ts';
import type { Kyma } from '../api/generated/types.ts';
import {
  HEARTBEAT_LEASE,
  HEARTBEAT_PREFIX,
  heartbeatName,
  LABEL,
  leaseName,
  SHARD_LEASE_PREFIX,
} from '../api/names.ts';
import { groupBy } from '../base/collections.ts';
import { compareText } from '../base/text.ts';
import { isOurs } from '../release/management.ts';
import type { Snapshot } from './snapshot.ts';

export interface AgentView {
  /** Null for the agent without `--shard`. */
  shard: string | null;
  /** `Running` is for an agent without `--leader-elect`. `Unknown`: the Leases could not be read. */
  state: 'Leading' | 'Running' | 'Expired' | 'Released' | 'NoLease' | 'Unknown';
  leader?: string;
  renewedAt?: string;
  /** Controllers whose agent has stopped, while another agent without `--leader-elect` still runs. */
  stoppedControllers?: string[];
  kymas: number;
  message: string;
}

export function shardOf({ metadata }: Kyma): string | null {
  return metadata.labels?.[LABEL.shard] ?? null;
}

/** `40s`, `12m`, `5h`, `3d`. */
export function age(since: string, now: number): string {
  const seconds = Math.max(0, Math.floor((now - Date.parse(since)) / 1000));
  if (seconds < 120) return `${seconds}s`;
  if (seconds < 7200) return `${Math.floor(seconds / 60)}m`;
  return seconds < 172_800 ? `${Math.floor(seconds / 3600)}h` : `${Math.floor(seconds / 86_400)}d`;
}

type Liveness = Omit<AgentView, 'shard' | 'kymas'>;

function hasRunOut({ spec }: Lease, renewedAt: string, now: number): boolean {
  return now - Date.parse(renewedAt) > (spec?.leaseDurationSeconds ?? 0) * 1000;
}

function leadership(lease: Lease, now: number): Liveness {
  const { holderIdentity: leader, renewTime: renewedAt } = lease.spec ?? {};
  if (!leader || !renewedAt)
    return { state: 'Released', renewedAt, message: 'the last agent stopped, and none has taken over' };
  return hasRunOut(lease, renewedAt, now)
    ? { state: 'Expired', leader, renewedAt, message: `${leader} last renewed its Lease ${age(renewedAt, now)} ago` }
    : { state: 'Leading', leader, renewedAt, message: `${leader} leads` };
}

function heartbeat(lease: Lease, now: number): Liveness {
  const liveness = leadership(lease, now);
  if (liveness.state !== 'Leading') return liveness;
  const stopped = Object.entries(lease.metadata.annotations ?? {})
    .filter(([key, at]) => key.startsWith(HEARTBEAT_PREFIX) && hasRunOut(lease, at, now))
    .map(([key]) => key.slice(HEARTBEAT_PREFIX.length));
  const running = { ...liveness, state: 'Running', message: `${liveness.leader} runs` } as const;
  if (stopped.length === 0) return running;
  const message = `an agent runs, but the one with --controllers ${stopped.join(',')} has stopped`;
  return { ...running, stoppedControllers: stopped, message };
}

export function isUp({ state }: Pick<AgentView, 'state'>): boolean {
  return state === 'Leading' || state === 'Running';
}

export function isDown({ state }: Pick<AgentView, 'state'>): boolean {
  return state === 'Expired' || state === 'Released';
}

/** An agent that gains or loses `--leader-elect` leaves its other Lease behind, so a live one counts, or else the later. */
export function agentOf(
  snapshot: Pick<Snapshot, 'gaps' | 'leases'>,
  shard: string | null,
  now: number,
): Omit<AgentView, 'kymas'> {
  if (snapshot.gaps.some(({ kind }) => kind === 'Lease'))
    return { shard, state: 'Unknown', message: 'the Leases could not be read' };
  const named = (name: string): Lease[] => snapshot.leases.filter(({ metadata }) => metadata.name === name);
  const all = [
    ...named(leaseName(shard)).map((lease) => leadership(lease, now)),
    ...named(heartbeatName(shard)).map((lease) => heartbeat(lease, now)),
  ];
  const found = all.find(isUp) ?? all.toSorted((a, b) => compareText(b.renewedAt, a.renewedAt))[0];
  return { shard, ...(found ?? { state: 'NoLease', message: 'no Lease shows that an agent runs in this namespace' }) };
}

/** The main agent, then each shard that has a Lease or a Kyma. */
export function agentsOf(snapshot: Snapshot, now: number): AgentView[] {
  const members = groupBy(
    snapshot.kymas.filter((kyma) => isOurs(kyma)),
    shardOf,
  );
  const leased = snapshot.leases.flatMap(({ metadata: { name } }) =>
    [SHARD_LEASE_PREFIX, `${HEARTBEAT_LEASE}-`].flatMap((prefix) =>
      name.startsWith(prefix) ? [name.slice(prefix.length)] : [],
    ),
  );
  const shards = [...new Set([...leased, ...members.keys()])].filter((shard) => shard !== null).sort();
  return [null, ...shards].map((shard) => ({
    ...agentOf(snapshot, shard, now),
    kymas: members.get(shard)?.length ?? 0,
  }));
}
