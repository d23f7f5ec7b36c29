import { expect, test } from 'vitest';
import { Tree } from '../../src/files/tree.ts';
import { parseYaml } from '../../src/files/yaml/parse.ts';
import { embeddedObjects, readBundle } from '../../src/olm/bundle/read.ts';
import { diskFolder } from '../../src/sources/disk.ts';
import { scratchFolder } from '../support/files.ts';

const map = (name, more = '') => `apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: ${name}\n${more}`;
const declaring = (...entries) =>
  `apiVersion: sluice.dev/v1alpha1\nkind: Parameters\nparameters:\n${entries.map((entry) => `  - ${entry}\n`).join('')}`;
const inPlan = (plan) => map('job', `  annotations:\n    sluice.dev/plan: ${plan}\n`);
const base64 = (text) => Buffer.from(text).toString('base64');

async function read(files, path = '', load = undefined) {
  const tree = new Tree(diskFolder(scratchFolder(files)));
  const { documents, findings } = await readBundle(tree, await tree.find(path), load);
  return {
    objects: documents.map(({ object }) => object),
    files: documents.map(({ file }) => file),
    findings: findings.map(({ file, line, message }) => `${file}:${line ?? ''} ${message}`),
  };
}

test('a folder is read at any depth, less hidden folders and other files', async () => {
  const files = { 'b/a.yaml': map('a'), 'b/c/d.yml': map('d'), 'b/.git/e.yaml': map('e'), 'b/README.md': '# Hi' };
  expect(await read(files, 'b')).toMatchObject({ files: ['b/a.yaml', 'b/c/d.yml'], findings: [] });
  expect(await read(files, 'b/a.yaml')).toMatchObject({ files: ['b/a.yaml'], findings: [] });
});

test('a folder with manifests/ is read from there alone', async () => {
  const files = { 'manifests/a.yaml': map('a'), 'metadata/annotations.yaml': 'a: b', 'tests/kustomization.yaml': '' };
  expect(await read(files)).toMatchObject({ files: ['manifests/a.yaml'], findings: [] });
});

test('beside a ClusterServiceVersion, an object is read whatever the ending of its file', async () => {
  const others = {
    'manifests/a.yaml': map('a'),
    'manifests/a.yaml.bak': map('a'),
    'manifests/b.crd': map('b'),
    'manifests/c.off': map('c'),
    'manifests/README.md': 'Read: [me',
    '.sluiceignore': '*.off',
  };
  const csv = { 'manifests/csv.yaml': map('op').replace('ConfigMap', 'ClusterServiceVersion') };
  const files = ['manifests/a.yaml', 'manifests/csv.yaml', 'manifests/b.crd'];
  expect(await read({ ...others, ...csv })).toMatchObject({ files, findings: [] });
  expect((await read(others)).files).toEqual(['manifests/a.yaml']);
});

const CSV = map('op').replace('ConfigMap', 'ClusterServiceVersion');

test.for([
  ['does not parse', map('b', 'data: [\n')],
  ['has lost its kind', map('b').replace(/kind.*/, '')],
  ['is not UTF-8', Buffer.from(map('b', '# caf\xe9\n'), 'latin1')],
  ['has a new object beside a repeated one', `${map('b')}---\n${map('a')}`],
])('beside a ClusterServiceVersion, a file with an odd ending that %s is an error', async ([, text]) => {
  const harmless = {
    'manifests/a.yaml': map('a'),
    'manifests/a.yaml.orig': `<<<<<<< HEAD\n${map('a')}`,
    'manifests/README.md': `Use it so:\n\n\`\`\`yaml\n${map('c')}\`\`\`\n`,
    'manifests/OWNERS': 'approvers: [',
    'manifests/icon.png': Buffer.from([0x89, 0x50, 0, 0xff]),
    'manifests/csv.yaml': CSV,
  };
  const { findings } = await read({ ...harmless, 'manifests/b.crd': text });
  expect(findings).toEqual([expect.stringMatching(/^manifests\/b.crd:/)]);
});

test('a ClusterServiceVersion with an odd ending does not leave a plain bundle of the rest', async () => {
  const bundle = (text) => ({ 'b/manifests/a.yaml': map('a'), 'b/manifests/op.csv': text });
  for (const path of ['b', 'b/manifests']) {
    expect(await read(bundle(CSV), path)).toMatchObject({ files: Object.keys(bundle(CSV)), findings: [] });
    expect((await read(bundle(`${CSV}spec: [`), path)).findings).toHaveLength(1);
  }
});

test('files come through the loader that is passed', async () => {
  const { objects } = await read({ 'a.yaml': map('a') }, '', async () => parseYaml(Buffer.from(map('cached'))));
  expect(objects[0].metadata.name).toBe('cached');
});

test('lists are expanded, what a server sets is dropped, and a reference may stand anywhere', async () => {
  const metadata = { name: `\${a}`, namespace: `\${b}`, labels: { c: `\${c}` } };
  const item = { metadata: { ...metadata, uid: '1', creationTimestamp: null }, status: {} };
  const list = JSON.stringify({ apiVersion: 'v1', kind: 'ServiceList', items: [item] });
  const { objects, findings } = await read({ 'a.json': list });
  expect([objects, findings]).toEqual([[{ apiVersion: 'v1', kind: 'Service', metadata }], []]);
});

test('Parameters gets a name, and an unquoted default of a string is what was typed', async () => {
  const entries = ['{name: a, default: 1.10}', '{name: b, default: no}', '{name: c, type: integer, default: 1}'];
  const { objects, findings } = await read({ 'a.yaml': declaring(...entries), 'b.yaml': map('b') });
  expect(findings).toEqual([]);
  expect(objects[0].metadata).toEqual({ name: 'parameters' });
  expect(objects[0].parameters.map((parameter) => parameter.default)).toEqual(['1.10', 'no', 1]);
});

test.for([
  ['an unknown field', declaring('{name: a, defualt: x}'), /^x.yaml:4 unknown field .*did you mean "default"/],
  ['a misspelt Parameters', declaring('name: a').replace('Parameters', 'Parameter'), /^x.yaml:2 .*kind: Parameters/],
  ['a bad type', declaring('{name: a, type: int}'), /^x.yaml:4 .*"int": use one of/],
  ['a default of another type', declaring('{name: a, type: integer, default: 1.5}'), /^x.yaml:4 .*not a whole number/],
  ['a required default', declaring('{name: a, required: true, default: x}'), /^x.yaml:4 .*never be used/],
  ['a repeated name', declaring('name: a', 'name: a'), /^x.yaml:5 parameter a is declared twice/],
  ['a bad trigger', declaring('{name: a, trigger: Do It}'), /^x.yaml:4 .*a plan's name/],
  ['two Parameters', `${declaring('name: a')}---\n${declaring('name: b')}`, /^x.yaml:6 .*also declared in x.yaml:1/],
  ['a repeated object', map('a'), /^x.yaml:1 ConfigMap a is also declared in a.yaml:1/],
  ['a plan that nothing runs', inPlan('deploy, upgarde'), /^x.yaml:6 .*"upgarde".*did you mean "upgrade"/],
  ['an empty list of plans', inPlan(''), /^x.yaml:6 .*nothing runs/],
  ['an object with no name', 'apiVersion: v1\nkind: Pod\nmetadata: {}\n', /^x.yaml:3 metadata.name is missing/],
  ['a document that is no object', '- a\n', /^x.yaml:1 this document is a list/],
  ['broken YAML', 'a: [\n', /^x.yaml:\d/],
  ['a symlink out of the tree', { symlink: '../elsewhere.yaml' }, /^x.yaml: .*leads out/],
])('%s is found, with its place', async ([, content, finding]) => {
  expect((await read({ 'a.yaml': map('a'), 'x.yaml': content })).findings).toEqual([expect.stringMatching(finding)]);
});

test.for(['resources: [a.yaml]', 'namePrefix: x', 'resources: 3'])('a kustomization is refused: %s', async (text) => {
  const { findings } = await read({ 'a.yaml': map('a'), 'kustomization.yaml': text });
  expect(findings).toEqual([expect.stringMatching(/^kustomization.yaml:.* cannot hold a kustomization/)]);
});

test('a bundle of nothing but Parameters is empty', async () => {
  expect((await read({ 'b/a.yaml': declaring('name: a') }, 'b')).findings).toEqual(['b: this bundle holds no objects']);
});

test('folders nested past the limit are a finding', async () => {
  const { findings } = await read({ [`${'a/'.repeat(70)}a.yaml`]: map('a') });
  expect(findings).toEqual([expect.stringContaining('limit of 64 levels')]);
});

test('embedded objects are JSON or YAML, and a bad one is named by its place', () => {
  const json = base64(JSON.stringify({ apiVersion: 'v1', kind: 'Pod', metadata: { name: 'b' } }));
  expect(embeddedObjects([base64(map('a')), json]).map(({ kind }) => kind)).toEqual(['ConfigMap', 'Pod']);
  expect(() => embeddedObjects([json, '{"a": 1}'])).toThrow('olm.bundle.object 2 of 2 is not base64');
  expect(() => embeddedObjects([base64('kind: Pod')])).toThrow(/1 of 1 cannot be read: .*no apiVersion/);
  expect(() => embeddedObjects([''])).toThrow('is empty');
});
