const OP = 'operator.kyma-project.io';

export const LONGEST_LABEL_VALUE = 63;
export const DNS_LABEL = /^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$/;

/** Where a module's objects go if they name no namespace, as with lifecycle-manager. */
export const MODULE_NAMESPACE = 'kyma-system';

export const LABEL = {
  kymaName: `${OP}/kyma-name`,
  moduleName: `${OP}/module-name`,
  channel: `${OP}/channel`,
  mandatory: `${OP}/mandatory-module`,
  managedBy: `${OP}/managed-by`,
  beta: `${OP}/beta`,
  internal: `${OP}/internal`,
  skipReconciliation: `${OP}/skip-reconciliation`,
  partOf: 'app.kubernetes.io/part-of',
  runtime: 'sluice.dev/runtime',
  shard: 'sluice.dev/shard',
  frozen: 'sluice.dev/frozen',
  /** On a Kyma: `true` asks Sluice to take it over from lifecycle-manager, and to keep it. */
  managed: 'sluice.dev/managed',
  selfService: 'sluice.dev/self-service',
  extension: 'sluice.dev/extension',
  /** On everything that the deployer applies, so that one selector lists it. */
  deployed: 'sluice.dev/deployed',
  /** On what Sluice stores for itself: `inventory`, `inventory-chunk`, `payload`, `content`, `history`, `migration` or `dependent`. */
  record: 'sluice.dev/record',
} as const;

/** On a template, followed by another module's name: the range of its versions that this version needs. */
export const REQUIRES_PREFIX = 'requires.sluice.dev/';

export const ANNOTATION = {
  moduleVersion: `${OP}/module-version`,
  hash: 'sluice.dev/hash',
  /** The deployer's mark: whose inventory may delete this object. */
  owner: 'sluice.dev/owner',
  prune: 'sluice.dev/prune',
  apply: 'sluice.dev/apply',
  ignore: 'sluice.dev/ignore',
  replace: 'sluice.dev/replace',
  /** On a Job or a hook: which run it is. */
  run: 'sluice.dev/run',
  /** On an App's object with fields that its chart generates: the inputs, and which render of them it has. */
  render: 'sluice.dev/render',
  /** JSON, from each `repo:` link of an object to the digest of its payload. */
  payloads: 'sluice.dev/payloads',
  /** On a template: the namespace of its chart's release. */
  namespace: 'sluice.dev/namespace',
  /** On a template: JSON that says how a Kyma's labels choose its chart's values. */
  valueRules: 'sluice.dev/value-rules',
  /** CEL over `self`, in place of the usual health rules for one object. */
  healthyWhen: 'sluice.dev/healthy-when',
  failedWhen: 'sluice.dev/failed-when',
  allow: 'sluice.dev/allow',
  allowDowngrade: 'sluice.dev/allow-downgrade',
  /** On a Manifest: the version that it had before this one. */
  previousVersion: 'sluice.dev/previous-version',
  /** On a Manifest: JSON that says what its versions require of other modules. */
  requirements: 'sluice.dev/requirements',
  /** On a Manifest: the id of the Rollout that gave it its version. */
  rollout: 'sluice.dev/rollout',
  /** On a Manifest: the move that gave it its spec. */
  move: 'sluice.dev/move',
  /** On a release or a Kyma that sync has applied: JSON that says which commit asked for each channel's or module's version. */
  commits: 'sluice.dev/commits',
  /** On an object of a bundle: the plans that it is part of, in place of the App. */
  plan: 'sluice.dev/plan',
  /** On an Extension's App: the UID of the PlanExecution that gave it its content. */
  execution: 'sluice.dev/execution',
  /** On one of Sluice's own CRDs: goes up with each change of it. */
  revision: 'sluice.dev/revision',
  /** On a CRD that sync has applied with the webhook: the CRD maintainer keeps its `spec.conversion` current. */
  converted: 'sluice.dev/converted',
  /** On a Secret that Sluice stores for itself. */
  format: 'sluice.dev/format',
  retire: 'sluice.dev/retire',
  /** On a Manifest whose deletion must leave the module running. */
  unmanaged: 'sluice.dev/unmanaged',
  /** The id of a GitSync's held deletes, or of the changes of a Kyma's takeover or handback, that is approved. */
  approved: 'sluice.dev/approved',
  requestedAt: 'sluice.dev/requested-at',
  /** On a self-service Kyma: the last `requestedAt` that has been served. */
  handledAt: 'sluice.dev/handled-at',
  /** On a Kyma: what its customer last chose on the runtime. */
  choice: 'sluice.dev/choice',
  /** On a Kyma: who manages it, and how far a takeover or handback has got. */
  management: 'sluice.dev/management',
  /** On a Kyma: why the takeover or handback that its label asks for has not begun. */
  comparison: 'sluice.dev/comparison',
  /** On a Kyma: the id of the comparison that a command has last printed. */
  shown: 'sluice.dev/shown',
  /** On a Kyma: a request to compare without acting, and the agent's answer. */
  dryRun: 'sluice.dev/dry-run',
  dryRunResult: 'sluice.dev/dry-run-result',
  /** On a Manifest of lifecycle-manager: Sluice has set its skip label, and so may remove it. */
  stopped: 'sluice.dev/stopped',
  /** On what is copied to a runtime: a hash of the copy. */
  copyHash: 'sluice.dev/copy-hash',
  /** On a runtime's Kyma: it was deleted, and has been made again from the last choice. */
  restored: 'sluice.dev/restored',
} as const;

/** Conditions whose message is a record for programs, since lifecycle-manager's CRDs prune fields of our own. */
export const RECORD_CONDITION = {
  /** On a Kyma: its recent moves. */
  moves: 'sluice.dev/moves',
  /** On a Manifest: the versions and images that its runtime may run. */
  running: 'sluice.dev/running',
} as const;

export const FINALIZER = {
  modules: 'sluice.dev/modules',
  uninstall: 'sluice.dev/uninstall',
  prune: 'sluice.dev/prune',
} as const;

/** The ConfigMap that tells agents in other namespaces to leave this namespace's GitSyncs alone. */
export const AGENT_MARKER = 'sluice-agent';

export const SHARD_LEASE_PREFIX = 'sluice-shard-';

export function leaseName(shard?: string | null): string {
  return typeof shard === 'string' ? SHARD_LEASE_PREFIX + shard : 'sluice';
}

export const HEARTBEAT_LEASE = 'sluice-heartbeat';

/** On a heartbeat's Lease, followed by a controller's name: when an agent that runs it last renewed the Lease. */
export const HEARTBEAT_PREFIX = 'heartbeat.sluice.dev/';

/** The Lease of the agents without `--leader-elect`. It is not the election's, so it never keeps anyone from leading. */
export function heartbeatName(shard?: string | null): string {
  return typeof shard === 'string' ? `${HEARTBEAT_LEASE}-${shard}` : HEARTBEAT_LEASE;
}

export const FIELD_MANAGER = 'sluice';

export const MAINTAINER_FIELD_MANAGER = 'sluice-maintainer';
