import { expect, test } from 'vitest';
import { conditionsFor } from '../../src/api/conditions.ts';
import { FINALIZER } from '../../src/api/names.ts';
import { reportedOn, runningCondition } from '../../src/release/running.ts';
import { kyma, release, template } from '../support/objects.ts';
import { World } from '../support/world.ts';

const catalogue = [
  ...['1.0.0', '1.1.0', '1.2.0'].map((version) => template('keda', version)),
  release('keda', { regular: '1.1.0', fast: '1.2.0' }),
];

async function installed(channel = 'regular') {
  const world = await World.on();
  await world.apply(...catalogue, kyma('shop', channel, ['keda']));
  const agent = await world.agent(['--controllers', 'kyma']);
  await expect.poll(() => world.module('shop', 'keda')).toMatchObject({ state: 'Processing' });
  return { world, agent, manifest: (await world.manifests('shop'))[0] };
}

test.for([
  ['a held downgrade', (world) => world.apply(release('keda', { regular: '1.0.0' })), 'Warning', /stays on 1\.1\.0/],
  ['a deleted release', (world) => world.delete(catalogue[3]), 'Warning', /no ModuleReleaseMeta keda/],
  [
    'a missing channel',
    (world) => world.apply(release('keda', { fast: '1.2.0', edge: '1.2.0' })),
    'Error',
    /its channels are edge, fast/,
  ],
  ['a missing template', (world) => world.delete(catalogue[1]), 'Error', /no ModuleTemplate keda-1\.1\.0/],
  [
    'a beta template',
    (world) => world.patch(catalogue[1], { metadata: { labels: { 'operator.kyma-project.io/beta': 'true' } } }),
    'Error',
    /labelled .*beta=true/,
  ],
])('%s leaves the installed version, in the Manifest and in status', async ([, action, state, message]) => {
  const { world, manifest } = await installed();
  await action(world);
  await expect
    .poll(() => world.module('shop', 'keda'))
    .toMatchObject({ state, version: '1.1.0', message: expect.stringMatching(message) });
  expect(await world.manifests('shop')).toEqual([manifest]);
  const conditions = [
    { type: 'Modules', status: 'False' },
    // No manifest controller runs here.
    { type: 'installed.sluice.dev/keda', reason: 'NotInstalled' },
    { type: 'sluice.dev/moves' },
    { type: 'Ready', status: 'False', observedGeneration: 1 },
  ];
  expect((await world.kyma('shop')).status).toMatchObject({ state, activeChannel: 'regular', conditions });
});

test('a module that was never installed and cannot be resolved is an Error with no version', async () => {
  const { world } = await installed();
  await world.apply(kyma('shop', 'regular', ['keda', 'absent']));
  await expect
    .poll(async () =>
      (await world.kyma('shop')).status.modules.map(({ name, state, version }) => [name, state, version]),
    )
    .toEqual([
      ['absent', 'Error', undefined],
      ['keda', 'Processing', '1.1.0'],
    ]);
});

test('a switch to a lower channel holds, and moves on when that channel overtakes', async () => {
  const { world } = await installed('fast');
  await world.apply(kyma('shop', 'regular', ['keda']));
  await expect.poll(() => world.module('shop', 'keda')).toMatchObject({ state: 'Warning', version: '1.2.0' });
  await world.apply(template('keda', '1.3.0'), release('keda', { regular: '1.3.0' }));
  await expect
    .poll(() => world.module('shop', 'keda'))
    .toMatchObject({ state: 'Processing', version: '1.3.0', channel: 'regular' });
});

test('taking the entry out of the spec uninstalls, even while lookup is broken', async () => {
  const { world } = await installed();
  await world.delete(catalogue[1]);
  await world.apply(kyma('shop', 'regular', []));
  await expect.poll(() => world.manifests('shop')).toEqual([]);
  await expect.poll(async () => (await world.kyma('shop')).status).toMatchObject({ state: 'Ready', modules: [] });
});

test('a Manifest that is edited or deleted by hand is put back, with its record of what may run', async () => {
  const { world, manifest } = await installed();
  await world.patch(manifest, { spec: { remote: false } });
  await expect.poll(async () => (await world.get(manifest)).spec).toEqual(manifest.spec);
  await world.delete(await world.get(manifest));
  await expect.poll(async () => (await world.get(manifest))?.spec).toEqual(manifest.spec);
  const { uid } = (await world.get(manifest)).metadata;
  const conditions = conditionsFor(manifest, [runningCondition([{ version: '1.0.0', images: ['keda:1'] }])], 0);
  await world.patch(manifest, { status: { state: 'Processing', conditions } }, 'status');
  await world.delete(await world.patch(manifest, { metadata: { finalizers: [FINALIZER.uninstall] } }));
  await expect.poll(() => world.get(manifest)).toSatisfy((one) => one?.metadata.uid !== uid && one?.status);
  const successor = await world.get(manifest);
  expect([successor.spec, reportedOn(successor)]).toEqual([manifest.spec, [{ version: '1.0.0', images: ['keda:1'] }]]);
});

test("lifecycle-manager's Kymas and Manifests are left alone", async () => {
  const { world } = await installed();
  const labels = { 'operator.kyma-project.io/kyma-name': 'taken', 'operator.kyma-project.io/module-name': 'keda' };
  const foreign = {
    apiVersion: catalogue[0].apiVersion,
    kind: 'Manifest',
    metadata: { name: 'theirs', labels },
    spec: { remote: true, install: { name: 'raw', source: {} } },
  };
  await world.apply(
    foreign,
    kyma('theirs', 'regular', ['keda'], { 'operator.kyma-project.io/managed-by': 'lifecycle-manager' }),
  );
  await expect.poll(() => world.events('theirs')).toEqual(['Normal LeftAlone']);
  await world.apply(kyma('taken', 'regular', ['keda']));
  await expect
    .poll(() => world.module('taken', 'keda'))
    .toMatchObject({ state: 'Error', message: expect.stringContaining('not made by Sluice') });
  expect(await world.kyma('theirs')).not.toHaveProperty('status');
  expect(await world.manifests('theirs')).toEqual([]);
  await world.delete(kyma('taken', 'regular', []));
  await expect.poll(() => world.kyma('taken')).toBeUndefined();
  expect(await world.manifests('taken')).toMatchObject([{ metadata: { name: 'theirs', generation: 1 } }]);
});

test('the server refuses an entry with both a pin and a channel', async () => {
  const world = await World.on();
  await expect(
    world.apply(kyma('both', 'regular', [{ name: 'keda', version: '1.0.0', channel: 'fast' }])),
  ).rejects.toThrow('at most one of channel, version');
});
