import pMap from 'p-map';
import { sameKind } from '../api/builtin.ts';
import type { ManagedFieldsEntry } from '../api/generated/types.ts';
import { hashOf } from '../api/hash.ts';
import { RELEASE } from '../api/kinds.ts';
import { ANNOTATION, FIELD_MANAGER, LABEL } from '../api/names.ts';
import { isDeleting, isRecord, type KubeObject } from '../api/object.ts';
import type { FieldSet } from '../crd/field-set.ts';
import type { Cluster } from '../kube/cluster.ts';
import { hasCode } from '../kube/errors.ts';
import { CONCURRENCY, type Collection } from './model.ts';

/** All that the deployer needs to know of a live object. It is all in the metadata. */
export interface LiveState {
  owner?: string;
  hash?: string;
  fields: string;
  isDeleting: boolean;
}

export type FindLive = (name: string) => LiveState | undefined;

/** The deployed objects of a cluster. */
export interface Live {
  collection(objects: Collection): Promise<FindLive>;
  /** Takes the answer to an apply. */
  wrote(object: KubeObject): void;
}

export function isOurApply({ manager, operation, subresource }: ManagedFieldsEntry): boolean {
  return manager === FIELD_MANAGER && operation === 'Apply' && !subresource;
}

/** Every channel of a release, whoever added it. */
function channelKeys(entries: ManagedFieldsEntry[]): string[] {
  const keys = entries.flatMap(({ fieldsV1 }) => {
    const spec = fieldsV1?.['f:spec'];
    return Object.keys((isRecord(spec) && spec['f:channels']) || {}).filter((key) => key !== '.');
  });
  return [...new Set(keys)].sort();
}

function withoutConversion(fields: FieldSet): FieldSet {
  const { 'f:conversion': _, ...spec } = isRecord(fields['f:spec']) ? fields['f:spec'] : {};
  return { ...fields, 'f:spec': spec };
}

/**
 * Whoever changes or removes a field takes it out of our entry in `managedFields`. So an object has drifted exactly when
 * that entry is not what our last apply left, and no value need be compared, however the server defaults or rewrites it.
 */
export function liveStateOf(object: KubeObject): LiveState {
  const { annotations, managedFields = [] } = object.metadata;
  const applied = managedFields.find(isOurApply)?.fieldsV1 ?? {};
  const ours = annotations?.[ANNOTATION.converted] ? withoutConversion(applied) : applied;
  return {
    owner: annotations?.[ANNOTATION.owner],
    hash: annotations?.[ANNOTATION.hash],
    fields: hashOf(sameKind(object, RELEASE) ? [ours, channelKeys(managedFields)] : ours).slice(0, 12),
    isDeleting: isDeleting(object),
  };
}

async function readCollection(cluster: Cluster, objects: Collection): Promise<FindLive> {
  const { apiVersion, kind, namespace } = objects[0].ref;
  const states = new Map<string, LiveState>();
  function keep(object: KubeObject | undefined): void {
    if (object) states.set(object.metadata.name, liveStateOf(object));
  }
  try {
    for await (const { items } of cluster.pages(
      { apiVersion, kind },
      { namespace, labelSelector: LABEL.deployed, metadataOnly: true },
    ))
      items.forEach(keep);
  } catch (error) {
    // A service account may have rights to named objects only.
    if (!hasCode(error, 403)) throw error;
    await pMap(objects, async ({ ref }) => keep(await cluster.getMetadata(ref)), { concurrency: CONCURRENCY });
  }
  return (name) => states.get(name);
}

/** Asks the server each time. */
export function listedLive(cluster: Cluster): Live {
  return { collection: (objects) => readCollection(cluster, objects), wrote: () => {} };
}
