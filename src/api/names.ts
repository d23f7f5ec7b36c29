const OP = 'operator.kyma-project.io';

export const LABEL = {
  kymaName: `${OP}/kyma-name`,
  moduleName: `${OP}/module-name`,
  channel: `${OP}/channel`,
  mandatory: `${OP}/mandatory-module`,
  managedBy: `${OP}/managed-by`,
  beta: `${OP}/beta`,
  internal: `${OP}/internal`,
  skipReconciliation: `${OP}/skip-reconciliation`,
  runtime: 'sluice.dev/runtime',
  /** On everything that the deployer applies, so that one selector lists it. */
  deployed: 'sluice.dev/deployed',
  /** On what Sluice stores for itself: `inventory`, `inventory-chunk` or `payload`. */
  record: 'sluice.dev/record',
} as const;

export const ANNOTATION = {
  moduleVersion: `${OP}/module-version`,
  hash: 'sluice.dev/hash',
  /** The deployer's mark: whose inventory may delete this object. */
  owner: 'sluice.dev/owner',
  prune: 'sluice.dev/prune',
  /** JSON, from each `repo:` link of an object to the digest of its payload. */
  payloads: 'sluice.dev/payloads',
  allow: 'sluice.dev/allow',
  allowDowngrade: 'sluice.dev/allow-downgrade',
  retire: 'sluice.dev/retire',
  /** On a Manifest whose deletion must leave the module running. */
  unmanaged: 'sluice.dev/unmanaged',
  requestedAt: 'sluice.dev/requested-at',
} as const;

export const FINALIZER = { modules: 'sluice.dev/modules', uninstall: 'sluice.dev/uninstall' } as const;

export const FIELD_MANAGER = 'sluice';
