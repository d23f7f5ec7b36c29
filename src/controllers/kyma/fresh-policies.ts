import { ROLLOUT_POLICY } from '../../api/kinds.ts';
import type { SetDecision } from '../../release/pacing.ts';
import type { Fleet } from '../fleet.ts';

/**
 * Watches on different kinds are not ordered, so a release can be seen before the policy that came in the same commit.
 * The policies are therefore read from the server once for each generation of a release, before anyone moves.
 */
export class FreshPolicies {
  private readonly reads = new Map<string, { generation: string; pending?: Promise<void> }>();

  constructor(private readonly fleet: Fleet) {}

  /** Nothing when the cache is known to be recent enough for this move; else what to wait for before deciding again. */
  pendingFor({ module, channel, template }: SetDecision): Promise<void> | undefined {
    const { uid, generation } = (this.fleet.catalogue.release(module) ?? template).metadata;
    const [key, seen] = [`${module} ${channel}`, `${uid} ${generation}`];
    const known = this.reads.get(key);
    if (known?.generation === seen) return known.pending;
    const read: { generation: string; pending?: Promise<void> } = { generation: seen };
    read.pending = this.read().then(() => {
      read.pending = undefined;
    });
    read.pending.catch(() => this.reads.delete(key));
    this.reads.set(key, read);
    return read.pending;
  }

  private async read(): Promise<void> {
    const { cluster, namespace, policies } = this.fleet;
    for (const policy of await cluster.list(ROLLOUT_POLICY, { namespace }))
      await policies.track(Promise.resolve(policy));
  }
}
