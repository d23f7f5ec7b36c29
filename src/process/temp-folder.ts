import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import { access, constants, lstat, mkdtemp, readdir, realpath, rename, rm, writeFile } from 'node:fs/promises';
import { connect, createServer } from 'node:net';
import { hostname, tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { remember } from '../base/collections.ts';
import { sha256 } from '../base/hash.ts';

/** A folder that only this user can read. */
export interface TempFolder {
  path: string;
  remove(): Promise<void>;
}

/** A longer path of a socket is cut short on some systems. */
const MAX_SOCKET_PATH_BYTES = 103;

/** The one sweep of this process, for each place where it keeps folders. */
const sweeps = new Map<string, Promise<unknown>>();

/**
 * The socket on which a folder's owner listens for as long as it lives. A process id would not do: in a container, the
 * agent has the same one after every restart. The name differs by host, since no socket answers across a shared disk.
 */
function ownerSocket(folder: string): string | undefined {
  const path = join(folder, `.owner-${sha256(hostname()).slice(0, 8)}`);
  return Buffer.byteLength(path) <= MAX_SOCKET_PATH_BYTES ? path : undefined;
}

/** Only a socket that refuses shows that the owner is dead. A folder without one is left alone. */
async function removeIfOrphaned(folder: string): Promise<void> {
  const [path, stats] = [ownerSocket(folder), await lstat(folder)];
  if (!path || !stats.isDirectory() || stats.uid !== process.getuid?.()) return;
  const probe = connect(path);
  const isDead = await once(probe, 'connect').then(
    () => false,
    (error: NodeJS.ErrnoException) => error.code === 'ECONNREFUSED',
  );
  probe.destroy();
  if (isDead) await rm(folder, { recursive: true, force: true });
}

async function sweep(root: string): Promise<void> {
  for (const name of await readdir(root).catch(() => []))
    if (name.startsWith('sluice-')) await removeIfOrphaned(join(root, name)).catch(() => {});
}

/** `memory` is for secrets. A system with no file system in memory uses its disk for them too. */
type Medium = 'disk' | 'memory';

const MEMORY = '/dev/shm';

/** The first call for each medium also removes the folders that killed processes have left there. */
async function rootOf(medium: Medium): Promise<string> {
  const isInMemory =
    medium === 'memory' &&
    (await access(MEMORY, constants.W_OK).then(
      () => true,
      () => false,
    ));
  const root = await realpath(isInMemory ? MEMORY : tmpdir());
  await remember(sweeps, root, () => sweep(root));
  return root;
}

export async function removeOrphanedFolders(): Promise<void> {
  await Promise.allSettled([rootOf('disk'), rootOf('memory')]);
}

export async function createTempFolder(purpose: string, medium: Medium = 'disk'): Promise<TempFolder> {
  const root = await rootOf(medium);
  const path = await mkdtemp(join(root, `sluice-${purpose}-`));
  const [socket, pending] = [ownerSocket(path), join(path, '.owner')];
  const server = createServer((probe) => probe.destroy()).unref();
  // A new socket refuses until it listens, so it gets its name afterwards. The folder works without one too.
  if (socket)
    await once(server.on('error', () => {}).listen(pending), 'listening')
      .then(() => rename(pending, socket))
      .catch(() => {});
  return { path, remove: () => rm(path, { recursive: true, force: true }).finally(() => server.close()) };
}

/** A folder that exists only while `use` runs. */
export async function withTempFolder<T>(
  purpose: string,
  use: (folder: string) => Promise<T>,
  medium?: Medium,
): Promise<T> {
  const { path, remove } = await createTempFolder(purpose, medium);
  return use(path).finally(remove);
}

/** Writes files, by their paths, into a new folder. They are many and small, so synchronous calls are much faster. */
export function writeFiles(root: string, files: ReadonlyMap<string, Uint8Array>): void {
  const paths = Array.from(files.keys(), (path) => join(root, path));
  if (!paths.every((path) => path.startsWith(`${root}/`))) throw new Error("a file's path leads out of its folder");
  for (const folder of new Set([root, ...paths.map(dirname)])) mkdirSync(folder, { recursive: true });
  for (const [path, bytes] of files) writeFileSync(join(root, path), bytes);
}

/** Writes keys, or other text that a program wants in files, into a temporary folder. */
export function withPrivateFiles<T>(files: Record<string, string>, use: (folder: string) => Promise<T>): Promise<T> {
  return withTempFolder('keys', async (folder) => {
    for (const [name, text] of Object.entries(files)) await writeFile(join(folder, name), `${text}\n`, { mode: 0o600 });
    return use(folder);
  });
}
