import type { ManagedFieldsEntry } from '../api/generated/types.ts';
import { ANNOTATION, LABEL } from '../api/names.ts';
import type { ObjectRef } from '../api/object.ts';
import { markOn } from '../api/owner.ts';
import type { JsonPatch } from '../kube/cluster.ts';
import { hasCode } from '../kube/errors.ts';
import { fieldsOf, isOurApply } from './fields.ts';
import { ifUnserved } from './read.ts';
import type { Target } from './target.ts';

const TRIES = 4;

function pointerTo(map: 'labels' | 'annotations', key: string): string {
  return `/metadata/${map}/${key.replace('/', '~1')}`;
}

/** The reverse of an adoption: the object loses our marks, and the fields that we applied become another applier's. */
export async function handOver(target: Target, ref: ObjectRef, fieldManager: string, tries = TRIES): Promise<void> {
  const live = await target.cluster.getMetadata(ref).catch(ifUnserved);
  if (!live || markOn(live) !== target.inventory.owner) return;
  const { labels = {}, annotations = {}, managedFields = [], resourceVersion } = live.metadata;
  const isMerged = (entry: ManagedFieldsEntry): boolean =>
    isOurApply(entry) || (entry.manager === fieldManager && entry.operation === 'Apply' && !entry.subresource);
  const ours = managedFields.find(isOurApply);
  const heir = { ...ours, manager: fieldManager, fieldsV1: fieldsOf(managedFields.filter(isMerged)) };
  const marks = [
    ...[ANNOTATION.owner, ANNOTATION.hash]
      .filter((key) => key in annotations)
      .map((key) => pointerTo('annotations', key)),
    ...(LABEL.deployed in labels ? [pointerTo('labels', LABEL.deployed)] : []),
  ];
  const patch: JsonPatch = [
    ...marks.map((path) => ({ op: 'remove' as const, path })),
    { op: 'add', path: '/metadata/resourceVersion', value: resourceVersion },
  ];
  if (ours)
    patch.push({
      op: 'add',
      path: '/metadata/managedFields',
      value: [heir, ...managedFields.filter((entry) => !isMerged(entry))],
    });
  target.signal.throwIfAborted();
  await target.cluster.patch(ref, patch).catch((error: unknown) => {
    if (!hasCode(error, 409) || tries === 1) throw error;
    return handOver(target, ref, fieldManager, tries - 1);
  });
}
