import { expect, test } from 'vitest';
import { kyma, release, rolloutPolicy } from '../support/objects.ts';
import { CANARY, CANARY_WAVE, RealFleet } from '../support/runtimes.ts';

const WAITING = { phase: 'Progressing', wave: 1, reason: 'WaitingForEvidence' };
const SOAKING = { phase: 'Progressing', wave: 1, soakUntil: expect.any(String) };
const careful = (spec, wave) => ({ waves: [{ ...CANARY_WAVE, ...wave }], ...spec });
const label = (fleet, name, labels) => fleet.world.patch(kyma(name, '', []), { metadata: { labels } });

test('a canary that refuses connections at the commit holds everybody else back until it has run the release', async () => {
  const fleet = await RealFleet.of(['canary', 'prod']);
  fleet.runtimes.canary.proxy.cut();
  await fleet.release('1.1.0', { policy: careful() });
  const { message } = await fleet.reaches(WAITING);
  expect(message).toMatch(/cannot be reached: canary.*sluice rollout expedite keda-regular/);
  expect(await fleet.running()).toEqual({ canary: '1.0.0', prod: '1.0.0' });
  fleet.runtimes.canary.proxy.mend();
  await fleet.reaches({ phase: 'Completed', counts: { done: 2 } });
});

test('runtimes that stay down stall no rollout, and one that is back after a halt does not get the release', async () => {
  const fleet = await RealFleet.of(['canary', 'canary-away', 'prod', 'prod-away']);
  const away = [fleet.runtimes['canary-away'], fleet.runtimes['prod-away']];
  for (const { proxy } of away) proxy.cut();
  await fleet.release('1.1.0', { policy: careful() });
  await fleet.reaches({ phase: 'Completed', message: 'keda 1.1.0 is on 2 Kymas, 2 skipped' });
  for (const { proxy } of away) proxy.mend();
  await fleet.reaches({ phase: 'Completed', counts: { done: 4 } });

  away[0].proxy.cut();
  await fleet.release('1.2.0', { isStuck: true });
  await fleet.reaches({ version: '1.2.0', counts: { skipped: 1, inFlight: 1 } });
  await fleet.fail('canary');
  await fleet.reaches({ phase: 'Halted' });
  away[0].proxy.mend();
  await fleet.look('canary-away');
  await fleet.reaches({ phase: 'Halted', counts: { skipped: 0, waiting: 3 } });
  expect(await fleet.running()).toEqual({
    canary: '1.2.0',
    'canary-away': '1.1.0',
    prod: '1.1.0',
    'prod-away': '1.1.0',
  });
});

test('a release that cuts its runtime off in mid-apply fails at the deadline, and a rollback names that runtime until it is back', async () => {
  const fleet = await RealFleet.of(['canary', 'prod']);
  const { proxy } = fleet.runtimes.canary;
  proxy.intercept = ({ method, path }) => method === 'PATCH' && path.includes('/deployments/') && !proxy.cut();
  await fleet.release('1.1.0', { policy: careful({ progressDeadline: '2s', onFailure: 'Rollback' }) });
  const { message } = await fleet.reaches({
    phase: 'RolledBack',
    stranded: ['canary'],
    counts: { failed: 1, stranded: 1 },
  });
  expect(message).toMatch(/except on 1 Kyma.*canary failed: not healthy within 2s/);
  expect(await fleet.running()).toEqual({ canary: '1.1.0', prod: '1.0.0' });
  proxy.intercept = undefined;
  proxy.mend();
  await fleet.look('canary');
  expect((await fleet.reaches({ message: expect.stringContaining('rolled back: ') })).stranded).toBeUndefined();
  expect(await fleet.running()).toEqual({ canary: '1.0.0', prod: '1.0.0' });
});

test('a canary that has failed stays failed when it is pinned, frozen, relabelled or deleted', async () => {
  const canaries = ['canary-pinned', 'canary-frozen', 'canary-relabelled', 'canary-deleted'];
  const fleet = await RealFleet.of([...canaries, 'canary-last', 'prod']);
  const { world } = fleet;
  await fleet.release('1.1.0', { isStuck: true, policy: careful({ maxFailures: 4 }) });
  for (const name of [...canaries, 'canary-last'])
    await expect.poll(async () => (await fleet.running())[name]).toBe('1.1.0');
  await fleet.reaches({ counts: { inFlight: 5 } });
  for (const name of canaries) await fleet.fail(name);
  await fleet.reaches({ phase: 'Progressing', counts: { failed: 4 } });
  await world.apply(kyma('canary-pinned', 'regular', [{ name: 'keda', version: '1.0.0' }], CANARY));
  await label(fleet, 'canary-frozen', { 'operator.kyma-project.io/skip-reconciliation': 'true' });
  await label(fleet, 'canary-relabelled', { tier: null });
  await world.delete(kyma('canary-deleted', '', []));
  await fleet.reaches({ phase: 'Progressing', waveSizes: [1, 2], counts: { failed: 4 } });
  await fleet.fail('canary-last');
  await fleet.reaches({ phase: 'Halted', wave: 1, counts: { failed: 5 } });
  expect((await fleet.running()).prod).toBe('1.0.0');
});

test('a canary that leaves while it upgrades is no failure, and its wave borrows nobody in its place', async () => {
  const fleet = await RealFleet.of(['canary', 'prod']);
  await fleet.release('1.1.0', { isStuck: true, policy: careful() });
  await fleet.expectRunning({ canary: '1.1.0', prod: '1.0.0' });
  await fleet.world.apply(kyma('canary', 'regular', [{ name: 'keda', version: '1.0.0' }], CANARY));
  await fleet.reaches({ ...WAITING, counts: { failed: 0 }, message: expect.stringContaining('has left the wave') });
  await fleet.expectRunning({ canary: '1.0.0', prod: '1.0.0' });
  await fleet.steer('expedite');
  await fleet.expectRunning({ canary: '1.0.0', prod: '1.1.0' });
});

test('Error on the target is a failure after its Rollout was deleted, and after the channel went away and back', async () => {
  const fleet = await RealFleet.of(['canary', 'prod']);
  const { world } = fleet;
  await fleet.release('1.1.0', { isStuck: true, policy: careful({ progressDeadline: '1s' }) });
  const ids = [(await fleet.reaches({ phase: 'Halted' })).id];
  async function haltsAgain() {
    const id = expect.toSatisfy((one) => !ids.includes(one));
    ids.push((await fleet.reaches({ id, version: '1.1.0', phase: 'Halted', failures: [{ name: 'canary' }] })).id);
  }
  await world.delete(await fleet.rollout());
  await haltsAgain();
  await world.apply(release('keda', { regular: '1.0.0' }));
  await fleet.reaches({ version: '1.0.0' });
  await world.apply(release('keda', { regular: '1.1.0' }));
  await haltsAgain();
  expect(await fleet.running()).toEqual({ canary: '1.1.0', prod: '1.0.0' });
  // The way back has the same deadline, and a busy machine can miss one of a second.
  await world.apply(rolloutPolicy(careful()));
  await fleet.steer('abort');
  await fleet.reaches({ phase: 'RolledBack' });
  expect(await fleet.running()).toEqual({ canary: '1.0.0', prod: '1.0.0' });
});

test('resume starts over after a rollback, and after a halt its forgiven canary is no witness', async () => {
  const fleet = await RealFleet.of(['canary', 'prod']);
  await fleet.release('1.1.0', { isStuck: true, policy: careful({ progressDeadline: '2s', onFailure: 'Rollback' }) });
  await fleet.reaches({ phase: 'RolledBack' });
  await fleet.world.apply(rolloutPolicy(careful({ progressDeadline: '1s' })));
  await fleet.steer('resume');
  const again = await fleet.reaches({ phase: 'Halted', resumes: 1, wave: 1, failures: [{ name: 'canary' }] });
  expect(again.forgiven).toBeUndefined();

  expect((await fleet.steer('resume')).stdout).toContain('canary');
  await fleet.reaches({ ...WAITING, forgiven: ['canary'] });
  await fleet.world.apply(rolloutPolicy(careful()));
  await fleet.runtimes.canary.patch(
    { apiVersion: 'apps/v1', kind: 'Deployment', metadata: { name: 'operator' } },
    { status: { observedGeneration: 99, replicas: 1, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1 } },
    'status',
  );
  await fleet.look('canary');
  await fleet.reaches({ ...WAITING, counts: { done: 1 } });
  expect(await fleet.running()).toEqual({ canary: '1.1.0', prod: '1.0.0' });
});

test('an empty first wave borrows the first healthy Kyma and soaks on it, and other empty waves pass', async () => {
  const fleet = await RealFleet.of(['a', 'b', 'c']);
  await fleet.fail('a');
  await fleet.expectModule('a', { state: 'Error' });
  const empty = { selector: { matchLabels: { tier: 'cannary' } } };
  await fleet.release('1.1.0', {
    policy: {
      waves: [
        { ...empty, soak: '1h' },
        { ...empty, soak: '1h' },
      ],
    },
  });
  await fleet.reaches({ ...SOAKING, borrowed: 'b', waveSizes: [1, 0, 2] });
  expect(await fleet.running()).toEqual({ a: '1.0.0', b: '1.1.0', c: '1.0.0' });
  await fleet.world.apply(rolloutPolicy({ waves: [empty, { ...empty, soak: '1h' }] }));
  await fleet.reaches({ phase: 'Completed', counts: { done: 2, skipped: 1 } });
});

test('a canary that dies unseen just before its soak ends is found by the check after it', async () => {
  const fleet = await RealFleet.of(['canary', 'prod']);
  await fleet.release('1.1.0', { policy: careful({}, { soak: '1h' }) });
  await fleet.reaches({ ...SOAKING, watched: ['canary'] });
  // It is looked at again within 30 s, where a check for drift takes five minutes.
  const lastPass = () =>
    fleet.agent.logs.findLast(({ controller, key }) => controller === 'manifest' && key.includes('canary'));
  await expect.poll(() => lastPass().afterMs).toBeLessThanOrEqual(30_000);
  await fleet.crash('canary');
  await fleet.world.apply(rolloutPolicy(careful({ progressDeadline: '1s' }, { soak: '1ms' })));
  await fleet.reaches({ phase: 'Halted', wave: 1, cause: expect.stringContaining('0 of 1 replicas are available') });
  expect(await fleet.running()).toEqual({ canary: '1.1.0', prod: '1.0.0' });
});

test('a rollout that nobody takes part in ends and says why, and proves nothing to those that come later', async () => {
  const fleet = await RealFleet.of(['canary', 'prod']);
  const freeze = (value) =>
    Promise.all(
      ['canary', 'prod'].map((name) => label(fleet, name, { 'operator.kyma-project.io/skip-reconciliation': value })),
    );
  await freeze('true');
  await fleet.world.drainKymaQueue(fleet.agent);
  await fleet.release('1.1.0', { policy: careful({}, { soak: '1h' }) });
  await fleet.reaches({ phase: 'Completed', witnessed: false, message: expect.stringContaining('nobody took part') });
  await label(fleet, 'canary', { 'operator.kyma-project.io/skip-reconciliation': null });
  await freeze(null);
  await fleet.reaches({ ...SOAKING, waveSizes: [1, 1] });
  expect(await fleet.running()).toEqual({ canary: '1.1.0', prod: '1.0.0' });
});
