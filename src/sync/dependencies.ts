import { type Component, currentReady, failed, pending } from '../api/conditions.ts';
import type { GitSync } from '../api/generated/types.ts';
import { canonicalJson } from '../base/hash.ts';
import { listSome, shortCommit } from '../base/text.ts';
import { cycleThrough, dependenciesOf, type FindSync } from '../checks/sync-order.ts';
import { isSameRepository } from '../sources/git/address.ts';

const CONDITION = 'DependenciesReady';

function followsTheSame({ spec: a }: GitSync, { spec: b }: GitSync): boolean {
  return isSameRepository(a.url, b.url) && canonicalJson(a.ref ?? {}) === canonicalJson(b.ref ?? {});
}

/** The dependency's own message is left out, since it may be another tenant's. */
function whyUnready(sync: GitSync, dependency: GitSync | undefined, commit: string): string | undefined {
  if (!dependency) return 'does not exist';
  const [ready, { appliedRevision, attemptedRevision } = {}] = [currentReady(dependency), dependency.status];
  if (ready?.status !== 'True') return `is not Ready${ready ? ` (${ready.reason})` : ' yet'}`;
  // A dependency that follows the same ref is Ready at an older commit until its next poll.
  const [wanted, has] = [
    followsTheSame(sync, dependency) ? commit : attemptedRevision,
    dependency.spec.mode === 'Detect' ? attemptedRevision : appliedRevision,
  ];
  return has === wanted ? undefined : `has not applied ${shortCommit(wanted ?? '')}`;
}

/** Why a GitSync may not begin on a commit, if it may not. */
export function dependencyObstacle(sync: GitSync, commit: string, find: FindSync): Component | undefined {
  const cycle = cycleThrough(sync, find);
  if (cycle) return failed(CONDITION, 'DependencyCycle', cycle);
  const waits = dependenciesOf(sync).flatMap((key) => {
    const why = whyUnready(sync, find(key), commit);
    return why ? [`GitSync ${key} ${why}`] : [];
  });
  return waits.length > 0
    ? pending(CONDITION, 'DependencyNotReady', `${shortCommit(commit)} waits: ${listSome(waits, 5, '; ')}`)
    : undefined;
}
