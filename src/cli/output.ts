import picocolors from 'picocolors';
import type { Colors } from '../preview/terminal.ts';

// The package's own guess also colours the logs of CI, where output is often redirected into a file or a comment.
const wantsColor =
  !process.env.NO_COLOR &&
  (Boolean(Number(process.env.FORCE_COLOR)) || (process.stdout.isTTY === true && process.env.TERM !== 'dumb'));

export const colors: Colors = picocolors.createColors(wantsColor);

/** Results go to standard output. */
export function print(text: string): void {
  process.stdout.write(`${text}\n`);
}

export function printJson(value: unknown): void {
  print(JSON.stringify(value, null, 2));
}

/** Progress goes to standard error. */
export function progress(text: string): void {
  process.stderr.write(`${text}\n`);
}
