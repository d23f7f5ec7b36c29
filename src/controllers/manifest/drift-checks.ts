import { LRUCache } from 'lru-cache';
import { conditionOf, currentReady } from '../../api/conditions.ts';
import type { Manifest } from '../../api/generated/types.ts';
import { isDeleting, keyOf } from '../../api/object.ts';
import { jitter } from '../../base/backoff.ts';
import type { Clock } from '../../base/clock.ts';
import { groupBy } from '../../base/collections.ts';
import type { Runtime } from '../../fleet/runtimes.ts';
import type { Store } from '../../kube/store.ts';
import { type EarlierReads, probeForAll, probeForOne } from '../../modules/target.ts';
import { kymaNameOf } from '../../release/manifest.ts';
import type { Request } from '../../release/rollout/reports.ts';

const EVERY_MS = 5 * 60_000;
/** How long a runtime's lists serve the modules that have yet to be checked. */
const FRESH_FOR_MS = 10_000;
/** After a start, this many runtimes are checked at once, and the others one after another. */
const AT_ONCE = 10;
const APART_MS = 300;

/** Whether nothing is asked of the Manifest but a drift check. */
export function isSettled(manifest: Manifest, { check, deadline, isWatched }: Request): boolean {
  const isReady = currentReady(manifest)?.status === 'True' && !conditionOf(manifest, 'Frozen');
  return isReady && !isDeleting(manifest) && !check && !deadline && !isWatched;
}

/** One probe of a runtime, and what it has read. */
interface Visit {
  runtime: Runtime;
  /** Absent until the runtime has answered. */
  reads?: EarlierReads;
  /** The runtime's credentials. */
  access: string;
  endsAt: number;
  /** The Manifests as they were before the first read, and that have had no pass since. Only these may use the reads. */
  unchecked: Set<Manifest>;
}

/** Checks all modules of a runtime at the same time, so that they can share their reads. */
export class DriftChecks {
  /** By Kyma. */
  private readonly due = new Map<string, number>();
  private readonly visits = new LRUCache<string, Visit>({ max: 256 });

  constructor(
    private readonly clock: Clock,
    private readonly manifests: Store<Manifest>,
  ) {}

  /** The time until the next check of this Manifest's runtime. */
  nextInMs(manifest: Manifest): number {
    const [kyma, now] = [kymaNameOf(manifest), this.clock.now()];
    const known = this.due.get(kyma) ?? 0;
    const due = known > now + FRESH_FOR_MS ? known : now + jitter(EVERY_MS);
    this.due.set(kyma, due);
    return due - now;
  }

  /** How long each Manifest's first check can wait. The order is random, or frequent restarts would starve the last. */
  spread(settled: Manifest[]): [key: string, ms: number][] {
    const runtimes = Array.from(groupBy(settled, kymaNameOf).values(), (all) => ({ all, lot: Math.random() }));
    const apartMs = Math.min(APART_MS, EVERY_MS / runtimes.length);
    return runtimes
      .sort((a, b) => a.lot - b.lot)
      .slice(AT_ONCE)
      .flatMap(({ all }, index) => all.map((one): [string, number] => [keyOf(one), (index + 1) * apartMs]));
  }

  /** The runtime's last answer, if it is recent enough for this Manifest. Only a drift check may use the lists of others. */
  answerFor(manifest: Manifest, access: string, isCheck: boolean): Visit | undefined {
    const visit = this.visits.get(kymaNameOf(manifest));
    if (!visit?.reads || !visit.unchecked.has(manifest) || (visit.reads.live && !isCheck)) return undefined;
    return visit.access === access && visit.endsAt > this.clock.now() ? visit : undefined;
  }

  /** Probes the runtime with the read that a pass begins with. A drift check makes it for all the runtime's modules. */
  async probe(manifest: Manifest, access: string, isCheck: boolean, runtime: Runtime): Promise<void> {
    const kyma = kymaNameOf(manifest);
    const unchecked = new Set(
      isCheck ? this.manifests.find(kyma).filter(({ spec }) => spec?.remote !== false) : [manifest],
    );
    const visit: Visit = { runtime, access, unchecked, endsAt: this.clock.now() + FRESH_FOR_MS };
    this.visits.set(kyma, visit);
    visit.reads = await (isCheck ? probeForAll(runtime) : probeForOne(manifest, runtime));
  }

  /** Call after each pass that may have written, and when a Manifest is gone. */
  passed(manifest: Manifest): void {
    const kyma = kymaNameOf(manifest);
    const unchecked = this.visits.peek(kyma)?.unchecked ?? new Set();
    for (const one of unchecked) if (keyOf(one) === keyOf(manifest)) unchecked.delete(one);
    if (unchecked.size === 0) this.visits.delete(kyma);
    if (this.manifests.find(kyma).length === 0) this.due.delete(kyma);
  }
}
