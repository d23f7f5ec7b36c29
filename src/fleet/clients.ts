import { LRUCache } from 'lru-cache';
import { SECRET } from '../api/builtin.ts';
import { ConditionError } from '../api/conditions.ts';
import type { KubeObject } from '../api/object.ts';
import { keyOf } from '../api/object.ts';
import { redact } from '../base/redact.ts';
import { messageOf } from '../base/text.ts';
import { Cluster } from '../kube/cluster.ts';
import type { Context } from '../kube/context.ts';
import type { Access } from '../kube/kubeconfig.ts';
import { untrustedAccess } from '../kube/kubeconfig.ts';
import type { HostPolicy } from '../net/hosts.ts';

/** A cluster other than the agent's own. */
export interface RemoteCluster {
  cluster: Cluster;
  /** Its address, without credentials. */
  server: string;
  /** The namespace of the kubeconfig's context. */
  namespace?: string;
}

export interface ClientLimits extends Pick<Access, 'maxResponseBytes'> {
  /** How many clients keep their connections. */
  maxConnected: number;
}

/** A client holds a parsed kubeconfig and what it has learnt of the cluster's API. Open connections cost far more. */
const MAX_CLIENTS = 50_000;

export function revisionOf({ metadata }: KubeObject): string {
  return `${metadata.uid} ${metadata.resourceVersion}`;
}

/** Clients for the clusters whose kubeconfigs are in Secrets. A kubeconfig is read again only when its Secret changes. */
export class RemoteClusters {
  private readonly clients: LRUCache<string, { revision: string; remote: Promise<RemoteCluster> }>;
  /** The clients that were last asked for. Only these keep their connections. */
  private readonly connected: LRUCache<string, Promise<RemoteCluster>>;

  /** `hosts` are those that a kubeconfig may name. */
  constructor(
    private readonly context: Context,
    private readonly hosts: HostPolicy,
    private readonly limits: ClientLimits = { maxConnected: 128 },
  ) {
    this.clients = new LRUCache({
      max: MAX_CLIENTS,
      // A slow pass may still be using a client that is evicted or replaced.
      dispose: ({ remote }, _, why) =>
        void remote
          .then(({ cluster: { transport } }) => (why === 'delete' ? transport.close() : transport.drain()))
          .catch(() => {}),
    });
    this.connected = new LRUCache({
      max: limits.maxConnected,
      dispose: (remote) => void remote.then(({ cluster }) => cluster.transport.rest()).catch(() => {}),
    });
    context.signal.addEventListener('abort', () => this.clients.clear());
  }

  /** `secret` need only have its metadata. */
  of(secret: KubeObject, key: string): Promise<RemoteCluster> {
    const [id, revision] = [`${keyOf(secret)} ${key}`, revisionOf(secret)];
    const known = this.clients.get(id);
    const remote = known?.revision === revision ? known.remote : this.connect(secret, key);
    this.connected.set(id, remote);
    if (remote === known?.remote) return remote;
    this.clients.set(id, { revision, remote });
    remote.catch(() => this.clients.peek(id)?.remote === remote && this.clients.delete(id));
    return remote;
  }

  /** Cuts the requests that are under way with this Secret's credentials. */
  close(secret: KubeObject, key: string): void {
    this.clients.delete(`${keyOf(secret)} ${key}`);
  }

  private async connect({ metadata: { namespace, name } }: KubeObject, key: string): Promise<RemoteCluster> {
    const { cluster, mayWrite } = this.context;
    const encoded = (await cluster.get({ ...SECRET, namespace, name }))?.data?.[key];
    if (!encoded) throw new ConditionError('BadKubeconfig', `Secret ${name} has no key named ${key}`);
    try {
      const access = untrustedAccess(Buffer.from(encoded, 'base64'), this.hosts, `Secret ${namespace}/${name}`);
      const remote = new Cluster({ ...access, mayWrite, maxResponseBytes: this.limits.maxResponseBytes });
      return { cluster: remote, server: redact(remote.transport.server), namespace: access.namespace };
    } catch (error) {
      throw new ConditionError('BadKubeconfig', `Secret ${name}: ${messageOf(error)}`);
    }
  }
}
