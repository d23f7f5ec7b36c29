import { expect, test } from 'vitest';
import { currentReady } from '../../src/api/conditions.ts';
import { ARGS, fleetOf } from '../support/fleet.ts';
import { release, rolloutPolicy } from '../support/objects.ts';
import { prometheusForFile } from '../support/prometheus.ts';
import { CANARY_WAVE, RealFleet } from '../support/runtimes.ts';

const exportErrors = prometheusForFile();
const SOAKED = [{ ...CANARY_WAVE, soak: '1500ms' }];
const mapValues = (object, change) =>
  Object.fromEntries(Object.entries(object).map(([key, value]) => [key, change(value, key)]));
const promote = (fleet, version) => fleet.world.apply(release('keda', { regular: version }));

function versionsOf({ store }) {
  const kymaOf = ({ metadata }) => metadata.labels['operator.kyma-project.io/kyma-name'];
  return Object.fromEntries(store.all().map((manifest) => [kymaOf(manifest), manifest.spec.version]));
}

function says(fleet, reason, message) {
  return expect
    .poll(async () => currentReady(await fleet.rollout()))
    .toMatchObject({ reason, message: expect.stringMatching(message) });
}

test('a release that is Ready but raises errors is rolled back at the canary, with the reading, and a good one passes', async (context) => {
  const fleet = await RealFleet.of(['canary', 'prod']);
  const prometheus = await exportErrors(context, fleet.world, async () =>
    mapValues(await fleet.running(), (version) => (version === '1.1.0' ? 0.25 : 0.001)),
  );
  const checks = [prometheus.check({ max: 0.01, failureLimit: 2 })];
  await fleet.release('1.1.0', { policy: { waves: SOAKED, onFailure: 'Rollback', checks } });
  const { cause } = await fleet.reaches({ phase: 'RolledBack', wave: 1 });
  expect(cause).toContain('canary failed: check errors read 0.25, above the max of 0.01');
  expect(await fleet.running()).toEqual({ canary: '1.0.0', prod: '1.0.0' });
  expect((await fleet.manifest('prod')).metadata.generation).toBe(1);

  await fleet.release('1.2.0');
  await fleet.reaches({ version: '1.2.0', phase: 'Completed', checks: [{ state: 'Good' }] });
  expect(await fleet.running()).toEqual({ canary: '1.2.0', prod: '1.2.0' });
});

test('under maxOverBaseline a release that is no worse than the unmoved runtimes passes, and a worse one halts', async (context) => {
  const fleet = await fleetOf(3);
  const rates = { '1.0.0': 0.2, '1.1.0': 0.25, '1.2.0': 0.5 };
  const prometheus = await exportErrors(context, fleet.world, async () =>
    mapValues(versionsOf(fleet), (version) => rates[version]),
  );
  await fleet.world.apply(rolloutPolicy({ waves: SOAKED, checks: [prometheus.check({ maxOverBaseline: 1.5 })] }));
  await promote(fleet, '1.1.0');
  await fleet.reaches({ version: '1.1.0', phase: 'Completed', checks: [{ baseline: 0.2 }] });
  await promote(fleet, '1.2.0');
  await fleet.reaches({
    phase: 'Halted',
    cause: expect.stringContaining('read 0.5, above 1.5 times the baseline of 0.25'),
  });
  expect(fleet.on('1.2.0')).toBe(1);
});

test('a check costs one query for each interval however many Kymas move, sends its token, and stops with the rollout', async (context) => {
  const fleet = await fleetOf(20, undefined, { labelsOf: (index) => index < 15 && { tier: 'canary' } });
  const prometheus = await exportErrors(context, fleet.world, async () => mapValues(versionsOf(fleet), () => 0));
  await fleet.world.secret('metrics', { bearerToken: 'open-sesame\n' });
  const check = prometheus.check({ max: 1, interval: '1h' }, { secretRef: { name: 'metrics' } });
  await fleet.world.apply(rolloutPolicy({ waves: [CANARY_WAVE], maxInFlight: 5, checks: [check] }));
  await promote(fleet, '1.1.0');
  await fleet.reaches({ counts: { done: 15 }, soakUntil: expect.any(String) });
  expect(prometheus.queries).toEqual([{ authorization: 'Bearer open-sesame' }]);
  fleet.agent.clock.advance(3_600_000);
  await expect.poll(() => prometheus.queries).toHaveLength(2);
  await fleet.world.sluice(['rollout', 'expedite', 'keda']);
  await fleet.reaches({ phase: 'Completed', counts: { done: 20 } });
  fleet.agent.clock.advance(3_600_000);
  await fleet.world.drainKymaQueue(fleet.agent);
  expect(prometheus.queries).toHaveLength(2);
});

test('with Prometheus stopped, silent, answering 400, with no series or with NaN, a wave waits, says why, and goes on by itself', async (context) => {
  const fleet = await fleetOf(2);
  let value = 0;
  const prometheus = await exportErrors(context, fleet.world, async () => ({
    k1: 0,
    ...(value !== undefined && { k0: value }),
  }));
  const policy = {
    waves: [CANARY_WAVE],
    onFailure: 'Rollback',
    progressDeadline: '2s',
    checks: [prometheus.check({ max: 1 })],
  };
  const phases = new Set();
  async function waits(why) {
    await says(fleet, 'WaitingForEvidence', why);
    const { phase, wave, counts } = (await fleet.rollout()).status;
    phases.add(`${phase} in wave ${wave}, ${counts.failed} failed, ${fleet.on('1.1.0')} moved`);
  }
  prometheus.spoil = (body) => `${body}(`;
  await fleet.world.apply(rolloutPolicy(policy));
  await promote(fleet, '1.1.0');
  await waits(/nobody is admitted .*HTTP 400: .*parse error/);
  value = 'NaN';
  prometheus.spoil = (body) => body;
  await waits(/no reading \(NaN\) for k0/);
  prometheus.spoil = () => undefined;
  await waits(/cannot query Prometheus: .*(no answer|timed out)/);
  value = undefined;
  prometheus.spoil = (body) => body;
  await waits(/no reading \(no series\) for k0/);
  await prometheus.daemon.stop();
  await waits(/cannot query Prometheus: .*(hang up|reset)/);
  expect([...phases]).toEqual(['Progressing in wave 1, 0 failed, 0 moved', 'Progressing in wave 1, 0 failed, 1 moved']);
  value = 0;
  prometheus.daemon.start();
  await fleet.reaches({ phase: 'Completed', counts: { done: 2 } });
});

test('a check obeys --allowed-hosts', async () => {
  const fleet = await fleetOf(2, undefined, { agents: [[...ARGS, '--allowed-hosts', 'example.com']] });
  const checks = [
    { name: 'errors', prometheus: { address: 'http://127.0.0.1:9', query: '0' }, max: 1, interval: '250ms' },
  ];
  await fleet.world.apply(rolloutPolicy({ waves: [CANARY_WAVE], checks }));
  await promote(fleet, '1.1.0');
  await says(fleet, 'WaitingForEvidence', /not in --allowed-hosts/);
});

test('an approval opens one wave of one version, and it and the history survive a restart and the deletion of the Rollout', async () => {
  const fleet = await fleetOf(3);
  const { world } = fleet;
  const rollout = (...args) => world.sluice(['rollout', ...args]);
  await world.apply(
    rolloutPolicy({
      waves: [
        { ...CANARY_WAVE, approval: true },
        { percent: 100, approval: true },
      ],
    }),
  );
  await promote(fleet, '1.1.0');
  await says(fleet, 'WaitingForApproval', 'sluice rollout approve keda-regular --version 1.1.0 --wave 1');
  for (const command of ['status', 'rollout status', 'explain kyma/k0'])
    expect((await world.sluice(command.split(' '))).stdout).toContain(
      `--wave 1 -n ${world.namespace} --kubeconfig ${world.server.kubeconfig}`,
    );
  expect(await rollout('approve', 'keda', '--version', '1.2.0')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('nothing was approved'),
  });
  expect(fleet.on('1.1.0')).toBe(0);

  await fleet.agent.stop();
  expect(await rollout('approve', 'keda', '--version', '1.1.0', '--wave', '1', '--reason', 'CHG-1')).toMatchObject({
    code: 0,
  });
  const agent = await world.agent(ARGS);
  await says(fleet, 'WaitingForApproval', '--version 1.1.0 --wave 2');
  expect(fleet.on('1.1.0')).toBe(1);

  await agent.stop();
  await rollout('approve', 'keda');
  await promote(fleet, '1.2.0');
  await world.agent(ARGS);
  await says(fleet, 'WaitingForApproval', '--version 1.2.0 --wave 1');
  expect(versionsOf(fleet)).toEqual({ k0: '1.1.0', k1: '1.0.0', k2: '1.0.0' });

  await rollout('abort', 'keda', '--reason', 'wrong tag');
  await fleet.reaches({ phase: 'RolledBack' });
  await promote(fleet, '1.0.0');
  await fleet.reaches({ version: '1.0.0' });
  const { spec } = await fleet.rollout();
  await world.delete(await fleet.rollout());
  await expect.poll(async () => (await fleet.rollout())?.spec.id).not.toBe(spec.id);
  const history = JSON.parse((await rollout('history', 'keda', '-o', 'json')).stdout);
  const by = (await world.cluster.whoAmI()).username;
  expect(history.filter(({ version }) => version !== '1.0.0')).toMatchObject([
    {
      version: '1.2.0',
      outcome: 'RolledBack',
      cause: 'it was aborted',
      actions: [{ action: 'abort', by, reason: 'wrong tag' }],
    },
    {
      ...{ version: '1.1.0', from: '1.0.0', outcome: 'Superseded' },
      actions: [
        { action: 'approve', wave: 1, by, reason: 'CHG-1' },
        { action: 'approve', wave: 2, by },
      ],
    },
  ]);
  expect((await rollout('history')).stdout).toContain(`wave 1 approved by ${by}: CHG-1`);
});
