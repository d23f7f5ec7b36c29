import type { ObjectMeta } from './generated/types.ts';

export interface TypeMeta {
  apiVersion: string;
  kind: string;
}

export interface KubeObject extends TypeMeta {
  metadata: ObjectMeta;
}

/** An object as read from a file, or any other whose fields are not known in advance. */
export type Unstructured = KubeObject & Record<string, unknown>;

export interface ObjectRef extends TypeMeta {
  namespace?: string;
  name: string;
}

export function groupOf(apiVersion: string): string {
  return apiVersion.slice(0, Math.max(0, apiVersion.indexOf('/')));
}

/** `Deployment.apps`, or `Secret` for the core group. */
export function groupKind({ apiVersion, kind }: TypeMeta): string {
  const group = groupOf(apiVersion);
  return group ? `${kind}.${group}` : kind;
}

export function refOf({ apiVersion, kind, metadata: { namespace, name } }: KubeObject): ObjectRef {
  return namespace ? { apiVersion, kind, namespace, name } : { apiVersion, kind, name };
}

/** An object's identity, which ignores the API version. */
export function idOf(ref: ObjectRef): string {
  return idIn(ref, ref.name, ref.namespace);
}

export function idIn(type: TypeMeta, name: string, namespace?: string): string {
  return `${groupKind(type)}/${namespace ?? ''}/${name}`;
}

/** An object's key in a cache or a queue. */
export function keyOf({ metadata: { namespace, name } }: KubeObject): string {
  return namespace ? `${namespace}/${name}` : name;
}

/** `Kyma kcp-system/shop`, for messages. */
export function describe({ kind, namespace, name }: ObjectRef): string {
  return `${kind} ${namespace ? `${namespace}/` : ''}${name}`;
}

export function isDeleting(object: KubeObject): boolean {
  return object.metadata.deletionTimestamp !== undefined;
}

export function withNamespace<T extends KubeObject>(object: T, namespace: string | undefined): T {
  if (object.metadata.namespace === namespace) return object;
  const { namespace: _, ...metadata } = object.metadata;
  return { ...object, metadata: namespace ? { ...metadata, namespace } : metadata };
}

export function withMetadata<T extends KubeObject>(object: T, added: Pick<ObjectMeta, 'labels' | 'annotations'>): T {
  const metadata = { ...object.metadata };
  if (added.labels) metadata.labels = { ...metadata.labels, ...added.labels };
  if (added.annotations) metadata.annotations = { ...metadata.annotations, ...added.annotations };
  return { ...object, metadata };
}
