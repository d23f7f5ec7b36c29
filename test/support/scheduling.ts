import { spawnSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';

/**
 * Has Linux switch less often between this process and all that it starts. Each request passes through a worker, an API
 * server and etcd, and by default each of them interrupts the others as it wakes. Elsewhere this does nothing.
 */
export function switchLessOften() {
  // A process that wakes waits until the running one blocks or has had its turn.
  spawnSync('chrt', ['--batch', '--all-tasks', '--pid', '0', `${process.pid}`]);
  try {
    // Timers may fire 10 ms late, and so together. Go's monitor thread otherwise wakes every 20 µs.
    writeFileSync('/proc/self/timerslack_ns', '10000000');
  } catch {
    // The suite is then only slower.
  }
}
