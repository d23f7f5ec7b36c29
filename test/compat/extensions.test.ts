import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, inject, test } from 'vitest';
import { parse } from 'yaml';
import { CRD } from '../../src/api/builtin.ts';
import { catalog } from '../support/catalog-files.ts';
import { Extensions, extensionOf, packageFile } from '../support/extensions.ts';
import { needShared } from '../support/needs.ts';
import { configMap } from '../support/objects.ts';
import { Repo } from '../support/repo.ts';
import { privateServer, World } from '../support/world.ts';

async function install(server, files, args) {
  const world = await World.on(server);
  const agent = await world.agent(['--controllers', 'sync,extension,app', ...args]);
  const repo = await new Repo({
    'catalog.yaml': catalog('repo:catalog', world.namespace, { priority: 5 }),
    ...files,
  }).serve();
  await world.follow(repo, { interval: '1h' });
  await world.synced(repo.head);
  return { world, agent, extensions: await Extensions.in(world) };
}

test('the published trustee catalog installs at 0.2.0 and walks to 0.4.2, and a bundle over 1 MB deploys', async (context) => {
  const argocd = needShared(context, 'upstream/bundles/input/argocd-operator.v0.6.0/manifests');
  const manifests = readdirSync(argocd).map((name) => [
    `argocd/manifests/${name}`,
    readFileSync(join(argocd, name), 'utf8'),
  ]);
  expect(manifests.reduce((bytes, [, text]) => bytes + text.length, 0)).toBeGreaterThan(2 ** 20);
  const { world, extensions } = await install(
    inject('servers')[1],
    {
      'catalog/trustee.json': readFileSync(needShared(context, 'upstream/catalogs/trustee/catalog.json'), 'utf8'),
      'catalog/argocd.yaml': packageFile('argocd', { '0.6.0': 'repo:argocd' }),
      ...Object.fromEntries(manifests),
    },
    [],
  );
  const name = 'trustee-operator';
  await world.apply(extensionOf(name, { version: '0.2.0' }), extensionOf('argocd'));
  await extensions.becomes(name, { ready: 'True', installed: '0.2.0' });

  await extensions.edit(name, { spec: { source: { package: { version: '0.4.2' } } } });
  await extensions.becomes(name, { ready: 'True', installed: '0.4.2' });
  expect(await extensions.runs(name)).toEqual(
    ['deploy 0.2.0', 'upgrade 0.3.0', 'upgrade 0.4.0', 'upgrade 0.4.1', 'upgrade 0.4.2'].map(
      (run) => `${run} Succeeded`,
    ),
  );

  await extensions.becomes('argocd', { ready: 'True', installed: '0.6.0' });
  expect(await world.cluster.getMetadata({ ...CRD, name: 'applicationsets.argoproj.io' })).toBeDefined();
});

test("with upstream's App CRD installed late, the App appears, and only a current status is believed", async (context) => {
  const upstream = (file) => parse(readFileSync(needShared(context, `upstream/app-crds/${file}`), 'utf8'));
  const crds = ['kappctrl.k14s.io_apps.yaml', 'olm.operatorframework.io_extensions.yaml'].map(upstream);
  // Other tests install Sluice's own App CRD on the shared servers.
  const server = await privateServer('without-apps');
  await (await World.on(server)).cluster.apply(crds[1], { fieldManager: 'test' });
  const bundles = { '1.0.0': [configMap('one')], '2.0.0': [configMap('two')] };
  const { world, extensions } = await install(server, { 'catalog/ext.yaml': packageFile('ext', bundles) }, [
    '--app-deployer',
    'external',
  ]);
  await world.apply(extensionOf('ext', { version: '1.0.0' }));
  await extensions.becomes('ext', { ready: 'False', reason: 'AppAPIMissing', resolved: '1.0.0', Installed: 'False' });

  // The App is applied with strict field validation, so that it exists shows that it is valid.
  await world.cluster.apply(crds[0], { fieldManager: 'test' });
  await extensions.becomes('ext', { ready: 'Unknown', reason: 'AppPending' });
  async function say(type, usefulErrorMessage = null, lag = 0) {
    const app = await extensions.app('ext');
    const status = {
      observedGeneration: app.metadata.generation - lag,
      usefulErrorMessage,
      conditions: [{ type, status: 'True', message: 'exit status 1' }],
    };
    await world.patch(app, { status }, 'status');
  }
  /** Returns after a pass that has seen the App as it is now. */
  async function afterAPass() {
    const { skipCRDUpgradeSafetyCheck } = (await extensions.get('ext')).spec;
    await extensions.edit('ext', { spec: { skipCRDUpgradeSafetyCheck: !skipCRDUpgradeSafetyCheck } });
    await extensions.becomes('ext', { ready: expect.any(String) });
    return extensions.view('ext');
  }
  await say('Reconciling');
  await extensions.becomes('ext', { ready: 'Unknown', reason: 'Deploying', Progressing: 'True', installed: undefined });
  await say('ReconcileFailed', 'kapp: Error: no rights');
  await extensions.becomes('ext', {
    ready: 'False',
    reason: 'AppFailed',
    message: 'ext 1.0.0: kapp: Error: no rights',
  });
  await say('Reconciling', 'kapp: Error: no rights');
  expect(await afterAPass()).toMatchObject({ ready: 'False', reason: 'AppFailed' });
  await say('ReconcileSucceeded');
  await extensions.becomes('ext', { ready: 'True', installed: '1.0.0' });
  await say('Reconciling');
  expect(await afterAPass()).toMatchObject({ ready: 'True', Progressing: 'False' });

  await say('ReconcileSucceeded');
  await extensions.edit('ext', { spec: { source: { package: { version: '2.0.0' } } } });
  await extensions.becomes('ext', { reason: 'AppPending', resolved: '2.0.0', installed: '1.0.0' });
  await say('ReconcileSucceeded', null, 1);
  expect(await afterAPass()).toMatchObject({ ready: 'Unknown', installed: '1.0.0', Installed: 'True' });
  // kapp-controller observes a paused App's generation, and leaves its old success standing.
  await extensions.edit('ext', { spec: { paused: true } });
  await extensions.becomes('ext', { reason: 'Paused' });
  await say('ReconcileSucceeded');
  expect(await afterAPass()).toMatchObject({ installed: '1.0.0' });
  await extensions.edit('ext', { spec: { paused: false } });
  await extensions.becomes('ext', { reason: 'AppPending' });
  await say('ReconcileSucceeded');
  await extensions.becomes('ext', { ready: 'True', installed: '2.0.0' });
  expect(await world.deployed('ConfigMap')).toEqual([]);
  await say('ReconcileFailed');
  await extensions.edit('ext', { spec: { paused: true } });
  await extensions.becomes('ext', { ready: 'Unknown', reason: 'Paused' });

  const app = await world.patch(await extensions.app('ext'), {
    metadata: { finalizers: ['finalizers.kapp-ctrl.k14s.io/delete'] },
  });
  await world.delete(extensionOf('ext'));
  await extensions.becomes('ext', { ready: 'Unknown', reason: 'Deleting' });
  await say('DeleteFailed', 'kapp: Error: timed out');
  await extensions.becomes('ext', { ready: 'False', reason: 'DeleteFailed', message: 'kapp: Error: timed out' });
  await say('Deleting');
  await world.patch(app, { metadata: { finalizers: null } });
  await expect.poll(() => extensions.get('ext')).toBeUndefined();
});
