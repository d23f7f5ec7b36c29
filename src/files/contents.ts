import pMap from 'p-map';
import { hashOf, sha256 } from '../base/hash.ts';
import { mebibytes, number, sortedBy } from '../base/text.ts';
import { LIMITS } from './limits.ts';
import { ReadError } from './problem.ts';
import { type File, type Folder, isWithin, joinPath, type Located, type Tree } from './tree.ts';

/** The content of a folder as a program gets it: each file by its path, with no symlinks. */
export type Files = ReadonlyMap<string, Uint8Array>;

function pastLimit(what: string): ReadError {
  return new ReadError('limit-exceeded', what);
}

async function targetOf(tree: Tree, path: string, trail: string[]): Promise<Located> {
  const target = await tree.find(path).catch((error: unknown) => {
    throw error instanceof ReadError ? new ReadError(error.code, `holds ${path}, which ${error.message}`) : error;
  });
  if (!target) throw new ReadError('invalid-path', `holds ${path}, which is a symlink to nothing`);
  if (trail.some((above) => isWithin(above, target.path)))
    throw new ReadError('invalid-path', `holds ${path}, which is a symlink to a folder that holds it`);
  return target;
}

/** Every file below a folder, by its path from there. Unlike a walk, this lists a file under each symlink to it. */
export async function listFiles(tree: Tree, start: Located<Folder>): Promise<Map<string, Located<File>>> {
  const files = new Map<string, Located<File>>();
  let visited = 0;
  async function visit(folder: Located<Folder>, prefix: string, trail: string[]): Promise<void> {
    if (trail.length > LIMITS.folderDepth) throw pastLimit(`is nested past the limit of ${LIMITS.folderDepth} levels`);
    for (const [name, entry] of sortedBy(await tree.list(folder.entry), ([key]) => key)) {
      if (++visited > LIMITS.files) throw pastLimit(`is past the limit of ${number(LIMITS.files)} files and folders`);
      const path = joinPath(folder.path, name);
      const isPlain = entry.kind === 'file' || entry.kind === 'folder';
      const { path: real, entry: found } = isPlain ? { path, entry } : await targetOf(tree, path, trail);
      if (found.kind === 'file') files.set(joinPath(prefix, name), { path: real, entry: found });
      else await visit({ path: real, entry: found }, joinPath(prefix, name), [...trail, real]);
    }
  }
  await visit(start, '', [start.path]);
  return files;
}

export function tooLarge(path: string): ReadError {
  return pastLimit(`holds ${path}, which is past the limit of ${mebibytes(LIMITS.fileBytes)}`);
}

export async function readFiles(listed: ReadonlyMap<string, Located<File>>): Promise<Files> {
  let total = 0;
  async function read([name, { path, entry }]: [string, Located<File>]): Promise<[string, Uint8Array]> {
    const bytes = await entry.read(LIMITS.fileBytes);
    if (!bytes) throw tooLarge(path);
    total += bytes.length;
    if (total > LIMITS.totalBytes) throw pastLimit(`is past the limit of ${mebibytes(LIMITS.totalBytes)}`);
    return [name, bytes];
  }
  return new Map(await pMap(listed, read, { concurrency: 32 }));
}

export function filesUnder(files: Files, folder: string): Files {
  const prefix = folder ? `${folder}/` : '';
  return new Map(
    [...files].flatMap(([path, bytes]) => (path.startsWith(prefix) ? [[path.slice(prefix.length), bytes]] : [])),
  );
}

export function movedTo(folder: string, files: Files): Files {
  return new Map(Array.from(files, ([path, bytes]) => [joinPath(folder, path), bytes]));
}

export function digestOfFiles(files: Files): string {
  return hashOf(Array.from(files, ([path, bytes]) => `${path} ${sha256(bytes)}`).sort());
}
