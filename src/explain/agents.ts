import type { Lease } from '../api/builtin.ts';
import type { Kyma } from '../api/generated/types.ts';
import { LABEL, leaseName, SHARD_LEASE_PREFIX } from '../api/names.ts';
import { groupBy } from '../base/collections.ts';
import { isOurs } from '../release/management.ts';
import type { Snapshot } from './snapshot.ts';

export interface AgentView {
  /** Null for the agent without `--shard`. */
  shard: string | null;
  /** `NoLease` is also how an agent without `--leader-elect` looks. `Unknown`: the Leases could not be read. */
  state: 'Leading' | 'Expired' | 'Released' | 'NoLease' | 'Unknown';
  leader?: string;
  renewedAt?: string;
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

function leadership({ spec = {} }: Lease, now: number): Omit<AgentView, 'shard' | 'kymas'> {
  const { holderIdentity: leader, renewTime: renewedAt, leaseDurationSeconds = 0 } = spec;
  if (!leader || !renewedAt)
    return { state: 'Released', renewedAt, message: 'the last leader stopped, and none has taken over' };
  return now - Date.parse(renewedAt) > leaseDurationSeconds * 1000
    ? { state: 'Expired', leader, renewedAt, message: `${leader} last renewed its Lease ${age(renewedAt, now)} ago` }
    : { state: 'Leading', leader, renewedAt, message: `${leader} leads` };
}

export function agentOf(snapshot: Snapshot, shard: string | null, now: number): Omit<AgentView, 'kymas'> {
  if (snapshot.gaps.some(({ kind }) => kind === 'Lease'))
    return { shard, state: 'Unknown', message: 'the Leases could not be read' };
  const name = leaseName(shard);
  const lease = snapshot.leases.find(({ metadata }) => metadata.name === name);
  return lease
    ? { shard, ...leadership(lease, now) }
    : { shard, state: 'NoLease', message: 'no Lease here: either no agent runs, or it runs without --leader-elect' };
}

export function isDown({ state }: Pick<AgentView, 'state'>): boolean {
  return state === 'Expired' || state === 'Released';
}

/** The main agent, then each shard that has a Lease or a Kyma. */
export function agentsOf(snapshot: Snapshot, now: number): AgentView[] {
  const members = groupBy(
    snapshot.kymas.filter((kyma) => isOurs(kyma)),
    shardOf,
  );
  const leased = snapshot.leases.flatMap(({ metadata: { name } }) =>
    name.startsWith(SHARD_LEASE_PREFIX) ? [name.slice(SHARD_LEASE_PREFIX.length)] : [],
  );
  const shards = [...new Set([...leased, ...members.keys()])].filter((shard) => shard !== null).sort();
  return [null, ...shards].map((shard) => ({
    ...agentOf(snapshot, shard, now),
    kymas: members.get(shard)?.length ?? 0,
  }));
}
