import type { GitSync, Receiver } from '../../api/generated/types.ts';
import { keyOf } from '../../api/object.ts';
import { groupBy } from '../../base/collections.ts';
import { redact } from '../../base/redact.ts';
import { messageOf } from '../../base/text.ts';
import type { Context } from '../../kube/context.ts';
import { type Controller, type Outcome, REST, RETRY } from '../../kube/controller.ts';
import { isTransient } from '../../kube/errors.ts';
import { Queue } from '../../kube/queue.ts';
import { secretsOf } from '../../kube/secrets.ts';
import type { News } from './notice.ts';
import { type Outbox, receiverId, threadOf } from './outbox.ts';
import { postFor } from './post.ts';
import type { Sender, Verdict } from './sender.ts';

const BACKOFF = { firstMs: 2000, maxMs: 5 * 60_000 };
const PATIENCE_MS = 24 * 3_600_000;

interface DeliveryDeps {
  syncs: { get(key: string): GitSync | undefined };
  outboxes: ReadonlyMap<string, Outbox>;
  sender: Sender;
  /** A GitSync's outbox owes less than before. */
  onSettled(key: string): void;
}

/** The latest news of a thread outlasts an outage of any length. */
function isSettled({ outcome }: Verdict, ageMs: number, isLatest: boolean): boolean {
  if (outcome === 'delivered' || outcome === 'refused') return true;
  return ageMs > PATIENCE_MS && (outcome === 'denied' || !isLatest);
}

/** Sends what the outboxes owe. Each receiver of each GitSync has its own key, so none delays another. */
export class Delivery {
  private readonly queue: Queue;
  /** Failures in a row, by key. Each gives the next thread its turn, so that one bad notification blocks no other. */
  private readonly failures = new Map<string, number>();

  constructor(
    private readonly context: Pick<Context, 'cluster' | 'clock' | 'log'>,
    private readonly deps: DeliveryDeps,
  ) {
    this.queue = new Queue(context.clock, BACKOFF);
  }

  wake(sync: GitSync): void {
    for (const receiver of sync.spec.notify ?? []) this.queue.add(`${keyOf(sync)} ${receiverId(receiver)}`);
  }

  controller(name: string): Controller {
    // A worker may wait for an hour on a rate limit.
    return {
      name,
      workers: 1000,
      queue: this.queue,
      watch: async () => {},
      reconcile: (...args) => this.next(...args),
    };
  }

  private async next(key: string, signal: AbortSignal): Promise<Outcome> {
    const [{ syncs, outboxes, onSettled }, { clock, log }] = [this.deps, this.context];
    const [gitSync = '', id = ''] = key.split(' ');
    const sync = syncs.get(gitSync);
    const index = sync?.spec.notify?.findIndex((one) => receiverId(one) === id) ?? -1;
    const receiver = sync?.spec.notify?.[index];
    const due = outboxes.get(gitSync)?.owed.filter(({ to }) => to.includes(id)) ?? [];
    const threads = [...groupBy(due, (one) => threadOf(one, receiver)).values()];
    const failures = this.failures.get(key) ?? 0;
    this.failures.delete(key);
    const [first, ...later] = threads[failures % threads.length] ?? [];
    if (!sync || !receiver || !first) return REST;

    const verdict = await this.attempt(sync, receiver, first.news);
    signal.throwIfAborted();
    const isDone = isSettled(verdict, clock.now() - first.at, later.length === 0);
    const fields = { gitSync, receiver: `spec.notify[${index}]`, type: receiver.type };
    if (verdict.outcome === 'delivered') log.debug(fields, 'notified');
    else log.warn(fields, `cannot notify, and ${isDone ? 'gives up' : 'will try again'}: ${verdict.cause}`);
    if (!isDone) {
      this.failures.set(key, failures + 1);
      return RETRY;
    }
    // A look may have replaced the outbox meanwhile.
    const owed = outboxes.get(gitSync)?.owed.find(({ news }) => news === first.news);
    if (owed) owed.to = owed.to.filter((other) => other !== id);
    onSettled(gitSync);
    this.queue.add(key);
    return REST;
  }

  private async attempt(sync: GitSync, receiver: Receiver, news: News): Promise<Verdict> {
    try {
      const readSecret = secretsOf(this.context.cluster, sync.metadata.namespace ?? '');
      return await this.deps.sender.send(receiver.type, await postFor(receiver, { ...news, sync }, readSecret));
    } catch (error) {
      return { outcome: isTransient(error) ? 'retry' : 'denied', cause: redact(messageOf(error)), quietMs: 0 };
    }
  }
}
