import type { GitSync } from '../../api/generated/types.ts';
import { GIT_SYNC } from '../../api/kinds.ts';
import { keyOf } from '../../api/object.ts';
import { count } from '../../base/text.ts';
import type { Context } from '../../kube/context.ts';
import { type Controller, type Outcome, REST } from '../../kube/controller.ts';
import { Queue } from '../../kube/queue.ts';
import type { ServedObjects } from '../../kube/served-objects.ts';
import { Delivery } from './delivery.ts';
import { type Look, type Outbox, owedAfter, type Seen } from './outbox.ts';
import { OutboxRecords } from './record.ts';
import type { Sender } from './sender.ts';

/** Something that a GitSync's receivers hear of. */
export interface Topic {
  name: string;
  /** Calls `wake` for each GitSync that may have news, and resolves once `look` can be trusted. */
  watch(wake: (key: string) => void): Promise<unknown>;
  /** Whether this agent speaks for the GitSync. */
  isOurs(sync: GitSync, hasOutbox: boolean): Promise<boolean>;
  /** `seen` is undefined at the first look ever. */
  look(sync: GitSync, seen: Seen | undefined): Look;
}

interface NotifierDeps {
  context: Context;
  syncs: ServedObjects<GitSync>;
  topic: Topic;
  records: OutboxRecords;
  /** By GitSync. Ahead of `records` until the next write, so that a failing write holds up no delivery. */
  outboxes: Map<string, Outbox>;
  delivery: Delivery;
}

async function forget({ context, syncs, records, outboxes }: NotifierDeps, key: string): Promise<Outcome> {
  const [namespace, name = ''] = key.split('/');
  // The cache of the other namespaces may not have been filled yet.
  const isUncached = records.has(key) && !syncs.get(key);
  if (isUncached && (await context.cluster.getMetadata({ ...GIT_SYNC, namespace, name }))) return REST;
  outboxes.delete(key);
  await records.erase(key);
  return REST;
}

/** Adds a GitSync's news to its outbox, and stores the outbox. */
async function reconcileOutbox(deps: NotifierDeps, key: string): Promise<Outcome> {
  const { context, syncs, topic, records, outboxes, delivery } = deps;
  const sync = syncs.get(key);
  const known = outboxes.get(key);
  const hasOutbox = known !== undefined || records.has(key);
  if (!sync?.spec.notify?.length || !(await topic.isOurs(sync, hasOutbox))) return forget(deps, key);

  const before = known ?? records.read(key);
  const look = topic.look(sync, before?.seen);
  const [owed, dropped] = owedAfter(before?.owed ?? [], sync, look, context.clock.now());
  if (dropped) context.log.warn({ gitSync: key }, `too much is owed: dropped ${count(dropped, 'old notification')}`);
  const outbox = { seen: look.seen, owed };
  outboxes.set(key, outbox);
  await records.write(key, outbox).finally(() => {
    if (!known || look.found.length > 0) delivery.wake(sync);
  });
  return REST;
}

/** Tells the receivers in `spec.notify` of one topic, at least once. */
export function notifyControllers(
  context: Context,
  syncs: ServedObjects<GitSync>,
  sender: Sender,
  topic: Topic,
): Controller[] {
  const queue = new Queue(context.clock, { firstMs: 500, maxMs: 60_000 });
  const wake = (key: string): void => queue.add(key);
  const [records, outboxes] = [new OutboxRecords(context, topic.name), new Map<string, Outbox>()];
  const delivery = new Delivery(context, { syncs, outboxes, sender, onSettled: wake });
  const recorder: Controller = {
    name: `notify-${topic.name}`,
    workers: 4,
    queue,
    watch() {
      syncs.onChange((...sides) => {
        for (const sync of sides) if (sync && (sync.spec.notify?.length || records.has(keyOf(sync)))) wake(keyOf(sync));
      });
      records.cache.store.onChange((before, after) => {
        const key = (after ?? before)?.data?.gitSync;
        if (key && !(before && after)) wake(key);
      });
      return Promise.all([topic.watch(wake), syncs.own.synced, records.cache.synced]);
    },
    reconcile: (key) => reconcileOutbox({ context, syncs, topic, records, outboxes, delivery }, key),
  };
  return [recorder, delivery.controller(`deliver-${topic.name}`)];
}
