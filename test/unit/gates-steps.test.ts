import { expect, test } from 'vitest';
import { catalogueOf } from '../../src/release/catalogue.ts';
import { queryKey } from '../../src/release/rollout/checks.ts';
import { Fleet } from '../simulation/fleet.ts';
import { MINUTE } from '../simulation/runtime.ts';
import { release, rolloutPolicy, template } from '../support/objects.ts';

const waveOf = (tier) => ({ selector: { matchLabels: { tier } }, soak: '2m' });
const CANARY = waveOf('canary');
const GATED = { percent: 100, approval: true };
const each = (bounds) => ({ name: 'errors', prometheus: { address: '', query: 'q', runtimeLabel: 'r' }, ...bounds });
const shared = (bounds) => ({ name: 'errors', prometheus: { address: '', query: 'q' }, ...bounds });

/** Runtimes a, b, … in these tiers. A reading is the highest `rate` of the versions that one ran in the last 5 minutes. */
class MeasuredFleet extends Fleet {
  lastRan = new Map();

  constructor(tiers, spec, rate, channel = 'regular') {
    super({ firstWrite() {}, record() {} }, channel);
    this.rate = rate;
    for (const [index, tier] of tiers.split(' ').entries()) this.add('abcdef'[index], tier, channel === 'regular');
    this.edit(spec);
  }

  add(name, tier, isRunning) {
    this.join(name, { tier }, isRunning);
    this.lastRan.set(name, new Map());
  }

  edit(spec) {
    this.policy = rolloutPolicy({ waves: [CANARY], ...this.policy?.spec, ...spec });
  }

  ratesOf({ name }) {
    const versions = [...this.lastRan.get(name)].filter(([, at]) => at > this.now - 5 * MINUTE);
    return versions.length > 0 ? [Math.max(...versions.map(([version]) => this.rate(version, name)))] : [];
  }

  samples() {
    const byName = this.runtimes.map((runtime) => [runtime.name, this.ratesOf(runtime)]);
    const values = new Map([...byName, ['', [Math.max(...byName.flatMap(([, rates]) => rates))]]]);
    this.sample = { takenAt: this.now - (this.now % MINUTE), ...(this.outage ? { problem: 'down' } : { values }) };
    return new Map(this.policy.spec.checks.map((check) => [queryKey(check), this.sample]));
  }

  /** The state in short, with the minor version of each runtime. */
  after(minutes) {
    for (let minute = 0; minute < minutes; minute++) {
      for (const { name, installed } of this.runtimes) if (installed) this.lastRan.get(name).set(installed, this.now);
      this.wake();
      this.run(MINUTE);
    }
    const { phase, waitsFor, approvalRequest } = this.rollout.status;
    const state = approvalRequest ? 'Approval' : waitsFor ? 'Waiting' : phase;
    return `${state} ${this.runtimes.map(({ begun }) => begun?.[2] ?? '-').join('')}`;
  }

  next(minutes = 16) {
    this.release('good');
    return this.after(minutes);
  }

  steer(spec, minutes = 16) {
    Object.assign(this.rollout.spec, spec);
    return this.after(minutes);
  }

  approve(minutes) {
    return this.steer({ approved: this.rollout.status.approvalRequest }, minutes);
  }
}

const isBad = (version) => version === '1.1.0' || version === '1.2.0';

test.for([
  ['one number', 'canary x x', shared],
  ['a series for each runtime', 'canary canary x', each],
])('with %s, a halted release is no baseline for the next', ([, tiers, check]) => {
  const checks = [check({ maxOverBaseline: 1.5 })];
  const fleet = new MeasuredFleet(tiers, { checks }, (version) => (isBad(version) ? 0.5 : 0.01));
  expect(fleet.next()).toMatch(/^Halted 1.0/);
  expect(fleet.next()).toMatch(/^Waiting 2.0/);
  expect(fleet.rollout.status.checks[0].baseline).toBe(0.01);
  expect(fleet.next()).toBe('Completed 333');
});

test('a canary that an unproven release broke holds the wave up, though an idle canary reads well', () => {
  const rate = (version, name) => Number(isBad(version) && name !== 'b');
  const fleet = new MeasuredFleet('canary canary x', { checks: [each({ max: 0.1 })] }, rate);
  expect(fleet.next()).toBe('Halted 110');
  expect(fleet.next()).toBe('Waiting 220');
  expect(fleet.rollout.status.waitsFor).toContain('unproven version, check errors read 1, above the max of 0.1 for a');
  expect(fleet.next()).toBe('Completed 333');
});

test('errors that linger after a rollback excuse no canary when the release is resumed', () => {
  const spec = { onFailure: 'Rollback', checks: [each({ max: 0.1 })] };
  const fleet = new MeasuredFleet('canary canary x', spec, (version, name) => Number(isBad(version) && name !== 'b'));
  expect(fleet.next(4)).toBe('RolledBack 000');
  expect(fleet.steer({ resumes: 1 })).toBe('Waiting 110');
});

test('a runtime that was always out of bounds stays excused through a halted release and an edit of the check', () => {
  const rate = (version, name) => Number(name === 'a' || version === '1.1.0');
  const fleet = new MeasuredFleet('canary canary x', { checks: [each({ max: 0.1 })] }, rate);
  expect(fleet.next()).toBe('Halted 110');
  expect(fleet.next(3)).toBe('Waiting 220');
  fleet.edit({ checks: [each({ max: 0.1, name: 'renamed' })] });
  fleet.after(2);
  fleet.edit({ checks: [each({ max: 0.1, name: 'renamed', prometheus: { query: 'other', runtimeLabel: 'r' } })] });
  expect(fleet.after(16)).toBe('Completed 222');
});

test.for([
  ['its baseline', shared({ maxOverBaseline: 1.5 })],
  ['who is out of bounds', each({ max: 0.1 })],
])('an outage at the start delays a good release until the check knows %s', ([, check]) => {
  const spec = { onFailure: 'Rollback', checks: [check] };
  const fleet = new MeasuredFleet('canary canary x', spec, (_, name) => Number(name === 'a'));
  fleet.outage = true;
  expect(fleet.next()).toBe('Waiting 000');
  fleet.outage = false;
  expect(fleet.after(16)).toBe('Completed 111');
});

test.for([
  ['come back late', 3, (_, name) => Number(name === 'a')],
  ['exist only for the new version', 0, (version) => (version === '1.0.0' ? Number.NaN : 0)],
])('after an outage a good release passes if its series %s', ([, minutes, rate]) => {
  const fleet = new MeasuredFleet('canary canary x', { checks: [each({ max: 0.1 })] }, () => Number.NaN);
  fleet.outage = true;
  fleet.next(2);
  fleet.outage = false;
  expect(fleet.after(minutes)).toBe('Waiting 000');
  fleet.rate = rate;
  expect(fleet.after(20)).toBe('Completed 111');
});

test('an outage holds up neither a revert nor an expedited release, even after a bad reading', () => {
  const checks = [each({ max: 0.1, failureLimit: 9 })];
  const [reverted, expedited] = [0, 1].map(() => {
    const fleet = new MeasuredFleet('canary x', { checks }, (version) => Number(isBad(version)));
    fleet.next(4);
    fleet.outage = true;
    expect(fleet.after(2)).toBe('Waiting 10');
    return fleet;
  });
  reverted.minor = 0;
  const metadata = { annotations: { 'sluice.dev/allow-downgrade': 'regular=1.1.0->1.0.0' } };
  const templates = ['1.0.0', '1.1.0'].map((version) => template('keda', version));
  const value = catalogueOf([release('keda', { regular: '1.0.0' }, { metadata })], templates);
  Object.defineProperty(reverted, 'catalogue', { value });
  expect(reverted.after(5)).toBe('Completed 00');
  expect(expedited.steer({ expedited: true })).toBe('Completed 11');
});

test.for([
  ['the last runtime to move is a quiet one', (_, name) => (name === 'd' ? 0.1 : 0.2), 'Completed 1111'],
  ['readings are negative', () => -1, 'Completed 1111'],
  ['negative readings rise', (version) => (isBad(version) ? -0.4 : -1), 'Halted 1000'],
])('maxOverBaseline judges the release alone when %s', ([, rate, expected]) => {
  const spec = { waves: [CANARY, waveOf('main')], checks: [each({ maxOverBaseline: 1.5 })] };
  expect(new MeasuredFleet('canary main main x', spec, rate).next()).toBe(expected);
});

test.for([
  [{ max: 0.1 }, 0, 'Completed 11'],
  [{ max: 0.1 }, 1, 'Halted 1-'],
  [{}, 0, 'Waiting --'],
])('a module that is new to the fleet has no baseline, so %j decides on a reading of %d', ([bound, rate, expected]) => {
  const checks = [each({ maxOverBaseline: 1.5, ...bound })];
  expect(new MeasuredFleet('canary x', { checks }, () => rate, 'mandatory').next()).toBe(expected);
});

test('an approved wave admits nobody while a canary is in a run of bad readings', () => {
  const spec = { waves: [CANARY, GATED], checks: [each({ max: 0.1, failureLimit: 9 })] };
  const fleet = new MeasuredFleet('canary x', spec, () => 0);
  expect(fleet.next()).toBe('Approval 10');
  fleet.rate = (version) => Number(isBad(version));
  fleet.after(2);
  expect(fleet.approve(1)).toBe('Progressing 10');
  fleet.add('c', 'x', false);
  expect(fleet.after(1)).toBe('Progressing 100');
  fleet.rate = () => 0;
  expect(fleet.after(16)).toBe('Completed 111');
});

test('an approved wave admits nobody while a canary is unhealthy', () => {
  const fleet = new MeasuredFleet('canary x', { waves: [CANARY, GATED] });
  expect(fleet.next()).toBe('Approval 10');
  fleet.runtimes[0].isBroken = true;
  expect(fleet.after(6)).toBe('Approval 10');
  expect(fleet.approve()).toBe('Halted 10');
});

test('an empty first wave needs an approval to borrow a Kyma from behind one', () => {
  const fleet = new MeasuredFleet('x x', { waves: [CANARY, GATED] });
  expect(fleet.next()).toBe('Approval 00');
  expect(fleet.approve()).toBe('Approval 10');
  expect(fleet.approve()).toBe('Completed 11');
});

test('with no waves, a release goes no further than maxInFlight before it has a good reading', () => {
  const spec = { waves: undefined, maxInFlight: 1, checks: [each({ max: 0.1, failureLimit: 3 })] };
  const fleet = new MeasuredFleet('x x x x', spec, (version, name) => Number(name === 'a' || version === '1.1.0'));
  expect(fleet.next()).toBe('Halted 1100');
  expect(fleet.next()).toBe('Completed 2222');
});
