import type { GitSyncSpec } from '../api/generated/types.ts';
import type { HostPolicy } from '../net/hosts.ts';
import type { Address } from '../net/server.ts';
import type { CrdOptions } from '../webhook/options.ts';

export const CONTROLLER_NAMES = [
  'sync',
  'kyma',
  'manifest',
  'rollout',
  'self-service',
  'takeover',
  'extension',
  'app',
  'crd',
] as const;

export type ControllerName = (typeof CONTROLLER_NAMES)[number];

/** Those that work on one Kyma at a time, and so can be split into shards. */
export const SHARDED: readonly ControllerName[] = ['kyma', 'manifest', 'self-service', 'takeover'];

/** With its jitter, a customer's edit is noticed within 25 s. */
export const SELF_SERVICE_INTERVAL = '20s';

export const APP_DEPLOYERS = ['auto', 'builtin', 'external'] as const;

export interface AgentOptions {
  namespace: string;
  controllers: readonly ControllerName[];
  listen: Address;
  /** How long the leader's Lease lasts. Absent for no election. */
  leaseMs?: number;
  shard?: string;
  hosts: HostPolicy;
  crds: CrdOptions;
  /** Who deploys Apps: Sluice, kapp-controller, or by default Sluice while kapp-controller is absent. */
  appDeployer?: (typeof APP_DEPLOYERS)[number];
  /** An Extension's successors are `^installed`, whatever its channel says. */
  forceSemver?: boolean;
  /** Where OCM components come from, and the pull Secret for it. */
  ocm?: { registry: string; secret?: string };
  /** The Secret that is copied to each runtime, and attached to the modules' workloads. */
  runtimePullSecret?: string;
  /** lifecycle-manager is off, so every Kyma that is labelled as its own is taken over. */
  replaceLifecycleManager?: boolean;
  selfServiceInterval?: string;
  perKymaMetrics?: boolean;
  /** The fields of GitSync `default` that the agent's flags name. */
  defaultSync?: GitSyncSpec;
}
