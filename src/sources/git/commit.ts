import type { LocalRepo } from './local.ts';
import { git } from './program.ts';

/** Commits one file as it is on disk, and leaves whatever else is staged. Nothing, if HEAD has it so already. */
export async function commitFile(repo: LocalRepo, path: string, subject: string): Promise<string | undefined> {
  const only = ['--', `:(literal)${path}`];
  const status = await git(repo.folder, ['status', '--porcelain', '--untracked-files=all', ...only]);
  if (!status) return undefined;
  if (status.startsWith('??')) await git(repo.folder, ['add', '--intent-to-add', ...only]);
  await git(repo.folder, ['commit', '--quiet', '--only', '--message', subject, ...only]);
  return repo.resolve('HEAD');
}
