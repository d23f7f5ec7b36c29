import type { ConfigMap, Kind } from '../api/builtin.ts';
import { CONFIG_MAP } from '../api/builtin.ts';
import {
  APP,
  CATALOG,
  CONVERSION,
  EXTENSION,
  GIT_SYNC,
  KYMA,
  RELEASE,
  ROLLOUT,
  ROLLOUT_POLICY,
  TEMPLATE,
} from '../api/kinds.ts';
import { AGENT_MARKER } from '../api/names.ts';
import type { KubeObject } from '../api/object.ts';
import { redact } from '../base/redact.ts';
import { emptySnapshot, type Snapshot, type UnreadableKind } from '../explain/snapshot.ts';
import type { Cluster, Scope } from '../kube/cluster.ts';
import { ApiError, hasCode, UnknownKindError } from '../kube/errors.ts';
import { LEASE } from '../kube/lease.ts';
import { asChosen } from '../release/choice.ts';
import { WINDOWS_CONFIG_MAPS } from '../release/pacing.ts';

export type SnapshotList = Exclude<keyof Snapshot, 'namespace' | 'clusterFlags' | 'gaps'>;

/** Where a list of a snapshot comes from. With `beyond`, it is read across namespaces, in that scope. */
export interface ListSource<T extends KubeObject = KubeObject> {
  kind: Kind<T>;
  beyond?: Scope;
}

export function snapshotSources(namespace: string): { [List in SnapshotList]: ListSource<Snapshot[List][number]> } {
  const beyond = { fieldSelector: `metadata.namespace!=${namespace}` };
  return {
    gitSyncs: { kind: GIT_SYNC },
    releases: { kind: RELEASE },
    templates: { kind: TEMPLATE },
    kymas: { kind: KYMA },
    rollouts: { kind: ROLLOUT },
    policies: { kind: ROLLOUT_POLICY },
    extensions: { kind: EXTENSION },
    apps: { kind: APP },
    catalogs: { kind: CATALOG },
    conversions: { kind: CONVERSION },
    leases: { kind: LEASE },
    otherGitSyncs: { kind: GIT_SYNC, beyond },
    otherExtensions: { kind: EXTENSION, beyond },
    otherApps: { kind: APP, beyond },
    agentMarkers: { kind: CONFIG_MAP, beyond: { fieldSelector: `metadata.name=${AGENT_MARKER}`, metadataOnly: true } },
  };
}

/** Classifies a failed read of one kind. Throws if the cluster is unreachable or refuses the credentials. */
export function unreadableKind(kind: string, error: unknown): UnreadableKind {
  if (error instanceof UnknownKindError || hasCode(error, 404))
    return { kind, reason: 'NotInstalled', message: 'the CRD is not installed' };
  if (hasCode(error, 403)) return { kind, reason: 'Forbidden', message: 'this account lacks the right' };
  if (error instanceof ApiError && error.code !== 401)
    return { kind, reason: 'Failed', message: redact(error.message) };
  throw error;
}

/** The result of `reading`. If the kind is unreadable, it is added to `gaps` and the result is undefined. */
export function ifReadable<T>(
  gaps: UnreadableKind[],
  { kind }: { kind: string },
  reading: Promise<T>,
): Promise<T | undefined> {
  return reading.catch((error: unknown) => void gaps.push(unreadableKind(kind, error)));
}

/** Reads these lists, and leaves the others empty. */
export async function readSnapshot(
  cluster: Cluster,
  namespace: string,
  lists = Object.keys(snapshotSources(namespace)) as SnapshotList[],
): Promise<Snapshot> {
  const snapshot = emptySnapshot(namespace);
  await Promise.all(
    lists.map(async (list) => {
      const { kind, beyond }: ListSource = snapshotSources(namespace)[list];
      const gaps: UnreadableKind[] = [];
      const objects = await ifReadable(gaps, kind, cluster.list(kind, beyond ?? { namespace }));
      snapshot.gaps.push(...gaps.map((gap): UnreadableKind => (beyond ? { ...gap, otherNamespaces: true } : gap)));
      Object.assign(snapshot, { [list]: objects ?? [] });
    }),
  );
  snapshot.kymas = snapshot.kymas.map(asChosen);
  snapshot.gaps.sort((a, b) => (a.kind < b.kind ? -1 : 1));
  return snapshot;
}

export async function readWindows(cluster: Cluster, namespace: string): Promise<ConfigMap | undefined> {
  for (const name of WINDOWS_CONFIG_MAPS) {
    const found = await cluster.get({ ...CONFIG_MAP, namespace, name });
    if (found) return found;
  }
  return undefined;
}
