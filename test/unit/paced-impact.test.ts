import { expect, test } from 'vitest';
import { ROLLOUT } from '../../src/api/kinds.ts';
import { exportText } from '../../src/preview/fleet-export.ts';
import { parseFleetExport } from '../../src/preview/read-export.ts';
import { declare } from '../support/files.ts';
import { kyma, release, rolloutPolicy, template } from '../support/objects.ts';
import { compare } from '../support/previews.ts';

const CANARY = { tier: 'canary' };
const WAVES = { waves: [{ selector: { matchLabels: CANARY }, soak: '1h' }] };
const [careful, frozen] = [rolloutPolicy(WAVES), rolloutPolicy({ ...WAVES, paused: true })];
const templates = ['1.0.0', '1.1.0', '1.2.0'].map((version) => template('keda', version));
const keda = (channels) => [...templates, release('keda', channels)];
const mandatory = (kymaSelector) => [
  ...templates,
  release('keda', undefined, { spec: { mandatory: { version: '1.0.0' }, kymaSelector } }),
];

/** A Kyma whose Manifest for keda has this version. */
function on(name, version, { channel = 'regular', labels = name === 'canary' ? CANARY : undefined, ...more } = {}) {
  const modules = version ? [{ name: 'keda', channel, version, state: 'Ready', ...more }] : [];
  const follows = version && channel !== 'mandatory';
  return { ...kyma(name, follows ? channel : 'regular', follows ? ['keda'] : [], labels), status: { modules } };
}

function rollout(status, spec = {}) {
  const { channel = 'regular', version = '1.1.0' } = spec;
  return {
    ...ROLLOUT,
    metadata: { name: `keda-${channel}` },
    spec: { id: 'a', module: 'keda', channel, version, lastGoodVersion: '1.0.0', ...spec },
    status: { id: 'a', version, wave: 1, policy: { name: 'careful', spec: WAVES }, ...status },
  };
}
const soaking = rollout({
  phase: 'Progressing',
  soakSince: new Date().toISOString(),
  soakUntil: new Date(Date.now() + 3_600_000).toISOString(),
});
const halted = rollout({ phase: 'Halted', cause: 'canary failed' });

/** `live` goes through kubectl's form and then through an export. */
async function preview(base, head, live) {
  const read = (text) => parseFleetExport(Buffer.from(text), 'kcp-system');
  const fleet = read(exportText(read(JSON.stringify({ apiVersion: 'v1', kind: 'List', items: live }))));
  const result = compare({ declared: await declare(base) }, { declared: await declare(head) }, fleet);
  return {
    impact: result.report.impact.map(({ name, outcome, reason }) => `${name} ${outcome}: ${reason}`),
    findings: result.report.findings.map(({ severity, code }) => `${severity} ${code}`),
    versions: result.fleet.versions.map(({ version, before, after }) => [version, before, after]),
  };
}

test('a freeze makes a release wait, and lifting it names all who then move', async () => {
  const [fleet, released] = [[on('canary', '1.0.0'), on('shop', '1.0.0')], keda({ regular: '1.1.0' })];
  expect((await preview([...keda({ regular: '1.0.0' }), frozen], [...released, frozen], fleet)).impact).toEqual(
    ['canary', 'shop'].map((name) => `${name} waiting: keda 1.1.0 waits: RolloutPolicy careful is paused`),
  );
  const lifted = await preview([...released, frozen], [...released, careful], [...fleet, rollout({ phase: 'Paused' })]);
  expect(lifted.impact).toEqual(
    ['canary', 'shop'].map((name) => `${name} upgrade: keda 1.0.0 → 1.1.0, in 2 waves (1, 1)`),
  );
});

test('a Kyma that joins a halted channel stays', async () => {
  const repo = (channel) => [...keda({ regular: '1.1.0', slow: '1.0.0' }), careful, kyma('shop', channel, ['keda'])];
  expect(
    await preview(repo('slow'), repo('regular'), [on('shop', '1.0.0', { channel: 'slow' }), halted]),
  ).toMatchObject({
    impact: ['shop held: the rollout of keda 1.1.0 has stopped'],
    versions: [['1.0.0', 1, 1]],
  });
});

test('a new Kyma gets the last good version during a soak, unless its wave is open', async () => {
  const base = [...keda({ regular: '1.1.0' }), careful];
  const head = [...base, kyma('early', 'regular', ['keda'], CANARY), kyma('late', 'regular', ['keda'])];
  expect((await preview(base, head, [on('canary', '1.1.0'), on('shop', '1.0.0'), soaking])).impact).toEqual([
    'early install: keda 1.1.0 is installed',
    'late install: keda 1.0.0 is installed, since 1.1.0 is not proven',
  ]);
});

test('a new mandatory module goes in waves, and waits under a freeze', async () => {
  const impact = async (policy) =>
    (await preview([...templates, policy], [...mandatory(), policy], [on('canary'), on('shop')])).impact;
  expect(await impact(careful)).toContain('shop install: keda 1.0.0 is installed, in 2 waves (1, 1)');
  expect(await impact(frozen)).toContain('shop waiting: keda 1.0.0 waits: RolloutPolicy careful is paused');
});

test('a wider kymaSelector waits under a freeze', async () => {
  const kymaSelector = { matchLabels: CANARY };
  const done = { phase: 'Completed', witnessed: true, policy: undefined, kymaSelector };
  const live = [
    on('canary', '1.0.0', { channel: 'mandatory' }),
    on('shop'),
    rollout(done, { channel: 'mandatory', version: '1.0.0' }),
  ];
  expect((await preview([...mandatory(kymaSelector), frozen], [...mandatory(), frozen], live)).impact).toEqual([
    'shop waiting: keda 1.0.0 waits: RolloutPolicy careful is paused',
  ]);
});

test('a running Rollout keeps a policy that is deleted', async () => {
  const repo = keda({ regular: '1.1.0' });
  const live = [on('canary', '1.1.0'), on('shop', '1.0.0'), soaking];
  expect((await preview([...repo, careful], [...repo, kyma('late', 'regular', ['keda'])], live)).impact).toEqual([
    'late install: keda 1.0.0 is installed, since 1.1.0 is not proven',
  ]);
});

test.for([
  [10, [], [], []],
  [11, [], [], ['warning unpaced']],
  [11, [rolloutPolicy({ modules: ['other'] })], [], ['warning unpaced', 'warning policy-unused']],
  [11, [rolloutPolicy({})], [], []],
  [11, [], [rolloutPolicy({})], []],
  [2, [careful], [], ['warning empty-wave']],
  [2, [careful], [on('canary', '1.0.0')], []],
])('a release to %i Kymas is warned of if no policy or no canary paces it (%#)', async ([size, repo, live, found]) => {
  const fleet = [...Array.from({ length: size }, (_, index) => on(`k${index}`, '1.0.0')), ...live];
  const [base, head] = ['1.0.0', '1.1.0'].map((regular) => [...keda({ regular }), ...repo]);
  expect((await preview(base, head, fleet)).findings).toEqual(found);
});

test('a version that has failed in any channel is promoted only if that is allowed', async () => {
  const [base, head] = ['1.0.0', '1.1.0'].map((slow) => keda({ regular: '1.2.0', slow }));
  const replaced = rollout({ phase: 'Progressing' }, { version: '1.2.0', failedVersions: ['1.1.0'] });
  const findings = async (to, live) => (await preview(base, to, [live])).findings;
  expect([await findings(head, halted), await findings(head, replaced), await findings(head, soaking)]).toEqual([
    ['error failed-version'],
    ['error failed-version'],
    [],
  ]);
  const allowed = template('keda', '1.1.0', { metadata: { annotations: { 'sluice.dev/allow': 'failed-version' } } });
  expect(await findings(head.with(1, allowed), halted)).toEqual(['warning failed-version']);
});

test('a failed version that its channel tries again counts as failed until the new rollout proves it', async () => {
  const [base, head] = ['1.0.0', '1.1.0'].map((slow) => keda({ regular: '1.1.0', slow }));
  const findings = async (status) =>
    (await preview(base, head, [rollout(status, { failedVersions: ['1.1.0'] })])).findings;
  expect(await findings({ phase: 'Progressing' })).toEqual(['error failed-version']);
  expect(await findings({ phase: 'Completed', witnessed: true })).toEqual([]);
});

test('reverting a release needs no consent if it was rolled back and nobody goes down', async () => {
  const findings = async (regular, ...live) =>
    (await preview(keda({ regular: '1.2.0' }), keda({ regular }), live)).findings;
  const back = rollout({ phase: 'RolledBack' }, { version: '1.2.0', lastGoodVersion: '1.1.0' });
  expect(await findings('1.1.0', on('shop', '1.1.0'), back)).toEqual(['info channel-downgrade']);
  expect(await findings('1.0.0', on('shop', '1.1.0'), back)).toEqual(['error channel-downgrade']);
  expect(await findings('1.1.0', on('shop', '1.2.0'), back)).toEqual(['error channel-downgrade']);
});

test('an allowed edit of a released template is reapplied on each runtime that has it', async () => {
  const annotations = { 'sluice.dev/allow': 'template-changed' };
  const base = keda({ regular: '1.0.0', fast: '1.1.0' });
  const head = base.with(0, template('keda', '1.0.0', { link: 'https://example.com/new', metadata: { annotations } }));
  expect(await preview(base, head, [on('shop', '1.0.0'), on('lab', '1.1.0', { channel: 'fast' })])).toMatchObject({
    impact: ['shop reapply: keda 1.0.0 is applied with new content'],
    findings: ['warning template-changed'],
  });
});

test('the impact and the counts start from the installed version', async () => {
  const live = [on('dead', '1.1.0', { installedVersion: '1.0.0' }), on('new', '1.1.0', { installedVersion: '' })];
  expect(await preview(keda({ regular: '1.1.0' }), keda({ regular: '1.2.0' }), live)).toMatchObject({
    impact: ['dead upgrade: keda 1.0.0 → 1.2.0', 'new install: keda 1.2.0 is installed'],
    versions: [
      ['1.0.0', 1, 0],
      ['1.2.0', 0, 2],
    ],
  });
});
