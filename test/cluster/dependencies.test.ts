import { expect, test } from 'vitest';
import { conditionOf } from '../../src/api/conditions.ts';
import { moduleNameOf } from '../../src/release/manifest.ts';
import { STUCK_LABEL } from '../../src/sandbox/workloads.ts';
import { configMap, deployment, kyma, release, template, yaml } from '../support/objects.ts';
import { CANARY, CANARY_WAVE, RealFleet } from '../support/runtimes.ts';

test('a dependent waits with no place or deadline, keeps its dependency in range and in place, and leaves first', async () => {
  const fleet = await RealFleet.of(['canary']);
  const [{ world }, runtime] = [fleet, fleet.runtimes.canary];
  const enable = (...modules) => world.apply(kyma('canary', 'regular', modules, CANARY));
  const mesh = (labels) => deployment('mesh', 'mesh', { labels });
  async function offerIstio(version, labels) {
    await fleet.publish(version, { module: 'istio', objects: [configMap('istio', { version }), mesh(labels)] });
    await world.apply(release('istio', { regular: version }));
  }
  fleet.downloads['/next'] = yaml(configMap('note', { version: '1.1.0' }));
  const annotations = { 'requires.sluice.dev/istio': '>=1.0.0, <2.0.0' };
  await world.apply(template('keda', '1.1.0', { link: `${fleet.url}/next`, metadata: { annotations } }));
  await offerIstio('1.0.0', { [STUCK_LABEL]: 'true' });
  await world.apply(
    {
      apiVersion: 'sluice.dev/v1alpha1',
      kind: 'RolloutPolicy',
      metadata: { name: 'keda' },
      spec: { modules: ['keda'], waves: [CANARY_WAVE], progressDeadline: '1m' },
    },
    release('keda', { regular: '1.1.0' }),
  );
  await fleet.expectModule('canary', {
    state: 'Error',
    version: '1.0.0',
    message: expect.stringContaining('lacks: enable istio'),
  });
  expect(await world.manifests('canary')).toHaveLength(1);

  await enable('keda', 'istio');
  await fleet.reaches({
    phase: 'Progressing',
    admitted: [],
    message: expect.stringContaining('waits for istio to be Ready'),
  });
  fleet.agent.clock.advance(5 * 60_000);
  const { stdout } = await world.sluice(['explain', 'kyma/canary', '--module', 'keda']);
  expect(stdout).toMatch(/dependencies +keda 1.1.0 waits for istio[\s\S]*--module istio/);
  await offerIstio('1.1.0');
  await fleet.reaches({ phase: 'Completed', counts: { done: 1, failed: 0 } });
  await fleet.expectRunning({ canary: '1.1.0' });

  await offerIstio('2.0.0');
  await fleet.expectModule(
    'canary',
    { state: 'Warning', message: expect.stringContaining('which excludes 2.0.0') },
    'istio',
  );
  // The Manifest remembers the range.
  await world.delete(template('keda', '1.1.0'));
  await enable('keda');
  await fleet.expectModule(
    'canary',
    { version: '1.1.0', message: expect.stringContaining('stays until keda is removed') },
    'istio',
  );

  await runtime.patch(configMap('note'), { metadata: { finalizers: ['example.com/slow'] } });
  await world.delete(await world.kyma('canary'));
  const istio = async () => (await world.manifests('canary')).find((one) => moduleNameOf(one) === 'istio');
  await expect.poll(async () => conditionOf(await istio(), 'Removable')?.reason).toBe('Required');
  await fleet.agent.afterMorePasses('manifest', 4);
  expect(await fleet.running('istio')).toEqual({ canary: '1.1.0' });
  await runtime.patch(configMap('note'), { metadata: { finalizers: null } });
  await expect.poll(() => world.kyma('canary')).toBeUndefined();
  expect(await runtime.get(mesh())).toBeUndefined();
});
