import { expect, onTestFinished, test } from 'vitest';
import { currentReady } from '../../src/api/conditions.ts';
import { Cluster } from '../../src/kube/cluster.ts';
import { ownAccess } from '../../src/kube/kubeconfig.ts';
import { LEASE } from '../../src/kube/lease.ts';
import { AS_PROCESS } from '../support/agent.ts';
import { ARGS, fleetOf } from '../support/fleet.ts';
import { configMap, kyma, release, rolloutPolicy } from '../support/objects.ts';
import { ApiProxy } from '../support/proxy.ts';
import { Repo } from '../support/repo.ts';
import { onPushOnly } from '../support/syncing.ts';
import { privateSandbox, World } from '../support/world.ts';

const ELECTED = ['--leader-elect', '--lease-duration', '6s'];

function leads({ logs }) {
  return logs.findLast(({ msg }) => msg === 'leading' || msg === 'lost the Lease')?.msg === 'leading';
}

test('a frozen leader starts no write on waking, a killed one is followed in mid-rollout, and the last outlives its cluster', async () => {
  const sandbox = await privateSandbox();
  const server = await sandbox.addCluster('failover');
  const proxies = await Promise.all([0, 1].map(() => ApiProxy.start(server, { hasTls: true })));
  await (await World.on(server)).sluice(['sync', '--repo', new Repo({ 'a.yaml': configMap('a') }).folder]);
  const fleet = await fleetOf(30, proxies, {
    server,
    agents: [0, 1].map(() => [...ARGS, ...ELECTED]),
    options: AS_PROCESS,
  });
  const { world, agents, store } = fleet;
  const holder = async () =>
    (await world.cluster.get({ ...LEASE, namespace: world.namespace, name: 'sluice' })).spec.holderIdentity;
  const first = agents.findIndex(leads);
  const [frozen, second] = [agents[first], agents[1 - first]];
  expect(second.passes('kyma')).toEqual([]);

  // Frozen with work in its queue, and with answers to its requests waiting in its sockets.
  const succeed = fleet.verdict;
  let moved = 0;
  fleet.verdict = () => {
    if (++moved === 5) frozen.child.kill('SIGSTOP');
    return moved <= 15 && succeed();
  };
  await world.apply(rolloutPolicy({ maxInFlight: 4 }), release('keda', { regular: '1.1.0' }));
  await expect.poll(() => leads(second)).toBe(true);
  await expect.poll(() => fleet.on('1.1.0')).toBe(15);
  proxies[first].forget();
  frozen.child.kill('SIGCONT');
  await expect
    .poll(() => proxies[first].requests.filter(({ path }) => path.includes('/leases/')).length)
    .toBeGreaterThan(2);
  // The signal can fall between one write's check and its system call. That write had begun, and no other may.
  const late = proxies[first].writes.filter((write) => !write.includes('/leases/'));
  expect([leads(frozen), late.slice(1)]).toEqual([false, []]);
  expect(await (await fetch(`${frozen.url}/metrics`)).text()).toMatch(/^sluice_leader 0$/m);

  await second.stop('SIGKILL');
  fleet.verdict = succeed;
  for (const manifest of store.all()) if (!currentReady(manifest)) await fleet.finish(manifest, succeed());
  await fleet.reaches({ phase: 'Completed', counts: { done: 30 } });
  expect(fleet.mostAtOnce).toBeLessThanOrEqual(4);
  const fleetMetric = /^sluice_fleet_modules\{module="keda",version="1\.1\.0",state="Ready"\} 30$/m;
  await expect.poll(async () => (await fetch(`${frozen.url}/metrics`)).text()).toMatch(fleetMetric);

  await sandbox.restart(() => expect.poll(() => leads(frozen)).toBe(false));
  await expect
    .poll(() => world.apply(kyma('late', 'regular', ['keda'])).then(() => true), { interval: 250 })
    .toBe(true);
  await expect.poll(() => world.module('late', 'keda')).toMatchObject({ version: '1.1.0' });
  await expect.poll(() => leads(frozen)).toBe(true);
  expect([await frozen.stop(), await holder()]).toEqual([0, '']);
});

test('a client that may no longer write still reads, and sends no write on an open or a new connection', async () => {
  const world = await World.on();
  const proxy = await ApiProxy.start(world.server, { hasTls: true });
  const cluster = new Cluster({ ...ownAccess(proxy), mayWrite: () => false });
  onTestFinished(() => cluster.close());
  const object = configMap('a', {}, { namespace: world.namespace });
  expect(await cluster.get(world.ref(object))).toBeUndefined();
  const attempts = await Promise.allSettled([1, 2, 3].map(() => cluster.apply(object)));
  expect(attempts.map(({ reason }) => reason?.message)).toEqual(
    Array(3).fill(expect.stringContaining('no longer leads')),
  );
  expect(proxy.writes).toEqual([]);
});

test('a replica that does not lead is ready, and passes a push on', async () => {
  const world = await World.on();
  const repo = await new Repo({ 'a.yaml': configMap('a') }).serve();
  await world.secret('hook', { token: 'open-sesame' });
  const args = onPushOnly(repo);
  const leader = await world.agent(args);
  await world.synced(repo.head);
  const standby = await world.agent(args);
  expect((await fetch(`${standby.url}/readyz`)).status).toBe(200);
  const head = repo.commit({ 'b.yaml': configMap('b') });
  const push = () =>
    fetch(`${standby.url}/hooks/git`, { method: 'POST', headers: { 'X-Gitlab-Token': 'open-sesame' }, body: '{}' });
  await expect.poll(async () => (await push()).status).toBe(200);
  await world.synced(head);
  expect(standby.passes('sync')).toEqual([]);
  await expect
    .poll(async () => (await fetch(`${leader.url}/metrics`)).text())
    .toMatch(/^sluice_commit_to_applied_seconds_count 1$/m);
});
