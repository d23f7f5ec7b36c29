// biome-ignore-all lint/suspicious/noTemplateCurlyInString: a chart's values refer to a Kyma in this way
import { expect, test } from 'vitest';
import { systemClock } from '../../src/base/clock.ts';
import { contentsInCluster } from '../../src/modules/access.ts';
import { DEFAULT_HOSTS } from '../../src/net/hosts.ts';
import { payloadSecrets } from '../../src/records/payloads.ts';
import { catalogueOf } from '../../src/release/catalogue.ts';
import { desiredManifest } from '../../src/release/manifest.ts';
import { resolveModules } from '../../src/release/resolve.ts';
import { chart, chartVersion, spyOnHelm } from '../support/charts.ts';
import { read } from '../support/files.ts';
import { kyma, release } from '../support/objects.ts';
import { World } from '../support/world.ts';

/** Gives the content that the manifest controller would install for a Kyma. */
async function contentsFor(overrides) {
  const world = await World.on();
  const { declared, objects } = await read({
    ...chart(undefined, { folder: 'chart' }),
    ...chartVersion('1.0.0', 'repo:chart', { overrides }),
  });
  await world.apply(
    ...[...declared.objects.values()][0].payloads.flatMap((payload) => payloadSecrets(payload, world.namespace)),
  );
  const catalogue = catalogueOf([release('keda', { regular: '1.0.0' })], objects);
  const contents = contentsInCluster({ ...world, clock: systemClock, hosts: DEFAULT_HOSTS });
  return async (name, labels) => {
    const object = kyma(name, 'regular', ['keda'], labels);
    return (await contents.of(desiredManifest(object, resolveModules(object, new Map(), catalogue)[0]))).objects[0]
      .object.data;
  };
}

test('1,000 Kymas with three sets of values cost three renders, each made twice', async (context) => {
  const runs = spyOnHelm(context);
  const contentOf = await contentsFor([
    { values: { note: { size: '${kyma.labels.size}' } } },
    { selector: { matchLabels: { zone: '1' } } },
  ]);
  const sizes = Array.from({ length: 1000 }, (_, index) => ['s', 'm', 'l'][index % 3]);
  const notes = await Promise.all(
    sizes.map((size, index) => contentOf(`k${index}`, { size, zone: String(index % 7) })),
  );
  expect([notes.map(({ size }) => size), runs().length]).toEqual([sizes, 6]);
});

test('a label stays text, whatever it holds', async (context) => {
  spyOnHelm(context);
  const contentOf = await contentsFor([{ values: { note: { size: '<${kyma.labels.size}> ${HOME} $${kyma.name}' } } }]);
  for (const size of ['"a": \'b\'\nc: d', '{{ fail "run" }}', '${kyma.name} $&', 'true'])
    expect(await contentOf('shop', { size })).toEqual({ size: `<${size}> \${HOME} \${kyma.name}` });
});
