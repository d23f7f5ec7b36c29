import fc from 'fast-check';
import { expect, test } from 'vitest';
import { conditionsFor, fine } from '../../src/api/conditions.ts';
import { previewChange } from '../../src/checkout/preview.ts';
import { findingsOf } from '../../src/checks/findings.ts';
import { catalogueOf } from '../../src/release/catalogue.ts';
import { desiredManifest, installedIn } from '../../src/release/manifest.ts';
import { pacingFrom } from '../../src/release/pacing.ts';
import { resolveEach, resolveModules } from '../../src/release/resolve.ts';
import { memberOf } from '../../src/release/rollout/members.ts';
import { nextSpec } from '../../src/release/rollout/spec.ts';
import { DependentFleet, dependencyHistory } from '../simulation/dependencies.ts';
import { declare, read } from '../support/files.ts';
import { kyma, release, rolloutPolicy, template, yaml } from '../support/objects.ts';

test('no runtime ever has a dependent beside a dependency that is missing or out of range, and whatever can move does', () => {
  const seen = new Set();
  const holds = (history) => {
    const fleet = new DependentFleet(history);
    fleet.run(history.events);
    for (const what of Object.keys(fleet.seen)) seen.add(what);
  };
  fc.assert(fc.property(dependencyHistory, holds), {
    seed: Number(process.env.SEED ?? 20),

    numRuns: Number(process.env.RUNS ?? 60),
  });
  const reasons = ['Dependency', 'DependencyMissing', 'DependencyOutOfRange', 'DependencyDeadlock', 'Required'];
  expect([...seen]).toEqual(expect.arrayContaining([...reasons, 'upgrade', 'rollback', 'removal', 'blocked']));
});

function needing(module, version, ranges = {}) {
  const annotations = Object.fromEntries(
    Object.entries(ranges).map(([other, range]) => [`requires.sluice.dev/${other}`, range]),
  );
  return template(module, version, { link: 'https://example.com/a.yaml', metadata: { annotations } });
}

const ISTIO = ['1.0.0', '2.0.0', '2.0.0-rc1'].map((version) => needing('istio', version));
const keda = (ranges, channels = { regular: '1.0.0' }) => [needing('keda', '1.0.0', ranges), release('keda', channels)];
const mandatory = (name, version) => release(name, undefined, { spec: { mandatory: { version } } });
const istio = (channels) => [...ISTIO, release('istio', channels)];

test.for([
  ['fits', [...keda({ istio: '>=1.0.0, <2.0.0' }), ...istio({ regular: '1.0.0', fast: '2.0.0' })]],
  [
    'does not fit',
    [...keda({ istio: '>=2' }), ...istio({ regular: '1.0.0', fast: '2.0.0' })],
    'keda 1.0.0 in regular requires istio >=2, but regular has istio 1.0.0',
  ],
  ['is a pre-release', [...keda({ istio: '>=1' }), ...istio({ regular: '2.0.0-rc1' })], 'as in >=1.0.0-0'],
  ['is misspelt', [...keda({ itsio: '>=1' }), ...istio({ regular: '1.0.0' })], 'no channel has itsio'],
  [
    'fits in another channel only, for want of this one',
    [...keda({ istio: '>=2' }, { experimental: '1.0.0' }), ...istio({ regular: '1.0.0', fast: '2.0.0' })],
  ],
  [
    'fits in no channel',
    [...keda({ istio: '>=3' }, { experimental: '1.0.0' }), ...istio({ regular: '1.0.0' })],
    'regular has istio 1.0.0',
  ],
  [
    'is mandatory and does not fit',
    [...keda({ istio: '>=2' }), ...ISTIO, mandatory('istio', '1.0.0')],
    'mandatory has istio 1.0.0',
  ],
  [
    'must fit a mandatory module in every channel',
    [
      needing('keda', '1.0.0', { istio: '<2' }),
      mandatory('keda', '1.0.0'),
      ...istio({ regular: '1.0.0', fast: '2.0.0' }),
    ],
    'fast has istio 2.0.0',
  ],
  [
    'is retired',
    [
      ...keda({ istio: '*' }),
      ...ISTIO,
      { ...mandatory('istio', '1.0.0'), metadata: { name: 'istio', annotations: { 'sluice.dev/retire': 'true' } } },
    ],
    'no channel has istio',
  ],
  ['is the module itself', keda({ keda: '>=1' }), 'requires its own module'],
])("a channel's dependency that %s", async ([, objects, message]) => {
  const errors = findingsOf(await declare(objects)).filter(({ severity }) => severity === 'error');
  expect(errors).toMatchObject(
    message ? [{ code: 'unmet-dependency', message: expect.stringContaining(message) }] : [],
  );
});

test('a cycle, a bad range and a misspelt key are errors at their file and line', async () => {
  const text = yaml(needing('istio', '1.0.0', { keda: '*' }));
  const { findings } = await read({
    'keda.yaml': keda({ istio: '*' }),
    'istio.yaml': text,
    'r.yaml': release('istio', { fast: '1.0.0' }),
  });
  const line = text.split('\n').findIndex((one) => one.includes('requires.')) + 1;
  expect(findings).toMatchObject([
    {
      severity: 'error',
      code: 'unmet-dependency',
      file: 'istio.yaml',
      line,
      message: expect.stringContaining('istio 1.0.0 → keda 1.0.0 → istio 1.0.0'),
    },
    { code: 'unmet-dependency', file: 'keda.yaml', line },
  ]);
  const annotations = { 'requires.sluice.dev/istio': 'newest', 'require.sluice.dev/istio': '*' };
  expect((await read({ 'a.yaml': template('keda', '1.0.0', { metadata: { annotations } }) })).findings).toMatchObject([
    { code: 'invalid-range', line },
    { code: 'invalid-object', line: line + 1 },
  ]);
});

async function preview(before, after) {
  const [base, head] = await Promise.all(
    [before, after].map(async (objects) => ({ commit: null, declared: await declare(objects) })),
  );
  const { findings, impact } = (await previewChange(base, head)).report;
  return {
    findings: findings.filter(({ severity }) => severity !== 'info').map(({ code, message }) => `${code}: ${message}`),
    impact: impact.map(({ name, outcome, reason }) => `${name} ${outcome}: ${reason}`),
  };
}

const stack = (old, next, version, ...more) => [
  ...istio({ regular: version, fast: '1.0.0' }),
  needing('keda', '1.0.0', { istio: old }),
  needing('keda', '2.0.0', { istio: next }),
  release('keda', { regular: version }),
  ...more,
];

test('impact shows the order, and each runtime whose pins or mix of channels does not fit', async () => {
  const fleet = [
    kyma('plain', 'regular', ['keda', 'istio']),
    kyma('mixed', 'regular', ['keda', { name: 'istio', channel: 'fast' }]),
    kyma('pinned', 'regular', [{ name: 'keda', version: '0.9.0' }, 'istio']),
  ];
  const rest = [needing('keda', '0.9.0', { istio: '<2' }), ...fleet];
  const { impact } = await preview(
    stack('>=1', '>=2', '1.0.0', ...rest),
    stack('>=1', '>=2', '2.0.0', ...rest, kyma('alone', 'regular', ['keda'])),
  );
  expect(impact).toEqual([
    'alone broken: keda 2.0.0 requires istio >=2, which this Kyma lacks: enable istio',
    'mixed held: keda 2.0.0 requires istio >=2, and this Kyma gets istio 1.0.0',
    'pinned held: istio stays on 1.0.0: keda 0.9.0 requires istio <2, which excludes 2.0.0',
    'plain upgrade: istio 1.0.0 → 2.0.0',
    'plain upgrade: keda 1.0.0 → 2.0.0, after istio',
  ]);
});

test('a module waits behind a dependency that is paused, and a dependency stays under its dependent', async () => {
  const [both, freeze] = [
    kyma('shop', 'regular', ['keda', 'istio']),
    rolloutPolicy({ modules: ['istio'], paused: true }),
  ];
  expect(
    (await preview(stack('>=1', '>=2', '1.0.0', both, freeze), stack('>=1', '>=2', '2.0.0', both, freeze))).impact,
  ).toContain('shop waiting: keda 2.0.0 waits for istio to be Ready in >=2');
  const without = (...modules) =>
    preview(stack('>=1', '>=2', '1.0.0', both), stack('>=1', '>=2', '1.0.0', kyma('shop', 'regular', modules)));
  expect((await without('keda')).impact).toEqual([
    'shop held: istio stays until keda is removed, since keda 1.0.0 requires it',
  ]);
  expect((await without()).impact).toEqual([
    'shop uninstall: istio 1.0.0 is uninstalled',
    'shop uninstall: keda 1.0.0 is uninstalled',
  ]);
});

test('the preview says where each of two new versions needs the other to move first, even with no fleet', async () => {
  const order = (found) => found.filter((one) => !one.startsWith('channel-order'));
  const findings = async (old) =>
    order((await preview(stack(old, '>=2', '1.0.0'), stack(old, '>=2', '2.0.0'))).findings);
  expect(await findings('<2')).toEqual([
    expect.stringMatching(/^dependency-deadlock: in regular, istio 2.0.0 and keda 2.0.0 each need/),
  ]);
  expect(await findings('<3')).toEqual([]);
});

function running(catalogue, subject) {
  const alone = resolveEach(subject, new Map(), catalogue);
  return alone.map((decision) => {
    const manifest = desiredManifest(subject, decision);
    const conditions = conditionsFor(manifest, [fine('Installed', 'Ready', '')], 0);
    return { ...manifest, status: { conditions, lastOperation: { operation: `applied ${decision.version}` } } };
  });
}

/** Of two objects with one name, the later counts. */
function catalogueWith(objects) {
  const latest = [...new Map(objects.map((one) => [one.metadata.name, one])).values()];
  return catalogueOf(
    ...['ModuleReleaseMeta', 'ModuleTemplate'].map((kind) => latest.filter((one) => one.kind === kind)),
  );
}
const SHOP = kyma('shop', 'regular', ['keda', 'istio']);
const reasonsOf = (subject, manifests, objects) =>
  resolveModules(subject, installedIn(manifests), catalogueWith(objects)).map(
    ({ module, action, reason = action }) => `${module} ${reason}`,
  );

test('Kymas that can never have a version still tell which one was last good', () => {
  const manifests = running(catalogueWith(stack('<2', '>=2', '1.0.0')), SHOP);
  const catalogue = catalogueWith([...stack('<2', '>=2', '2.0.0'), release('istio', { regular: '1.0.0' })]);
  const target = { module: 'keda', channel: 'regular', version: '2.0.0' };
  const around = { target, catalogue, pacing: pacingFrom([], new Map(), undefined, 0), manifestsOf: () => manifests };
  const member = memberOf(SHOP, manifests[1], around);
  expect([member.stage, nextSpec(target, undefined, [member]).lastGoodVersion]).toEqual(['held', '1.0.0']);
});

test('a damaged record stops nothing, a dependency with no Manifest is kept in range, and the older form counts', () => {
  const objects = [...stack('<2', '<2', '1.0.0'), release('istio', { regular: '2.0.0' })];
  const [istioManifest, kedaManifest] = running(catalogueWith(stack('<2', '<2', '1.0.0')), SHOP);
  kedaManifest.metadata.annotations['sluice.dev/requirements'] = 'oops';
  expect(reasonsOf(SHOP, [istioManifest, kedaManifest], objects)).toEqual(['istio Required', 'keda set']);
  expect(reasonsOf(SHOP, [kedaManifest], objects)).toEqual(['istio Required', 'keda DependencyMissing']);
  const older = needing('keda', '1.0.0', { istio: '*' });
  Object.assign(older.metadata, { name: 'keda-regular' });
  Object.assign(older.spec, { channel: 'regular' });
  expect(
    reasonsOf(
      kyma('shop', 'regular', ['keda']),
      [istioManifest, kedaManifest],
      [older, ...istio({ regular: '1.0.0' })],
    ),
  ).toEqual(['istio Required', 'keda set']);
});
