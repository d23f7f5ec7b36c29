import { randomBytes } from 'node:crypto';
import { hostname } from 'node:os';
import type { Kind, Lease } from '../api/builtin.ts';
import { type Clock, sleep } from '../base/clock.ts';
import type { Log } from '../base/log.ts';
import { messageOf } from '../base/text.ts';
import type { Cluster } from './cluster.ts';
import { ignoring } from './errors.ts';

export const LEASE: Kind<Lease> = { apiVersion: 'coordination.k8s.io/v1', kind: 'Lease' };

export interface ElectionOptions {
  cluster: Cluster;
  namespace: string;
  name: string;
  durationMs: number;
  clock: Clock;
  log: Log;
}

/** One unbroken stretch as the leader. */
export interface Term {
  /** Aborts when the term ends. */
  signal: AbortSignal;
  /** Asked right before each write, since no timer fires in a process that is frozen. */
  mayWrite(): boolean;
}

/** Read from both clocks: the monotonic clock stops during a suspend, and the wall clock can be set back. */
interface Moment {
  wall: number;
  steady: number;
}

/** The leader stops after this share of the Lease without a renewal. The rest is for its last writes to land. */
const TRUSTED_SHARE = 2 / 3;
const TRIES_PER_LEASE = 8;

export function newIdentity(): string {
  return `${hostname()}_${randomBytes(4).toString('hex')}`;
}

/** A time in a Lease. The server wants six digits after the point. */
export function microTime(ms: number): string {
  return new Date(ms).toISOString().replace('Z', '000Z');
}

/** Elects one of several replicas through a Lease. No replica's clock is compared with another's. */
export class Election {
  readonly identity = newIdentity();
  /** The Lease as last seen, and when this replica first saw that version. */
  private seen?: { lease: Lease; since: number };

  constructor(private readonly options: ElectionOptions) {}

  /** Calls `lead` for each term that this replica wins, until the signal aborts. */
  async run(signal: AbortSignal, lead: (term: Term) => Promise<void>): Promise<void> {
    const { clock, durationMs } = this.options;
    while (!signal.aborted) {
      const at = await this.attempt();
      if (at) await this.serve(at, signal, lead);
      else await sleep(clock, durationMs / TRIES_PER_LEASE, signal);
    }
  }

  private async serve(start: Moment, stop: AbortSignal, lead: (term: Term) => Promise<void>): Promise<void> {
    const { clock, durationMs, log } = this.options;
    const ending = new AbortController();
    const end = (): void => ending.abort();
    let renewed = start;
    const mayWrite = (): boolean => {
      const age = Math.max(clock.now() - renewed.wall, performance.now() - renewed.steady);
      if (age > durationMs * TRUSTED_SHARE || this.seen?.lease.spec?.holderIdentity !== this.identity) end();
      return !ending.signal.aborted;
    };
    const repeat = async (step: () => unknown): Promise<void> => {
      for (; mayWrite(); await step()) await sleep(clock, durationMs / TRIES_PER_LEASE, ending.signal);
    };
    const renew = async (): Promise<void> => {
      if (mayWrite()) renewed = (await this.attempt()) ?? renewed;
    };
    stop.addEventListener('abort', end);
    if (stop.aborted) end();
    log.info({ identity: this.identity }, 'leading');
    // The second loop ends the term on time even while a renewal hangs.
    const loops = Promise.all([repeat(renew), repeat(() => {})]);
    await lead({ signal: ending.signal, mayWrite }).finally(end);
    stop.removeEventListener('abort', end);
    if (stop.aborted) return this.release(loops);
    log.warn({ identity: this.identity }, 'lost the Lease');
    await loops;
  }

  /** Takes or renews the Lease if it can, and resolves to the time at which the attempt began. */
  private async attempt(): Promise<Moment | undefined> {
    const { cluster, namespace, name, clock, log } = this.options;
    const at = { wall: clock.now(), steady: performance.now() };
    try {
      const lease = await cluster.get({ ...LEASE, namespace, name });
      if (lease) this.note(lease);
      if (!this.isFree(lease)) return undefined;
      const next = this.heldByUs(lease ?? { ...LEASE, metadata: { namespace, name } });
      const written = await (lease ? cluster.replace(next) : cluster.create(next)).catch(ignoring(409));
      if (written) this.note(written);
      return written && at;
    } catch (error) {
      log.warn({ error: messageOf(error) }, `cannot take or renew Lease ${name}`);
      return undefined;
    }
  }

  private note(lease: Lease): void {
    if (lease.metadata.resourceVersion !== this.seen?.lease.metadata.resourceVersion)
      this.seen = { lease, since: performance.now() };
  }

  /** A Lease that someone has deleted still counts as held by its last holder. */
  private isFree(lease: Lease | undefined): boolean {
    const { holderIdentity, leaseDurationSeconds = 0 } = (lease ?? this.seen?.lease)?.spec ?? {};
    if (!holderIdentity || holderIdentity === this.identity) return true;
    return performance.now() - (this.seen?.since ?? 0) > leaseDurationSeconds * 1000;
  }

  private heldByUs(lease: Lease): Lease {
    const now = microTime(this.options.clock.now());
    const { holderIdentity, leaseTransitions = -1 } = lease.spec ?? {};
    const change = holderIdentity !== this.identity && { acquireTime: now, leaseTransitions: leaseTransitions + 1 };
    const leaseDurationSeconds = Math.ceil(this.options.durationMs / 1000);
    return {
      ...lease,
      spec: { ...lease.spec, ...change, holderIdentity: this.identity, leaseDurationSeconds, renewTime: now },
    };
  }

  /** Lets the next replica start at once. Failing that, the Lease runs out. */
  private async release(renewing: Promise<unknown>): Promise<void> {
    await renewing;
    const lease = this.seen?.lease;
    if (lease?.spec?.holderIdentity !== this.identity) return;
    await this.options.cluster.replace({ ...lease, spec: { ...lease.spec, holderIdentity: '' } }).catch(() => {});
  }
}
