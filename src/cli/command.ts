import { CommanderError } from 'commander';
import { redact } from '../base/redact.ts';
import { printable } from '../base/terminal.ts';
import { messageOf } from '../base/text.ts';
import { Exit } from './flags.ts';
import { createProgram } from './program.ts';

/** Prints an error that ends a command. Its exit code is 2 and never 1, which for `diff` means "changes". */
export function fail(error: unknown): number {
  process.stderr.write(`sluice: ${printable(redact(messageOf(error)))}\n`);
  return 2;
}

/** Runs one command line, without the program's name, and resolves to its exit code. */
export async function runCommand(args: string[]): Promise<number> {
  try {
    await createProgram().parseAsync(args, { from: 'user' });
    return 0;
  } catch (error) {
    if (error instanceof Exit) return error.code;
    // Commander has printed its own errors, and its help.
    return error instanceof CommanderError ? error.exitCode && 2 : fail(error);
  }
}
