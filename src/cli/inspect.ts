import { CONFIG_MAP } from '../api/builtin.ts';
import { APP, EXTENSION, GIT_SYNC, KYMA, MANIFEST, PLAN_EXECUTION } from '../api/kinds.ts';
import { LABEL } from '../api/names.ts';
import type { KubeObject, TypeMeta } from '../api/object.ts';
import { count } from '../base/text.ts';
import { explainExtension } from '../explain/explain-extension.ts';
import { explainKyma } from '../explain/explain-kyma.ts';
import { explanationText } from '../explain/explanation-text.ts';
import { historyLines } from '../explain/history-text.ts';
import type { InstallationQuery } from '../explain/installations.ts';
import { listingLines } from '../explain/installations-text.ts';
import { moveLines } from '../explain/moves-text.ts';
import { overviewOf } from '../explain/overview.ts';
import { overviewText } from '../explain/overview-text.ts';
import type { Snapshot } from '../explain/snapshot.ts';
import type { Explanation } from '../explain/steps.ts';
import { syncRefOf } from '../explain/sync-steps.ts';
import { readHistory } from '../extensions/runs.ts';
import { listFleet } from '../fleet/export.ts';
import { listInstallations } from '../fleet/installations.ts';
import { ifReadable, readSnapshot, readWindows, type SnapshotList } from '../fleet/snapshot.ts';
import type { Cluster } from '../kube/cluster.ts';
import { withCluster } from '../kube/with-cluster.ts';
import { exportText } from '../preview/fleet-export.ts';
import { colors, print, printJson, progress } from '../process/output.ts';
import { asChosen } from '../release/choice.ts';
import { isOurs } from '../release/management.ts';
import { movesOf } from '../release/moves.ts';
import { clusterFlags } from './cluster-flags.ts';
import type { GlobalFlags } from './flags.ts';

async function snapshotFor(cluster: Cluster, flags: GlobalFlags, lists?: SnapshotList[]): Promise<Snapshot> {
  return { ...(await readSnapshot(cluster, flags.namespace, lists)), clusterFlags: clusterFlags(flags) };
}

export async function statusCommand(flags: GlobalFlags): Promise<number> {
  // Taken before the reads, or a slow list of Kymas would make a Lease that was read early look expired.
  const now = Date.now();
  const overview = overviewOf(await withCluster(flags, (cluster) => snapshotFor(cluster, flags)), now);
  if (flags.output === 'json') printJson(overview);
  else print(overviewText(overview, colors));
  return 0;
}

interface ExplainFlags extends GlobalFlags {
  module?: string;
}

function throwMissing({ kind }: TypeMeta, namespace: string, name: string): never {
  throw new Error(`there is no ${kind} ${name} in namespace ${namespace}: name another with --namespace`);
}

/** Adds the GitSyncs of other namespaces that have applied these objects. */
async function addSyncsOf(cluster: Cluster, snapshot: Snapshot, objects: KubeObject[]): Promise<void> {
  for (const namespace of new Set(objects.flatMap((object) => syncRefOf(object)?.namespace ?? [])))
    if (namespace !== snapshot.namespace)
      snapshot.gitSyncs.push(
        ...((await ifReadable(snapshot.gaps, GIT_SYNC, cluster.list(GIT_SYNC, { namespace }))) ?? []),
      );
}

async function ofKyma(cluster: Cluster, flags: ExplainFlags, name: string, now: number): Promise<Explanation> {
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
  return explainKyma({ snapshot, kyma, manifests, windows }, now, module);
}

async function ofExtension(cluster: Cluster, flags: ExplainFlags, name: string, now: number): Promise<Explanation> {
  const { namespace } = flags;
  const extension = (await cluster.get({ ...EXTENSION, namespace, name })) ?? throwMissing(EXTENSION, namespace, name);
  const snapshot = await snapshotFor(cluster, flags, ['gitSyncs', 'catalogs', 'leases']);
  const [executions = [], app] = await Promise.all([
    ifReadable(snapshot.gaps, PLAN_EXECUTION, readHistory(cluster, namespace, name)),
    ifReadable(snapshot.gaps, APP, cluster.get({ ...APP, namespace, name })),
    addSyncsOf(cluster, snapshot, [extension, ...snapshot.catalogs]),
  ]);
  return explainExtension({ snapshot, extension, executions: [...executions], app }, now);
}

export async function explainCommand(flags: ExplainFlags, target: string): Promise<number> {
  const [, kind, name] = /^(kyma|extension)s?\/([^/]+)$/i.exec(target.trim()) ?? [];
  if (!kind || !name) throw new Error(`cannot explain "${target}": write kyma/NAME or extension/NAME`);
  const isKyma = kind.toLowerCase() === 'kyma';
  if (!isKyma && flags.module !== undefined) throw new Error('--module is for a Kyma: an Extension has one package');
  const explanation = await withCluster(flags, (cluster) =>
    (isKyma ? ofKyma : ofExtension)(cluster, flags, name, Date.now()),
  );
  if (flags.output === 'json') printJson(explanation);
  else print(explanationText(explanation, colors));
  return 0;
}

async function printMoves(flags: GlobalFlags, name: string): Promise<void> {
  const { namespace } = flags;
  const found = await withCluster(flags, (cluster) => cluster.get({ ...KYMA, namespace, name }));
  const kyma = found ?? throwMissing(KYMA, namespace, name);
  const moves = movesOf(kyma);
  const why = isOurs(kyma) ? '' : ': Sluice does not manage this Kyma';
  if (flags.output === 'json') printJson(moves);
  else print(moves.length > 0 ? moveLines(moves).join('\n') : `No move is on record${why}.`);
}

async function printPlans(flags: GlobalFlags, name: string): Promise<void> {
  const { namespace } = flags;
  const history = await withCluster(flags, async (cluster) => {
    if (await cluster.getMetadata({ ...EXTENSION, namespace, name })) return readHistory(cluster, namespace, name);
    return throwMissing(EXTENSION, namespace, name);
  });
  if (flags.output === 'json')
    printJson(
      history.map(({ metadata, spec, status }) => ({
        name: metadata.name,
        started: metadata.creationTimestamp,
        ...spec,
        ...status,
      })),
    );
  else print(history.length > 0 ? historyLines(history).join('\n') : 'No plan has run yet.');
}

export async function historyCommand(flags: GlobalFlags, target: string): Promise<number> {
  const [, kind = 'extension', name] = /^(?:(kyma|extension)s?\/)?([^/]+)$/i.exec(target.trim()) ?? [];
  if (!name) throw new Error(`"${target}" has no history: write kyma/NAME or extension/NAME`);
  await (kind.toLowerCase() === 'kyma' ? printMoves : printPlans)(flags, name);
  return 0;
}

export async function listFleetCommand(
  flags: GlobalFlags & InstallationQuery & { selector?: string },
): Promise<number> {
  const { namespace, selector } = flags;
  const listing = await withCluster(flags, (cluster) => listInstallations(cluster, flags));
  // An empty answer from a mistyped namespace would read as an all-clear.
  if (listing.kymas === 0)
    throw new Error(`there is no Kyma ${selector ? `with ${selector} ` : ''}in namespace ${namespace}`);
  if (flags.output === 'json') printJson(listing);
  else print(listingLines(listing, flags.module).join('\n'));
  return 0;
}

export async function exportFleetCommand(flags: GlobalFlags): Promise<number> {
  const fleet = await withCluster(flags, listFleet);
  print(exportText(fleet));
  const { kymas, extensions, omission } = fleet;
  const further = extensions.length > 0 ? ` and ${count(extensions.length, 'Extension')}` : '';
  progress(`Exported ${count(kymas.length, 'Kyma')}${further}${omission ? `; ${omission}` : ''}.`);
  return 0;
}
