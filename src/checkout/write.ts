import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { messageOf } from '../base/text.ts';
import type { Draft } from '../promote/draft.ts';

type Undo = () => void;

function createFile(path: string, bytes: Uint8Array, undo: Undo[]): void {
  const folder = mkdirSync(dirname(path), { recursive: true });
  if (folder) undo.push(() => rmSync(folder, { recursive: true }));
  writeFileSync(path, '', { flag: 'wx' });
  undo.push(() => rmSync(path, { force: true }));
  writeFileSync(path, bytes);
}

function editFile(path: string, bytes: Uint8Array, undo: Undo[]): void {
  const original = readFileSync(path);
  undo.push(() => original.equals(readFileSync(path)) || writeFileSync(path, original));
  writeFileSync(path, bytes);
}

/** Writes a draft below `folder`, and then runs `finish`. If either fails, the files are put back as they were. */
export async function writeDraft<T>(folder: string, draft: Draft, finish: () => Promise<T>): Promise<T> {
  const undo: Undo[] = [];
  try {
    for (const [path, bytes] of draft.files)
      (draft.created.has(path) ? createFile : editFile)(join(folder, path), bytes, undo);
    return await finish();
  } catch (error) {
    for (const step of undo.reverse()) step();
    throw new Error(`cannot write or commit the change, so the files are left as they were: ${messageOf(error)}`);
  }
}
