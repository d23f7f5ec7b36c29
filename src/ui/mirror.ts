import { type Kind, LEASE } from '../api/builtin.ts';
import { remember } from '../api/collections.ts';
import type { Kyma } from '../api/generated/types.ts';
import { CATALOG, CONVERSION, EXTENSION, GIT_SYNC, KYMA, RELEASE, ROLLOUT, ROLLOUT_POLICY, TEMPLATE } from '../api/kinds.ts';
import type { KubeObject } from '../api/object.ts';
import { redact } from '../api/text.ts';
import { sleep } from '../kube/clock.ts';
import { type Context, startCache } from '../kube/context.ts';
import { ignoring } from '../kube/errors.ts';
import { silentLog } from '../kube/log.ts';
import { overviewOf, type Picture } from '../status/overview.ts';
import { judgeLink, type Reading } from './link.ts';
import { HEARTBEAT_MS, type Row, type Snapshot } from './protocol.ts';
import { rowOf } from './rows.ts';

const PROBE_EVERY_MS = 2000;
const PROBE_PATIENCE_MS = 5000;

/** Caches of all that the page shows, and whether they can be trusted. */
export class Mirror {
  private readonly readers: (() => Reading)[] = [];
  private readonly rows = new WeakMap<Kyma, Row>();
  private readonly lists: () => Omit<Picture, 'namespace' | 'gaps'>;
  private outage: unknown;
  /** When the cluster last answered while every cache was current. */
  private currentAt?: number;
  private hasChanged = true;
  private built?: Omit<Snapshot, 'link'> & { at: number; gaps: string };

  constructor(private readonly context: Pick<Context, 'cluster' | 'namespace' | 'clock' | 'signal'>) {
    const [gitSyncs, releases, templates] = [this.keep(GIT_SYNC), this.keep(RELEASE), this.keep(TEMPLATE)];
    const [kymas, rollouts, policies] = [this.keep(KYMA), this.keep(ROLLOUT), this.keep(ROLLOUT_POLICY)];
    const [extensions, catalogs, conversions] = [this.keep(EXTENSION), this.keep(CATALOG), this.keep(CONVERSION)];
    const leases = this.keep(LEASE);
    this.lists = () => ({
      gitSyncs: gitSyncs(),
      releases: releases(),
      templates: templates(),
      kymas: kymas(),
      rollouts: rollouts(),
      policies: policies(),
      extensions: extensions(),
      catalogs: catalogs(),
      conversions: conversions(),
      leases: leases(),
    });
    void this.probe();
  }

  snapshot(): Snapshot {
    const { cluster, namespace, clock } = this.context;
    const verdict = this.verdict();
    if (verdict.state === 'live') this.currentAt ??= clock.now();
    const currentAt = verdict.state === 'lost' ? this.currentAt : undefined;
    const link = { namespace, server: redact(cluster.transport.server), ...verdict, currentAt };
    // A cache that has fallen behind is read as of its own time, or every Lease in it would look expired.
    const now = verdict.state === 'live' ? clock.now() : currentAt;
    if (now === undefined) return { link, fleet: new Map() };
    const { overview, fleet } = this.content(verdict.gaps, now);
    return { link, overview, fleet };
  }

  private content(gaps: Picture['gaps'], now: number): Omit<Snapshot, 'link'> {
    const { built } = this;
    const isFresh = built && now - built.at < HEARTBEAT_MS && built.gaps === JSON.stringify(gaps);
    if (isFresh && !this.hasChanged) return built;
    const picture = { namespace: this.context.namespace, gaps, ...this.lists() };
    const { time, ...overview } = overviewOf(picture, now);
    const fleet = new Map(picture.kymas.map((kyma) => [kyma.metadata.name, remember(this.rows, kyma, () => rowOf(kyma))]));
    this.hasChanged = false;
    this.built = { overview, fleet, at: now, gaps: JSON.stringify(gaps) };
    return this.built;
  }

  private verdict(): ReturnType<typeof judgeLink> {
    return judgeLink(this.readers.map((read) => read()), this.outage);
  }

  /** Starts a cache. What a refused kind held before is left out, since nothing keeps it current. */
  private keep<T extends KubeObject>(kind: Kind<T>): () => T[] {
    const cache = startCache({ ...this.context, log: silentLog }, kind);
    let hasListed = false;
    void cache.synced.then(() => {
      hasListed = true;
    });
    cache.store.onChange(() => {
      this.hasChanged = true;
    });
    this.readers.push(() => ({ kind: kind.kind, hasListed, failure: cache.failure }));
    return () => (this.verdict().gaps.some((gap) => gap.kind === kind.kind) ? [] : cache.store.all());
  }

  /** A watch takes up to half a minute to notice a silent network. */
  private async probe(): Promise<void> {
    const { cluster, clock, signal } = this.context;
    for (; !signal.aborted; await sleep(clock, PROBE_EVERY_MS, signal)) {
      const request = cluster.transport.request({ method: 'GET', path: '/api', idleMs: PROBE_PATIENCE_MS });
      this.outage = await request.catch(ignoring(403)).then(() => undefined, (error: unknown) => error);
      if (this.verdict().state === 'live') this.currentAt = clock.now();
    }
  }
}
