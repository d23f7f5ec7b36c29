// biome-ignore-all lint/suspicious/noTemplateCurlyInString: a check's query refers to the version in this way
import { expect, test } from 'vitest';
import { queryKey } from '../../src/release/rollout/checks.ts';
import { behindNewValues, reapplying } from '../../src/release/rollout/reapplying.ts';
import { rolloutPolicy } from '../support/objects.ts';

const MINUTE = 60_000;
const each = (bounds, query = 'q') => ({ name: 'errors', prometheus: { query, runtimeLabel: 'r' }, ...bounds });
const shared = (bounds) => ({ name: 'errors', prometheus: { query: 'q' }, ...bounds });
const RATES = { 0: 0.2, G: 0.25, B: 0.5 };

/** Kymas a, b, … in these waves, on values `0`. One character names the values, and `rate` gives their reading. */
class Fleet {
  now = 0;
  rollout = { spec: { id: 'id', version: '1' }, status: { id: 'id', phase: 'Completed' } };

  constructor(waves, spec, rate = (values) => RATES[values]) {
    const on = { version: '1', values: '0', stage: 'healthy', isHealthy: true };
    this.members = [...waves].map((wave, index) => ({ ...on, name: 'abcdef'[index], wave: Number(wave) }));
    this.policy = rolloutPolicy({ waves: [{ percent: 1, soak: '10m' }], maxInFlight: 1, ...spec });
    this.rate = rate;
  }

  label(wanted) {
    for (const [index, member] of this.members.entries())
      member.newValues = wanted[index] === member.values ? undefined : (member.waitsAs ?? 'due');
    this.wanted = wanted;
    return this;
  }

  step() {
    const { now, rollout, policy, members } = this;
    const rates = members.flatMap(({ name, values }) => [[name, [this.rate(values, name) ?? []].flat()]]);
    const values = new Map([...rates, ['', [Math.max(...rates.flatMap(([, rate]) => rate))]]]);
    const sample = { takenAt: now, ...(this.isDown ? { problem: 'down' } : { values }) };
    const samples = new Map(policy.spec.checks?.map((check) => [queryKey(check), sample]));
    this.last = reapplying({ now, rollout, policy, members, samples }, {});
    const { places, checks } = this.last;
    Object.assign(rollout.status, { reapplying: places.length > 0 ? places : undefined, reapplyingChecks: checks });
    for (const [index, member] of members.entries())
      if (places.some(({ name, isSoaking }) => name === member.name && !isSoaking)) member.values = this.wanted[index];
    this.label(this.wanted);
  }

  /** The values of each Kyma. */
  after(minutes) {
    for (const end = this.now + minutes * MINUTE; this.now < end; this.now += MINUTE) this.step();
    return this.members.map(({ values }) => values).join('');
  }
}

const CHECKS = [
  each({ max: 0.3 }),
  shared({ max: 0.3 }),
  each({ maxOverBaseline: 1.5 }),
  shared({ maxOverBaseline: 1.5 }),
];

test.for(CHECKS)('values that are Ready but out of bounds stop at the canary, until its labels change: %j', (check) => {
  const fleet = new Fleet('0011', { checks: [check], maxInFlight: 2 });
  expect(fleet.label('B0BB').after(60)).toBe('B000');
  expect(fleet.last.heldBy).toContain('a: check errors read 0.5');
  expect(fleet.label('BBBB').after(60)).toBe('B000');
  expect(fleet.label('GGGG').after(60)).toBe('GGGG');
  expect(fleet.last).toEqual({ places: [], until: Number.POSITIVE_INFINITY });
});

test('a soak holds up later waves and not its own, with or without checks', () => {
  for (const checks of [undefined, [each({ max: 0.3 })]]) {
    const fleet = new Fleet('0011', { checks }).label('GGGG');
    expect(fleet.after(11)).toBe('GG00');
    expect(fleet.last.until).toBe(11 * MINUTE);
    expect(fleet.after(10)).toBe('GGGG');
  }
});

test('a fault that shows late in the soak stops the values, and its Kyma may go back', () => {
  const fleet = new Fleet('01', { checks: [each({ max: 0.3 })] }, (values) =>
    values === 'B' && fleet.now > 8 * MINUTE ? 0.5 : 0,
  );
  expect(fleet.label('BB').after(60)).toBe('B0');
  expect(fleet.label('00').after(1)).toBe('00');
});

test('the readings of values that are being taken back excuse no other Kyma', () => {
  const fleet = new Fleet('000', { checks: [shared({ max: 0.3 })], maxInFlight: 2 });
  expect(fleet.label('B00').after(5)).toBe('B00');
  fleet.rate = () => 0.5;
  expect(fleet.label('0BB').after(30)).toBe('000');
});

test('an outage or a missing series is no evidence', () => {
  const fleet = new Fleet('01', { checks: [each({ max: 0.3 })] }).label('NN');
  fleet.isDown = true;
  expect(fleet.after(30)).toBe('00');
  expect(fleet.last.heldBy).toBe('check errors has no reading (down)');
  fleet.isDown = false;
  expect(fleet.after(60)).toBe('N0');
  expect(fleet.last.heldBy).toBe('check errors has no reading (no series) for a');
});

test('a Kyma that was out of bounds before, or that the query cannot read for its pin, holds nobody up', () => {
  const sick = new Fleet('001', { checks: [each({ max: 0.3 })] }, (_, name) => (name === 'a' ? 0.5 : 0));
  expect(sick.label('GGG').after(30)).toBe('GGG');
  const checks = [each({ max: 0.3 }, 'q{version="${version}"}')];
  const pinned = new Fleet('001', { checks }, (_, name) => (name === 'a' ? undefined : 0));
  pinned.members[0].version = '0';
  expect(pinned.label('GGG').after(30)).toBe('GGG');
});

test('values that changed again between two steps soak again', () => {
  const fleet = new Fleet('01', {}).label('GG');
  expect(fleet.after(9)).toBe('G0');
  fleet.members[0].values = 'H';
  expect(fleet.label('HG').after(9)).toBe('H0');
});

test('a canary that waits for its window is not overtaken', () => {
  const fleet = new Fleet('011', { maxInFlight: 9 });
  fleet.members[0].waitsAs = 'blocked';
  expect(fleet.label('GGG').after(60)).toBe('000');
  expect(fleet.last.heldBy).toBe('a waits for a maintenance window');
  fleet.members[0].waitsAs = undefined;
  expect(fleet.after(30)).toBe('GGG');
});

test('a canary that cannot be reached is not overtaken', () => {
  const fleet = new Fleet('011', { maxInFlight: 9 });
  fleet.members[0].stage = 'unreachable';
  expect(fleet.label('GGG').after(60)).toBe('000');
  expect(fleet.last.heldBy).toBe('a cannot be reached');
  fleet.members[0].stage = 'healthy';
  expect(fleet.after(30)).toBe('GGG');
});

test('freezing a canary with bad values does not let them through', () => {
  const fleet = new Fleet('011', { checks: [each({ max: 0.3 })], maxInFlight: 9 }).label('BBB');
  expect(fleet.after(5)).toBe('B00');
  fleet.members[0].stage = 'frozen';
  expect(fleet.after(60)).toBe('B00');
  expect(fleet.last.heldBy).toBe('a was frozen before it had soaked with them');
  fleet.members[0].stage = 'healthy';
  expect(fleet.label('GGG').after(30)).toBe('GGG');
});

test.for([
  ['BBB', 'B00'],
  ['GGG', 'GGG'],
])('one Kyma stands in for a canary that is deleted before it has soaked, also after a pause: %s', ([wanted, end]) => {
  const fleet = new Fleet('0111', { checks: [each({ max: 0.3 })], maxInFlight: 9 }).label(wanted[0] + wanted);
  fleet.after(5);
  fleet.members.shift();
  fleet.policy.spec.paused = true;
  expect(fleet.label(wanted).after(5)).toBe('000');
  fleet.policy.spec.paused = false;
  expect(fleet.after(9)).toBe(`${wanted[0]}00`);
  expect(fleet.after(60)).toBe(end);
});

test('a move to another version does not carry new values past a canary that has yet to soak with them', () => {
  const fleet = new Fleet('011', {}).label('G00');
  for (const member of fleet.members.slice(1)) member.stage = 'waiting';
  fleet.members[1].bringsNewValues = true;
  const stages = () => behindNewValues(fleet, []).map(({ stage }) => stage);
  expect(stages()).toEqual(['healthy', 'blocked', 'waiting']);
  fleet.after(9);
  expect(stages()).toEqual(['healthy', 'blocked', 'waiting']);
  fleet.after(9);
  expect(stages()).toEqual(['healthy', 'waiting', 'waiting']);
});

test.for([
  ['unhealthy', { isHealthy: false, message: 'down' }, 0.2],
  ['out of bounds', {}, 0.5],
])('one Kyma stands in for a canary that was %s before', ([, state, rate]) => {
  for (const [wanted, end] of [
    ['BBBB', 'BB00'],
    ['GGGG', 'GGGG'],
  ]) {
    const fleet = new Fleet('0111', { checks: [each({ max: 0.3 })], maxInFlight: 9 }, (values, name) =>
      name === 'a' ? rate : RATES[values],
    );
    Object.assign(fleet.members[0], state);
    expect(fleet.label(wanted).after(60)).toBe(end);
  }
});

test('a reading that was bad for the whole fleet excuses no stand-in', () => {
  const fleet = new Fleet('0111', { checks: [shared({ max: 0.3 })], maxInFlight: 9 }, () => 0.5);
  expect(fleet.label('BBBB').after(120)).toBe('BB00');
  expect(fleet.last.heldBy).toContain('check errors read 0.5');
});
