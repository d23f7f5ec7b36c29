import { ROLLOUT } from '../../src/api/kinds.ts';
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

export function follower(name, module = {}) {
  const modules = [{ name: 'keda', channel: 'fast', version: '1.1.0', state: 'Ready', ...module }];
  return { ...kyma(name, 'fast', ['keda']), status: { modules } };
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

export function fleetText(...items) {
  return JSON.stringify({ apiVersion: 'v1', kind: 'List', items });
}
