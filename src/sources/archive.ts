import { gunzipSync } from 'node:zlib';
import { isRecord } from '../base/fields.ts';
import { mebibytes, messageOf } from '../base/text.ts';
import { LIMITS } from '../files/limits.ts';
import type { Folder } from '../files/tree.ts';
import { Budget } from './tar/budget.ts';
import { isGzip } from './tar/format.ts';
import { MemoryFolder } from './tar/memory-folder.ts';
import { readTar } from './tar/read.ts';
import { isZip, readZip } from './zip.ts';

export interface ArchivedFile {
  path: string;
  bytes: Buffer;
}

function archiveBudget(): Budget {
  const { totalBytes, files } = LIMITS;
  return new Budget('the archive', {
    expandedBytes: totalBytes,
    keptBytes: totalBytes,
    entries: files,
    keptEntries: files,
  });
}

/** Expands gzip, and leaves anything else as it is. Publishers label layers too freely to go by the media type. */
export function expand(bytes: Buffer, maxBytes: number): Buffer {
  if (!isGzip(bytes)) return bytes;
  try {
    return gunzipSync(bytes, { maxOutputLength: maxBytes });
  } catch (error) {
    const isTooLarge = isRecord(error) && error.code === 'ERR_BUFFER_TOO_LARGE';
    throw new Error(
      isTooLarge
        ? `the blob expands past the limit of ${mebibytes(maxBytes)}`
        : `the blob is damaged gzip: ${messageOf(error)}`,
    );
  }
}

/** The regular files of a registry's blob that is a tar. */
export async function filesOf(tar: Buffer): Promise<ArchivedFile[]> {
  const members = await readTar([tar], { budget: archiveBudget(), isBlob: true });
  return members?.filter((member) => member.kind === 'file') ?? [];
}

/** A tar, a tar.gz or a zip as a folder in memory. Nothing for bytes that are no archive. */
export async function unpack(bytes: Buffer): Promise<Folder | undefined> {
  const budget = archiveBudget();
  const members = isZip(bytes) ? readZip(bytes, budget) : await readTar([bytes], { budget });
  if (!members) return undefined;
  const files = new MemoryFolder(budget);
  for (const member of members) files.add(member);
  return files.folder;
}
