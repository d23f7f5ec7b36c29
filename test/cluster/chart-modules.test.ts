// biome-ignore-all lint/suspicious/noTemplateCurlyInString: a chart's values refer to a Kyma in this way
import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { conditionOf, currentReady } from '../../src/api/conditions.ts';
import { ROLLOUT } from '../../src/api/kinds.ts';
import { STUCK_LABEL } from '../../src/sandbox/workloads.ts';
import { chart, chartVersion, NOTE, packaged, spyOnHelm } from '../support/charts.ts';
import { sluice } from '../support/cli.ts';
import { scratchFolder } from '../support/files.ts';
import { needProgram } from '../support/needs.ts';
import { configMap, crd, deployment, kyma, release, rolloutPolicy, widget, yaml } from '../support/objects.ts';
import { prometheusForFile } from '../support/prometheus.ts';
import { Registry } from '../support/registry.ts';
import { loopbackServer, Repo } from '../support/repo.ts';
import { CANARY, CANARY_WAVE, proxiedRuntime } from '../support/runtimes.ts';
import { creations, plainJob, secret } from '../support/workloads.ts';
import { World } from '../support/world.ts';

const exportErrors = prometheusForFile();

/** Its pods never start where the value `note.size` is `broken`. */
const OPERATOR = yaml(deployment('operator', 'operator:1'))
  .replace(
    'metadata:\n',
    `metadata:\n  {{- if eq .Values.note.size "broken" }}\n  labels: { ${STUCK_LABEL}: "true" }\n  {{- end }}\n`,
  )
  .replace('image:', 'args: [{{ .Values.note | toJson | quote }}]\n          image:');
const TEMPLATES = { 'note.yaml': NOTE, 'operator.yaml': OPERATOR };
const BY_LABELS = [{ values: { note: { cluster: '${kyma.name}', size: '${kyma.labels.size}' } } }];

/** A synced repo, and a runtime for each Kyma, whose labels are given by its name. */
async function stage(files, labels) {
  const world = await World.on();
  const repo = await new Repo(files).serve();
  const start = () =>
    world.agent(['--repo', repo.url, '--interval', '250ms', '--controllers', 'sync,kyma,rollout,manifest']);
  const [agent, runtimes] = [await start(), {}];
  for (const name of Object.keys(labels)) runtimes[name] = await proxiedRuntime(world, name);
  await world.synced(repo.head);
  const label = (name, own, entry = 'keda') => world.apply(kyma(name, 'regular', [entry], own));
  for (const [name, own] of Object.entries(labels)) await label(name, own);
  const notes = () =>
    Promise.all(Object.values(runtimes).map(async (runtime) => (await runtime.get(configMap('note')))?.data));
  const rollout = async () => (await world.list(ROLLOUT))[0]?.status;
  const isReady = async (version) => {
    for (const name of Object.keys(labels))
      await expect.poll(() => world.module(name, 'keda')).toMatchObject({ state: 'Ready', version });
  };
  return { world, repo, agent, start, runtimes, label, notes, rollout, isReady };
}

function released(version) {
  return { 'release.yaml': release('keda', { regular: version }) };
}

test('a chart from the repo, an HTTP repository and a registry rolls out in waves, and back with its old values', async (context) => {
  const registry = await Registry.start(context);
  needProgram(context, 'helm');
  const archive = packaged(chart(TEMPLATES));
  execFileSync('helm', ['push', archive, `oci://${new URL(registry.direct).host}/charts`, '--plain-http'], {
    stdio: 'pipe',
  });
  const { url } = await loopbackServer((_, response) => response.end(readFileSync(archive)));
  const version = (number, link) => ({
    ...chartVersion(number, link, { values: { note: { number } }, overrides: BY_LABELS }),
    ...released(number),
  });
  const { world, repo, notes, rollout, isReady } = await stage(
    { ...chart(TEMPLATES, { folder: 'chart' }), ...version('1.0.0', 'repo:chart') },
    { canary: { ...CANARY, size: 'small' }, prod: { size: 'large' } },
  );
  const expectNotes = (first, second) =>
    expect.poll(notes).toEqual([
      { cluster: 'canary', size: 'small', number: first },
      { cluster: 'prod', size: 'large', number: second },
    ]);
  await expectNotes('1.0.0', '1.0.0');
  await isReady('1.0.0');

  for (const [from, to, link] of [
    ['1.0.0', '1.1.0', `${url}/shop-1.0.0.tgz`],
    ['1.1.0', '1.2.0', `oci://${new URL(registry.url).host}/charts/shop:1.0.0`],
  ]) {
    repo.commit({ ...version(to, link), 'policy.yaml': rolloutPolicy({ waves: [{ ...CANARY_WAVE, soak: '1h' }] }) });
    await expect.poll(rollout).toMatchObject({ version: to, wave: 1, soakUntil: expect.any(String) });
    await expectNotes(to, from);
    await world.sluice(['rollout', 'expedite', 'keda']);
    await expect.poll(rollout).toMatchObject({ phase: 'Completed' });
    await expectNotes(to, to);
  }
  await world.sluice(['rollout', 'abort', 'keda']);
  await expectNotes('1.1.0', '1.1.0');

  const bomb = chart({ 'a.yaml': '{{ env "HOME" }}' }, { folder: 'bomb' });
  repo.commit({ ...bomb, ...version('1.3.0', 'repo:bomb') });
  await expect
    .poll(rollout)
    .toMatchObject({ version: '1.3.0', cause: expect.stringContaining('cannot read the environment') });
  await expectNotes('1.1.0', '1.1.0');
});

test('new labels reach a runtime within maxInFlight, not while paused, and not past values that fail', async (context) => {
  needProgram(context, 'helm');
  const small = { size: 'small' };
  const files = {
    ...chart(TEMPLATES, { folder: 'chart' }),
    ...chartVersion('1.0.0', 'repo:chart', { overrides: BY_LABELS }),
    ...released('1.0.0'),
  };
  const { world, label, notes, rollout, isReady } = await stage(files, { a: small, b: small });
  const sizes = async () => (await notes()).map((note) => note?.size);
  const says = (name, text) => expect.poll(async () => (await world.module(name, 'keda')).message).toContain(text);
  await isReady('1.0.0');

  await world.apply(rolloutPolicy({ maxInFlight: 1, paused: true }));
  await label('a', { size: 'broken' });
  await label('b', { size: 'broken' });
  for (const name of ['a', 'b']) await says(name, 'is paused');
  await world.apply(rolloutPolicy({ maxInFlight: 1 }));
  await expect.poll(sizes).toEqual(['broken', 'small']);
  await says('b', 'leaves no place');
  expect((await rollout()).reapplying).toEqual([{ name: 'a' }]);

  await label('b', { size: 'large' });
  await label('a', { size: 'large' });
  await expect.poll(sizes).toEqual(['large', 'large']);
  await expect.poll(rollout).not.toHaveProperty('reapplying');
  await label('a', {});
  await says('a', 'read the label size, which this Kyma lacks');
  expect(await sizes()).toEqual(['large', 'large']);
});

test('hooks run in order and once, each runtime keeps a password of its own, and a restart writes nothing', async (context) => {
  needProgram(context, 'helm');
  const hook = (name, events, weight) =>
    yaml(plainJob(name, { annotations: { 'helm.sh/hook': events, 'helm.sh/hook-weight': weight } }));
  const templates = {
    ...TEMPLATES,
    'hooks.yaml': [
      hook('a-second', 'pre-install', '2'),
      hook('b-first', 'pre-install', '1'),
      hook('last', 'post-install', '0'),
      hook('upgrade', 'pre-upgrade', '0'),
      hook('test', 'test', '0'),
    ].join('---\n'),
    'secret.yaml': yaml(secret('db', { password: 'X' })).replace('X', '{{ randAlpha 20 }}'),
  };
  const annotate = [{ kind: 'Secret', name: 'db', annotations: { 'sluice.dev/ignore': 'data.password' } }];
  const files = {
    ...chart(templates, { folder: 'chart' }),
    ...chartVersion('1.0.0', 'repo:chart', {
      overrides: [{ annotate }, { selector: { matchLabels: { size: 'large' } }, values: { note: { size: 'large' } } }],
    }),
  };
  const { world, repo, agent, start, runtimes, label, notes, isReady } = await stage(files, { a: {}, b: {} });
  const jobs = await creations(runtimes.a, plainJob('any'));
  repo.commit(released('1.0.0'));
  await isReady('1.0.0');
  const passwords = () =>
    Promise.all([runtimes.a, runtimes.b].map(async (runtime) => (await runtime.get(secret('db'))).data.password));
  const first = await passwords();
  expect([jobs, new Set(first).size]).toEqual([['b-first', 'a-second', 'last'], 2]);

  await agent.stop();
  runtimes.a.proxy.forget();
  const next = await start();
  await expect.poll(() => runtimes.a.proxy.requests.some(({ path }) => path.includes('/deployments'))).toBe(true);
  await label('b', { size: 'large' });
  await expect.poll(async () => (await notes())[1].size).toBe('large');
  await expect.poll(() => next.passes('manifest').length).toBeGreaterThan(2);
  expect([runtimes.a.proxy.writes, await passwords(), jobs.length]).toEqual([[], first, 3]);
  expect(await runtimes.b.uid(plainJob('upgrade'))).toBeDefined();
  expect(currentReady((await world.manifests('a'))[0]).status).toBe('True');
});

test('a release that helm has installed is adopted with no change to its pods', async (context) => {
  needProgram(context, 'helm');
  const world = await World.on();
  const runtime = await world.runtime();
  const [files, { namespace }] = [chart(TEMPLATES), world];
  execFileSync(
    'helm',
    [
      'install',
      'keda',
      scratchFolder(files),
      '--namespace',
      namespace,
      '--kubeconfig',
      runtime.server.kubeconfig,
      '--set=note.size=large',
    ],
    { stdio: 'pipe' },
  );
  const before = await runtime.get(deployment('operator'));
  const settings = { values: { note: { size: 'large' } }, annotations: { 'sluice.dev/namespace': namespace } };
  const repo = await new Repo({
    'shop.tgz': readFileSync(packaged(files)),
    ...chartVersion('1.0.0', 'repo:shop.tgz', settings),
    ...released('1.0.0'),
    'kyma.yaml': kyma('shop', 'regular', ['keda']),
  }).serve();
  await world.giveRuntime('shop', runtime.server);
  await world.agent(['--repo', repo.url]);
  await expect.poll(() => world.module('shop', 'keda')).toMatchObject({ state: 'Ready' });
  const after = await runtime.get(deployment('operator'));
  expect([after.metadata.uid, after.spec]).toEqual([before.metadata.uid, before.spec]);
  expect(after.metadata.annotations).toHaveProperty(['sluice.dev/owner']);
});

test('renders that hang hold no worker, and delay no other module', async (context) => {
  const gate = join(scratchFolder(), 'gate');
  const runs = spyOnHelm(context, `case "$*" in *keda*) until [ -e ${gate} ]; do sleep 0.2; done;; esac`);
  const both = {
    ...chartVersion('1.0.0', 'repo:chart', { overrides: BY_LABELS }),
    ...chartVersion('1.0.0', 'repo:chart', { module: 'other' }),
  };
  const files = {
    ...chart(undefined, { folder: 'chart' }),
    ...both,
    ...released('1.0.0'),
    'other.yaml': release('other', { regular: '1.0.0' }),
  };
  // More than the manifest controller has workers.
  const names = Array.from({ length: 34 }, (_, index) => `k${index}`);
  const { world, agent } = await stage(files, Object.fromEntries(names.map((name) => [name, { size: 'small' }])));
  await expect.poll(() => new Set(agent.passes('manifest')).size).toBe(names.length);
  await proxiedRuntime(world, 'late');
  await world.apply(kyma('late', 'regular', ['other']));
  await expect.poll(() => world.module('late', 'other')).toMatchObject({ state: 'Ready' });
  expect(runs().filter((run) => run.includes('keda')).length).toBeLessThanOrEqual(2);
  writeFileSync(gate, '');
  await expect
    .poll(async () =>
      (await Promise.all(names.slice(0, 3).map((name) => world.module(name, 'keda')))).some(
        ({ state }) => state === 'Ready',
      ),
    )
    .toBe(true);
});

function sized(version, link = 'repo:chart', annotations = {}, spec = {}) {
  return chartVersion(version, link, { values: { note: { version } }, overrides: BY_LABELS, annotations, spec });
}

const FIRST = { ...chart(TEMPLATES, { folder: 'chart' }), ...sized('1.0.0'), ...released('1.0.0') };

test('new values wait until earlier waves are healthy and within bounds, also on a pinned Kyma', async (context) => {
  needProgram(context, 'helm');
  const small = { size: 'small' };
  const { world, label, notes, rollout, isReady } = await stage(FIRST, {
    canary: { ...CANARY, ...small },
    pinned: small,
  });
  const [pin, sizes] = [{ name: 'keda', version: '1.0.0' }, async () => (await notes()).map((note) => note?.size)];
  await isReady('1.0.0');
  await label('pinned', small, pin);
  const prometheus = await exportErrors(context, world, async () => {
    const [canary, pinned] = (await sizes()).map((size) => (size === 'slow' ? 0.25 : 0));
    return { canary, pinned };
  });
  await world.apply(
    rolloutPolicy({ waves: [{ ...CANARY_WAVE, soak: '1500ms' }], checks: [prometheus.check({ max: 0.01 })] }),
  );
  await label('canary', { ...CANARY, size: 'broken' });
  await expect.poll(sizes).toEqual(['broken', 'small']);
  await label('pinned', { size: 'large' }, pin);
  await expect.poll(async () => (await world.module('pinned', 'keda')).message).toContain('leaves no place');
  expect(await sizes()).toEqual(['broken', 'small']);
  await label('canary', { ...CANARY, size: 'slow' });
  await expect
    .poll(async () => conditionOf({ status: await rollout() }, 'Ready').message)
    .toContain('canary: check errors read 0.25');
  expect(await sizes()).toEqual(['slow', 'small']);
  await label('canary', { ...CANARY, size: 'large' });
  await expect.poll(sizes).toEqual(['large', 'large']);
});

test('a version does not carry new values past a canary that fails with them', async (context) => {
  needProgram(context, 'helm');
  const small = { size: 'small' };
  const { world, repo, label, notes, rollout, isReady } = await stage(FIRST, {
    canary: { ...CANARY, ...small },
    shop: small,
  });
  await isReady('1.0.0');
  const waves = [CANARY_WAVE, { percent: 100, approval: true }];
  repo.commit({ ...sized('1.1.0'), ...released('1.1.0'), 'policy.yaml': rolloutPolicy({ waves }) });
  await expect.poll(rollout).toHaveProperty('approvalRequest');
  await label('canary', { ...CANARY, size: 'broken' });
  await label('shop', { size: 'broken' });
  await expect.poll(async () => (await notes())[0].size).toBe('broken');
  expect(await world.sluice(['rollout', 'approve', 'keda', '--wave', '2'])).toMatchObject({ code: 0 });
  await expect
    .poll(async () => conditionOf({ status: await rollout() }, 'Ready').message)
    .toContain('held up by shop (its labels select new values');
  expect((await notes())[1]).toMatchObject({ version: '1.0.0', size: 'small' });
  await label('shop', { size: 'large' });
  await label('canary', { ...CANARY, size: 'large' });
  await expect.poll(async () => (await notes())[1]).toMatchObject({ version: '1.1.0', size: 'large' });
});

test('a rollback returns to the values that ran, not to those that labels have selected since', async (context) => {
  needProgram(context, 'helm');
  const { world, repo, label, notes, isReady } = await stage(FIRST, { a: { ...CANARY, size: 'small' } });
  await isReady('1.0.0');
  repo.commit({ ...sized('1.1.0'), ...released('1.1.0'), 'policy.yaml': rolloutPolicy({ maxInFlight: 1 }) });
  await isReady('1.1.0');
  await world.sluice(['rollout', 'pause', 'keda']);
  await label('a', { ...CANARY, size: 'broken' });
  await expect.poll(async () => (await world.module('a', 'keda')).message).toContain('is paused');
  await world.sluice(['rollout', 'abort', 'keda']);
  await expect.poll(notes).toMatchObject([{ version: '1.0.0', size: 'small' }]);
});

test('a later wave does not get other bytes than the canary did', async (context) => {
  needProgram(context, 'helm');
  let archive = readFileSync(packaged(chart(TEMPLATES)));
  const { url } = await loopbackServer((_, response) => response.end(archive));
  const labels = { canary: { ...CANARY, size: 'small' }, prod: { size: 'large' } };
  const { world, repo, agent, start, notes, rollout, isReady } = await stage(FIRST, labels);
  await isReady('1.0.0');
  const policy = rolloutPolicy({ waves: [{ ...CANARY_WAVE, soak: '1h' }] });
  repo.commit({ ...sized('1.1.0', `${url}/shop.tgz`), ...released('1.1.0'), 'policy.yaml': policy });
  await expect.poll(rollout).toMatchObject({ version: '1.1.0', soakUntil: expect.any(String) });
  await agent.stop();
  archive = readFileSync(packaged(chart({ ...TEMPLATES, 'new.yaml': yaml(configMap('unreviewed')) })));
  await world.sluice(['rollout', 'expedite', 'keda']);
  await start();
  await expect.poll(async () => currentReady((await world.manifests('prod'))[0])?.reason).toBe('ContentChanged');
  expect((await notes())[1].version).toBe('1.0.0');
});

test('a pin to a version in another namespace is refused on the runtime, and in the preview', async (context) => {
  needProgram(context, 'helm');
  const files = { ...FIRST, ...sized('2.0.0', 'repo:chart', { 'sluice.dev/namespace': 'elsewhere' }) };
  const { world, label, notes, isReady } = await stage(files, { a: { size: 'small' } });
  await isReady('1.0.0');
  const pin = { name: 'keda', version: '2.0.0' };
  const preview = new Repo({ ...files, 'kyma.yaml': kyma('a', 'regular', ['keda'], { size: 'small' }) });
  preview.write({ 'kyma.yaml': kyma('a', 'regular', [pin], { size: 'small' }) });
  expect((await sluice(['diff', 'HEAD', '--repo', preview.folder, '-o', 'json'])).json().impact).toMatchObject([
    { outcome: 'broken', reason: expect.stringContaining('to elsewhere') },
  ]);
  await label('a', { size: 'small' }, pin);
  await expect.poll(async () => currentReady((await world.manifests('a'))[0])?.reason).toBe('NamespaceChanged');
  expect(await notes()).toMatchObject([{ version: '1.0.0' }]);
});

test('a module whose removal waits gets neither republished content nor another namespace', async (context) => {
  needProgram(context, 'helm');
  const group = 'removal-waits.example.com';
  const templates = { ...TEMPLATES, 'crd.yaml': yaml(crd(group)) };
  let archive = readFileSync(packaged(chart(TEMPLATES)));
  const { url } = await loopbackServer((_, response) => response.end(archive));
  const spec = { associatedResources: [{ group, version: 'v1', kind: 'Widget' }] };
  const files = {
    ...chart(templates, { folder: 'chart' }),
    ...sized('1.0.0', 'repo:chart', {}, spec),
    ...sized('1.1.0', `${url}/shop.tgz`, {}, spec),
    ...sized('2.0.0', 'repo:chart', { 'sluice.dev/namespace': 'elsewhere' }, spec),
  };
  const small = { size: 'small' };
  const { world, agent, start, runtimes, label, notes, isReady } = await stage(files, { going: small });
  await world.apply(release('keda', { regular: '1.0.0' }));
  await isReady('1.0.0');
  await runtimes.going.apply(widget(group, 'mine'));
  await world.apply(kyma('going', 'regular', [], small));
  await proxiedRuntime(world, 'first');
  await label('first', small, { name: 'keda', version: '1.1.0' });
  await expect.poll(() => world.module('first', 'keda')).toMatchObject({ state: 'Ready' });
  await agent.stop();
  archive = readFileSync(packaged(chart(templates)));
  await start();
  for (const [version, reason] of [
    ['1.1.0', 'ContentChanged'],
    ['2.0.0', 'NamespaceChanged'],
  ]) {
    await world.apply(release('keda', { regular: version }));
    await expect.poll(async () => conditionOf((await world.manifests('going'))[0], 'Installed')?.reason).toBe(reason);
    expect(await notes()).toMatchObject([{ version: '1.0.0' }]);
  }
});
