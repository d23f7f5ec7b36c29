import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { KYMA } from '../../src/api/kinds.ts';
import { scratchFolder } from '../support/files.ts';
import { configMap, crd, kyma, namespace, release, template, widget } from '../support/objects.ts';
import { ApiProxy } from '../support/proxy.ts';
import { Repo } from '../support/repo.ts';
import { observedImpact, predictedImpact, scenario } from '../support/scenarios.ts';
import { World } from '../support/world.ts';

const isKyma = ({ kind }) => kind === 'Kyma';
const idOf = ({ kind, metadata }) => `${kind}/${metadata.name}`;

/** Goes from one state to the next while no agent runs, as one commit would, and lets a new agent settle it. */
async function settle(world, from, to) {
  await world.apply(...to);
  for (const object of from) if (!to.some((kept) => idOf(kept) === idOf(object))) await world.delete(object);
  const agent = await world.agent(['--controllers', 'kyma']);
  await expect.poll(() => new Set(agent.passes('kyma')).size).toBe(to.filter(isKyma).length);
  await expect
    .poll(async () => (await world.list(KYMA)).flatMap(({ status }) => status.modules.map(({ state }) => state)))
    .not.toContain('Deleting');
  await agent.stop();
  return world.list(KYMA);
}

test.for(fc.sample(scenario(10), { seed: 11, numRuns: 2 }).map((states) => ({ states })))(
  'the impact of a random commit is what the real controller then does (%#)',
  async ({ states: [earlier, base, head] }) => {
    const world = await World.on();
    await settle(world, [], earlier);
    const before = await settle(world, earlier, base);
    const repo = new Repo({ 'all.yaml': base });
    repo.write({ 'all.yaml': head });
    const fleet = join(scratchFolder({ 'fleet.json': (await world.sluice(['fleet', 'export'])).stdout }), 'fleet.json');
    const { impact } = (await world.sluice(['diff', '--repo', repo.folder, '--fleet', fleet, '-o', 'json'])).json();
    expect(impact.length).toBeGreaterThan(0);
    expect(predictedImpact(impact)).toEqual(observedImpact(before, await settle(world, base, head)));
  },
);

const sized = (group, size) => crd(group, { type: 'object', properties: { size, name: { type: 'string' } } });
const keda = (version, annotations) => ({
  'keda.yaml': [
    template('keda', '1.0.0'),
    template('keda', '1.1.0'),
    release('keda', { regular: version }, { metadata: { annotations } }),
  ],
});

test('--cluster adds the fleet, a dry run that copes with what the change creates, and the stored objects', async () => {
  const world = await World.on();
  const proxy = await ApiProxy.start(world.server);
  const repo = new Repo({ ...keda('1.0.0'), 'crd.yaml': sized(world.group, { type: 'integer' }) });
  await world.sluice(['sync', '--repo', repo.folder]);
  await world.apply(
    kyma('shop', 'regular', ['keda']),
    widget(world.group, 'small', { size: 1 }),
    widget(world.group, 'large', { size: 99 }),
  );
  const fresh = `new-${world.namespace}`;
  const created = [
    namespace(fresh),
    configMap('inside', {}, { namespace: fresh }),
    crd(`new.${world.group}`),
    widget(`new.${world.group}`, 'first'),
  ];
  repo.write({
    ...keda('1.1.0'),
    'crd.yaml': sized(world.group, { type: 'integer', maximum: 10 }),
    'new.yaml': created,
    'typo.yaml': { ...configMap('typo'), dta: {} },
  });
  const { findings, impact } = (
    await world.sluice(['diff', '--repo', repo.folder, '--cluster', '-o', 'json'], proxy)
  ).json();
  expect(impact).toMatchObject([{ name: 'shop', outcome: 'upgrade' }]);
  expect(findings).toMatchObject([
    { code: 'crd-constraint-tightened', file: 'crd.yaml' },
    { code: 'rejected-by-server', file: 'typo.yaml', message: expect.stringContaining('dta') },
    { code: 'crd-stored-objects', message: expect.stringMatching(/1 stored object: Widget \w+\/large /) },
  ]);
  expect(proxy.writes).toEqual([]);
});

test('sync refuses what the preview calls an error, judged against what it last applied', async () => {
  const world = await World.on();
  const repo = new Repo({ ...keda('1.1.0'), 'crd.yaml': sized(world.group, { type: 'integer' }) });
  const sync = async () => {
    const { code, json } = await world.sluice(['sync', '--repo', repo.folder, '-o', 'json']);
    return [code, ...json().findings.map(({ severity, code }) => `${severity} ${code}`)];
  };
  const version = async () => (await world.get(release('keda'))).spec.channels[0].version;
  expect(await sync()).toEqual([0]);
  await world.apply(release('keda', { regular: '9.0.0' }));
  expect([await sync(), await version()]).toEqual([[0], '1.1.0']);

  // History is rewritten, so only the cluster knows that this is a step down.
  repo.write({ ...keda('1.0.0'), 'crd.yaml': sized(world.group, { type: 'string' }) });
  repo.git('commit', '--quiet', '--all', '--amend', '--no-edit');
  expect([await sync(), await version()]).toEqual([[2, 'error crd-type-changed', 'error channel-downgrade'], '1.1.0']);
  repo.commit({
    ...keda('1.0.0', { 'sluice.dev/allow-downgrade': 'regular=1.1.0->1.0.0' }),
    'crd.yaml': sized(world.group, { type: 'integer' }),
  });
  expect([await sync(), await version()]).toEqual([[0, 'warning channel-downgrade'], '1.0.0']);
});

test('with no record, sync compares with the live object', async () => {
  const world = await World.on();
  await world.apply(release('keda', { regular: '1.1.0' }));
  const { code, stdout } = await world.sluice(['sync', '--repo', new Repo(keda('1.0.0')).folder]);
  expect({ code, stdout }).toEqual({ code: 2, stdout: expect.stringContaining('channel-downgrade') });
});
