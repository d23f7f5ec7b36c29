import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { CONFIG_MAP } from '../../src/api/builtin.ts';
import { failed, fine } from '../../src/api/conditions.ts';
import { KYMA, MANIFEST, RELEASE, ROLLOUT, ROLLOUT_POLICY, TEMPLATE } from '../../src/api/kinds.ts';
import { catalogueOf } from '../../src/release/catalogue.ts';
import { installedVersionOf } from '../../src/release/installed.ts';
import { installedBy, kymaNameOf, moduleNameOf } from '../../src/release/manifest.ts';
import { progressOf, WINDOWS_CONFIG_MAPS, windowsIn } from '../../src/release/pacing.ts';
import { resolveModules } from '../../src/release/resolve.ts';
import { policyFor } from '../../src/release/waves.ts';
import { scratchFolder } from '../support/files.ts';
import { ARGS, standInForManifests } from '../support/fleet.ts';
import { configMap, crd, kyma, namespace, release, template, widget } from '../support/objects.ts';
import { ApiProxy } from '../support/proxy.ts';
import { Repo } from '../support/repo.ts';
import { BAD_VERSION, observedImpact, pacedScenario, predictedImpact, scenario } from '../support/scenarios.ts';
import { World } from '../support/world.ts';

const isKyma = ({ kind }) => kind === 'Kyma';
const idOf = ({ kind, metadata }) => `${kind}/${metadata.name}`;

/** Whether the controllers have nothing left to do: whoever still waits does so for a window, a pause or a stop. */
async function isSettled(world) {
  const kinds = [KYMA, MANIFEST, ROLLOUT, ROLLOUT_POLICY, RELEASE, TEMPLATE, CONFIG_MAP];
  const [kymas, manifests, rollouts, policies, releases, templates, maps] = await Promise.all(
    kinds.map((kind) => world.list(kind)),
  );
  const pacing = {
    now: Date.now(),
    policy: (module, channel) => policyFor(policies, module, channel),
    rollout: (module, channel) => rollouts.find(({ spec }) => spec.module === module && spec.channel === channel),
    windows: () => windowsIn(maps.find(({ metadata }) => metadata.name === WINDOWS_CONFIG_MAPS[0])),
  };
  const decisions = kymas.flatMap((subject) => {
    const own = manifests.filter((manifest) => kymaNameOf(manifest) === subject.metadata.name);
    const installed = new Map(own.map((manifest) => [moduleNameOf(manifest), installedBy(manifest)]));
    return resolveModules(subject, installed, catalogueOf(releases, templates), pacing).map((decision) => {
      const status = subject.status?.modules.find(({ name }) => name === decision.module);
      return { ...decision, status, installed: status && installedVersionOf(subject, status) };
    });
  });
  function isAtRest(module, channel) {
    const rollout = pacing.rollout(module, channel);
    const phase = rollout && progressOf(rollout)?.phase;
    const isBlocked = decisions.some((one) => one.module === module && one.reason === 'Window');
    return phase && phase !== 'RollingBack' && (phase !== 'Progressing' || isBlocked);
  }
  function isDone({ action, module, channel, version, wanted, reason, status, installed }) {
    if (action === 'set') return installed === version && status.state !== 'Processing';
    if (action !== 'wait') return action === 'hold' && status !== undefined;
    const [rollout, policy] = [pacing.rollout(module, channel), pacing.policy(module, channel)];
    const isDue =
      rollout?.spec.version !== wanted || (progressOf(rollout)?.phase === 'Completed' && !policy?.spec.paused);
    return status !== undefined && (reason === 'Window' || !isDue);
  }
  return decisions.every(isDone) && rollouts.every(({ spec }) => isAtRest(spec.module, spec.channel));
}

/** Goes from one state to the next while no agent runs, as one commit would, and lets a new agent settle it. */
async function settle(world, from, to) {
  const known = new Set(from.map((object) => JSON.stringify(object)));
  await world.apply(...to.filter((object) => !known.has(JSON.stringify(object))));
  for (const object of from) if (!to.some((kept) => idOf(kept) === idOf(object))) await world.delete(object);
  const agent = await world.agent(ARGS);
  await expect.poll(() => new Set(agent.passes('kyma')).size).toBe(to.filter(isKyma).length);
  await expect.poll(() => isSettled(world), { interval: 200 }).toBe(true);
  await agent.stop();
  return world.list(KYMA);
}

/** Previews the last of three states from an export, and then lets the real controllers carry it out. */
async function previewAndApply([earlier, base, head]) {
  const world = await World.on();
  standInForManifests(world).verdict = (version) =>
    version === BAD_VERSION
      ? failed('Installed', 'WorkloadFailed', 'it crashes')
      : fine('Installed', 'Ready', 'running');
  await settle(world, [], earlier);
  const before = await settle(world, earlier, base);
  const repo = new Repo({ 'all.yaml': base });
  repo.write({ 'all.yaml': head });
  const fleet = join(scratchFolder({ 'fleet.json': (await world.sluice(['fleet', 'export'])).stdout }), 'fleet.json');
  const { impact } = (await world.sluice(['diff', '--repo', repo.folder, '--fleet', fleet, '-o', 'json'])).json();
  expect(impact.length).toBeGreaterThan(0);
  const after = await settle(world, base, head);
  return { impact, observed: observedImpact(before, after), after };
}

const samples = (arbitrary, seed, numRuns) => fc.sample(arbitrary, { seed, numRuns }).map((states) => ({ states }));

test.for(samples(scenario(10), 11, 2))(
  'the impact of a random commit is what the real controllers then do (%#)',
  async ({ states }) => {
    const { impact, observed } = await previewAndApply(states);
    expect(predictedImpact(impact)).toEqual(observed);
  },
);

test.for(samples(pacedScenario(12), 1, 2))(
  'under policies, freezes, windows and stopped Rollouts too, exactly those move whom the preview names (%#)',
  async ({ states }) => {
    const { impact, observed, after } = await previewAndApply(states);
    const statusOf = ({ name, module }) =>
      after.find(({ metadata }) => metadata.name === name).status.modules.find((one) => one.name === module);
    const staying = impact.filter(({ outcome }) => /waiting|held|broken/.test(outcome));
    // A new Kyma that starts on the last good version goes on with its wave, unless it is left waiting.
    const moving = impact
      .filter((entry) => !staying.includes(entry))
      .map((entry) => {
        const [, unproven] = /since (\S+) is not proven/.exec(entry.reason) ?? [];
        return unproven && !statusOf(entry).message ? { ...entry, to: unproven } : entry;
      });
    expect(predictedImpact(moving)).toEqual(observed.filter((line) => !/ (held|broken)$/.test(line)));
    expect(staying.filter((entry) => !statusOf(entry).message)).toEqual([]);
  },
);

const sized = (group, size) => crd(group, { type: 'object', properties: { size, name: { type: 'string' } } });
const keda = (version, annotations) => ({
  'keda.yaml': [
    ...['1.0.0', '1.1.0'].map((one) => template('keda', one, { link: `https://127.0.0.1:1/${one}` })),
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
  expect(findings.filter(({ severity, code }) => severity !== 'info' && code !== 'unknown-field')).toMatchObject([
    { severity: 'error', code: 'crd-constraint-tightened', file: 'crd.yaml' },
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
