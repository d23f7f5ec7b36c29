import { CONFIG_MAP, type ConfigMap } from '../api/builtin.ts';
import { type Clock, sleep } from '../base/clock.ts';
import { remember } from '../base/collections.ts';
import type { Cluster, Page, Scope } from '../kube/cluster.ts';
import { UnreachableError } from '../kube/errors.ts';
import type { Queue } from '../kube/queue.ts';
import type { ApiRequest, Transport } from '../kube/transport.ts';

interface Probe {
  host: string;
  outcome: Promise<void>;
  hasEnded: boolean;
  /** Resolves when the probe ends, or after `GRACE_MS`. */
  grace: Promise<unknown>;
  /** The keys of the Manifests to queue when the probe ends. */
  parked: Set<string>;
}

const SILENCE_MS = 10_000;
/** For a server that keeps sending and never finishes. */
const DEADLINE_MS = 15_000;
/** A few workers may wait this long, which spares a healthy runtime's Manifest a second pass. */
const GRACE_MS = 250;
const MAX_WAITING_WORKERS = 8;

/** Reads from etcd, since a server whose etcd hangs still serves its version. An API error counts as an answer. */
export async function probe({ transport }: Cluster, namespace: string): Promise<void> {
  await briefly(transport, { path: `/api/v1/namespaces/${namespace}` });
}

/** A probe that also brings the ConfigMaps with which a pass begins. None if the server refuses the list. */
export async function probeFor(
  { transport }: Cluster,
  { namespace, ...query }: Omit<Scope, 'metadataOnly'>,
): Promise<ConfigMap[]> {
  const list = await briefly<Page<ConfigMap>>(transport, { path: `/api/v1/namespaces/${namespace}/configmaps`, query });
  return (list?.items ?? []).map((item) => ({ ...item, ...CONFIG_MAP }));
}

function briefly<T>(transport: Transport, request: Pick<ApiRequest, 'path' | 'query'>): Promise<T | undefined> {
  return transport
    .request<T>({ ...request, method: 'GET', idleMs: SILENCE_MS, signal: AbortSignal.timeout(DEADLINE_MS) })
    .catch((error: unknown) => {
      if (error instanceof UnreachableError) throw error;
      return undefined;
    });
}

/** Keeps workers from blocking on a slow runtime or download. Manifests share one background probe per host. */
export class Probes {
  private readonly running = new Map<string, Probe>();
  /** By Manifest key. A result is kept until its Manifest is reconciled, however long the queue is. */
  private readonly awaited = new Map<string, Probe>();
  private waitingWorkers = 0;

  constructor(
    private readonly clock: Clock,
    private readonly queue: Queue,
  ) {}

  /** False if there is no answer yet: `key` is then queued when the probe ends. Throws if the probe has failed. */
  async hasAnswered(key: string, host: string, ask: () => Promise<void>): Promise<boolean> {
    const earlier = this.awaited.get(key);
    const probe = earlier?.host === host ? earlier : remember(this.running, host, () => this.start(host, ask()));
    if (!probe.hasEnded && this.waitingWorkers < MAX_WAITING_WORKERS) {
      this.waitingWorkers++;
      await probe.grace;
      this.waitingWorkers--;
    }
    if (!probe.hasEnded) {
      this.awaited.set(key, probe);
      probe.parked.add(key);
      return false;
    }
    this.forget(key);
    await probe.outcome;
    return true;
  }

  forget(key: string): void {
    this.awaited.delete(key);
  }

  private start(host: string, outcome: Promise<void>): Probe {
    const end = (): void => {
      probe.hasEnded = true;
      this.running.delete(host);
      for (const key of probe.parked) if (this.awaited.get(key) === probe) this.queue.add(key);
    };
    const grace = Promise.race([outcome.then(end, end), sleep(this.clock, GRACE_MS)]);
    const probe: Probe = { host, outcome, grace, hasEnded: false, parked: new Set() };
    return probe;
  }
}
