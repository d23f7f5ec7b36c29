import { readFileSync } from 'node:fs';
import { mebibytes } from '../base/text.ts';

export interface UsageLimits {
  cpuSeconds: number;
  memoryBytes: number;
}

const EVERY_MS = 50;
/** Linux states processor time in hundredths of a second, on every architecture that Node runs on. */
const TICKS_PER_SECOND = 100;

function usageOf(pid: number): UsageLimits | undefined {
  try {
    const [stat = '', status = ''] = ['stat', 'status'].map((name) => readFileSync(`/proc/${pid}/${name}`, 'utf8'));
    // The program's name comes before these fields, and may hold spaces.
    const [user = 0, system = 0] = stat
      .slice(stat.lastIndexOf(')') + 2)
      .split(' ')
      .slice(11, 13)
      .map(Number);
    const kibibytes = Number(/^VmRSS:\s*(\d+)/m.exec(status)?.[1] ?? 0);
    return { cpuSeconds: (user + system) / TICKS_PER_SECOND, memoryBytes: kibibytes * 1024 };
  } catch {
    // The process has ended, or this is not Linux.
    return undefined;
  }
}

/** Calls `onExcess` with the limit that a process has passed. Returns a function that ends the watch. */
export function watchUsage(pid: number, limits: UsageLimits, onExcess: (limit: string) => void): () => void {
  const timer = setInterval(() => {
    const { cpuSeconds = 0, memoryBytes = 0 } = usageOf(pid) ?? {};
    if (memoryBytes > limits.memoryBytes) onExcess(`${mebibytes(limits.memoryBytes)} of memory`);
    else if (cpuSeconds > limits.cpuSeconds) onExcess(`${limits.cpuSeconds} s of processor time`);
  }, EVERY_MS);
  return () => clearInterval(timer);
}
