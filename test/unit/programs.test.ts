import { hash } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { create } from 'tar';
import { expect, test } from 'vitest';
import { findPrograms } from '../../src/sandbox/programs.ts';
import { scratchFolder } from '../support/files.ts';
import { loopbackServer } from '../support/repo.ts';

const NAMES = ['etcd', 'kube-apiserver', 'kubectl'];

async function release() {
  const cwd = scratchFolder(
    Object.fromEntries([...NAMES, 'README'].map((name) => [`controller-tools/envtest/${name}`, `the ${name}`])),
  );
  const bytes = await create({ cwd, gzip: true }, ['controller-tools']).concat();
  const requests = [];
  const { url } = await loopbackServer((request, response) => {
    requests.push(request.url);
    return request.url === '/release' ? response.writeHead(302, { Location: '/storage' }).end() : response.end(bytes);
  });
  const search = {
    env: { XDG_CACHE_HOME: scratchFolder(), PATH: '' },
    say() {},
    archive: { url: `${url}/release`, sha512: hash('sha512', bytes) },
  };
  return { search, requests };
}

test('with no micromamba, the archive is downloaded once and its programs found by name', async () => {
  const { search, requests } = await release();
  const programs = await findPrograms(search);
  expect(Object.values(programs).map((path) => readFileSync(path, 'utf8'))).toEqual(NAMES.map((name) => `the ${name}`));
  expect(await findPrograms(search)).toEqual(programs);
  expect(requests).toEqual(['/release', '/storage']);
});

test('an archive with another SHA-512 is refused, and leaves nothing in the cache', async () => {
  const { search } = await release();
  await expect(findPrograms({ ...search, archive: { ...search.archive, sha512: hash('sha512', '') } })).rejects.toThrow(
    'expected SHA-512',
  );
  expect(readdirSync(join(search.env.XDG_CACHE_HOME, 'sluice'))).toEqual([]);
});

test('KUBEBUILDER_ASSETS comes first, and must be complete', async () => {
  const { search, requests } = await release();
  const using = (names) =>
    findPrograms({
      ...search,
      env: { ...search.env, KUBEBUILDER_ASSETS: scratchFolder(Object.fromEntries(names.map((name) => [name, 'own']))) },
    });
  expect(readFileSync((await using(NAMES)).etcd, 'utf8')).toBe('own');
  await expect(using(['etcd'])).rejects.toThrow('fix or unset KUBEBUILDER_ASSETS');
  expect(requests).toEqual([]);
});
