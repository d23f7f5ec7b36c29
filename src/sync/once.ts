import { isDeepStrictEqual } from 'node:util';
import type { GitSync, GitSyncSpec } from '../api/generated/types.ts';
import { GIT_SYNC } from '../api/kinds.ts';
import { ANNOTATION } from '../api/names.ts';
import { sleep, systemClock } from '../base/clock.ts';
import { durationMs } from '../base/duration.ts';
import type { Declared } from '../config/declared.ts';
import { afterRetry, isUnfinished } from '../deploy/model.ts';
import { ensureNamespace } from '../deploy/namespaces.ts';
import type { Cluster } from '../kube/cluster.ts';
import { ignoring } from '../kube/errors.ts';
import { secretsOf } from '../kube/secrets.ts';
import { DEFAULT_HOSTS } from '../net/hosts.ts';
import { installOwnCrds } from '../records/own-crds.ts';
import { isLocal, parseGitAddress } from '../sources/git/address.ts';
import { siblingClaims } from './claims.ts';
import { dependencyObstacle } from './dependencies.ts';
import { originOf, repositoryOf } from './origin.ts';
import type { Pass } from './pass.ts';
import { recordIn } from './record.ts';
import { isUnderWay } from './results.ts';
import { type Attempt, Revisions } from './revisions.ts';
import { Syncer } from './syncer.ts';

export interface SyncOptions {
  /** Where to fetch. */
  spec: GitSyncSpec;
  namespace: string;
  name: string;
  approve?: string;
  dryRun?: boolean;
  wait?: string;
  retryHooks?: boolean;
  override?: boolean;
}

interface Run {
  options: SyncOptions;
  cluster: Cluster;
  syncer: Syncer;
  revisions: Revisions;
  signal: AbortSignal;
}

const PAUSE_MS = { first: 250, longest: 3000 };

/** The GitSync that owns this inventory. Throws if it is suspended or in Detect mode, unless overridden. */
async function readOwner({ cluster, options }: Run): Promise<GitSync | undefined> {
  const { namespace, name, dryRun, override } = options;
  const owner = (await cluster.discovery.find(GIT_SYNC)) && (await cluster.get({ ...GIT_SYNC, namespace, name }));
  const { suspend, suspendReason, mode } = owner?.spec ?? {};
  if (dryRun || override || !(suspend || mode === 'Detect')) return owner;
  const state = suspend ? `is suspended (${suspendReason || 'no reason was given'})` : 'is in Detect mode';
  throw new Error(`GitSync ${name} ${state}: to sync all the same, pass --override`);
}

/** Takes the prune settings from the GitSync, and its keys and target namespace unless flags name others. */
function withGuards({ spec: given, dryRun, wait: duration }: SyncOptions, owner: GitSync | undefined): GitSyncSpec {
  const { prune, pruneLimit, wait, verify, decryption, targetNamespace } = owner?.spec ?? {};
  return {
    ...given,
    ...{ prune, pruneLimit, wait: wait || duration !== undefined, mode: dryRun ? 'Detect' : 'Apply' },
    verify: given.verify ?? verify,
    decryption: given.decryption ?? decryption,
    targetNamespace: given.targetNamespace ?? targetNamespace,
  };
}

async function fetchAndPrepare(
  { options, cluster, syncer, revisions, signal }: Run,
  spec: GitSyncSpec,
  owner: GitSync | undefined,
): Promise<Attempt> {
  const { namespace, dryRun } = options;
  const readSecret = secretsOf(cluster, namespace);
  const [attempt] = await Promise.all([
    revisions.fetch(spec, { signal, readSecret, hosts: DEFAULT_HOSTS, isInteractive: true }),
    ...(dryRun ? [] : [installOwnCrds(cluster), ensureNamespace(cluster, namespace)]),
  ]);
  if (attempt.outcome !== 'read' || !isLocal(spec.url)) return attempt;
  const { revision } = attempt;
  const url = await repositoryOf(parseGitAddress(spec.url).location, recordIn(syncer.inventory), owner?.spec.url);
  return { ...attempt, revision: { ...revision, origin: originOf(url, revision.path) } };
}

/** Fetches with this run's own address and credentials, which lead to the same repository. */
async function readSibling(
  { cluster, options, signal }: Run,
  spec: GitSyncSpec,
  owner: GitSync | undefined,
  peer: GitSync,
): Promise<Declared | undefined> {
  const revisions = new Revisions(peer.metadata.namespace ?? '', false);
  const access = {
    signal,
    readSecret: secretsOf(cluster, options.namespace),
    hosts: DEFAULT_HOSTS,
    isInteractive: true,
  };
  // A peer that follows what the owner follows gets the commit that this run was given.
  const [path, ref] = [
    peer.spec.path,
    owner && isDeepStrictEqual(peer.spec.ref, owner.spec.ref) ? spec.ref : peer.spec.ref,
  ];
  const attempt = await revisions
    .fetch({ ...spec, path, ref, targetNamespace: peer.spec.targetNamespace }, access)
    .finally(() => revisions.close());
  return attempt.outcome === 'read' ? attempt.revision.declared : undefined;
}

async function listSyncs(cluster: Cluster, namespace: string): Promise<GitSync[]> {
  if (!(await cluster.discovery.find(GIT_SYNC))) return [];
  return (await cluster.list(GIT_SYNC).catch(ignoring(403))) ?? cluster.list(GIT_SYNC, { namespace });
}

function mayGetFurther({ deployed, obstacle, health }: Pass): boolean {
  const results = deployed?.results ?? [];
  const isBecomingHealthy = health?.state === 'progressing' && !results.some(isUnfinished);
  return obstacle?.status === 'Unknown' || isUnderWay(results) || isBecomingHealthy;
}

/** Makes one pass. The results include the writes of the `earlier` pass. */
async function makePass(run: Run, earlier?: Pass): Promise<Pass> {
  const { options, cluster, syncer, signal } = run;
  const owner = await readOwner(run);
  const spec = withGuards(options, owner);
  // Load the inventory before fetching, so that our first write fails if someone syncs a newer commit meanwhile.
  const isOvertaken = await syncer.open();
  if (options.retryHooks && !earlier) syncer.requestRetry();
  const attempt = earlier && !isOvertaken ? earlier.attempt : await fetchAndPrepare(run, spec, owner);
  const siblings = { url: owner?.spec.url ?? spec.url, read: (peer: GitSync) => readSibling(run, spec, owner, peer) };
  const claims =
    attempt.outcome === 'read' ? await siblingClaims(cluster, syncer.inventory, attempt.revision, siblings) : undefined;
  const neighbours = {
    syncs: options.wait || owner?.spec.dependsOn ? await listSyncs(cluster, options.namespace) : [],
  };
  const isOrdered = owner && attempt.outcome === 'read' && !options.override;
  const pass = await syncer.pass(attempt, spec, {
    obstacle: isOrdered ? dependencyObstacle({ sync: owner, commit: attempt.revision.commit }, neighbours) : undefined,
    neighbours: options.wait ? neighbours : undefined,
    actor: cluster,
    claims,
    signal,
    approval: options.approve,
    requestedAt: owner?.metadata.annotations?.[ANNOTATION.requestedAt],
    howToRetry: 'run sluice sync with --retry-hooks',
  });
  if (!earlier?.deployed || !pass.deployed) return pass;
  const results = afterRetry(earlier.deployed.results, pass.deployed.results);
  const findings = attempt === earlier.attempt ? earlier.findings : pass.findings;
  return { ...pass, findings, deployed: pass.isAccepted ? { ...pass.deployed, results } : undefined };
}

async function makePasses(run: Run): Promise<Pass> {
  const { options, signal } = run;
  const deadline = systemClock.now() + (options.wait && !options.dryRun ? durationMs(options.wait) : 0);
  let pass = await makePass(run);
  for (let pause = PAUSE_MS.first; mayGetFurther(pass); pause *= 2) {
    const left = deadline - systemClock.now();
    if (left <= 0) break;
    await sleep(systemClock, Math.min(pause, PAUSE_MS.longest, left), signal);
    if (signal.aborted) break;
    pass = await makePass(run, pass);
  }
  return pass;
}

/** Makes the pass of `sluice sync`, or with `wait` as many passes as it takes. */
export function syncOnce(cluster: Cluster, options: SyncOptions, signal: AbortSignal): Promise<Pass> {
  const { namespace, name } = options;
  const revisions = new Revisions(namespace);
  const syncer = new Syncer({ cluster, namespace, clock: systemClock }, namespace, name);
  signal.addEventListener('abort', () => cluster.close());
  return makePasses({ options, cluster, syncer, revisions, signal }).finally(() => revisions.close());
}
