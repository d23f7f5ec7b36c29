import { pino } from 'pino';
import { runAgent } from '../agent/agent.ts';
import { processMetrics } from '../agent/metrics.ts';
import type { AgentOptions } from '../agent/options.ts';
import { SHARDED } from '../agent/options.ts';
import type { GitSyncSpec } from '../api/generated/types.ts';
import { APP } from '../api/kinds.ts';
import { systemClock } from '../base/clock.ts';
import { durationMs } from '../base/duration.ts';
import { ownAccess } from '../kube/kubeconfig.ts';
import { DEFAULT_HOSTS, type HostPolicy } from '../net/hosts.ts';
import type { Address } from '../net/server.ts';
import { stopSignal } from '../process/signals.ts';
import type { WebhookOptions } from '../webhook/options.ts';
import type { GlobalFlags } from './flags.ts';
import { type SourceFlags, specFrom } from './source-flags.ts';

interface WebhookFlags {
  webhookListen?: Address;
  serviceName?: string;
  webhookUrl?: string;
  certLifetime: string;
}

const DEFAULT_ADDRESS = { host: '127.0.0.1', port: 9443 };
const [SHORTEST_MS, LONGEST_MS] = [2000, 10 * 365 * 24 * 3600_000];

function portOf(url: string): number {
  const parsed = URL.canParse(url) ? new URL(url) : undefined;
  if (parsed?.protocol !== 'https:' || parsed.username || parsed.search || parsed.hash)
    throw new Error('--webhook-url must be an https: URL with no credentials and no query');
  return Number(parsed.port || 443);
}

function webhookFrom({
  webhookListen,
  serviceName,
  webhookUrl: url,
  certLifetime,
}: WebhookFlags): WebhookOptions | undefined {
  if (!webhookListen && !serviceName && !url) return undefined;
  if (serviceName && url) throw new Error('--service-name and --webhook-url both say where the webhook is: give one');
  const lifetimeMs = durationMs(certLifetime);
  if (lifetimeMs < SHORTEST_MS || lifetimeMs > LONGEST_MS)
    throw new Error('--cert-lifetime must be from 2s to ten years');
  if (url) return { ...DEFAULT_ADDRESS, port: portOf(url), ...webhookListen, url, lifetimeMs };
  if (serviceName && !webhookListen)
    throw new Error('--service-name needs the port of that Service: add --webhook-listen :9443');
  if (!serviceName && ['0.0.0.0', '::'].includes(webhookListen?.host ?? ''))
    throw new Error('the API server needs a name to call the webhook by: add --service-name or --webhook-url');
  return { ...DEFAULT_ADDRESS, ...webhookListen, serviceName, lifetimeMs };
}

interface Flags extends GlobalFlags, SourceFlags, WebhookFlags, Omit<AgentOptions, 'hosts' | 'crds'> {
  repo?: string;
  allowedHosts?: HostPolicy;
  ocmRegistry?: string;
  ocmSecret?: string;
  disableCrdMaintenance?: boolean;
  fieldManager: string;
  leaderElect?: boolean;
  leaseDuration: string;
  logLevel: string;
}

function defaultSync(flags: Flags): GitSyncSpec | undefined {
  if (flags.repo) return specFrom(flags.repo, flags);
  const { url, ...others } = specFrom('', flags);
  if (Object.values(others).some(Boolean))
    throw new Error('--ref, --path, --interval, --target-namespace and the Secrets describe a repository: add --repo');
  return undefined;
}

function leaseMs({ leaderElect, leaseDuration }: Flags): number | undefined {
  if (durationMs(leaseDuration) < 1000) throw new Error('--lease-duration must be 1s or more');
  return leaderElect ? durationMs(leaseDuration) : undefined;
}

/** A shard ignores the settings that only the main agent uses, so that both can be given the same flags. */
function asShard(options: AgentOptions): AgentOptions {
  const controllers = options.controllers.filter((name) => SHARDED.includes(name));
  if (controllers.length === 0)
    throw new Error(`a shard runs only the controllers ${SHARDED.join(', ')}: name one in --controllers`);
  return { ...options, controllers, defaultSync: undefined, crds: { ...options.crds, webhook: undefined } };
}

export function agentOptions(flags: Flags): AgentOptions {
  const { allowedHosts: hosts = DEFAULT_HOSTS } = flags;
  if (flags.replaceLifecycleManager && !flags.controllers.includes('takeover'))
    throw new Error('--replace-lifecycle-manager needs the takeover controller: add it to --controllers');
  const ocm = flags.ocmRegistry ? { registry: flags.ocmRegistry, secret: flags.ocmSecret } : undefined;
  const crds = {
    webhook: webhookFrom(flags),
    isMaintained: !flags.disableCrdMaintenance,
    fieldManager: flags.fieldManager,
    leftToOthers: flags.appDeployer === 'external' ? [APP] : [],
  };
  const options = { ...flags, ocm, hosts, crds, leaseMs: leaseMs(flags), defaultSync: defaultSync(flags) };
  return flags.shard ? asShard(options) : options;
}

export async function run(flags: Flags): Promise<number> {
  const options = agentOptions(flags);
  const log = pino(
    {
      level: flags.logLevel,
      base: undefined,
      timestamp: pino.stdTimeFunctions.isoTime,
      formatters: { level: (label) => ({ level: label }) },
    },
    process.stderr,
  );
  await runAgent(ownAccess(flags), options, {
    log,
    clock: systemClock,
    signal: stopSignal(),
    registry: processMetrics(),
  });
  return 0;
}
