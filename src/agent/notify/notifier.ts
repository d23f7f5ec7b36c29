import { setMaxListeners } from 'node:events';
import type { Receiver } from '../../api/generated/types.ts';
import { keyOf } from '../../api/object.ts';
import type { Clock } from '../../base/clock.ts';
import type { Log } from '../../base/log.ts';
import { redact } from '../../base/redact.ts';
import { messageOf } from '../../base/text.ts';
import type { HostPolicy } from '../../net/hosts.ts';
import type { Notice } from './notice.ts';
import { postFor } from './post.ts';
import { Sender } from './sender.ts';

const MAX_WAITING = 100;

/** Sends each result to the receivers in `spec.notify`. Each receiver has its own queue, so none delays another. */
export class Notifier {
  private readonly sender: Sender;
  /** A queue exists only while it is being drained. */
  private readonly queues = new Map<string, Notice[]>();

  constructor(
    clock: Clock,
    private readonly log: Log,
    private readonly signal: AbortSignal,
    hosts: HostPolicy,
  ) {
    // Every busy receiver listens to this signal.
    setMaxListeners(0, signal);
    this.sender = new Sender(clock, signal, hosts);
  }

  /** Returns at once, and never throws. */
  tell(news: Notice): void {
    const gitSync = keyOf(news.sync);
    for (const [index, receiver] of (news.sync.spec.notify ?? []).entries()) {
      const key = JSON.stringify([gitSync, receiver.type, receiver.address, receiver.secretRef?.name]);
      const fields = { gitSync, receiver: `spec.notify[${index}]`, type: receiver.type };
      const queue = this.queues.get(key);
      if (!queue) void this.drain(key, [news], receiver, fields);
      else if (queue.push(news) > MAX_WAITING) {
        queue.shift();
        this.log.warn(fields, `the oldest notification is dropped: ${MAX_WAITING} wait for this receiver`);
      }
    }
  }

  private async drain(key: string, queue: Notice[], receiver: Receiver, fields: object): Promise<void> {
    this.queues.set(key, queue);
    for (let news = queue.shift(); news && !this.signal.aborted; news = queue.shift()) {
      try {
        const post = await postFor(receiver, news);
        if (!post) continue;
        await this.sender.send(receiver.type, post);
        this.log.debug(fields, 'notified');
      } catch (error) {
        if (!this.signal.aborted) this.log.warn(fields, `cannot notify: ${redact(messageOf(error))}`);
      }
    }
    this.queues.delete(key);
  }
}
