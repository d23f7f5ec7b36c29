import { resolve } from 'node:path';
import { pino } from 'pino';
import { runAgent } from '../agent/agent.ts';
import type { AgentOptions } from '../agent/options.ts';
import type { GitSyncSpec } from '../api/generated/types.ts';
import { Cluster } from '../kube/cluster.ts';
import { ownAccess } from '../kube/kubeconfig.ts';
import { isLocal } from '../sources/git/open.ts';
import { parseRef } from '../sources/git/source.ts';
import type { GlobalFlags } from './flags.ts';
import { stopSignal } from './signals.ts';

interface Flags extends GlobalFlags, Pick<AgentOptions, 'controllers' | 'listen'> {
  repo?: string;
  ref?: string;
  path?: string;
  interval?: string;
  logLevel: string;
}

function defaultSync({ repo, ref, path, interval }: Flags): GitSyncSpec | undefined {
  if (!repo && (ref || path || interval))
    throw new Error('--ref, --path and --interval describe a repository: add --repo');
  if (!repo) return undefined;
  const url = isLocal(repo) && !repo.startsWith('file:') ? resolve(repo) : repo;
  return { url, ref: ref ? parseRef(ref) : undefined, path, interval };
}

export async function run(flags: Flags): Promise<number> {
  const { namespace, controllers, listen, logLevel: level } = flags;
  const options = { namespace, controllers, listen, defaultSync: defaultSync(flags) };
  const log = pino(
    {
      level,
      base: undefined,
      timestamp: pino.stdTimeFunctions.isoTime,
      formatters: { level: (label) => ({ level: label }) },
    },
    process.stderr,
  );
  const cluster = new Cluster(ownAccess(flags));
  await runAgent(cluster, options, log, stopSignal()).finally(() => cluster.close());
  return 0;
}
