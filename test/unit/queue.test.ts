import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { systemClock } from '../../src/base/clock.ts';
import { Queue } from '../../src/kube/queue.ts';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

const newQueue = () => new Queue(systemClock, { firstMs: 100, maxMs: 400 });

test('a key waits once, and goes ahead by its highest priority', async () => {
  const queue = newQueue();
  for (const key of ['a', 'b', 'c']) queue.add(key, 'periodic');
  for (const key of ['d', 'c', 'd']) queue.add(key);
  queue.add('d', 'periodic');
  queue.add('b', 'urgent');
  queue.add('b');
  expect(queue.depth).toBe(4);
  expect(await Promise.all([queue.take(), queue.take(), queue.take(), queue.take()])).toEqual(['b', 'd', 'c', 'a']);
});

test('a key added while it is worked on comes back only afterwards, and is not delayed by a retry', async () => {
  const queue = newQueue();
  queue.add('a');
  await queue.take();
  queue.add('a');
  queue.retry('a');
  expect(queue.depth).toBe(0);
  queue.done('a');
  expect([queue.depth, vi.getTimerCount()]).toEqual([1, 0]);
});

test('retries back off up to a limit, and start afresh once forgiven', async () => {
  const queue = newQueue();
  for (const least of [100, 200, 400, 400, 0, 100]) {
    if (least === 0) {
      queue.resetBackoff('a');
      continue;
    }
    queue.retry('a');
    vi.advanceTimersByTime(least - 1);
    expect(queue.depth).toBe(0);
    vi.advanceTimersByTime(least / 4 + 1);
    expect(queue.depth).toBe(1);
    queue.done(await queue.take());
  }
});

test('closing ends the waiting workers and the timers', async () => {
  const queue = newQueue();
  const waiting = queue.take();
  queue.addAfter('a', 1000, 'periodic');
  queue.close();
  expect([await waiting, vi.getTimerCount()]).toEqual([undefined, 0]);
});
