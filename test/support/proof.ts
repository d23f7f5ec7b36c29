import { ROLLOUT } from '../../src/api/kinds.ts';
import { heartbeatName } from '../../src/api/names.ts';
import { LEASE } from '../../src/kube/lease.ts';
import { kyma, release, template } from './objects.ts';

export function hoursAgo(hours) {
  return new Date(Date.now() - hours * 3_600_000).toISOString();
}

/** Two landscapes, of which `dev` has keda 1.1.0 in channel `fast`. */
export const LANDSCAPES = Object.fromEntries(
  Object.entries({ dev: '1.1.0', prod: '1.0.0' }).map(([name, fast]) => [
    `${name}/keda.yaml`,
    [release('keda', { regular: '1.0.0', fast }), template('keda', '1.0.0'), template('keda', '1.1.0')],
  ]),
);

export function follower(name, module = {}, labels = {}) {
  const modules = [{ name: 'keda', channel: 'fast', version: '1.1.0', state: 'Ready', ...module }];
  return { ...kyma(name, 'fast', ['keda'], labels), status: { modules } };
}

/** By default, one that proved 1.1.0 in `fast` 25 hours ago. */
export function completedRollout({ spec, status, ready } = {}) {
  const condition = { type: 'Ready', status: 'True', reason: 'Completed', message: 'said', observedGeneration: 1 };
  return {
    ...ROLLOUT,
    metadata: { name: `keda-${spec?.channel ?? 'fast'}` },
    spec: { module: 'keda', channel: 'fast', version: '1.1.0', lastGoodVersion: '1.0.0', id: 'a', ...spec },
    status: {
      ...{ id: 'a', version: '1.1.0', phase: 'Completed', witnessed: true, observedGeneration: 1, ...status },
      conditions: [{ ...condition, lastTransitionTime: hoursAgo(25), ...ready }],
    },
  };
}

/** The heartbeat of an agent that ran at this time. */
export function heartbeat(renewTime, shard = null, stamps = {}) {
  const metadata = { name: heartbeatName(shard), namespace: 'kcp-system', annotations: stamps };
  return { ...LEASE, metadata, spec: { holderIdentity: 'pod', leaseDurationSeconds: 30, renewTime } };
}

/** By default, a fleet that was read just now, while its agent ran. */
export function fleetText(items, { readAt = hoursAgo(0), leases = [heartbeat(readAt)] } = {}) {
  return JSON.stringify({ apiVersion: 'v1', kind: 'List', readAt, leases, items });
}
