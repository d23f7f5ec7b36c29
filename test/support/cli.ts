import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { expect, inject, onTestFailed, onTestFinished } from 'vitest';
import { scratchFolder } from './files.ts';
import { GIT_ENV } from './repo.ts';

export const PROJECT = resolve(import.meta.dirname, '../..');
export const BINARY = resolve(PROJECT, 'dist/sluice.js');

/** Starts the bundled binary, with an empty home so that it finds no kubeconfig of the user's. */
export function spawnSluice(args, { cwd, env, nodeArgs = inject('nodeArgs') ?? [] } = {}) {
  const home = scratchFolder();
  const child = spawn(process.execPath, [...nodeArgs, BINARY, ...args], {
    cwd: cwd ?? home,
    env: { PATH: process.env.PATH, HOME: home, TMPDIR: home, ...GIT_ENV, ...env },
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  const closed = once(child, 'close');
  onTestFinished(async () => {
    child.kill('SIGKILL');
    await closed;
  });
  return { child, closed, home };
}

export async function sluice(args, options) {
  const { child, closed } = spawnSluice(args, options);
  const [stdout, stderr, [code]] = await Promise.all([text(child.stdout), text(child.stderr), closed]);
  return { code, stdout, stderr, json: () => JSON.parse(stdout) };
}

export class Agent {
  logs = [];

  static async start(args, options) {
    const agent = new Agent(args, options);
    await expect.poll(() => agent.logs.some(({ msg }) => msg === 'ready') || agent.logs).toBe(true);
    agent.url = `http://127.0.0.1:${agent.logs.find(({ msg }) => msg === 'listening').port}`;
    return agent;
  }

  constructor(args, options) {
    Object.assign(this, spawnSluice(['run', '--listen', '127.0.0.1:0', '--log-level', 'debug', ...args], options));
    createInterface(this.child.stderr).on('line', (line) =>
      this.logs.push(line.startsWith('{') ? JSON.parse(line) : { msg: line }),
    );
    onTestFailed(() =>
      console.error('The agent last logged:', this.logs.filter(({ level }) => level !== 'debug').slice(-15)),
    );
  }

  /** The name of the object of each pass that a controller has made. */
  passes(controller) {
    return this.logs
      .filter((log) => log.msg === 'reconciled' && log.controller === controller)
      .map(({ key }) => key.split('/').at(-1));
  }

  async afterMorePasses(controller, amount) {
    const target = this.passes(controller).length + amount;
    await expect.poll(() => this.passes(controller).length).toBeGreaterThanOrEqual(target);
  }

  async stop(signal = 'SIGTERM') {
    this.child.kill(signal);
    return (await this.closed)[0];
  }
}

export async function startUi(world, via) {
  const ui = spawnSluice(['ui', '--listen', '127.0.0.1:0', ...world.flags(via)]);
  const [line] = await once(createInterface(ui.child.stdout), 'line');
  return { ...ui, url: /http:\S+/.exec(line)[0] };
}
