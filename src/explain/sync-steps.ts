import type { KubeObject } from '../api/object.ts';
import { markOn, parseOwner } from '../api/owner.ts';
import { shortCommit } from '../base/text.ts';
import { adviceText } from './advice.ts';
import type { Snapshot } from './snapshot.ts';
import { isHidden } from './snapshot.ts';
import { type Step, step } from './steps.ts';
import { type SyncView, syncObstacle, syncView } from './syncs.ts';

/** The GitSync, or the inventory of `sluice sync`, that applied an object. */
export function syncRefOf(object: KubeObject): { namespace: string; name: string } | undefined {
  const { kind, namespace, name } = parseOwner(markOn(object));
  return kind === 'GitSync' && namespace && name ? { namespace, name } : undefined;
}

export function syncOf({ gitSyncs }: Snapshot, object: KubeObject): SyncView | undefined {
  const ref = syncRefOf(object);
  const sync = gitSyncs.find(({ metadata }) => metadata.name === ref?.name && metadata.namespace === ref.namespace);
  return sync && syncView(sync);
}

export function originStep(snapshot: Snapshot, object: KubeObject): Step {
  const [ref, sync, what] = [syncRefOf(object), syncOf(snapshot, object), `${object.kind} ${object.metadata.name}`];
  if (!ref) return step('commit', 'ok', `${what} was not applied from Git by Sluice`);
  if (!sync) {
    const why = isHidden(snapshot, 'GitSync') ? 'could not be read' : 'is gone, or was a run of sluice sync';
    return step('commit', 'unknown', `${what} comes from GitSync ${ref.namespace}/${ref.name}, which ${why}`);
  }
  return step('commit', 'ok', `${what} is as of ${shortCommit(sync.revision ?? 'none')}, by GitSync ${sync.name}`);
}

function syncStep(sync: SyncView, { clusterFlags }: Snapshot): Step {
  const { name, revision, state, message } = sync;
  const at = `GitSync ${name} ${revision ? `is at ${shortCommit(revision)}` : 'has applied nothing'}`;
  const obstacle = syncObstacle(sync, clusterFlags);
  if (obstacle) return step('sync', 'warning', `${at}; ${obstacle.detail}`, adviceText([obstacle.advice]));
  return state === 'Ready' ? step('sync', 'ok', at) : step('sync', 'warning', `${at}; ${message}`);
}

/** One step for each GitSync that applied any of these objects. */
export function syncSteps(snapshot: Snapshot, objects: KubeObject[]): Step[] {
  const steps = objects.flatMap((object) => {
    const sync = syncOf(snapshot, object);
    return sync ? [syncStep(sync, snapshot)] : [];
  });
  return [...new Map(steps.map((one) => [one.detail, one])).values()];
}
