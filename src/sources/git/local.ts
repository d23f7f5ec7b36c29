import type { GitRef } from '../../api/generated/types.ts';
import { CatFile } from './cat-file.ts';
import { type Commit, GitObjects } from './objects.ts';
import { git, orNothing } from './program.ts';
import type { GitSource } from './source.ts';

/** A repository on this machine, read through the `git` program. */
export class LocalRepo implements GitSource {
  readonly objects: GitObjects;
  private readonly batch: CatFile;

  constructor(readonly folder: string) {
    this.batch = new CatFile(folder);
    this.objects = new GitObjects((id, maxBytes) => this.batch.read(id, maxBytes));
  }

  /** The commit that any revision expression names, if there is one. */
  resolve(revision: string): Promise<string | undefined> {
    return git(this.folder, ['rev-parse', '--verify', '--quiet', '--end-of-options', `${revision}^{commit}`]).catch(
      orNothing,
    );
  }

  async fetch({ branch, tag, commit }: GitRef): Promise<Commit> {
    // Git would look upwards, and sync a whole other repository than the folder that was named.
    const prefix = await git(this.folder, ['rev-parse', '--show-prefix']);
    if (prefix)
      throw new Error(
        `it is a folder inside a repository: name the repository's root, and pass --path ${prefix.slice(0, -1)}`,
      );
    const revision = commit ?? branch ?? (tag ? `refs/tags/${tag}` : 'HEAD');
    const id = await this.resolve(revision);
    if (!id) throw new Error(revision === 'HEAD' ? 'it has no commits' : `it has no revision "${revision}"`);
    return this.objects.commit(id);
  }

  async close(): Promise<void> {
    this.batch.close();
  }
}
