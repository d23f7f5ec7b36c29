import { remember } from '../api/collections.ts';
import type { ManagedFieldsEntry } from '../api/generated/types.ts';
import { hashOf } from '../api/hash.ts';
import { ANNOTATION, FIELD_MANAGER, LABEL } from '../api/names.ts';
import { isDeleting, type KubeObject, type ObjectRef } from '../api/object.ts';
import type { Cluster } from '../kube/cluster.ts';

/** All that the deployer needs to know of a live object. It is all in the metadata. */
export interface LiveState {
  owner?: string;
  hash?: string;
  fields: string;
  isDeleting: boolean;
}

/** The deployed objects of a cluster. */
export interface Live {
  /** Looks up objects of one kind in one namespace, by name. */
  collection(like: ObjectRef): Promise<(name: string) => LiveState | undefined>;
  /** Takes the answer to an apply. */
  wrote(object: KubeObject): void;
}

export function isOurApply({ manager, operation, subresource }: ManagedFieldsEntry): boolean {
  return manager === FIELD_MANAGER && operation === 'Apply' && !subresource;
}

/**
 * Whoever changes or removes a field takes it out of our entry in `managedFields`. So an object has drifted exactly when
 * that entry is not what our last apply left, and no value need be compared, however the server defaults or rewrites it.
 */
export function liveStateOf(object: KubeObject): LiveState {
  const { annotations, managedFields } = object.metadata;
  return {
    owner: annotations?.[ANNOTATION.owner],
    hash: annotations?.[ANNOTATION.hash],
    fields: hashOf(managedFields?.find(isOurApply)?.fieldsV1 ?? {}).slice(0, 12),
    isDeleting: isDeleting(object),
  };
}

/** For one pass: lists the metadata of each collection when it is first asked for. */
export function listedLive(cluster: Cluster): Live {
  const lists = new Map<string, ReturnType<Live['collection']>>();
  async function list({ apiVersion, kind, namespace }: ObjectRef): ReturnType<Live['collection']> {
    const states = new Map<string, LiveState>();
    for await (const { items } of cluster.pages(
      { apiVersion, kind },
      { namespace, labelSelector: LABEL.deployed, metadataOnly: true },
    )) {
      for (const item of items) states.set(item.metadata.name, liveStateOf(item));
    }
    return (name) => states.get(name);
  }
  return { collection: (like) => remember(lists, collectionOf(like), () => list(like)), wrote: () => {} };
}

export function collectionOf({ apiVersion, kind, namespace }: ObjectRef): string {
  return `${apiVersion} ${kind} ${namespace ?? ''}`;
}
