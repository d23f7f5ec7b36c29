import { expect, test } from 'vitest';
import { CRD } from '../../src/api/builtin.ts';
import { ownCrds } from '../../src/crd/own.ts';
import { installOwnCrds } from '../../src/records/own-crds.ts';
import { Agent } from '../support/agent.ts';
import { conversionBecomes, convertedWidgets } from '../support/conversions.ts';
import { ApiProxy } from '../support/proxy.ts';
import { Repo } from '../support/repo.ts';
import { privateServer, World } from '../support/world.ts';

test("the maintainer upgrades and restores Sluice's CRDs but nobody else's, and writes none when disabled", async () => {
  const world = await World.on(await privateServer('own-crds'));
  const { cluster } = world;
  const proxy = await ApiProxy.start(world.server);
  const repo = await new Repo({ 'README.md': '' }).serve();
  const flags = ['--repo', repo.url, '--controllers', 'crd', '--webhook-listen', '127.0.0.1:0'];

  const disabled = new Agent([...world.flags(proxy), ...flags, '--disable-crd-maintenance']);
  await expect.poll(() => disabled.logs.find(({ missing }) => missing)?.missing).toContain('gitsyncs.sluice.dev');
  const { port } = disabled.logs.find(({ msg }) => msg === 'listening');
  const readiness = async () => (await fetch(`http://127.0.0.1:${port}/readyz`)).status;
  expect([await readiness(), proxy.requests.filter(({ path }) => path.includes('/gitsyncs/'))]).toEqual([503, []]);
  await installOwnCrds(cluster);
  await expect.poll(readiness).toBe(200);
  expect((await world.gitSync()).spec.url).toBe(repo.url);
  for (const object of convertedWidgets(world.group)) await cluster.apply(object, { fieldManager: 'test' });
  await conversionBecomes(world, `widgets.${world.group}`, { reason: 'NotMaintained' });

  const own = (plural) => structuredClone(ownCrds().find(({ spec }) => spec.names.plural === plural));
  const columns = async (plural) =>
    (await cluster.get({ ...CRD, name: own(plural).metadata.name })).spec.versions[0].additionalPrinterColumns;
  async function install(plural, annotations, fieldManager, description) {
    const crd = own(plural);
    crd.metadata.annotations = annotations;
    delete crd.spec.versions[0].additionalPrinterColumns;
    if (description) crd.spec.versions[0].schema.openAPIV3Schema.description = description;
    await cluster.apply(crd, { fieldManager });
  }
  await install('rollouts', undefined);
  await install('gitsyncs', { 'sluice.dev/revision': '1000' });
  await install('kymas', undefined, 'lifecycle-manager', 'Their own schema.');
  await install('manifests', { 'sluice.dev/owner': 'GitSync/elsewhere/default' });
  await expect
    .poll(() => disabled.passes('crd').filter((name) => name.startsWith('manifests.')).length)
    .toBeGreaterThan(1);
  await disabled.stop();
  expect(proxy.writes.filter((write) => write.includes('customresourcedefinitions'))).toEqual([]);

  const agent = await world.agent(flags);
  expect(await columns('rollouts')).toBeDefined();
  await cluster.patch({ ...CRD, name: 'catalogs.sluice.dev' }, [
    { op: 'remove', path: '/spec/versions/0/additionalPrinterColumns' },
  ]);
  await expect.poll(() => columns('catalogs')).toBeDefined();
  await expect
    .poll(() => agent.passes('crd'))
    .toEqual(expect.arrayContaining(ownCrds().map(({ metadata }) => metadata.name)));
  expect(await Promise.all(['gitsyncs', 'kymas', 'manifests'].map(columns))).toEqual([undefined, undefined, undefined]);
});
