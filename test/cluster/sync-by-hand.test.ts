import { expect, test } from 'vitest';
import { GIT_SYNC } from '../../src/api/kinds.ts';
import { Inventory } from '../../src/deploy/inventory.ts';
import { STUCK_LABEL } from '../../src/sandbox/workloads.ts';
import { ownerOf } from '../../src/sync/syncer.ts';
import { app } from '../support/apps.ts';
import { catalog, packageDocuments } from '../support/catalog-files.ts';
import { scratchFolder } from '../support/files.ts';
import { claim, job } from '../support/histories.ts';
import { configMap, crd, kyma, maps, release, template, widget } from '../support/objects.ts';
import { ApiProxy, refuse } from '../support/proxy.ts';
import { Repo } from '../support/repo.ts';
import { syncing, without } from '../support/syncing.ts';
import { World } from '../support/world.ts';

async function byHand(files) {
  const world = await (await World.on()).reserved();
  const repo = await new Repo(typeof files === 'function' ? files(world) : files).serve();
  return { world, repo, sync: (...flags) => world.sluice(['sync', '--repo', repo.folder, ...flags]) };
}

const refusal = (pattern) => ({ code: 2, stderr: expect.stringMatching(pattern) });

test('sync writes nothing under suspend or Detect, unless it is told to override them', async () => {
  const { world, repo, sync } = await byHand(maps('a'));
  await world.follow(repo, { suspend: true, suspendReason: 'incident 7' });
  expect(await sync()).toMatchObject(refusal(/suspended \(incident 7\).*--override/));
  await world.follow(repo, { mode: 'Detect' });
  expect(await sync()).toMatchObject(refusal(/Detect mode.*--override/));
  expect(await world.deployed('ConfigMap')).toEqual([]);
  expect(await sync('--override')).toMatchObject({ code: 0 });
  expect(await world.deployed('ConfigMap')).toEqual(['a']);
});

test('deleting an App is held, and the approval does not work a second time', async () => {
  const shop = app('shop', { inline: { paths: {} } });
  const { world, repo, sync } = await byHand({ ...maps('a'), 'app.yaml': shop });
  await sync();
  repo.commit(without('app'));
  const { holdId, objects } = (await sync('-o', 'json')).json();
  expect(objects).toMatchObject([{ action: 'held', kind: 'App', message: 'deleting an App deletes its objects' }]);
  expect([(await sync('--approve', holdId)).code, await world.get(shop)]).toEqual([0, undefined]);

  repo.commit({ 'app.yaml': shop });
  await sync();
  repo.commit(without('app'));
  expect(await sync('--approve', holdId)).toMatchObject(refusal(/1 delete held/));
  expect(await world.get(shop)).toBeDefined();
});

test('a second folder or repository under one name deletes nothing of the first, nor the first of the second', async () => {
  const folder = (name) => ({ [`${name}/all.yaml`]: [configMap('shared'), configMap(name)] });
  const { world, repo, sync } = await byHand({ ...folder('shop'), ...folder('blog') });
  const steps = async (run) => (await run).json().objects.map(({ action, name }) => `${action} ${name}`);
  const at = (path, ...flags) => sync('--path', path, '-o', 'json', ...flags);
  await at('shop');
  expect(await steps(at('blog', '--dry-run'))).toEqual(['created blog', 'held shop']);
  expect(await steps(at('blog'))).toEqual(['created blog', 'held shop']);
  expect(await steps(at('blog'))).toEqual(['held shop']);
  const { holdId, objects } = (await at('shop')).json();
  expect(objects).toMatchObject([{ action: 'held', name: 'blog', message: expect.stringContaining('--name') }]);
  expect(await steps(at('shop', '--approve', holdId))).toEqual(['deleted blog']);

  repo.commit({ 'shop/all.yaml': [configMap('shared'), configMap('cart')] });
  expect(await steps(at('./shop/'))).toEqual(['created cart', 'deleted shop']);
  repo.commit({ 'shop/all.yaml': [configMap('shared'), configMap('cart'), configMap('old')] });
  await at('shop');
  repo.commit({ 'shop/all.yaml': [configMap('shared'), configMap('cart')] });
  const checkout = scratchFolder();
  repo.git('clone', repo.folder, checkout);
  expect(await steps(world.sluice(['sync', '--repo', checkout, '--path', 'shop', '-o', 'json']))).toEqual([
    'deleted old',
  ]);
  const other = new Repo(folder('shop'));
  const fromOther = world.sluice(['sync', '--repo', other.folder, '--path', 'shop', '-o', 'json']);
  expect(await steps(fromOther)).toEqual(['held cart', 'created shop']);
});

test('a folder is known by its commits: a copy deletes, and a stranger does not, in a preview or for a GitSync', async () => {
  const { world, repo, sync } = await byHand(maps('shared', 'a', 'b'));
  const run = async (folder, ...flags) =>
    (await world.sluice(['sync', '--repo', folder, '-o', 'json', ...flags]))
      .json()
      .objects.map(({ action, name }) => `${action} ${name}`);
  await sync();
  repo.commit(without('a'));
  const copy = scratchFolder();
  repo.git('clone', '--origin', 'upstream', repo.folder, copy);
  expect(await run(copy)).toEqual(['deleted a']);

  const other = new Repo(maps('shared'));
  const preview = await world.sluice(['diff', 'HEAD', '--repo', other.folder, '--cluster']);
  expect(preview.stdout).toContain('another repository or path');
  await world.follow(repo);
  await run(repo.url);
  expect(await run(other.folder, '--dry-run')).toEqual(['held b']);
  repo.commit(without('b'));
  expect(await run(repo.folder)).toEqual(['deleted b']);
});

test('a commit that turns prune off in its own GitSync does not delete what it drops', async () => {
  const own = (spec) => ({
    'sync.yaml': { ...GIT_SYNC, metadata: { name: 'default' }, spec: { url: 'http://127.0.0.1:1/self', ...spec } },
  });
  const { world, repo, sync } = await byHand({ ...maps('a', 'b'), ...own({}) });
  await sync();
  repo.commit({ ...without('a'), ...own({ prune: false }) });
  expect([(await sync()).code, await world.deployed('ConfigMap')]).toEqual([0, ['a', 'b']]);
});

test('--wait goes on until a finalizer has let go, and tells of every pass', async () => {
  const { world, repo, sync } = await byHand(({ group }) => ({
    ...maps('a'),
    'old.yaml': [crd(group), widget(group, 'slow')],
  }));
  await sync();
  const slow = widget(world.group, 'slow');
  await world.patch(slow, { metadata: { finalizers: ['example.com/cleanup'] } });
  repo.commit(without('old'));
  expect(await sync('--wait', '300ms')).toMatchObject(refusal(/still waits after 300ms/));
  repo.commit(maps('b'));
  const waiting = sync('--wait', '1m');
  await expect.poll(() => world.deployed('ConfigMap')).toContain('b');
  await world.patch(slow, { metadata: { finalizers: null } });
  expect(await waiting).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/created +ConfigMap \w+\/b\ndeleted +CustomResourceDefinition/),
  });
});

test('--retry-hooks runs a failed hook once more, and neither the agent nor sync takes that for a request', async () => {
  const hook = job('migrate', 'migrate:1', {
    labels: { [STUCK_LABEL]: 'true' },
    annotations: { 'helm.sh/hook': 'pre-install' },
  });
  const { world, repo, sync } = await byHand({ ...maps('a'), 'hook.yaml': hook });
  async function fail() {
    const conditions = ['FailureTarget', 'Failed'].map((type) => ({
      type,
      status: 'True',
      reason: 'BackoffLimitExceeded',
    }));
    await world.patch(hook, { status: { startTime: new Date().toISOString(), failed: 1, conditions } }, 'status');
    return world.uid(hook);
  }
  const request = (value) =>
    world.patch(
      { ...GIT_SYNC, metadata: { name: 'default' } },
      { metadata: { annotations: { 'sluice.dev/requested-at': value } } },
    );
  await world.follow(repo);
  await request('first');
  await sync();
  const first = await fail();
  expect(await sync()).toMatchObject(refusal(/has failed.*--retry-hooks/));
  await sync('--retry-hooks');
  const second = await fail();
  expect(second).not.toBe(first);
  expect(await sync()).toMatchObject(refusal(/has failed/));

  await world.agent(['--controllers', 'sync']);
  await world.becomes({ reason: 'ApplyFailed', message: expect.stringContaining('sluice.dev/requested-at') });
  expect(await world.uid(hook)).toBe(second);
  await request('second');
  await world.becomes({ reason: 'RunningHooks' });
  const third = await fail();
  await world.becomes({ reason: 'ApplyFailed' });
  expect(await sync()).toMatchObject(refusal(/has failed/));
  expect([third === second, await world.uid(hook)]).toEqual([false, third]);
});

const linked = {
  ...maps('a', 'b'),
  'template.yaml': template('keda', '1.0.0', { link: 'repo:keda/' }),
  'keda/all.yaml': configMap('for-runtimes'),
};

test('a payload that loses its template never lands, edited or moved, in this commit or a later one', async () => {
  const { world, repo, sync } = await byHand(linked);
  await sync();
  const unlinked = { code: 2, stdout: expect.stringContaining('payload-unlinked') };
  repo.commit({ 'template.yaml': null, 'keda/all.yaml': configMap('for-runtimes', { edited: 'yes' }) });
  expect(await sync()).toMatchObject(unlinked);
  repo.commit({ keda: null, 'attic.yaml': configMap('for-runtimes') });
  expect(await sync()).toMatchObject(unlinked);
  repo.commit(without('attic'));
  expect([(await sync()).code, await world.deployed('ConfigMap')]).toEqual([0, ['a', 'b']]);
});

test('an inventory with no record of payloads knows them by the links of its templates and catalogs', async () => {
  const { world, repo, sync } = await byHand(({ namespace }) => ({
    ...linked,
    'catalog.yaml': catalog('repo:catalog', namespace),
    'catalog/all.yaml': packageDocuments(['1.0.0'], () => ({ image: 'repo:bundle' }), namespace),
    'bundle/all.yaml': configMap('bundled'),
  }));
  await sync();
  const inventory = new Inventory(world.cluster, world.namespace, ownerOf(world.namespace, 'default'));
  await inventory.load();
  inventory.setRecord({ ...inventory.record, payloadPaths: undefined });
  await inventory.save();
  repo.commit({
    ...without('template', 'catalog'),
    catalog: null,
    'keda/all.yaml': configMap('for-runtimes', { edited: 'yes' }),
    'bundle/all.yaml': configMap('bundled', { edited: 'yes' }),
  });
  await world.agent(['--controllers', 'sync']);
  await world.follow(repo);
  await world.becomes({
    reason: 'InvalidCommit',
    message: expect.stringMatching(/bundle\/all.yaml:1: no template.*keda\/all.yaml:1: no template/),
  });
  expect(await world.deployed('ConfigMap')).toEqual(['a', 'b']);
});

test('sync says so when it may not look at the fleet, and judges by the channels alone', async () => {
  const { world, repo } = await byHand({
    'keda.yaml': [template('keda', '1.0.0'), release('keda', { regular: '1.0.0' })],
  });
  const proxy = await ApiProxy.start(world.server);
  proxy.intercept = ({ path }, response) => path.endsWith('/manifests') && refuse(response, 403, 'forbidden');
  const { code, json } = await world.sluice(['sync', '--repo', repo.folder, '-o', 'json'], proxy);
  expect([code, json().findings]).toMatchObject([0, [{ severity: 'warning', code: 'not-checked' }]]);
});

test('approve releases a held adoption, and after a restart with Git down the status says that drift stays', async () => {
  const { world, repo, agent } = await syncing({ ...maps('a'), 'claim.yaml': claim('data') });
  const shop = (url) => configMap('shop', { url }, { namespace: world.namespace });
  await world.cluster.apply(shop('shop.example'), { fieldManager: 'kustomize-controller' });
  repo.commit({ ...without('claim'), 'shop.yaml': shop(`shop.\${DOMAIN}`) });
  await world.becomes({ reason: 'PruneHeld' });
  expect(await world.sluice(['approve'])).toMatchObject({
    code: 0,
    stderr: expect.stringContaining('1 delete and 1 adoption'),
  });
  expect(await world.deployed('ConfigMap')).toEqual(['a', 'shop']);

  await agent.stop();
  repo.intercept = (_, response) => response.writeHead(503).end();
  await world.agent(['--controllers', 'sync']);
  await world.becomes({ reason: 'FetchFailed', message: expect.stringContaining('drift is not being repaired') });
});

test('a Kyma that is added or changed along with a raised channel is written before the release', async () => {
  const keda = (regular) => [template('keda', '1.0.0'), template('keda', '1.1.0'), release('keda', { regular })];
  const { world, repo, sync } = await byHand({ 'all.yaml': [...keda('1.0.0'), kyma('shop', 'regular', ['keda'])] });
  await sync();
  repo.commit({ 'all.yaml': [...keda('1.1.0'), kyma('shop', 'regular', []), kyma('canary', 'regular', ['keda'])] });
  const proxy = await ApiProxy.start(world.server);
  await world.sluice(['sync', '--repo', repo.folder], proxy);
  const kinds = proxy.writes.filter((write) => write.includes('kyma-project')).map((write) => write.split('/').at(-2));
  expect(kinds).toEqual(['kymas', 'kymas', 'modulereleasemetas']);
});
