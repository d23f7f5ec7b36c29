import { shortCommit } from '../../base/text.ts';
import type { Raised } from '../../checks/raised.ts';
import type { ReadOptions } from '../../config/accept.ts';
import type { Declared } from '../../config/declared.ts';
import { changedObjects, completed } from '../../preview/report.ts';
import { isSamePath } from '../../preview/which-sync.ts';
import { hasCommit, type LocalRepo } from '../../sources/git/local.ts';
import { git, orNothing } from '../../sources/git/program.ts';
import type { Pointer } from '../record.ts';

/** What is being previewed, and the checkout that it comes from. */
export interface ProposedChange {
  repo: LocalRepo;
  baseId: string;
  /** For the working tree, the commit that is checked out. */
  headId: string;
  base: Declared;
  head: Declared;
  readCommit(id: string): Promise<Declared>;
  /** Another folder of the head. */
  readFolder(options: ReadOptions): Promise<Declared>;
}

/** Applies the change, object by object, to a commit that is later than its base. */
function merged({ base, head }: ProposedChange, later: Declared): Declared {
  const objects = new Map(later.objects);
  for (const { before, after } of changedObjects(base, head)) {
    if (after && head.objects.has(after.id)) objects.set(after.id, after);
    if (before && !after) objects.delete(before.id);
  }
  return { ...head, objects, encrypted: [...(head.encrypted ?? []), ...(later.encrypted ?? [])] };
}

function differs(severity: 'info' | 'warning', message: string): Raised[] {
  return [{ finding: { severity, code: 'cluster-differs', message } }];
}

/**
 * What sync will be given once the change is merged. Where the cluster is ahead of the base, the head alone would seem to
 * delete all that has been added since.
 */
export async function onceMerged(
  change: ProposedChange,
  name: string,
  inForce: Pointer | undefined,
): Promise<{ declared: Declared; findings: Raised[] }> {
  const { repo, baseId, headId, base, head } = change;
  const declared = completed(head, base);
  if (!inForce) return { declared, findings: [] };
  const { commit, path } = inForce;
  const at = `sync ${name} is at ${shortCommit(commit)}`;
  const withRest = 'so its steps include more than this change';
  if (!isSamePath(path, head.path)) {
    const message = `sync ${name} follows path "${path}", ${withRest}: check --path, or name another with --name`;
    return { declared, findings: differs('warning', message) };
  }
  if (commit === baseId || commit === headId) return { declared, findings: [] };
  if (!(await hasCommit(repo.folder, commit)))
    return { declared, findings: differs('warning', `${at}, which this checkout lacks, ${withRest}: fetch it`) };
  const fork = await git(repo.folder, ['merge-base', commit, headId]).catch(orNothing);
  const later = fork === baseId ? await change.readCommit(commit) : undefined;
  if (!later || later.errors.length > 0)
    return { declared, findings: differs('info', `${at} and not at the base, ${withRest}`) };
  const message = `${at}, ahead of the base, so its steps are those of this change on top of that commit`;
  return { declared: merged(change, later), findings: differs('info', message) };
}
