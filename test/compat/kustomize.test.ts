import { execFileSync } from 'node:child_process';
import { chmodSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { beforeAll, expect, inject, onTestFinished, test, vi } from 'vitest';
import { idOf, refOf, withNamespace } from '../../src/api/object.ts';
import { sluice } from '../support/cli.ts';
import { read, readBytes, readFolder, scratchFolder } from '../support/files.ts';
import { configMap, crd, deployment, namespace, release, template, widget, yaml } from '../support/objects.ts';
import { loopbackServer, Repo } from '../support/repo.ts';
import { syncing } from '../support/syncing.ts';

const { kubectl } = inject('programs');
const PATH = `${dirname(kubectl)}:${process.env.PATH}`;
beforeAll(() => void vi.stubEnv('PATH', PATH));

const byId = ({ objects }) =>
  Object.fromEntries([...objects.values()].map(({ object }) => [idOf(refOf(object)), object]));
const subject = (kind, name, namespace) => ({ kind, name, namespace });
const service = (name) => ({ clientConfig: { service: { name, namespace: 'old' } } });
const SCALARS = [
  'yes',
  'No',
  'on',
  'y',
  'true',
  '0644',
  '089',
  '0x1F',
  '1_000',
  '1e3',
  '1.10',
  '1:30',
  '2001-01-01',
  '2001-01-01T00:00:00Z',
  '~',
  '1234e567',
];

const BASE = {
  'base/kustomization.yaml': 'resources: [all.yaml, scalars.yaml, list.json]\n',
  'base/scalars.yaml': `apiVersion: other.example.com/v1\nkind: Thing\nmetadata:\n  name: scalars\n  annotations: {a: 1.10, b: true}\nspec:\n  on: &x {y: 1}\n  merged: {<<: *x, z: 2}\n  values: [${SCALARS.join(', ')}]\n`,
  'base/list.json': JSON.stringify({ apiVersion: 'v1', kind: 'List', items: [configMap('listed')] }),
  'base/all.yaml': [
    namespace('old'),
    crd('example.com', undefined, 'Cluster'),
    widget('example.com', 'cluster-wide'),
    withNamespace(deployment('app', 'app:1'), 'old'),
    configMap('local', {}, { annotations: { 'config.kubernetes.io/local-config': 'true' } }),
    { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: 'robot', namespace: 'old' } },
    { apiVersion: 'v1', kind: 'Service', metadata: { name: 'hook', namespace: 'old' } },
    {
      apiVersion: 'admissionregistration.k8s.io/v1',
      kind: 'ValidatingWebhookConfiguration',
      metadata: { name: 'hooks' },
      webhooks: [service('hook'), service('elsewhere')],
    },
    {
      apiVersion: 'rbac.authorization.k8s.io/v1',
      kind: 'ClusterRoleBinding',
      metadata: { name: 'binding' },
      subjects: [
        subject('ServiceAccount', 'robot', 'old'),
        subject('ServiceAccount', 'robot', 'other'),
        subject('ServiceAccount', 'robot'),
        subject('ServiceAccount', 'default', 'other'),
        subject('User', 'someone'),
      ],
    },
  ],
  'keda/template.yaml': template('keda', '1.0.0'),
  'keda/release.yaml': release('keda', { regular: '1.0.0' }),
};
const OVERLAY = 'resources:\n- ../base\n- ../keda/template.yaml\n- ../keda/release.yaml\n';
const PATCH =
  'patches:\n- path: patch.yaml\n- target: {kind: Deployment}\n  patch: |\n    - {op: add, path: /spec/replicas, value: 3}\nconfigMapGenerator:\n- {name: generated, files: [key=data.txt]}\n';
const PATCHED = {
  'prod/kustomization.yaml': OVERLAY + PATCH,
  'prod/patch.yaml': configMap('listed', { patched: 'yes' }),
  'prod/data.txt': 'text\r\n',
};

test.for([
  ['resources', { 'prod/kustomization.yaml': OVERLAY }],
  ['a namespace', { 'prod/kustomization.yaml': `${OVERLAY}namespace: new\n` }],
  [
    'two namespaces',
    {
      'mid/kustomization.yaml': `${OVERLAY}namespace: mid\n`,
      'prod/kustomization.yaml': 'resources: [../mid]\nnamespace: new\n',
    },
  ],
  ['patches and a generator', PATCHED],
])("an overlay with %s gives kubectl kustomize's objects", async ([, files]) => {
  const folder = scratchFolder({ ...BASE, ...files });
  const theirs = await readBytes(
    execFileSync(kubectl, ['kustomize', '--load-restrictor=LoadRestrictionsNone', join(folder, 'prod')]),
  );
  const ours = await readFolder(folder, 'prod');
  expect([ours.errors, theirs.errors]).toEqual([[], []]);
  expect(byId(ours)).toEqual(byId(theirs));
});

test('a finding in a patched overlay keeps its file and line, and promote refuses what a patch overrides', async () => {
  const override = yaml({
    resources: ['../keda/template.yaml', '../keda/release.yaml'],
    patches: [
      { target: { kind: 'ModuleReleaseMeta' }, patch: '- {op: replace, path: /spec/channels/0/version, value: 9.0.0}' },
    ],
  });
  const repo = new Repo({ ...BASE, 'prod/kustomization.yaml': override });
  const run = (...args) => sluice([...args, '--path', 'prod'], { cwd: repo.folder, env: { PATH } });
  expect((await run('validate', '-o', 'json')).json().findings).toMatchObject([
    { code: 'missing-template', file: 'keda/release.yaml', line: 9 },
  ]);
  expect(await run('promote', 'keda', '--to', 'regular', '--version', '9.1.0')).toMatchObject({ code: 2 });
  expect(repo.git('status', '--short')).toBe('');
});

test("kustomize reaches neither the network nor the host's files", async () => {
  const requests = [];
  const { url } = await loopbackServer(
    (request, response) => requests.push(request.url) && response.end(yaml(configMap('fetched'))),
  );
  const host = join(scratchFolder({ 'host.txt': 'private' }), 'host.txt');
  const transformer = (path) =>
    yaml({ apiVersion: 'builtin', kind: 'PatchTransformer', metadata: { name: 't' }, path });
  for (const fields of [
    { resources: [`${url}/a.yaml`] },
    { Resources: [`${url}/a.yaml`] },
    { patches: [{ path: `${url}/a.yaml` }] },
    { transformers: [transformer(`${url}/a.yaml`)] },
    { transformers: ['transformer.yaml'] },
    { configMapGenerator: [{ name: 'a', files: [`key=${host}`] }] },
    { configMapGenerator: [{ name: 'a', files: [`${'../'.repeat(12)}${host}`] }] },
  ]) {
    const { findings, objects } = await read({
      'kustomization.yaml': yaml({ namePrefix: 'x-', ...fields }),
      'transformer.yaml': transformer(`${url}/a.yaml`),
    });
    expect({ findings, objects }).toMatchObject({
      objects: [],
      findings: [{ severity: 'error', message: expect.stringMatching(/remote bases are off|leads out/) }],
    });
  }
  expect(requests).toEqual([]);
});

test("a field that kustomize does not know is an error, and a refused patch does not show a Secret's value", async () => {
  const secret = {
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: { name: 'absent' },
    stringData: { password: 'hunter2' },
  };
  for (const [fields, message] of [
    [{ resorces: ['a.yaml'] }, /resorces/],
    [{ patches: [{ patch: yaml(secret) }] }, /kustomize refuses/],
    [{ secretGenerator: [{ name: 's', literals: ['hunter2'] }] }, /kustomize refuses/],
  ]) {
    const { findings } = await read({ 'kustomization.yaml': yaml(fields) });
    expect(findings).toMatchObject([
      { code: 'invalid-kustomization', file: 'kustomization.yaml', message: expect.stringMatching(message) },
    ]);
    expect(findings[0].message).not.toContain('hunter2');
  }
});

test.for([
  ['quoted', String.raw`"unknown field \"a\"\npassword: hunter2"`],
  ['indented', '<\n\tunknown field "a"\n\tpassword: hunter2\n >'],
])("a refusal in kubectl's log format, %s, gives the same finding as a plain one", async ([, error]) => {
  const line = `E0102 15:04:05.000000   123 run.go:72] "command failed" err=${error}`;
  const folder = scratchFolder({ kustomize: `#!/bin/sh\ncat >&2 <<'END'\n${line}\nEND\nexit 1\n` });
  chmodSync(join(folder, 'kustomize'), 0o755);
  vi.stubEnv('PATH', `${folder}:${PATH}`);
  onTestFinished(() => void vi.stubEnv('PATH', PATH));
  const { findings } = await read({ 'kustomization.yaml': 'a: b' });
  expect(findings).toMatchObject([{ message: 'kustomize refuses this overlay: unknown field "a"' }]);
});

test('kustomize runs again only for a commit that changes a file of its overlay', async (context) => {
  const bin = scratchFolder();
  writeFileSync(join(bin, 'kustomize'), `#!/bin/sh\necho run >> ${bin}/runs\nshift\nexec ${kubectl} kustomize "$@"\n`, {
    mode: 0o755,
  });
  vi.stubEnv('PATH', `${bin}:${PATH}`);
  context.onTestFinished(() => void vi.stubEnv('PATH', PATH));
  const { world, repo } = await syncing({
    'kustomization.yaml': 'resources: [a.yaml]\nnamePrefix: p-\nconfigMapGenerator: [{name: b, files: [b.txt]}]\n',
    'a.yaml': configMap('a'),
    'b.txt': 'one',
  });
  async function runsAfter(files) {
    await world.synced(repo.commit(files));
    return readFileSync(join(bin, 'runs'), 'utf8').trim().split('\n').length;
  }
  expect(await runsAfter({ 'README.md': '# Config' })).toBe(1);
  expect(await runsAfter({ 'b.txt': 'two' })).toBe(2);
  expect(await runsAfter({ 'a.yaml': configMap('a', { changed: 'yes' }) })).toBe(3);
  expect(await runsAfter({ 'README.md': '# Our config' })).toBe(3);
  expect((await world.get(configMap('p-a'))).data).toEqual({ changed: 'yes' });
});

test("under a plain path, a Component and its files give only what kubectl kustomize's overlay does", async () => {
  const repo = new Repo({
    'app/kustomization.yaml': 'resources: [a.yaml]\ncomponents: [../ha]\n',
    'app/a.yaml': configMap('a'),
    'ha/kustomization.yaml': 'kind: Component\nresources: [b.yaml]\npatches: [{path: patch.yaml}]\n',
    'ha/b.yaml': configMap('b'),
    'ha/patch.yaml': configMap('a', { replicas: '2' }),
  });
  const theirs = await readBytes(execFileSync(kubectl, ['kustomize', join(repo.folder, 'app')]));
  const ours = await readFolder(repo.folder);
  expect([ours.errors, ours.notes, ours.objects.size, byId(ours)]).toEqual([[], [], 2, byId(theirs)]);

  repo.write({ 'ha/patch.yaml': configMap('a', { replicas: '3' }), 'ha/forgotten.yaml': configMap('c') });
  const { findings } = (await sluice(['diff', '-o', 'json'], { cwd: repo.folder, env: { PATH } })).json();
  expect(findings).toMatchObject([{ code: 'unreached-file', file: 'ha/forgotten.yaml' }]);

  repo.write({ 'app/kustomization.yaml': 'resources: [a.yaml]\ncomponents:\n# - ../ha\n' });
  const without = await readBytes(execFileSync(kubectl, ['kustomize', join(repo.folder, 'app')]));
  expect([without.objects.size, byId(await readFolder(repo.folder))]).toEqual([1, byId(without)]);
  const { code, stdout } = await sluice(['diff'], { cwd: repo.folder, env: { PATH } });
  expect([code, stdout]).toEqual([1, expect.stringMatching(/delete {2}ConfigMap kcp-system\/b/)]);
});

test('a no-break space after a colon, or a code fence, is text wherever kubectl takes it for text', async () => {
  const text = `apiVersion: v1
kind: ConfigMap
metadata: {name: french}
data:
  literal: |
    Attention:\u00a0fragile
    - note:\u00a0x
  folded: >
    Remarque:\u00a0y
  quoted: "un
    deux:\u00a0trois
\`\`\`sh
    fin"
  running: un
    deux:\u00a0trois
  inline: Note:\u00a0z
`;
  const folder = scratchFolder({ 'kustomization.yaml': 'resources: [a.yaml]', 'a.yaml': text });
  const theirs = await readBytes(execFileSync(kubectl, ['kustomize', folder]));
  const ours = await readBytes(Buffer.from(text));
  expect([ours.errors, ours.objects.size, byId(ours)]).toEqual([[], 1, byId(theirs)]);
});
