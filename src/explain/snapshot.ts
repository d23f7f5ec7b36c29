import type { Lease } from '../api/builtin.ts';
import type {
  App,
  Catalog,
  Conversion,
  Extension,
  GitSync,
  Kyma,
  ModuleReleaseMeta,
  ModuleTemplate,
  Rollout,
  RolloutPolicy,
} from '../api/generated/types.ts';
import type { KubeObject } from '../api/object.ts';

/** A kind that could not be read, so that its empty list is not mistaken for no objects. */
export interface UnreadableKind {
  kind: string;
  reason: 'NotInstalled' | 'Forbidden' | 'Failed';
  message: string;
  /** Only the objects of other namespaces could not be read. */
  otherNamespaces?: true;
}

/** The objects of one namespace, and those beyond it that its agent may serve. Manifests are too many to be in it. */
export interface Snapshot {
  namespace: string;
  /** The flags with which the viewer has named the cluster. Each suggested command repeats them. */
  clusterFlags?: string;
  gitSyncs: GitSync[];
  releases: ModuleReleaseMeta[];
  templates: ModuleTemplate[];
  kymas: Kyma[];
  rollouts: Rollout[];
  policies: RolloutPolicy[];
  extensions: Extension[];
  apps: App[];
  catalogs: Catalog[];
  conversions: Conversion[];
  leases: Lease[];
  otherGitSyncs: GitSync[];
  otherExtensions: Extension[];
  otherApps: App[];
  /** The ConfigMaps that mark each namespace with an agent of its own. */
  agentMarkers: KubeObject[];
  gaps: UnreadableKind[];
}

export function emptySnapshot(namespace: string): Snapshot {
  return {
    namespace,
    gitSyncs: [],
    releases: [],
    templates: [],
    kymas: [],
    rollouts: [],
    policies: [],
    extensions: [],
    apps: [],
    catalogs: [],
    conversions: [],
    leases: [],
    otherGitSyncs: [],
    otherExtensions: [],
    otherApps: [],
    agentMarkers: [],
    gaps: [],
  };
}

/** Whether objects of a kind may exist though none was read. */
export function isHidden({ gaps }: Snapshot, kind: string): boolean {
  return gaps.some((gap) => gap.kind === kind && gap.reason !== 'NotInstalled');
}
