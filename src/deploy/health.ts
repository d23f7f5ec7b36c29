import pMap from 'p-map';
import { describe, groupKind, type KubeObject, type ObjectRef, type TypeMeta } from '../api/object.ts';
import type { Cluster } from '../kube/cluster.ts';
import { CONCURRENCY } from './model.ts';

export type Health = { state: 'ready' } | { state: 'progressing' | 'failed'; message: string };

export interface Workload extends KubeObject {
  spec?: { replicas?: number; updateStrategy?: { type?: string; rollingUpdate?: { partition?: number } } };
  status?: Record<string, unknown> & {
    conditions?: { type: string; status: string; reason?: string; message?: string }[];
  };
}

const READY: Health = { state: 'ready' };

function tally({ status }: Workload, field: string): number {
  return Number(status?.[field] ?? 0);
}

function reached(have: number, want: number, what: string): Health | undefined {
  return have >= want ? undefined : { state: 'progressing', message: `${have} of ${want} ${what}` };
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
  if (!ending) return { state: 'progressing', message: 'it has not finished' };
  return ending.type === 'Complete' ? READY : { state: 'failed', message: ending.message ?? 'it has failed' };
}

const ROLLING = new Map([
  ['Deployment.apps', deployment],
  ['StatefulSet.apps', statefulSet],
  ['DaemonSet.apps', daemonSet],
]);

export function isWorkload(type: TypeMeta): boolean {
  return ROLLING.has(groupKind(type)) || groupKind(type) === 'Job.batch';
}

/** Whether a workload has rolled out its current generation. Any other object is ready by existing. */
export function healthOf(object: Workload | undefined): Health {
  if (!object) return { state: 'progressing', message: 'it does not exist' };
  if (groupKind(object) === 'Job.batch') return job(object);
  const judge = ROLLING.get(groupKind(object));
  if (!judge) return READY;
  const isObserved = tally(object, 'observedGeneration') >= (object.metadata.generation ?? 0);
  return isObserved ? judge(object) : { state: 'progressing', message: 'its rollout has not started' };
}

/** The first of these objects that has failed, else the first that is not ready. */
export async function worstHealth(cluster: Cluster, refs: ObjectRef[]): Promise<Health> {
  async function named(ref: ObjectRef): Promise<Health> {
    const health = healthOf(await cluster.get<Workload>(ref));
    return health.state === 'ready' ? health : { ...health, message: `${describe(ref)}: ${health.message}` };
  }
  const all = await pMap(refs, named, { concurrency: CONCURRENCY });
  return all.find(({ state }) => state === 'failed') ?? all.find(({ state }) => state !== 'ready') ?? READY;
}
