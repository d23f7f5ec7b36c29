import { isDeepStrictEqual } from 'node:util';
import { CONFIG_MAP, CRD, sameKind, serviceAccountUser } from '../../api/builtin.ts';
import type { GitSync } from '../../api/generated/types.ts';
import { GIT_SYNC } from '../../api/kinds.ts';
import { ANNOTATION } from '../../api/names.ts';
import { describe, idOf } from '../../api/object.ts';
import { systemClock } from '../../base/clock.ts';
import { groupBy } from '../../base/collections.ts';
import { messageOf } from '../../base/text.ts';
import { isError } from '../../checks/findings.ts';
import { notChecked, type Raised, raise } from '../../checks/raised.ts';
import { type Declared, type DeclaredObject, declarationOf } from '../../config/declared.ts';
import { type Deployed, deploy } from '../../deploy/deploy.ts';
import { Inventory } from '../../deploy/inventory.ts';
import { desiredOf, inParallel, resultsOf } from '../../deploy/model.ts';
import type { Cluster } from '../../kube/cluster.ts';
import { hasCode, ignoring } from '../../kube/errors.ts';
import { heldFinding } from '../../preview/held.ts';
import type { Outside } from '../../preview/report.ts';
import { DEFAULT_SYNC, following } from '../../preview/which-sync.ts';
import { targetIn } from '../../records/target.ts';
import { hasCommit } from '../../sources/git/local.ts';
import type { Siblings } from '../claims.ts';
import { siblingClaims } from '../claims.ts';
import { withWebhooks } from '../converted-crds.ts';
import { DesiredState, unlessSealed } from '../desired.ts';
import { originOf, repositoryOf } from '../origin.ts';
import { recordIn } from '../record.ts';
import { isHeldAdoption, stepsOf, untriedFindings } from '../results.ts';
import { ownerOf, Syncer } from '../syncer.ts';
import { onceMerged, type ProposedChange } from './change.ts';

export interface SyncFlags {
  namespace: string;
  name?: string;
}

/** The sync that would apply a change, with its inventory loaded. `gitSync` is absent if only `sluice sync` runs it. */
interface FoundSync {
  name: string;
  gitSync?: GitSync;
  syncer: Syncer;
}

/** GitSyncs of different repositories can have the same path, and only their commits tell which follows this one. */
async function nameFor(syncs: GitSync[], { repo, head }: ProposedChange): Promise<string> {
  const candidates = following(syncs, head.path);
  for (const { metadata, status } of candidates)
    if (await hasCommit(repo.folder, status?.appliedRevision ?? status?.attemptedRevision)) return metadata.name;
  return candidates[0]?.metadata.name ?? DEFAULT_SYNC;
}

/** It fails with 403 for an account that may not read the GitSync or its inventory. */
async function findSync(
  cluster: Cluster,
  { namespace, name: given }: SyncFlags,
  change: ProposedChange,
): Promise<FoundSync> {
  const syncs = (await cluster.discovery.find(GIT_SYNC)) ? await cluster.list(GIT_SYNC, { namespace }) : [];
  const name = given ?? (await nameFor(syncs, change));
  const gitSync = syncs.find(({ metadata }) => metadata.name === name);
  async function open(home: string): Promise<Syncer> {
    const syncer = new Syncer({ cluster, namespace: home, clock: systemClock }, namespace, name);
    await syncer.open();
    return syncer;
  }
  const syncer = await open(namespace);
  if (syncer.inventory.exists || !gitSync?.spec.serviceAccountName) return { name, gitSync, syncer };
  // The agent keeps every inventory in its own namespace, which need not be the GitSync's.
  const scope = { fieldSelector: `metadata.name=${syncer.inventory.name}`, metadataOnly: true };
  const home = (await cluster.list(CONFIG_MAP, scope))[0]?.metadata.namespace;
  return { name, gitSync, syncer: home ? await open(home) : syncer };
}

/** Only the failure of an object that the change touches is an error. `account` is the service account that was acted as. */
function failureFindings(
  { results, untried }: Deployed,
  declared: Declared,
  changed: DeclaredObject[],
  account?: string,
): Raised[] {
  const touched = new Set(changed.map(({ id }) => id));
  const failures = [
    ...resultsOf(results, 'failed').map(({ ref, code, message }) => ({
      ref,
      message: `${code ? 'the cluster rejects' : 'sync fails on'} ${describe(ref)}: ${message}`,
    })),
    ...(account ? untried : []).map((ref) => ({
      ref,
      message: `the cluster rejects ${describe(ref)}: service account ${account} may not apply it`,
    })),
  ];
  return failures.map(({ ref, message }) => {
    const entry = declarationOf(declared, ref);
    const severity = entry && touched.has(entry.id) ? 'error' : 'warning';
    return raise(entry, [], { severity, code: 'rejected-by-server', message });
  });
}

/** Deletes that are held for one reason, such as their number, make one finding. */
function holdFindings({ results }: Deployed, declared: Declared, base: Declared): Raised[] {
  const held = resultsOf(results, 'held');
  const together = groupBy(
    held.filter(({ hold }) => !hold?.isDangerous),
    ({ message }) => message,
  );
  const singles = held
    .filter(({ hold }) => hold?.isDangerous)
    .map((result) => {
      const { ref, message } = result;
      const entry = declarationOf(declared, ref) ?? declarationOf(base, ref);
      if (isHeldAdoption(result))
        return raise(entry, [], { ...heldFinding(`the adoption of ${describe(ref)}`, message), code: 'adoption-held' });
      const what = result.id === idOf(ref) ? 'the delete of' : 'a delete in';
      return raise(entry, [], heldFinding(`${what} ${describe(ref)}`, message));
    });
  return [...Array.from(together.keys(), (reason) => ({ finding: heldFinding('every delete', reason) })), ...singles];
}

type DryRun = Pick<Outside, 'plan' | 'refusals'> & { findings: Raised[] };

/** Acts as the GitSync's service account if the user may, except in Detect mode, where it may lack write rights. */
async function actorFor(cluster: Cluster, { gitSync }: FoundSync): Promise<{ actor: Cluster; findings: Raised[] }> {
  const account = gitSync?.spec.serviceAccountName;
  if (!account || gitSync.spec.mode === 'Detect') return { actor: cluster, findings: [] };
  const actor = cluster.actingAs(serviceAccountUser(gitSync.metadata.namespace, account));
  if (await actor.ping().then(() => true, ignoring(403))) return { actor, findings: [] };
  const message = `the rights of service account ${account} were not tried, since this account may not impersonate it`;
  return { actor: cluster, findings: [notChecked(message)] };
}

/** A 403 caused by the user's own rights says nothing about the object, so it counts as untried, not failed. */
async function withoutForbidden(cluster: Cluster, deployed: Deployed): Promise<Deployed> {
  const refused = resultsOf(deployed.results, 'failed').filter(({ code }) => code === 403);
  // Admission also answers 403, but only to an account that may both read and apply the object.
  const isBarred = await inParallel(
    refused,
    async ({ ref }) =>
      !(await cluster.mayApply(ref)) || !(await cluster.getMetadata(ref).then(() => true, ignoring(403))),
  );
  const barred = new Map(refused.filter((_, index) => isBarred[index]).map(({ id, ref }) => [id, ref]));
  return {
    ...deployed,
    results: deployed.results.filter(({ id }) => !barred.has(id)),
    untried: [...deployed.untried.filter((ref) => !barred.has(idOf(ref))), ...barred.values()],
  };
}

/** The GitSyncs that get the same commit, each with its own folder of it. */
function siblingsIn(change: ProposedChange, { spec }: GitSync): Siblings {
  return {
    url: spec.url,
    read: (peer) =>
      change.readFolder({
        path: peer.spec.path ?? '',
        namespace: peer.metadata.namespace ?? '',
        targetNamespace: peer.spec.targetNamespace,
      }),
    // A GitSync that names no ref follows the default branch, which may be the one that the other names.
    isAffected: ({ spec: { ref } }) => !ref || !spec.ref || isDeepStrictEqual(ref, spec.ref),
  };
}

async function wholePass(
  cluster: Cluster,
  flags: SyncFlags,
  change: ProposedChange,
  changed: DeclaredObject[],
): Promise<DryRun> {
  const found = await findSync(cluster, flags, change);
  const { name, gitSync, syncer } = found;
  const wanted = gitSync?.spec.targetNamespace;
  if (wanted && !change.head.targetNamespace)
    throw new Error(`GitSync ${name} puts its objects in ${wanted}: pass --target-namespace ${wanted}`);
  const record = recordIn(syncer.inventory);
  const { inForce } = record;
  const { declared, findings: notes } = await onceMerged(change, name, inForce);
  const { actor, findings: gaps } = await actorFor(cluster, found);
  const origin = gitSync
    ? originOf(gitSync.spec.url, gitSync.spec.path ?? '')
    : originOf(await repositoryOf(change.repo.folder, record), change.head.path);
  const content = { origin, declared, desired: new DesiredState(flags.namespace).of(declared) };
  const claims = gitSync && (await siblingClaims(cluster, syncer.inventory, content, siblingsIn(change, gitSync)));
  const { findings, ...all } = await syncer.preview(content, gitSync?.spec ?? {}, {
    actor,
    claims,
    signal: new AbortController().signal,
    requestedAt: gitSync?.metadata.annotations?.[ANNOTATION.requestedAt],
    howToRetry: gitSync ? undefined : 'run sluice sync with --retry-hooks',
  });
  const deployed = actor === cluster ? await withoutForbidden(cluster, all) : all;
  const account = actor === cluster ? undefined : gitSync?.spec.serviceAccountName;
  const hasReadFailed = all.results.length > deployed.results.length;
  return {
    // An unreadable object counts as failed, which would make every delete look held, so give no plan.
    plan: hasReadFailed ? undefined : { sync: name, revision: inForce?.commit, steps: stepsOf(deployed.results) },
    refusals: findings.filter(isError),
    findings: [
      ...notes,
      ...gaps,
      ...findings.filter(({ code, file }) => code === 'not-checked' && !file).map((finding) => ({ finding })),
      ...failureFindings(deployed, declared, changed, account),
      ...(account ? [] : untriedFindings(deployed)),
      ...(hasReadFailed ? [noPlan('it may not read each object')] : holdFindings(deployed, declared, change.base)),
    ],
  };
}

function noPlan(reason: string): Raised {
  return notChecked(`this account cannot tell what sync would delete, adopt or replace: ${reason}`);
}

/** Without the inventory, the deployer can still ask the server about each changed object. */
async function changesAlone(
  cluster: Cluster,
  flags: SyncFlags,
  { head }: ProposedChange,
  changed: DeclaredObject[],
): Promise<Raised[]> {
  const { namespace, name = DEFAULT_SYNC } = flags;
  const plain = changed.map(({ object, hash }) => unlessSealed(desiredOf(object, hash)));
  const desired =
    (await withWebhooks(cluster, namespace, plain).catch(ignoring(403))) ??
    plain.filter(({ ref }) => !sameKind(ref, CRD));
  const inventory = Object.assign(new Inventory(cluster, namespace, ownerOf(namespace, name)), { knowsHooks: false });
  const [clock, { signal }] = [systemClock, new AbortController()];
  const target = targetIn(cluster, inventory, { clock, signal, defaultNamespace: namespace, ownership: 'shared' });
  const tried = await deploy(target, desired, { isDryRun: true, approved: new Set() });
  const deployed = await withoutForbidden(cluster, tried);
  return [...failureFindings(deployed, head, changed), ...untriedFindings(deployed)];
}

/** Sync's own dry run of a change, as far as this account's rights allow. */
export async function dryRunOf(
  cluster: Cluster,
  flags: SyncFlags,
  change: ProposedChange,
  changed: DeclaredObject[],
): Promise<DryRun> {
  try {
    return await wholePass(cluster, flags, change, changed);
  } catch (error) {
    if (!hasCode(error, 403)) throw error;
    return { findings: [noPlan(messageOf(error)), ...(await changesAlone(cluster, flags, change, changed))] };
  }
}
