import { setFlagsFromString } from 'node:v8';

/** On a large machine V8 lets the heap grow to four times what is live, whatever a pod may use. */
export function keepHeapSmall(): void {
  setFlagsFromString('--heap-growing-percent=40');
  setFlagsFromString('--semi-space-growth-factor=1');
}
