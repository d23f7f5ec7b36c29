import { expect, test } from 'vitest';
import { channelTemplate, kyma, release, template } from '../support/objects.ts';
import { World } from '../support/world.ts';

async function fleet(...catalogue) {
  const world = await World.on();
  const kymas = [
    kyma('regular', 'regular', ['keda']),
    kyma('by-entry', 'fast', [{ name: 'keda', channel: 'regular' }]),
    kyma('fast', 'fast', ['keda']),
    kyma('unoffered', 'nightly', ['keda']),
    kyma('pinned', 'regular', [{ name: 'keda', version: '1.0.0' }]),
    kyma('other-module', 'regular', ['istio']),
  ];
  await world.apply(...catalogue, ...kymas);
  const agent = await world.agent(['--controllers', 'kyma']);
  await expect.poll(() => new Set(agent.passes('kyma')).size).toBe(kymas.length);
  let probes = 0;
  /** Who the action wakes. A release and a template made after it show when the agent has seen it. */
  async function wokenBy(action) {
    await world.drainKymaQueue(agent);
    const seen = agent.passes('kyma').length;
    await action();
    const version = `1.0.${++probes}`;
    await world.apply(
      template('probe', version),
      release('probe', { regular: version }),
      kyma('probe', 'regular', ['probe']),
    );
    await expect.poll(() => world.module('probe', 'probe')).toMatchObject({ version });
    await world.drainKymaQueue(agent);
    return [...new Set(agent.passes('kyma').slice(seen))].filter((name) => !/^(marker|probe)/.test(name)).sort();
  }
  return { world, agent, wokenBy };
}

const templates = ['1.0.0', '1.1.0', '1.2.0'].map((version) => template('keda', version));
const current = release('keda', { regular: '1.0.0', fast: '1.2.0' });

test('a channel change wakes its followers, and neither another channel nor a pin', async () => {
  const { world, wokenBy } = await fleet(...templates, current);
  expect(await wokenBy(() => world.apply(release('keda', { regular: '1.1.0', fast: '1.2.0' })))).toEqual([
    'by-entry',
    'regular',
  ]);
  expect(await world.module('by-entry', 'keda')).toMatchObject({ version: '1.1.0', channel: 'regular' });
  expect(await world.module('pinned', 'keda')).toMatchObject({ version: '1.0.0' });
  expect(await wokenBy(() => world.apply(release('keda', { fast: '1.2.0', regular: '1.1.0' })))).toEqual([]);
  expect(await wokenBy(() => world.apply(release('keda', { regular: '1.1.0', nightly: '1.2.0' })))).toEqual([
    'fast',
    'unoffered',
  ]);
});

test('creating or deleting a release wakes all who follow the module, also in Error', async () => {
  const { world, wokenBy } = await fleet(...templates);
  const followers = ['by-entry', 'fast', 'regular', 'unoffered'];
  expect(await world.module('regular', 'keda')).toMatchObject({
    state: 'Error',
    message: 'there is no ModuleReleaseMeta keda',
  });
  expect(await wokenBy(() => world.apply(current))).toEqual(followers);
  expect(await world.module('regular', 'keda')).toMatchObject({ version: '1.0.0', state: 'Processing' });
  expect(await wokenBy(() => world.delete(current))).toEqual(followers);
  expect(await world.module('regular', 'keda')).toMatchObject({ version: '1.0.0', state: 'Warning' });
  expect(await world.events('regular')).toEqual([
    'Normal Installing',
    'Normal Recovered',
    'Warning ReleaseMissing',
    'Warning ReleaseMissing',
  ]);
});

test('a template with spec.channel drives the followers of that channel', async () => {
  const { world, wokenBy } = await fleet(
    channelTemplate('keda', 'regular', '1.0.0'),
    channelTemplate('keda', 'fast', '1.2.0'),
  );
  expect(await wokenBy(() => world.apply(channelTemplate('keda', 'regular', '1.1.0')))).toEqual([
    'by-entry',
    'regular',
  ]);
  expect(await world.module('regular', 'keda')).toMatchObject({ version: '1.1.0' });
});

test('any other template wakes only those who resolve to it, or wait for it', async () => {
  const { world, wokenBy } = await fleet(templates[2], current);
  expect(await wokenBy(() => world.apply(templates[1]))).toEqual([]);
  expect(await wokenBy(() => world.apply(templates[0]))).toEqual(['by-entry', 'pinned', 'regular']);
  expect(await world.module('pinned', 'keda')).toMatchObject({ version: '1.0.0' });
});

test('a mandatory version wakes everyone who has not pinned that module', async () => {
  const mandatory = (version) => release('keda', undefined, { spec: { mandatory: { version } } });
  const { world, wokenBy } = await fleet(...templates, mandatory('1.0.0'));
  expect(await wokenBy(() => world.apply(mandatory('1.1.0')))).toEqual([
    'by-entry',
    'fast',
    'other-module',
    'regular',
    'unoffered',
  ]);
  expect(await world.module('other-module', 'keda')).toMatchObject({ version: '1.1.0', channel: 'mandatory' });
});

test('our own writes wake nobody, and the metric counts the passes', async () => {
  const { world, agent } = await fleet(...templates, current);
  await world.drainKymaQueue(agent);
  expect(agent.passes('kyma')).toHaveLength(7);
  expect(await (await fetch(`${agent.url}/metrics`)).text()).toContain('sluice_reconciles_total{controller="kyma"} 7');
});
