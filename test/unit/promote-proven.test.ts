import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { HEARTBEAT_PREFIX, LABEL } from '../../src/api/names.ts';
import { sluice } from '../support/cli.ts';
import { scratchFolder } from '../support/files.ts';
import { completedRollout, fleetText, follower, heartbeat, hoursAgo, LANDSCAPES } from '../support/proof.ts';

const WITHIN_DEV = '--path dev --from fast --to regular';

async function promote(items, flags = WITHIN_DEV, circumstances = {}) {
  const [repo, fleet] = [
    scratchFolder(LANDSCAPES),
    join(scratchFolder({ fleet: fleetText(items, circumstances) }), 'fleet'),
  ];
  const written = () => Object.keys(LANDSCAPES).map((file) => readFileSync(join(repo, file), 'utf8'));
  const before = written();
  const args = ['promote', 'keda', '--if-proven', '24h', '--repo', repo, '--fleet', fleet, '-o', 'json'];
  const { code, json } = await sluice([...args, ...flags.split(' ')]);
  if (code !== 0) expect(written()).toEqual(before);
  return { code, ...json() };
}

const refusedFor = (text) => ({ code: 2, findings: [{ code: 'not-proven', message: expect.stringContaining(text) }] });

test('a version that completed long enough ago and is healthy is promoted, even while a new Kyma installs it', async () => {
  const joining = follower('new', { state: 'Processing', installedVersion: '' });
  expect(await promote([completedRollout(), follower('a'), joining])).toMatchObject({
    code: 0,
    outcome: 'promoted',
    to: '1.1.0',
  });
});

test.for([
  ['less than 24h later', { ready: { lastTransitionTime: hoursAgo(23) } }],
  ['there is no Rollout keda-fast', { spec: { channel: 'regular' } }],
  ['is about 1.0.0', { spec: { version: '1.0.0' } }],
  ['was aborted', { spec: { aborted: true } }],
  ['was expedited', { spec: { expedited: true } }],
  ['resumed in spite of the failure of a', { spec: { resumes: 1 }, status: { forgiven: ['a'] } }],
  ['has no status for its latest spec', { status: { id: 'earlier' } }],
  ['is Halted: said', { status: { phase: 'Halted' }, ready: { status: 'False' } }],
  ['without seeing any Kyma', { status: { witnessed: false } }],
  ['without seeing any Kyma', { spec: { lastGoodVersion: '1.1.0' } }],
])('a Rollout is no proof: %s', async ([why, rollout]) => {
  expect(await promote([completedRollout(rollout), follower('a')])).toMatchObject(refusedFor(why));
});

test.for([
  ['b is Error', [follower('a'), follower('b', { state: 'Error', installedVersion: '1.0.0' })]],
  ['b is Processing', [follower('a'), follower('b', { state: 'Processing' })]],
  ['no Kyma of the channel is Ready on it', [follower('a', { channel: 'regular' })]],
  ['frozen ones aside', [follower('a', {}, { [LABEL.frozen]: 'true' })]],
])('the followers are no proof: %s', async ([why, kymas]) => {
  expect(await promote([completedRollout(), ...kymas])).toMatchObject(refusedFor(why));
});

test.for([
  ['less than 24h later', { readAt: hoursAgo(0.9) }],
  ['more than 1h ago', { readAt: hoursAgo(1.1) }],
  ['does not say when it was read', { readAt: null }],
  ['may not list Leases', { leases: null }],
  ['no Lease shows that an agent runs', { leases: [] }],
  ['no longer checked by agent main: pod last renewed', { leases: [heartbeat(hoursAgo(3))] }],
  [
    '--controllers manifest',
    { leases: [heartbeat(hoursAgo(-1), null, { [`${HEARTBEAT_PREFIX}manifest`]: hoursAgo(3) })] },
  ],
])('a fleet that may be out of date is no proof, however new its file: %s', async ([why, circumstances]) => {
  const fleet = [completedRollout({ ready: { lastTransitionTime: hoursAgo(24.5) } }), follower('a')];
  expect(await promote(fleet, WITHIN_DEV, circumstances)).toMatchObject(refusedFor(why));
});

test("only the agents of the followers' shards must run", async () => {
  const leases = [heartbeat(hoursAgo(-1)), heartbeat(hoursAgo(3), 'eu')];
  const fleet = [completedRollout(), follower('a')];
  expect(await promote(fleet, WITHIN_DEV, { leases })).toMatchObject({ code: 0 });
  fleet.push(follower('b', {}, { [LABEL.shard]: 'eu' }));
  expect(await promote(fleet, WITHIN_DEV, { leases })).toMatchObject(refusedFor('no longer checked'));
});

test('a rollout that started over and passed every wave is proof', async () => {
  const fleet = [completedRollout({ spec: { resumes: 1 } }), follower('a')];
  expect(await promote(fleet, '--from-path dev --path prod --to fast')).toMatchObject({ code: 0, findings: [] });
});

test('a version that has failed in another channel does not leave its landscape', async () => {
  const halted = completedRollout({ spec: { channel: 'regular' }, status: { phase: 'Halted' } });
  const result = await promote([completedRollout(), follower('a'), halted], '--from-path dev --path prod --to fast');
  expect(result).toMatchObject(refusedFor('halted or rolled back in channel regular'));
});

test.for([
  ['--from fast', 'add --cluster or --fleet'],
  ['--version 1.1.0 --cluster', 'cannot be used with'],
])('with %s there is nothing to prove it by', async ([flags, message]) => {
  const result = await sluice(`promote keda --to regular --if-proven 24h ${flags}`.split(' '));
  expect(result).toMatchObject({ code: 2, stderr: expect.stringContaining(message) });
});
