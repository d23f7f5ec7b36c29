import { isUtf8 } from 'node:buffer';
import { posix } from 'node:path';
import { remember } from '../base/collections.ts';
import type { Declared } from '../config/declared.ts';
import { LIMITS } from '../files/limits.ts';
import { asResult, ReadError } from '../files/problem.ts';
import { type Entry, type Folder, type Located, Tree, withEntries } from '../files/tree.ts';

/** Git may change the line ends of a text on its way to the disk, so they do not count. */
export function isSameFile(a: Uint8Array | undefined, b: Uint8Array | undefined): boolean {
  if (!a || !b) return false;
  if (!isUtf8(a) || !isUtf8(b)) return Buffer.compare(a, b) === 0;
  const [left, right] = [a, b].map((bytes) => Buffer.from(bytes).toString().replaceAll('\r\n', '\n'));
  return left === right;
}

/** A change to one landscape of a repository, while it is only in memory. */
export class Draft {
  /** The new content of each file that is created or edited. */
  readonly files = new Map<string, Uint8Array>();
  readonly created = new Set<string>();
  private readonly states = new Map<string, Promise<Declared>>();
  private readonly original: Tree;

  constructor(
    private readonly base: Folder,
    readonly landscape: { path: string; namespace: string },
    private readonly reader: (root: Folder, path: string) => Promise<Declared>,
  ) {
    this.original = new Tree(base);
  }

  get root(): Folder {
    const entries = new Map<string, Entry>();
    for (const [path, bytes] of this.files)
      entries.set(path, { kind: 'file', read: async (maxBytes) => (bytes.length > maxBytes ? undefined : bytes) });
    return withEntries(this.base, entries);
  }

  /** What a folder declares with the change so far. */
  declared(path = this.landscape.path): Promise<Declared> {
    return remember(this.states, path, () => this.reader(this.root, path));
  }

  /** What a folder declared before the change. */
  unchanged(path: string): Promise<Declared> {
    return this.reader(this.base, path);
  }

  async read(path: string): Promise<Uint8Array | undefined> {
    const { path: real = path, entry } = (await this.find(path)) ?? {};
    return this.files.get(real) ?? (entry?.kind === 'file' ? entry.read(LIMITS.fileBytes) : undefined);
  }

  /** Does nothing if the file is there with this content, and fails if anything else is. */
  async create(path: string, bytes: Uint8Array): Promise<void> {
    if (isSameFile(await this.read(path), bytes)) return;
    if (this.files.has(path) || (await this.find(path)))
      throw new Error(`${path} already exists with other content, and is never overwritten: move it away`);
    for (let folder = posix.dirname(path); folder !== '.'; folder = posix.dirname(folder)) {
      const found = await this.find(folder);
      if (found && (found.path !== folder || found.entry.kind !== 'folder'))
        throw new Error(`cannot create ${path}, since ${folder} is a symlink or a file`);
    }
    this.created.add(path);
    this.write(path, bytes);
  }

  async edit(path: string, change: (bytes: Uint8Array) => Uint8Array): Promise<void> {
    const bytes = await this.read(path);
    if (!bytes) throw new Error(`cannot read ${path}`);
    // Behind a symlink, it is the target that changes and must be committed.
    this.write((await this.find(path))?.path ?? path, change(bytes));
  }

  private write(path: string, bytes: Uint8Array): void {
    this.files.set(path, bytes);
    this.states.clear();
  }

  private async find(path: string): Promise<Located | undefined> {
    const found = await this.original.find(path).catch(asResult);
    if (found instanceof ReadError) throw new Error(`${path} ${found.message}`);
    return found;
  }
}
