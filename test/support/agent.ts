import { createInterface } from 'node:readline';
import { expect, inject, onTestFailed, onTestFinished } from 'vitest';
import { runAgent } from '../../src/agent/agent.ts';
import { createProgram } from '../../src/cli/program.ts';
import { agentOptions } from '../../src/cli/run.ts';
import { ownAccess } from '../../src/kube/kubeconfig.ts';
import { spawnSluice } from './cli.ts';
import { TestClock } from './clock.ts';

function flagsOf(args) {
  const program = createProgram();
  const run = program.commands.find((command) => command.name() === 'run').action(() => {});
  program.parse(args, { from: 'user' });
  return run.optsWithGlobals();
}

/** An agent also hears of other tests' objects, and a pass over one of them must not count as a pass that is awaited. */
function isForeignPass({ msg, key }, namespace) {
  const prefix = msg === 'reconciled' && /^(t[\da-f]{10})[^/]*\//.exec(key)?.[1];
  return Boolean(prefix) && !namespace.startsWith(prefix);
}

/** An agent in this process, on a clock of its own. With `options`, even empty ones, it is the binary, which can be killed. */
export class Agent {
  logs = [];
  #namespace;

  static async start(args, options) {
    const agent = new Agent(args, options);
    await expect.poll(() => agent.logs.some(({ msg }) => msg === 'ready') || agent.logs).toBe(true);
    agent.url = `http://127.0.0.1:${agent.logs.find(({ msg }) => msg === 'listening').port}`;
    return agent;
  }

  constructor(args, options) {
    const all = ['run', '--listen', '127.0.0.1:0', '--log-level', 'debug', ...args];
    const flags = flagsOf(all);
    this.#namespace = flags.namespace;
    if (options || inject('isBinaryOnly')) this.#spawn(all, options);
    else this.#run(flags);
    onTestFailed(() =>
      console.error('The agent last logged:', this.logs.filter(({ level }) => level !== 'debug').slice(-15)),
    );
  }

  #record(log) {
    if (!isForeignPass(log, this.#namespace)) this.logs.push(log);
  }

  #spawn(args, options) {
    Object.assign(this, spawnSluice(args, options));
    createInterface(this.child.stderr).on('line', (line) =>
      this.#record(line.startsWith('{') ? JSON.parse(line) : { msg: line }),
    );
  }

  #run(flags) {
    const write = (level) => (fields, msg) => this.#record({ level, time: new Date().toISOString(), ...fields, msg });
    const log = { debug: write('debug'), info: write('info'), warn: write('warn') };
    Object.assign(this, { clock: new TestClock(), stopping: new AbortController() });
    const host = { log, clock: this.clock, signal: this.stopping.signal };
    this.ended = runAgent(ownAccess(flags), agentOptions(flags), host).then(
      () => 0,
      (error) => {
        this.logs.push({ msg: `sluice: ${error.message}` });
        return 2;
      },
    );
    onTestFinished(() => this.stop());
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

  /** Resolves to the exit code. Any other signal than SIGTERM needs the binary. */
  async stop(signal = 'SIGTERM') {
    if (this.stopping && signal === 'SIGTERM') {
      this.stopping.abort();
      return this.ended;
    }
    this.child.kill(signal);
    return (await this.closed)[0];
  }

  /**
   * Ends the agent with no last word. One in this process is cut off first by `proxy`, which must be its only way to any
   * cluster. The clusters then see what they would of a SIGKILL.
   */
  async kill(proxy) {
    if (this.child) {
      this.child.kill('SIGKILL');
      expect(await this.closed).toEqual([null, 'SIGKILL']);
      return;
    }
    proxy.cut();
    expect(await this.stop()).toBe(0);
    proxy.mend();
  }
}

/** The options that ask for the binary and for nothing else. */
export const AS_PROCESS = {};
