import { availableParallelism } from 'node:os';
import { redact } from '../base/redact.ts';
import { cut, mebibytes, oneLine } from '../base/text.ts';
import { Turns } from '../base/turns.ts';
import type { Files } from '../files/contents.ts';
import { ReadError } from '../files/problem.ts';
import {
  OutputLimitError,
  ProgramMissingError,
  type ProgramResult,
  runProgram,
  UsageLimitError,
} from '../process/program.ts';
import { withTempFolder, writeFiles } from '../process/temp-folder.ts';
import type { UsageLimits } from '../process/usage.ts';

export const MISSING_PROGRAM = 'missing-program';
export const RENDER_FAILED = 'render-failed';

const HOMES = {
  helm: 'https://helm.sh',
  ytt: 'https://carvel.dev/ytt',
  cue: 'https://cuelang.org',
  sops: 'https://getsops.io',
};

/** docs/limits.md states these. kube-prometheus-stack, among the largest public charts, needs 0.7 s and 110 MiB. */
const USAGE: UsageLimits = { cpuSeconds: 10, memoryBytes: 512 * 2 ** 20 };
const OUTPUT_BYTES = 32 * 2 ** 20;
/** For a system that does not tell a process's usage, and for a program that waits. */
const TIMEOUT_MS = 60_000;

// All renders of a process share its cores and its memory, so they share these slots.
const TURNS = new Turns(availableParallelism() > 2 ? 3 : 2);

/** Waits for a slot. `owner` is the module, namespace or overlay that the render is for. */
export function inTurn<T>(owner: string, render: () => Promise<T>): Promise<T> {
  return TURNS.take(owner, render);
}

export interface RenderOptions {
  signal?: AbortSignal;
  /** Values that no message may show. With any, the program's files are kept in memory where the system can. */
  secrets?: string[];
  limits?: UsageLimits;
  /** By default UTC, whatever the machine's. */
  timeZone?: string;
}

export interface Invocation extends RenderOptions {
  program: keyof typeof HOMES;
  /** Paths are relative to the program's working folder. */
  args: string[];
  files?: Files;
  input?: Uint8Array;
  env?: Record<string, string>;
}

/** A ReadError is final for its input. Any other error may be the machine's fault, and is worth another try. */
function explained(program: Invocation['program'], error: unknown): unknown {
  if (error instanceof ProgramMissingError)
    return new ReadError(MISSING_PROGRAM, `${program} is not on PATH: install it from ${HOMES[program]}`);
  if (error instanceof OutputLimitError)
    return new ReadError('limit-exceeded', `${program} printed more than the limit of ${mebibytes(OUTPUT_BYTES)}`);
  if (error instanceof UsageLimitError)
    return new ReadError('limit-exceeded', `${error.message}: look for a loop that does not end`);
  return error;
}

/** Runs a program in a private folder that holds only `files`, with none of our environment but PATH. */
export function runRenderer(invocation: Invocation): Promise<ProgramResult> {
  const { program, args, files = new Map(), input, signal, secrets = [], limits = USAGE } = invocation;
  async function run(root: string): Promise<ProgramResult> {
    const cwd = `${root}/work`;
    writeFiles(cwd, files);
    // Go's collector works harder as it nears this size, so that only memory in use counts.
    const env = {
      HOME: root,
      TMPDIR: root,
      TZ: invocation.timeZone ?? 'UTC',
      GOMEMLIMIT: String(limits.memoryBytes * 0.75),
      ...invocation.env,
    };
    const options = { cwd, env, input, signal, usage: limits, timeoutMs: TIMEOUT_MS, maxBytes: OUTPUT_BYTES };
    const result = await runProgram(program, args, options);
    return { ...result, errors: redact(result.errors.replaceAll(`${cwd}/`, ''), secrets) };
  }
  return withTempFolder('render', run, secrets.length > 0 ? 'memory' : 'disk').catch((error: unknown) => {
    throw explained(program, error);
  });
}

/** A trace starts with the file, and ends with the cause. */
function shortened(said: string): string {
  const text = oneLine(said, Number.POSITIVE_INFINITY);
  return text.length > 700 ? `${cut(text, 350)} ${text.slice(-350)}` : text;
}

/** The output of a program that must succeed. `advise` may add to the program's own words. */
export async function outputOf(invocation: Invocation, advise = (said: string): string => said): Promise<Buffer> {
  const { ok, output, errors } = await runRenderer(invocation);
  if (ok) return output;
  const said = errors.replace(/^(level=WARN|WARNING:|Use --debug flag).*$/gm, '').replace(/^\s*(ytt: )?Error: /, '');
  throw new ReadError(RENDER_FAILED, `${invocation.program} failed: ${advise(shortened(said))}`);
}
