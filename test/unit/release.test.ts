import { chmodSync, existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { chart, chartVersion } from '../support/charts.ts';
import { sluice } from '../support/cli.ts';
import { readFolder, scratchFolder } from '../support/files.ts';
import { needProgram } from '../support/needs.ts';
import { channelTemplate, configMap, release, template } from '../support/objects.ts';
import { Repo } from '../support/repo.ts';

const OLD = configMap('old');
const INPUTS = { 'new.yaml': configMap('new'), 'other.yaml': configMap('other') };
const KEDA = {
  'keda/1.0.0.yaml': template('keda', '1.0.0', { link: 'repo:payloads/keda-1.0.0.yaml' }),
  'keda/release.yaml': release('keda', { regular: '1.0.0' }),
  'payloads/keda-1.0.0.yaml': OLD,
};
const NEXT = 'keda 1.1.0 --manifest new.yaml';

function setUp(folder, inputs = {}) {
  const cwd = scratchFolder({ ...INPUTS, ...inputs });
  const saved = (path) => readFileSync(join(folder, path), 'utf8');
  return {
    folder,
    saved,
    async run(args) {
      const { code, json } = await sluice(['release', ...args.split(' '), '--repo', folder, '-o', 'json'], { cwd });
      return { code, ...json() };
    },
    everything: () =>
      readdirSync(folder, { recursive: true })
        .filter((path) => !path.startsWith('.git/'))
        .map((path) => [path, statSync(join(folder, path)).isFile() && saved(path)]),
  };
}

const DEFAULT_LAYOUT = ['manifests/1.1.0.yaml', 'templates/keda-1.1.0.yaml', 'module-release-meta.yaml'];
const SHOP = {
  'shop/templates/kustomization.yaml': 'namespace: fleet\nresources:\n- shop-3.0.0.yaml\n',
  'shop/templates/shop-3.0.0.yaml': template('shop', '3.0.0', { link: 'repo:shop/3.0.0.yaml' }),
  'shop/3.0.0.yaml': OLD,
  'shop/live.yaml': release('shop', { fast: '3.0.0' }, { metadata: { namespace: 'fleet' } }),
  'live/kustomization.yaml': 'resources: [../shop/templates, ../shop/live.yaml]',
  'other/kustomization.yaml': 'resources: [../shop/templates]',
};

test.each([
  ['an empty folder', {}, '', DEFAULT_LAYOUT.map((path) => `modules/keda/${path}`), []],
  [
    'an empty kustomization',
    { 'live/kustomization.yaml': 'resources: []' },
    'live',
    DEFAULT_LAYOUT.map((path) => `live/modules/keda/${path}`),
    ['live/kustomization.yaml'],
  ],
  ['plain folders', KEDA, '', ['payloads/keda-1.1.0.yaml', 'keda/1.1.0.yaml'], ['keda/release.yaml']],
  [
    'a List of everything',
    {
      'all.yaml': { apiVersion: 'v1', kind: 'List', items: [KEDA['keda/1.0.0.yaml'], KEDA['keda/release.yaml']] },
      'payloads/keda-1.0.0.yaml': OLD,
    },
    '',
    ['payloads/keda-1.1.0.yaml', 'keda-1.1.0.yaml'],
    ['all.yaml'],
  ],
  [
    'two landscapes that list each template',
    {
      ...KEDA,
      'live/kustomization.yml': '\ufeffresources:\r\n  - ../keda/1.0.0.yaml # first\r\n  - ../keda/release.yaml',
      'test/kustomization.yaml': '{"resources": ["../keda/1.0.0.yaml"]}',
    },
    'live',
    ['payloads/keda-1.1.0.yaml', 'keda/1.1.0.yaml'],
    ['live/kustomization.yml', 'test/kustomization.yaml', 'keda/release.yaml'],
  ],
  [
    "another module's layout",
    SHOP,
    'live',
    ['keda/1.1.0.yaml', 'keda/templates/keda-1.1.0.yaml', 'keda/templates/kustomization.yaml', 'keda/live.yaml'],
    ['live/kustomization.yaml'],
  ],
  [
    'a landscape whose last payload lies in another',
    {
      'live/keda/1.0.0.yaml': template('keda', '1.0.0', { link: 'repo:test/payloads/1.0.0.yaml' }),
      'live/keda/release.yaml': KEDA['keda/release.yaml'],
      'test/keda/1.0.0.yaml': template('keda', '1.0.0', { link: 'repo:test/payloads/1.0.0.yaml' }),
      'test/payloads/1.0.0.yaml': OLD,
    },
    'live',
    ['live/keda/manifests/1.1.0.yaml', 'live/keda/1.1.0.yaml'],
    ['live/keda/release.yaml'],
  ],
])(
  'a release into %s follows the layout, and repeating it changes nothing',
  async (_, files, path, created, edited) => {
    const { folder, run } = setUp(scratchFolder(files));
    const args = `${NEXT} --channel regular --path=${path}`;
    expect(await run(args)).toMatchObject({ outcome: 'released', created, edited });
    const { objects, errors } = await readFolder(folder, path);
    const all = [...objects.values()];
    expect([errors, all.filter(({ kind }) => kind === 'ConfigMap')]).toEqual([[], []]);
    expect(all.find(({ object }) => object.metadata.name === 'keda-1.1.0').payloads[0].objects).toEqual([
      configMap('new'),
    ]);
    expect(all.find(({ object }) => object.metadata.name === 'keda').object.spec.channels[0].version).toBe('1.1.0');
    expect(await run(args)).toMatchObject({ code: 0, outcome: 'unchanged' });
  },
);

const ISTIO = { 'istio.yaml': template('istio', '1.0.0') };
const STYLED = `# Owned by the scaling team
# 1.0.0 drops the old CRD
kind: ModuleTemplate
apiVersion: operator.kyma-project.io/v1beta2
metadata:
    name: 'keda-1.0.0'
    labels: { team: scaling, app.kubernetes.io/version: v1.0.0 }
    annotations:
        sluice.dev/allow: crd-removed
        requires.sluice.dev/istio: "1.0.0" # for the sidecar
spec:
    version: "1.0.0"
    moduleName: keda
    resources:
    - { name: rawManifest, link: "repo:payloads/keda-1.0.0.yaml" }
    data: { apiVersion: v1, kind: ConfigMap, metadata: { name: default } }
    descriptor:
        component: { version: 1.0.0 }
`;

test.each([
  ['LF', '\n'],
  ['CRLF', '\r\n'],
])('a template with %s passes on its style and settings, but no waiver and nothing of its version', async (_, end) => {
  const later = { 'keda/2.0.0.yaml': template('keda', '2.0.0') };
  const { run, saved } = setUp(
    scratchFolder({ ...KEDA, ...ISTIO, ...later, 'keda/1.0.0.yaml': STYLED.replaceAll('\n', end) }),
  );
  await run(NEXT);
  const expected = STYLED.replace(/.*(drops|allow).*\n/g, '')
    .replace(/\n.*component.*/, ' {}')
    .replace(/(?<!istio: ")1\.0\.0/g, '1.1.0');
  expect(saved('keda/1.1.0.yaml')).toBe(expected.replaceAll('\n', end));
});

test('a value that an alias shares with the version stays what it was', async () => {
  const aliased = STYLED.replace('istio: "1.0.0"', 'istio: &v 1.0.0').replace('version: "1.0.0"', 'version: *v');
  const { run, saved } = setUp(scratchFolder({ ...KEDA, ...ISTIO, 'keda/1.0.0.yaml': aliased }));
  await run(NEXT);
  expect(parse(saved('keda/1.1.0.yaml'))).toMatchObject({
    metadata: { annotations: { 'requires.sluice.dev/istio': '1.0.0' } },
    spec: { version: '1.1.0' },
  });
});

test('a chart is copied without what it ignores, keeps its values, and is rendered even with no channel', async (context) => {
  needProgram(context, 'helm');
  const files = {
    ...chart(undefined, { folder: 'charts/keda-0.9.0' }),
    ...chartVersion('1.0.0', 'repo:charts/keda-0.9.0', { values: { note: { size: 'large' } } }),
  };
  const { folder, run, saved } = setUp(scratchFolder(files), {
    ...chart(undefined, { folder: 'good', '.helmignore': '*.key\nValues.yaml\n', 'private.key': 'secret' }),
    ...chart({ 'note.yaml': '{{ fail "no licence" }}' }, { folder: 'bad' }),
  });
  expect(await run('keda 1.1.0 --chart bad')).toMatchObject({ code: 2, findings: [{ code: 'render-failed' }] });
  expect(await run('keda 1.1.0 --chart good')).toMatchObject({ code: 0 });
  expect(readdirSync(join(folder, 'charts/keda-1.1.0'))).toEqual([
    '.helmignore',
    'Chart.yaml',
    'templates',
    'values.yaml',
  ]);
  expect(saved('keda/1.1.0-helmValues.yaml')).toBe(saved('keda/1.0.0-helmValues.yaml'));
});

const CONFIG = 'name: example.com/modules/keda\nversion: 1.1.0\nmanifest: https://example.com/keda.yaml\n';

test.each(
  [
    ['../keda 1.1.0 --manifest new.yaml', 'a module name is'],
    ['keda 1.1.0/../x --manifest new.yaml', 'major.minor.patch'],
    ['keda 1.0.0 --manifest new.yaml', 'a version never changes'],
    ['keda 1.1.0', 'say what the version installs'],
    ['keda 1.1.0 --manifest gone.yaml', 'gone.yaml does not exist'],
    ['keda 1.1.0 --manifest https://me:secret@example.com/a.yaml', 'holds credentials'],
    ['keda 1.1.0 --manifest bad.yaml', '"file":"bad.yaml"', {}, { 'bad.yaml': 'kind: [' }],
    ['keda 0.9.0 --manifest new.yaml --channel regular', 'channel-downgrade'],
    [`${NEXT} --values other.yaml`, '--values is for a chart'],
    [`${NEXT} --default-resource two.yaml`, 'must hold one object', {}, { 'two.yaml': [OLD, configMap('b')] }],
    [NEXT, 'already exists', { 'payloads/keda-1.1.0.yaml': configMap('mine') }],
    [NEXT, 'would not read keda/1.1.0.yaml', { '.sluiceignore': 'keda/1.1*\npayloads/\n' }],
    [
      'keda 1.1.0 --manifest REPO/built.yaml',
      'would apply it to the control plane',
      { 'built.yaml': configMap('new') },
    ],
    [
      'shop 1.1.0 --manifest new.yaml --channel fast',
      'their own channels',
      { 'shop.yaml': channelTemplate('shop', 'regular', '1.0.0') },
    ],
    ['--module-config c.yaml', 'did you mean \\"defaultCR', {}, { 'c.yaml': `${CONFIG}defaultCr: a.yaml` }],
    ['--module-config c.yaml', 'c.yaml:4: manager.group is missing', {}, { 'c.yaml': `${CONFIG}manager: { name: a }` }],
    ['keda 1.2.0 --module-config c.yaml', 'leave them out', {}, { 'c.yaml': CONFIG }],
  ].map(([args, message, files, inputs]) => [args, message, files, inputs]),
)('%s is refused with "%s", and nothing is written', async (args, message, files, inputs) => {
  const { folder, run, everything } = setUp(scratchFolder({ ...KEDA, ...files }), inputs);
  const before = everything();
  const { code, findings } = await run(args.replace('REPO', folder));
  expect([code, JSON.stringify(findings)]).toEqual([2, expect.stringContaining(message)]);
  expect(everything()).toEqual(before);
});

test("a manifest that is already in the payload's place is linked", async () => {
  const { folder, run } = setUp(scratchFolder({ ...KEDA, 'payloads/keda-1.1.0.yaml': configMap('new') }));
  const result = await run(`keda 1.1.0 --manifest ${folder}/payloads/keda-1.1.0.yaml`);
  expect(result).toMatchObject({ outcome: 'released', created: ['keda/1.1.0.yaml'] });
});

test.each([
  [
    'URLs',
    `${CONFIG}defaultCR: https://example.com/cr.yaml\nresources: { rawManifest: "https://example.com/raw.yaml" }`,
    { resources: [{ link: 'https://example.com/raw.yaml' }], data: configMap('old') },
    ['default-resource-not-read', 'gate-lifted', 'not-checked'],
  ],
  [
    'files beside it',
    `${CONFIG.replace(/https.*/, '../new.yaml')}defaultCR: cr.yaml\nbeta: true\nrequiresDowntime: true\nteam: ours`,
    { resources: [{ link: 'repo:keda/manifests/1.1.0.yaml' }], data: configMap('default'), requiresDowntime: true },
    [],
  ],
])('a module-config that names %s gives the template its settings', async (_, config, spec, codes) => {
  const metadata = { labels: { 'operator.kyma-project.io/beta': 'true' } };
  const previous = { 'keda/1.0.0.yaml': template('keda', '1.0.0', { metadata, spec: { data: OLD } }) };
  const { run, saved } = setUp(scratchFolder(previous), { 'a/config.yaml': config, 'a/cr.yaml': configMap('default') });
  const { findings } = await run('--module-config a/config.yaml');
  expect(findings.map(({ code }) => code)).toEqual(codes);
  expect(parse(saved('keda/1.1.0.yaml')).spec).toMatchObject(spec);
  expect((await run('--module-config a/config.yaml')).outcome).toBe('unchanged');
});

test('--commit leaves nothing behind when Git refuses, and later commits a release that was only written', async () => {
  const repo = new Repo();
  repo.write({ '.git/hooks/pre-commit': '#!/bin/sh\nexit 1\n', 'notes.md': '' });
  chmodSync(join(repo.folder, '.git/hooks/pre-commit'), 0o755);
  const { run } = setUp(repo.folder);
  expect((await run(`${NEXT} --channel fast --commit`)).code).toBe(2);
  expect([repo.git('status', '--porcelain'), existsSync(join(repo.folder, 'modules'))]).toEqual(['?? notes.md', false]);

  repo.write({ '.git/hooks/pre-commit': null });
  await run(`${NEXT} --channel fast`);
  const { commit } = await run(`${NEXT} --channel fast --commit`);
  expect(repo.git('log', '--format=%H %s')).toBe(`${commit} keda: fast none → 1.1.0`);
  expect(repo.git('status', '--porcelain')).toBe('?? notes.md');
});

test('a payload that Git would ignore is refused', async () => {
  const { run } = setUp(new Repo({ '.gitignore': 'manifests/\n' }).folder);
  expect((await run(NEXT)).findings[0].message).toContain('Git ignores modules/keda/manifests/1.1.0.yaml');
});
