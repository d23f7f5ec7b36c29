import type { Finding } from '../api/generated/types.ts';
import type { FieldPath } from '../base/fields.ts';

/** An error finding that does not know its file yet. */
export interface Problem extends Pick<Finding, 'code' | 'message' | 'line'> {
  /** The field that it is about. */
  path?: FieldPath;
  /** Advice for the author of a config repo. It is left out for a downloaded file, which the user cannot edit. */
  hint?: string;
}

/** Thrown where reading cannot go on. A caller that knows the file turns the error into a finding. */
export class ReadError extends Error {
  constructor(
    readonly code: string,
    message: string,
    /** The position in the text being parsed. */
    readonly offset?: number,
  ) {
    super(message);
  }
}

/** For `catch`: bad input becomes the result, and any other error is thrown on. */
export function asResult(error: unknown): ReadError {
  if (error instanceof ReadError) return error;
  throw error;
}

export function inFile(file: string, { code, message, line, hint }: Problem): Finding {
  return {
    severity: 'error',
    code,
    message: hint ? `${message}: ${hint}` : message,
    file,
    ...(line !== undefined && { line }),
  };
}

/** Runs a step that follows a path. If the path is bad, `report` says where it was named. */
export function attempt<T>(
  findings: Finding[],
  step: Promise<T>,
  report: (error: ReadError) => Finding,
): Promise<T | undefined> {
  return step.catch((error: unknown) => {
    if (!(error instanceof ReadError)) throw error;
    findings.push(report(error));
    return undefined;
  });
}

/** Reports an error at the path itself, for a path that no other file refers to. */
export function blaming(path: string): (error: ReadError) => Finding {
  return ({ code, message }) => inFile(path, { code, message: `this ${message}` });
}

/** A limit on the whole repo was exceeded, which stops the read at once. */
export class LimitError extends Error {}

/** For `catch`, in a search that may leave out what cannot be read. Any other error is thrown on. */
export function ifBadInput(error: unknown): undefined {
  if (error instanceof ReadError || error instanceof LimitError) return undefined;
  throw error;
}
