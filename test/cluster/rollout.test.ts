import { expect, test } from 'vitest';
import { currentReady, failed } from '../../src/api/conditions.ts';
import { ROLLOUT } from '../../src/api/kinds.ts';
import { AS_PROCESS } from '../support/agent.ts';
import { ARGS, fleetOf, templates } from '../support/fleet.ts';
import { configMap, kyma, release, rolloutPolicy, template } from '../support/objects.ts';
import { ApiProxy } from '../support/proxy.ts';
import { Repo } from '../support/repo.ts';
import { World } from '../support/world.ts';

const CANARY_FIRST = [{ selector: { matchLabels: { tier: 'canary' } } }];

test('of 200 Kymas never more than maxInFlight upgrade at once, also across a SIGKILL', async () => {
  const fleet = await fleetOf(200, undefined, { options: AS_PROCESS });
  const { world, store } = fleet;
  const succeed = fleet.verdict;
  let finished = 0;
  fleet.verdict = () => ++finished <= 50 && succeed();
  await world.apply(
    rolloutPolicy({ waves: [...CANARY_FIRST, { percent: 25 }], maxInFlight: 10 }),
    release('keda', { regular: '1.1.0' }),
  );
  await expect.poll(() => fleet.on('1.1.0')).toBeGreaterThanOrEqual(45);
  await fleet.agent.stop('SIGKILL');
  await world.agent(ARGS);
  await expect.poll(() => fleet.on('1.1.0')).toBe(50);
  fleet.verdict = succeed;
  for (const manifest of store.all()) if (!currentReady(manifest)) await fleet.finish(manifest, succeed());
  expect(await world.sluice(['rollout', 'status', 'keda', '--watch'])).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/Completed.*200\/200 done/),
  });
  await expect.poll(() => fleet.on('1.1.0')).toBe(200);
  expect(fleet.mostAtOnce).toBeGreaterThan(1);
  expect(fleet.mostAtOnce).toBeLessThanOrEqual(10);
});

test('a failing first wave leaves every other Manifest unwritten, the halt outlives its policy, and a fix replaces it', async () => {
  const fleet = await fleetOf(6);
  const { world, store } = fleet;
  const others = () =>
    store
      .all()
      .filter(({ metadata }) => !metadata.name.startsWith('k0-'))
      .map(({ metadata }) => metadata.resourceVersion);
  const [before, succeed] = [others(), fleet.verdict];
  fleet.verdict = (version) => (version === '1.1.0' ? failed('Healthy', 'RolloutFailed', 'it crashes') : succeed());
  await world.apply(rolloutPolicy({ waves: CANARY_FIRST }), release('keda', { regular: '1.1.0' }));
  await fleet.reaches({ phase: 'Halted', counts: { failed: 1, waiting: 5 } });
  expect(await world.sluice(['rollout', 'status', '--watch'])).toMatchObject({
    code: 2,
    stdout: expect.stringContaining('k0 failed: it crashes'),
  });
  await world.delete(rolloutPolicy());
  await world.drainKymaQueue(fleet.agent);
  expect(others()).toEqual(before);
  await world.apply(kyma('new', 'regular', ['keda']));
  await expect.poll(() => world.module('new', 'keda')).toMatchObject({ version: '1.0.0' });

  await world.apply(rolloutPolicy({ waves: CANARY_FIRST }), release('keda', { regular: '1.2.0' }));
  await fleet.reaches({ version: '1.2.0', phase: 'Completed', counts: { done: 7 } });
});

test('a rollback takes back only what its own rollout moved, never to an unproven version, and needs no template of the bad one', async () => {
  const fleet = await fleetOf(3);
  const { world, store } = fleet;
  const versions = () =>
    store
      .all()
      .toSorted((a, b) => a.metadata.name.localeCompare(b.metadata.name))
      .map(({ spec }) => spec.version);
  const succeed = fleet.verdict;
  fleet.verdict = (version) => (version > '1.1.0' ? failed('Healthy', 'RolloutFailed', 'it crashes') : succeed());
  await world.apply(rolloutPolicy({ waves: CANARY_FIRST }), release('keda', { regular: '1.1.0' }));
  await fleet.reaches({ phase: 'Completed' });

  // The release is there before its template.
  await world.apply(release('keda', { regular: '1.1.5' }));
  await fleet.reaches({ version: '1.1.5', phase: 'Progressing', wave: 1 });
  await world.apply(template('keda', '1.1.5'));
  await fleet.reaches({ version: '1.1.5', phase: 'Halted' });
  await world.apply(release('keda', { regular: '1.2.0' }));
  await fleet.reaches({ version: '1.2.0', phase: 'Halted' });
  expect(versions()).toEqual(['1.2.0', '1.1.0', '1.1.0']);
  await world.delete(templates[2]);
  await world.sluice(['rollout', 'abort', 'keda']);
  await fleet.reaches({ phase: 'RolledBack' });
  await expect.poll(versions).toEqual(['1.1.0', '1.1.0', '1.1.0']);

  await world.apply(release('keda', { regular: '1.1.0' }));
  await fleet.reaches({ version: '1.1.0', phase: 'Completed' });
  await world.sluice(['rollout', 'abort', 'keda']);
  await fleet.reaches({ version: '1.1.0', phase: 'RolledBack' });
  await world.drainKymaQueue(fleet.agent);
  expect(versions()).toEqual(['1.1.0', '1.1.0', '1.1.0']);
});

test('nobody moves when the watch of policies is behind that of releases, or during a freeze or a pause', async () => {
  const proxy = await ApiProxy.start((await World.on()).server);
  const fleet = await fleetOf(3, proxy);
  const { world } = fleet;
  const waits = () =>
    expect
      .poll(() => world.module('k0', 'keda'))
      .toMatchObject({ state: 'Ready', version: '1.0.0', message: 'keda 1.1.0 waits for its rollout' });
  for (const watch of proxy.watches) if (watch.path.endsWith('/rolloutpolicies')) watch.freeze();
  await world.apply(rolloutPolicy({ paused: true }), release('keda', { regular: '1.1.0' }));
  await waits();
  proxy.reset();
  await fleet.reaches({ phase: 'Paused' });
  expect(await world.sluice(['rollout', 'pause', 'keda'])).toMatchObject({ code: 0 });
  await fleet.reaches({ observedGeneration: 2 });
  await world.apply(rolloutPolicy({ waves: [{ ...CANARY_FIRST[0], soak: '1h' }] }));
  await fleet.reaches({ phase: 'Paused', waveSizes: [1, 2] });
  await waits();
  await world.sluice(['rollout', 'resume', 'keda-regular']);
  await fleet.reaches({ phase: 'Progressing', soakUntil: expect.any(String), counts: { done: 1 } });
  await world.sluice(['rollout', 'expedite', 'keda', '--channel', 'regular']);
  await fleet.reaches({ phase: 'Completed', counts: { done: 3 } });
});

test('on real runtimes, an unreachable one is skipped, and abort rolls a finished rollout back while Git is down', async () => {
  const world = await World.on();
  const runtimes = [await world.runtime(0), await world.runtime(1)];
  const version = (number) => ({
    [`${number}.yaml`]: template('keda', number, { link: `repo:payloads/${number}.yaml` }),
    [`payloads/${number}.yaml`]: configMap('keda', { number }, { namespace: world.namespace }),
  });
  const repo = await new Repo({ ...version('1.0.0'), 'release.yaml': release('keda', { regular: '1.0.0' }) }).serve();
  await world.agent(['--repo', repo.url, '--interval', '250ms']);
  for (const [index, { server }] of runtimes.entries()) await world.giveRuntime(`k${index}`, server);
  await world.apply(
    kyma('k0', 'regular', ['keda'], { tier: 'canary' }),
    kyma('k1', 'regular', ['keda']),
    kyma('lost', 'regular', ['keda']),
  );
  const running = () =>
    Promise.all(runtimes.map(async (runtime) => (await runtime.get(configMap('keda')))?.data.number));
  const rollout = async () => (await world.list(ROLLOUT))[0]?.status;
  await expect.poll(running).toEqual(['1.0.0', '1.0.0']);
  await expect.poll(() => world.module('lost', 'keda')).toMatchObject({ state: 'Error', version: '1.0.0' });
  repo.commit({
    ...version('1.1.0'),
    'policy.yaml': rolloutPolicy({ waves: CANARY_FIRST }),
    'release.yaml': release('keda', { regular: '1.1.0' }),
  });
  await expect.poll(rollout).toMatchObject({ phase: 'Completed', counts: { done: 2, skipped: 1, failed: 0 } });
  expect(await running()).toEqual(['1.1.0', '1.1.0']);

  repo.intercept = (_, response) => response.writeHead(503).end();
  expect(await world.sluice(['rollout', 'abort', 'keda'])).toMatchObject({ code: 0 });
  await expect.poll(running).toEqual(['1.0.0', '1.0.0']);
  repo.intercept = undefined;
  await world.synced(repo.commit());
  expect([(await rollout()).phase, await running()]).toEqual(['RolledBack', ['1.0.0', '1.0.0']]);
});

test('an upgrade that needs downtime waits for its window, and a timer wakes the Kyma when that opens', async () => {
  const fleet = await fleetOf(1);
  const { world } = fleet;
  const opening = (inMs) => {
    const at = (ms) => `${new Date(Date.now() + ms).toISOString().slice(0, 19)}Z`;
    return configMap('maintenance-policy', {
      'policy.json': JSON.stringify({ rules: [], default: { begin: at(inMs), end: at(inMs + 3_600_000) } }),
    });
  };
  await world.apply(
    opening(86_400_000),
    template('keda', '1.1.0', { spec: { requiresDowntime: true } }),
    template('keda', '2.0.0', { spec: { requiresDowntime: true } }),
  );
  await world.apply(release('keda', { regular: '2.0.0' }), kyma('first-install', 'regular', []));
  await expect
    .poll(() => world.module('k0', 'keda'))
    .toMatchObject({
      state: 'Ready',
      version: '1.0.0',
      maintenance: true,
      message: expect.stringContaining('the next window opens'),
    });
  await world.apply(kyma('first-install', 'regular', ['keda']));
  await expect.poll(() => world.module('first-install', 'keda')).toMatchObject({ version: '2.0.0' });
  await world.apply(opening(2500));
  await expect
    .poll(() => world.module('k0', 'keda'))
    .toMatchObject({ state: 'Ready', version: '2.0.0', maintenance: false });
});

test('deleting an old template of a mandatory module, or its release, uninstalls nothing; retiring it does', async () => {
  const { world, agent } = await fleetOf(1);
  const guard = (version, annotations) =>
    release('guard', undefined, { metadata: { annotations }, spec: { mandatory: { version } } });
  await world.apply(template('guard', '1.0.0'), template('guard', '1.1.0'), guard('1.0.0'));
  await expect.poll(() => world.module('k0', 'guard')).toMatchObject({ version: '1.0.0' });
  await world.apply(guard('1.1.0'));
  await world.delete(template('guard', '1.0.0'));
  await expect.poll(() => world.module('k0', 'guard')).toMatchObject({ version: '1.1.0', state: 'Ready' });
  await world.delete(guard('1.1.0'));
  await expect.poll(() => world.module('k0', 'guard')).toMatchObject({ version: '1.1.0', state: 'Warning' });
  await world.drainKymaQueue(agent);
  expect(await world.manifests('k0')).toHaveLength(2);
  await world.apply(guard('1.1.0', { 'sluice.dev/retire': 'true' }));
  await expect.poll(() => world.manifests('k0')).toHaveLength(1);
});

test('a rollout that completes in its first step has its own time of completion', async () => {
  const world = await World.on();
  await world.apply(...templates, rolloutPolicy({}), release('keda', { regular: '1.0.0' }));
  const spec = { id: 'first', module: 'keda', channel: 'regular', version: '1.0.0' };
  const rollout = { ...ROLLOUT, metadata: { name: 'keda-regular' }, spec };
  await world.apply(rollout);
  const { clock } = await world.agent(ARGS);
  async function completedAt(version) {
    await expect.poll(async () => (await world.get(rollout)).status).toMatchObject({ version, phase: 'Completed' });
    return Date.parse(currentReady(await world.get(rollout)).lastTransitionTime);
  }
  const first = await completedAt('1.0.0');
  clock.advance(3_600_000);
  await world.apply(release('keda', { regular: '1.1.0' }));
  expect(await completedAt('1.1.0')).toBeGreaterThanOrEqual(first + 3_600_000);
});
