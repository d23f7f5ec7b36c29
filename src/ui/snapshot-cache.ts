import { isKind } from '../api/builtin.ts';
import { statusText } from '../api/conditions.ts';
import type { Kyma } from '../api/generated/types.ts';
import { KYMA } from '../api/kinds.ts';
import type { KubeObject } from '../api/object.ts';
import { sleep } from '../base/clock.ts';
import { remember } from '../base/collections.ts';
import { silentLog } from '../base/log.ts';
import { redact } from '../base/redact.ts';
import { modulesOn } from '../explain/modules.ts';
import { overviewOf } from '../explain/overview.ts';
import { problemIdsOf } from '../explain/problems.ts';
import { emptySnapshot, type Snapshot } from '../explain/snapshot.ts';
import { cachedKyma } from '../fleet/caches.ts';
import { type ListSource, snapshotSources } from '../fleet/snapshot.ts';
import { type Context, startCache } from '../kube/context.ts';
import { ignoring } from '../kube/errors.ts';
import type { Reflector } from '../kube/reflector.ts';
import { withoutManagedFields } from '../kube/reflector.ts';
import { judgeLink, type Reading } from './link.ts';
import { HEARTBEAT_MS, type PageState, type Row } from './protocol.ts';

export function rowOf(kyma: Kyma): Row {
  return {
    name: kyma.metadata.name,
    state: kyma.status?.state || 'Pending',
    channel: kyma.spec?.channel ?? '',
    labels: kyma.metadata.labels ?? {},
    modules: modulesOn(kyma).map(({ state, message, ...module }) => ({
      ...module,
      state: state || 'Pending',
      message: message && statusText(message),
    })),
  };
}

/** What the page shows of a snapshot. `row` may remember the rows of Kymas that have not changed. */
export function contentOf(snapshot: Snapshot, now: number, clusterFlags: string, row = rowOf): Omit<PageState, 'link'> {
  const { time, ...overview } = overviewOf({ ...snapshot, clusterFlags }, now);
  const rows = snapshot.kymas.map((kyma): Row => {
    const problems = problemIdsOf(kyma, now);
    return problems.length > 0 ? { ...row(kyma), problems } : row(kyma);
  });
  return { overview: { ...overview, clusterFlags }, fleet: new Map(rows.map((one) => [one.name, one])) };
}

const PROBE_EVERY_MS = 2000;
const PROBE_PATIENCE_MS = 5000;

interface Cache extends Reading {
  /** The field of `Snapshot` that this cache fills. */
  list: string;
  reflector: Reflector<KubeObject>;
}

/** Caches of all that the page shows, and whether they can be trusted. */
export class SnapshotCache {
  private readonly caches: Cache[];
  private readonly rows = new WeakMap<Kyma, Row>();
  private outage: unknown;
  /** When the cluster last answered while every cache was current. */
  private currentAt?: number;
  private hasChanged = true;
  private built?: Omit<PageState, 'link'> & { at: number; gaps: string };

  constructor(
    private readonly context: Pick<Context, 'cluster' | 'namespace' | 'clock' | 'signal'>,
    private readonly clusterFlags: string,
  ) {
    this.caches = Object.entries(snapshotSources(context.namespace)).map(([list, source]) => this.keep(list, source));
    void this.probe();
  }

  snapshot(): PageState {
    const { cluster, namespace, clock } = this.context;
    const verdict = this.verdict();
    if (verdict.state === 'live') this.currentAt ??= clock.now();
    const currentAt = verdict.state === 'live' ? undefined : this.currentAt;
    const link = { namespace, server: redact(cluster.transport.server), ...verdict, currentAt };
    // A stale cache is judged as of when it was last current, or every Lease in it would look expired.
    const now = verdict.state === 'live' ? clock.now() : currentAt;
    if (now === undefined) return { link, fleet: new Map() };
    const { overview, fleet } = this.content(verdict.gaps, now);
    return { link: { ...link, gaps: overview?.gaps ?? [] }, overview, fleet };
  }

  private content(gaps: Snapshot['gaps'], now: number): Omit<PageState, 'link'> {
    const { built } = this;
    const isFresh = built && now - built.at < HEARTBEAT_MS && built.gaps === JSON.stringify(gaps);
    if (isFresh && !this.hasChanged) return built;
    const snapshot = { ...emptySnapshot(this.context.namespace), gaps };
    // Cached objects of an unreadable kind are left out, since nothing keeps them current.
    for (const { list, kind, otherNamespaces, reflector } of this.caches)
      if (!gaps.some((gap) => gap.kind === kind && gap.otherNamespaces === otherNamespaces))
        Object.assign(snapshot, { [list]: reflector.store.all() });
    const row = (kyma: Kyma): Row => remember(this.rows, kyma, () => rowOf(kyma));
    this.hasChanged = false;
    this.built = { ...contentOf(snapshot, now, this.clusterFlags, row), at: now, gaps: JSON.stringify(gaps) };
    return this.built;
  }

  private verdict(): ReturnType<typeof judgeLink> {
    const readings = this.caches.map((cache) => ({ ...cache, failure: cache.reflector.failure }));
    return judgeLink(readings, this.outage);
  }

  private keep(list: string, { kind, beyond }: ListSource): Cache {
    const trim = (object: KubeObject): KubeObject =>
      isKind(object, KYMA) ? cachedKyma(object) : withoutManagedFields(object);
    const reflector = startCache({ ...this.context, log: silentLog }, kind, { trim, ...(beyond && { scope: beyond }) });
    const cache: Cache = { list, kind: kind.kind, otherNamespaces: beyond && true, hasListed: false, reflector };
    void reflector.synced.then(() => {
      cache.hasListed = true;
    });
    reflector.store.onChange(() => {
      this.hasChanged = true;
    });
    return cache;
  }

  /** Polls the API server, since a watch takes up to half a minute to notice a silent network. */
  private async probe(): Promise<void> {
    const { cluster, clock, signal } = this.context;
    for (; !signal.aborted; await sleep(clock, PROBE_EVERY_MS, signal)) {
      const request = cluster.transport.request({ method: 'GET', path: '/api', idleMs: PROBE_PATIENCE_MS });
      this.outage = await request.catch(ignoring(403)).then(
        () => undefined,
        (error: unknown) => error,
      );
      if (this.verdict().state === 'live') this.currentAt = clock.now();
    }
  }
}
