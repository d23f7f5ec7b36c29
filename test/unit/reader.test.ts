import { resolve } from 'node:path';
import { describe, expect, test } from 'vitest';
import { findingsOf } from '../../src/checks/findings.ts';
import { PROJECT } from '../support/cli.ts';
import { read, readFolder, scratchFolder } from '../support/files.ts';
import { configMap, crd, kyma, release, template, widget, yaml } from '../support/objects.ts';

const CLEAN = yaml(template('keda', '1.0.0'), release('keda', { regular: '1.0.0' }));
const names = ({ objects }) => objects.map(({ metadata }) => metadata.name);
const error = (code, file, line, message) => ({
  severity: 'error',
  code,
  file,
  ...(line && { line }),
  message: expect.stringMatching(message),
});

test.for(['dev', 'prod'])('the example landscape %s is valid', async (landscape) => {
  const declared = await readFolder(resolve(PROJECT, 'examples/config-repo'), `landscapes/${landscape}`);
  expect(findingsOf(declared)).toEqual([]);
  expect(declared.objects.size).toBeGreaterThan(8);
});

test.for([
  ['a BOM', `\ufeff${CLEAN}`],
  ['UTF-16LE', Buffer.from(`\ufeff${CLEAN}`, 'utf16le')],
  ['UTF-16BE', Buffer.from(`\ufeff${CLEAN}`, 'utf16le').swap16()],
  ['CRLF', CLEAN.replaceAll('\n', '\r\n')],
  ['notes and empty documents', `---\n---\n# top\n${CLEAN.replace('---', '...\n--- # note')}...\n---\n`],
  [
    'a List',
    yaml({ apiVersion: 'v1', kind: 'List', items: [template('keda', '1.0.0'), release('keda', { regular: '1.0.0' })] }),
  ],
  ['empty fields', CLEAN.replace('spec:\n', '  labels:\nspec:\n  info:\n')],
  [
    'what kubectl get adds',
    CLEAN.replaceAll(
      'spec:\n',
      '  uid: abc\n  resourceVersion: "7"\n  managedFields: []\n  ownerReferences: [{uid: x}]\n  annotations: {kubectl.kubernetes.io/last-applied-configuration: "{}"}\nstatus: {a: 1}\nspec:\n',
    ),
  ],
])('a file with %s gives the same objects as the clean one', async ([, content]) => {
  const [clean, variant] = [await read({ 'a.yaml': CLEAN }), await read({ 'a.yaml': content })];
  expect(variant.findings).toEqual([]);
  expect(variant.objects).toEqual(clean.objects);
});

test.for([
  [
    'version: 1.0.0',
    'version: 1.10',
    9,
    /version is 1\.10, which YAML reads as a number: write a version as major\.minor\.patch/,
  ],
  ['version: 1.0.0', 'version: v1.2.3', 9, /is "v1\.2\.3": .*no v in front/],
  ['channels:', 'Channels:', 7, /unknown field spec\.Channels: did you mean "channels"/],
  ['version: 1.0.0', 'version:', 9, /version is missing/],
  [
    'version: 1.0.0',
    'version: 1.0.0\n    - { channel: regular, version: 1.0.0 }',
    10,
    /same channel as an earlier entry/,
  ],
  ['  channels:', '  mandatory: { version: 1.0.0 }\n  channels:', 5, /exactly one of channels, mandatory/],
  ['  name: keda', '  name: keda\n  labels: { beta: true }', 5, /labels\.beta is true, .*put it in quotes/],
  ['  name: keda', '  generateName: keda', 3, /metadata\.name is missing/],
  ['apiVersion', 'apiversion', 1, /did you mean "apiVersion"/],
  ['kind: ModuleReleaseMeta\n', '', 1, /has no kind/],
  ['v1beta2', 'v1beta1', 1, /use "operator\.kyma-project\.io\/v1beta2"/],
  ['ModuleReleaseMeta', 'Modulereleasemeta', 2, /did you mean "ModuleReleaseMeta"/],
])('%j typed as %j is one error with its line and the fix', async ([right, wrong, line, message]) => {
  const { findings } = await read({
    'release.yaml': yaml(release('keda', { regular: '1.0.0' })).replace(right, wrong),
    't.yaml': template('keda', '1.0.0'),
  });
  expect(findings).toEqual([error('invalid-object', 'release.yaml', line, message)]);
});

test('all errors come at once, and a broken template is not also called missing', async () => {
  const { findings } = await read({
    'a.yaml': Buffer.from([0x61, 0x3a, 0x20, 0xe9, 0x0a]),
    'b.yaml': release('keda', { regular: '1.0.0', fast: '2.0.0' }),
    'c.yaml': `${yaml(template('keda', '1.0.0'))} broken: [`,
    'd.yaml': configMap('twice'),
    'e.yaml': configMap('twice', {}, { namespace: 'kcp-system' }),
  });
  expect(findings).toEqual([
    error('invalid-yaml', 'a.yaml', undefined, /not valid UTF-8/),
    error('missing-template', 'b.yaml', 11, /keda-2\.0\.0/),
    error('invalid-yaml', 'c.yaml', 9, /./),
    error('duplicate-object', 'e.yaml', 1, /also declared in d\.yaml:1/),
  ]);
});

test("a Secret's flaws are named without its values", async () => {
  const secret = {
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: { name: 's' },
    data: { a: 'hunter2!' },
    stringData: { pin: 424242 },
  };
  const { findings } = await read({ 's.yaml': secret });
  expect(findings.map(({ message }) => message)).toEqual([
    expect.stringContaining('data.a is not base64'),
    expect.stringContaining('stringData.pin must be text'),
  ]);
  expect(JSON.stringify(findings)).not.toMatch(/hunter2|424242/);
});

test.for([
  [
    [release('keda', { regular: '1.0.0' }, { metadata: { name: 'keda-prod' } }), template('keda', '1.0.0')],
    /name it keda$/,
  ],
  [
    [release('keda', { regular: '1.0.0' }), template('keda', '1.0.0', { metadata: { name: 'keda-v1' } })],
    /name it keda-1\.0\.0$/,
  ],
  [
    [release('keda', { regular: '1.1.0' }), template('keda', '1.0.0', { metadata: { name: 'keda-1.1.0' } })],
    /says that it is keda 1\.0\.0/,
  ],
])('a misnamed release or template is a name-mismatch (%#)', async ([objects, message]) => {
  expect((await read({ 'a.yaml': objects })).findings).toMatchObject([
    { code: 'name-mismatch', message: expect.stringMatching(message) },
  ]);
});

test('a cluster-scoped object loses a stray namespace, and a kind ending in List needs items to be one', async () => {
  const accessList = { apiVersion: 'example.com/v1', kind: 'AccessList', metadata: { name: 'list' } };
  const { objects } = await read({
    'a.yaml': [
      crd('example.com', undefined, 'Cluster'),
      widget('example.com', 'w', {}, { namespace: 'stray' }),
      accessList,
      { ...accessList, metadata: { name: 'empty' }, items: null },
      { apiVersion: 'v1', kind: 'List', metadata: { name: 'extras' }, items: null },
    ],
  });
  expect(objects.map(({ metadata }) => metadata.namespace)).toEqual([undefined, undefined, 'kcp-system', 'kcp-system']);
});

describe('which files are read', () => {
  test('YAML and JSON in any letter case, outside dot-folders and .sluiceignore', async () => {
    const result = await read(
      {
        '.sluiceignore': '*.draft.yaml\r\n/prod/charts/\r\n',
        'prod/A.YAML': configMap('a'),
        'prod/b.Yml': configMap('b'),
        'prod/c.json': JSON.stringify(configMap('c')),
        'prod/sub/.sluiceignore': '!keep.draft.yaml',
        'prod/sub/keep.draft.yaml': configMap('d'),
        ...Object.fromEntries(
          ['x.draft.yaml', 'charts/x.yaml', '.github/x.yaml', 'x.txt'].map((name) => [`prod/${name}`, '{']),
        ),
        'dev/x.yaml': '{',
      },
      './prod/',
    );
    expect([result.findings, names(result)]).toEqual([[], ['a', 'b', 'c', 'd']]);
  });

  test.for([
    ['base/', 'prod'],
    ['base/**', 'prod'],
    ['base/**', 'base/x'],
    ['/alias/*', ''],
  ])('no object is lost to the rule %s when the path is "%s"', async ([rule, path]) => {
    const links = { 'prod/base': { symlink: '../base/x' }, alias: { symlink: 'base/x' } };
    const result = await read({ '.sluiceignore': rule, 'base/x/a.yaml': configMap('a'), ...links }, path);
    expect([result.findings, names(result)]).toEqual([[], ['a']]);
  });

  test('a symlink is followed inside the tree, and is one file with its target', async () => {
    const files = {
      'base/a.yaml': configMap('a'),
      'more/b.yaml': configMap('b'),
      'prod/a.yaml': { symlink: '../base/a.yaml' },
      'prod/more': { symlink: '../more' },
    };
    for (const path of ['prod', ''])
      expect(await read(files, path)).toSatisfy(
        (result) => result.findings.length === 0 && `${names(result)}` === 'a,b',
      );
  });

  test("a symlink that leaves the tree, dangles or loops is an error, and the host's file is not read", async () => {
    const outside = scratchFolder({ 'host.yaml': configMap('host') });
    const result = await read({
      'a.yaml': { symlink: `${outside}/host.yaml` },
      'b.yaml': { symlink: `../${outside.split('/').at(-1)}/host.yaml` },
      'c.yaml': { symlink: 'absent.yaml' },
      'd.yaml': { symlink: 'd.yaml' },
      'e/up': { symlink: '..' },
    });
    expect(result.objects).toEqual([]);
    expect(result.findings.map(({ file, code }) => `${file} ${code}`)).toEqual(
      ['a.yaml', 'b.yaml', 'c.yaml', 'd.yaml', 'e/up'].map((file) => `${file} invalid-path`),
    );
  });

  test.for([
    ['typo', /does not exist/],
    ['../elsewhere', /leads out/],
  ])('the path %s is an error', async ([path, message]) => {
    expect((await read({ 'a.yaml': configMap('a') }, path)).findings).toMatchObject([
      { severity: 'error', message: expect.stringMatching(message) },
    ]);
  });

  test('a kustomization gives its resources and its namespace, with their own file and line', async () => {
    const files = {
      'prod/kustomization.yaml': 'namespace: prod\nresources:\n- ../base\n- absent.yaml\n',
      'prod/unlisted.yaml': '{',
      'base/kustomization.yml': 'resources: [a.yaml]',
      'base/a.yaml': [configMap('a'), kyma('k', 'x', [])],
    };
    const { findings, objects } = await read(files, 'prod');
    expect(objects).toMatchObject([{ metadata: { name: 'a', namespace: 'prod' } }]);
    expect(findings).toEqual([
      error('invalid-object', 'base/a.yaml', 12, /spec\.channel/),
      error('invalid-kustomization', 'prod/kustomization.yaml', 4, /absent\.yaml does not exist/),
    ]);
  });
});

describe('payloads', () => {
  const linking = (link) => ({ 't.yaml': template('keda', '1.0.0', { link }) });
  const hashWith = async (files) =>
    [...(await read({ ...linking('repo:payload'), ...files })).declared.objects.values()].map(({ hash }) => hash);

  test('a payload is not declared, and only a change of its objects changes the template', async () => {
    const [a, b] = [configMap('a', { key: 'value' }), configMap('b')];
    const original = await hashWith({ 'payload/all.yaml': [a, b] });
    expect(original).toHaveLength(1);
    expect(
      await hashWith({ 'payload/1.json': JSON.stringify(b), 'payload/deep/2.yaml': `# moved\n${yaml(a)}` }),
    ).toEqual(original);
    expect(await hashWith({ 'payload/all.yaml': [configMap('a', { key: 'other' }), b] })).not.toEqual(original);
  });

  test('a payload may borrow a base, but not a file that a kustomization lists for the control plane', async () => {
    const files = {
      ...linking('repo:payload'),
      'payload/kustomization.yaml': 'resources: [../base]',
      'base/kustomization.yaml': 'resources: [a.yaml]',
      'base/a.yaml': configMap('a'),
    };
    const result = await read(files);
    expect([result.findings, names(result)]).toEqual([[], ['keda-1.0.0']]);
    expect((await read({ ...files, 'kustomization.yaml': 'resources: [t.yaml, base]' })).findings).toEqual([
      error('duplicate-object', 'kustomization.yaml', undefined, /base.a.yaml .* also in the payload repo:payload/),
    ]);
  });

  test.for([
    ['repo:absent.yaml', {}, error('missing-payload', 't.yaml', 10, /does not exist/)],
    ['repo:../outside.yaml', {}, error('missing-payload', 't.yaml', 10, /leads out/)],
    ['repo:p.yaml', { 'p.yaml': '# nothing' }, error('missing-payload', 't.yaml', 10, /holds no objects/)],
    ['repo:.', {}, error('invalid-object', 't.yaml', 10, /holds the file that links to it/)],
    ['repo:p.yaml', { 'p.yaml': 'a: 1\na: 2' }, error('invalid-yaml', 'p.yaml', 2, /twice/)],
    [
      'repo:p.yaml',
      { 'p.yaml': [configMap('a'), configMap('a')] },
      error('duplicate-object', 'p.yaml', 7, /p\.yaml:1/),
    ],
    ['repo:p', { 'p/t.yaml': { symlink: '../t.yaml' } }, error('invalid-object', 't.yaml', 10, /holds the file that/)],
  ])('a bad payload is one error (%s, %#)', async ([link, files, finding]) => {
    expect((await read({ ...linking(link), ...files })).findings).toEqual([finding]);
  });
});

test('a kustomization that is cut short is an error, and one that lists nothing is not', async () => {
  const errors = async (text) => (await readFolder(scratchFolder({ 'kustomization.yaml': text }), '')).errors;
  for (const text of ['kind: Kustomization\n', 'kind: Kustomization\nresources:\n', 'namespace: a\nresources:\n'])
    expect(await errors(text)).toMatchObject([
      { code: 'invalid-kustomization', message: expect.stringContaining('is empty') },
    ]);
  expect(await errors('apiVersion: other/v1\nresources: []\n')).toMatchObject([{ line: 1 }]);
  expect(await errors('kind: Kustomization\nresources: []\n')).toEqual([]);
});

test.for([
  [false, { 'a.yaml': 'a: 1\na: 2' }],
  [true, { 'a.yaml': Buffer.from([0xe9]) }],
  [true, { 'kustomization.yaml': 'resources: [absent.yaml]' }],
  [true, { 'kustomization.yaml': 'resources: [' }],
])('a part that cannot be looked into may declare anything (%#)', async ([isBlind, files]) => {
  expect((await read(files)).declared.hasBlindSpot).toBe(isBlind);
});

describe('what is passed over', () => {
  const COMPONENT = 'apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\n';

  test("other tools' hidden settings, but no hidden manifest", async () => {
    const result = await read({
      '.sops.yaml': 'creation_rules:\n  - encrypted_regex: ^(data|stringData)$\n',
      'sub/.pre-commit-config.yaml': 'repos: []\n',
      '.markdownlint.json': '{"default": true}',
      '.drone.yml': 'kind: pipeline\n',
      '.pre-commit-hooks.yaml': '- id: lint\n',
      'ci/.gitlab-ci.yml': 'spec: {inputs: {}}\n---\ntest: {script: [make]}\n',
      '.gitlab-ci.yml': 'test:\n  script: !reference [.setup, script]\n',
      '.hidden.yaml': configMap('hidden'),
    });
    expect([result.findings, names(result)]).toEqual([[], ['hidden']]);
  });

  test.for([
    ['has lost its head', { '.a.yaml': 'data: {a: b}\n' }],
    ['does not parse', { '.a.yaml': 'a: [\n' }],
    ['is encrypted', { '.a.yaml': '\0GITCRYPT\0' }],
    ['is plain text', { '.a.yaml': 'apiVers' }],
    ['a kustomization lists', { '.a.yaml': 'repos: []\n', 'kustomization.yaml': 'resources: [.a.yaml]' }],
  ])('no hidden file that %s', async ([, files]) => {
    expect((await read(files)).findings).toMatchObject([{ severity: 'error', file: '.a.yaml' }]);
  });

  test.for([
    ['only patches', 'patches: [{path: ./b.yaml}]', []],
    ['has resources', 'resources: [b.yaml]', ['warning unreached-file']],
    ['lies beside a manifest', 'namePrefix: x-', ['warning unreached-file']],
  ])('an unused Component that %s', async ([, fields, expected]) => {
    const files = { 'a.yaml': configMap('a'), 'c/kustomization.yaml': COMPONENT + fields, 'c/b.yaml': configMap('b') };
    const result = await read(files);
    expect([result.findings.map(({ severity, code }) => `${severity} ${code}`), names(result)]).toEqual([
      expected,
      ['a'],
    ]);
  });

  test('no Component that --path or a list of resources names', async () => {
    const files = { 'c/kustomization.yaml': `${COMPONENT}resources: []`, 'o/kustomization.yaml': 'resources: [../c]' };
    for (const path of ['c', 'o'])
      expect((await read(files, path)).findings).toMatchObject([{ severity: 'error', code: 'invalid-kustomization' }]);
  });
});

test.for([
  ['1.1.0-rc.1', /may not hold a dot, so write it like 1.1.0-rc1$/],
  ['1.1.0+build5', /a part after \+, so write it like 1.1.0$/],
  ['1.1.0-1', /may not start with a digit/],
  ['v1.1.0', /no v in front/],
])('version %s is refused with its cause', async ([version, message]) => {
  const { findings } = await read({ 'a.yaml': release('keda', { regular: version }) });
  expect(findings).toMatchObject([{ code: 'invalid-object', message: expect.stringMatching(message) }]);
});
