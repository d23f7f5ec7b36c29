import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { type Entry, type Folder, withEntries } from '../../files/tree.ts';
import { diskFolder } from '../disk.ts';
import { LocalRepo } from './local.ts';
import { GitError, git, orNothing } from './program.ts';

interface Checkout {
  repo: LocalRepo;
  prefix: string;
}

/** The repository that a folder is in, and the folder's path from its root. */
export async function openCheckout(folder: string): Promise<Checkout> {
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

/** The files that differ from Git's only by the line ends that it gave them on checkout. A chart is compared by its bytes. */
async function convertedFiles(repo: LocalRepo): Promise<Set<string>> {
  const [lineEnds, modified] = await Promise.all([listFiles(repo, ['--eol']), listFiles(repo, ['--modified'])]);
  const paths = new Set(
    lineEnds.filter((line) => /^i\/lf +w\/crlf /.test(line)).map((line) => line.slice(line.indexOf('\t') + 1)),
  );
  for (const path of modified) paths.delete(path);
  return paths;
}

/** The files on disk that `git add --all` would commit. */
export async function workingTree(repo: LocalRepo): Promise<Folder> {
  const [ignored, staged, autocrlf] = await Promise.all([
    listFiles(repo, ['--others', '--ignored', '--exclude-standard', '--directory']),
    listFiles(repo, ['--stage', '-t']),
    git(repo.folder, ['config', 'core.autocrlf']).catch(orNothing),
  ]);
  // Each line is "<tag> <mode> <id> <stage>\t<path>". The tag S marks a file that a sparse checkout leaves off the disk.
  const offDisk = new Map<string, Entry>();
  const converted =
    autocrlf || staged.some((line) => line.endsWith('.gitattributes')) ? await convertedFiles(repo) : new Set();
  for (const line of staged.filter((line) => converted.size > 0 || /^(S|. 160000) /.test(line))) {
    const [tag, mode, id = ''] = line.split(' ');
    const path = line.slice(line.indexOf('\t') + 1);
    if (mode === '160000' || converted.has(path) || (tag === 'S' && !existsSync(join(repo.folder, path))))
      offDisk.set(path, repo.objects.entry(Number(mode), id));
  }
  return withEntries(diskFolder(repo.folder, new Set(ignored.map((path) => path.replace(/\/$/, '')))), offDisk);
}

/** Advice for a shallow clone, which is the usual reason for missing history in CI. */
async function shallowAdvice(repo: LocalRepo, revision = 'main'): Promise<string | undefined> {
  if ((await git(repo.folder, ['rev-parse', '--is-shallow-repository'])) !== 'true') return undefined;
  const branch = /^(?!HEAD|[0-9a-f]{7,}$)[\w./-]+$/.exec(revision.replace(/^origin\//, ''))?.[0];
  const refspec = branch ? ` ${branch}:refs/remotes/origin/${branch}` : '';
  return `this clone is shallow, so run git fetch --unshallow origin${refspec} (in GitHub Actions, set fetch-depth: 0)`;
}

export async function requireCommit(repo: LocalRepo, revision: string): Promise<string> {
  // CI checks out no local branch, so `main` there means the remote's.
  const id =
    (await repo.resolve(revision)) ?? (revision === 'HEAD' ? undefined : await repo.resolve(`origin/${revision}`));
  if (id) return id;
  if (/\w\.{2,3}\w/.test(revision))
    throw new Error(`"${revision}" is a range: name its ends apart, as in sluice diff main HEAD`);
  if (revision === 'HEAD') throw new Error('this checkout has no commits yet: commit first, or use sluice validate');
  throw new Error(
    `there is no revision "${revision}" in this checkout: ${(await shallowAdvice(repo, revision)) ?? 'fetch it, or name another'}`,
  );
}

/** The remote's default branch, else `main`. */
export async function defaultBase(repo: LocalRepo): Promise<string> {
  const name = await repo.firstOf(['origin/HEAD', 'origin/main', 'main', 'origin/master', 'master']);
  if (name) return name;
  throw new Error(
    `this checkout has neither origin/HEAD nor main: ${(await shallowAdvice(repo)) ?? 'name the base, as in sluice diff origin/trunk'}`,
  );
}

/** `head` is what messages call the commit `headId`. */
export async function mergeBase(repo: LocalRepo, base: string, headId: string, head = 'HEAD'): Promise<string> {
  const found = await git(repo.folder, ['merge-base', await requireCommit(repo, base), headId]).catch(orNothing);
  if (found) return found;
  throw new Error(
    `${base} and ${head} have no merge base: ${(await shallowAdvice(repo, base)) ?? 'name a base that shares its history'}`,
  );
}

/** The checkout that contains a folder, unless Git ignores the folder. */
export async function checkoutAround(folder: string): Promise<Checkout | undefined> {
  const checkout = await openCheckout(folder).catch(() => undefined);
  const isIgnored = checkout?.prefix && (await git(folder, ['check-ignore', '.']).catch(orNothing));
  return isIgnored ? undefined : checkout;
}

/** The paths that Git would keep out of a commit. */
export async function ignoredAmong(repo: LocalRepo, paths: string[]): Promise<string[]> {
  const args = ['-c', 'core.quotePath=false', 'check-ignore', '--', ...paths.map((path) => `./${path}`)];
  const listed = paths.length > 0 ? await git(repo.folder, args).catch(orNothing) : undefined;
  return listed?.split('\n').map((path) => path.replace('./', '')) ?? [];
}

function literally(paths: string[]): string[] {
  return ['--', ...paths.map((path) => `:(literal)${path}`)];
}

/** Commits these files as they are on disk, and leaves other staged changes alone. If that fails, the index is as it was. */
export async function commitFiles(repo: LocalRepo, paths: string[], subject: string): Promise<string | undefined> {
  const untracked = await listFiles(repo, ['--others', ...literally(paths)]);
  try {
    if (untracked.length > 0) await git(repo.folder, ['add', '--intent-to-add', ...literally(untracked)]);
    await git(repo.folder, ['commit', '--quiet', '--only', '--message', subject, ...literally(paths)]);
  } catch (error) {
    if (untracked.length > 0)
      await git(repo.folder, ['update-index', '--force-remove', '--', ...untracked]).catch(orNothing);
    throw error;
  }
  return repo.resolve('HEAD');
}
