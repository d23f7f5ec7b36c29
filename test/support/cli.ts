import { AsyncLocalStorage } from 'node:async_hooks';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { inject, onTestFinished } from 'vitest';
import { runCommand } from '../../src/cli/command.ts';
import { scratchFolder } from './files.ts';
import { GIT_ENV } from './repo.ts';

export const PROJECT = resolve(import.meta.dirname, '../..');
export const BINARY = resolve(PROJECT, 'dist/sluice.js');

/** Starts the bundled binary, with an empty home so that it finds no kubeconfig of the user's. */
export function spawnSluice(args, { cwd, env, nodeArgs = inject('nodeArgs') ?? [] } = {}) {
  const home = scratchFolder();
  // Go's settings are for the API servers that the demo starts.
  const { PATH, GOGC, GOMAXPROCS } = process.env;
  const child = spawn(process.execPath, [...nodeArgs, BINARY, ...args], {
    cwd: cwd ?? home,
    env: { PATH, GOGC, GOMAXPROCS, HOME: home, TMPDIR: home, ...GIT_ENV, ...env },
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  const closed = once(child, 'close');
  onTestFinished(async () => {
    child.kill('SIGKILL');
    await closed;
  });
  return { child, closed, home };
}

export async function sluiceProcess(args, options) {
  const { child, closed } = spawnSluice(args, options);
  const [stdout, stderr, [code]] = await Promise.all([text(child.stdout), text(child.stderr), closed]);
  return { code, stdout, stderr, json: () => JSON.parse(stdout) };
}

const capture = new AsyncLocalStorage();
for (const name of ['stdout', 'stderr']) {
  const write = process[name].write.bind(process[name]);
  process[name].write = (chunk, ...rest) => capture.getStore()?.[name].push(chunk) ?? write(chunk, ...rest);
}

let running = 0;

async function runHere(args) {
  const output = { stdout: [], stderr: [] };
  running++;
  const code = await capture.run(output, () => runCommand(args));
  // While it is enabled, every promise of this process is slower.
  if (--running === 0) capture.disable();
  const [stdout, stderr] = [output.stdout.join(''), output.stderr.join('')];
  return { code, stdout, stderr, json: () => JSON.parse(stdout) };
}

let lastInFolder = Promise.resolve();

/** Runs a command in this process. One that needs its own environment or Node flags gets a process of its own. */
export function sluice(args, options = {}) {
  if (options.env || options.nodeArgs || inject('isBinaryOnly')) return sluiceProcess(args, options);
  if (!options.cwd) return runHere(args);
  // A process has one working folder, so these take turns.
  lastInFolder = lastInFolder.then(() => {
    process.chdir(options.cwd);
    return runHere(args).finally(() => process.chdir(PROJECT));
  });
  return lastInFolder;
}

export async function startUi(world, via) {
  const ui = spawnSluice(['ui', '--listen', '127.0.0.1:0', ...world.flags(via)]);
  const [line] = await once(createInterface(ui.child.stdout), 'line');
  return { ...ui, url: /http:\S+/.exec(line)[0] };
}
