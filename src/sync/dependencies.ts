import { type Component, conditionOf, currentReady, failed, pending } from '../api/conditions.ts';
import type { GitSync } from '../api/generated/types.ts';
import { canonicalJson } from '../base/hash.ts';
import { listSome, shortCommit } from '../base/text.ts';
import { cycleThrough, dependenciesOf, finderOf } from '../checks/sync-order.ts';
import { isSameRepository } from '../sources/git/address.ts';
import type { Commit } from '../sources/git/objects.ts';

const CONDITION = 'DependenciesReady';

/** What is known of the GitSyncs of the cluster. */
export interface Neighbours {
  syncs: GitSync[];
  /** The full name of the ref that a GitSync's last fetch led to. */
  resolvedRef?(sync: GitSync): string | undefined;
}

/** A GitSync, and the commit that it is about to apply or has applied. */
export interface Position {
  sync: GitSync;
  commit: Pick<Commit, 'id' | 'ref'>;
}

/** No ref and the name of the default branch are the same ref. */
function followsTheSame({ sync, commit }: Position, other: GitSync, { resolvedRef }: Neighbours): boolean {
  const { url, ref = {} } = other.spec;
  const resolved = resolvedRef?.(other) ?? (ref.branch && `refs/heads/${ref.branch}`);
  const isSameRef =
    canonicalJson(sync.spec.ref ?? {}) === canonicalJson(ref) || (resolved !== undefined && resolved === commit.ref);
  return isSameRef && isSameRepository(sync.spec.url, url);
}

/** A GitSync that follows the same ref is Ready at an older commit until its next poll. */
export function whyLagging(position: Position, other: GitSync, neighbours: Neighbours): string | undefined {
  const { appliedRevision, attemptedRevision } = other.status ?? {};
  const wanted = followsTheSame(position, other, neighbours) ? position.commit.id : attemptedRevision;
  const has = other.spec.mode === 'Detect' ? attemptedRevision : appliedRevision;
  return has === wanted ? undefined : `has not applied ${shortCommit(wanted ?? '')}`;
}

/** Its deletes may wait for the dependent, as that of a CRD does for its objects. */
function hasOnlyDeletesLeft(sync: GitSync): boolean {
  const isHealthy = !sync.spec.wait || conditionOf(sync, 'Healthy')?.status === 'True';
  return /^(PruneHeld|Pruning)$/.test(currentReady(sync)?.reason ?? '') && !sync.status?.held?.adoptions && isHealthy;
}

/** The dependency's own message is left out, since it may be another tenant's. */
function whyUnready(position: Position, dependency: GitSync | undefined, neighbours: Neighbours): string | undefined {
  if (!dependency) return 'does not exist';
  const ready = currentReady(dependency);
  if (ready?.status !== 'True' && !hasOnlyDeletesLeft(dependency))
    return `is not Ready${ready ? ` (${ready.reason})` : ' yet'}`;
  return whyLagging(position, dependency, neighbours);
}

/** Why a GitSync may not begin on a commit, if it may not. */
export function dependencyObstacle(position: Position, neighbours: Neighbours): Component | undefined {
  const [{ sync, commit }, find] = [position, finderOf(position.sync.spec.dependsOn ? neighbours.syncs : [])];
  const cycle = cycleThrough(sync, find);
  if (cycle) return failed(CONDITION, 'DependencyCycle', cycle);
  const waits = dependenciesOf(sync).flatMap((key) => {
    const why = whyUnready(position, find(key), neighbours);
    return why ? [`GitSync ${key} ${why}`] : [];
  });
  const message = `${shortCommit(commit.id)} waits: ${listSome(waits, 5, '; ')}`;
  return waits.length > 0 ? pending(CONDITION, 'DependencyNotReady', message) : undefined;
}
