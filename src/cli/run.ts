import { pino } from 'pino';
import { runAgent } from '../agent/agent.ts';
import type { AgentOptions } from '../agent/options.ts';
import type { GitSyncSpec } from '../api/generated/types.ts';
import { DEFAULT_HOSTS, type HostPolicy } from '../api/hosts.ts';
import { APP } from '../api/kinds.ts';
import { Cluster } from '../kube/cluster.ts';
import { ownAccess } from '../kube/kubeconfig.ts';
import type { GlobalFlags } from './flags.ts';
import { stopSignal } from './signals.ts';
import { type SourceFlags, specFrom } from './source-flags.ts';
import { type WebhookFlags, webhookFrom } from './webhook-flags.ts';

interface Flags
  extends GlobalFlags,
    SourceFlags,
    WebhookFlags,
    Pick<AgentOptions, 'controllers' | 'listen' | 'appDeployer' | 'forceSemver'> {
  repo?: string;
  allowedHosts?: HostPolicy;
  ocmRegistry?: string;
  ocmSecret?: string;
  disableCrdMaintenance?: boolean;
  fieldManager: string;
  logLevel: string;
}

function defaultSync(flags: Flags): GitSyncSpec | undefined {
  if (flags.repo) return specFrom(flags.repo, flags);
  const { url, ...others } = specFrom('', flags);
  if (Object.values(others).some(Boolean))
    throw new Error('--ref, --path, --interval and the Secrets describe a repository: add --repo');
  return undefined;
}

export async function run(flags: Flags): Promise<number> {
  const { allowedHosts: hosts = DEFAULT_HOSTS, logLevel: level } = flags;
  const ocm = flags.ocmRegistry ? { registry: flags.ocmRegistry, secret: flags.ocmSecret } : undefined;
  const crds = {
    webhook: webhookFrom(flags),
    isMaintained: !flags.disableCrdMaintenance,
    fieldManager: flags.fieldManager,
    leftToOthers: flags.appDeployer === 'external' ? [APP] : [],
  };
  const options = { ...flags, ocm, hosts, crds, defaultSync: defaultSync(flags) };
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
