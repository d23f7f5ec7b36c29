import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { afterAll, describe, expect, inject, test } from 'vitest';
import { conditionOf } from '../../src/api/conditions.ts';
import { RELEASE, TEMPLATE } from '../../src/api/kinds.ts';
import { withNamespace } from '../../src/api/object.ts';
import { awaitEstablished } from '../../src/deploy/crds.ts';
import { managementProblems } from '../../src/explain/management.ts';
import { parseYaml } from '../../src/files/yaml/parse.ts';
import { installOwnCrds } from '../../src/records/own-crds.ts';
import { writeKubeconfig } from '../../src/sandbox/api-server.ts';
import { STUCK_LABEL } from '../../src/sandbox/workloads.ts';
import { AS_PROCESS } from '../support/agent.ts';
import { scratchFolder } from '../support/files.ts';
import { kubectlAt, MANIFESTS } from '../support/install.ts';
import {
  APPLIER,
  applyStatus,
  imagesOf,
  Landscape,
  OP,
  RUNTIME_KYMA,
  SKIP,
  smallModule,
  UpstreamClusters,
} from '../support/lifecycle-manager.ts';
import { needShared } from '../support/needs.ts';
import { configMap, crd, deployment, kyma, namespace, release, rolloutPolicy, template } from '../support/objects.ts';
import { ApiProxy, refuse } from '../support/proxy.ts';
import { Repo } from '../support/repo.ts';
import { eventMessages, gone, present, secret } from '../support/workloads.ts';
import { World } from '../support/world.ts';

const clusters = new UpstreamClusters();
afterAll(() => clusters.stop());

const SELF_SERVICE = { 'sluice.dev/self-service': 'true' };
const KEDA = ['keda', '1.0.0'];
const labelsOf = async (world, name) => (await world.kyma(name)).metadata.labels;
const relabel = async (world, name, labels) => world.patch(await world.kyma(name), { metadata: { labels } });
const namesOf = (objects) => objects.map(({ metadata }) => metadata.name);
const imageOn = async (runtime, name) => (await runtime.get(deployment(name)))?.spec.template.spec.containers[0].image;

async function withKeda(context, namespace) {
  const landscape = await Landscape.start(context, clusters, namespace);
  await landscape.publish(...KEDA);
  await landscape.offer('keda', { regular: '1.0.0' });
  return landscape;
}

/** All of an object that a transfer must leave as it is. */
async function essence(runtime, object) {
  const { metadata, status, ...content } = await runtime.get(object);
  const { 'sluice.dev/deployed': _, ...labels } = metadata.labels ?? {};
  return { uid: metadata.uid, labels, content };
}

const essences = (runtime, objects) => Promise.all(objects.map((object) => essence(runtime, object)));

async function appliersOf(runtime, object) {
  const { managedFields } = (await runtime.get(object)).metadata;
  return managedFields.filter(({ operation }) => operation === 'Apply').map(({ manager }) => manager);
}

/** The shipped service account with the overlay for takeovers, and a certificate as cert-manager would hold it. */
async function shippedAccount({ servers: { control }, world }, certificate) {
  const istio = await World.on(control, 'istio-system');
  const definition = crd('cert-manager.io');
  definition.metadata.name = 'certificates.cert-manager.io';
  definition.spec.names = { kind: 'Certificate', plural: 'certificates' };
  await awaitEstablished(world.cluster, await world.cluster.apply(definition));
  await istio.apply(...certificate);
  const kubectl = kubectlAt(inject('programs').kubectl, ['--kubeconfig', control.kubeconfig]);
  await kubectl(
    'apply',
    '--validate=false',
    ...['base/rbac.yaml', 'overlays/takeover/rbac.yaml'].flatMap((file) => ['-f', join(MANIFESTS, file)]),
  );
  const token = (await kubectl('-n', 'kcp-system', 'create', 'token', 'sluice')).trim();
  const account = { ...control, token, kubeconfig: join(scratchFolder(), 'kubeconfig') };
  await writeKubeconfig(account);
  return { account, istio };
}

describe('takeover and handback', () => {
  test('the real template-operator changes hands untouched, and is then upgraded and removed cleanly', async (context) => {
    const modules = needShared(context, 'upstream/modules');
    const read = (path) => parseYaml(readFileSync(join(modules, path))).documents.map(({ value }) => value);
    const objects = read('manifests/template-operator-manifest.yaml');
    const { data, manager } = read('template-operator/moduletemplate_template_operator_transferred.yaml')[0].spec;
    const operator = objects.find(({ kind }) => kind === 'Deployment');
    const images = [operator.spec.template.spec.containers[0].image, 'mirror.example.com/kyma/template-operator:PR-58'];
    const landscape = await Landscape.start(context, clusters, 'kcp-system');
    const { world } = landscape;
    await landscape.publish('template-operator', '1.0.5', { objects, images, spec: { data, manager } });
    await landscape.offer('template-operator', { regular: '1.0.5' });
    // lifecycle-manager puts an object with no namespace into `default`.
    const placeless = configMap('warden-settings');
    await landscape.publish('warden', '2.0.0', { objects: [placeless] });
    await landscape.offer('warden', undefined, { mandatory: { version: '2.0.0' } });
    await world.apply({
      ...secret('pull', { '.dockerconfigjson': '{"auths":{}}' }),
      type: 'kubernetes.io/dockerconfigjson',
    });
    const runtime = await landscape.addTheirs('shop', [['template-operator', '1.0.5']], {
      mandatory: [['warden', '2.0.0']],
      pullSecret: 'pull',
    });
    const watcher = [deployment('skr-webhook', 'watcher:1'), secret('skr-webhook-tls', { key: 'x' })];
    const installWatcher = () =>
      Promise.all(
        watcher.map((object) =>
          runtime.cluster.apply(withNamespace(object, runtime.namespace), { fieldManager: 'lifecycle-manager' }),
        ),
      );
    await installWatcher();
    const certificate = [
      { apiVersion: 'cert-manager.io/v1', kind: 'Certificate', metadata: { name: 'shop-webhook-tls' } },
      secret('shop-webhook-tls'),
    ];
    const { account, istio } = await shippedAccount(landscape, certificate);
    await landscape.start(['--runtime-pull-secret', 'pull'], account);

    const running = [...objects, data, configMap('warden-settings', {}, { namespace: 'default' })];
    const [before, theirs] = [await essences(runtime, running), await world.manifests('shop')];
    expect(JSON.stringify(before)).toContain(images[1]);
    expect(await world.sluice(['takeover', 'shop'])).toMatchObject({ code: 0, stdout: "shop: Sluice's, and Ready\n" });
    expect(await essences(runtime, running)).toEqual(before);
    expect(await landscape.managers('shop')).toMatchObject({ active: ['sluice'], theirs: [], ours: { length: 2 } });
    expect((await world.kyma('shop')).metadata.finalizers).toEqual(['sluice.dev/modules']);
    expect(await appliersOf(runtime, operator)).toEqual(['sluice']);
    expect([await present(runtime, watcher), await present(istio, certificate)]).toEqual([[], []]);
    // As a slow pass of lifecycle-manager would.
    await installWatcher();
    landscape.agent.clock.advance(181_000);
    await expect.poll(() => present(runtime, watcher)).toEqual([]);
    await landscape.expectShown('shop', ['template-operator 1.0.5 Ready']);
    expect((await runtime.get(secret('pull'))).data).toEqual((await world.get(secret('pull'))).data);
    await expect.poll(async () => conditionOf(await world.kyma('shop'), 'SKRImagePullSecretSync')?.status).toBe('True');

    expect(await world.sluice(['handback', 'shop'])).toMatchObject({ code: 0, stdout: "shop: lifecycle-manager's\n" });
    runtime.proxy.forget();
    expect(await essences(runtime, running)).toEqual(before);
    const back = await landscape.managers('shop');
    const sameIn = ({ metadata: { name, labels, annotations, finalizers, ownerReferences }, spec, status }) => ({
      name,
      labels,
      annotations,
      finalizers,
      ownerReferences,
      spec,
      synced: new Set(status.synced),
      hasDefault: status.conditions.some(({ type }) => type === 'ModuleCR'),
    });
    expect([back.active, back.ours, back.theirs.map(sameIn)]).toEqual([['lifecycle-manager'], [], theirs.map(sameIn)]);
    expect(await appliersOf(runtime, operator)).toEqual([APPLIER]);
    const { metadata, status } = await world.kyma('shop');
    expect([metadata.labels, metadata.finalizers]).toEqual([
      { [`${OP}/managed-by`]: 'lifecycle-manager' },
      [`${OP}/Kyma`],
    ]);
    expect(status.modules).toMatchObject([
      { version: '1.0.5', manifest: { metadata: { name: theirs[0].metadata.name } } },
    ]);
    expect(JSON.stringify(await runtime.get(operator))).not.toContain('sluice.dev');
    await runtime.delete(objects.at(-1));
    landscape.agent.clock.advance(2 * 3600_000);
    await world.drainKymaQueue(landscape.agent);
    expect(runtime.proxy.requests).toEqual([]);
    await runtime.cluster.apply({ ...objects.at(-1) }, { fieldManager: APPLIER });

    expect(await world.sluice(['takeover', '--selector', `${OP}/managed-by=lifecycle-manager`])).toMatchObject({
      code: 0,
    });
    const next = structuredClone(objects.slice(0, -1));
    delete next.find(({ kind }) => kind === 'Deployment').spec.template.spec.containers[0].livenessProbe;
    await landscape.publish('template-operator', '1.0.6', { objects: next, images, spec: { data, manager } });
    await landscape.offer('template-operator', { regular: '1.0.6' });
    await landscape.expectShown('shop', ['template-operator 1.0.6 Ready']);
    const [container] = (await runtime.get(operator)).spec.template.spec.containers;
    expect([container.livenessProbe, container.image, await runtime.uid(objects.at(-1))]).toEqual([
      undefined,
      images[1],
      undefined,
    ]);
    // As an apply of lifecycle-manager's that was long under way.
    const late = { ...operator, spec: { minReadySeconds: 5 } };
    await runtime.cluster.apply(late, { fieldManager: APPLIER });
    landscape.agent.clock.advance(600_000);
    await expect.poll(async () => (await runtime.get(operator)).spec.minReadySeconds).toBeUndefined();
    await landscape.choose('shop', { modules: [] });
    await landscape.expectShown('shop', []);
    expect(runtime.proxy.writes).toContainEqual(expect.stringMatching(/^DELETE .*\/samples\/sample-yaml$/));
    expect(await present(runtime, [operator, running.at(-1)])).toEqual(['warden-settings']);
    for (const upstream of landscape.servers.crds) expect((await world.get(upstream)).metadata.generation).toBe(1);
  });

  test('whatever would change or go stops a takeover with lifecycle-manager in charge, until it is approved', async (context) => {
    const landscape = await withKeda(context);
    const { world } = landscape;
    await landscape.publish('keda', '0.9.0');
    const names = ['behind', 'extra', 'missing', 'scaled', 'unmirrored'];
    const [behind, extra, missing, scaled, unmirrored] = await Promise.all(
      names.map((name) => landscape.addTheirs(name, [name === 'behind' ? ['keda', '0.9.0'] : KEDA])),
    );
    await extra.apply(configMap('old'));
    const item = { group: '', version: 'v1', kind: 'ConfigMap', namespace: 'kyma-system', name: 'old' };
    await world.patch(
      (await world.manifests('extra'))[0],
      [{ op: 'add', path: '/status/synced/-', value: item }],
      'status',
    );
    await missing.delete(configMap('keda'));
    const applyAsTheirs = async (runtime, change) => {
      const {
        metadata: { name, namespace, labels, annotations },
        ...rest
      } = { ...deployment('keda', imagesOf(...KEDA)[1]), metadata: (await runtime.get(deployment('keda'))).metadata };
      change(rest.spec);
      await runtime.cluster.apply(
        { ...rest, metadata: { name, namespace, labels, annotations } },
        { fieldManager: APPLIER },
      );
    };
    await applyAsTheirs(scaled, (spec) => Object.assign(spec, { minReadySeconds: 3 }));
    await applyAsTheirs(unmirrored, (spec) =>
      Object.assign(spec.template.spec.containers[0], { image: 'other.example.com/keda:1.0.0' }),
    );
    await landscape.start();
    const changes = {
      behind: ['keda: move from 0.9.0 to 1.0.0'],
      extra: ['keda: delete ConfigMap kyma-system/old'],
      missing: ['keda: create ConfigMap kyma-system/keda'],
      scaled: ['keda: change Deployment kyma-system/keda: spec.minReadySeconds goes'],
      unmirrored: ['keda: change Deployment kyma-system/keda: spec.template.spec.containers[main].image changes'],
    };
    async function run(...flags) {
      const result = await world.sluice(['takeover', ...names, '-o', 'json', ...flags]);
      expect(Object.fromEntries(result.json().kymas.map(({ name, changes }) => [name, changes]))).toEqual(changes);
      return result.code;
    }
    const stored = async () =>
      (await world.list(kyma('', '', []))).map(({ metadata: { labels, annotations } }) => ({ labels, annotations }));
    const before = await stored();
    expect([await run('--dry-run'), await stored()]).toEqual([2, before]);
    expect(await world.sluice(['takeover', 'extra', '--approve'])).toMatchObject({ code: 2 });
    expect(await run()).toBe(2);
    for (const name of names) {
      expect(await landscape.managers(name)).toMatchObject({ active: ['lifecycle-manager'], ours: [] });
      expect(landscape.runtimes[name].proxy.writes).toEqual([]);
    }
    expect((await world.sluice(['status'])).stdout).toContain(
      'its takeover waits for approval of this: keda: delete ConfigMap',
    );
    for (const command of [['status'], ['explain', 'kyma/extra']])
      expect((await world.sluice(command)).stdout).toMatch(/Next.*sluice takeover \w+ .*call it off: sluice handback/s);

    // An approval covers nothing that has come up since the changes were printed.
    await world.patch(
      (await world.manifests('missing'))[0],
      [{ op: 'add', path: '/status/synced/-', value: item }],
      'status',
    );
    await missing.apply(configMap('old'));
    changes.missing.unshift(changes.extra[0]);
    expect([await run('--approve'), await present(missing, [configMap('old')])]).toEqual([2, ['old']]);
    expect(await world.sluice(['takeover', 'missing', '--approve'])).toMatchObject({ code: 0 });
    await expect.poll(() => imageOn(behind, 'keda')).toBe(imagesOf(...KEDA)[1]);
    expect([await extra.uid(configMap('old')), await imageOn(unmirrored, 'keda')]).toEqual([
      undefined,
      imagesOf(...KEDA)[1],
    ]);
  });

  test('a takeover is called off if the runtime changes or fails once lifecycle-manager is stopped, and a skip becomes a freeze', async (context) => {
    const landscape = await withKeda(context);
    const { world } = landscape;
    const labels = { 'sluice.dev/frozen': 'true' };
    const [changing, failing] = await Promise.all(
      ['changing', 'failing'].map((name) => landscape.addTheirs(name, [KEDA], { labels })),
    );
    const skipped = await landscape.addTheirs('skipped', [KEDA], { labels: { [SKIP]: 'true' } });
    failing.proxy.intercept = ({ method, query }, response) =>
      method !== 'GET' && !query.has('dryRun') && refuse(response, 403, 'no quota');
    await landscape.start();
    const running = world.sluice(['takeover', 'changing', 'failing', 'skipped']);
    await expect.poll(() => landscape.managers('changing'), { interval: 20 }).toMatchObject({ active: [] });
    await changing.delete(configMap('keda'));
    expect(await running).toMatchObject({
      code: 2,
      stdout: expect.stringMatching(
        /^changing: 1 change.*\n {2}keda: create ConfigMap.*\nfailing: no quota\nskipped: Sluice's, and frozen/,
      ),
    });
    for (const name of ['changing', 'failing']) {
      expect(await landscape.managers(name)).toMatchObject({
        active: ['lifecycle-manager'],
        ours: [],
        theirs: [{ metadata: { labels: expect.not.objectContaining({ [SKIP]: 'true' }) } }],
      });
      expect((await world.kyma(name)).metadata.finalizers).toEqual([`${OP}/Kyma`]);
    }
    expect(await labelsOf(world, 'skipped')).toMatchObject({ 'sluice.dev/frozen': 'true' });
    expect(skipped.proxy.writes.filter((write) => write.endsWith('/keda'))).toEqual([]);
    expect(await world.sluice(['handback', 'skipped', 'changing'])).toMatchObject({ code: 0 });
    expect(await labelsOf(world, 'skipped')).toEqual({ [`${OP}/managed-by`]: 'lifecycle-manager', [SKIP]: 'true' });
    expect((await world.sluice(['status'])).stdout).toMatch(/nobody serves it: remove label/);
  });

  test('a handback stops at a release that a rollout holds back, and at replicas that lifecycle-manager would reset', async (context) => {
    const landscape = await Landscape.start(context, clusters);
    const { world } = landscape;
    const objects = smallModule(...KEDA);
    Object.assign(objects[1].spec, { replicas: 1 });
    objects[1].metadata.annotations = { 'sluice.dev/ignore': 'spec.replicas' };
    await landscape.publish(...KEDA, { objects });
    await landscape.offer('keda', { regular: '1.0.0' });
    const runtime = await landscape.addTheirs('shop', [KEDA]);
    await landscape.start();
    expect(await world.sluice(['takeover', 'shop'])).toMatchObject({ code: 0 });
    await runtime.cluster.patch(runtime.ref(deployment('keda')), { spec: { replicas: 7 } }, undefined, 'kubectl-scale');
    await world.apply(rolloutPolicy({ paused: true }));
    // lifecycle-manager would keep to the window, but not to the policy.
    await landscape.publish('keda', '1.1.0', { spec: { requiresDowntime: true } });
    await landscape.offer('keda', { regular: '1.1.0' });
    await expect.poll(() => world.module('shop', 'keda')).toMatchObject({ message: expect.stringContaining('1.1.0') });
    await landscape.publish('warden', '1.0.0');
    await world.apply(
      release('warden', undefined, {
        metadata: { annotations: { 'sluice.dev/retire': 'true' } },
        spec: { mandatory: { version: '1.0.0' }, ocmComponentName: 'kyma-project.io/module/warden' },
      }),
    );
    await world.drainKymaQueue(landscape.agent);
    expect(await world.sluice(['handback', 'shop'])).toMatchObject({
      code: 2,
      stdout: expect.stringMatching(
        /spec\.replicas 7 → 1\n {2}keda: move from 1\.0\.0 to 1\.1\.0\n {2}warden: install 1\.0\.0\n$/,
      ),
    });
    expect(await landscape.managers('shop')).toMatchObject({ active: ['sluice'], theirs: [] });

    // A wait must not keep `Ignore` from the Manifest, or the next removal would delete the default resource.
    await landscape.choose('shop', { modules: [{ name: 'keda', customResourcePolicy: 'Ignore' }] });
    await expect
      .poll(async () => (await world.manifests('shop'))[0].spec)
      .toMatchObject({ version: '1.0.0', customResourcePolicy: 'Ignore' });

    expect(await world.sluice(['handback', 'shop', '--approve'])).toMatchObject({ code: 0 });
    const [stored, [manifest]] = [await world.kyma('shop'), await world.manifests('shop')];
    expect(managementProblems(stored, Date.now() + 3600_000)).toEqual([
      { severity: 'error', message: expect.stringMatching(/^nobody serves it/) },
    ]);
    // lifecycle-manager empties these lists by leaving them out.
    expect((await applyStatus(world, manifest, { state: 'Deleting' }, APPLIER)).status).toEqual({ state: 'Deleting' });
    expect((await applyStatus(world, stored, { state: 'Ready' }, 'lifecycle-manager')).status).not.toHaveProperty(
      'modules',
    );
  });

  /** Lets each Kyma make as many writes as its number, on the control plane and its runtime together, and holds the next. */
  function limitWrites(landscape, proxy) {
    const [made, limits, held] = [new Map(), new Map(), new Set()];
    function isHeld(name) {
      if ((made.get(name) ?? 0) >= (limits.get(name) ?? Number.POSITIVE_INFINITY)) return held.add(name);
      made.set(name, (made.get(name) ?? 0) + 1);
      return false;
    }
    const isWrite = ({ method, query }) => method !== 'GET' && !query.has('dryRun');
    async function createManifest({ path, query }, response) {
      const body = await json(response.req);
      if (isHeld(body.metadata.labels[`${OP}/kyma-name`])) return;
      await landscape.world.cluster.transport
        .request({ method: 'POST', path, query: Object.fromEntries(query), body })
        .then(
          (created) => response.end(JSON.stringify(created)),
          (error) => refuse(response, error.code, error.message),
        );
    }
    proxy.intercept = (request, response) => {
      if (request.method === 'POST' && request.path.endsWith('/manifests')) return createManifest(request, response);
      const name = /\/(?:kymas|manifests)\/(after-\d+|whole)/.exec(request.path)?.[1];
      return name && isWrite(request) && isHeld(name);
    };
    const watch = (name) =>
      Object.assign(landscape.runtimes[name].proxy, { intercept: (request) => isWrite(request) && isHeld(name) });
    return { made, limits, held, watch };
  }

  test('a SIGKILL at each write of a takeover and of a handback ends in the same state, and never with two managers', async (context) => {
    const landscape = await Landscape.start(context, clusters);
    const { world } = landscape;
    await landscape.publish(...KEDA, { objects: smallModule(...KEDA).slice(0, 1) });
    await landscape.offer('keda', { regular: '1.0.0' });
    const proxy = await ApiProxy.start(world.server);
    const { made, limits, held, watch } = limitWrites(landscape, proxy);
    const add = (name) => landscape.addTheirs(name, [KEDA]).then(() => watch(name));
    const start = () => landscape.start(['--controllers', 'kyma,manifest,takeover'], proxy, AS_PROCESS);
    async function stateOf(name) {
      const [{ metadata, status }, { theirs, ours }, runtime] = [
        await world.kyma(name),
        await landscape.managers(name),
        landscape.runtimes[name],
      ];
      const module = await runtime.get(configMap('keda'));
      return {
        kyma: [
          metadata.labels,
          metadata.finalizers,
          Object.keys(metadata.annotations ?? {})
            .filter((key) => !key.endsWith('requested-at'))
            .sort(),
          status.state,
        ],
        manifests: [...theirs, ...ours].map(({ metadata, spec, status }) => [
          metadata.labels[SKIP],
          metadata.finalizers,
          spec.version,
          status.state,
          status.synced,
        ]),
        runtime: [
          (await runtime.list(module)).length,
          Object.keys(module.metadata.annotations),
          await appliersOf(runtime, module),
          module.metadata.uid === uids[name],
        ],
      };
    }
    const uids = {};
    const remember = async (name) =>
      Object.assign(uids, { [name]: await landscape.runtimes[name].uid(configMap('keda')) });
    await Promise.all([start(), add('whole').then(() => remember('whole'))]);
    const wholes = {};
    for (const transfer of ['takeover', 'handback']) {
      made.clear();
      expect(await world.sluice([transfer, 'whole'])).toMatchObject({ code: 0 });
      wholes[transfer] = { writes: made.get('whole'), state: await stateOf('whole') };
    }
    const names = Array.from(
      { length: Math.max(wholes.takeover.writes, wholes.handback.writes) },
      (_, index) => `after-${index}`,
    );
    expect(names.length).toBeGreaterThan(10);
    await Promise.all(names.map((name) => add(name).then(() => remember(name))));

    async function killAtEachWrite(transfer, label) {
      for (const counts of [made, held]) counts.clear();
      for (const [index, name] of names.entries()) limits.set(name, index);
      await Promise.all(names.map((name) => relabel(world, name, { 'sluice.dev/managed': label })));
      const isOver = ({ metadata, status }) =>
        label
          ? status.conditions?.some(({ type, status }) => type === 'Ready' && status === 'True')
          : !metadata.labels[SKIP];
      const going = async () =>
        namesOf(
          (await world.list(kyma('', '', []))).filter(
            (one) => limits.has(one.metadata.name) && !held.has(one.metadata.name) && !isOver(one),
          ),
        );
      await expect.poll(going, { interval: 300, timeout: 60_000 }).toEqual([]);
      await landscape.agent.stop('SIGKILL');
      const atKill = await Promise.all(names.map((name) => landscape.managers(name)));
      expect(atKill.filter(({ active }) => active.length > 1)).toEqual([]);
      expect(atKill.map(({ state }) => state)).toContain(label ? 'TakingOver' : 'HandingBack');
      // Sluice has written to no runtime whose lifecycle-manager was still at work.
      const early = names.filter((_, index) => label && atKill[index].active[0] === 'lifecycle-manager');
      expect(early.flatMap((name) => landscape.runtimes[name].proxy.writes)).toEqual([]);
      limits.clear();
      await start();
      for (const name of names)
        await expect.poll(() => stateOf(name), { interval: 300, timeout: 60_000 }).toEqual(wholes[transfer].state);
    }
    await killAtEachWrite('takeover', 'true');
    await killAtEachWrite('handback', null);
  }, 240_000);

  test('in place of lifecycle-manager the agent serves new Kymas, finishes deletes, and gives its gauges', async (context) => {
    const landscape = await withKeda(context);
    const { world } = landscape;
    const [running, deleted, silent] = await Promise.all(
      ['running', 'deleted', 'silent'].map((name) => landscape.addTheirs(name, [KEDA])),
    );
    await running.patch(RUNTIME_KYMA, [{ op: 'add', path: '/spec/modules/-', value: { name: 'Typo' } }]);
    await relabel(world, 'deleted', { [SKIP]: 'true' });
    await world.delete(await world.kyma('deleted'));
    await world.apply(
      release('retired', undefined, {
        metadata: { finalizers: [`${OP}/mandatory-module`] },
        spec: { mandatory: { version: '1.0.0' } },
      }),
    );
    await world.delete(release('retired'));
    await landscape.addRuntime('new');
    const fresh = kyma('new', 'regular', ['keda'], {
      [`${OP}/managed-by`]: 'lifecycle-manager',
      'kyma-project.io/instance-id': 'i-1',
    });
    await world.apply({
      ...fresh,
      metadata: { ...fresh.metadata, annotations: { 'skr-domain': 'c-1.kyma.example.com' } },
    });
    expect((await world.sluice(['status'])).stdout).toContain('nobody serves it yet');
    await landscape.start(['--replace-lifecycle-manager', '--per-kyma-metrics']);
    for (const name of ['running', 'silent', 'new']) await landscape.expectShown(name, ['keda 1.0.0 Ready']);
    await gone(world, kyma('deleted', '', []));
    await gone(world, release('retired'));
    expect(await present(deleted, [configMap('keda'), deployment('keda')])).toEqual([]);
    expect((await world.manifests('new'))[0].metadata.labels[SKIP]).toBe('true');
    const metrics = await (await fetch(`${landscape.agent.url}/metrics`)).text();
    expect(metrics).toContain(
      'lifecycle_mgr_kyma_state{kyma_name="new",shoot="c-1",instance_id="i-1",state="Ready"} 1',
    );
    expect(metrics).toContain(
      'lifecycle_mgr_module_state{module_name="keda",kyma_name="new",shoot="c-1",instance_id="i-1",state="Error"} 0',
    );
    expect(await world.sluice(['handback', 'running'])).toMatchObject({
      code: 2,
      stdout: expect.stringContaining('--replace-lifecycle-manager'),
    });

    silent.proxy.cut();
    await world.delete(await world.kyma('silent'));
    await expect
      .poll(async () => (await world.manifests('silent'))[0].status.conditions.map(({ type }) => type))
      .toContain('Reachable');
    const passes = landscape.agent.passes('manifest').length;
    landscape.agent.clock.advance(58 * 60_000);
    await expect.poll(() => landscape.agent.passes('manifest').slice(passes).join()).toContain('silent');
    expect(await world.manifests('silent')).toHaveLength(1);
    landscape.agent.clock.advance(3 * 60_000);
    await gone(world, kyma('silent', '', []));
    expect(await eventMessages(world, 'RuntimeGone')).toContain(
      'the runtime has not answered for an hour, so keda was not uninstalled',
    );
  });
});

describe('self-service', () => {
  async function selfServing(landscape, name, modules, labels) {
    const runtime = await landscape.addRuntime(name);
    await landscape.world.apply(kyma(name, 'regular', modules, { ...SELF_SERVICE, ...labels }));
    return runtime;
  }
  const offeredOn = async (runtime) =>
    (await runtime.list(RELEASE)).flatMap(({ spec }) =>
      spec.channels.map(({ channel, version }) => `${spec.moduleName} ${channel} ${version}`),
    );
  const choiceOn = async (runtime) =>
    (await runtime.get(RUNTIME_KYMA)).status.conditions.find(({ type }) => type === 'Choice');

  test('a customer chooses from what they are offered, and nothing else that they do installs or uninstalls anything', async (context) => {
    const landscape = await withKeda(context);
    const { world } = landscape;
    const beta = { metadata: { labels: { [`${OP}/beta`]: 'true' } } };
    for (const [module, version, options] of [
      ['istio', '1.0.0'],
      ['istio', '2.0.0', beta],
      ['secret', '1.0.0', beta],
      ['chosen', '1.0.0'],
      ['warden', '1.0.0'],
    ])
      await landscape.publish(module, version, options);
    await landscape.offer('istio', { regular: '1.0.0', fast: '2.0.0' });
    await landscape.offer('secret', { regular: '1.0.0' });
    await landscape.offer('chosen', { regular: '1.0.0' }, { kymaSelector: { matchLabels: { plan: 'gold' } } });
    await landscape.offer('warden', undefined, { mandatory: { version: '1.0.0' } });
    await installOwnCrds(world.cluster);
    // A channel that nobody follows is offered under a policy too.
    await world.apply(rolloutPolicy({ modules: ['istio'], maxInFlight: 1 }));
    const runtime = await selfServing(landscape, 'shop', ['keda'], { 'kyma-project.io/runtime-id': 'r-1' });
    const own = [template('community', '1.0.0'), template('istio', '1.0.0', { link: 'https://example.com/their-own' })];
    await runtime.apply(...own);
    const untouched = await Promise.all(own.map((object) => runtime.get(object)));
    await landscape.start();
    await landscape.expectShown('shop', ['keda 1.0.0 Ready']);
    await expect.poll(() => offeredOn(runtime)).toEqual(['istio regular 1.0.0', 'keda regular 1.0.0']);
    expect(namesOf(await runtime.list(TEMPLATE, `${OP}/managed-by=kyma`))).toEqual(['keda-1.0.0']);
    const { metadata, status } = await runtime.get(RUNTIME_KYMA);
    expect(metadata.labels).toEqual({
      [`${OP}/managed-by`]: 'kyma',
      [`${OP}/watched-by`]: 'kyma',
      'kyma-project.io/runtime-id': 'r-1',
    });
    expect(metadata.annotations[`deprecated-${OP}/owned-by`]).toBe(`${world.namespace}/shop`);
    expect(status.conditions.map(({ type }) => type)).toEqual(
      expect.arrayContaining(['Modules', 'CRDsSync', 'ModuleCatalog']),
    );
    expect([status.modules[0].manifest, status.modules[0].template.metadata.namespace]).toEqual([
      undefined,
      runtime.namespace,
    ]);

    expect(await landscape.choose('shop', { modules: [{ name: 'istio' }] })).toMatchObject({ code: 0 });
    await landscape.expectShown('shop', ['istio 1.0.0 Ready']);
    expect((await world.kyma('shop')).spec.modules).toMatchObject([{ name: 'keda' }]);
    expect((await world.sluice(['explain', 'kyma/shop'])).stdout).toMatch(
      /in the runtime's Kyma.*istio is on 1\.0\.0/s,
    );
    const installed = async () => [
      await runtime.deployed('ConfigMap'),
      await runtime.uid(deployment('istio')),
      await imageOn(runtime, 'istio'),
    ];
    const before = await installed();
    expect(before[0]).toEqual(['istio', 'warden']);
    async function expectRefused(done, why) {
      await done;
      await landscape.read('shop');
      await world.drainKymaQueue(landscape.agent);
      expect([
        (await choiceOn(runtime)).message,
        await installed(),
        (await world.manifests('shop')).filter(({ metadata }) => !metadata.deletionTimestamp).length,
      ]).toEqual([expect.stringMatching(why), before, 2]);
    }
    const withIstio = (...modules) =>
      landscape.choose('shop', { channel: 'regular', modules: [{ name: 'istio' }, ...modules] });
    await expectRefused(
      withIstio({ name: 'secret' }, { name: 'chosen' }, { name: 'unknown' }),
      /^secret is not offered.*chosen is not offered.*unknown is not offered/,
    );
    await landscape.expectShown('shop', ['istio 1.0.0 Ready', 'secret - Error', 'chosen - Error', 'unknown - Error']);
    await expectRefused(withIstio({ name: 'warden', managed: false }), /warden is mandatory/);
    await expectRefused(
      landscape.choose('shop', { modules: [{ name: 'istio', channel: 'fast' }] }),
      /istio has no channel fast here: its channels are regular$/,
    );
    await expectRefused(
      landscape.choose('shop', { channel: 'none', modules: [{ name: 'istio' }] }),
      /no module has a channel none/,
    );
    await expectRefused(
      landscape.choose('shop', { modules: Array.from({ length: 5000 }, (_, index) => ({ name: `m${index}` })) }),
      /5,000 modules, and the limit is 200/,
    );
    await expectRefused(
      landscape.choose('shop', { modules: [{ name: 'Istio\n' }] }),
      /spec\.modules\[0\]\.name is not the name of a module/,
    );
    await expectRefused(runtime.patch(RUNTIME_KYMA, { spec: null }), /spec\.channel is not the name of a channel/);
    await runtime.patch(RUNTIME_KYMA, { metadata: { finalizers: ['example.com/hold'] }, spec: { channel: 'regular' } });
    await runtime.delete(RUNTIME_KYMA).catch(() => {});
    await expectRefused(undefined, /it is being deleted/);
    await expectRefused(
      runtime.patch(RUNTIME_KYMA, { metadata: { finalizers: null } }),
      /was deleted, and has been restored/,
    );
    expect((await runtime.get(RUNTIME_KYMA)).spec.modules).toMatchObject([{ name: 'istio' }]);

    // The customer is admin of the runtime, and can give the CRD a field for pins, or delete it.
    const [definition] = landscape.servers.crds;
    const pinField =
      '/spec/versions/1/schema/openAPIV3Schema/properties/spec/properties/modules/items/properties/version';
    await runtime.cluster.patch(
      runtime.ref(definition),
      [{ op: 'add', path: pinField, value: { type: 'string' } }],
      undefined,
      'kubectl-patch',
    );
    await expect
      .poll(
        async () =>
          (await runtime.patch(RUNTIME_KYMA, { spec: { modules: [{ name: 'istio', version: '2.0.0' }] } })).spec
            .modules[0].version,
      )
      .toBe('2.0.0');
    expect(await landscape.read('shop')).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('istio cannot be pinned'),
    });
    expect([(await choiceOn(runtime)).message, await installed()]).toEqual([
      expect.stringContaining('istio cannot be pinned'),
      before,
    ]);
    await runtime.delete(definition);
    await gone(runtime, definition);
    await expect.poll(() => landscape.read('shop')).toMatchObject({ code: 0 });
    await expectRefused(undefined, /has been restored/);
    expect(await Promise.all(own.map((object) => runtime.get(object)))).toEqual(untouched);

    // Neither does the operator uninstall anything by losing the annotation, or by taking the label off.
    runtime.proxy.cut();
    await world.patch(await world.kyma('shop'), { metadata: { annotations: { 'sluice.dev/choice': null } } });
    await world.drainKymaQueue(landscape.agent);
    runtime.proxy.mend();
    await expectRefused(undefined, /has been restored/);
    await relabel(world, 'shop', { 'sluice.dev/self-service': null });
    await expect.poll(() => runtime.deployed('ConfigMap')).toEqual(['istio', 'keda', 'warden']);
    await landscape.expectShown('shop', undefined);
    await relabel(world, 'shop', SELF_SERVICE);
    await landscape.expectShown('shop', ['istio 1.0.0 Ready', 'keda 1.0.0 Ready']);

    // Nor by losing both at once, as to `kubectl replace`.
    await world.patch(await world.kyma('shop'), { metadata: { labels: null, annotations: null } });
    await landscape.expectShown('shop', undefined);
    await world.drainKymaQueue(landscape.agent);
    expect((await world.kyma('shop')).status.conditions).toContainEqual(expect.objectContaining({ reason: 'Kept' }));
    await relabel(world, 'shop', SELF_SERVICE);

    // Nor by making the Kyma anew while the customer's is gone, nor by giving its runtime to a second Kyma.
    await landscape.agent.stop();
    await world.patch(await world.kyma('shop'), { metadata: { finalizers: null } });
    await Promise.all([world.delete(kyma('shop', '', [])), runtime.delete(RUNTIME_KYMA)]);
    await world.apply(kyma('shop', 'regular', [], SELF_SERVICE));
    await landscape.start();
    await landscape.expectShown('shop', ['istio 1.0.0 Ready', 'keda 1.0.0 Ready']);
    await world.giveRuntime('second', runtime.proxy);
    await world.apply(kyma('second', 'regular', [], SELF_SERVICE));
    expect(await landscape.read('second')).toMatchObject({ code: 2, stderr: expect.stringContaining('RuntimeShared') });
    expect(await runtime.uid(deployment('istio'))).toBe(before[1]);
  });

  test('nothing is written in turn by two modules, by a module and the mirror, or for a runtime that refuses', async (context) => {
    const landscape = await Landscape.start(context, clusters);
    const { world } = landscape;
    for (const module of ['one', 'two']) {
      const home = {
        ...namespace('kyma-system'),
        metadata: { name: 'kyma-system', labels: { 'istio-injection': 'disabled' } },
      };
      await landscape.publish(module, '1.0.0', { objects: [home, configMap('shared')] });
      await landscape.offer(module, { regular: '1.0.0' });
    }
    const runtime = await selfServing(landscape, 'shop', ['one', 'two'], { 'sluice.dev/managed': 'true' });
    const control = await ApiProxy.start(world.server);
    await landscape.start([], control);
    await landscape.expectShown('shop', ['one 1.0.0 Ready', 'two 1.0.0 Ready']);
    async function round() {
      const passes = landscape.agent.passes('manifest').length;
      landscape.agent.clock.advance(3600_000);
      await expect.poll(() => landscape.agent.passes('manifest').length).toBeGreaterThan(passes + 1);
      await landscape.read('shop');
    }
    await round();
    runtime.proxy.forget();
    await round();
    expect(runtime.proxy.writes).toEqual([]);

    runtime.proxy.intercept = ({ path }, response) => path.endsWith('/default/status') && refuse(response, 403, 'no');
    await landscape.choose('shop', { modules: [{ name: 'one' }, { name: 'two' }, { name: 'unknown' }] });
    await world.drainKymaQueue(landscape.agent);
    control.forget();
    await landscape.read('shop');
    expect(control.writes.filter((write) => write.endsWith('/status'))).toEqual([]);
  });

  test('a fleet in two shards rests at two requests a poll, gets only what a release changes, and is not shown a halted version', async (context) => {
    const landscape = await withKeda(context);
    const { world } = landscape;
    await landscape.publish('istio', '1.0.0');
    await landscape.offer('istio', { regular: '1.0.0' });
    const canary = await selfServing(landscape, 'canary', ['keda'], { tier: 'canary' });
    const sharded = await selfServing(landscape, 'sharded', [], { 'sluice.dev/shard': 'a' });
    const control = await ApiProxy.start(world.server);
    const flags = ['--self-service-interval', '20s'];
    await landscape.start([...flags, '--shard', 'a'], control);
    const shard = landscape.agent;
    await landscape.start(flags, control);
    await landscape.expectShown('canary', ['keda 1.0.0 Ready']);
    await landscape.expectShown('sharded', []);
    for (const name of ['canary', 'sharded']) await landscape.read(name);
    async function poll() {
      const passes = shard.passes('self-service').length;
      shard.clock.advance(25_001);
      await expect.poll(() => shard.passes('self-service').length).toBeGreaterThan(passes);
    }

    for (const { proxy } of [canary, sharded, { proxy: control }]) proxy.forget();
    const first = shard.passes('self-service').length;
    for (let round = 0; round < 8; round++) await poll();
    expect(sharded.proxy.requests.length).toBeLessThanOrEqual(2 * (shard.passes('self-service').length - first));
    expect([...control.writes, ...sharded.proxy.writes, ...canary.proxy.writes]).toEqual([]);

    await sharded.delete(template('istio', '1.0.0'));
    await sharded.patch(release('istio'), { spec: { ocmComponentName: null } });
    for (let round = 0; round < 6; round++) await poll();
    expect([
      (await sharded.get(release('istio'))).spec.ocmComponentName,
      await present(sharded, [template('istio', '1.0.0')]),
    ]).toEqual(['kyma-project.io/module/istio', ['istio-1.0.0']]);

    sharded.proxy.forget();
    await landscape.publish('istio', '1.1.0');
    await landscape.offer('istio', { regular: '1.1.0' });
    await gone(sharded, template('istio', '1.0.0'));
    expect(sharded.proxy.writes.map((write) => write.replace(/\/apis.*kyma-system\//, ''))).toEqual([
      'PATCH moduletemplates/istio-1.1.0',
      'PATCH modulereleasemetas/istio',
      'DELETE moduletemplates/istio-1.0.0',
    ]);

    const objects = smallModule('keda', '1.1.0');
    objects[1].metadata.labels = { [STUCK_LABEL]: 'true' };
    await world.apply(
      rolloutPolicy({
        modules: ['keda'],
        waves: [{ selector: { matchLabels: { tier: 'canary' } } }],
        progressDeadline: '1s',
        onFailure: 'Halt',
      }),
    );
    await landscape.publish('keda', '1.1.0', { objects });
    await landscape.offer('keda', { regular: '1.1.0' });
    await expect
      .poll(async () => (await world.sluice(['rollout', 'status', 'keda'])).stdout, { interval: 300 })
      .toMatch(/halted/i);
    await sharded.cluster.patch(
      sharded.ref(RUNTIME_KYMA),
      { spec: { modules: [{ name: 'keda' }] } },
      undefined,
      'kubectl-edit',
    );
    await poll();
    await landscape.expectShown('sharded', ['keda 1.0.0 Ready']);
    expect(await offeredOn(sharded)).toEqual(['istio regular 1.1.0', 'keda regular 1.0.0']);
    expect(sharded.proxy.writes.filter((write) => write.includes('keda-1.1.0'))).toEqual([]);

    const repo = new Repo({
      'keda.yaml': [release('keda', { regular: '1.0.0' }), template('keda', '1.0.0'), template('keda', '1.2.0')],
    });
    repo.commit({
      'keda.yaml': [release('keda', { regular: '1.2.0' }), template('keda', '1.0.0'), template('keda', '1.2.0')],
    });
    const { impact } = (
      await world.sluice(['diff', 'HEAD~', 'HEAD', '--cluster', '--repo', repo.folder, '-o', 'json'])
    ).json();
    expect(impact.map(({ name }) => name)).toContain('sharded');
  });
});

test("on upstream's CRDs, moves and a component's images are on record, and lifecycle-manager's Kymas are unknown", async (context) => {
  const landscape = await withKeda(context);
  const { world } = landscape;
  await landscape.addTheirs('theirs', [KEDA]);
  const runtime = await landscape.addRuntime('ours');
  await world.apply(kyma('ours', 'regular', ['keda']));
  await landscape.start();
  const run = async (...args) => (await world.sluice([...args, '-o', 'json'])).json();
  await expect.poll(() => run('history', 'kyma/ours')).toMatchObject([{ action: 'install', outcome: 'done' }]);
  const image = await imageOn(runtime, 'keda');
  expect(await run('fleet', 'list', '--image', 'mirror.example.com')).toMatchObject({
    matches: [{ kyma: 'ours', running: [{ version: '1.0.0', images: [image] }] }],
    unknown: [{ kyma: 'theirs', installed: '1.0.0' }],
  });
});
