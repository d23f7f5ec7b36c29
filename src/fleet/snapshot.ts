import type { ConfigMap, Kind } from '../api/builtin.ts';
import { CONFIG_MAP } from '../api/builtin.ts';
import {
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
import type { KubeObject } from '../api/object.ts';
import { redact } from '../base/redact.ts';
import { emptySnapshot, type Snapshot, type UnreadableKind } from '../explain/snapshot.ts';
import type { Cluster } from '../kube/cluster.ts';
import { ApiError, hasCode, UnknownKindError } from '../kube/errors.ts';
import { LEASE } from '../kube/lease.ts';
import { asChosen } from '../release/choice.ts';
import { WINDOWS_CONFIG_MAPS } from '../release/pacing.ts';

export type SnapshotList = Exclude<keyof Snapshot, 'namespace' | 'gaps'>;

/** The kind of each list in a snapshot. */
export const SNAPSHOT_KINDS: { [List in SnapshotList]: Kind<Snapshot[List][number]> } = {
  gitSyncs: GIT_SYNC,
  releases: RELEASE,
  templates: TEMPLATE,
  kymas: KYMA,
  rollouts: ROLLOUT,
  policies: ROLLOUT_POLICY,
  extensions: EXTENSION,
  catalogs: CATALOG,
  conversions: CONVERSION,
  leases: LEASE,
};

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
  lists = Object.keys(SNAPSHOT_KINDS) as SnapshotList[],
): Promise<Snapshot> {
  const snapshot = emptySnapshot(namespace);
  await Promise.all(
    lists.map(async (list) => {
      const kind: Kind<KubeObject> = SNAPSHOT_KINDS[list];
      const objects = await ifReadable(snapshot.gaps, kind, cluster.list(kind, { namespace }));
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
