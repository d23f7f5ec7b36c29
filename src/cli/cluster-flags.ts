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
