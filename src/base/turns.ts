import { remember } from './collections.ts';

/** Runs a few jobs at a time. Owners take turns, and none gets every slot, so one owner's backlog delays no other. */
export class Turns {
  private readonly running = new Map<string, number>();
  /** The owner that has waited longest comes first. */
  private readonly waiting = new Map<string, (() => void)[]>();
  private total = 0;

  /** `slots` must be 2 or more. */
  constructor(private readonly slots: number) {}

  async take<T>(owner: string, job: () => Promise<T>): Promise<T> {
    await new Promise<void>((start) => {
      remember(this.waiting, owner, () => []).push(start);
      this.startNext();
    });
    try {
      return await job();
    } finally {
      this.count(owner, -1);
      this.startNext();
    }
  }

  private count(owner: string, change: number): void {
    const amount = (this.running.get(owner) ?? 0) + change;
    this.total += change;
    if (amount > 0) this.running.set(owner, amount);
    else this.running.delete(owner);
  }

  private startNext(): void {
    for (const [owner, jobs] of this.waiting) {
      if (this.total >= this.slots) return;
      if ((this.running.get(owner) ?? 0) >= this.slots - 1) continue;
      this.count(owner, 1);
      jobs.shift()?.();
      this.waiting.delete(owner);
      if (jobs.length > 0) this.waiting.set(owner, jobs);
    }
  }
}
