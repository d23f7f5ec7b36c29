import { join } from 'node:path';
import { expect, test } from 'vitest';
import { sluice } from '../support/cli.ts';
import { scratchFolder } from '../support/files.ts';
import { channelTemplate, configMap, kyma, release, template, yaml } from '../support/objects.ts';
import { Repo } from '../support/repo.ts';

function keda() {
  return new Repo({
    'prod/templates.yaml': [template('keda', '1.0.0'), template('keda', '1.1.0')],
    'prod/keda.yaml': release('keda', { regular: '1.0.0', fast: '1.1.0' }),
    'prod/map.yaml': configMap('settings', { a: '1', b: '2' }),
  });
}

const diff = (repo, ...args) => sluice(['diff', ...args], { cwd: repo.folder });

test('diff says which channel moves, as text and as JSON', async () => {
  const repo = keda();
  repo.write({ 'prod/keda.yaml': release('keda', { regular: '1.1.0', fast: '1.1.0' }) });
  expect(await diff(repo)).toMatchObject({
    code: 1,
    stderr: '',
    stdout: expect.stringMatching(/^keda {2}regular {2}1\.0\.0 → 1\.1\.0 {2}upgrade\n/),
  });
  const { code, json } = await diff(repo, '--exit-zero', '-o', 'json');
  expect(code).toBe(0);
  expect(json()).toEqual({
    base: repo.head,
    head: null,
    content: [],
    changes: [{ module: 'keda', channel: 'regular', type: 'upgrade', from: '1.0.0', to: '1.1.0' }],
    objects: [
      {
        action: 'update',
        apiVersion: 'operator.kyma-project.io/v1beta2',
        kind: 'ModuleReleaseMeta',
        namespace: 'kcp-system',
        name: 'keda',
        file: 'prod/keda.yaml',
      },
    ],
    findings: [],
    impact: [],
  });
});

test('moving, reordering and reformatting are no change, nor is a file that Git ignores', async () => {
  const repo = keda();
  repo.write({
    'prod/map.yaml': null,
    'prod/moved.json': JSON.stringify(configMap('settings', { b: '2', a: '1' })),
    '.gitignore': 'out/',
    'out/x.yaml': '{',
  });
  expect(await diff(repo)).toMatchObject({ code: 0, stdout: 'No changes.\n' });
});

test('a branch is compared with its merge base, and a delete alone is a change', async () => {
  const repo = keda();
  const base = repo.head;
  repo.git('switch', '--quiet', '--create', 'topic');
  const head = repo.commit({ 'prod/map.yaml': null });
  repo.git('switch', '--quiet', 'main');
  repo.commit({ 'prod/later.yaml': configMap('later') });
  const { code, json } = await diff(repo, 'main', 'topic', '-o', 'json');
  expect(code).toBe(1);
  expect(json()).toMatchObject({ base, head, changes: [], objects: [{ action: 'delete', name: 'settings' }] });
});

test('added, removed, mandatory and older-form channels are changes', async () => {
  const repo = keda();
  const mandatory = release('guard', undefined, { spec: { mandatory: { version: '3.0.0' } } });
  repo.write({
    'prod/keda.yaml': release('keda', { regular: '1.0.0' }),
    'prod/more.yaml': [mandatory, template('guard', '3.0.0'), channelTemplate('old', 'fast', '0.1.0')],
  });
  expect((await diff(repo, '-o', 'json')).json().changes).toEqual([
    { module: 'guard', channel: 'mandatory', type: 'added', to: '3.0.0' },
    { module: 'keda', channel: 'fast', type: 'removed', from: '1.1.0' },
    { module: 'old', channel: 'fast', type: 'added', to: '0.1.0' },
  ]);
});

test('a broken file is an error and not a delete, and does not stop its own repair', async () => {
  const repo = keda();
  repo.write({ 'prod/keda.yaml': 'kind: [' });
  const broken = await diff(repo, '--exit-zero', '-o', 'json');
  expect(broken.code).toBe(2);
  expect(broken.json()).toMatchObject({
    changes: [],
    objects: [],
    findings: [{ code: 'invalid-yaml', file: 'prod/keda.yaml', line: 1 }],
  });
  repo.commit();
  repo.write({ 'prod/keda.yaml': release('keda', { regular: '1.0.0' }) });
  expect(await diff(repo)).toMatchObject({ code: 1 });
});

test('validate lists every error, and finds repo: links from the root of the checkout', async () => {
  const repo = new Repo({
    'prod/t.yaml': template('keda', '1.0.0', { link: 'repo:payload.yaml' }),
    'payload.yaml': configMap('a'),
  });
  for (const [args, cwd] of [
    [['prod'], ''],
    [['--path', 'prod'], ''],
    [[], 'prod'],
    [['prod/t.yaml'], ''],
  ]) {
    expect(await sluice(['validate', ...args], { cwd: join(repo.folder, cwd) })).toMatchObject({
      code: 0,
      stdout: '1 object, no errors.\n',
    });
  }
  const folder = scratchFolder({ 'a.yaml': 'a: [', 'b.yaml': yaml(release('keda', { regular: '1.0.0' })) });
  const { code, json } = await sluice(['validate', folder, '-o', 'json']);
  expect(code).toBe(2);
  expect(json()).toMatchObject({
    changes: [],
    objects: [],
    impact: [],
    findings: [
      { file: 'a.yaml', line: 1 },
      { file: 'b.yaml', line: 9 },
    ],
  });
});

test.for([
  [['diff', 'absent'], /no revision "absent"/],
  [['diff', '--repo', '/'], /not in a Git checkout/],
  [['diff', '-o', 'xml'], /cannot print "xml"/],
  [['diff', '--pth', 'x'], /unknown option '--pth'.*--path/],
  [['validate', 'absent'], /absent does not exist/],
  [['run', '--interval', '5'], /with its unit/],
  [['run', '--controllers', 'kima'], /Choose from/],
])('sluice %j is a mistake that gets one line and exit code 2', async ([args, message]) => {
  const { code, stderr } = await sluice(args, { cwd: keda().folder });
  expect({ code, lines: stderr.trim().split('\n') }).toEqual({ code: 2, lines: [expect.stringMatching(message)] });
});

test.for(['stringData:\npassword: hunter2', 'stringData: {password:hunter2}'])(
  'a mistyped Secret is an error that keeps its value: %j',
  async (values) => {
    const repo = keda();
    repo.write({ 'prod/secret.yaml': `apiVersion: v1\nkind: Secret\nmetadata: {name: a}\n${values}\n` });
    const { code, stdout } = await diff(repo);
    expect(code).toBe(2);
    expect(stdout).toMatch(/prod\/secret\.yaml:\d {2}invalid-object/);
    expect(stdout).not.toContain('hunter2');
  },
);

test('a fleet in another namespace than the releases gets a warning', async () => {
  const metadata = { name: 'a', namespace: 'other' };
  const folder = scratchFolder({ 'fleet.yaml': { ...kyma('a', 'regular', ['keda']), metadata } });
  const args = [keda(), '-o', 'json', '--fleet', join(folder, 'fleet.yaml')];
  expect((await diff(...args)).json().findings).toMatchObject([{ severity: 'warning', code: 'fleet-elsewhere' }]);
  expect((await diff(...args, '--namespace', 'other')).json().findings).toEqual([]);
});

test('a changed file that no kustomization reaches is a warning, unless it is ignored or only reformatted', async () => {
  const repo = new Repo({
    '.sluiceignore': 'drafts/',
    'prod/kustomization.yaml': 'resources: [a.yaml, keda.yaml]',
    'prod/a.yaml': configMap('a'),
    'prod/keda.yaml': template('keda', '1.0.0', { link: 'repo:prod/payload' }),
    'prod/payload/p.yaml': configMap('p'),
    ...Object.fromEntries(['edited', 'reformatted', 'same'].map((name) => [`prod/${name}.yaml`, configMap(name)])),
  });
  const base = repo.head;
  repo.write({
    'prod/edited.yaml': configMap('edited', { a: '1' }),
    'prod/reformatted.yaml': `# A note\n${yaml(configMap('reformatted'))}`,
    'prod/sub/kustomization.yaml': 'resources: []',
    'prod/payload/empty.yaml': '# Nothing yet',
    'prod/drafts/x.yaml': configMap('x'),
    'prod/.sops.yaml': 'creation_rules: []',
    'prod/README.md': '# Prod',
    'dev/x.yaml': configMap('x'),
  });
  const expected = ['prod/edited.yaml', 'prod/sub/kustomization.yaml'].map((file) => ({
    severity: 'warning',
    code: 'unreached-file',
    file,
  }));
  expect((await diff(repo, '--path', 'prod', '-o', 'json')).json().findings).toMatchObject(expected);
  repo.commit({});
  expect((await diff(repo, base, 'HEAD', '--path', 'prod', '-o', 'json')).json().findings).toMatchObject(expected);
  for (const format of ['text', 'markdown'])
    expect((await diff(repo, base, '--path', 'prod', '-o', format)).stdout).not.toContain('No changes');
});
