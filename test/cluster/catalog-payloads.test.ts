import { expect, test } from 'vitest';
import { SECRET } from '../../src/api/builtin.ts';
import { catalog, extension, packageDocuments } from '../support/catalog-files.ts';
import { configMap } from '../support/objects.ts';
import { syncing } from '../support/syncing.ts';

test("a Catalog that stays keeps its payloads and its bundles', and an Extension's delete is held", async () => {
  const { world, repo } = await syncing((world) => ({
    'all.yaml': [catalog('repo:catalog', world.namespace), extension('a')],
    'catalog/db.yaml': packageDocuments(['1.0.0', '2.0.0'], (version) => ({ image: `repo:b/${version}` })),
    'b/1.0.0/a.yaml': [configMap('one')],
    'b/2.0.0/a.yaml': [configMap('two')],
  }));
  const stored = async () => (await world.list(SECRET)).filter(({ type }) => type === 'sluice.dev/payload').length;
  expect(await stored()).toBe(3);
  expect((await world.sluice(['fleet', 'export'])).json()).toMatchObject({
    catalogs: expect.arrayContaining([world.namespace]),
    items: expect.arrayContaining([expect.objectContaining({ kind: 'Extension' })]),
  });
  await world.synced(repo.commit({ 'b/2.0.0/a.yaml': [configMap('edited')] }));
  expect(await stored()).toBe(3);
  await world.synced(repo.commit({ 'all.yaml': '', catalog: null, b: null }));
  expect(await world.syncReady()).toMatchObject({ reason: 'PruneHeld' });
  expect(await stored()).toBe(3);
  await world.synced(repo.commit({ 'x.yaml': [configMap('x')], 'all.yaml': [extension('a')] }));
  await expect.poll(stored).toBe(0);
  await world.synced(repo.commit({ 'all.yaml': '' }));
  expect((await world.syncReady()).message).toMatch(/uninstalls its operator/);
});
