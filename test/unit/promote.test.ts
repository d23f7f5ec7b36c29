import { chmodSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { sluice } from '../support/cli.ts';
import { readFolder, scratchFolder } from '../support/files.ts';
import { needProgram } from '../support/needs.ts';
import { configMap, kyma, release, template, yaml } from '../support/objects.ts';
import { Repo } from '../support/repo.ts';

const TEMPLATES = { 'templates.yaml': ['1.0.0', '1.1.0', '1.2.0'].map((version) => template('keda', version)) };

function keda(regular, consent, fast = '1.2.0') {
  const metadata = consent && { annotations: { 'sluice.dev/allow-downgrade': consent } };
  return yaml(release('keda', { regular, fast }, { metadata }));
}

function setUp(content, more = {}) {
  const repo = new Repo({ ...TEMPLATES, 'keda.yaml': content, ...more });
  return {
    repo,
    promote: (args, cwd = repo.folder) => sluice(['promote', ...args.split(' ')], { cwd }),
    saved: (file = 'keda.yaml') => readFileSync(join(repo.folder, file), 'utf8'),
  };
}

test('a promotion works from a subfolder, and repeating it changes nothing', async () => {
  const { repo, promote, saved } = setUp(keda('1.0.0'), { 'docs/a.md': '' });
  const first = await promote('keda --to regular --from fast', join(repo.folder, 'docs'));
  expect(first).toMatchObject({ code: 0, stdout: 'keda: regular 1.0.0 → 1.2.0 in keda.yaml\n' });
  const second = await promote('keda --to regular --version 1.2.0');
  expect(second).toMatchObject({ code: 0, stdout: 'keda: regular is already at 1.2.0.\n' });
  expect(saved()).toBe(keda('1.2.0'));
});

test('outside a checkout, only --commit is refused', async () => {
  const cwd = scratchFolder({
    ...TEMPLATES,
    'keda.yaml': release('keda', null, { spec: { mandatory: { version: '1.0.0' } } }),
  });
  const args = ['-o', 'json', 'promote', 'keda', '--version', '1.1.0', '--to', 'mandatory'];
  expect((await sluice([...args, '--commit'], { cwd })).stderr).toContain('leave out --commit');
  expect((await sluice(args, { cwd })).json()).toMatchObject({ outcome: 'promoted', from: '1.0.0', to: '1.1.0' });
  expect(readFileSync(join(cwd, 'keda.yaml'), 'utf8')).toContain('mandatory:\n    version: 1.1.0');
});

test('--from-path takes the same channel of another landscape, through overlays', async () => {
  const overlay = (file) => `namespace: fleet\nresources: [../templates.yaml, ../${file}]\n`;
  const { promote, saved } = setUp(keda('1.0.0'), {
    'dev.yaml': keda('1.1.0'),
    'dev/kustomization.yaml': overlay('dev.yaml'),
    'prod/kustomization.yaml': overlay('keda.yaml'),
  });
  expect((await promote('keda --to regular --from fast')).stdout).toContain('choose one landscape with --path');
  expect((await promote('keda --to regular --path prod --from-path dev')).code).toBe(0);
  expect(saved()).toBe(keda('1.1.0'));
});

const ANCHORED = keda('&v 1.0.0', undefined, '*v').replaceAll('"', '');
const SHARED = yaml({
  apiVersion: 'v1',
  kind: 'List',
  items: [release('keda', { regular: '&v 1.0.0' }), configMap('a', { v: '*v' })],
}).replaceAll('"', '');

test.each(
  [
    ['keda --to regular --version 9.0.0', 'missing-template'],
    ['keda --to regular --version 1.1', 'invalid-object'],
    ['keda --to Not:A#Channel --version 1.1.0', 'invalid-object'],
    ['keda --to regular', 'say what to promote'],
    ['keda --to regular --version', 'say what to promote'],
    ['keda --to regular --from fast --version 1.1.0', 'cannot be used with'],
    ['keda --to regular --from slow', 'has no channel slow'],
    ['keda --to mandatory --from fast', 'cannot have a mandatory version'],
    ['kedda --to regular --from fast', 'choose from keda'],
    ['keda --to regular --version 1.1.0', 'change more than the version', ANCHORED],
    ['keda --to fast --version 1.1.0', 'comes from an alias', ANCHORED],
    ['keda --to regular --version 1.1.0', 'also change ConfigMap', SHARED],
  ].map(([args, message, content = keda('1.0.0')]) => [args, message, content]),
)('%s is refused with "%s", and the file is untouched', async (args, message, content) => {
  const { promote, saved } = setUp(content);
  const { code, stdout, stderr } = await promote(args);
  expect(stdout + stderr).toContain(message);
  expect([code, saved()]).toEqual([2, content]);
});

test('a downgrade without --rollback is refused', async () => {
  const { promote, saved } = setUp(keda('1.1.0'));
  const { code, stdout } = await promote('keda --to regular --version 1.0.0');
  expect(stdout).toContain('channel-downgrade');
  expect([code, saved()]).toEqual([2, keda('1.1.0')]);
});

test("consent starts at the committed version, keeps other channels' entries, and goes with the next promotion", async () => {
  const other = 'fast=1.3.0->1.2.0';
  const { repo, promote, saved } = setUp(keda('1.2.0', other));
  await promote('keda --to regular --version 1.1.0 --rollback');
  await promote('keda --to regular --version 1.0.0 --rollback');
  expect(saved()).toBe(keda('1.0.0', `${other},regular=1.2.0->1.0.0`).replace(/fast=.*/, '"$&"'));
  repo.commit();
  await promote('keda --to regular --version 1.1.0');
  expect(saved()).toBe(keda('1.1.0', other).replace(other, '"$&"'));
});

test('on a branch, consent also names the version that the pull request starts from', async () => {
  const { repo, promote } = setUp(keda('1.2.0'));
  repo.git('switch', '--create', 'back');
  await promote('keda --to regular --version 1.1.0 --rollback --commit');
  const { consent } = (await promote('keda --to regular --version 1.0.0 --rollback -o json')).json();
  expect(consent).toBe('regular=1.2.0->1.0.0,regular=1.1.0->1.0.0');
});

test('--rollback adds consent to a version that was lowered by hand', async () => {
  const { repo, promote, saved } = setUp(keda('1.1.0'));
  repo.write({ 'keda.yaml': keda('1.0.0') });
  await promote('keda --to regular --version 1.0.0 --rollback');
  expect(saved()).toBe(keda('1.0.0', 'regular=1.1.0->1.0.0'));
});

test('--rollback consents to a pre-release of the same version', async () => {
  const { promote } = setUp(keda('1.1.0'), { 'rc.yaml': template('keda', '1.1.0-rc1') });
  const { consent } = (await promote('keda --to regular --version 1.1.0-rc1 --rollback -o json')).json();
  expect(consent).toBe('regular=1.1.0->1.1.0-rc1');
});

test('with --fleet, a version that was rolled back is reverted without consent, and is not promoted further', async () => {
  const spec = { module: 'keda', channel: 'fast', version: '1.2.0', lastGoodVersion: '1.0.0', id: 'a', aborted: true };
  const rollout = { apiVersion: 'sluice.dev/v1alpha1', kind: 'Rollout', metadata: { name: 'keda-fast' }, spec };
  const fleet = join(scratchFolder({ 'fleet.yaml': rollout }), 'fleet.yaml');
  const { promote, saved } = setUp(keda('1.0.0'));
  const refused = await promote(`keda --to regular --from fast --fleet ${fleet}`);
  expect(refused).toMatchObject({ code: 2, stdout: expect.stringContaining('failed-version') });
  expect((await promote(`keda --to fast --version 1.0.0 --fleet ${fleet}`)).code).toBe(0);
  expect(saved()).toBe(keda('1.0.0', undefined, '1.0.0'));
});

test('--commit commits the release file alone', async () => {
  const { repo, promote } = setUp(keda('1.0.0'));
  repo.write({ 'staged.md': 'a' });
  repo.git('add', 'staged.md');
  const { commit } = (await promote('keda --to regular --version 1.1.0 --commit -o json')).json();
  expect(repo.git('show', '--name-only', '--format=%H %s')).toBe(`${commit} keda: regular 1.0.0 → 1.1.0\n\nkeda.yaml`);
  expect(repo.git('status', '--porcelain')).toBe('A  staged.md');
});

test.each([
  ['a template is not committed', { 'new.yaml': template('keda', '1.3.0') }, '1.3.0', 'missing-template'],
  ['the file has another edit', { 'keda.yaml': keda('1.0.0', 'fast=1.2.0->1.0.0') }, '1.1.0', 'other uncommitted'],
])('--commit is refused when %s', async (_, files, version, message) => {
  const { repo, promote, saved } = setUp(keda('1.0.0'));
  repo.write(files);
  const before = saved();
  const { code, stdout, stderr } = await promote(`keda --to regular --version ${version} --commit`);
  expect([code, stdout + stderr]).toEqual([2, expect.stringContaining(message)]);
  expect([saved(), repo.git('rev-parse', 'HEAD')]).toEqual([before, repo.head]);
});

const GATED = { spec: { kymaSelector: { matchLabels: { plan: 'trial' } } } };

test.each([
  [
    'lists shared templates',
    {
      'keda/templates/kustomization.yaml': 'resources: [keda-1.0.0.yaml]',
      'keda/templates/keda-1.0.0.yaml': template('keda', '1.0.0'),
      'keda/prod.yaml': release('keda', { regular: '1.0.0' }),
      'shop/templates/kustomization.yaml': 'resources: [shop-2.0.0.yaml]',
      'shop/templates/shop-2.0.0.yaml': template('shop', '2.0.0'),
      'shop/dev.yaml': release('shop', { fast: '2.0.0', regular: '2.0.0' }, GATED),
      'dev/kustomization.yaml': 'resources: [../shop/templates, ../shop/dev.yaml]',
      'prod/kustomization.yaml': 'resources: [../keda/templates, ../keda/prod.yaml]',
    },
    { created: ['shop/prod.yaml'], edited: ['prod/kustomization.yaml'] },
  ],
  [
    'copies the template of a plain folder',
    {
      'prod/keda/1.0.0.yaml': template('keda', '1.0.0'),
      'prod/keda/release.yaml': release('keda', { regular: '1.0.0' }),
      'dev/all.yaml': [template('shop', '2.0.0'), release('shop', { fast: '2.0.0', regular: '2.0.0' }, GATED)],
    },
    { created: ['prod/shop/2.0.0.yaml', 'prod/shop/release.yaml'], edited: [] },
  ],
])("a module's first release in a landscape %s, and keeps its selector", async (_, files, expected) => {
  const cwd = scratchFolder(files);
  const args = 'promote shop --to fast --from-path dev --path prod -o json'.split(' ');
  expect((await sluice(args, { cwd })).json()).toMatchObject({ outcome: 'promoted', ...expected });
  const { objects, errors } = await readFolder(cwd, 'prod');
  const shop = [...objects.values()].filter(({ object }) => object.spec.moduleName === 'shop');
  expect([errors, shop.length]).toEqual([[], 2]);
  expect(shop[1].object.spec).toMatchObject({ ...GATED.spec, channels: [{ channel: 'fast', version: '2.0.0' }] });
});

test('when Git refuses the commit, the file is as it was', async () => {
  const { repo, promote, saved } = setUp(keda('1.0.0'));
  repo.write({ '.git/hooks/pre-commit': '#!/bin/sh\necho frozen; exit 1\n' });
  chmodSync(join(repo.folder, '.git/hooks/pre-commit'), 0o755);
  const { code, stderr } = await promote('keda --to regular --from fast --commit');
  expect([code, stderr, saved()]).toEqual([2, expect.stringContaining('frozen'), keda('1.0.0')]);
});

test("--version before any command is still Sluice's own", async () => {
  expect((await sluice(['--version'])).stdout).toMatch(/^\d+\.\d+\.\d+\n$/);
});

test('a promotion that would make lifecycle-manager uninstall a module is refused, whichever --version is last', async () => {
  const { promote, saved } = setUp(keda('1.0.0'), {
    'beta.yaml': template('keda', '1.3.0', { metadata: { labels: { 'operator.kyma-project.io/beta': 'true' } } }),
    'kyma.yaml': kyma('theirs', 'regular', ['keda'], { 'operator.kyma-project.io/managed-by': 'lifecycle-manager' }),
  });
  const { code, stdout } = await promote('keda --version 1.1.0 --to regular --version 1.3.0');
  expect([code, stdout, saved()]).toEqual([2, expect.stringContaining('gated-uninstall'), keda('1.0.0')]);
});

const OLDER = { 'prod/older.yaml': { symlink: '../older.yaml' } };

test.for([
  ['its kustomization', { 'prod/kustomization.yaml': 'resources: [../older.yaml, ../keda.yaml]\n' }],
  [
    'a symlink in its kustomization',
    {
      'prod/kustomization.yaml': 'resources: [../older.yaml, link.yaml]\n',
      'prod/link.yaml': { symlink: '../keda.yaml' },
    },
  ],
  ['a symlink in a plain folder', { ...OLDER, 'prod/releases/link.yaml': { symlink: '../../keda.yaml' } }],
  [
    'a symlink to a base',
    { ...OLDER, 'prod/base': { symlink: '../base' }, 'base/kustomization.yaml': 'resources: [../keda.yaml]\n' },
  ],
  [
    'an overlay that needs kustomize',
    {
      'prod/kustomization.yaml': 'resources: [../older.yaml, base]\ncommonAnnotations: {a: b}\n',
      'prod/base': { symlink: '../base' },
      'base/kustomization.yaml': 'resources: [../keda.yaml]\n',
    },
  ],
])(
  'a release file that another landscape shares through %s is checked there, and the move there is named',
  async ([how, prod], context) => {
    if (how.endsWith('kustomize')) needProgram(context, 'kubectl');
    const { promote, saved } = setUp(keda('1.0.0', undefined, '1.1.0'), {
      'older.yaml': ['1.0.0', '1.1.0'].map((version) => template('keda', version)),
      'dev/kustomization.yaml': 'resources: [../templates.yaml, ../keda.yaml]\n',
      'apart/templates.yaml': { symlink: '../templates.yaml' },
      ...prod,
    });
    const refused = (await promote('keda --to fast --version 1.2.0 --path dev -o json')).json();
    expect(refused.findings[0]).toMatchObject({
      code: 'missing-template',
      message: expect.stringMatching(/^in prod, /),
    });
    expect(saved()).toBe(keda('1.0.0', undefined, '1.1.0'));
    expect((await promote('keda --to regular --from fast --path dev -o json')).json()).toMatchObject({
      outcome: 'promoted',
      findings: [{ code: 'shared-release', message: 'prod shares the file, so keda regular moves there too' }],
    });
  },
);

test("a symlink in a folder that is no landscape stops no promotion, and a landscape's own base is not another one", async () => {
  const { promote } = setUp(keda('1.0.0'), {
    'base/kustomization.yaml': 'resources: [../templates.yaml, ../keda.yaml]\n',
    'dev/base': { symlink: '../base' },
    'docs/example.yaml': { symlink: '../keda.yaml' },
  });
  expect((await promote('keda --to regular --version 1.1.0 --path dev -o json')).json()).toMatchObject({
    outcome: 'promoted',
    findings: [{ code: 'shared-release', message: expect.stringMatching(/^docs shares/) }],
  });
});
