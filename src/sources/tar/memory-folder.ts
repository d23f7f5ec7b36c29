import { cut } from '../../base/text.ts';
import type { Entry, Folder } from '../../files/tree.ts';
import { fileOf } from '../artifact.ts';
import type { Budget } from './budget.ts';
import { entryError, type TarEntry } from './read.ts';

type Children = Map<string, Node>;
type Node = Children | Extract<TarEntry, { kind: 'file' }> | { kind: 'symlink'; target: string };

function folderOf(children: Children): Folder {
  return { kind: 'folder', list: async () => new Map(Array.from(children, ([name, node]) => [name, entryOf(node)])) };
}

function entryOf(node: Node): Entry {
  if (node instanceof Map) return folderOf(node);
  if (node.kind === 'symlink') return { kind: 'symlink', target: async () => node.target };
  return fileOf(node.bytes);
}

/** What unpacking onto a disk would leave there. It follows no symlink. */
export class MemoryFolder {
  private readonly root: Children = new Map();
  readonly folder = folderOf(this.root);

  constructor(private readonly budget: Budget) {}

  /** A member replaces what is at its path, except that two folders merge. */
  add(member: TarEntry): void {
    const names = member.path.split('/');
    const name = names.pop() ?? '';
    const parent = names.reduce((folder, part) => this.enter(folder, part, member.path), this.root);
    if (member.kind !== 'folder' || !(parent.get(name) instanceof Map)) parent.set(name, this.nodeOf(member));
  }

  /** Removes one name from a folder or, with no name, all that it holds. */
  remove(path: string, name?: string): void {
    const folder = this.at(path);
    if (!(folder instanceof Map)) return;
    if (name === undefined) folder.clear();
    else folder.delete(name);
  }

  private at(path: string): Node | undefined {
    const step = (node: Node | undefined, name: string): Node | undefined =>
      node instanceof Map ? node.get(name) : undefined;
    return path.split('/').filter(Boolean).reduce(step, this.root);
  }

  private enter(parent: Children, name: string, path: string): Children {
    if (!parent.has(name)) {
      this.budget.spend('keptEntries');
      parent.set(name, new Map());
    }
    const node = parent.get(name);
    if (node instanceof Map) return node;
    throw entryError(path, `lies below a ${node?.kind}`);
  }

  private nodeOf(member: TarEntry): Node {
    if (member.kind === 'folder') return new Map();
    if (member.kind === 'file') return member;
    if (member.kind === 'symlink') return { kind: 'symlink', target: member.target };
    const node = this.at(member.target);
    if (!node || node instanceof Map) {
      const target = JSON.stringify(cut(member.target, 200));
      throw entryError(member.path, `is a hard link to ${target}, which is not among the files read before it`);
    }
    if (node.kind === 'file') this.budget.spend('keptBytes', node.bytes.length);
    return node;
  }
}
