import { type Backoff, backoffMs } from '../base/backoff.ts';
import type { Clock } from '../base/clock.ts';
import { remember } from '../base/collections.ts';

/** Highest first. Work is urgent if other work waits for it, and any change goes ahead of a periodic check. */
const PRIORITIES = ['urgent', 'change', 'periodic'] as const;

export type Priority = (typeof PRIORITIES)[number];

function higher(one: Priority, other: Priority | undefined): Priority {
  return other && PRIORITIES.indexOf(other) < PRIORITIES.indexOf(one) ? other : one;
}

/** Keys that need work. A key waits once however often it is added, and is never given to two workers at a time. */
export class Queue {
  private readonly waiting: Record<Priority, Set<string>> = {
    urgent: new Set(),
    change: new Set(),
    periodic: new Set(),
  };
  /** Keys being worked on, and for each the priority with which it was added again meanwhile. */
  private readonly active = new Map<string, Priority | undefined>();
  private readonly passes = new Map<string, AbortController>();
  private readonly timers = new Map<string, () => void>();
  private readonly failures = new Map<string, number>();
  private readonly idleWorkers: (() => void)[] = [];
  private isClosed = false;

  constructor(
    private readonly clock: Clock,
    private readonly backoff: Backoff,
  ) {}

  get depth(): number {
    return PRIORITIES.reduce((sum, priority) => sum + this.waiting[priority].size, 0);
  }

  add(key: string, priority: Priority = 'change'): void {
    this.cancelTimer(key);
    if (this.active.has(key)) {
      this.active.set(key, higher(priority, this.active.get(key)));
      return;
    }
    const present = PRIORITIES.find((one) => this.waiting[one].has(key));
    if (higher(priority, present) === present) return;
    if (present) this.waiting[present].delete(key);
    this.waiting[priority].add(key);
    this.idleWorkers.shift()?.();
  }

  /** Adds the key later, unless something adds it sooner. */
  addAfter(key: string, ms: number, priority: Priority): void {
    this.cancelTimer(key);
    if (this.isClosed) return;
    this.timers.set(
      key,
      this.clock.after(ms, () => this.add(key, priority)),
    );
  }

  /** Takes a waiting key out of the line, and adds it again later as a periodic check. */
  postpone(key: string, ms: number): void {
    for (const line of Object.values(this.waiting)) line.delete(key);
    this.addAfter(key, ms, 'periodic');
  }

  /** Adds the key after a wait that doubles with each call, until `resetBackoff`. */
  retry(key: string, atMostMs = Number.POSITIVE_INFINITY): void {
    const failures = (this.failures.get(key) ?? 0) + 1;
    this.failures.set(key, failures);
    this.addAfter(key, Math.min(atMostMs, backoffMs(this.backoff, failures)), 'change');
  }

  resetBackoff(key: string): void {
    this.failures.delete(key);
  }

  /** The next key, which the caller must hand back with `done`; or nothing once the queue is closed. */
  async take(): Promise<string | undefined> {
    while (!this.isClosed) {
      const line = this.waiting[PRIORITIES.find((one) => this.waiting[one].size > 0) ?? 'periodic'];
      const [key] = line;
      if (key !== undefined) {
        line.delete(key);
        this.active.set(key, undefined);
        return key;
      }
      await new Promise<void>((resolve) => this.idleWorkers.push(resolve));
    }
    return undefined;
  }

  /** The signal for the pass over a key that has been taken. */
  signalOf(key: string): AbortSignal {
    const pass = remember(this.passes, key, () => new AbortController());
    if (this.isClosed) pass.abort();
    return pass.signal;
  }

  /** Aborts the pass that is under way for this key. The pass is not retried unless the key is added again. */
  interrupt(key: string): void {
    this.passes.get(key)?.abort();
  }

  done(key: string): void {
    const again = this.active.get(key);
    this.passes.delete(key);
    this.active.delete(key);
    if (again) this.add(key, again);
  }

  close(): void {
    this.isClosed = true;
    for (const key of this.timers.keys()) this.cancelTimer(key);
    for (const pass of this.passes.values()) pass.abort();
    for (const wake of this.idleWorkers.splice(0)) wake();
  }

  private cancelTimer(key: string): void {
    this.timers.get(key)?.();
    this.timers.delete(key);
  }
}
