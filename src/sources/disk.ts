import { type Dirent, readdirSync, readFileSync, readlinkSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { type Entry, type Folder, joinPath } from '../config/tree.ts';

/** Where Git sees a checkout differently from the disk. Paths are from its root. */
export interface GitView {
  ignored: ReadonlySet<string>;
  submodules: ReadonlySet<string>;
}

const NO_GIT: GitView = { ignored: new Set(), submodules: new Set() };

// Synchronous calls read a thousand small files several times faster, and only commands come here, never the agent.
function toEntry(root: string, path: string, found: Dirent, view: GitView): Entry | undefined {
  const absolute = join(root, path);
  if (view.ignored.has(path)) return undefined;
  if (view.submodules.has(path)) return { kind: 'submodule' };
  if (found.isSymbolicLink()) return { kind: 'symlink', target: async () => readlinkSync(absolute) };
  if (found.isDirectory()) return diskFolder(root, view, path);
  if (!found.isFile()) return undefined;
  return {
    kind: 'file',
    read: async (maxBytes) => (statSync(absolute).size > maxBytes ? undefined : readFileSync(absolute)),
  };
}

export function diskFolder(root: string, view = NO_GIT, path = ''): Folder {
  return {
    kind: 'folder',
    async list() {
      const entries = new Map<string, Entry>();
      for (const found of readdirSync(join(root, path), { withFileTypes: true })) {
        const entry = found.name === '.git' ? undefined : toEntry(root, joinPath(path, found.name), found, view);
        if (entry) entries.set(found.name, entry);
      }
      return entries;
    },
  };
}
