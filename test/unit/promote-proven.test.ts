import { readFileSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { sluice } from '../support/cli.ts';
import { scratchFolder } from '../support/files.ts';
import { completedRollout, fleetText, follower, hoursAgo, LANDSCAPES } from '../support/proof.ts';

const WITHIN_DEV = '--path dev --from fast --to regular';

async function promote(items, flags = WITHIN_DEV, writtenAt = new Date()) {
  const [repo, fleet] = [scratchFolder(LANDSCAPES), join(scratchFolder({ fleet: fleetText(...items) }), 'fleet')];
  utimesSync(fleet, writtenAt, writtenAt);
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
])('the followers are no proof: %s', async ([why, kymas]) => {
  expect(await promote([completedRollout(), ...kymas])).toMatchObject(refusedFor(why));
});

test('an old fleet file proves nothing about the time since', async () => {
  const result = await promote([completedRollout(), follower('a')], WITHIN_DEV, new Date(hoursAgo(20)));
  expect(result).toMatchObject(refusedFor('less than 24h later'));
});

test("the source landscape's fleet does not judge the target landscape", async () => {
  const halted = completedRollout({ spec: { channel: 'regular' }, status: { phase: 'Halted' } });
  const fleet = [completedRollout(), follower('a'), halted];
  expect((await promote(fleet)).findings).toContainEqual(expect.objectContaining({ code: 'failed-version' }));
  expect(await promote(fleet, '--from-path dev --path prod --to fast')).toMatchObject({ code: 0, findings: [] });
});

test.for([
  ['--from fast', 'add --cluster or --fleet'],
  ['--version 1.1.0 --cluster', 'cannot be used with'],
])('with %s there is nothing to prove it by', async ([flags, message]) => {
  const result = await sluice(`promote keda --to regular --if-proven 24h ${flags}`.split(' '));
  expect(result).toMatchObject({ code: 2, stderr: expect.stringContaining(message) });
});
