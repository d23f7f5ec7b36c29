import { mkdir, readdir, stat, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { createTempFolder, type TempFolder } from '../../process/temp-folder.ts';
import { CatFile, MissingObjectError } from './cat-file.ts';
import { type Commit, GitObjects } from './objects.ts';
import { isShortId } from './source.ts';

export const MAX_DOWNLOAD_BYTES = 256 * 2 ** 20;
/** Each download adds a pack that is never merged or evicted, so a mirror is replaced after this many. */
const DOWNLOADS_PER_MIRROR = 30;
const MAX_GROWTH_BYTES = 64 * 2 ** 20;

/** Brings a commit into the repository, which is empty if there is no `head`, and returns its id. */
export type Download = (gitdir: string, head: string | undefined) => Promise<string>;

interface Copy {
  folder: TempFolder;
  store: CatFile;
  /** It remembers the trees of every commit that it has read, so it is replaced with the folder. */
  objects: GitObjects;
  downloads: number;
  firstBytes?: number;
  /** Absent while a download is unfinished, and after a failed read. */
  whole?: { head: Commit; stamp: string; bytes: number };
}

/** The size of a folder, and a stamp that changes when any file in it does. */
export async function measure(folder: string): Promise<{ stamp: string; bytes: number }> {
  const paths = await readdir(folder, { recursive: true }).catch(() => []);
  const found = await Promise.all(paths.sort().map((path) => stat(join(folder, path)).catch(() => undefined)));
  const files = found.flatMap((file) => (file?.isFile() ? [file] : []));
  return {
    stamp: files.map(({ ino, size, ctimeMs }) => `${ino} ${size} ${ctimeMs}`).join(),
    bytes: files.reduce((sum, { size }) => sum + size, 0),
  };
}

/** The least that Git takes for a repository. It must be bare, or Git refuses to fetch into the branch that HEAD names. */
async function initialize(gitdir: string): Promise<void> {
  for (const folder of ['objects/pack', 'refs']) await mkdir(join(gitdir, folder), { recursive: true });
  await writeFile(join(gitdir, 'HEAD'), 'ref: refs/heads/main\n');
  await writeFile(join(gitdir, 'config'), '[core]\nbare = true\n');
}

/** A disposable shallow copy of a remote, which is replaced when it is damaged or has grown. */
export class Mirror {
  private copy?: Copy;

  async get(id: string, download: Download, signal: AbortSignal): Promise<Commit> {
    const { copy } = this;
    const whole = copy?.whole;
    if (copy && whole && (await measure(copy.store.gitdir)).stamp === whole.stamp) {
      if (whole.head.id.startsWith(id)) return whole.head;
      const hasRoom = copy.downloads < DOWNLOADS_PER_MIRROR && whole.bytes - (copy.firstBytes ?? 0) < MAX_GROWTH_BYTES;
      if (hasRoom && !isShortId(id)) {
        // A fetch into an existing shallow copy can fail in many ways, so any failure is retried in a fresh copy.
        const commit = await this.fill(copy, download).catch(() => undefined);
        if (commit) return commit;
      }
    }
    signal.throwIfAborted();
    await this.close();
    const folder = await createTempFolder('git');
    const objects = new GitObjects((object, maxBytes) => this.read(object, maxBytes));
    this.copy = { folder, store: new CatFile(folder.path, true), objects, downloads: 0 };
    await initialize(folder.path);
    return this.fill(this.copy, download);
  }

  async close(): Promise<void> {
    const { copy } = this;
    this.copy = undefined;
    copy?.store.close();
    await copy?.folder.remove();
  }

  private async fill(copy: Copy, download: Download): Promise<Commit> {
    const before = copy.whole?.head.id;
    copy.whole = undefined;
    copy.downloads++;
    const id = await download(copy.store.gitdir, before);
    // Fetching a commit that the server lacks does not always fail.
    const head = await copy.objects.commit(id).catch((error: unknown) => {
      throw error instanceof MissingObjectError ? new Error(`the server did not send commit ${id}`) : error;
    });
    copy.whole = { head, ...(await measure(copy.store.gitdir)) };
    copy.firstBytes ??= copy.whole.bytes;
    return head;
  }

  private async read(id: string, maxBytes: number): Promise<Buffer | undefined> {
    const { copy } = this;
    if (!copy) throw new Error('nothing has been fetched');
    try {
      return await copy.store.read(id, maxBytes);
    } catch (error) {
      copy.whole = undefined;
      throw error;
    }
  }
}
