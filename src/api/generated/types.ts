// Generated from schemas/ by `npm run generate`. Do not edit.

export type SchemaDocument =
  | App
  | Catalog
  | ChartOverride
  | Conversion
  | Extension
  | GitSync
  | Kyma
  | Manifest
  | ModuleConfig
  | ModuleReleaseMeta
  | ModuleTemplate
  | AnyObject
  | PlanExecution
  | Report
  | RolloutPolicy
  | Rollout;
export type State = 'Ready' | 'Processing' | 'Warning' | 'Error' | 'Deleting' | 'Unmanaged' | '';

/**
 * A set of objects to fetch and deploy, in kapp-controller's terms.
 */
export interface App {
  apiVersion: 'kappctrl.k14s.io/v1alpha1';
  kind: 'App';
  metadata: ObjectMeta;
  spec: AppSpec;
  status?: AppStatus;
}
export interface ObjectMeta {
  name: string;
  namespace?: string;
  labels?: {
    [k: string]: string;
  };
  annotations?: {
    [k: string]: string;
  };
  finalizers?: string[];
  ownerReferences?: OwnerReference[];
  generateName?: string;
  uid?: string;
  resourceVersion?: string;
  generation?: number;
  creationTimestamp?: string;
  deletionTimestamp?: string;
  deletionGracePeriodSeconds?: number;
  managedFields?: ManagedFieldsEntry[];
}
export interface OwnerReference {
  apiVersion: string;
  kind: string;
  name: string;
  uid: string;
  controller?: boolean;
  blockOwnerDeletion?: boolean;
}
export interface ManagedFieldsEntry {
  manager?: string;
  operation?: string;
  apiVersion?: string;
  time?: string;
  subresource?: string;
  fieldsType?: string;
  fieldsV1?: {
    [k: string]: unknown;
  };
}
export interface AppSpec {
  /**
   * The account, in this namespace, whose rights deploy the App.
   */
  serviceAccountName?: string;
  /**
   * Another cluster to deploy to, in place of `serviceAccountName`.
   */
  cluster?: {
    namespace?: string;
    kubeconfigSecretRef?: {
      name?: string;
      key?: string;
    };
  };
  fetch?: FetchStep[];
  template?: TemplateStep[];
  deploy?: DeployStep[];
  /**
   * Start no further pass.
   */
  paused?: boolean;
  /**
   * Stop the pass under way, and start no other.
   */
  canceled?: boolean;
  /**
   * Deleting the App leaves its objects.
   */
  noopDelete?: boolean;
  /**
   * For objects that name none. Default: the App's.
   */
  defaultNamespace?: string;
  /**
   * Between two passes. Default and minimum: 30s.
   */
  syncPeriod?: string;
}
export interface FetchStep {
  /**
   * Where this step's files go.
   */
  path?: string;
  inline?: InlineFetch;
  git?: GitFetch;
  http?: HttpFetch;
  image?: ImageFetch;
  helmChart?: HelmChartFetch;
  imgpkgBundle?: BundleFetch;
}
export interface InlineFetch {
  paths?: {
    [k: string]: string;
  };
  pathsFrom?: {
    secretRef?: InlineSourceRef;
    configMapRef?: InlineSourceRef;
  }[];
}
export interface InlineSourceRef {
  name?: string;
  directoryPath?: string;
}
export interface GitFetch {
  url?: string;
  ref?: string;
  refSelection?: VersionSelection;
  secretRef?: LocalName;
  subPath?: string;
  depth?: number;
  lfsSkipSmudge?: boolean;
  forceHTTPBasicAuth?: boolean;
}
export interface VersionSelection {
  semver?: {
    constraints?: string;
    prereleases?: {
      identifiers?: string[];
    };
  };
}
export interface LocalName {
  name?: string;
}
export interface HttpFetch {
  url?: string;
  sha256?: string;
  secretRef?: LocalName;
  subPath?: string;
}
export interface ImageFetch {
  url?: string;
  tagSelection?: VersionSelection;
  secretRef?: LocalName;
  subPath?: string;
}
export interface HelmChartFetch {
  name?: string;
  /**
   * A version or a range. Default: the highest.
   */
  version?: string;
  repository?: {
    url?: string;
    secretRef?: LocalName;
  };
}
export interface BundleFetch {
  image?: string;
  tagSelection?: VersionSelection;
  secretRef?: LocalName;
}
export interface TemplateStep {
  ytt?: YttStep;
  /**
   * Applies an image lock. It resolves no tags.
   */
  kbld?: {
    paths?: string[];
  };
  helmTemplate?: HelmTemplateStep;
  /**
   * For kapp-controller. Sluice's own deployer refuses it.
   */
  kustomize?: {
    [k: string]: unknown;
  };
  /**
   * For kapp-controller. Sluice's own deployer refuses it.
   */
  jsonnet?: {
    [k: string]: unknown;
  };
  sops?: SopsStep;
  cue?: CueStep;
}
export interface YttStep {
  ignoreUnknownComments?: boolean;
  strict?: boolean;
  inline?: InlineFetch;
  paths?: string[];
  fileMarks?: string[];
  /**
   * Values files. A later one wins.
   */
  valuesFrom?: ValuesSource[];
}
export interface ValuesSource {
  secretRef?: LocalName;
  configMapRef?: LocalName;
  path?: string;
  downwardAPI?: {
    items?: DownwardItem[];
  };
}
export interface DownwardItem {
  name?: string;
  fieldPath?: string;
  kubernetesVersion?: GivenVersion;
  kappControllerVersion?: GivenVersion;
  kubernetesAPIs?: GivenApis;
}
export interface GivenVersion {
  version?: string;
}
export interface GivenApis {
  groupVersions?: string[];
}
export interface HelmTemplateStep {
  name?: string;
  namespace?: string;
  path?: string;
  /**
   * Values files. A later one wins.
   */
  valuesFrom?: ValuesSource[];
  kubernetesVersion?: GivenVersion;
  kubernetesAPIs?: GivenApis;
}
export interface SopsStep {
  age?: {
    privateKeysSecretRef?: LocalName;
  };
  /**
   * For kapp-controller. Sluice's own deployer refuses it.
   */
  pgp?: {
    privateKeysSecretRef?: LocalName;
  };
  paths?: string[];
}
export interface CueStep {
  paths?: string[];
  /**
   * Values files. A later one wins.
   */
  valuesFrom?: ValuesSource[];
  inputExpression?: string;
  outputExpression?: string;
}
export interface DeployStep {
  kapp?: {
    /**
     * Puts every namespaced object there.
     */
    intoNs?: string;
    mapNs?: string[];
    rawOptions?: string[];
    inspect?: {
      rawOptions?: string[];
    };
    delete?: {
      rawOptions?: string[];
    };
  };
}
export interface AppStatus {
  observedGeneration?: number;
  friendlyDescription?: string;
  usefulErrorMessage?: string;
  managedAppName?: string;
  consecutiveReconcileFailures?: number;
  consecutiveReconcileSuccesses?: number;
  conditions?: AppCondition[];
  fetch?: {
    error?: string;
    exitCode?: number;
    stdout?: string;
    stderr?: string;
    startedAt?: string;
    updatedAt?: string;
  };
  template?: {
    error?: string;
    exitCode?: number;
    stdout?: string;
    stderr?: string;
    startedAt?: string;
    updatedAt?: string;
  };
  inspect?: {
    error?: string;
    exitCode?: number;
    stdout?: string;
    stderr?: string;
    startedAt?: string;
    updatedAt?: string;
  };
  deploy?: {
    error?: string;
    exitCode?: number;
    stdout?: string;
    stderr?: string;
    startedAt?: string;
    updatedAt?: string;
    finished?: boolean;
    /**
     * What kapp has deployed.
     */
    kapp?: {
      [k: string]: unknown;
    };
  };
}
export interface AppCondition {
  type: string;
  status: string;
  reason?: string;
  message?: string;
}
/**
 * A file-based catalog of packages, which Extensions resolve against.
 */
export interface Catalog {
  apiVersion: 'sluice.dev/v1alpha1';
  kind: 'Catalog';
  metadata: ObjectMeta;
  spec: CatalogSpec;
  status?: CatalogStatus;
}
export interface CatalogSpec {
  /**
   * `repo:PATH`, from the root of the config repo, or `oci://HOST/NAME:TAG`.
   */
  source: string;
  /**
   * Where two catalogs offer a package, the higher one wins. Default: 0.
   */
  priority?: number;
  /**
   * How often an image is polled. Default: 1m.
   */
  interval?: string;
  secretRef?: SecretRef;
}
/**
 * A pull Secret in the agent's namespace, for the catalog's image and those of its bundles.
 */
export interface SecretRef {
  /**
   * A Secret in the same namespace, or for a Catalog in the agent's.
   */
  name: string;
}
export interface CatalogStatus {
  observedGeneration?: number;
  /**
   * Of the content in use.
   */
  digest?: string;
  packages?: number;
  bundles?: number;
  conditions?: Condition[];
}
export interface Condition {
  type: string;
  status: 'True' | 'False' | 'Unknown';
  reason: string;
  message: string;
  observedGeneration?: number;
  lastTransitionTime: string;
}
/**
 * One entry of a chart's overrides file, which is a list. Every entry that matches a Kyma applies, in order.
 */
export interface ChartOverride {
  selector?: LabelSelector;
  /**
   * Values for the chart, on top of those of earlier entries.
   */
  values?: {
    [k: string]: unknown;
  };
  /**
   * The Kubernetes version that the chart sees. Default: 1.34.0.
   */
  kubeVersion?: string;
  /**
   * API versions that the chart sees, besides the built-in ones and those of earlier entries.
   */
  apiVersions?: string[];
  /**
   * Annotations to add to rendered objects.
   */
  annotate?: ChartAnnotation[];
}
export interface LabelSelector {
  matchLabels?: {
    [k: string]: string;
  };
  matchExpressions?: {
    key: string;
    /**
     * In, NotIn, Exists or DoesNotExist.
     */
    operator: string;
    values?: string[];
  }[];
}
export interface ChartAnnotation {
  kind: string;
  name: string;
  annotations: {
    [k: string]: string;
  };
}
/**
 * How the versions of one CRD turn into each other. It is named after the CRD.
 */
export interface Conversion {
  apiVersion: 'sluice.dev/v1alpha1';
  kind: 'Conversion';
  metadata: ObjectMeta;
  spec: ConversionSpec;
  status?: ConversionStatus;
}
export interface ConversionSpec {
  /**
   * The version that every other converts through.
   */
  hub: string;
  /**
   * Every version but the hub.
   *
   * @maxItems 50
   */
  versions?: VersionRules[];
}
export interface VersionRules {
  name: string;
  /**
   * A field that no rule names keeps its place.
   *
   * @maxItems 200
   */
  rules?: ConversionRule[];
}
export interface ConversionRule {
  /**
   * The field in this version. `[*]` stands for each item of a list.
   */
  from: string;
  /**
   * The field in the hub.
   */
  to: string;
  /**
   * A CEL expression that makes the hub's value from `self`.
   */
  toHub?: string;
  /**
   * A CEL expression that makes this version's value from `self`.
   */
  fromHub?: string;
  /**
   * Turns a map into a list, whose items hold their key in this field.
   */
  key?: string;
  /**
   * Rules for each entry of that map, with paths from the entry.
   *
   * @maxItems 100
   */
  fields?: FieldRule[];
}
export interface FieldRule {
  /**
   * The field in this version. `[*]` stands for each item of a list.
   */
  from: string;
  /**
   * The field in the hub.
   */
  to: string;
  /**
   * A CEL expression that makes the hub's value from `self`.
   */
  toHub?: string;
  /**
   * A CEL expression that makes this version's value from `self`.
   */
  fromHub?: string;
}
export interface ConversionStatus {
  observedGeneration?: number;
  conditions?: Condition[];
}
/**
 * A package to install and keep up to date, by channel and version range.
 */
export interface Extension {
  apiVersion: 'olm.operatorframework.io/v1alpha1';
  kind: 'Extension';
  metadata: ObjectMeta;
  spec: ExtensionSpec;
  status?: ExtensionStatus;
}
export interface ExtensionSpec {
  /**
   * The account, in this namespace, whose rights install the bundle.
   */
  serviceAccountName: string;
  source: {
    sourceType: 'package';
    package: PackageRequest;
  };
  /**
   * Stops this Extension and its App.
   */
  paused?: boolean;
  /**
   * Install a bundle even if its CRD changes are unsafe.
   */
  skipCRDUpgradeSafetyCheck?: boolean;
  /**
   * Values for the parameters that the bundle declares.
   */
  parameters?: {
    [k: string]: string;
  };
}
export interface PackageRequest {
  name: string;
  /**
   * Default: every channel.
   */
  channel?: string;
  /**
   * A version or a range, such as `>=1.2.0, <2.0.0` or `~1.2`. Default: any.
   */
  version?: string;
  /**
   * `Ignore` allows any version, a lower one too, whatever is installed.
   */
  upgradeConstraintPolicy?: 'Enforce' | 'Ignore';
}
export interface ExtensionStatus {
  paused?: boolean;
  resolvedBundle?: BundleRef;
  installedBundle?: BundleRef;
  conditions?: Condition[];
}
export interface BundleRef {
  name: string;
  version: string;
}
/**
 * Keeps the cluster equal to a folder of a Git repository.
 */
export interface GitSync {
  apiVersion: 'sluice.dev/v1alpha1';
  kind: 'GitSync';
  metadata: ObjectMeta;
  spec: GitSyncSpec;
  status?: GitSyncStatus;
}
export interface GitSyncSpec {
  /**
   * The repository.
   */
  url: string;
  ref?: GitRef;
  /**
   * The folder to read. Default: the root.
   */
  path?: string;
  /**
   * How often to poll. Default: 1m.
   */
  interval?: string;
  /**
   * Delete objects that leave the repository. Default: true.
   */
  prune?: boolean;
  /**
   * How long a fetch may take. Default: 60s.
   */
  timeout?: string;
  secretRef?: SecretRef;
  /**
   * Apply only commits that one of the keys in this Secret has signed.
   */
  verify?: {
    secretRef: SecretRef;
  };
  /**
   * Decrypts the files that SOPS has encrypted.
   */
  decryption?: {
    secretRef: SecretRef;
  };
  /**
   * Puts every namespaced object there, as a kustomization's `namespace` does.
   */
  targetNamespace?: string;
  /**
   * GitSyncs that must be Ready at their current commit before this one begins on a new commit.
   *
   * @maxItems 100
   */
  dependsOn?: SyncDependency[];
  /**
   * `Ready` and the commit status also wait for the objects to be healthy.
   */
  wait?: boolean;
  /**
   * Lets a Git host start a pass through POST /hooks/git.
   */
  hook?: {
    secretRef: SecretRef;
  };
  /**
   * Who is told of each result.
   *
   * @maxItems 10
   */
  notify?:
    | []
    | [Receiver]
    | [Receiver, Receiver]
    | [Receiver, Receiver, Receiver]
    | [Receiver, Receiver, Receiver, Receiver]
    | [Receiver, Receiver, Receiver, Receiver, Receiver]
    | [Receiver, Receiver, Receiver, Receiver, Receiver, Receiver]
    | [Receiver, Receiver, Receiver, Receiver, Receiver, Receiver, Receiver]
    | [Receiver, Receiver, Receiver, Receiver, Receiver, Receiver, Receiver, Receiver]
    | [Receiver, Receiver, Receiver, Receiver, Receiver, Receiver, Receiver, Receiver, Receiver]
    | [Receiver, Receiver, Receiver, Receiver, Receiver, Receiver, Receiver, Receiver, Receiver, Receiver];
  pruneLimit?: PruneLimit;
  /**
   * Detect reports what differs, and writes nothing. Default: Apply.
   */
  mode?: 'Apply' | 'Detect';
  /**
   * Stops every write, drift repair included.
   */
  suspend?: boolean;
  /**
   * Why it is suspended.
   */
  suspendReason?: string;
  /**
   * Act as this service account. Required outside the agent's namespace.
   */
  serviceAccountName?: string;
  /**
   * What deleting this GitSync does to its objects. Default: Orphan.
   */
  deletionPolicy?: 'Orphan' | 'Delete';
}
/**
 * What to follow. Default: the remote's HEAD.
 */
export interface GitRef {
  /**
   * A branch or, failing that, a tag of this name.
   */
  branch?: string;
  tag?: string;
  commit?: string;
  /**
   * The highest tag in this range, such as `>=1.2.0 <2.0.0`.
   */
  semver?: string;
}
export interface SyncDependency {
  name: string;
  /**
   * Default: this GitSync's.
   */
  namespace?: string;
}
/**
 * One receiver.
 */
export interface Receiver {
  type: 'github' | 'gitlab' | 'slack' | 'webhook';
  /**
   * The URL of a webhook, or the API of a Git host. Default: the Secret's key `address`, or what follows from spec.url.
   */
  address?: string;
  secretRef?: SecretRef;
}
/**
 * Deletes are held when there are more than both of these.
 */
export interface PruneLimit {
  /**
   * Default: 10.
   */
  objects?: number;
  /**
   * Default: 20.
   */
  percent?: number;
}
export interface GitSyncStatus {
  observedGeneration?: number;
  conditions?: Condition[];
  /**
   * The last commit that was applied whole.
   */
  appliedRevision?: string;
  /**
   * The last commit that was fetched.
   */
  attemptedRevision?: string;
  /**
   * The value of annotation sluice.dev/requested-at that the last pass saw.
   */
  lastHandledRequest?: string;
  counts?: SyncCounts;
  /**
   * The last commits applied, newest first, each with its first 50 channel changes.
   */
  history?: HistoryEntry[];
  /**
   * In Detect mode, the first 100 steps that a pass in Apply mode would take. Deletes, holds, adoptions and replacements come first.
   */
  plan?: string[];
  held?: HeldDeletes;
}
/**
 * Objects of the last good commit.
 */
export interface SyncCounts {
  declared: number;
  failed: number;
  held: number;
  /**
   * In Detect mode, objects that a pass would change.
   */
  drifted?: number;
}
export interface HistoryEntry {
  revision: string;
  subject: string;
  appliedAt: string;
  changes: ChannelChange[];
}
export interface ChannelChange {
  module: string;
  /**
   * A mandatory version is channel `mandatory`.
   */
  channel: string;
  type: 'upgrade' | 'downgrade' | 'added' | 'removed';
  from?: string;
  to?: string;
}
/**
 * The deletes and adoptions that wait for `sluice approve`.
 */
export interface HeldDeletes {
  /**
   * Names exactly this set.
   */
  id: string;
  /**
   * How many of them are adoptions.
   */
  adoptions?: number;
  /**
   * The first 100, each with its reason.
   */
  objects: string[];
}
/**
 * One runtime cluster, and the modules that it should have.
 */
export interface Kyma {
  apiVersion: 'operator.kyma-project.io/v1beta2';
  kind: 'Kyma';
  metadata: ObjectMeta;
  spec?: KymaSpec;
  status?: KymaStatus;
}
export interface KymaSpec {
  /**
   * The channel of every module that names none.
   */
  channel: string;
  /**
   * Take upgrades that need downtime at once.
   */
  skipMaintenanceWindows?: boolean;
  modules?: ModuleEntry[];
}
export interface ModuleEntry {
  name: string;
  /**
   * Follow this channel instead of spec.channel.
   */
  channel?: string;
  /**
   * Pin the module to this version; it then follows no channel.
   */
  version?: string;
  /**
   * When false, Sluice lets go of the module and leaves it running.
   */
  managed?: boolean;
  /**
   * Whether the module's default resource is created and deleted with it.
   */
  customResourcePolicy?: 'CreateAndDelete' | 'Ignore';
  /**
   * Accepted for compatibility; unused.
   */
  controller?: string;
  /**
   * Accepted for compatibility; unused.
   */
  remoteModuleTemplateRef?: string;
}
export interface KymaStatus {
  state?: State;
  activeChannel?: string;
  conditions?: Condition[];
  lastOperation?: LastOperation;
  modules?: ModuleStatus[];
}
export interface LastOperation {
  operation: string;
  lastUpdateTime?: string;
}
export interface ModuleStatus {
  name: string;
  state: State;
  channel?: string;
  /**
   * The version that is set in the module's Manifest. While the runtime has another, condition `installed.sluice.dev/<module>` names that one.
   */
  version?: string;
  message?: string;
  /**
   * An upgrade waits for a maintenance window.
   */
  maintenance?: boolean;
  fqdn?: string;
  ocmComponentName?: string;
  manifest?: TrackedObject;
  template?: TrackedObject;
  resource?: TrackedObject;
}
export interface TrackedObject {
  apiVersion?: string;
  kind?: string;
  metadata?: {
    name?: string;
    namespace?: string;
    generation?: number;
  };
}
/**
 * One module on one runtime. The kyma controller writes it and the manifest controller installs it.
 */
export interface Manifest {
  apiVersion: 'operator.kyma-project.io/v1beta2';
  kind: 'Manifest';
  metadata: ObjectMeta;
  spec?: ManifestSpec;
  status?: ManifestStatus;
}
export interface ManifestSpec {
  version?: string;
  /**
   * False when the module goes into the agent's own cluster.
   */
  remote: boolean;
  install: {
    name: string;
    /**
     * Where the objects come from: `link`, and for a repo: link the payload's `digest`.
     */
    source: {
      [k: string]: unknown;
    };
  };
  manager?: Manager;
  /**
   * Whether the module's default resource is created and deleted with it.
   */
  customResourcePolicy?: 'CreateAndDelete' | 'Ignore';
  /**
   * The module's default resource.
   */
  resource?: {
    [k: string]: unknown;
  } | null;
  /**
   * Accepted for compatibility; unused.
   */
  localizedImages?: string[];
  /**
   * Accepted for compatibility; unused.
   */
  config?: {
    name?: string;
    ref?: string;
    repo?: string;
    type?: string;
    credSecretSelector?: LabelSelector;
  };
}
/**
 * The workload whose rollout decides whether the module is Ready.
 */
export interface Manager {
  group: string;
  version: string;
  kind: string;
  name: string;
  namespace?: string;
}
export interface ManifestStatus {
  state: State;
  conditions?: Condition[];
  lastOperation?: LastOperation;
  /**
   * Accepted for compatibility; the inventory is on the runtime.
   */
  synced?: {
    group: string;
    version: string;
    kind: string;
    namespace: string;
    name: string;
  }[];
}
/**
 * The fields of modulectl's module-config.yaml that sluice release reads.
 */
export interface ModuleConfig {
  /**
   * The OCM component. Its last part is the module's name.
   */
  name: string;
  version: string;
  /**
   * A URL, or a path from this file's folder.
   */
  manifest?: string;
  /**
   * A URL, or a path from this file's folder.
   */
  defaultCR?: string;
  repository?: string;
  documentation?: string;
  icons?: {
    name: string;
    link: string;
  }[];
  resources?: {
    name: string;
    link: string;
  }[];
  labels?: {
    [k: string]: string;
  };
  annotations?: {
    [k: string]: string;
  };
  manager?: Manager;
  associatedResources?: {
    group: string;
    version: string;
    kind: string;
  }[];
  requiresDowntime?: boolean;
  internal?: boolean;
  beta?: boolean;
}
/**
 * A release: which version of one module each channel gets.
 */
export interface ModuleReleaseMeta {
  apiVersion: 'operator.kyma-project.io/v1beta2';
  kind: 'ModuleReleaseMeta';
  metadata: ObjectMeta;
  spec?: ReleaseSpec;
}
export interface ReleaseSpec {
  moduleName: string;
  channels?: ChannelAssignment[];
  /**
   * The version that every Kyma gets, whatever its spec says.
   */
  mandatory?: {
    version: string;
  };
  kymaSelector?: LabelSelector;
  /**
   * The module's OCM component.
   */
  ocmComponentName?: string;
  /**
   * Accepted for compatibility; label the template instead.
   */
  beta?: boolean;
  /**
   * Accepted for compatibility; label the template instead.
   */
  internal?: boolean;
}
export interface ChannelAssignment {
  channel: string;
  version: string;
}
/**
 * One version of one module.
 */
export interface ModuleTemplate {
  apiVersion: 'operator.kyma-project.io/v1beta2';
  kind: 'ModuleTemplate';
  metadata: ObjectMeta;
  spec?: TemplateSpec;
}
export interface TemplateSpec {
  moduleName?: string;
  version?: string;
  /**
   * The older form: the channel that gets this template while the module has no release.
   */
  channel?: string;
  /**
   * The entry named rawManifest links to the objects to install. For a chart, the entries are helmChart, helmValues and helmOverrides.
   */
  resources?: {
    name: string;
    /**
     * An https:, http: or repo: link.
     */
    link: string;
  }[];
  manager?: Manager;
  /**
   * Upgrading to this version interrupts the module.
   */
  requiresDowntime?: boolean;
  /**
   * Accepted for compatibility; set spec.mandatory on the release instead.
   */
  mandatory?: boolean;
  /**
   * The module's default resource.
   */
  data?: {
    [k: string]: unknown;
  };
  /**
   * The OCM component descriptor.
   */
  descriptor?: {
    [k: string]: unknown;
  };
  /**
   * Kinds whose objects belong to the module's users.
   */
  associatedResources?: GroupVersionKind[];
  info?: {
    repository: string;
    documentation: string;
    icons?: {
      name: string;
      link: string;
    }[];
  };
  /**
   * Accepted for compatibility; unused.
   */
  customStateCheck?: {
    jsonPath: string;
    value: string;
    mappedState: State;
  }[];
}
export interface GroupVersionKind {
  group: string;
  version: string;
  kind: string;
}
/**
 * What every Kubernetes object in a config repo must have.
 */
export interface AnyObject {
  apiVersion: string;
  kind: string;
  metadata: ObjectMeta;
  [k: string]: unknown;
}
/**
 * The record of one run of one plan of an Extension. Sluice writes it.
 */
export interface PlanExecution {
  apiVersion: 'sluice.dev/v1alpha1';
  kind: 'PlanExecution';
  metadata: ObjectMeta;
  spec: PlanExecutionSpec;
  status?: PlanExecutionStatus;
}
export interface PlanExecutionSpec {
  extension: string;
  /**
   * Counts the Extension's runs, from 1.
   */
  sequence: number;
  /**
   * `deploy`, `upgrade`, `update`, or a parameter's trigger.
   */
  plan: string;
  bundle: BundleRef;
  /**
   * All of the Extension's parameters at the time.
   */
  parameters: {
    [k: string]: string;
  };
}
export interface PlanExecutionStatus {
  phase?: 'Running' | 'Succeeded' | 'Failed' | 'Superseded';
  message?: string;
  /**
   * The plan's own objects have all succeeded.
   */
  ran?: boolean;
  /**
   * The App has deployed this bundle with these parameters.
   */
  installed?: boolean;
  conditions?: Condition[];
}
/**
 * What `sluice validate -o json` and `sluice diff -o json` print.
 */
export interface Report {
  /**
   * The commit that was compared against; null for `validate`.
   */
  base: string | null;
  /**
   * The commit that was previewed; null for the working tree.
   */
  head: string | null;
  changes: ChannelChange[];
  objects: ObjectChange[];
  findings: Finding[];
  plan?: SyncPlan;
  impact: Impact[];
  /**
   * What runtimes will get. Those whose change is the same share an entry.
   */
  content: ContentEntry[];
  /**
   * Only for more than one `--path`: the report of each. The other lists then hold the entries of all.
   */
  paths?: {
    path: string;
    /**
     * Of this same schema.
     */
    report: {
      [k: string]: unknown;
    };
  }[];
}
export interface ObjectChange {
  action: 'create' | 'update' | 'delete';
  apiVersion: string;
  kind: string;
  /**
   * Absent for a cluster-scoped object.
   */
  namespace?: string;
  name: string;
  file: string;
}
export interface Finding {
  severity: 'error' | 'warning' | 'info';
  code: string;
  message: string;
  /**
   * From the root of the repository.
   */
  file?: string;
  line?: number;
}
/**
 * What sync would do to the cluster. Only with `--cluster`, for an account that may read the inventory.
 */
export interface SyncPlan {
  /**
   * The name of the GitSync, or of the inventory of `sluice sync`.
   */
  sync: string;
  /**
   * The commit that is in force in the cluster.
   */
  revision?: string;
  /**
   * The same as the `objects` of `sluice sync --dry-run -o json`.
   */
  steps: SyncStep[];
}
export interface SyncStep {
  action:
    | 'created'
    | 'updated'
    | 'repaired'
    | 'deleted'
    | 'adopt'
    | 'replaced'
    | 'released'
    | 'omitted'
    | 'held'
    | 'failed'
    | 'skipped'
    | 'waiting'
    | 'contested';
  apiVersion: string;
  kind: string;
  namespace?: string;
  name: string;
  message?: string;
  /**
   * The first 100 fields that change. Only numbers and truth values are given, since any text may be a secret.
   */
  fields?: StepField[];
}
export interface StepField {
  path: string;
  change: 'added' | 'changed' | 'removed';
  from?: number | boolean;
  to?: number | boolean;
}
export interface Impact {
  kind: string;
  namespace?: string;
  name: string;
  module: string;
  outcome: 'install' | 'upgrade' | 'downgrade' | 'reapply' | 'uninstall' | 'held' | 'waiting' | 'broken';
  from?: string;
  to?: string;
  reason: string;
}
export interface ContentEntry {
  /**
   * The module, or the package of an Extension.
   */
  module: string;
  /**
   * Absent for an install.
   */
  from?: string;
  /**
   * Absent for an uninstall.
   */
  to?: string;
  /**
   * Empty for a move of a channel that no known runtime makes, and for one that runtimes refuse.
   */
  kymas: string[];
  /**
   * Each as NAMESPACE/NAME.
   */
  extensions?: string[];
  /**
   * Why runtimes will apply none of this.
   */
  refusal?: string;
  images: ImageChange[];
  objects: ContentObject[];
  /**
   * What leaves the module, and stays on the runtime.
   */
  left?: LeftObject[];
}
export interface ImageChange {
  from?: string;
  to?: string;
}
export interface ContentObject {
  action: 'create' | 'update' | 'delete';
  apiVersion: string;
  kind: string;
  namespace?: string;
  name: string;
  /**
   * That it is a hook, is replaced, or is deleted only on a condition.
   */
  note?: string;
}
export interface LeftObject {
  apiVersion: string;
  kind: string;
  namespace?: string;
  name: string;
  note: string;
}
/**
 * How carefully a channel change reaches the fleet.
 */
export interface RolloutPolicy {
  apiVersion: 'sluice.dev/v1alpha1';
  kind: 'RolloutPolicy';
  metadata: ObjectMeta;
  spec?: RolloutPolicySpec;
}
export interface RolloutPolicySpec {
  /**
   * Default: all.
   */
  modules?: string[];
  /**
   * Default: all. A mandatory version is channel `mandatory`.
   */
  channels?: string[];
  /**
   * Whoever is left is the last wave.
   *
   * @maxItems 50
   */
  waves?: Wave[];
  /**
   * How many Kymas may be upgrading at once. Default and most: 500.
   */
  maxInFlight?: number;
  /**
   * How many may fail: a number, or a percentage of the open waves. Default: 0.
   */
  maxFailures?: number | string;
  /**
   * How long one may take to become Ready. Default: 10m.
   */
  progressDeadline?: string;
  /**
   * Default: Halt.
   */
  onFailure?: 'Halt' | 'Rollback';
  /**
   * A freeze: nobody is admitted.
   */
  paused?: boolean;
  /**
   * Metrics that a runtime must keep within bounds, from its move to the end of the soak.
   *
   * @maxItems 8
   */
  checks?:
    | []
    | [Check]
    | [Check, Check]
    | [Check, Check, Check]
    | [Check, Check, Check, Check]
    | [Check, Check, Check, Check, Check]
    | [Check, Check, Check, Check, Check, Check]
    | [Check, Check, Check, Check, Check, Check, Check]
    | [Check, Check, Check, Check, Check, Check, Check, Check];
}
export interface Wave {
  selector?: LabelSelector;
  /**
   * Cumulative, by a stable hash of the Kyma's name.
   */
  percent?: number;
  /**
   * How long the wave must stay healthy before the next.
   */
  soak?: string;
  /**
   * How many members must be found healthy after the soak: a number, or a percentage of those that can be reached. Default: 1.
   */
  minReady?: number | string;
  /**
   * How many of this wave may fail, in place of the policy's budget: a number or a percentage.
   */
  maxFailures?: number | string;
  /**
   * The wave opens only after `sluice rollout approve`.
   */
  approval?: boolean;
}
export interface Check {
  name: string;
  prometheus: PrometheusQuery;
  /**
   * A higher reading is bad.
   */
  max?: number;
  /**
   * A lower reading is bad.
   */
  min?: number;
  /**
   * A reading above this many times the median of the runtimes that have not moved is bad.
   */
  maxOverBaseline?: number;
  /**
   * Between two queries. Default: 1m.
   */
  interval?: string;
  /**
   * How many bad readings in a row fail a runtime. Default: 1.
   */
  failureLimit?: number;
}
export interface PrometheusQuery {
  /**
   * The URL below which `/api/v1/query` is.
   */
  address: string;
  /**
   * PromQL, in which `${module}`, `${channel}` and `${version}` are filled in.
   */
  query: string;
  /**
   * The label that holds the Kyma's name. Without it, the query gives one number for all that have moved.
   */
  runtimeLabel?: string;
  secretRef?: SecretRef;
}
/**
 * The record of one channel's move to one version. The agent writes it, and `sluice rollout` steers it.
 */
export interface Rollout {
  apiVersion: 'sluice.dev/v1alpha1';
  kind: 'Rollout';
  metadata: ObjectMeta;
  spec: RolloutSpec;
  status?: RolloutStatus;
}
export interface RolloutSpec {
  module: string;
  channel: string;
  /**
   * The target.
   */
  version: string;
  /**
   * What a new Kyma gets until the target is proven, and where a rollback leads if nothing better is known.
   */
  lastGoodVersion?: string;
  paused?: boolean;
  /**
   * Roll back.
   */
  aborted?: boolean;
  /**
   * Skip waves and soak.
   */
  expedited?: boolean;
  /**
   * Raising it lets a halted or rolled back rollout go on.
   */
  resumes?: number;
  /**
   * Names this move. The Manifests that it moves carry it.
   */
  id: string;
  /**
   * Earlier targets that never completed, and that nobody is rolled back to.
   */
  unprovenVersions?: string[];
  /**
   * Earlier targets that were halted or rolled back.
   */
  failedVersions?: string[];
  /**
   * The `status.approvalRequest` that a person has approved.
   */
  approved?: string;
  /**
   * The last things that people did with `sluice rollout`.
   *
   * @maxItems 30
   */
  actions?: RolloutAction[];
}
export interface RolloutAction {
  id?: string;
  action: 'approve' | 'pause' | 'resume' | 'expedite' | 'abort';
  at: string;
  /**
   * The user, as the API server names them.
   */
  by?: string;
  reason?: string;
  /**
   * The wave that was approved.
   */
  wave?: number;
}
export interface RolloutStatus {
  observedGeneration?: number;
  conditions?: Condition[];
  /**
   * The target that this status is about.
   */
  version?: string;
  phase?: 'Progressing' | 'Paused' | 'Halted' | 'RollingBack' | 'RolledBack' | 'Completed';
  /**
   * Why it stopped.
   */
  cause?: string;
  /**
   * The current wave, from 1. It is open unless there is an `approvalRequest`.
   */
  wave?: number;
  waveSizes?: number[];
  soakUntil?: string;
  resumes?: number;
  /**
   * Kymas whose failure a resume has accepted. They are no witnesses.
   */
  forgiven?: string[];
  /**
   * Kymas that may move or are under way.
   */
  admitted?: Admission[];
  counts?: RolloutCounts;
  /**
   * The `spec.id` that this status is about.
   */
  id?: string;
  policy?: KeptPolicy;
  /**
   * When the soak of the open wave began.
   */
  soakSince?: string;
  /**
   * Asks for the check after the soak. A Manifest answers by repeating it in condition `Checked`.
   */
  checkAfter?: string;
  /**
   * Kymas that are checked often during the soak, or have yet to answer the check after it.
   */
  watched?: string[];
  /**
   * The most Kymas of the open wave that have had the target at once. The wave needs its witnesses even if they leave.
   */
  reached?: number;
  /**
   * Whether a wave has had its witnesses.
   */
  witnessed?: boolean;
  /**
   * The evidence that is missing.
   */
  waitsFor?: string;
  /**
   * The Kymas that may get the values that their changed labels select, and those that soak with them.
   */
  reapplying?: Reapplication[];
  /**
   * The latest reading of each check on the Kymas in `reapplying`.
   */
  reapplyingChecks?: CheckStatus[];
  /**
   * The Kyma that stands in for an empty first wave.
   */
  borrowed?: string;
  /**
   * The failures that count against the release.
   */
  failures?: RolloutFailure[];
  /**
   * When the rollback began.
   */
  rollbackSince?: string;
  /**
   * The first 100 Kymas that a rollback has not brought back to health by the deadline.
   */
  stranded?: string[];
  kymaSelector?: LabelSelector;
  /**
   * Kymas that lack the mandatory module wait for their wave.
   */
  fromNothing?: boolean;
  /**
   * When an agent last ran, while a deadline does. The time from then to the next start is excused.
   */
  observedAt?: string;
  /**
   * The current wave waits until `spec.approved` repeats this.
   */
  approvalRequest?: string;
  /**
   * The last wave that an approval has opened.
   */
  approvedWave?: number;
  /**
   * The waves that have had their witnesses.
   */
  passedWaves?: number[];
  /**
   * The latest reading of each of the policy's checks.
   */
  checks?: CheckStatus[];
}
export interface Admission {
  name: string;
  /**
   * When its progressDeadline began.
   */
  since?: string;
  /**
   * When its deadline passed. It fails unless the next check finds it healthy.
   */
  overdueSince?: string;
  /**
   * Since when no agent has taken it up. Its deadline begins when one does.
   */
  unattendedSince?: string;
}
export interface RolloutCounts {
  total: number;
  done: number;
  inFlight: number;
  waiting: number;
  failed: number;
  skipped: number;
  /**
   * Those that a rollback has not brought back to health by the deadline.
   */
  stranded?: number;
}
/**
 * The last policy that covered it, which it keeps until it completes.
 */
export interface KeptPolicy {
  name: string;
  spec: RolloutPolicySpec;
}
export interface Reapplication {
  name: string;
  /**
   * Its module was not healthy before.
   */
  wasUnhealthy?: boolean;
  /**
   * The hash of the values that it is healthy with.
   */
  values?: string;
  /**
   * When it was first seen healthy with them.
   */
  healthySince?: string;
  /**
   * It counts as a canary, since a Kyma that had the values left before it had soaked.
   */
  isStandIn?: boolean;
  /**
   * It has given up its place, and holds up only later waves.
   */
  isSoaking?: boolean;
}
export interface CheckStatus {
  name: string;
  /**
   * A hash of the query.
   */
  query: string;
  /**
   * When the reading was taken.
   */
  at?: string;
  /**
   * When the query last failed.
   */
  failedAt?: string;
  state: 'Pending' | 'Good' | 'Bad' | 'NoData';
  message: string;
  /**
   * The baseline before the first move.
   */
  baseline?: number;
  /**
   * By Kyma, how many bad readings it has had in a row.
   */
  badReadings?: {
    [k: string]: number;
  };
  /**
   * Kymas that were out of bounds before their move, and have had no good reading since.
   */
  excused?: string[];
  /**
   * Kymas that an unproven version left out of bounds. They hold their wave up until they have a good reading.
   */
  recovering?: string[];
}
export interface RolloutFailure {
  name: string;
  wave: number;
  message?: string;
}
