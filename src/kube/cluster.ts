import type { Kind } from '../api/builtin.ts';
import { FIELD_MANAGER } from '../api/names.ts';
import { groupOf, type KubeObject, type ObjectRef, refOf, type TypeMeta } from '../api/object.ts';
import { apiPath, Discovery } from './discovery.ts';
import { ignoring, StaleConnectionError, UnreachableError } from './errors.ts';
import type { Access } from './kubeconfig.ts';
import { type ApiRequest, Transport } from './transport.ts';

export interface Scope {
  /** All namespaces when absent. */
  namespace?: string;
  labelSelector?: string;
  fieldSelector?: string;
  metadataOnly?: boolean;
  /** The server answers a list from its cache, which costs it far less and may be behind. */
  mayBeStale?: boolean;
}

export interface Page<T> {
  items: T[];
  metadata: { resourceVersion: string; continue?: string };
}

export type WatchEvent<T> =
  { type: 'ADDED' | 'MODIFIED' | 'DELETED' | 'BOOKMARK'; object: T } | { type: 'ERROR'; object: { code: number } };

export interface WatchOptions {
  resourceVersion: string;
  timeoutSeconds: number;
  idleMs: number;
  signal: AbortSignal;
}

export type JsonPatch = { op: 'add' | 'replace' | 'remove' | 'test'; path: string; value?: unknown }[];

type ResourceRef = TypeMeta & { namespace?: string; name?: string };

const PAGE_SIZE = 500;

function acceptMetadata(as: 'PartialObjectMetadata' | 'PartialObjectMetadataList'): Record<string, string> {
  return { Accept: `application/json;as=${as};g=meta.k8s.io;v=v1,application/json` };
}

/** The verbs of the Kubernetes API, for any kind. */
export class Cluster {
  readonly transport: Transport;
  readonly discovery: Discovery;

  constructor(
    access: Access | Cluster,
    private readonly impersonation: Record<string, string> = {},
    private readonly signal?: AbortSignal,
  ) {
    this.transport = access instanceof Cluster ? access.transport : new Transport(access);
    this.discovery = access instanceof Cluster ? access.discovery : new Discovery(this.transport);
  }

  /** The same cluster over the same connections, with the rights of another user. */
  actingAs(user: string): Cluster {
    return new Cluster(this, { 'Impersonate-User': user }, this.signal);
  }

  /** The same cluster with the rights of the credentials themselves, if this one acts as another user. */
  asItself(): Cluster | undefined {
    return 'Impersonate-User' in this.impersonation ? new Cluster(this, {}, this.signal) : undefined;
  }

  /** The same cluster over the same connections, whose requests end when the signal aborts. */
  until(signal: AbortSignal): Cluster {
    return new Cluster(this, this.impersonation, signal);
  }

  get<T extends KubeObject>(ref: Kind<T> & ObjectRef): Promise<T | undefined> {
    return this.send<T>(ref, { method: 'GET' }).catch(ignoring(404));
  }

  async getMetadata(ref: ObjectRef): Promise<KubeObject | undefined> {
    const request = { method: 'GET', headers: acceptMetadata('PartialObjectMetadata') } as const;
    const found = await this.send<KubeObject>(ref, request).catch(ignoring(404));
    return found && { apiVersion: ref.apiVersion, kind: ref.kind, metadata: found.metadata };
  }

  /** One page of a list: the first, or the one that an earlier page's `continue` names. */
  async page<T extends KubeObject>(kind: Kind<T>, scope: Scope, limit: number, token?: string): Promise<Page<T>> {
    const { namespace, labelSelector, fieldSelector, metadataOnly, mayBeStale } = scope;
    const headers = metadataOnly ? acceptMetadata('PartialObjectMetadataList') : undefined;
    const resourceVersion = mayBeStale && !token ? '0' : undefined;
    const query = { labelSelector, fieldSelector, limit, resourceVersion, continue: token };
    const page: Page<T> = await this.send({ ...kind, namespace }, { method: 'GET', query, headers });
    // Items of built-in kinds, and metadata-only items, do not carry their own `apiVersion` and `kind`.
    const items = (page.items ?? []).map((item) =>
      Object.assign(item, { apiVersion: kind.apiVersion, kind: kind.kind }),
    );
    return { items, metadata: page.metadata };
  }

  async *pages<T extends KubeObject>(kind: Kind<T>, scope: Scope, limit = PAGE_SIZE): AsyncGenerator<Page<T>> {
    let token: string | undefined;
    do {
      const page: Page<T> = await this.page(kind, scope, limit, token);
      yield page;
      token = page.metadata.continue;
    } while (token);
  }

  async list<T extends KubeObject>(kind: Kind<T>, scope: Scope = {}): Promise<T[]> {
    const items: T[] = [];
    for await (const page of this.pages(kind, scope)) items.push(...page.items);
    return items;
  }

  async *watch<T extends KubeObject>(
    kind: Kind<T>,
    scope: Scope,
    options: WatchOptions,
  ): AsyncGenerator<WatchEvent<T>> {
    const { namespace, labelSelector, fieldSelector, metadataOnly } = scope;
    const { resourceVersion, timeoutSeconds, idleMs, signal } = options;
    const events = this.transport.stream<WatchEvent<T>>({
      method: 'GET',
      path: await this.path({ ...kind, namespace }),
      query: { watch: true, allowWatchBookmarks: true, labelSelector, fieldSelector, resourceVersion, timeoutSeconds },
      headers: { ...this.impersonation, ...(metadataOnly && acceptMetadata('PartialObjectMetadata')) },
      idleMs,
      signal,
    });
    for await (const event of events) {
      if (event.type !== 'ERROR') Object.assign(event.object, { apiVersion: kind.apiVersion, kind: kind.kind });
      yield event;
    }
  }

  /** Forced server-side apply. An unknown field is an error, not dropped. */
  apply<T extends KubeObject>(
    object: T,
    options: { dryRun?: boolean; fieldManager?: string; subresource?: 'status' } = {},
  ): Promise<T> {
    const { dryRun, fieldManager = FIELD_MANAGER, subresource } = options;
    const query = { fieldManager, force: true, fieldValidation: 'Strict', dryRun: dryRun ? 'All' : undefined };
    const headers = { 'Content-Type': 'application/apply-patch+yaml' };
    return this.send(refOf(object), { method: 'PATCH', query, headers, body: object }, subresource);
  }

  create<T extends KubeObject>(object: T, { dryRun = false } = {}): Promise<T> {
    const collection = { ...refOf(object), name: undefined };
    const query = { fieldManager: FIELD_MANAGER, ...(dryRun && { dryRun: 'All', fieldValidation: 'Strict' }) };
    const post = (): Promise<T> => this.send(collection, { method: 'POST', query, body: object });
    // The caller may hold the only copy of the object, so it is sent again once it is known not to have arrived.
    return post().catch(async (error: unknown) => {
      const isReset = error instanceof UnreachableError && error.cause instanceof StaleConnectionError;
      if (!isReset || (!dryRun && (await this.getMetadata(refOf(object)).catch(() => true)))) throw error;
      return post();
    });
  }

  /** Fails with 409 if the object has changed since it was read. */
  replace<T extends KubeObject>(object: T): Promise<T> {
    return this.send(refOf(object), { method: 'PUT', query: { fieldManager: FIELD_MANAGER }, body: object });
  }

  /** An array is a JSON patch, and anything else a merge patch. */
  patch<T extends KubeObject>(
    ref: Kind<T> & ObjectRef,
    body: JsonPatch | object,
    subresource?: 'status',
    fieldManager = FIELD_MANAGER,
    dryRun = false,
  ): Promise<T> {
    const headers = { 'Content-Type': `application/${Array.isArray(body) ? 'json' : 'merge'}-patch+json` };
    return this.send(
      ref,
      { method: 'PATCH', query: { fieldManager, dryRun: dryRun ? 'All' : undefined }, headers, body },
      subresource,
    );
  }

  /**
   * Deletes the object, and resolves to true if it is gone or to false if it waits for a finalizer. Fails with
   * 409 if the object has changed or been recreated since it was read.
   */
  async delete(object: KubeObject): Promise<boolean> {
    const { uid, resourceVersion } = object.metadata;
    const body = { propagationPolicy: 'Background', preconditions: { uid, resourceVersion } };
    const answer = await this.send<Partial<KubeObject>>(refOf(object), { method: 'DELETE', body }).catch(ignoring(404));
    return answer?.metadata?.deletionTimestamp === undefined;
  }

  /** Whether RBAC lets these credentials apply the object. If so, a 403 must have come from admission. */
  async mayApply(ref: ObjectRef): Promise<boolean> {
    const { plural: resource } = await this.discovery.require(ref);
    const { name, namespace } = ref;
    const resourceAttributes = { verb: 'patch', group: groupOf(ref.apiVersion), resource, namespace, name };
    const path = '/apis/authorization.k8s.io/v1/selfsubjectaccessreviews';
    const review = await this.transport.request<{ status: { allowed: boolean } }>({
      method: 'POST',
      path,
      headers: this.impersonation,
      body: { spec: { resourceAttributes } },
    });
    return review.status.allowed;
  }

  /** The user that the server sees. Undefined if the server is too old for SelfSubjectReview. */
  async whoAmI(): Promise<{ username?: string; groups?: string[] } | undefined> {
    const path = '/apis/authentication.k8s.io/v1/selfsubjectreviews';
    const review = this.transport.request<{ status: { userInfo: object } }>({
      method: 'POST',
      path,
      headers: this.impersonation,
      body: {},
    });
    return (await review.catch(ignoring(403, 404)))?.status.userInfo;
  }

  /** Any user may get `/api`, so this fails only if the server is down or refuses the credentials or impersonation. */
  async ping(): Promise<void> {
    await this.transport.request({ method: 'GET', path: '/api', headers: this.impersonation, signal: this.signal });
  }

  close(): void {
    this.transport.close();
  }

  private async send<T>(target: ResourceRef, request: Omit<ApiRequest, 'path'>, subresource?: string): Promise<T> {
    const path = await this.path(target);
    const headers = { ...request.headers, ...this.impersonation };
    return this.transport.request({
      ...request,
      headers,
      signal: this.signal,
      path: subresource ? `${path}/${subresource}` : path,
    });
  }

  private async path(target: ResourceRef): Promise<string> {
    const { plural, namespaced } = await this.discovery.require(target);
    const namespace = namespaced && target.namespace ? ['namespaces', target.namespace] : [];
    const segments = [...namespace, plural, ...(target.name === undefined ? [] : [target.name])];
    // A URL parser resolves `.` and `..`, so the request would name another object or a whole collection.
    if (segments.some((segment) => /^\.{0,2}$/.test(segment))) throw new Error(`"${target.name}" is not a valid name`);
    return `${apiPath(target.apiVersion)}/${segments.map(encodeURIComponent).join('/')}`;
  }
}
