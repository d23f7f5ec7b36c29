import { emptySnapshot } from '../../src/explain/snapshot.ts';
import { kyma } from './objects.ts';

export const NOW = Date.parse('2030-01-01T12:00:00Z');

export function snapshot(lists) {
  return { ...emptySnapshot('ns'), ...lists };
}

/** The object with a `Ready` condition for its generation. */
export function reported(object, status = 'True', fields = {}, { reason = 'Ready', message = '' } = {}) {
  const conditions = [{ type: 'Ready', status, reason, message, observedGeneration: 1 }, ...(fields.conditions ?? [])];
  return {
    ...object,
    metadata: { namespace: 'ns', generation: 1, ...object.metadata },
    status: { ...fields, conditions },
  };
}

export function lease(name, ageSeconds, holderIdentity = 'pod-a') {
  const renewTime = new Date(NOW - ageSeconds * 1000).toISOString();
  return { kind: 'Lease', metadata: { name }, spec: { holderIdentity, leaseDurationSeconds: 15, renewTime } };
}

export function gitSync(spec) {
  return { kind: 'GitSync', metadata: { name: 'default' }, spec: { url: 'https://git.example.com/config', ...spec } };
}

export function rollout(spec, status) {
  return {
    kind: 'Rollout',
    metadata: { namespace: 'ns', name: 'keda-regular' },
    spec: { module: 'keda', channel: 'regular', version: '1.1.0', id: 'r1', ...spec },
    status: { version: '1.1.0', phase: 'Progressing', wave: 1, waveSizes: [1, 9], ...status },
  };
}

export function waitingForEvidence() {
  const [object, message] = [rollout(), 'canary cannot be reached'];
  return reported(object, 'False', object.status, { reason: 'WaitingForEvidence', message });
}

/** The condition by which a Kyma says that its runtime has another version than is set. */
export function stillOn(module, message) {
  const lastTransitionTime = '2030-01-01T00:00:00Z';
  return {
    type: `installed.sluice.dev/${module}`,
    status: 'False',
    reason: 'OtherVersion',
    message,
    lastTransitionTime,
  };
}

export function heartbeat(ageSeconds, controllerAges = {}, name = 'sluice-heartbeat') {
  const stamps = Object.entries(controllerAges).map(([controller, age]) => [
    `heartbeat.sluice.dev/${controller}`,
    lease(name, age).spec.renewTime,
  ]);
  return { ...lease(name, ageSeconds), metadata: { name, annotations: Object.fromEntries(stamps) } };
}

export function agentMarker(namespace) {
  return { kind: 'ConfigMap', metadata: { namespace, name: 'sluice-agent' } };
}

export function forbidden(...kinds) {
  return kinds.map((kind) => ({ kind, reason: 'Forbidden', message: 'this account lacks the right' }));
}

export function failedApp(namespace, name, usefulErrorMessage) {
  const status = {
    observedGeneration: 1,
    conditions: [{ type: 'ReconcileFailed', status: 'True' }],
    usefulErrorMessage,
  };
  return { kind: 'App', metadata: { namespace, name, generation: 1 }, spec: {}, status };
}

/** A Kyma with module keda. */
export function runtime(name, version, state = 'Ready', message = undefined, labels = undefined) {
  const status = { state, modules: [{ name: 'keda', version, state, message }] };
  return reported(kyma(name, 'regular', ['keda'], labels), state === 'Ready' ? 'True' : 'False', status);
}

const CRASH = 'not healthy within 10m: Deployment kyma-system/keda-operator: 0 of 1 replicas are available';

/** A rollout of three waves, as its controller reports it. */
export function rolloutIn(reason, spec, status, message = '') {
  const counts = { total: 10, done: 1, inFlight: 0, waiting: 9, failed: 0, skipped: 0 };
  const object = rollout({ lastGoodVersion: '1.0.0', ...spec }, { waveSizes: [1, 3, 6], counts, ...status });
  const ready = { Completed: 'True', Progressing: 'Unknown', WaitingForApproval: 'Unknown' }[reason] ?? 'False';
  return reported(object, ready, object.status, { reason, message });
}

export function stoppedRollout(phase) {
  const checks = [
    { name: 'errors', state: 'Bad', message: 'shop read 0.2, above the max of 0.01', at: '2030-01-01T11:58:00Z' },
  ];
  const status = { phase, wave: 2, passedWaves: [1], checks, failures: [{ name: 'shop', wave: 2, message: CRASH }] };
  return rolloutIn(phase, {}, status, `keda 1.1.0 has stopped: shop failed: ${CRASH}`);
}

export function waitingForApproval(version = '1.1.0') {
  const checks = [
    { name: 'errors', state: 'Good', message: '1 Kyma within bounds, at 0.002', at: '2030-01-01T11:58:00Z' },
  ];
  return rolloutIn(
    'WaitingForApproval',
    { version },
    { version, wave: 2, passedWaves: [1], approvalRequest: 'a1', checks },
  );
}

export function abortedRollout() {
  const actions = [{ action: 'abort', at: '2030-01-01T11:59:00Z', by: 'alice', reason: 'wrong week' }];
  return rolloutIn('RolledBack', { aborted: true, actions }, { phase: 'RolledBack' }, 'it was aborted');
}

export function expeditedRollout() {
  return rolloutIn('Completed', { expedited: true }, { phase: 'Completed', wave: 3, witnessed: true });
}
