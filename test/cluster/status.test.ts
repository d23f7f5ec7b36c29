import { join } from 'node:path';
import { expect, test } from 'vitest';
import { GIT_SYNC, ROLLOUT } from '../../src/api/kinds.ts';
import { LEASE } from '../../src/kube/lease.ts';
import { writeKubeconfig } from '../../src/sandbox/api-server.ts';
import { scratchFolder } from '../support/files.ts';
import { configMap, kyma } from '../support/objects.ts';
import { ApiProxy, refuse } from '../support/proxy.ts';
import { World } from '../support/world.ts';

const RBAC = 'rbac.authorization.k8s.io';

/** The server, as a service account that may read only Kymas. */
async function asKymaReader(world) {
  const metadata = { name: 'reader' };
  const rules = [{ apiGroups: ['operator.kyma-project.io'], resources: ['kymas'], verbs: ['get', 'list'] }];
  await world.apply(
    { apiVersion: 'v1', kind: 'ServiceAccount', metadata },
    { apiVersion: `${RBAC}/v1`, kind: 'Role', metadata, rules },
    {
      apiVersion: `${RBAC}/v1`,
      kind: 'RoleBinding',
      metadata,
      roleRef: { apiGroup: RBAC, kind: 'Role', ...metadata },
      subjects: [{ kind: 'ServiceAccount', namespace: world.namespace, ...metadata }],
    },
  );
  const path = `/api/v1/namespaces/${world.namespace}/serviceaccounts/reader/token`;
  const { status } = await world.cluster.transport.request({ method: 'POST', path, body: { spec: {} } });
  const server = { ...world.server, token: status.token, kubeconfig: join(scratchFolder(), 'kubeconfig') };
  await writeKubeconfig(server);
  return server;
}

test('status and explain show what an account may read, and name what it may not', async () => {
  const world = await World.on();
  await world.apply(kyma('shop', 'regular', ['keda']));
  const reader = await asKymaReader(world);
  const status = async () => (await world.sluice(['status', '-o', 'json'], reader)).json();
  await expect.poll(status).toMatchObject({
    fleet: { kymas: 1 },
    agents: [{ state: 'Unknown' }],
    gaps: expect.arrayContaining([expect.objectContaining({ kind: 'GitSync', reason: 'Forbidden' })]),
  });
  expect(await world.sluice(['explain', 'Kymas/shop'], reader)).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('get the right to list ModuleReleaseMeta'),
  });
  expect(await world.sluice(['explain', 'shop'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('write kyma/NAME or extension/NAME'),
  });
});

test('status says so when the CRDs are not installed', async () => {
  const world = await World.on();
  const proxy = await ApiProxy.start(world.server);
  proxy.intercept = ({ path }, response) => /sluice\.dev|kyma|olm/.test(path) && refuse(response, 404, 'not found');
  expect(await world.sluice(['status'], proxy)).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/GitSync.*: the CRD is not installed/),
  });
});

test('resume says what it accepts, and accepts no failure that it has not shown', async () => {
  const world = await World.on();
  const target = (channel, version) => ({
    ...ROLLOUT,
    metadata: { name: `keda-${channel}` },
    spec: { module: 'keda', channel, version, lastGoodVersion: '1.0.0', id: 'r1' },
  });
  const [moving, idle] = [target('regular', '1.1.0'), target('fast', '1.0.0')];
  const report = (rollout, status) =>
    world.patch(rollout, { status: { version: rollout.spec.version, ...status } }, 'status');
  const failures = ['a', 'b'].map((name) => ({ name, wave: 1, message: 'it crashes' }));
  await world.apply(moving, idle);
  await report(idle, { phase: 'Completed' });
  await report(moving, { phase: 'Halted', failures });
  const proxy = await ApiProxy.start(world.server);
  proxy.intercept = ({ method, path }, response) =>
    method === 'GET' &&
    path.endsWith('/rollouts') &&
    response.writeHead(200, { 'Content-Type': 'application/json' }).end(earlier);
  const earlier = JSON.stringify({ metadata: {}, items: [await world.get(moving)] });
  await report(moving, { failures: [...failures, { name: 'c', wave: 1 }] });
  const resume = (via) => world.sluice(['rollout', 'resume', 'keda'], via);
  expect(await resume(proxy)).toMatchObject({ code: 2, stderr: expect.stringContaining('nothing was done') });
  expect((await resume()).stdout).toMatch(/accepts 3 failures:\n {2}a, wave 1: it crashes\n.*no witness/s);
  expect((await world.get(moving)).spec.resumes).toBe(1);
  await report(moving, { checks: [{ name: 'errors', query: 'q', state: 'NoData', message: 'no series for a' }] });
  expect((await world.sluice(['rollout', 'status'])).stdout).toMatch(
    /check errors is NoData: no series for a\n.*rollout abort/s,
  );
  await report(moving, { phase: 'RolledBack' });
  expect((await resume()).stdout).toContain('It starts over at wave 1');
});

test('agents without --leader-elect show that they run, and do not keep one with it from leading', async () => {
  const world = await World.on();
  const main = async () => (await world.sluice(['status', '-o', 'json'])).json().agents[0];
  const start = (...args) => world.agent(['--controllers', ...args]);
  const stamps = async () =>
    (await world.get({ ...LEASE, metadata: { name: 'sluice-heartbeat' } }))?.metadata.annotations;
  const only = await start('kyma');
  await expect.poll(main).toMatchObject({ state: 'Running' });
  await only.stop();
  expect(await main()).toMatchObject({ state: 'Released' });

  await start('kyma');
  await expect.poll(main).toMatchObject({ state: 'Running' });
  const peer = await start('rollout');
  await expect.poll(stamps).toHaveProperty(['heartbeat.sluice.dev/rollout']);
  await peer.stop();
  expect(await main()).toMatchObject({ state: 'Running' });

  await start('rollout', '--leader-elect', '--lease-duration', '10m');
  await expect.poll(main).toMatchObject({ state: 'Leading' });
  const anHourAhead = 'data:text/javascript,const{now}=Date;Date.now=()=>now()+36e5';
  const skewed = await world.sluice(['status', '-o', 'json'], undefined, { nodeArgs: ['--import', anHourAhead] });
  expect(skewed.json().agents[0]).toMatchObject({ state: 'Leading' });
});

test("status reads the other namespaces that this one's agent serves", async () => {
  const [world, tenant] = await Promise.all([World.on(), World.on()]);
  await world.apply(configMap('sluice-agent'));
  await tenant.apply({
    ...GIT_SYNC,
    metadata: { name: 'theirs' },
    spec: { url: 'http://127.0.0.1:1/x', suspend: true },
  });
  const syncs = async () =>
    (await world.sluice(['status', '-o', 'json'])).json().syncs.map(({ namespace }) => namespace);
  expect(await syncs()).toContain(tenant.namespace);
  await tenant.apply(configMap('sluice-agent'));
  expect(await syncs()).not.toContain(tenant.namespace);
});
