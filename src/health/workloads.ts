import { groupKind, type KubeObject, type TypeMeta } from '../api/object.ts';
import { type Health, progressing, READY } from './model.ts';

export interface Workload extends KubeObject {
  spec?: {
    replicas?: number;
    restartPolicy?: string;
    updateStrategy?: { type?: string; rollingUpdate?: { partition?: number } };
  };
  status?: Record<string, unknown> & {
    conditions?: { type: string; status: string; reason?: string; message?: string }[];
  };
}

function tally({ status }: Workload, field: string): number {
  return Number(status?.[field] ?? 0);
}

function reached(have: number, want: number, what: string): Health | undefined {
  return have >= want ? undefined : progressing(`${have} of ${want} ${what}`);
}

function deployment(workload: Workload): Health {
  const stuck = workload.status?.conditions?.find(
    ({ type, reason }) => type === 'Progressing' && reason === 'ProgressDeadlineExceeded',
  );
  if (stuck) return { state: 'failed', message: stuck.message ?? 'its rollout has passed its deadline' };
  const [want, updated] = [workload.spec?.replicas ?? 1, tally(workload, 'updatedReplicas')];
  return (
    reached(updated, Math.max(want, tally(workload, 'replicas')), 'replicas are updated') ??
    reached(tally(workload, 'availableReplicas'), want, 'replicas are available') ??
    READY
  );
}

function statefulSet(workload: Workload): Health {
  const { replicas: want = 1, updateStrategy } = workload.spec ?? {};
  const toUpdate = updateStrategy?.type === 'OnDelete' ? 0 : want - (updateStrategy?.rollingUpdate?.partition ?? 0);
  return (
    reached(tally(workload, 'updatedReplicas'), toUpdate, 'replicas are updated') ??
    reached(tally(workload, 'readyReplicas'), want, 'replicas are ready') ??
    READY
  );
}

function daemonSet(workload: Workload): Health {
  const want = tally(workload, 'desiredNumberScheduled');
  const toUpdate = workload.spec?.updateStrategy?.type === 'OnDelete' ? 0 : want;
  return (
    reached(tally(workload, 'updatedNumberScheduled'), toUpdate, 'pods are updated') ??
    reached(tally(workload, 'numberAvailable'), want, 'pods are available') ??
    READY
  );
}

function job({ status }: Workload): Health {
  const ending = status?.conditions?.find(
    ({ type, status }) => status === 'True' && (type === 'Complete' || type === 'Failed'),
  );
  if (!ending) return progressing('it has not finished');
  return ending.type === 'Complete' ? READY : { state: 'failed', message: ending.message ?? 'it has failed' };
}

function pod({ spec, status }: Workload): Health {
  if (status?.phase === 'Succeeded') return READY;
  if (status?.phase === 'Failed') return { state: 'failed', message: 'it has failed' };
  if ((spec?.restartPolicy ?? 'Always') !== 'Always') return progressing('it has not finished');
  const isReady = status?.conditions?.some(({ type, status }) => type === 'Ready' && status === 'True');
  return isReady ? READY : progressing('it is not ready');
}

function onceObserved(judge: (workload: Workload) => Health): (workload: Workload) => Health {
  return (workload) =>
    tally(workload, 'observedGeneration') >= (workload.metadata.generation ?? 0)
      ? judge(workload)
      : progressing('its rollout has not started');
}

const JUDGES = new Map([
  ['Deployment.apps', onceObserved(deployment)],
  ['StatefulSet.apps', onceObserved(statefulSet)],
  ['DaemonSet.apps', onceObserved(daemonSet)],
  ['Job.batch', job],
  ['Pod', pod],
]);

export function isWorkload(type: TypeMeta): boolean {
  return JUDGES.has(groupKind(type));
}

/** Whether a workload has rolled out its current generation, or has run to its end. Any other object is ready. */
export function workloadHealth(workload: Workload): Health {
  return JUDGES.get(groupKind(workload))?.(workload) ?? READY;
}

export function hasPodsToReplace(type: TypeMeta): boolean {
  return isWorkload(type) && groupKind(type).endsWith('.apps');
}

/** Stricter than health, which leaves out the pods that `OnDelete` or a partition keeps. */
export function runsOnlyItsTemplate(workload: Workload): boolean {
  const [all, updated] =
    workload.kind === 'DaemonSet'
      ? ['currentNumberScheduled', 'updatedNumberScheduled']
      : ['replicas', 'updatedReplicas'];
  const isObserved = tally(workload, 'observedGeneration') >= (workload.metadata.generation ?? 0);
  return isObserved && tally(workload, updated) >= tally(workload, all);
}
