import type { Folder } from '../../config/tree.ts';
import { diskFolder } from '../disk.ts';
import { LocalRepo } from './local.ts';
import { GitError, git, orNothing } from './program.ts';

/** The repository that a folder is in, and the folder's path from its root. */
export async function openCheckout(folder: string): Promise<{ repo: LocalRepo; prefix: string }> {
  const answer = await git(folder, ['rev-parse', '--show-toplevel', '--show-prefix']).catch((error: unknown) => {
    throw error instanceof GitError
      ? new GitError(`${folder} is not in a Git checkout (${error.message}): pass --repo`)
      : error;
  });
  const [root = folder, prefix = ''] = answer.split('\n');
  return { repo: new LocalRepo(root), prefix: prefix.replace(/\/$/, '') };
}

async function listFiles(repo: LocalRepo, flags: string[]): Promise<string[]> {
  return (await git(repo.folder, ['ls-files', '-z', ...flags])).split('\0').filter(Boolean);
}

/** The files on disk that `git add --all` would commit. */
export async function workingTree(repo: LocalRepo): Promise<Folder> {
  const [ignored, staged] = await Promise.all([
    listFiles(repo, ['--others', '--ignored', '--exclude-standard', '--directory']),
    listFiles(repo, ['--stage']),
  ]);
  const submodules = staged
    .filter((line) => line.startsWith('160000 '))
    .map((line) => line.slice(line.indexOf('\t') + 1));
  return diskFolder(repo.folder, {
    ignored: new Set(ignored.map((path) => path.replace(/\/$/, ''))),
    submodules: new Set(submodules),
  });
}

export async function requireCommit(repo: LocalRepo, revision: string): Promise<string> {
  const id = await repo.resolve(revision);
  if (id) return id;
  throw new Error(
    revision === 'HEAD'
      ? 'this checkout has no commits yet: commit first, or use sluice validate'
      : `there is no revision "${revision}" in this checkout: fetch it, or name another`,
  );
}

/** The remote's default branch, else `main`. */
export async function defaultBase(repo: LocalRepo): Promise<string> {
  for (const name of ['origin/HEAD', 'origin/main', 'main', 'origin/master', 'master'])
    if (await repo.resolve(name)) return name;
  throw new Error('this checkout has neither origin/HEAD nor main: name the base, as in sluice diff origin/trunk');
}

export async function mergeBase(repo: LocalRepo, base: string, head: string): Promise<string> {
  const ids = await Promise.all([requireCommit(repo, base), requireCommit(repo, head)]);
  const found = await git(repo.folder, ['merge-base', ...ids]).catch(orNothing);
  if (found) return found;
  throw new Error(`${base} and ${head} have no commit in common`);
}
