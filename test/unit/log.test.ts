import { join } from 'node:path';
import { expect, test } from 'vitest';
import { sluice } from '../support/cli.ts';
import { release } from '../support/objects.ts';
import { git, Repo } from '../support/repo.ts';

const keda = (regular) => release('keda', { regular });
const istio = (regular) => release('istio', { regular });

async function moves(cwd, ...args) {
  const { changes } = (await sluice(['log', '-o', 'json', ...args], { cwd })).json();
  return changes.map(({ commit, module, from, to }) => [commit, module, from, to]);
}

test('moves are listed newest first, and a moved file is none', async () => {
  const repo = new Repo();
  const added = repo.commit({ 'a.yaml': [keda('1.0.0'), istio('2.0.0')] });
  repo.commit({ 'a.yaml': null, 'sub/b.yaml': [istio('2.0.0'), keda('1.0.0')] });
  const last = repo.commit({ 'sub/b.yaml': keda('1.1.0') });
  const all = [
    [last, 'istio', '2.0.0', undefined],
    [last, 'keda', '1.0.0', '1.1.0'],
    [added, 'istio', undefined, '2.0.0'],
    [added, 'keda', undefined, '1.0.0'],
  ];
  expect(await moves(join(repo.folder, 'sub'))).toEqual(all);
  expect(await moves(repo.folder, 'keda', '--max-count', '1')).toEqual([all[1]]);
});

test('a merge shows what it did to its first parent', async () => {
  const repo = new Repo({ 'a.yaml': keda('1.0.0') });
  repo.git('switch', '--create', 'topic');
  repo.commit({ 'a.yaml': keda('1.1.0') });
  repo.commit({ 'a.yaml': keda('1.2.0') });
  repo.git('switch', 'main');
  repo.git('merge', '--no-ff', '--no-edit', 'topic');
  const [merge, ...older] = await moves(repo.folder);
  expect([merge, older.length]).toEqual([[repo.git('rev-parse', 'HEAD'), 'keda', '1.0.0', '1.2.0'], 1]);
});

test('invalid commits add and remove nothing, and what can be read in them counts', async () => {
  const repo = new Repo();
  const first = repo.commit({ 'a.yaml': keda('1.0.0'), 'b.yaml': istio('2.0.0') });
  repo.commit({ '0.yaml': keda('9.0.0') });
  repo.commit({ '0.yaml': null, 'a.yaml': 'a: [' });
  const meanwhile = repo.commit({ 'b.yaml': istio('2.1.0') });
  const repaired = repo.commit({ 'a.yaml': keda('1.1.0') });
  repo.commit({ 'b.yaml': 'a: [' });
  expect(await moves(repo.folder)).toEqual([
    [repaired, 'keda', '1.0.0', '1.1.0'],
    [meanwhile, 'istio', '2.0.0', '2.1.0'],
    [first, 'istio', undefined, '2.0.0'],
    [first, 'keda', undefined, '1.0.0'],
  ]);
  expect((await sluice(['log'], { cwd: repo.folder })).stderr).toContain('4 commits had errors');
});

test('--path follows an overlay, and is needed where there are several landscapes', async () => {
  const repo = new Repo({ 'old.yaml': keda('1.0.0'), 'new.yaml': keda('1.1.0') });
  const added = repo.commit({ 'prod/kustomization.yaml': 'resources: [../old.yaml]' });
  const moved = repo.commit({ 'prod/kustomization.yaml': 'resources: [../new.yaml]' });
  expect(await moves(repo.folder, '--path', 'prod')).toEqual([
    [moved, 'keda', '1.0.0', '1.1.0'],
    [added, 'keda', undefined, '1.0.0'],
  ]);
  expect((await sluice(['log'], { cwd: repo.folder })).stderr).toContain('choose one landscape with --path');
  expect((await sluice(['log', '--path', 'prd'], { cwd: repo.folder })).stderr).toContain('prd does not exist');
});

test('a shallow clone says so, and its oldest commit adds nothing, even if it is broken', async () => {
  const repo = new Repo({ 'a.yaml': keda('1.0.0') });
  repo.commit({ 'a.yaml': 'a: [' });
  repo.commit({ 'a.yaml': keda('1.0.0') });
  repo.commit({ 'a.yaml': keda('1.1.0') });
  git(repo.root, 'clone', '--depth=3', `file://${repo.folder}`, 'shallow');
  const cwd = join(repo.root, 'shallow');
  expect(await moves(cwd)).toEqual([[repo.head, 'keda', '1.0.0', '1.1.0']]);
  expect((await sluice(['log'], { cwd })).stderr).toContain('git fetch --unshallow');
});

test("an author's name cannot drive the terminal", async () => {
  const repo = new Repo({ 'a.yaml': keda('1.0.0') });
  repo.git('commit', '--amend', '--no-edit', '--date=2024-05-06T12:00:00Z', '--author=A\x1b[2J B <a@example.com>');
  const { stdout, stderr } = await sluice(['log', '--repo', repo.folder]);
  expect(stdout.slice(7) + stderr).toBe('  2024-05-06  A\\u001b[2J B  keda  regular  none → 1.0.0\n');
});

test('a workflow command in an author or in an error stays text', async () => {
  const repo = new Repo({ 'a.yaml': keda('1.0.0') });
  repo.git('commit', '--amend', '--no-edit', '--author', '##[error]x <x@example.com>');
  expect((await sluice(['log'], { cwd: repo.folder })).stdout).toContain('##\\u005berror]x');
  expect((await sluice(['log', '--path', '##[error]x'], { cwd: repo.folder })).stderr).toContain('##\\u005berror]x');
});
