import { Counter, collectDefaultMetrics, Gauge, Histogram, Registry } from 'prom-client';
import type { SyncResult } from '../controllers/sync/handle.ts';
import { signerOf } from '../crd/rotation.ts';
import type { Observer } from '../kube/controller.ts';
import type { Queue } from '../kube/queue.ts';
import type { Webhook } from '../webhook/server.ts';
import { GAUGES, type GaugeName, type Sample } from './gauges.ts';

/** Gauges that the library names like counters, which Prometheus' own linter refuses. */
const MISNAMED = ['handles', 'requests', 'resources'].map((what) => `nodejs_active_${what}_total`);

/** A registry with the metrics of the Node process. */
export function processMetrics(): Registry {
  const registry = new Registry();
  collectDefaultMetrics({ register: registry });
  for (const name of MISNAMED) registry.removeSingleMetric(name);
  return registry;
}

/** Only `--per-kyma-metrics` gives a label for each Kyma. Gauges are counted from the caches when they are scraped. */
export class Metrics implements Observer {
  private readonly sources = new Map<GaugeName, () => Iterable<Sample>>();
  private readonly queues = new Map<string, Queue>();
  private term?: AbortSignal;
  private readonly reconciles: Counter;
  private readonly errors: Counter;
  private readonly syncs: Counter;
  private readonly reviews: Counter;
  private readonly durations: Histogram;
  private readonly delays: Histogram;

  constructor(
    controllers: readonly string[],
    readonly registry = new Registry(),
  ) {
    this.reconciles = this.counter('sluice_reconciles_total', 'Passes made.', 'controller');
    this.errors = this.counter('sluice_reconcile_errors_total', 'Passes that ended in an error.', 'controller');
    this.syncs = this.counter('sluice_syncs_total', 'New commits and new results of GitSyncs.', 'reason');
    this.reviews = this.counter('sluice_conversion_reviews_total', 'Reviews that the webhook answered.', 'result');
    this.durations = new Histogram({
      name: 'sluice_reconcile_duration_seconds',
      help: 'How long a pass took.',
      labelNames: ['controller'],
      buckets: [0.005, 0.025, 0.1, 0.5, 2.5, 10, 60],
      registers: [this.registry],
    });
    this.delays = new Histogram({
      name: 'sluice_commit_to_applied_seconds',
      help: "From a commit's own time until it was applied, first syncs apart.",
      buckets: [2, 5, 15, 30, 60, 120, 300, 900, 3600],
      registers: [this.registry],
    });

    for (const controller of controllers)
      for (const counter of [this.reconciles, this.errors]) counter.inc({ controller }, 0);
    for (const name of Object.keys(GAUGES) as GaugeName[]) this.gauge(name);
    this.sources.set('sluice_leader', () => [[{}, Number(this.term?.aborted === false)]]);
  }

  startTerm(signal: AbortSignal): void {
    this.term = signal;
    this.show('sluice_queue_depth', () =>
      Array.from(this.queues, ([controller, { depth }]) => [{ controller }, depth]),
    );
  }

  /** Feeds a gauge until the current leadership term ends, since the caches stop then. */
  show(name: GaugeName, samples: () => Iterable<Sample>): void {
    const { term } = this;
    this.sources.set(name, samples);
    term?.addEventListener('abort', () => this.sources.delete(name));
  }

  onStart(controller: string, queue: Queue): void {
    this.queues.set(controller, queue);
  }

  onPass(controller: string, ms: number, hasFailed: boolean): void {
    this.reconciles.inc({ controller });
    this.errors.inc({ controller }, Number(hasFailed));
    this.durations.observe({ controller }, ms / 1000);
  }

  onSync({ sync, reason, commit, isApplied }: SyncResult, now: number): void {
    this.syncs.inc({ reason });
    const before = sync.status?.appliedRevision;
    if (isApplied && commit && before && before !== commit.id)
      this.delays.observe(Math.max(0, now - commit.committedAt) / 1000);
  }

  watchWebhook(webhook: Webhook): void {
    for (const result of ['success', 'failure']) this.reviews.inc({ result }, 0);
    webhook.onReview = (hasFailed) => this.reviews.inc({ result: hasFailed ? 'failure' : 'success' });
    this.sources.set('sluice_certificate_expiry_timestamp_seconds', () => [
      [{ certificate: 'leaf' }, (webhook.leaf?.notAfter ?? 0) / 1000],
      [{ certificate: 'ca' }, (signerOf(webhook.authorities.read(), 0)?.notAfter ?? 0) / 1000],
    ]);
  }

  private counter(name: string, help: string, label: string): Counter {
    return new Counter({ name, help, labelNames: [label], registers: [this.registry] });
  }

  private gauge(name: GaugeName): void {
    const gauge: Gauge = new Gauge({
      name,
      ...GAUGES[name],
      registers: [this.registry],
      collect: () => {
        gauge.reset();
        for (const [labels, value] of this.sources.get(name)?.() ?? []) gauge.inc(labels, value);
      },
    });
  }
}
