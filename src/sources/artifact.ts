import { type File, type Folder, withEntries } from '../files/tree.ts';
import type { Commit } from './git/objects.ts';
/** What every source gives. Only `files` has to download the content, so polling an unchanged source is cheap. */
export interface Artifact {
  /** The digest changes whenever the files do. */
  digest: string;
  files(): Promise<Folder>;
}

export function fileOf(bytes: Uint8Array): File {
  return { kind: 'file', read: async (maxBytes) => (bytes.length > maxBytes ? undefined : bytes) };
}

/** A folder in memory, from the paths of its files. */
export function folderOf(files: Iterable<[path: string, bytes: Uint8Array]>): Folder {
  return withEntries(undefined, new Map(Array.from(files, ([path, bytes]) => [path, fileOf(bytes)])));
}

export function commitArtifact({ id, root }: Commit): Artifact {
  return { digest: id, files: async () => root };
}
