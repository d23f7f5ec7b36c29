import { spawnSync } from 'node:child_process';
import { expect, inject, test } from 'vitest';
import { LABEL } from '../../src/api/names.ts';
import { tighteningsIn } from '../../src/crd/tightened.ts';
import { storedVerdicts } from '../../src/deploy/stored.ts';
import { read } from '../support/files.ts';
import { configMap, crd, kyma, widget, yaml } from '../support/objects.ts';
import { ApiProxy, refuse } from '../support/proxy.ts';
import { Repo } from '../support/repo.ts';
import { syncing } from '../support/syncing.ts';
import { World } from '../support/world.ts';

const sized = (group, rules) => crd(group, { type: 'object', properties: { size: { type: 'integer', ...rules } } });
const isList = ({ path, isWatch }) => path.endsWith('/widgets') && !isWatch;

function kubectlTakes({ server, namespace }, object) {
  const flags = [
    '--kubeconfig',
    server.kubeconfig,
    '--cache-dir',
    `${server.folder}/cache-${namespace}`,
    '-n',
    namespace,
  ];
  const args = [...flags, 'create', '--dry-run=server', '--validate=false', '-f', '-'];
  return spawnSync(inject('programs').kubectl, args, { input: yaml(object) }).status === 0;
}

test('sync refuses a tightened CRD while a stored object would fail, and lists nothing on idle passes', async () => {
  const { world, proxy, repo, agent } = await syncing(({ group }) => ({ 'crd.yaml': sized(group) }));
  const { group } = world;
  await world.apply(widget(group, 'small', { size: 1 }), widget(group, 'large', { size: 99 }));
  repo.commit({ 'crd.yaml': sized(group, { minimum: 0, maximum: 10 }) });
  await expect
    .poll(async () => (await world.syncReady()).message)
    .toMatch(/1 stored object would fail: Widget \w+\/large \(spec.size\).*allow=crd-constraint-tightened/);
  await agent.afterMorePasses('sync', 2);
  expect(proxy.requests.filter(isList)).toHaveLength(1);

  await world.apply(widget(group, 'large', { size: 10 }));
  await world.synced(repo.head);
  await agent.afterMorePasses('sync', 2);
  expect(proxy.requests.filter(isList)).toHaveLength(2);
  await expect.poll(() => kubectlTakes(world, widget(group, 'copy', { size: 99 }))).toBe(false);
  expect(kubectlTakes(world, widget(group, 'copy', { size: 10 }))).toBe(true);
});

test('one commit may tighten a CRD and mend its declared objects, but not what someone else has set', async () => {
  const world = await World.on();
  const files = (rules, set, dropped) => ({
    'crd.yaml': sized(world.group, rules),
    'set.yaml': widget(world.group, 'set', set),
    'dropped.yaml': widget(world.group, 'dropped', dropped),
  });
  const repo = new Repo(files({}, { size: 99 }, { size: 99 }));
  const sync = async () => (await world.sluice(['sync', '--repo', repo.folder, '-o', 'json'])).json();
  await sync();
  repo.commit(files({ maximum: 10 }, { size: 10 }, {}));
  expect((await sync()).findings).toMatchObject([{ severity: 'warning', code: 'crd-constraint-tightened' }]);
  expect((await world.get(widget(world.group, 'set'))).spec).toEqual({ size: 10 });
  expect((await world.get(widget(world.group, 'dropped'))).spec?.size).toBeUndefined();

  await world.patch(widget(world.group, 'dropped'), { spec: { size: 9 } });
  repo.commit(files({ maximum: 5 }, { size: 5 }, {}));
  expect((await sync()).findings).toMatchObject([
    { severity: 'error', message: expect.stringMatching(/1 stored object would fail: Widget \w+\/dropped/) },
  ]);
});

test('objects that cannot be listed keep the error, and an allowed change lists none', async () => {
  const world = await World.on();
  const proxy = await ApiProxy.start(world.server);
  proxy.intercept = (request, response) => isList(request) && refuse(response, 403, 'widgets is forbidden');
  await world.apply(sized(world.group));
  const repo = new Repo({ 'crd.yaml': sized(world.group) });
  const [base, tight] = [repo.head, sized(world.group, { minimum: 0 })];
  const run = async (...args) => (await world.sluice([...args, '--repo', repo.folder, '-o', 'json'], proxy)).json();
  repo.commit({ 'crd.yaml': tight });
  const refusal = { severity: 'error', code: 'crd-constraint-tightened', message: expect.stringMatching(/forbidden/) };
  expect((await run('sync')).findings).toMatchObject([refusal]);
  expect((await run('diff', base, '--cluster')).findings).toMatchObject([refusal, { code: 'not-checked' }]);

  proxy.forget();
  tight.metadata.annotations = { 'sluice.dev/allow': 'crd-constraint-tightened' };
  repo.commit({ 'crd.yaml': tight });
  expect((await run('sync')).findings).toMatchObject([{ severity: 'warning' }]);
  expect(proxy.requests.filter(isList)).toEqual([]);
});

test('each tightened version is checked, a null counts, and a schema that cannot tell is no pass', async () => {
  const world = await World.on();
  function withSecond(rules) {
    const [both, second] = [sized(world.group, { nullable: true }), sized(world.group, rules)];
    both.spec.versions.push({ ...second.spec.versions[0], name: 'v2', storage: false });
    return both;
  }
  const before = withSecond({ nullable: true });
  await world.apply(before);
  await expect
    .poll(() => world.cluster.discovery.find({ apiVersion: `${world.group}/v2`, kind: 'Widget' }))
    .toBeTruthy();
  await world.apply(widget(world.group, 'empty', { size: null }), widget(world.group, 'five', { size: 5 }));
  async function verdict(rules) {
    const tightenings = tighteningsIn([{ before, after: withSecond(rules) }]);
    return [...(await storedVerdicts(world.cluster, tightenings, 'test')).values()];
  }
  expect(await verdict({ nullable: true, maximum: 5 })).toMatchObject([{ failing: 0 }]);
  expect(await verdict({ nullable: true, maximum: 4 })).toMatchObject([{ examples: [expect.stringMatching(/five/)] }]);
  expect(await verdict({})).toMatchObject([{ examples: [expect.stringMatching(/empty/)] }]);
  expect(await verdict({ pattern: '(' })).toMatchObject([{ unknown: expect.stringMatching(/unusable/) }]);
});

test("a Kyma's name is refused exactly where the server refuses it, as a name or as a label's value", async () => {
  const world = await World.on();
  await world.sluice(['sync', '--repo', new Repo({ 'a.yaml': configMap('a') }).folder]);
  for (const [name, rule] of [
    ['Shop_EU', /lower-case letters/],
    ['shop.-eu', /starts and ends/],
    ['s'.repeat(64), /64 characters.* 63/],
    [`shop.eu-${'s'.repeat(55)}`, undefined],
  ]) {
    const { findings } = await read({ 'a.yaml': kyma(name, 'regular', []) });
    expect(findings).toMatchObject(rule ? [{ code: 'invalid-object', message: expect.stringMatching(rule) }] : []);
    expect(kubectlTakes(world, kyma(name, 'regular', [], { [LABEL.kymaName]: name }))).toBe(!rule);
  }
});
