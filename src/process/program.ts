import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { isatty } from 'node:tty';
import { execa, type Options, type Result } from 'execa';
import { mebibytes } from '../base/text.ts';
import type { UsageLimits } from './usage.ts';
import { watchUsage } from './usage.ts';

export interface ProgramOptions {
  cwd?: string;
  /** The whole environment, apart from PATH. */
  env?: NodeJS.ProcessEnv;
  input?: string | Uint8Array;
  /** With a signal the program runs in a process group of its own, so that aborting also ends whatever it has started. */
  signal?: AbortSignal;
  timeoutMs?: number;
  /** Memory is limited on Linux only. */
  usage?: UsageLimits;
  /** The limit for standard output, and separately for standard error. */
  maxBytes?: number;
  /**
   * For a program that may talk to the user. It stays in our process group and keeps the locale in `env`. Its standard
   * error is shown as it comes, and is also kept unless it goes to a terminal. With `hasInput` it reads our input.
   */
  terminal?: { hasInput: boolean };
}

/** A program that has run to its end. */
export interface ProgramResult {
  ok: boolean;
  exitCode: number;
  output: Buffer;
  errors: string;
}

export class ProgramMissingError extends Error {}

export class OutputLimitError extends Error {}

export class UsageLimitError extends Error {}

const MAX_OUTPUT_BYTES = 256 * 2 ** 20;
const LAST_WORDS_MS = 200;

/** The C locale keeps the messages that we look for in English. */
function environment(env: NodeJS.ProcessEnv | undefined): NodeJS.ProcessEnv {
  return { PATH: process.env.PATH, ...env, LC_ALL: 'C' };
}

function attachment({ env, input = '', signal, terminal }: ProgramOptions): Options {
  if (!terminal) return { input, env: environment(env), detached: signal !== undefined };
  return { env, stdin: terminal.hasInput ? 'inherit' : 'ignore', stderr: isatty(2) ? 'inherit' : ['pipe', 'inherit'] };
}

const NOT_FOUND = 127;

/** The kernel's limit lies above ours. It ends a program that loops after this process has been killed. */
function commandOf(program: string, args: string[], { usage }: ProgramOptions): [string, string[]] {
  if (!usage) return [program, args];
  return ['/bin/sh', ['-c', `ulimit -t ${usage.cpuSeconds + 2}; exec "$@"`, 'sh', program, ...args]];
}

/** Runs a program, whose arguments no shell interprets. It fails if the program is missing, passes a limit or is ended by a signal. */
export async function runProgram(
  program: string,
  args: string[],
  options: ProgramOptions = {},
): Promise<ProgramResult> {
  const { cwd, signal, timeoutMs, terminal, maxBytes = MAX_OUTPUT_BYTES } = options;
  signal?.throwIfAborted();
  const running = execa(...commandOf(program, args, options), {
    ...attachment(options),
    cwd,
    extendEnv: false,
    encoding: 'buffer',
    timeout: timeoutMs,
    killSignal: 'SIGKILL',
    maxBuffer: maxBytes,
    stripFinalNewline: false,
    reject: false,
  });
  function endGroup(): void {
    try {
      if (running.pid) process.kill(terminal ? running.pid : -running.pid, 'SIGKILL');
    } catch {
      // The group has ended by itself.
    }
    for (const stream of [running.stdout, running.stderr]) stream?.destroy();
  }
  // A browser that the program has opened may hold its standard error for hours.
  if (terminal) running.once('exit', () => setTimeout(() => running.stderr?.destroy(), LAST_WORDS_MS).unref());
  signal?.addEventListener('abort', endGroup);
  let excess: string | undefined;
  function stop(limit: string): void {
    excess = limit;
    running.kill('SIGKILL');
  }
  const endWatch = options.usage && running.pid ? watchUsage(running.pid, options.usage, stop) : undefined;
  const result = await running.finally(() => {
    endWatch?.();
    signal?.removeEventListener('abort', endGroup);
  });
  signal?.throwIfAborted();
  if (excess) throw new UsageLimitError(`${program} used more than the limit of ${excess}`);
  if (result.code === 'ENOENT' || (options.usage && result.exitCode === NOT_FOUND))
    throw new ProgramMissingError(`the ${program} program is not on PATH: install it`);
  return resultOf(program, result, { timeoutMs, maxBytes });
}

function resultOf(
  program: string,
  result: Result,
  { timeoutMs, maxBytes }: { timeoutMs?: number; maxBytes: number },
): ProgramResult {
  if (result.isMaxBuffer) throw new OutputLimitError(`the answer is past the limit of ${mebibytes(maxBytes)}`);
  if (result.timedOut) throw new Error(`${program} ran past the limit of ${(timeoutMs ?? 0) / 1000} s`);
  if (result.exitCode === undefined)
    throw new Error(`${program} ${result.signal ? `was ended by ${result.signal}` : `cannot run (${result.code})`}`);
  return {
    ok: result.exitCode === 0,
    exitCode: result.exitCode,
    output: Buffer.from(result.stdout as Uint8Array),
    errors: result.stderr ? Buffer.from(result.stderr as Uint8Array).toString() : '',
  };
}

/** Starts a program that the caller talks to through its streams. */
export function startProgram(program: string, args: string[], env?: NodeJS.ProcessEnv): ChildProcessWithoutNullStreams {
  const child = spawn(program, args, { env: environment(env) });
  // When a program exits early, its own message says more than the broken pipe.
  child.stdin.on('error', () => {});
  return child;
}
