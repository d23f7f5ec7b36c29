import { type Command, InvalidArgumentError, Option } from 'commander';
import { CONTROLLER_NAMES, type ControllerName } from '../agent/options.ts';
import { DNS_LABEL } from '../api/names.ts';
import { durationMs } from '../base/duration.ts';
import { messageOf } from '../base/text.ts';
import { type HostPolicy, parseAllowedHosts } from '../net/hosts.ts';
import type { Address } from '../net/server.ts';

/** The flags that every command takes. */
export interface GlobalFlags {
  output: string;
  namespace: string;
  kubeconfig?: string;
  context?: string;
}

/** An option that its `SLUICE_*` variable can set too. */
export function withVariable(flags: string, description: string): Option {
  const option = new Option(flags, description);
  return option.env(`SLUICE_${option.name().toUpperCase().replaceAll('-', '_')}`);
}

/** A boolean flag. Commander would treat any value of its variable as true, even `false`. */
export function switchWithVariable(flag: string, description: string): Option {
  const option = withVariable(flag, description);
  const isOff = /^(|0|false|no|off)$/i.test(process.env[option.envVar ?? ''] ?? 'unset');
  return isOff ? new Option(flag, description) : option;
}

export function parseName(text: string): string {
  if (DNS_LABEL.test(text)) return text;
  throw new InvalidArgumentError('Use up to 63 lower-case letters, digits and hyphens.');
}

/** Has commander report what `parse` throws as a bad argument. */
function asArgument<T>(parse: () => T): T {
  try {
    return parse();
  } catch (error) {
    throw new InvalidArgumentError(messageOf(error));
  }
}

export function parseDuration(text: string): string {
  asArgument(() => durationMs(text));
  return text;
}

export function parseRepeated(text: string, earlier: string[] = []): string[] {
  return [...new Set([...earlier, text])];
}

export function parseHosts(text: string): HostPolicy {
  return asArgument(() => parseAllowedHosts(text));
}

export function parseAddress(text: string): Address {
  const [, host, port] = /^\[?(.*?)\]?:(\d{1,5})$/.exec(text) ?? [];
  if (host === undefined || Number(port) > 65535)
    throw new InvalidArgumentError('Write it as HOST:PORT, such as 127.0.0.1:9440.');
  return { host: host || '0.0.0.0', port: Number(port) };
}

export function parseControllers(text: string): ControllerName[] {
  const names = text.split(',').map((name) => name.trim());
  const known = CONTROLLER_NAMES.filter((name) => names.includes(name));
  if (known.length === new Set(names).size) return known;
  throw new InvalidArgumentError(`Choose from ${CONTROLLER_NAMES.join(', ')}.`);
}

type Run = (flags: never, ...args: never[]) => Promise<number>;

export const PATH_HELP = 'the folder to read, from the root of the repository';

/** How a command hands its exit code up through commander, whose actions return nothing. */
export class Exit {
  constructor(readonly code: number) {}
}

/** Loads a command's code only when it runs, so that offline commands start fast. */
export function action(load: () => Promise<Run>, formats = ['text', 'json']): (this: Command) => Promise<void> {
  return async function () {
    const flags = this.optsWithGlobals();
    if (!formats.includes(flags.output))
      throw new Error(`${this.name()} cannot print "${flags.output}": use -o ${formats.join(', ')}`);
    const run = await load();
    throw new Exit(await run(flags as never, ...(this.processedArgs as never[])));
  };
}

export const REF_HELP = "a branch, a tag, semver:RANGE or a full commit id (default: the remote's HEAD)";

export const SECRET_HELP = 'the Secret with the credentials for the repository';

export const DECRYPTION_HELP = 'the Secret with the age keys for files that SOPS has encrypted';

export const TARGET_HELP = 'put every namespaced object in this namespace';

export const VERIFY_HELP = 'apply only commits that a key in this Secret has signed';

export function parseCount(text: string): number {
  if (/^[1-9]\d*$/.test(text)) return Number(text);
  throw new InvalidArgumentError('Use a whole number above zero.');
}
