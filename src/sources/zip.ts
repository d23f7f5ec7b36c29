import { unzipSync } from 'fflate';
import { messageOf } from '../base/text.ts';
import type { Budget } from './tar/budget.ts';
import { pathOf, type TarEntry } from './tar/read.ts';

export function isZip(bytes: Buffer): boolean {
  return bytes.subarray(0, 4).toString('latin1') === 'PK\x03\x04';
}

/** The files of a zip archive. None is expanded past the size that it states, and that size is counted first. */
export function readZip(bytes: Buffer, budget: Budget): TarEntry[] {
  function filter({ name, originalSize }: { name: string; originalSize: number }): boolean {
    budget.spend('keptEntries');
    budget.spend('keptBytes', originalSize);
    // The second is where macOS keeps the attributes of files.
    return !name.endsWith('/') && !name.startsWith('__MACOSX/');
  }
  try {
    return Object.entries(unzipSync(bytes, { filter })).map(([name, content]) => ({
      kind: 'file',
      path: pathOf(name, {}),
      bytes: Buffer.from(content.buffer, content.byteOffset, content.length),
    }));
  } catch (error) {
    throw new Error(`cannot unpack the zip archive: ${messageOf(error)}`);
  }
}
