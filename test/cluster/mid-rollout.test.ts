import { createInterface } from 'node:readline';
import { expect, inject, test } from 'vitest';
import { MANIFEST } from '../../src/api/kinds.ts';
import { spawnSluice } from '../support/cli.ts';
import { configMap, crd, deployment, kyma, release, rolloutPolicy, widget, yaml } from '../support/objects.ts';
import { ApiProxy, refuse } from '../support/proxy.ts';
import { ALL_CONTROLLERS, CANARY, CANARY_WAVE, operator, RealFleet } from '../support/runtimes.ts';

const SOAK = { waves: [{ ...CANARY_WAVE, soak: '1h' }] };
const SOAKING = { phase: 'Progressing', wave: 1, soakUntil: expect.any(String) };

test('a module that is put back, or a Manifest that is deleted, keeps its version and its objects during a soak', async () => {
  const content = ({ world }, version) => ({
    objects: [...operator(version), crd(world.group)],
    spec: { data: widget(world.group, 'default') },
  });
  const fleet = await RealFleet.of(['canary', 'prod'], { first: (made) => content(made, '1.0.0'), apart: true });
  const { world, runtimes } = fleet;
  const workloads = () => Promise.all(Object.values(runtimes).map((runtime) => runtime.uid(deployment('operator'))));
  async function replaces(name, version, change) {
    const { uid } = (await fleet.manifest(name)).metadata;
    await change();
    await expect
      .poll(() => fleet.manifest(name))
      .toSatisfy((one) => one?.metadata.uid !== uid && one?.status?.state === 'Ready');
    expect((await fleet.manifest(name)).spec.version).toBe(version);
  }
  await runtimes.prod.apply(widget(world.group, 'users'));
  await fleet.release('1.1.0', { ...content(fleet, '1.1.0'), policy: SOAK });
  await fleet.reaches(SOAKING);
  const before = await workloads();
  await world.apply(kyma('prod', 'regular', []));
  await fleet.expectModule('prod', { message: expect.stringContaining('users') });
  await replaces('prod', '1.0.0', () => world.apply(kyma('prod', 'regular', ['keda'])));
  await replaces('prod', '1.0.0', async () => world.delete(await fleet.manifest('prod')));
  await replaces('canary', '1.1.0', async () => world.delete(await fleet.manifest('canary')));
  await fleet.reaches({ ...SOAKING, counts: { done: 1, waiting: 1 } });
  expect([await fleet.running(), await workloads()]).toEqual([{ canary: '1.1.0', prod: '1.0.0' }, before]);
  await fleet.steer('abort');
  await fleet.expectRunning({ canary: '1.0.0', prod: '1.0.0' });
});

test('a Kyma that switches channel gets no version that is on trial there, and is taken off one that it has brought along', async () => {
  const fleet = await RealFleet.of(['canary', 'canary-pinned', 'prod']);
  const { world } = fleet;
  const channels = (version) => world.apply(release('keda', { regular: version, fast: version, stable: '1.0.0' }));
  const pin = (entry) => world.apply(kyma('canary-pinned', 'regular', [entry], CANARY));
  await Promise.all([world.apply(rolloutPolicy(SOAK), kyma('prod', 'stable', ['keda'])), fleet.publish('1.1.0')]);
  await channels('1.0.0');
  await fleet.expectModule('prod', { channel: 'stable' });
  await channels('1.1.0');
  await fleet.reaches({ ...SOAKING, counts: { done: 2 } });
  await world.apply(kyma('prod', 'regular', ['keda']), kyma('canary', 'stable', ['keda'], CANARY));
  await fleet.expectModule('prod', { version: '1.0.0', message: 'keda 1.1.0 waits for its rollout' });
  await fleet.expectModule('canary', { version: '1.1.0', state: 'Warning' });
  await pin({ name: 'keda', version: '1.1.0' });
  await expect.poll(async () => (await world.module('canary-pinned', 'keda')).channel).toBeUndefined();
  await pin('keda');
  await fleet.steer('abort', 'keda-regular');
  await fleet.expectModule('prod', { message: 'the rollout of keda 1.1.0 has stopped' });
  await fleet.expectModule('canary', { version: '1.0.0', channel: 'stable', state: 'Ready' });
  await fleet.expectModule('canary-pinned', { version: '1.0.0', state: 'Ready' });

  // The first wave of this channel is empty, and borrows nobody for a version that has failed in another.
  await world.apply(kyma('prod', 'fast', ['keda']));
  await fleet.reaches({ reason: 'WaitingForEvidence' }, 'keda-fast');
  expect(await fleet.running()).toEqual({ canary: '1.0.0', 'canary-pinned': '1.0.0', prod: '1.0.0' });
});

test('a canary that waits for its window holds up those whose window is open, and rollout status --watch follows it', async () => {
  const fleet = await RealFleet.of(['canary', 'prod']);
  const { world } = fleet;
  const [open, later] = [2000, 2100].map((year) => ({ begin: `${year}-01-01T00:00:00Z`, end: '2101-01-01T00:00:00Z' }));
  const windows = (window) =>
    configMap('maintenance-config', { 'policy.json': JSON.stringify({ rules: [], default: window }) });
  await world.apply(windows(later));
  await world.patch(kyma('prod', 'regular', []), { spec: { skipMaintenanceWindows: true } });
  await fleet.release('1.1.0', { spec: { requiresDowntime: true }, policy: SOAK });
  await fleet.reaches({
    wave: 1,
    message: expect.stringMatching(/held up by canary .*next window opens Fri 2100-01-01/),
  });
  const { child, closed } = spawnSluice(['rollout', 'status', 'keda', '--watch', ...world.flags()]);
  const lines = [];
  createInterface(child.stderr).on('line', (line) => lines.push(line));
  await expect.poll(() => lines.join('\n')).toContain('0/2 done');

  // Its runtime is away when the window opens, and back when that has closed.
  const { proxy } = fleet.runtimes.canary;
  proxy.intercept = (_, response) => refuse(response, 401, 'Unauthorized');
  await world.apply(windows(open));
  await expect.poll(() => lines.join('\n')).toContain('cannot be reached: canary');
  await world.apply(windows(later));
  proxy.intercept = undefined;
  await fleet.look('canary');
  await fleet.reaches({ message: expect.stringContaining('held up by canary') });
  expect(await fleet.running()).toEqual({ canary: '1.0.0', prod: '1.0.0' });

  await world.apply(windows(open));
  await fleet.reaches(SOAKING);
  await world.apply(windows(later));
  await fleet.steer('abort');
  expect((await closed)[0]).toBe(2);
  expect(await fleet.running()).toEqual({ canary: '1.0.0', prod: '1.0.0' });
});

test('a label that was written before the release counts, also when the watch on Kymas lags', async () => {
  const via = await ApiProxy.start(inject('servers')[0]);
  const fleet = await RealFleet.of(['bank', 'test'], { via });
  for (const watch of via.watches) if (watch.path.endsWith('/kymas')) watch.freeze();
  // The answer to a write of its status would show the agent the new label too.
  via.intercept = ({ path }, response) => path.endsWith('/kymas/test/status') && refuse(response, 500, 'not now');
  await fleet.world.apply(kyma('test', 'regular', ['keda'], CANARY));
  await fleet.release('1.1.0', { policy: SOAK });
  await fleet.reaches(SOAKING);
  expect(await fleet.running()).toEqual({ bank: '1.0.0', test: '1.1.0' });
});

test('a mandatory module stays paced when its Rollout is deleted, and when it comes back after it was retired', async () => {
  const fleet = await RealFleet.of(['canary', 'prod']);
  const [{ world }, name] = [fleet, 'guard-mandatory'];
  async function mandatory(version, annotations) {
    await fleet.publish(version, { module: 'guard', objects: [configMap('guard', { version })] });
    await world.apply(release('guard', undefined, { metadata: { annotations }, spec: { mandatory: { version } } }));
  }
  await world.apply(rolloutPolicy({ ...SOAK, modules: ['guard'] }));
  await mandatory('1.0.0');
  const { id } = await fleet.reaches(SOAKING, name);
  await world.delete(await fleet.rollout(name));
  await fleet.reaches({ ...SOAKING, id: expect.not.stringMatching(id), counts: { waiting: 1 } }, name);
  expect(await fleet.running('guard')).toEqual({ canary: '1.0.0' });
  await fleet.steer('expedite', name);
  await fleet.reaches({ phase: 'Completed', counts: { done: 2 } }, name);
  // The Manifests are still being deleted when the module comes back.
  const slow = (await world.list(MANIFEST)).filter(({ metadata }) => metadata.name.includes('guard'));
  for (const manifest of slow)
    await world.patch(manifest, [{ op: 'add', path: '/metadata/finalizers/-', value: 'example.com/slow' }]);
  await mandatory('1.0.0', { 'sluice.dev/retire': 'true' });
  await fleet.expectRunning({}, 'guard');
  await mandatory('2.0.0');
  await fleet.reaches({ version: '2.0.0' }, name);
  for (const manifest of slow) await world.patch(manifest, { metadata: { finalizers: null } });
  await fleet.reaches({ ...SOAKING, version: '2.0.0', counts: { waiting: 1 } }, name);
  await world.drainKymaQueue(fleet.agent);
  expect((await world.manifests('prod')).map(({ metadata }) => metadata.name).join()).not.toContain('guard');
  expect(await fleet.running('guard')).toEqual({ canary: '2.0.0' });
});

test("what a runtime's server rejected before the release is not held against it, whatever error came in between", async () => {
  const fleet = await RealFleet.of(['canary', 'prod']);
  const { prod } = fleet.runtimes;
  prod.proxy.intercept = ({ method, path }, response) =>
    method === 'PATCH' && path.endsWith('/note') && refuse(response, 403, 'denied by local policy');
  await prod.delete(configMap('note'));
  await fleet.look('prod');
  await fleet.expectModule('prod', { message: expect.stringContaining('denied by local policy') });
  let isDown = true;
  Object.defineProperty(fleet.downloads, '/keda/1.1.0', {
    get: () => (isDown ? 503 : yaml(...operator('1.1.0'))),
    set() {},
  });
  await fleet.release('1.1.0', { policy: { onFailure: 'Rollback' } });
  await fleet.expectModule('prod', { message: expect.stringContaining('503') });
  isDown = false;
  await fleet.reaches({ phase: 'Completed', counts: { done: 1, failed: 0, skipped: 1 } });
});

test("no deadline runs while the agent of a Kyma's shard is down, and the Kyma moves once that is back", async () => {
  const fleet = await RealFleet.of(['canary', 'prod']);
  const { world } = fleet;
  await world.patch(kyma('canary', 'regular', []), { metadata: { labels: { 'sluice.dev/shard': 'a' } } });
  await fleet.release('1.1.0', { policy: { ...SOAK, onFailure: 'Rollback' } });
  const { admitted } = await fleet.reaches({ waveSizes: [1, 1], admitted: [{ name: 'canary' }] });
  expect(admitted).toEqual([{ name: 'canary', unattendedSince: expect.any(String) }]);
  await world.agent([...ALL_CONTROLLERS, '--shard', 'a']);
  await fleet.reaches(SOAKING);
  expect(await fleet.running()).toEqual({ canary: '1.1.0', prod: '1.0.0' });
});
