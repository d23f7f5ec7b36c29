import { expect, test } from 'vitest';
import { configMap, kyma, release, template, yaml } from '../support/objects.ts';
import { dockerConfig, Registry, tarOf } from '../support/registry.ts';
import { World } from '../support/world.ts';

const ocmComponentName = 'example.com/module/keda';

test('an OCM module is downloaded once for two runtimes, and a corrupted version leaves it running', async (context) => {
  const registry = Object.assign(await Registry.start(context), { auth: 'bearer' });
  const world = await World.on();
  const runtimes = Object.entries({ shop: await world.runtime(0), bank: await world.runtime(1) });
  const holding = (name) => tarOf({ 'all.yaml': yaml(configMap(name, {}, { namespace: world.namespace })) });
  const publish = (version) =>
    world.apply(template('keda', version), release('keda', { regular: version }, { spec: { ocmComponentName } }));
  async function allRunFirstWith(status) {
    for (const [name, runtime] of runtimes) {
      await expect.poll(() => world.module(name, 'keda')).toMatchObject(status);
      expect(await runtime.deployed('ConfigMap')).toEqual(['first']);
    }
  }

  const first = await registry.pushComponent(ocmComponentName, '1.0.0', holding('first'));
  await world.secret('pull', dockerConfig(registry.url, { auth: btoa(`robot:${registry.password}`) }));
  await publish('1.0.0');
  for (const [name, runtime] of runtimes) {
    await world.giveRuntime(name, runtime.server);
    await world.apply(kyma(name, 'regular', ['keda']));
  }
  await world.agent(['--ocm-registry', `${registry.url}/modules`, '--ocm-secret', 'pull']);
  await allRunFirstWith({ version: '1.0.0', state: 'Ready' });
  expect(registry.requestsFor(first)).toHaveLength(1);

  const second = await registry.pushComponent(ocmComponentName, '1.1.0', holding('second'));
  registry.corrupt(second, holding('forged'));
  await publish('1.1.0');
  await allRunFirstWith({ state: 'Error', message: expect.stringContaining(`its digest: expected ${second}`) });
});
