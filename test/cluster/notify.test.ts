import { json } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { CONFIG_MAP } from '../../src/api/builtin.ts';
import { configMap, kyma, release, rolloutPolicy, template } from '../support/objects.ts';
import { refuse } from '../support/proxy.ts';
import { loopbackServer, Repo } from '../support/repo.ts';
import { syncing } from '../support/syncing.ts';
import { World } from '../support/world.ts';

/** A webhook that answers with its `status`, and notes what it has accepted. */
async function webhook(describe) {
  const hook = { status: 200, heard: [] };
  const { url } = await loopbackServer(async (request, response) => {
    const line = describe(await json(request));
    if (hook.status === 200 && line) hook.heard.push(line);
    response.writeHead(hook.status).end();
  });
  return Object.assign(hook, { notify: [{ type: 'webhook', address: `${url}/planted-path` }] });
}

function records(world, topic) {
  return world.list(CONFIG_MAP, `sluice.dev/record=notify-${topic}`);
}

async function owes(world, topic, amount) {
  const owed = async () => (await records(world, topic)).map(({ data }) => JSON.parse(data.outbox).owed.length);
  await expect.poll(owed).toEqual([amount]);
}

test('results outlast restarts, an outage and a failing record, and none is repeated', async () => {
  const hook = await webhook(({ commit }) => commit.id);
  const { world, proxy, repo, agent } = await syncing({ 'a.yaml': configMap('a') });
  const start = () => world.agent(['--controllers', 'sync'], proxy);
  const commits = [];
  async function push() {
    commits.push(repo.commit({ 'a.yaml': configMap('a', { n: String(commits.length) }) }));
    await world.synced(repo.head);
  }
  expect(proxy.requests.filter(({ path }) => path.includes('sluice-notify'))).toEqual([]);

  // As after an upgrade: there is a result and a receiver, and no record.
  await agent.stop();
  await world.patch(await world.gitSync(), { spec: { notify: hook.notify } });
  const second = await start();
  await owes(world, 'sync', 0);
  hook.status = 503;
  await push();
  await push();
  await owes(world, 'sync', 2);
  expect(JSON.stringify(await records(world, 'sync'))).not.toContain('planted');

  // This result is only in the status when the agent stops.
  proxy.intercept = ({ path }, response) => path.includes('sluice-notify') && refuse(response, 403, 'exceeded quota');
  await push();
  await second.stop();
  proxy.intercept = () => false;
  hook.status = 200;
  const third = await start();
  await expect.poll(() => hook.heard).toEqual(commits);
  await owes(world, 'sync', 0);

  await third.stop();
  const [before] = await records(world, 'sync');
  const fourth = await start();
  await fourth.afterMorePasses('sync', 2);
  expect(await records(world, 'sync')).toEqual([before]);
  hook.status = 400;
  await push();
  const refused = repo.head;
  await expect.poll(() => fourth.logs.some(({ msg }) => msg.includes('gives up'))).toBe(true);
  hook.status = 200;
  await push();
  await expect.poll(() => hook.heard).toEqual(commits.filter((id) => id !== refused));
  await owes(world, 'sync', 0);

  await world.patch(await world.gitSync(), { spec: { notify: null } });
  await expect.poll(() => records(world, 'sync')).toEqual([]);
});

test('a halt reaches a receiver that was down until the agent had stopped, once', async () => {
  const hook = await webhook(({ rollout }) => rollout && `${rollout.version} ${rollout.reason}`);
  const world = await World.on();
  const released = (version, annotations = undefined) => ({
    [`${version}.yaml`]: template('keda', version, { link: `repo:payloads/${version}.yaml` }),
    [`payloads/${version}.yaml`]: configMap('keda', { version }, { namespace: world.namespace, annotations }),
    'release.yaml': release('keda', { regular: version }),
  });
  const repo = await new Repo(released('1.0.0')).serve();
  const startFleet = () => world.agent(['--controllers', 'kyma,manifest,rollout']);
  const [first] = await Promise.all([startFleet(), world.agent(['--controllers', 'sync'])]);
  await world.follow(repo, { notify: hook.notify });
  await world.apply(kyma('shop', 'regular', ['keda'], { 'sluice.dev/runtime': 'local' }));
  await expect.poll(() => world.module('shop', 'keda')).toMatchObject({ state: 'Ready' });
  await world.apply(rolloutPolicy({}));
  hook.status = 503;
  repo.commit(released('1.1.0', { 'sluice.dev/failed-when': 'true' }));
  await owes(world, 'rollout', 1);
  await first.stop();

  hook.status = 200;
  const second = await startFleet();
  await owes(world, 'rollout', 0);
  expect(hook.heard).toEqual(['1.1.0 Halted']);
  await second.stop();
  const third = await startFleet();
  await expect.poll(() => third.passes('notify-rollout')).toContain('default');
  repo.commit(released('1.1.1'));
  await expect.poll(() => hook.heard).toEqual(['1.1.0 Halted', '1.1.1 Completed']);

  await world.delete({ ...(await world.gitSync()), metadata: { name: 'default' } });
  await expect.poll(async () => [await records(world, 'sync'), await records(world, 'rollout')]).toEqual([[], []]);
});
