import { serviceAccountUser } from '../../api/builtin.ts';
import type { GitSync, GitSyncSpec } from '../../api/generated/types.ts';
import { ANNOTATION } from '../../api/names.ts';
import { keyOf } from '../../api/object.ts';
import { remember } from '../../base/collections.ts';
import { redact } from '../../base/redact.ts';
import { WatchedLive } from '../../deploy/watched-live.ts';
import type { Cluster } from '../../kube/cluster.ts';
import type { Context } from '../../kube/context.ts';
import { Queue } from '../../kube/queue.ts';
import { secretsOf } from '../../kube/secrets.ts';
import type { ServedObjects } from '../../kube/served-objects.ts';
import { ownKinds } from '../../records/target.ts';
import { isLocal } from '../../sources/git/address.ts';
import type { Neighbours } from '../../sync/dependencies.ts';
import type { PassOptions } from '../../sync/pass.ts';
import { type Attempt, Revisions } from '../../sync/revisions.ts';
import { Syncer } from '../../sync/syncer.ts';
import type { SyncResult } from './handle.ts';
import { type SyncEvent, type SyncState, step } from './state.ts';

/** The least time between two repairs, so that a fight with another controller over a field stays slow. */
const REPAIR_DELAY_MS = 300;

/** Separate queues, so that a silent Git host does not delay the repair of drift. */
type SyncQueues = Record<'poll' | 'claims' | 'apply', Queue>;

/** What the agent keeps in memory for one GitSync. Losing it costs a fetch. */
export class Session {
  readonly syncer: Syncer;
  private current: SyncState = {};
  private readonly namespace: string;
  private readonly revisions: Revisions;
  private acting?: { account?: string; actor: Cluster; live: WatchedLive };
  private cancelRepair?: () => void;

  constructor(
    private readonly context: Context,
    private readonly queues: SyncQueues,
    private readonly key: string,
  ) {
    const [namespace = '', name = ''] = key.split('/');
    this.namespace = namespace;
    this.syncer = new Syncer(context, namespace, name);
    this.revisions = new Revisions(namespace);
  }

  get state(): Readonly<SyncState> {
    return this.current;
  }

  dispatch(event: SyncEvent): void {
    const { state, wake } = step(this.current, event);
    this.current = state;
    if (wake) this.queues[wake].add(this.key);
  }

  fetch(spec: GitSyncSpec, signal: AbortSignal): Promise<Attempt> {
    const { hosts, cluster } = this.context;
    return this.revisions.fetch(spec, { signal, hosts, readSecret: secretsOf(cluster, this.namespace) });
  }

  passOptions({ spec, metadata }: GitSync, signal: AbortSignal): PassOptions {
    const account = spec.serviceAccountName;
    if (!this.acting || this.acting.account !== account) {
      this.acting?.live.keepOnly([]);
      const actor = account
        ? this.context.cluster.actingAs(serviceAccountUser(this.namespace, account))
        : this.context.cluster;
      this.acting = { account, actor, live: new WatchedLive(actor, ownKinds, this.context, () => this.repairSoon()) };
    }
    return {
      ...this.acting,
      signal,
      approval: metadata.annotations?.[ANNOTATION.approved],
      requestedAt: metadata.annotations?.[ANNOTATION.requestedAt],
      gitSyncUid: metadata.uid,
      lastGood: this.state.lastGood,
    };
  }

  trimWatches(): void {
    this.acting?.live.keepOnly(this.syncer.inventory.entries.values());
  }

  async close(): Promise<void> {
    this.cancelRepair?.();
    this.acting?.live.keepOnly([]);
    await this.revisions.close();
  }

  private repairSoon(): void {
    this.cancelRepair ??= this.context.clock.after(REPAIR_DELAY_MS, () => {
      this.cancelRepair = undefined;
      this.queues.apply.add(this.key);
    });
  }
}

const BACKOFF = { firstMs: 500, maxMs: 60_000 };

/** The GitSyncs of the cluster, with a session for each and the queues that work on them. */
export class SyncDeps {
  readonly sessions = new Map<string, Session>();
  readonly queues: SyncQueues;

  /** `ownRepo` is the agent's `--repo`, with any credentials. It is the only folder of the host that a GitSync may name. */
  constructor(
    readonly context: Context,
    readonly syncs: ServedObjects<GitSync>,
    private readonly ownRepo: string | undefined,
    /** It must return at once. */
    readonly onResult: (event: SyncResult) => void,
  ) {
    const queue = (): Queue => new Queue(context.clock, BACKOFF);
    this.queues = { poll: queue(), claims: queue(), apply: queue() };
  }

  session(key: string): Session {
    return remember(this.sessions, key, () => new Session(this.context, this.queues, key));
  }

  neighbours(): Neighbours {
    const resolvedRef = (sync: GitSync): string | undefined => {
      const { attempt } = this.sessions.get(keyOf(sync))?.state.latest ?? {};
      return attempt?.outcome === 'read' ? attempt.revision.commit.ref : undefined;
    };
    return { syncs: this.syncs.all(), resolvedRef };
  }

  /** Ends the fetches and the pass that are under way for a GitSync. */
  interrupt(key: string): void {
    for (const queue of Object.values(this.queues)) queue.interrupt(key);
  }

  async forget(key: string): Promise<void> {
    const session = this.sessions.get(key);
    this.sessions.delete(key);
    if (!session) return;
    this.interrupt(key);
    // A GitSync of the same name may have come meanwhile, whose poll this has just ended.
    if (this.syncs.get(key)) this.queues.poll.add(key);
    await session.close();
  }

  /** Why this GitSync must not run, if it must not. */
  whyInvalid(sync: GitSync): string | undefined {
    const { namespace } = this.context;
    if (sync.metadata.namespace !== namespace && !sync.spec.serviceAccountName)
      return `a GitSync outside ${namespace} must set spec.serviceAccountName`;
    return isLocal(sync.spec.url) && !this.isOwnRepo(sync)
      ? 'url must be remote: a folder can only be given to the agent itself, with --repo'
      : undefined;
  }

  specOf(sync: GitSync): GitSyncSpec {
    return this.ownRepo && this.isOwnRepo(sync) ? { ...sync.spec, url: this.ownRepo } : sync.spec;
  }

  private isOwnRepo({ metadata, spec }: GitSync): boolean {
    return (
      metadata.namespace === this.context.namespace &&
      this.ownRepo !== undefined &&
      spec.url === storableUrl(this.ownRepo)
    );
  }
}

/** Credentials in an HTTP URL stay in the agent's memory, and out of the GitSync. */
export function storableUrl(url: string): string {
  return /^https?:/i.test(url) ? redact(url) : url;
}
