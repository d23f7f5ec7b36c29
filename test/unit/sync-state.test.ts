import { expect, test } from 'vitest';
import { isCurrent, step } from '../../src/controllers/sync/state.ts';

const revision = (id) => ({ commit: { id }, path: '', declared: { errors: [] } });
const read = (id) => ({ outcome: 'read', revision: revision(id) });
const pointer = (commit) => ({ commit, path: '' });
const sync = (generation, uid = 'a') => ({ metadata: { uid, generation } });
const refused = (attempt, inForce) => ({ type: 'passed', attempt, inForce: pointer(inForce), isDeployed: false });

test('a poll wakes the pass, and a fetch for a peer applies nothing', () => {
  const fetch = { attempt: read('1'), sync: sync(1), startedAt: 1 };
  expect(step({}, { type: 'polled', fetch })).toEqual({ state: { polled: fetch, latest: fetch }, wake: 'apply' });
  expect(step({}, { type: 'fetchedForPeers', fetch })).toEqual({ state: { latest: fetch } });
});

test('a poll counts only for the spec that it followed, and only if it began after someone else had synced', () => {
  const fetch = { attempt: read('1'), sync: sync(1), startedAt: 5 };
  const { state, wake } = step({ polled: fetch }, { type: 'overtaken', at: 6 });
  expect([sync(1), sync(2), sync(1, 'b')].map((now) => isCurrent(fetch, now))).toEqual([true, false, false]);
  expect([isCurrent(fetch, sync(1), state.overtakenAt), wake]).toEqual([false, 'poll']);
});

test('the commit in force stays at hand under a bad one, and is dropped once another is in force', () => {
  const { state } = step({}, { type: 'passed', attempt: read('good'), inForce: pointer('good'), isDeployed: true });
  expect(step(state, refused(read('bad'), 'good'))).toEqual({ state: { lastGood: revision('good') } });
  expect(step(state, refused(read('bad'), 'theirs'))).toEqual({ state: { missing: pointer('theirs') }, wake: 'poll' });
});

test('a commit in force that is not at hand is asked for once, and not while the host is down', () => {
  expect(step({}, refused({ outcome: 'unfetched' }, 'good'))).toEqual({ state: {} });
  const { state } = step({}, refused(read('bad'), 'good'));
  expect(step(state, refused(read('bad'), 'good')).wake).toBeUndefined();
  expect(step(state, { type: 'missingFetched', revision: revision('other') }).state).toEqual(state);
  expect(step(state, { type: 'missingFetched', revision: revision('good') }).state).toEqual({
    lastGood: revision('good'),
  });
});
