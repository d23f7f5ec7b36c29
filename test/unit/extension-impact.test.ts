import pc from 'picocolors';
import { expect, test } from 'vitest';
import { firstInstallFindings } from '../../src/preview/extensions/forecast.ts';
import { exportText } from '../../src/preview/fleet-export.ts';
import { parseFleetExport } from '../../src/preview/read-export.ts';
import { renderGithub } from '../../src/preview/render/github.ts';
import { renderHtml } from '../../src/preview/render/html.ts';
import { renderMarkdown } from '../../src/preview/render/markdown.ts';
import { renderText } from '../../src/preview/render/text.ts';
import { catalog, clusterServiceVersion, embedding, extension, packageDocuments } from '../support/catalog-files.ts';
import { read } from '../support/files.ts';
import { configMap, crd, kyma, largeCrd } from '../support/objects.ts';
import { compare } from '../support/previews.ts';

const plainBundle = (version) => embedding(configMap('settings', { version }));
const repo = (versions, objects = [extension('a')], fieldsOf = plainBundle) => ({
  'all.yaml': [catalog(), ...objects],
  'catalog/db.yaml': packageDocuments(versions, fieldsOf),
});
const [ONE, TWO, THREE] = [['1.0.0'], ['1.0.0', '2.0.0'], ['1.0.0', '2.0.0', '3.0.0']];
const running = (object, version) => ({ ...object, status: { installedBundle: { name: `db.v${version}`, version } } });

async function preview(base, head, { forceSemver, ...fleet } = {}) {
  const text = exportText({ kymas: [], extensions: [], ...fleet });
  const live = Object.keys(fleet).length > 0 ? parseFleetExport(Buffer.from(text), 'kcp-system') : {};
  const [from, to] = [await read(base), await read(head)];
  const result = compare({ commit: null, ...from }, { commit: null, ...to }, { ...live, forceSemver });
  const { impact, findings, changes } = result.report;
  return {
    result,
    changes,
    impact: impact.map(({ outcome, reason }) => `${outcome}: ${reason}`),
    codes: findings.map(({ severity, code }) => `${severity} ${code}`),
  };
}

test("a channel's head moving is a change, and each step of the path is in the reason", async () => {
  const { result, changes, codes } = await preview(repo(ONE), repo(THREE));
  expect(changes).toEqual([{ module: 'db', channel: 'stable', type: 'upgrade', from: '1.0.0', to: '3.0.0' }]);
  expect(result.report.impact).toEqual([
    {
      kind: 'Extension',
      namespace: 'kcp-system',
      name: 'a',
      module: 'db',
      outcome: 'upgrade',
      from: '1.0.0',
      to: '3.0.0',
      reason: 'db 1.0.0 → 2.0.0 → 3.0.0',
    },
  ]);
  expect(codes).toEqual([]);
});

const pinned = extension('a', { version: '1.0.0' });
const kept = { ...extension('a'), metadata: { name: 'a', annotations: { 'sluice.dev/prune': 'False' } } };

test.for([
  ['a new Extension is installed', repo(TWO, []), repo(TWO), [/^install: db 2.0.0 is installed/], []],
  ['a pinned one is not hit', repo(ONE, [pinned]), repo(TWO, [pinned]), [], []],
  [
    'a paused one waits',
    repo(ONE),
    repo(TWO, [extension('a', {}, { paused: true })]),
    [/^waiting: db 1.0.0 → 2.0.0/],
    [],
  ],
  [
    'a removed one is uninstalled, and its delete is held',
    repo(ONE),
    repo(ONE, []),
    [/^uninstall: db 1.0.0/],
    ['warning prune-held'],
  ],
  ['one that is left behind stays', repo(ONE, [kept]), repo(ONE, []), [], []],
  [
    'a lower head is no error, and holds what is above it',
    repo(TWO),
    repo(ONE),
    [/^held: db stays on 2.0.0/],
    ['warning unresolvable'],
  ],
  [
    'Ignore lets it go down',
    repo(TWO),
    repo(TWO, [extension('a', { version: '1.0.0', upgradeConstraintPolicy: 'Ignore' })]),
    [/^downgrade/],
    [],
  ],
  [
    'a misspelt package is broken',
    repo(ONE, []),
    repo(ONE, [extension('a', { name: 'bd' })]),
    [/^broken: no catalog/],
    ['warning unresolvable'],
  ],
  [
    'a bad range is an error',
    repo(ONE),
    repo(ONE, [extension('a', { version: 'newest' })]),
    [/^held/],
    ['error invalid-range'],
  ],
  [
    'a refused parameter is an error',
    repo(ONE),
    repo(ONE, [extension('a', {}, { parameters: { size: '1' } })]),
    [/^held.*size/],
    ['error bad-parameters'],
  ],
  [
    'a broken catalog is not an empty one',
    repo(ONE),
    { ...repo(ONE), 'catalog/db.yaml': 'a: [' },
    [],
    ['error invalid-yaml'],
  ],
  [
    'a bundle in an image is said to be unchecked',
    repo(ONE),
    repo(TWO, undefined, () => ({})),
    [/^upgrade/],
    ['info not-checked'],
  ],
])('%s', async ([, base, head, impact, codes]) => {
  expect(await preview(base, head)).toMatchObject({ impact: impact.map((it) => expect.stringMatching(it)), codes });
});

test('a failure that the base has too is no impact and no error', async () => {
  const refused = [extension('a', {}, { parameters: { size: '1' } })];
  expect(await preview(repo(ONE, refused), repo(TWO, refused))).toMatchObject({
    impact: [],
    codes: ['warning bad-parameters'],
  });
});

test('a live Extension starts from its installed bundle, and keeps what others set on it', async () => {
  const extensions = [
    running(extension('a', { version: '<3' }, { paused: true }), '1.0.0'),
    running(extension('b'), '2.0.0'),
  ];
  const { impact } = await preview(repo(TWO, [extension('a', { version: '<3' })]), repo(THREE), { extensions });
  expect(impact).toEqual([
    'waiting: db 1.0.0 → 2.0.0 → 3.0.0 waits while the Extension is paused',
    'upgrade: db 2.0.0 → 3.0.0',
  ]);
});

test('--force-semver keeps an Extension within its major version', async () => {
  const { impact } = await preview(repo(ONE), repo(['1.0.0', '1.1.0', '2.0.0']), { forceSemver: true });
  expect(impact).toEqual(['upgrade: db 1.0.0 → 1.1.0']);
});

const dropsField = (version) =>
  embedding(
    crd('example.com', {
      type: 'object',
      properties: version === '3.0.0' ? { b: { type: 'string' } } : { a: { type: 'string' }, b: { type: 'string' } },
    }),
  );

test('an unsafe CRD change ends the path before it, unless it is allowed or skipped', async () => {
  const outcome = (object) => preview(repo(ONE, [object], dropsField), repo(THREE, [object], dropsField));
  expect(await outcome(extension('a'))).toMatchObject({
    impact: [expect.stringMatching(/^upgrade: db 1.0.0 → 2.0.0, and no further: db.v3.0.0 has an unsafe/)],
    codes: ['warning crd-field-removed'],
  });
  const allowed = {
    ...extension('a'),
    metadata: { name: 'a', annotations: { 'sluice.dev/allow': 'crd-field-removed' } },
  };
  for (const object of [allowed, extension('a', {}, { skipCRDUpgradeSafetyCheck: true })])
    expect(await outcome(object)).toMatchObject({ impact: ['upgrade: db 1.0.0 → 2.0.0 → 3.0.0'], codes: [] });
});

test('a tightened constraint is a warning that does not end the path', async () => {
  const bounded = (version) =>
    embedding(
      crd('example.com', { type: 'object', properties: { a: { type: 'integer', minimum: Number(version[0]) } } }),
    );
  expect(await preview(repo(ONE, [extension('a')], bounded), repo(TWO, [extension('a')], bounded))).toMatchObject({
    impact: ['upgrade: db 1.0.0 → 2.0.0'],
    codes: ['warning crd-constraint-tightened'],
  });
});

test.for([
  ['an image', [catalog('oci://example.com/index:latest', 'public')], {}],
  ['only in the cluster', [], { catalogs: ['public'] }],
])('a package that may be in a catalog that is %s is unknown, not broken', async ([, others, fleet]) => {
  const { result, impact } = await preview(
    repo(ONE, others),
    repo(ONE, [...others, extension('a', { name: 'etcd' })]),
    fleet,
  );
  expect(impact).toEqual([]);
  expect(result.report.findings).toMatchObject([
    { code: 'not-checked', message: expect.stringContaining('1 Extension (etcd)') },
    { code: 'not-checked', message: expect.stringContaining('Catalog public') },
  ]);
});

test('a deprecated result is a warning, with no base too', async () => {
  const entries = [{ reference: { schema: 'olm.bundle', name: 'db.v1.0.0' }, message: 'it loses data' }];
  const { declared } = await read({
    ...repo(ONE),
    'catalog/notes.yaml': [{ schema: 'olm.deprecations', package: 'db', entries }],
  });
  expect(firstInstallFindings(declared).map(({ finding }) => finding)).toMatchObject([
    {
      severity: 'warning',
      code: 'deprecated',
      file: 'all.yaml',
      message: 'bundle db.v1.0.0 is deprecated: it loses data',
    },
  ]);
});

test('a bundle that leaves its catalog but not the path is an error', async () => {
  const files = { 'b/1.0.0/a.yaml': [configMap('one')], 'b/2.0.0/a.yaml': [configMap('two')] };
  const linked = (versions) => ({ ...files, ...repo(versions, [], (version) => ({ image: `repo:b/${version}` })) });
  expect((await preview(linked(TWO), linked(['2.0.0']))).codes).toEqual(['error payload-unlinked']);
});

test('every format counts Extensions, and shows no embedded object', async () => {
  const secret = (version) =>
    embedding({ apiVersion: 'v1', kind: 'Secret', metadata: { name: 's' }, stringData: { version } });
  const [base, head] = [ONE, TWO].map((versions) => repo(versions, undefined, secret));
  const alone = (await preview(base, head)).result;
  const mixed = (await preview(base, head, { kymas: [kyma('shop', 'regular', [])] })).result;
  for (const render of [(it) => renderText(it, pc.createColors(false)), renderMarkdown, renderHtml, renderGithub]) {
    expect(render(alone)).toContain('1 of 1 Extension changes');
    expect(render(alone)).not.toMatch(/Kyma|--fleet|eyJ/);
    expect(render(mixed)).toContain('0 of 1 Kyma and 1 of 1 Extension change');
  }
});

test('an Extension of a snapshot that has no package is refused by name', () => {
  const text = JSON.stringify({ ...extension('a'), spec: { serviceAccountName: 'x' } });
  expect(() => parseFleetExport(Buffer.from(text), 'kcp-system')).toThrow('Extension a: spec.source is missing');
});

test('a bundle that leaves a CRD out ends the path, as it does in the cluster', async () => {
  const dropsCrd = (version) => embedding(configMap('settings'), ...(version === '1.0.0' ? [crd('example.com')] : []));
  const { impact, codes } = await preview(repo(ONE, undefined, dropsCrd), repo(TWO, undefined, dropsCrd));
  expect([impact, codes]).toEqual([
    [expect.stringMatching(/^(?!upgrade).*no longer in the bundle/)],
    ['warning crd-removed'],
  ]);
});

test('another package in place of the installed one is refused, even with Ignore', async () => {
  const renamed = extension('a', { name: 'other', upgradeConstraintPolicy: 'Ignore' });
  const { impact } = await preview(repo(ONE), repo(ONE, [renamed]));
  expect(impact).toEqual([expect.stringContaining('package db is installed, and would be uninstalled')]);
});

test('going back to the installed package lets its upgrade through', async () => {
  const mistyped = extension('a', { name: 'dbb' });
  const { impact } = await preview(repo(TWO, [mistyped]), repo(TWO), { extensions: [running(mistyped, '1.0.0')] });
  expect(impact).toEqual([expect.stringMatching(/^upgrade/)]);
});

test.for([
  ['bad-bundle', 'past the limit of 3 MiB', extension('a'), largeCrd('a.io', 320)],
  ['unknown-field', 'dropped: spec.colour', extension('a'), clusterServiceVersion({ colour: 'red' })],
])('validate knows what the controller would meet: %s', async ([code, text, declaredExtension, object]) => {
  const files = repo(ONE, [declaredExtension], () => ({ image: 'repo:bundle.json' }));
  const { declared } = await read({ ...files, 'bundle.json': JSON.stringify(object) });
  expect(firstInstallFindings(declared)).toMatchObject([{ finding: { code, message: expect.stringContaining(text) } }]);
});

test('validate refuses an Extension whose name the controller would refuse', async () => {
  const { declared } = await read(repo(ONE, [extension('a'.repeat(64))]));
  expect(declared.errors).toMatchObject([{ message: expect.stringContaining('63') }]);
});

test('an Extension stops at a bad bundle that its Catalog allows, and takes no other in its place', async () => {
  const allowing = { ...catalog(), metadata: { name: 'main', annotations: { 'sluice.dev/allow': 'bad-bundle' } } };
  const fieldsOf = (version) => (version === '2.0.0' ? { image: 'repo:bad.yaml' } : plainBundle(version));
  const head = { ...repo(THREE, [], fieldsOf), 'all.yaml': [allowing, extension('a')], 'bad.yaml': 'a: [' };
  expect((await preview(repo(ONE), head)).impact).toEqual([
    expect.stringMatching(/^held: db stays on 1.0.0: .*bad.yaml/),
  ]);
});

test('each step of an upgrade path is compared with the one before, so a danger on the way is found', async () => {
  const binding = {
    ...{ apiVersion: 'rbac.authorization.k8s.io/v1', kind: 'ClusterRoleBinding', metadata: { name: 'migrate' } },
    roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'ClusterRole', name: 'cluster-admin' },
    subjects: [{ kind: 'ServiceAccount', name: 'db', namespace: 'kcp-system' }],
  };
  const bundle = (version) => embedding(configMap('settings', { version }), ...(version === '2.0.0' ? [binding] : []));
  const { result, codes } = await preview(repo(ONE, undefined, bundle), repo(THREE, undefined, bundle));
  expect(result.report.content.map(({ from, to }) => `${from} ${to}`)).toEqual(['1.0.0 2.0.0', '2.0.0 3.0.0']);
  expect(codes).toEqual(['warning rbac-widened']);
});
