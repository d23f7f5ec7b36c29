import { expect, test } from 'vitest';
import { currentReady } from '../../src/api/conditions.ts';
import { APP } from '../../src/api/kinds.ts';
import { LABEL } from '../../src/api/names.ts';
import { Cascades } from '../../src/kube/cascade.ts';
import { app, inline } from '../support/apps.ts';
import { catalog } from '../support/catalog-files.ts';
import { clusterWithControllers } from '../support/controller-manager.ts';
import { Extensions, extensionOf, job, packageFile } from '../support/extensions.ts';
import { configMap, kyma, release, template } from '../support/objects.ts';
import { Repo } from '../support/repo.ts';
import { standing } from '../support/workloads.ts';
import { World } from '../support/world.ts';

const CONTROLLERS = ['--controllers', 'kyma,manifest,app,extension'];
const LOCAL = { [LABEL.runtime]: 'local' };

/** Each case deploys one ConfigMap of its own name. */
function repoFiles(world, modules, packages) {
  const here = { namespace: world.namespace };
  const planned = (name) => configMap(`${name}-plan`, {}, { annotations: { 'sluice.dev/plan': 'deploy' } });
  const stuck = job('unfinished', 'deploy', ['wait'], { 'sandbox.sluice.dev/stuck': 'true' });
  return Object.fromEntries([
    ['catalog.yaml', catalog()],
    ...modules.flatMap((name) => [
      [
        `${name}.yaml`,
        [template(name, '1.0.0', { link: `repo:payloads/${name}.yaml` }), release(name, { regular: '1.0.0' })],
      ],
      [`payloads/${name}.yaml`, configMap(name, {}, here)],
    ]),
    ...packages.map((name) => [
      `catalog/${name}.yaml`,
      packageFile(name, { '1.0.0': [configMap(name), planned(name), ...(name === 'unfinished' ? [stuck] : [])] }),
    ]),
  ]);
}

test('--cascade=orphan leaves everything, whether or not an agent sees the finalizer, and a plain delete does not', async (context) => {
  const world = await World.on(await clusterWithControllers(context));
  const extensions = await Extensions.in(world);
  const rounds = ['up', 'down', 'plain'];
  const modules = rounds.flatMap((round) => [`kyma${round}`, `manifest${round}`]);
  const packages = [...rounds.map((round) => `extension${round}`), 'unfinished'];
  const apps = rounds.map((round) =>
    app(`app${round}`, inline(configMap(`app${round}`)), { serviceAccountName: 'installer' }),
  );
  const repo = new Repo(repoFiles(world, modules, packages));
  expect(await world.sluice(['sync', '--repo', repo.folder])).toMatchObject({ code: 0 });
  await world.apply(
    ...modules.map((name) => kyma(name, 'regular', [name], LOCAL)),
    ...packages.map((name) => extensionOf(name)),
    ...apps,
  );
  const agent = await world.agent(CONTROLLERS);
  for (const name of modules) await expect.poll(() => world.module(name, name)).toMatchObject({ state: 'Ready' });
  for (const round of rounds) await extensions.becomes(`extension${round}`, { ready: 'True' });
  await extensions.becomes('unfinished', { reason: 'PlanRunning' });
  await expect.poll(() => world.deployed('ConfigMap')).toHaveLength(16);
  const names = (await world.deployed('ConfigMap')).filter((name) => !name.includes('plain'));
  const everything = () => Promise.all(names.map((name) => standing(world, configMap(name))));
  const before = await everything();

  /** Resolves to the objects that it has deleted, once the garbage collector is done with them. */
  async function remove(round, propagationPolicy, ...more) {
    // While its Kyma is frozen, nothing takes the place of a deleted Manifest.
    const owner = `manifest${round}`;
    await world.apply(kyma(owner, 'regular', [owner], { ...LOCAL, [LABEL.frozen]: 'true' }));
    if (round !== 'down') await world.drainKymaQueue(running);
    const objects = [
      kyma(`kyma${round}`, 'regular', []),
      ...(await world.manifests(owner)),
      { ...APP, metadata: { name: `app${round}` } },
      extensionOf(`extension${round}`),
      ...more,
    ];
    for (const object of objects) {
      await world.cluster.send(world.ref(object), { method: 'DELETE', body: { propagationPolicy } });
      await expect.poll(async () => (await world.get(object))?.metadata.finalizers ?? []).not.toContain('orphan');
    }
    await world.apply(kyma(owner, 'regular', [], LOCAL));
    return objects;
  }
  async function expectGone(objects) {
    for (const object of objects) await expect.poll(() => world.get(object)).toBeUndefined();
  }

  const markers = () => world.list(configMap(''), `${LABEL.record}=dependent`);
  let running = agent;
  await expectGone(await remove('up', 'Orphan'));
  // The agent deletes a marker just after its owner has gone.
  await expect.poll(markers).toSatisfy((all) => all.every(({ metadata }) => metadata.ownerReferences?.length));
  await agent.stop();
  const unseen = await remove('down', 'Orphan', extensionOf('unfinished'));
  running = await world.agent(CONTROLLERS);
  await expectGone(unseen);
  await expectGone(await remove('plain', 'Background'));

  await expect.poll(() => world.deployed('ConfigMap')).toEqual(names);
  expect(await everything()).toEqual(before);
  expect(await extensions.jobs('unfinished')).toHaveLength(1);
  for (const round of ['up', 'down']) {
    expect(await standing(world, await extensions.app(`extension${round}`))).toBeDefined();
    expect(currentReady((await world.manifests(`kyma${round}`))[0]).status).toBe('True');
  }
  // One for each Manifest and App that lives on.
  await expect.poll(markers).toHaveLength(4);

  await world.apply(extensionOf('extensiondown'));
  await extensions.becomes('extensiondown', { ready: 'True' });
  await world.delete(extensionOf('extensiondown'));
  await expect
    .poll(() => world.deployed('ConfigMap'))
    .toEqual(names.filter((name) => !name.startsWith('extensiondown')));
});

test('an owner that has been let go is not taken for a plain delete by a pass on a stale cache', async () => {
  const world = await World.on();
  const cascades = new Cascades(world.cluster);
  await world.apply(configMap('owner', {}, { finalizers: ['example.com/uninstall'] }));
  await world.delete(configMap('owner'));
  const cached = await world.get(configMap('owner'));
  expect(await cascades.isOrphaned(cached)).toBe(false);

  await cascades.prepare(cached);
  await world.patch(cached, { metadata: { finalizers: null } });
  await cascades.forget(cached);
  await expect(cascades.isOrphaned(cached)).rejects.toMatchObject({ code: 409 });
});
