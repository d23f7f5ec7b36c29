import { randomBytes } from 'node:crypto';
import { expect, test } from 'vitest';
import { Inventory } from '../../src/deploy/inventory.ts';
import { sluice } from '../support/cli.ts';
import { configMap, crd, kyma, largeCatalogue, maps, release, template, widget } from '../support/objects.ts';
import { ApiProxy } from '../support/proxy.ts';
import { Repo } from '../support/repo.ts';
import { World } from '../support/world.ts';

test('sync applies in order, then prunes, and a second run writes nothing', async () => {
  const world = await World.on();
  const proxy = await ApiProxy.start(world.server);
  const role = { apiVersion: 'rbac.authorization.k8s.io/v1', kind: 'Role', metadata: { name: 'reader' } };
  const all = [
    widget(world.group, 'one'),
    release('keda', { regular: '1.0.0' }),
    template('keda', '1.0.0'),
    role,
    crd(world.group),
  ];
  const repo = await new Repo({ 'all.yaml': all, ...maps('kept') }).serve();
  const sync = () => world.sluice(['sync', '--repo', repo.url], proxy);
  const kinds = () =>
    proxy.writes
      .filter((write) => !/configmaps/.test(write))
      .map((write) => `${write.split(' ')[0]} ${write.split('/').at(-2)}`);
  const order = ['customresourcedefinitions', 'roles', 'moduletemplates', 'modulereleasemetas', 'widgets'];
  expect(await sync()).toMatchObject({ code: 0, stdout: expect.stringContaining('is applied: 6 objects, 6 changes') });
  expect(proxy.writes[0]).toMatch(/^POST .*configmaps$/);
  expect(kinds()).toEqual(order.map((kind) => `PATCH ${kind}`));
  expect(await world.gitSync()).toBeUndefined();

  proxy.forget();
  expect(await sync()).toMatchObject({ code: 0 });
  expect(proxy.writes).toEqual([]);

  repo.commit({ 'all.yaml': null });
  expect(await sync()).toMatchObject({ code: 0 });
  expect(kinds()).toEqual(order.toReversed().map((kind) => `DELETE ${kind}`));
  expect(await world.deployed('ConfigMap')).toEqual(['kept']);
});

test('in a repo of 1,000 objects, an idle pass writes nothing, and a one-line commit reads one blob and writes one object', async () => {
  const world = await World.on();
  const proxy = await ApiProxy.start(world.server);
  const repo = await new Repo(largeCatalogue(100)).serve();
  const args = ['--repo', repo.url, '--interval', '250ms'];
  const agent = await world.agent(args, proxy);
  await world.synced(repo.head);
  expect((await world.gitSync()).status.counts.declared).toBe(1000);

  proxy.forget();
  repo.requests.length = 0;
  await agent.afterMorePasses('sync', 3);
  // Catalogs have no namespace, so this agent also serves those of other tests.
  expect(proxy.writes.filter((write) => !write.includes('/catalogs/'))).toEqual([]);
  expect(repo.requests.filter((request) => request.startsWith('POST'))).toEqual([]);

  await world.synced(repo.commit({ 'modc/release.yaml': release('modc', { regular: '1.1.0', fast: '1.8.0' }) }));
  await agent.afterMorePasses('sync', 2);
  expect(proxy.writes.filter((write) => write.includes('operator.kyma-project.io'))).toEqual([
    expect.stringMatching(/^PATCH .*\/modulereleasemetas\/modc$/),
  ]);
  expect(agent.logs.filter(({ msg }) => msg === 'synced').map(({ filesRead }) => filesRead)).toEqual([1000, 1]);
});

test('a restart on a converged fleet writes nothing, to the control plane or a runtime', async () => {
  const world = await World.on();
  const [proxy, runtime] = [await ApiProxy.start(world.server), await ApiProxy.start((await world.runtime()).server)];
  const catalogue = [
    template('keda', '1.0.0', { link: 'repo:payload.yaml' }),
    release('keda', { regular: '1.0.0' }),
    kyma('shop', 'regular', ['keda']),
  ];
  const repo = await new Repo({
    'all.yaml': catalogue,
    'payload.yaml': configMap('module', {}, { namespace: world.namespace }),
  }).serve();
  const args = ['--repo', repo.url, '--interval', '250ms'];
  await world.giveRuntime('shop', runtime);
  const first = await world.agent(args, proxy);
  await expect.poll(() => world.module('shop', 'keda')).toMatchObject({ state: 'Ready' });
  await first.afterMorePasses('sync', 2);
  await first.stop();

  proxy.forget();
  runtime.forget();
  const second = await world.agent(args, proxy);
  await second.afterMorePasses('sync', 3);
  await expect.poll(() => second.passes('kyma').length && second.passes('manifest').length).toBeTruthy();
  expect([...proxy.writes, ...runtime.writes]).toEqual([]);
});

test('a commit with broken YAML, a schema violation or a missing template is refused whole, with file and line', async () => {
  const world = await World.on();
  const repo = await new Repo(maps('a', 'b')).serve();
  const good = repo.head;
  await world.agent(['--repo', repo.url, '--interval', '250ms']);
  await world.synced(good);
  const place = 'bad.yaml:9';
  for (const [text, message, more] of [
    ['kind: ConfigMap\nmetadata:\n  name: a\n data: {}\n', 'bad.yaml:4', { 'a.yaml': null, ...maps('c') }],
    [release('keda', { regular: 'v1.0.0' }), place],
    [release('keda', { regular: '1.0.0' }), place],
  ]) {
    repo.commit({ ...more, 'bad.yaml': text });
    await expect
      .poll(async () => (await world.gitSync()).status)
      .toMatchObject({ appliedRevision: good, attemptedRevision: repo.head });
    await world.becomes({ status: 'False', reason: 'InvalidCommit', message: expect.stringContaining(message) });
  }
  const manual = await world.sluice(['sync', '--repo', repo.url]);
  expect(manual.code).toBe(2);
  expect(manual.stdout.match(/^error.*/gm)).toEqual([expect.stringContaining(place)]);
  expect(await world.deployed('ConfigMap')).toEqual(['a', 'b']);

  await world.synced(repo.commit({ 'bad.yaml': null }));
  expect(await world.deployed('ConfigMap')).toEqual(['b', 'c']);
  expect((await world.gitSync()).status.conditions.map(({ status }) => status)).not.toContain('False');
  await expect
    .poll(() => world.events('default'))
    .toEqual(['Normal Recovered', ...Array(3).fill('Warning InvalidCommit')]);
});

test('an unreachable repo, a wrong ref or a wrong path changes nothing, and says so in one line', async () => {
  const world = await World.on();
  const repo = await new Repo(maps('a')).serve();
  await world.sluice(['sync', '--repo', repo.url]);
  const withPassword = repo.url.replace('//', '//user:hunter2@');
  for (const [args, message] of [
    [['--repo', `${withPassword}-typo`], /^sluice: cannot fetch http:\/\/127.* \(there is no such repository/],
    [['--repo', 'http://user:a/hunter2@127.0.0.1:1/config'], /not valid/],
    [['--repo', 'http://127.0.0.1:1/config'], /^sluice: cannot fetch .*ECONNREFUSED/],
    [['--repo', repo.url, '--ref', 'mian'], /no branch or tag "mian"/],
    [['--repo', repo.url, '--ref', 'f'.repeat(40)], /cannot fetch/],
    [['--repo', repo.url, '--path', 'typo'], /nothing was changed/],
    [['--repo', `${repo.root}/absent`], /cannot fetch .*absent/],
  ]) {
    const { code, stderr } = await world.sluice(['sync', ...args]);
    expect({ code, lines: stderr.trim().split('\n') }).toEqual({ code: 2, lines: [expect.stringMatching(message)] });
    expect(stderr).not.toContain('hunter2');
  }
  expect(await world.deployed('ConfigMap')).toEqual(['a']);
});

test('an inventory of a later format stops the sync, which changes nothing', async () => {
  const world = await World.on();
  const inventory = new Inventory(world.cluster, world.namespace, `GitSync/${world.namespace}/default`);
  await world.apply(configMap(inventory.name, { format: '2' }));
  const { code, stderr } = await world.sluice(['sync', '--repo', new Repo({ 'a.yaml': configMap('a') }).folder]);
  expect([code, stderr, await world.deployed('ConfigMap')]).toEqual([
    2,
    expect.stringContaining('needs a newer Sluice'),
    [],
  ]);
});

test('with no kubeconfig, sync and run say so in one line', async () => {
  for (const command of ['sync', 'run']) {
    expect(await sluice([command, '--repo', '.'])).toMatchObject({
      code: 2,
      stderr: 'sluice: no kubeconfig found: pass --kubeconfig, or set KUBECONFIG\n',
    });
  }
});

test('when the server rejects an object, those that do not need it go on, and nothing is pruned', async () => {
  const world = await World.on();
  const repo = new Repo(maps('a', 'b'));
  await world.sluice(['sync', '--repo', repo.folder]);
  const rejected = template('keda', '1.0.0', { metadata: { labels: { 'not a key': 'x' } } });
  repo.commit({ 'a.yaml': null, ...maps('c'), 'keda.yaml': [release('keda', { regular: '1.0.0' }), rejected] });
  const { code, stdout, stderr } = await world.sluice(['sync', '--repo', repo.folder]);
  expect(code).toBe(2);
  expect(stderr).toMatch(/ModuleTemplate \w+\/keda-1\.0\.0 \(keda\.yaml:11\)/);
  expect(stdout).toMatch(/skipped +ModuleReleaseMeta \w+\/keda: it needs ModuleTemplate/);
  expect(await world.get(release('keda', {}))).toBeUndefined();
  expect(await world.deployed('ConfigMap')).toEqual(['a', 'b', 'c']);
});

test('an emptied repo deletes nothing until that very set is approved', async () => {
  const world = await World.on();
  const repo = new Repo({ ...maps('a', 'b'), 'README.md': '' });
  const sync = (...args) => world.sluice(['sync', '--repo', repo.folder, ...args]);
  await sync();
  repo.commit({ 'a.yaml': null, 'b.yaml': null });
  const held = await sync('-o', 'json');
  expect(held.code).toBe(2);
  expect(await sync('--approve', 'another')).toMatchObject({ code: 2 });
  expect(await world.deployed('ConfigMap')).toEqual(['a', 'b']);
  expect(await sync('--approve', held.json().holdId)).toMatchObject({ code: 0 });
  expect(await world.deployed('ConfigMap')).toEqual([]);
});

test('--ref takes a branch, an annotated tag or a commit', async () => {
  const world = await World.on();
  const repo = await new Repo({ 'a.yaml': configMap('a', { at: 'commit' }) }).serve();
  const first = repo.head;
  repo.commit({ 'a.yaml': configMap('a', { at: 'tag' }) });
  repo.git('tag', '--annotate', '--message', 'release', 'v1');
  repo.commit({ 'a.yaml': configMap('a', { at: 'branch' }) });
  for (const source of [repo.url, repo.folder]) {
    for (const [ref, at] of [
      [first, 'commit'],
      ['v1', 'tag'],
      ['main', 'branch'],
    ]) {
      expect(await world.sluice(['sync', '--repo', source, '--ref', ref])).toMatchObject({ code: 0 });
      expect((await world.get(configMap('a'))).data).toEqual({ at });
    }
  }
});

test('a change to a CRD and an object that uses the new field apply in one pass', async () => {
  const world = await World.on();
  const schema = (...names) =>
    crd(
      world.group,
      { type: 'object', properties: Object.fromEntries(names.map((name) => [name, { type: 'string' }])) },
      'Cluster',
    );
  const repo = new Repo({ 'all.yaml': [schema('a'), widget(world.group, 'one', { a: 'x' }, { namespace: 'stray' })] });
  await world.sluice(['sync', '--repo', repo.folder]);
  repo.commit({ 'all.yaml': [schema('a', 'b'), widget(world.group, 'one', { b: 'y' })] });
  expect(await world.sluice(['sync', '--repo', repo.folder])).toMatchObject({ code: 0 });
  expect((await world.get(widget(world.group, 'one'))).spec).toEqual({ b: 'y' });
});

test('an inventory too large for one ConfigMap reads back whole, and leaves no chunk behind', async () => {
  const world = await World.on();
  const open = async () => {
    const inventory = new Inventory(world.cluster, world.namespace, 'GitSync/test/large');
    await inventory.load();
    return inventory;
  };
  const written = await open();
  for (let index = 0; index < 20_000; index++) {
    const name = randomBytes(40).toString('hex');
    written.set(`ConfigMap//${name}`, {
      ref: { apiVersion: 'v1', kind: 'ConfigMap', name },
      fields: randomBytes(6).toString('hex'),
    });
  }
  await written.save();
  expect((await world.list(configMap(''))).length).toBeGreaterThan(1);
  const read = await open();
  expect(JSON.stringify([...read.entries])).toBe(JSON.stringify([...written.entries]));
  for (const id of [...read.entries.keys()]) read.remove(id);
  await read.save();
  expect(await world.list(configMap(''))).toHaveLength(1);
  written.setRecord('stale');
  await expect(written.save()).rejects.toMatchObject({ code: 409 });
});
