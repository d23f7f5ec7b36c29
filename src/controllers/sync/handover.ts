import type { GitSync } from '../../api/generated/types.ts';
import { idOf, isDeleting } from '../../api/object.ts';
import type { PrunePolicy } from '../../deploy/prune.ts';
import { sleep } from '../../kube/clock.ts';
import { keyOf } from '../../kube/store.ts';
import type { Attempt } from './revisions.ts';
import { ownerOf } from './syncer.ts';
import type { SyncWorld } from './world.ts';

const PATIENCE_MS = 5000;

interface Rival {
  owner: string;
  isSameRepo: boolean;
  attempt?: Attempt;
}

async function lookAt(world: SyncWorld, sync: GitSync, other: GitSync): Promise<Rival[]> {
  if (other.spec.mode === 'Detect' || isDeleting(other) || world.flawOf(other) || !(await world.isOurs(other)))
    return [];
  const done = new AbortController();
  const fetched = world.session(keyOf(other)).fetch(world.specOf(other));
  const attempt = await Promise.race([
    fetched,
    sleep(world.context.clock, PATIENCE_MS, done.signal).then(() => undefined),
  ]);
  done.abort();
  const isSameRepo = other.spec.url === sync.spec.url && other.metadata.namespace === sync.metadata.namespace;
  return [{ owner: ownerOf(other.metadata.namespace, other.metadata.name), isSameRepo, attempt }];
}

/**
 * One commit can move an object from this GitSync to another that has not polled yet. So before a delete, the others are
 * fetched too. One that cannot be holds the delete up only if it follows the same repository.
 */
export function upcomingClaims(world: SyncWorld, sync: GitSync): PrunePolicy['claimant'] {
  let rivals: Promise<Rival[][]> | undefined;
  return async (ref) => {
    rivals ??= Promise.all(
      world
        .all()
        .filter((other) => keyOf(other) !== keyOf(sync))
        .map((other) => lookAt(world, sync, other)),
    );
    for (const { owner, isSameRepo, attempt } of (await rivals).flat()) {
      const declared = attempt?.outcome === 'read' ? attempt.revision.declared : undefined;
      if (declared?.objects.has(idOf(ref))) return owner;
      if (isSameRepo && (!declared || declared.mayBeBroken(ref.name)))
        throw new Error(`it may have moved to ${owner}, which cannot be read now`);
    }
    return undefined;
  };
}
