import type { Finding } from '../api/generated/types.ts';

/** An error finding that does not know its file yet. */
export type Problem = Pick<Finding, 'code' | 'message' | 'line'>;

/** Thrown where reading cannot go on, and turned into a finding by whoever knows the place. */
export class ReadError extends Error {
  constructor(
    readonly code: string,
    message: string,
    /** In the text being parsed. */
    readonly offset?: number,
  ) {
    super(message);
  }
}

export function inFile(file: string, { code, message, line }: Problem): Finding {
  return { severity: 'error', code, message, file, ...(line !== undefined && { line }) };
}

/** Stops the whole read, since going on would only take long. */
export class LimitError extends Error {}
