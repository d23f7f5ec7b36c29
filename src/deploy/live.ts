import type { ManagedFieldsEntry } from '../api/generated/types.ts';
import { ANNOTATION } from '../api/names.ts';
import { isDeleting, type KubeObject, type ObjectRef } from '../api/object.ts';
import { hashOf } from '../base/hash.ts';
import type { FieldSet } from '../crd/field-set.ts';
import { WRITE_MARK_NAMES, type WriteMarks, writeMarksOn } from '../marks/writing.ts';
import { fieldsOf, isAppliedByKlm, isOurApply, nodeAt } from './fields.ts';
import type { Kinds } from './kinds.ts';
import type { Collection } from './model.ts';

/** All that the deployer needs to know of a live object. It is all in the metadata. */
export interface LiveState {
  owner?: string;
  hash?: string;
  fields: string;
  isDeleting: boolean;
  /** The write marks that someone else has put on the object. */
  marks?: WriteMarks;
}

export type FindLive = (name: string) => LiveState | undefined;

/** The deployed objects of a cluster. */
export interface Live {
  collection(objects: Collection): Promise<FindLive>;
  /** Call with the server's response to an apply. */
  wrote(object: KubeObject): void;
  /** An object that `collection` has read whole, to judge its health. Nothing once any object has been written. */
  seen?(ref: ObjectRef): KubeObject | undefined;
  /** An object that `collection` has just read whole, to write it. It is given out once. */
  take?(ref: ObjectRef): KubeObject | undefined;
}

/** The keys of every item of a list in `spec`, whoever added the item. */
function itemKeys(entries: ManagedFieldsEntry[], list: string): string[] {
  return Object.keys(nodeAt(fieldsOf(entries), ['f:spec', `f:${list}`]) ?? {})
    .filter((key) => key !== '.')
    .sort();
}

function withoutConversion(fields: FieldSet): FieldSet {
  const { 'f:conversion': _, ...spec } = nodeAt(fields, ['f:spec']) ?? {};
  return { ...fields, 'f:spec': spec };
}

/** Leaves out the marks that we applied, so that removing a mark from the declaration takes effect. */
function marksOfOthers(object: KubeObject, ours: FieldSet): WriteMarks | undefined {
  if (!writeMarksOn(object)) return undefined;
  const theirs = (map: 'labels' | 'annotations'): Record<string, string> =>
    Object.fromEntries(
      Object.entries(object.metadata[map] ?? {}).filter(
        ([name]) => WRITE_MARK_NAMES.has(name) && !nodeAt(ours, ['f:metadata', `f:${map}`, `f:${name}`]),
      ),
    );
  return writeMarksOn({ metadata: { labels: theirs('labels'), annotations: theirs('annotations') } });
}

/**
 * Whoever changes or removes a field takes it out of our entry in `managedFields`. So an object has drifted exactly when
 * that entry is not what our last apply left, and no value need be compared, however the server defaults or rewrites it.
 */
export function liveStateOf(object: KubeObject, kinds: Kinds): LiveState {
  const { wholeList } = kinds(object) ?? {};
  const { annotations, managedFields = [] } = object.metadata;
  const applied = managedFields.find(isOurApply)?.fieldsV1 ?? {};
  const ours = annotations?.[ANNOTATION.converted] ? withoutConversion(applied) : applied;
  const owned = wholeList ? [ours, itemKeys(managedFields, wholeList)] : ours;
  return {
    owner: annotations?.[ANNOTATION.owner],
    hash: annotations?.[ANNOTATION.hash],
    fields: hashOf(isAppliedByKlm(object) ? [owned, 'and lifecycle-manager'] : owned).slice(0, 12),
    isDeleting: isDeleting(object),
    marks: marksOfOthers(object, applied),
  };
}
