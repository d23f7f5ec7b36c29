// biome-ignore-all lint/suspicious/noTemplateCurlyInString: a chart's values refer to a Kyma in this way
import { expect, test } from 'vitest';
import { ROLLOUT } from '../../src/api/kinds.ts';
import { STUCK_LABEL } from '../../src/sandbox/workloads.ts';
import { chart, chartVersion } from '../support/charts.ts';
import { needProgram } from '../support/needs.ts';
import { configMap, deployment, kyma, release, rolloutPolicy, template, yaml } from '../support/objects.ts';
import { ApiProxy, refuse } from '../support/proxy.ts';
import { Repo } from '../support/repo.ts';
import { CANARY, CANARY_WAVE, operator, proxiedRuntime, RealFleet } from '../support/runtimes.ts';
import { World } from '../support/world.ts';

const syncing = (repo) => ['--repo', repo.url, '--interval', '250ms', '--controllers', 'sync,kyma,rollout,manifest'];
const released = (regular, fast = '1.0.0') => ({ 'release.yaml': release('keda', { regular, fast }) });

async function movesOf(world, name) {
  return (await world.sluice(['history', `kyma/${name}`, '-o', 'json'])).json();
}

function expectLast(world, name, move) {
  return expect.poll(async () => (await movesOf(world, name))[0]).toMatchObject({ outcome: 'done', ...move });
}

/** The Kymas that match. Those of which the command cannot tell have a question mark. */
async function found(world, flags) {
  const { matches, unknown } = (await world.sluice(['fleet', 'list', '-o', 'json', ...flags.split(' ')])).json();
  return [...matches.map((one) => one.kyma), ...unknown.map((one) => `${one.kyma}?`)].join(' ');
}

test('each move is on record with the commit that asked for it, and outlasts the agent, the Rollout and the module', async () => {
  const world = await World.on();
  const versions = ['1.0.0', '1.1.0', '1.2.0'].flatMap((version) => [
    [`${version}.yaml`, template('keda', version, { link: `repo:payloads/${version}.yaml` })],
    [`payloads/${version}.yaml`, operator(version)],
  ]);
  const shop = (...modules) => ({ 'shop.yaml': kyma('shop', 'regular', modules) });
  const repo = await new Repo({
    ...Object.fromEntries(versions),
    ...released('1.0.0'),
    ...shop('keda'),
    'policy.yaml': rolloutPolicy({ waves: [CANARY_WAVE, { percent: 100, approval: true }] }),
  }).serve();
  const first = repo.head;
  for (const name of ['canary', 'shop']) await proxiedRuntime(world, name);
  const agent = await world.agent(syncing(repo));
  await expectLast(world, 'shop', { action: 'install', to: '1.0.0', channel: 'regular', commit: first });
  await world.apply(kyma('canary', 'regular', ['keda'], CANARY));
  await expectLast(world, 'canary', { action: 'install' });
  expect((await movesOf(world, 'canary'))[0].commit).toBeUndefined();

  // The second wave opens after another commit has changed the same release.
  const asked = repo.commit(released('1.1.0'));
  const upgrade = { action: 'upgrade', from: '1.0.0', to: '1.1.0', cause: 'rollout', commit: asked };
  await expectLast(world, 'canary', upgrade);
  await world.synced(repo.commit(released('1.1.0', '1.2.0')));
  const promote = () =>
    world.sluice([
      ...'promote keda --from regular --to stable --if-proven 0s --cluster --repo'.split(' '),
      repo.folder,
    ]);
  expect((await promote()).stdout).toContain('Rollout keda-regular is Progressing');
  await expect.poll(async () => (await world.sluice(['rollout', 'approve', 'keda-regular'])).code).toBe(0);
  await expectLast(world, 'shop', upgrade);
  const message = `keda: upgrade 1.0.0 → 1.1.0 (channel regular, cause rollout, commit ${asked.slice(0, 7)})`;
  expect(agent.logs.filter(({ msg }) => msg === message)).toHaveLength(2);

  await expect.poll(promote).toMatchObject({ code: 0, stdout: expect.stringContaining('stable none → 1.1.0') });

  repo.commit(released('1.2.0', '1.2.0'));
  await expectLast(world, 'canary', { to: '1.2.0' });
  await world.sluice(['rollout', 'abort', 'keda-regular']);
  await expectLast(world, 'canary', { action: 'downgrade', from: '1.2.0', to: '1.1.0', cause: 'rollback' });
  expect((await movesOf(world, 'canary'))[0].commit).toBeUndefined();

  // Two commits arrive at once, and the last is not the one that pins.
  await agent.stop();
  await world.delete({ ...ROLLOUT, metadata: { name: 'keda-regular' } });
  const before = repo.head;
  repo.commit(shop({ name: 'keda', version: '1.0.0' }));
  const range = `${before.slice(0, 12)}..${repo.commit().slice(0, 12)}`;
  await world.agent(syncing(repo));
  await expectLast(world, 'shop', { action: 'downgrade', cause: 'pin', commit: range });
  await world.synced(repo.head);
  await expectLast(world, 'shop', { action: 'remove', from: '1.0.0', commit: repo.commit(shop()) });

  expect((await movesOf(world, 'shop')).map(({ action }) => action)).toEqual([
    'remove',
    'downgrade',
    'upgrade',
    'install',
  ]);
  expect(await world.events('shop')).toEqual(
    ['Downgrading', 'Installing', 'Removing', 'Upgrading'].map((one) => `Normal ${one}`),
  );
  const { stdout } = await world.sluice(['history', 'kyma/shop']);
  expect(stdout).toMatch(new RegExp(`Z +keda +upgrade +1.0.0 → 1.1.0 +regular +rollout +${asked.slice(0, 7)} +done\n`));
});

test('the list agrees with the runtimes after failed upgrades and rollbacks, and asks none of them', async () => {
  const fleet = await RealFleet.of(['away', 'fine', 'partly', 'stuck']);
  const { world, runtimes } = fleet;
  const refusing = (what) => (seen, response) =>
    seen.method !== 'GET' && seen.path.endsWith(what) && refuse(response, 422, 'refused');
  const images = async () =>
    Promise.all(
      Object.keys(runtimes)
        .sort()
        .map(
          async (name) =>
            (await runtimes[name].get(deployment('operator'))).spec.template.spec.containers[0].image.split(':')[1],
        ),
    );
  runtimes.away.proxy.cut();
  runtimes.partly.proxy.intercept = refusing('/note');
  await fleet.crash('stuck');
  await fleet.release('1.1.0-rc1');
  const states = { away: 'Error', fine: 'Ready', partly: 'Error', stuck: 'Processing' };
  for (const [name, state] of Object.entries(states)) await fleet.expectModule(name, { version: '1.1.0-rc1', state });
  await expect.poll(() => found(world, '--image operator:1.1.0')).toBe('fine partly stuck');
  expect(await fleet.running()).toEqual({ away: '1.0.0', fine: '1.1.0-rc1', partly: '1.0.0', stuck: '1.1.0-rc1' });
  expect(await images()).toEqual(['1.0.0', '1.1.0-rc1', '1.1.0-rc1', '1.1.0-rc1']);
  // A Deployment that has not rolled out keeps its old pods.
  expect(await found(world, '--version 1.0.0')).toBe('away partly stuck');
  expect(await found(world, '--version >1.0.0,<1.1.0')).toBe('fine partly stuck');
  expect(await found(world, '--module keda --state error')).toBe('away partly');
  expect(await found(world, '--module istio')).toBe('');

  runtimes.partly.proxy.intercept = refusing('/operator');
  await fleet.heal('stuck');
  await fleet.release('1.0.0', { annotations: { 'sluice.dev/allow-downgrade': 'regular=1.1.0-rc1->1.0.0' } });
  for (const [name, state] of Object.entries({ ...states, stuck: 'Ready' }))
    await fleet.expectModule(name, { version: '1.0.0', state });
  expect(await images()).toEqual(['1.0.0', '1.0.0', '1.1.0-rc1', '1.0.0']);
  await fleet.agent.stop();
  for (const { proxy } of Object.values(runtimes)) proxy.forget();
  expect(await found(world, '--version 1.1.0')).toBe('partly');
  expect(await found(world, '--image operator:1.1.0')).toBe('partly');
  expect(await found(world, '--image operator:1.0.0')).toBe('away fine partly stuck');
  expect(Object.values(runtimes).flatMap(({ proxy }) => proxy.requests)).toEqual([]);
  expect(await world.sluice(['fleet', 'list', '-l', 'tier=none'])).toMatchObject({ code: 2, stdout: '' });
});

test("an earlier agent's Manifest is not rewritten, and its images are unknown until it is asked or moves", async () => {
  const via = await ApiProxy.start((await World.on()).server);
  const fleet = await RealFleet.of(['shop'], { via });
  const { world } = fleet;
  await fleet.agent.stop();
  for (const object of [await fleet.manifest('shop'), await world.kyma('shop')]) {
    const conditions = object.status.conditions.filter(({ type }) => !type.startsWith('sluice.dev/'));
    await world.patch(object, { metadata: { annotations: { 'sluice.dev/move': null } } });
    await world.patch(object, { status: { conditions } }, 'status');
  }
  const writes = () => via.writes.filter((write) => /\/(kymas|manifests)\//.test(write));
  via.forget();
  await fleet.start();
  for (const controller of ['kyma', 'manifest'])
    await expect.poll(() => fleet.agent.passes(controller)).not.toEqual([]);
  expect(writes()).toEqual([]);
  expect([await found(world, '--image other'), await found(world, '--version 1.x')]).toEqual(['shop?', 'shop']);
  await fleet.look('shop');
  await expect.poll(() => found(world, '--image operator:1.0.0')).toBe('shop');
  expect(await found(world, '--image other')).toBe('');

  // Without the two records, each status that an upgrade writes still differs from the one before.
  const [statuses, signal] = [new Map(), AbortSignal.timeout(20_000)];
  const plain = ({ status }) =>
    JSON.stringify({ ...status, conditions: status.conditions.filter(({ type }) => !type.startsWith('sluice.dev/')) });
  async function follow(object) {
    const { apiVersion, kind, metadata } = object;
    const seen = [`${metadata.generation} ${plain(object)}`];
    const options = { resourceVersion: metadata.resourceVersion, timeoutSeconds: 20, idleMs: 20_000, signal };
    for await (const event of world.cluster.watch({ apiVersion, kind }, { namespace: world.namespace }, options)) {
      if (event.type !== 'MODIFIED') continue;
      seen.push(`${event.object.metadata.generation} ${plain(event.object)}`);
      if (event.object.status.state === 'Ready' && plain(event.object).includes('1.1.0')) break;
    }
    statuses.set(kind, seen);
  }
  const objects = [await fleet.manifest('shop'), await world.kyma('shop')];
  await Promise.all([...objects.map(follow), fleet.release('1.1.0')]);
  for (const seen of statuses.values()) expect(seen.filter((one, index) => one === seen[index - 1])).toEqual([]);
  await expectLast(world, 'shop', { to: '1.1.0' });
  expect(await found(world, '--image operator:1.0.0')).toBe('');
});

test("a chart's images follow each Kyma's values, and new values are a move", async (context) => {
  needProgram(context, 'helm');
  const world = await World.on();
  const overrides = [{ values: { tag: '${kyma.labels.flavour}' } }];
  const repo = await new Repo({
    ...chart({ 'operator.yaml': yaml(deployment('operator', 'operator:{{ .Values.tag }}')) }, { folder: 'chart' }),
    ...chartVersion('1.0.0', 'repo:chart', { overrides }),
    ...released('1.0.0'),
  }).serve();
  await world.agent(syncing(repo));
  for (const flavour of ['fips', 'slim']) {
    await proxiedRuntime(world, flavour);
    await world.apply(kyma(flavour, 'regular', ['keda'], { flavour }));
  }
  await expect.poll(() => found(world, '--image docker.io/library/operator:slim')).toBe('slim');
  await expectLast(world, 'slim', { action: 'install' });
  await world.apply(kyma('slim', 'regular', ['keda'], { flavour: 'fips' }));
  await expectLast(world, 'slim', { action: 'values', to: '1.0.0' });
  expect([await found(world, '--image :slim'), await found(world, '--image :fips')]).toEqual(['', 'fips slim']);
});

test('an earlier version is still found while a workload beside the manager has not rolled out', async () => {
  const spec = { manager: { group: 'apps', version: 'v1', kind: 'Deployment', name: 'operator' } };
  const objects = (version, labels) => [
    ...operator(version),
    deployment('side', `example.com/side:${version}`, { labels }),
  ];
  const fleet = await RealFleet.of(['shop'], { first: { spec, objects: objects('1.0.0') } });
  await fleet.release('1.1.0', { spec, objects: objects('1.1.0', { [STUCK_LABEL]: 'true' }) });
  await fleet.expectModule('shop', { version: '1.1.0', state: 'Ready' });
  const found = async () =>
    (await fleet.world.sluice(['fleet', 'list', '--image', 'side:1.0.0', '-o', 'json'])).json().matches;
  expect(await found()).toMatchObject([{ kyma: 'shop', installed: '1.1.0' }]);

  await fleet.runtimes.shop.patch(deployment('side'), { metadata: { labels: { [STUCK_LABEL]: null } } });
  await expect.poll(() => fleet.look('shop').then(found)).toEqual([]);
});

test('an image that only the default resource names is found, also after an upgrade has left it there', async () => {
  const spec = (version) => ({ data: configMap('settings', { image: `example.com/operand:${version}` }) });
  const fleet = await RealFleet.of(['shop'], { first: { spec: spec('1.0.0') } });
  const search = (version) => found(fleet.world, `--image operand:${version}`);
  expect([await search('1.0.0'), await search('1.1.0')]).toEqual(['shop', '']);
  await fleet.release('1.1.0', { spec: spec('1.1.0') });
  await fleet.expectModule('shop', { state: 'Ready', version: '1.1.0' });
  expect(await search('1.0.0')).toBe('shop');
  await fleet.runtimes.shop.patch(configMap('settings'), spec('1.2.0').data);
  await fleet.look('shop');
  await expect.poll(() => Promise.all(['1.0.0', '1.2.0'].map(search))).toEqual(['', 'shop']);
});
