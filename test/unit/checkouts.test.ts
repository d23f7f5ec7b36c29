import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Ajv } from 'ajv';
import { expect, test } from 'vitest';
import { PROJECT, sluice } from '../support/cli.ts';
import { scratchFolder } from '../support/files.ts';
import { configMap, kyma, release, template } from '../support/objects.ts';
import { git, Repo } from '../support/repo.ts';

const MOVED = {
  changes: [{ module: 'keda', from: '1.0.0', to: '1.1.0' }],
  objects: [{ action: 'update', name: 'keda' }],
  findings: [{ severity: 'info', code: 'not-checked' }],
};

/** A clone of a repo whose branch `topic` moves a channel, and whose `main` has gone on since. */
function clone(...flags) {
  const origin = new Repo({
    'a/templates.yaml': ['1.0.0', '1.1.0'].map((one) => template('keda', one, { link: `https://127.0.0.1:1/${one}` })),
    'b/keda.yaml': release('keda', { regular: '1.0.0' }),
  });
  origin.git('config', 'uploadpack.allowFilter', 'true');
  origin.git('switch', '--quiet', '--create', 'topic');
  origin.commit({ 'b/keda.yaml': release('keda', { regular: '1.1.0' }) });
  origin.git('switch', '--quiet', 'main');
  origin.commit({ 'later.yaml': configMap('later') });
  const folder = join(scratchFolder(), 'clone');
  git(origin.root, 'clone', '--quiet', '--branch', 'topic', ...flags, `file://${origin.folder}`, folder);
  return folder;
}

const diff = (cwd, ...args) => sluice(['diff', '-o', 'json', ...args], { cwd });

test.for([
  ['detached', [], (folder) => git(folder, 'checkout', '--quiet', '--detach') || folder],
  ['partial', ['--filter=blob:none'], (folder) => folder],
  ['sparse', ['--sparse'], (folder) => git(folder, 'sparse-checkout', 'set', 'b') || folder],
  [
    'a linked worktree',
    [],
    (folder) => git(folder, 'worktree', 'add', '--quiet', '--detach', '../linked') || join(folder, '../linked'),
  ],
  ['entered at a subfolder', [], (folder) => join(folder, 'a')],
])('a checkout that is %s gives the same report', async ([, flags, enter]) => {
  const cwd = enter(clone(...flags));
  expect((await diff(cwd)).json()).toMatchObject(MOVED);
  expect((await diff(cwd, 'main', 'HEAD')).json()).toMatchObject(MOVED);
});

test('validate reads what a sparse checkout leaves off the disk, and ends without waiting for a timer', async () => {
  const cwd = clone('--sparse');
  git(cwd, 'sparse-checkout', 'set', 'b');
  const noTimers = 'data:text/javascript,const set = setTimeout; globalThis.setTimeout = (run) => set(run, 2 ** 30)';
  const { code, stdout } = await sluice(['validate'], { cwd, nodeArgs: ['--import', noTimers] });
  expect([code, stdout]).toEqual([0, expect.stringContaining('3 objects')]);
});

test.for([[['--depth=1']], [['--depth=1', '--no-single-branch']]])(
  'a shallow clone (%j) is told the fetch that mends it',
  async ([flags]) => {
    const folder = clone(...flags);
    const { code, stderr } = await diff(folder);
    expect(code).toBe(2);
    git(folder, .../run git (fetch .*?) \(/.exec(stderr)[1].split(' '));
    expect((await diff(folder)).json()).toMatchObject(MOVED);
  },
);

test('a submodule under the path is an error, in a commit and on disk', async () => {
  const repo = new Repo({ 'a.yaml': configMap('a') });
  repo.git('update-index', '--add', '--cacheinfo', `160000,${repo.head},vendor`);
  repo.git('commit', '--quiet', '--message', 'submodule');
  for (const args of [['HEAD~1'], ['HEAD~1', 'HEAD']]) {
    expect((await diff(repo.folder, ...args)).json().findings).toMatchObject([
      { code: 'invalid-path', file: 'vendor' },
    ]);
  }
});

test('every format shows the impact of --fleet and no Secret value, and the JSON fits its schema', async () => {
  const folder = clone();
  const secret = { apiVersion: 'v1', kind: 'Secret', metadata: { name: 's' }, stringData: { password: 'hunter2' } };
  const fleet = join(scratchFolder({ 'fleet.yaml': kyma('shop', 'regular', ['keda']) }), 'fleet.yaml');
  Repo.prototype.write.call({ folder }, { 'secret.yaml': secret });
  for (const format of ['text', 'markdown', 'html', 'github']) {
    const { code, stdout } = await diff(folder, '--fleet', fleet, '-o', format);
    expect({ code, stdout }).toEqual({ code: 1, stdout: expect.stringMatching(/1 of 1 Kyma/) });
    expect(stdout).not.toMatch(/hunter2|aHVudGVyMg/);
  }
  const report = (await diff(folder, '--fleet', fleet)).json();
  expect(report.impact).toEqual([
    {
      kind: 'Kyma',
      namespace: 'kcp-system',
      name: 'shop',
      module: 'keda',
      outcome: 'upgrade',
      from: '1.0.0',
      to: '1.1.0',
      reason: 'keda 1.0.0 → 1.1.0',
    },
  ]);
  const schema = (name) => JSON.parse(readFileSync(join(PROJECT, 'schemas', name), 'utf8'));
  const ajv = new Ajv({ strict: false, logger: false }).addSchema(schema('common.json'), 'common.json');
  expect(ajv.validate(schema('report.json'), report) || ajv.errors).toBe(true);
});

test('a range, or a path that is not from the root, is answered with what to write', async () => {
  const { folder } = new Repo({ 'prod/a.md': '' });
  expect((await sluice(['diff', 'main...HEAD'], { cwd: folder })).stderr).toContain('is a range: name its ends apart');
  expect((await sluice(['diff', '--path', `${folder}/prod`], { cwd: folder })).stdout).toContain(
    "from the repository's root",
  );
});
