import { expect, test } from 'vitest';
import { waveOf } from '../../src/release/waves.ts';
import { declare } from '../support/files.ts';
import { configMap, kyma, release, rolloutPolicy, template } from '../support/objects.ts';
import { compare } from '../support/previews.ts';

const CANARY = { selector: { matchLabels: { tier: 'canary' } }, soak: '10m' };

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
