import { expect, test } from 'vitest';
import { compare } from '../../src/preview/report.ts';
import { advance } from '../../src/release/rollout.ts';
import { waveOf } from '../../src/release/waves.ts';
import { declare } from '../support/files.ts';
import { configMap, kyma, release, rolloutPolicy, template } from '../support/objects.ts';

const MINUTE = 60_000;
const CANARY = { selector: { matchLabels: { tier: 'canary' } }, soak: '10m' };

/** A rollout over one canary and three others. Each step gives their stages, and returns the record in short. */
function rolling(policySpec, isElsewhere = false) {
  const rollout = { spec: { version: '2.0.0' } };
  const policy = rolloutPolicy({ waves: [CANARY], maxInFlight: 2, ...policySpec });
  function step(stages, minutes = 0, spec = {}) {
    Object.assign(rollout.spec, spec);
    const participants = stages
      .split(' ')
      .filter(Boolean)
      .map((stage, index) => ({
        name: 'abcd'[index],
        wave: Math.min(index, 1),
        stage,
        isElsewhere,
        isMoved: /moving|done|failed/.test(stage),
      }));
    rollout.status = advance({ rollout, policy, participants, now: minutes * MINUTE, startedAt: 0 });
    return `${rollout.status.phase} ${rollout.status.wave} ${(rollout.status.admitted ?? []).map(({ name }) => name).join('')}`.trim();
  }
  return step;
}

test('a wave opens after the one before has soaked, and admits up to maxInFlight', () => {
  const step = rolling();
  expect(step('waiting waiting waiting waiting')).toBe('Progressing 1 a');
  expect(step('done waiting waiting waiting', 1)).toBe('Progressing 1');
  expect(step('done waiting waiting waiting', 10)).toBe('Progressing 1');
  expect(step('done waiting waiting waiting', 11)).toBe('Progressing 2 bc');
  expect(step('done moving waiting waiting', 11)).toBe('Progressing 2 bc');
  expect(step('done done moving waiting', 12)).toBe('Progressing 2 cd');
  expect(step('done done done done', 12)).toBe('Completed 2');
  expect(step('done failed done done', 13)).toBe('Completed 2');
});

test("a Kyma whose shard has no agent holds the rollout up, and is not taken for the release's failure", () => {
  const step = rolling({}, true);
  expect(step('waiting waiting')).toBe('Progressing 1 a');
  expect(step('waiting waiting', 60)).toBe('Progressing 1 a');
  expect(step('moving waiting', 61)).toBe('Progressing 1 a');
  expect(step('moving waiting', 72)).toBe('Halted 1 a');
});

test('a failure during the soak halts, and the halt outlasts it until a resume', () => {
  const step = rolling();
  step('done waiting waiting waiting');
  expect(step('failed waiting waiting waiting', 5)).toBe('Halted 1');
  expect(step('done waiting waiting waiting', 60)).toBe('Halted 1');
  expect(step('failed waiting waiting waiting', 61, { resumes: 1 })).toBe('Progressing 2 bc');
  expect(step('failed failed waiting waiting', 62)).toMatch(/^Halted 2/);
});

test('not being Ready by the deadline is a failure, and Rollback ends when nobody is on the target', () => {
  const step = rolling({ onFailure: 'Rollback' });
  step('moving waiting waiting waiting');
  expect(step('moving waiting waiting waiting', 9)).toBe('Progressing 1 a');
  expect(step('moving waiting waiting waiting', 10)).toMatch(/^RollingBack/);
  expect(step('waiting waiting waiting waiting', 11)).toMatch(/^RolledBack/);
});

test('a rollout that nobody could take part in proves nothing', () => {
  const step = rolling();
  expect(step('')).toBe('Progressing 1');
  expect(step('skipped skipped skipped skipped')).toBe('Completed 2');
  expect(step('waiting waiting waiting waiting')).toBe('Progressing 1 a');
});

test('an admitted Kyma that never moves fails at the deadline, which a pause holds off', () => {
  const step = rolling();
  step('waiting waiting waiting waiting');
  step('waiting waiting waiting waiting', 5, { paused: true });
  expect(step('waiting waiting waiting waiting', 60, { paused: false })).toBe('Progressing 1 a');
  expect(step('waiting waiting waiting waiting', 70)).toMatch(/^Halted/);
});

test.for([
  ['an unreachable canary is skipped', {}, {}, 'skipped waiting waiting waiting', 'Progressing 2 bc'],
  [
    'a canary that waits for its window holds the others up',
    {},
    {},
    'blocked waiting waiting waiting',
    'Progressing 1',
  ],
  [
    'expedite skips waves, and keeps maxInFlight',
    {},
    { expedited: true },
    'waiting waiting waiting waiting',
    'Progressing 2 ab',
  ],
  ['a freeze admits nobody', { paused: true }, {}, 'waiting waiting waiting waiting', 'Paused 1'],
  [
    'failures up to maxFailures are borne',
    { maxFailures: 1 },
    {},
    'failed waiting waiting waiting',
    'Progressing 2 bc',
  ],
])('%s', ([, policy, spec, stages, expected]) => {
  expect(rolling(policy)(stages, 0, spec)).toBe(expected);
});

test('percentages are cumulative and stable', () => {
  const waves = (...percents) =>
    Array.from({ length: 2000 }, (_, index) =>
      waveOf(kyma(`k${index}`, 'regular', []), rolloutPolicy({ waves: percents.map((percent) => ({ percent })) })),
    );
  const [two, one] = [waves(10, 50), waves(50)];
  for (const [wave, share] of [0.1, 0.4, 0.5].entries())
    expect(two.filter((found) => found === wave).length / 2000).toBeCloseTo(share, 1);
  expect(two.map((wave) => wave < 2)).toEqual(one.map((wave) => wave < 1));
});

test('the preview gives the size of each wave, and the next window', async () => {
  const windows = configMap('maintenance-policy', {
    'policy.json': JSON.stringify({ rules: [], default: { days: ['Sat'], begin: '21:00:00Z', end: '23:00:00Z' } }),
  });
  const eager = (name, labels) => ({
    ...kyma(name, 'regular', ['keda'], labels),
    spec: { channel: 'regular', modules: [{ name: 'keda' }], skipMaintenanceWindows: true },
  });
  const fixed = [
    windows,
    rolloutPolicy({ waves: [CANARY] }),
    template('keda', '1.0.0'),
    template('keda', '1.1.0', { spec: { requiresDowntime: true } }),
    eager('a', { tier: 'canary' }),
    eager('b'),
    kyma('c', 'regular', ['keda']),
  ];
  const [base, head] = await Promise.all(
    ['1.0.0', '1.1.0'].map(async (regular) => ({ declared: await declare([...fixed, release('keda', { regular })]) })),
  );
  const impact = (time) =>
    compare(base, head, { now: Date.parse(time) }).report.impact.map(({ outcome, reason }) => `${outcome}: ${reason}`);
  const upgrade = 'upgrade: keda 1.0.0 → 1.1.0, in 2 waves (1, 2)';
  expect(impact('2026-12-25T12:00Z')).toEqual([
    upgrade,
    upgrade,
    'waiting: keda 1.1.0 needs downtime; the next window opens Sat 2026-12-26 21:00 UTC',
  ]);
  expect(impact('2026-12-26T21:30Z')).toEqual([upgrade, upgrade, upgrade]);
});
