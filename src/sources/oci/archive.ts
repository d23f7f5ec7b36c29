import { gunzipSync } from 'node:zlib';
import { Parser, type ReadEntry } from 'tar';
import { isRecord } from '../../api/object.ts';
import { messageOf } from '../../api/text.ts';
import { mebibytes } from '../../config/limits.ts';

export interface ArchivedFile {
  path: string;
  bytes: Buffer;
}

function isGzip(bytes: Buffer): boolean {
  return bytes[0] === 0x1f && bytes[1] === 0x8b;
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

/** Gzip never counts, because the tar parser would expand it past our limit. */
export function isTar(bytes: Buffer): boolean {
  return !isGzip(bytes) && ['ustar\x0000', 'ustar  \0'].includes(bytes.toString('latin1', 257, 265));
}

/** The regular files of a tar, in memory, short of the `._` files in which macOS keeps attributes. */
export function filesOf(tar: Buffer): Promise<ArchivedFile[]> {
  const files: { path: string; chunks: Buffer[] }[] = [];
  function onReadEntry(entry: ReadEntry): void {
    const chunks: Buffer[] = [];
    if (entry.type === 'File' && !/(^|\/)\._[^/]*$/.test(entry.path))
      files.push({ path: entry.path.replace(/^\.\//, ''), chunks });
    entry.on('data', (chunk) => chunks.push(chunk));
  }
  return new Promise((resolve, reject) => {
    const parser = new Parser({ strict: true, brotli: false, zstd: false, onReadEntry });
    parser.on('error', (error) => reject(new Error(`the blob is a damaged tar: ${messageOf(error)}`)));
    parser.on('end', () => resolve(files.map(({ path, chunks }) => ({ path, bytes: Buffer.concat(chunks) }))));
    parser.end(tar);
  });
}
