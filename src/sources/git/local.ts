import type { GitRef } from '../../api/generated/types.ts';
import { CatFile } from './cat-file.ts';
import { type Commit, GitObjects } from './objects.ts';
import { git, orNothing } from './program.ts';
import { type GitSource, highestTag, NO_DEFAULT_BRANCH } from './source.ts';

/** The URL of the remote `origin`, which may hold credentials. */
export function clonedFrom(folder: string): Promise<string | undefined> {
  return git(folder, ['config', '--get', 'remote.origin.url']).catch(orNothing);
}

/** The id comes from the cluster, so check that Git cannot read it as an option or a branch. */
export async function hasCommit(folder: string, id: string | undefined): Promise<boolean> {
  if (id === undefined || !/^[0-9a-f]{40,64}$/.test(id)) return false;
  return (await git(folder, ['rev-parse', '--verify', '--quiet', `${id}^{commit}`]).catch(orNothing)) !== undefined;
}

/** A repository on this machine, read through the `git` program. */
export class LocalRepo implements GitSource {
  readonly objects: GitObjects;
  private readonly batch: CatFile;

  constructor(readonly folder: string) {
    this.batch = new CatFile(folder);
    this.objects = new GitObjects((id, maxBytes) => this.batch.read(id, maxBytes));
  }

  /** The commit that any revision expression names, if there is one. */
  resolve(revision: string, signal?: AbortSignal): Promise<string | undefined> {
    return git(this.folder, ['rev-parse', '--verify', '--quiet', '--end-of-options', `${revision}^{commit}`], {
      signal,
    }).catch(orNothing);
  }

  /** The first of these plain names that names a commit. */
  async firstOf(names: string[]): Promise<string | undefined> {
    const input = names.map((name) => `${name}^{commit}\n`).join('');
    const answers = await git(this.folder, ['cat-file', '--batch-check=%(objecttype)'], { input });
    return names[answers.split('\n').indexOf('commit')];
  }

  async fetch({ branch, tag, semver, commit }: GitRef, signal?: AbortSignal): Promise<Commit> {
    // Git would look upwards, and sync a whole other repository than the folder that was named.
    const prefix = await git(this.folder, ['rev-parse', '--show-prefix'], { signal });
    if (prefix)
      throw new Error(
        `it is a folder inside a repository: name the repository's root, and pass --path ${prefix.slice(0, -1)}`,
      );
    const tagRef = semver ? highestTag(semver, await this.tags(signal)) : tag && `refs/tags/${tag}`;
    const revision = commit ?? branch ?? tagRef ?? 'HEAD';
    // Git itself prefers a tag to a branch of the same name.
    const id =
      (branch && (await this.resolve(`refs/heads/${branch}`, signal))) || (await this.resolve(revision, signal));
    if (!id) throw new Error(revision === 'HEAD' ? NO_DEFAULT_BRANCH : `it has no revision "${revision}"`);
    return this.objects.commit(id);
  }

  private async tags(signal?: AbortSignal): Promise<string[]> {
    return (await git(this.folder, ['for-each-ref', '--format=%(refname)', 'refs/tags'], { signal })).split('\n');
  }

  async close(): Promise<void> {
    this.batch.close();
  }
}
