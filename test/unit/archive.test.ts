import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { Tree } from '../../src/files/tree.ts';
import { unpack } from '../../src/sources/archive.ts';
import { Budget } from '../../src/sources/tar/budget.ts';
import { readTar } from '../../src/sources/tar/read.ts';
import { tarOf } from '../support/registry.ts';
import { contentsOf, rawTar } from '../support/tar.ts';

const FILE = { path: 'a.yaml', content: 'a: 1' };
const MIB = 2 ** 20;

test('a tar and a tar.gz give the same files, without the attribute files of macOS', async () => {
  const files = { 'a.yaml': 'a', [`deep/${'é'.repeat(90)}.yaml`]: 'b'.repeat(600_000), empty: '' };
  const tar = tarOf({ ...files, '._a.yaml': 'attributes' });
  for (const bytes of [tar, gzipSync(tar)]) expect(await contentsOf(await unpack(bytes))).toEqual(files);
  expect(await contentsOf(await unpack(rawTar()))).toEqual({});
});

test('bytes that are no archive give nothing', async () => {
  for (const bytes of ['', 'a: 1\n'.repeat(500), gzipSync('a: 1')])
    expect(await unpack(Buffer.from(bytes))).toBeUndefined();
});

test('links work, and a symlink cannot lead out', async () => {
  const folder = await unpack(
    rawTar(
      FILE,
      { path: 'hard', type: 'Link', linkpath: './a.yaml' },
      { path: 'in/soft', type: 'SymbolicLink', linkpath: '../a.yaml' },
      { path: 'out', type: 'SymbolicLink', linkpath: '../a.yaml' },
    ),
  );
  const tree = new Tree(folder);
  for (const path of ['hard', 'in/soft']) expect(String(await (await tree.find(path)).entry.read(9))).toBe('a: 1');
  await expect(tree.find('out')).rejects.toThrow('leads out');
});

test.each([
  ['"/a.yaml" has an absolute path', rawTar({ path: '/a.yaml' })],
  ['"a/../../b" leads out', rawTar(FILE, { path: 'a/../../b' })],
  ['"../b" leads out', rawTar({ path: 'a', type: 'Link', linkpath: '../b' })],
  ['"a" is a hard link to "b"', rawTar({ path: 'a', type: 'Link', linkpath: 'b' })],
  ['"a/b" lies below a symlink', rawTar({ path: 'a', type: 'SymbolicLink', linkpath: '..' }, { path: 'a/b' })],
  ['deeper than the limit of 64', rawTar({ path: `${'a/'.repeat(64)}b` })],
  ['"old" is a sparse file', rawTar({ path: 'old', type: 'SparseFile' })],
  [
    '"pax" is a sparse file',
    rawTar({ path: 'x', type: 'ExtendedHeader', content: '22 GNU.sparse.major=1\n' }, { path: 'pax' }),
  ],
  ['more than the limit of 256 MiB', rawTar({ path: 'large', size: 257 * MIB })],
  ['gzip inside gzip', gzipSync(gzipSync(rawTar(FILE)))],
  ['cannot unpack the zip archive', Buffer.from('PK\x03\x04')],
  ['damaged gzip', gzipSync(rawTar(FILE)).subarray(0, -9)],
  ['damaged tar: it is cut short', rawTar(FILE, FILE).subarray(0, 1024)],
  ['Truncated input', rawTar(FILE).subarray(0, 514)],
  ['checksum failure', rawTar(FILE, FILE).fill('x', 1024, 1030)],
])('an archive is refused with: %s', async (message, bytes) => {
  await expect(unpack(bytes)).rejects.toThrow(message);
});

test.each([
  ['expands past the limit of 1 MiB', { expandedBytes: MIB }],
  ['more entries than the limit of 2', { entries: 2 }],
])('reading stops as soon as it has: %s', async (message, limit) => {
  let chunks = 0;
  function* endless() {
    for (; ; chunks++) yield rawTar({ path: 'a', content: Buffer.alloc(MIB / 2) }).subarray(0, -1024);
  }
  const budget = new Budget('it', { expandedBytes: 9 * MIB, entries: 9, keptBytes: 0, keptEntries: 0, ...limit });
  await expect(readTar(endless(), { budget, keep: () => false })).rejects.toThrow(message);
  expect(chunks).toBeLessThan(3);
});
