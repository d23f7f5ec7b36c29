import { CONFIG_MAP } from '../api/builtin.ts';
import { APP, EXTENSION, GIT_SYNC, KYMA, MANIFEST, PLAN_EXECUTION } from '../api/kinds.ts';
import { LABEL } from '../api/names.ts';
import type { KubeObject } from '../api/object.ts';
import { explainExtension } from '../explain/explain-extension.ts';
import { explainKyma } from '../explain/explain-kyma.ts';
import { explanationText } from '../explain/explanation-text.ts';
import { overviewOf } from '../explain/overview.ts';
import { overviewText } from '../explain/overview-text.ts';
import type { Snapshot } from '../explain/snapshot.ts';
import type { Explanation } from '../explain/steps.ts';
import { syncRefOf } from '../explain/sync-steps.ts';
import { readHistory } from '../extensions/runs.ts';
import { ifReadable, readSnapshot, readWindows, type SnapshotList } from '../fleet/snapshot.ts';
import type { Cluster } from '../kube/cluster.ts';
import { withCluster } from '../kube/with-cluster.ts';
import { colors, print, printJson } from '../process/output.ts';
import { asChosen } from '../release/choice.ts';
import { clusterFlags } from './cluster-flags.ts';
import type { GlobalFlags } from './flags.ts';
import { throwMissing } from './missing.ts';

async function snapshotFor(cluster: Cluster, flags: GlobalFlags, lists?: SnapshotList[]): Promise<Snapshot> {
  return { ...(await readSnapshot(cluster, flags.namespace, lists)), clusterFlags: clusterFlags(flags) };
}

/**
 * The time of this call, by the cluster's clock, which is known once the cluster has answered. Call before the reads, or
 * a slow list of Kymas would make a Lease that was read early look expired.
 */
function startTime({ transport }: Cluster): () => number {
  const now = Date.now();
  return () => now + transport.skewMs;
}

export async function statusCommand(flags: GlobalFlags): Promise<number> {
  const overview = await withCluster(flags, async (cluster) => {
    const now = startTime(cluster);
    return overviewOf(await snapshotFor(cluster, flags), now());
  });
  if (flags.output === 'json') printJson(overview);
  else print(overviewText(overview, colors));
  return 0;
}

interface ExplainFlags extends GlobalFlags {
  module?: string;
}

/** Adds the GitSyncs of other namespaces that have applied these objects. */
async function addSyncsOf(cluster: Cluster, snapshot: Snapshot, objects: KubeObject[]): Promise<void> {
  for (const namespace of new Set(objects.flatMap((object) => syncRefOf(object)?.namespace ?? [])))
    if (namespace !== snapshot.namespace)
      snapshot.gitSyncs.push(
        ...((await ifReadable(snapshot.gaps, GIT_SYNC, cluster.list(GIT_SYNC, { namespace }))) ?? []),
      );
}

async function ofKyma(cluster: Cluster, flags: ExplainFlags, name: string, now: () => number): Promise<Explanation> {
  const { namespace, module } = flags;
  const kyma = asChosen((await cluster.get({ ...KYMA, namespace, name })) ?? throwMissing(KYMA, namespace, name));
  const snapshot = await snapshotFor(cluster, flags, [
    'gitSyncs',
    'releases',
    'templates',
    'rollouts',
    'policies',
    'leases',
  ]);
  const [manifests = [], windows] = await Promise.all([
    ifReadable(
      snapshot.gaps,
      MANIFEST,
      cluster.list(MANIFEST, { namespace, labelSelector: `${LABEL.kymaName}=${name}` }),
    ),
    ifReadable(snapshot.gaps, CONFIG_MAP, readWindows(cluster, namespace)),
    addSyncsOf(cluster, snapshot, [kyma, ...snapshot.releases]),
  ]);
  return explainKyma({ snapshot, kyma, manifests, windows }, now(), module);
}

async function ofExtension(
  cluster: Cluster,
  flags: ExplainFlags,
  name: string,
  now: () => number,
): Promise<Explanation> {
  const { namespace } = flags;
  const extension = (await cluster.get({ ...EXTENSION, namespace, name })) ?? throwMissing(EXTENSION, namespace, name);
  const snapshot = await snapshotFor(cluster, flags, ['gitSyncs', 'catalogs', 'leases']);
  const [executions = [], app] = await Promise.all([
    ifReadable(snapshot.gaps, PLAN_EXECUTION, readHistory(cluster, namespace, name)),
    ifReadable(snapshot.gaps, APP, cluster.get({ ...APP, namespace, name })),
    addSyncsOf(cluster, snapshot, [extension, ...snapshot.catalogs]),
  ]);
  return explainExtension({ snapshot, extension, executions: [...executions], app }, now());
}

export async function explainCommand(flags: ExplainFlags, target: string): Promise<number> {
  const [, kind, name] = /^(kyma|extension)s?\/([^/]+)$/i.exec(target.trim()) ?? [];
  if (!kind || !name) throw new Error(`cannot explain "${target}": write kyma/NAME or extension/NAME`);
  const isKyma = kind.toLowerCase() === 'kyma';
  if (!isKyma && flags.module !== undefined) throw new Error('--module is for a Kyma: an Extension has one package');
  const explanation = await withCluster(flags, (cluster) =>
    (isKyma ? ofKyma : ofExtension)(cluster, flags, name, startTime(cluster)),
  );
  if (flags.output === 'json') printJson(explanation);
  else print(explanationText(explanation, colors));
  return 0;
}
