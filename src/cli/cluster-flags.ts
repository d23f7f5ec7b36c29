import { resolve } from 'node:path';
import { commandLine } from '../explain/advice.ts';
import type { GlobalFlags } from './flags.ts';

/** A command that Sluice suggests must reach the cluster that it is about, and not the kubeconfig's current one. */
export function clusterFlags({ kubeconfig, context }: GlobalFlags): string {
  return commandLine(
    ...(kubeconfig ? ['--kubeconfig', resolve(kubeconfig)] : []),
    ...(context ? ['--context', context] : []),
  );
}

/** A command for a cluster ends with its namespace, also in a message that the agent wrote, unless its object has none. */
const COMMAND = /\bkubectl (?:describe|delete) \w+ [a-z\d.-]*[a-z\d](?: -n [a-z\d-]+)?|\bsluice [^;\n]*? -n [a-z\d-]+/g;

export function withClusterFlags(text: string, flags: GlobalFlags): string {
  const more = clusterFlags(flags);
  return more ? text.replace(COMMAND, (command) => `${command} ${more}`) : text;
}
