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

/** Each suggested command that goes to a cluster ends with its namespace, also in a message that the agent wrote. */
export function withClusterFlags(text: string, flags: GlobalFlags): string {
  const more = clusterFlags(flags);
  return more ? text.replace(/\b(?:sluice|kubectl) [^;\n]*? -n [a-z0-9-]+/g, (command) => `${command} ${more}`) : text;
}
