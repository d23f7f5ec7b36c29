import { posix } from 'node:path';
import { isSameRepository, tryParseGitAddress } from '../sources/git/address.ts';
import { clonedFrom, hasCommit } from '../sources/git/local.ts';
import type { Origin, SyncRecord } from './record.ts';

/** Holds no credentials, since it is stored. */
export function originOf(url: string | undefined, path: string): Origin {
  return { url: url && tryParseGitAddress(url)?.location, path: posix.resolve('/', path) };
}

/**
 * The repository that a local folder stands for. A commit that the sync has applied shows that it is the same one, as
 * when the Git host of the GitSync at `ownerUrl` is down. With no GitSync, a remote `origin` says more: forks share commits.
 */
export async function repositoryOf(folder: string, record: SyncRecord, ownerUrl?: string): Promise<string> {
  const remote = await clonedFrom(folder);
  if (remote && !ownerUrl) return remote;
  const applied = [record.inForce?.commit ?? [], ...record.history.map(({ revision }) => revision)].flat();
  if (applied.length === 0) return ownerUrl ?? folder;
  for (const id of new Set(applied)) if (await hasCommit(folder, id)) return ownerUrl ?? record.origin?.url ?? folder;
  return remote ?? folder;
}

/** Whether the sync last applied another repository or folder. A record of an earlier release names only the folder. */
export function isRepointedTo(next: Origin, { origin, inForce }: SyncRecord): boolean {
  const last = origin ?? (inForce && originOf(undefined, inForce.path));
  if (!last) return false;
  return last.path !== next.path || (!!last.url && !!next.url && !isSameRepository(last.url, next.url));
}

/** Why every delete of a pass is held, if its objects are missing only because the sync now looks or writes elsewhere. */
export function whyAllHeld(record: SyncRecord, next: { origin: Origin; targetNamespace?: string }): string | undefined {
  if (record.isRepointed || isRepointedTo(next.origin, record))
    return 'this sync has read another repository or path before: to keep the objects of both, give each its own --name or GitSync';
  return record.targetNamespace === next.targetNamespace
    ? undefined
    : 'targetNamespace has changed, so what is deleted starts anew in another namespace';
}
