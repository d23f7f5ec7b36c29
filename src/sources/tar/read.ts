import { posix } from 'node:path';
import { Parser, type ReadEntry } from 'tar';
import { cut, messageOf, number } from '../../base/text.ts';
import { LIMITS } from '../../files/limits.ts';
import type { Budget } from './budget.ts';
import { type Chunks, plainTar } from './format.ts';

/** Paths are from the root, and normalised. A hard link's target is such a path too. */
export type TarEntry = { path: string } & (
  | { kind: 'file'; bytes: Buffer }
  | { kind: 'folder' }
  | { kind: 'symlink' | 'hardlink'; target: string }
);

export interface TarOptions {
  budget: Budget;
  /** In a registry's blob, `/` is the root and the end marker may be missing: its digest shows that it is whole. */
  isBlob?: boolean;
  keep?: (path: string) => boolean;
}

const MAX_PATH_LENGTH = 4096;
const FILE_TYPES = new Set(['File', 'OldFile', 'ContiguousFile']);
/** Where macOS keeps the attributes of a file. */
const APPLE_DOUBLE = /(^|\/)\._[^/]*$/;

export function entryError(path: string, problem: string): Error {
  return new Error(`the entry ${JSON.stringify(cut(path, 200))} ${problem}`);
}

export function pathOf(written: string, { isBlob }: Pick<TarOptions, 'isBlob'>): string {
  if (written.startsWith('/') && !isBlob) throw entryError(written, 'has an absolute path');
  const parts = posix
    .normalize(`./${written}`)
    .split('/')
    .filter((part) => part && part !== '.');
  if (parts[0] === '..') throw entryError(written, 'leads out of the archive');
  if (parts.length > LIMITS.folderDepth)
    throw entryError(written, `is deeper than the limit of ${LIMITS.folderDepth} folders`);
  return parts.join('/');
}

/** A file's bytes are filled in as they arrive. Devices and pipes give nothing. */
function memberOf(entry: ReadEntry, path: string, options: TarOptions): TarEntry | undefined {
  const { type, size, linkpath = '' } = entry;
  if (type === 'Directory') return { path, kind: 'folder' };
  if (type === 'SymbolicLink') return { path, kind: 'symlink', target: linkpath };
  if (type === 'Link') return { path, kind: 'hardlink', target: pathOf(linkpath, options) };
  if (entry.ignore) throw entryError(path, `is of the tar type ${type}, which is not supported`);
  if (!FILE_TYPES.has(type)) return undefined;
  options.budget.spend('keptBytes', size);
  const bytes = Buffer.alloc(size);
  let filled = 0;
  entry.on('data', (chunk) => {
    filled += chunk.copy(bytes, filled);
  });
  return { path, kind: 'file', bytes };
}

function take(entry: ReadEntry, isSparse: boolean, options: TarOptions): TarEntry | undefined {
  const { budget, keep } = options;
  budget.spend('entries');
  if (entry.meta) throw entryError(entry.path, 'is an extended header past the limit of 1 MiB');
  if (Math.max(entry.path.length, entry.linkpath?.length ?? 0) > MAX_PATH_LENGTH)
    throw entryError(entry.path, `has a path longer than the limit of ${number(MAX_PATH_LENGTH)} characters`);
  const path = pathOf(entry.path, options);
  if (!path || APPLE_DOUBLE.test(path) || keep?.(path) === false) return undefined;
  if (isSparse || entry.type === 'SparseFile') throw entryError(path, 'is a sparse file, which is not supported');
  budget.spend('keptEntries');
  return memberOf(entry, path, options);
}

/** Streams a tar or a tar.gz, and holds only what is kept. Nothing for bytes that are no archive. */
export async function readTar(chunks: Chunks, options: TarOptions): Promise<TarEntry[] | undefined> {
  const tar = await plainTar(chunks);
  if (!tar) return undefined;
  const members: TarEntry[] = [];
  let [isSparse, hasEnded] = [false, false];
  function onEntry(entry: ReadEntry): void {
    const member = take(entry, isSparse, options);
    if (member) members.push(member);
    isSparse = false;
    entry.resume();
  }
  // The parser calls these handlers synchronously, so what they throw comes out of write() and end().
  const parser = new Parser({ strict: true, brotli: false, zstd: false, onReadEntry: onEntry });
  parser.on('ignoredEntry', onEntry);
  parser.on('meta', (text: string) => {
    isSparse ||= /^\d+ GNU\.sparse\./m.test(text);
  });
  parser.on('eof', () => {
    hasEnded = true;
  });
  parser.on('error', (error) => {
    throw new Error(`the archive is a damaged tar: ${messageOf(error)}`);
  });
  for await (const chunk of tar) {
    options.budget.spend('expandedBytes', chunk.length);
    // The parser would pile up whatever follows the end marker.
    if (!hasEnded) parser.write(chunk);
  }
  if (hasEnded) return members;
  parser.end();
  // A tar that is cut between two entries would pass for one with fewer files.
  if (!options.isBlob) throw new Error('the archive is a damaged tar: it is cut short');
  return members;
}
