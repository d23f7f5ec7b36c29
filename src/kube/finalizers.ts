import { type KubeObject, refOf } from '../api/object.ts';
import type { Cluster } from './cluster.ts';
import { ignoring } from './errors.ts';
import type { Reflector } from './reflector.ts';

export function hasFinalizer(object: KubeObject, finalizer: string): boolean {
  return object.metadata.finalizers?.includes(finalizer) ?? false;
}

function setFinalizers<T extends KubeObject>(cluster: Cluster, object: T, finalizers: string[]): Promise<T> {
  // The list is replaced whole, so the resource version protects what others have added to it.
  return cluster.patch<T>(refOf(object), {
    metadata: { finalizers, resourceVersion: object.metadata.resourceVersion },
  });
}

export async function addFinalizer<T extends KubeObject>(
  cluster: Cluster,
  cache: Reflector<T>,
  object: T,
  finalizer: string,
): Promise<T> {
  if (hasFinalizer(object, finalizer)) return object;
  return cache.track(setFinalizers(cluster, object, [...(object.metadata.finalizers ?? []), finalizer]));
}

export async function removeFinalizer(cluster: Cluster, object: KubeObject, ...names: string[]): Promise<void> {
  const { finalizers = [] } = object.metadata;
  const others = finalizers.filter((name) => !names.includes(name));
  if (others.length < finalizers.length) await setFinalizers(cluster, object, others).catch(ignoring(404));
}
