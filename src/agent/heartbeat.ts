import type { Lease } from '../api/builtin.ts';
import { HEARTBEAT_PREFIX, heartbeatName } from '../api/names.ts';
import { sleep } from '../base/clock.ts';
import { messageOf } from '../base/text.ts';
import type { Context } from '../kube/context.ts';
import { ignoring } from '../kube/errors.ts';
import { LEASE, microTime, newIdentity } from '../kube/lease.ts';
import type { AgentOptions } from './options.ts';

const BEAT_MS = 10_000;
const DURATION_MS = 30_000;
/** The wait after a peer has written first. */
const RETRY_MS = 500;

/**
 * Shows that an agent without `--leader-elect` runs. Such agents share one Lease for each shard, since RBAC grants
 * Leases by name. The Lease excludes nobody: each agent overwrites the holder, and stamps its own controllers.
 */
export class Heartbeat {
  private readonly identity = newIdentity();
  private written?: Lease;
  private peerSeenAt = Number.NEGATIVE_INFINITY;
  private isFailing = false;

  constructor(
    private readonly context: Pick<Context, 'cluster' | 'namespace' | 'clock' | 'log'>,
    private readonly options: Pick<AgentOptions, 'shard' | 'controllers'>,
  ) {}

  /** Renews the Lease until the signal aborts. A failure is logged, and never stops the agent. */
  async run(signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      const hasLostRace = await this.renew().catch((error: unknown) => this.report(error));
      await sleep(this.context.clock, hasLostRace ? RETRY_MS : BEAT_MS, signal);
    }
    await this.release();
  }

  private async renew(): Promise<boolean> {
    const { cluster, namespace, clock } = this.context;
    const name = heartbeatName(this.options.shard);
    // The read comes first, so that an agent which may create the Lease but not renew it leaves none to expire.
    const lease = await cluster.get({ ...LEASE, namespace, name });
    const holder = lease?.spec?.holderIdentity;
    if (holder && holder !== this.identity) this.peerSeenAt = clock.now();
    const next = this.renewed(lease ?? { ...LEASE, metadata: { namespace, name } });
    this.written = await (lease ? cluster.replace(next) : cluster.create(next)).catch(ignoring(409));
    this.isFailing = false;
    return this.written === undefined;
  }

  private renewed(lease: Lease): Lease {
    const renewTime = microTime(this.context.clock.now());
    const stamps = Object.fromEntries(this.options.controllers.map((name) => [HEARTBEAT_PREFIX + name, renewTime]));
    return {
      ...lease,
      metadata: { ...lease.metadata, annotations: { ...lease.metadata.annotations, ...stamps } },
      spec: { holderIdentity: this.identity, leaseDurationSeconds: DURATION_MS / 1000, renewTime },
    };
  }

  private report(error: unknown): void {
    const message = `cannot renew Lease ${heartbeatName(this.options.shard)}, so sluice status cannot see this agent`;
    this.context.log[this.isFailing ? 'debug' : 'warn']({ error: messageOf(error) }, message);
    this.isFailing = true;
  }

  /** While a peer may be running, the Lease is left to that peer, or to run out. */
  private async release(): Promise<void> {
    const [{ cluster, clock }, lease] = [this.context, this.written];
    if (!lease || clock.now() - this.peerSeenAt < DURATION_MS) return;
    await cluster.replace({ ...lease, spec: { ...lease.spec, holderIdentity: '' } }).catch(() => {});
  }
}
