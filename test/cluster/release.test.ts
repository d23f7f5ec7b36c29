import { expect, test } from 'vitest';
import { sluice } from '../support/cli.ts';
import { scratchFolder } from '../support/files.ts';
import { configMap, deployment, kyma } from '../support/objects.ts';
import { Repo } from '../support/repo.ts';
import { World } from '../support/world.ts';

test('from a module-config and its manifest, one release gives a commit that validates and installs', async () => {
  const world = await World.on();
  const [{ namespace }, runtime, repo] = [world, await world.runtime(), await new Repo().serve()];
  const cwd = scratchFolder({
    'operator.yaml': deployment('shop-manager', 'shop:1.4.0', { namespace }),
    'default.yaml': configMap('shop-settings', { size: 'small' }, { namespace }),
    'module-config.yaml': `
      name: example.com/modules/shop
      version: 1.4.0
      manifest: https://example.com/shop/1.4.0/operator.yaml
      defaultCR: default.yaml
      repository: https://example.com/shop
      documentation: https://example.com/shop/docs
      icons: [{ name: logo, link: "https://example.com/shop/logo.svg" }]
      manager: { group: apps, version: v1, kind: Deployment, name: shop-manager, namespace: ${namespace} }
      team: example/shop`,
  });
  const args = 'release --module-config module-config.yaml --manifest operator.yaml --channel regular --commit -o json';
  const { commit } = (await sluice([...args.split(' '), '--repo', repo.folder], { cwd })).json();
  expect((await sluice(['validate', repo.folder])).stdout).toBe('2 objects, no errors.\n');

  await world.agent(['--repo', repo.url, '--interval', '250ms', '--controllers', 'sync,kyma,manifest']);
  await world.giveRuntime('one', runtime.server);
  await world.synced(commit);
  await world.apply(kyma('one', 'regular', ['shop']));
  await expect.poll(() => world.module('one', 'shop')).toMatchObject({ state: 'Ready', version: '1.4.0' });
  expect((await runtime.get(configMap('shop-settings'))).data).toEqual({ size: 'small' });
  expect(await runtime.get(deployment('shop-manager'))).toBeDefined();
  expect(await world.get(deployment('shop-manager'))).toBeUndefined();
});
