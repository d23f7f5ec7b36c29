import fc from 'fast-check';
import { expect, test } from 'vitest';
import { immutableChanges } from '../../src/preview/content/immutable.ts';
import { chart, chartVersion } from '../support/charts.ts';
import { binding, claim } from '../support/contents.ts';
import { needProgram } from '../support/needs.ts';
import { configMap, deployment, kyma, release, template, yaml } from '../support/objects.ts';
import { Repo } from '../support/repo.ts';
import { proxiedRuntime } from '../support/runtimes.ts';
import { World } from '../support/world.ts';

const [PLAIN, CHART] = [['alpha', 'beta'], 'gamma'];
const VERSIONS = ['1.0.0', '1.1.0', '1.2.0'];
const RUNTIMES = ['one', 'two', 'three'];
const KINDS = [
  ...['ConfigMap', 'Secret', 'ServiceAccount', 'PersistentVolumeClaim'].map((kind) => ({ apiVersion: 'v1', kind })),
  deployment('', ''),
];

const MARKS = [
  ...[{}, {}, {}, {}],
  { 'sluice.dev/apply': 'once' },
  { 'sluice.dev/ignore': 'data.value' },
  { 'kustomize.toolkit.fluxcd.io/ssa': 'Ignore' },
];
const maybe = (arbitrary) => fc.option(arbitrary, { freq: 3, nil: undefined });
const value = fc.constantFrom('a', 'b');
const namespace = fc.constantFrom(undefined, 'kyma-system');

/** The objects of each version of a module. A name keeps its marks, and what is left behind has a name of its version. */
function moduleContent(module, sized = '') {
  const forms = [
    (name, text, metadata) => configMap(name, { value: text, fixed: sized }, metadata),
    (name, text, metadata) => configMap(name, { value: text }, metadata),
    (name, text, metadata) => ({
      apiVersion: 'v1',
      kind: 'Secret',
      metadata: { name, ...metadata },
      stringData: { value: text },
    }),
    (name, text, metadata) => deployment(name, `image:${text}`, { ...metadata, annotations: undefined }),
  ];
  const slot = (form, index) =>
    fc
      .constantFrom(...MARKS)
      .chain((annotations) =>
        fc.tuple(
          ...VERSIONS.map(() =>
            maybe(
              fc
                .tuple(value, namespace)
                .map(([text, where]) => form(`${module}-${index}`, text, { annotations, namespace: where })),
            ),
          ),
        ),
      );
  const hook = (events) => ({
    apiVersion: 'v1',
    kind: 'ServiceAccount',
    metadata: { name: `${module}-hook`, annotations: { 'helm.sh/hook': events } },
  });
  const extra = fc.constantFrom([], [hook('pre-install,pre-upgrade')], [hook('test')]);
  return fc
    .tuple(extra, ...forms.map(slot))
    .map(([hooks, ...slots]) =>
      VERSIONS.map((_, index) => [
        configMap(`${module}-always`, { size: sized }),
        ...hooks,
        ...slots.flatMap((each) => each[index] ?? []),
      ]),
    );
}

const version = fc.constantFrom(...VERSIONS);
const entry = (name) =>
  fc.oneof(
    fc.constant([name]),
    fc.constant([name]),
    // The runtimes share an API server, so the others' default resources would hold up an uninstall of alpha.
    fc.constant(name === 'alpha' ? [name] : []),
    version.map((pin) => [{ name, version: pin }]),
  );
const anyKyma = (name) =>
  fc
    .tuple(fc.constantFrom('regular', 'fast'), fc.constantFrom('s', 'l'), ...[...PLAIN, CHART].map(entry))
    .map(([channel, size, ...entries]) => kyma(name, channel, entries.flat(), { size }));
const CONSENTS = ['regular', 'fast']
  .flatMap((channel) => VERSIONS.flatMap((from) => VERSIONS.map((to) => `${channel}=${from}->${to}`)))
  .join();
const anyRelease = (name) =>
  fc
    .record({ regular: version, fast: version })
    .map((channels) =>
      release(name, channels, { metadata: { annotations: { 'sluice.dev/allow-downgrade': CONSENTS } } }),
    );

const world = fc.record({
  contents: fc.tuple(...PLAIN.map((name) => moduleContent(name)), moduleContent(CHART, 'size-{{ .Values.size }}')),
  commits: fc.array(
    fc.record({
      'releases.yaml': fc.tuple(...[...PLAIN, CHART].map(anyRelease)),
      'kymas.yaml': fc.tuple(...RUNTIMES.map(anyKyma)),
    }),
    { minLength: 5, maxLength: 5 },
  ),
});

function catalogueFiles([...contents]) {
  const files = {};
  for (const [index, number] of VERSIONS.entries()) {
    const own =
      index === 2
        ? [configMap(`kept-${index}`, {}, { annotations: { 'sluice.dev/prune': 'false' } }), claim(`data-${index}`)]
        : [];
    for (const [at, name] of PLAIN.entries()) {
      const data = configMap(`${name}-default`, { version: number });
      files[`${name}-${number}.yaml`] = template(name, number, {
        link: `repo:${name}/${number}.yaml`,
        spec:
          at === 0 ? { data: { ...data, apiVersion: 'coordination.k8s.io/v1', kind: 'Lease', data: undefined } } : {},
      });
      files[`${name}/${number}.yaml`] = [...contents[at][index], ...(at === 1 ? own : [])];
    }
    const overrides = [{ selector: { matchLabels: { size: 'l' } }, values: { size: 'large' } }];
    Object.assign(files, chart({ 'all.yaml': yaml(...contents[2][index]) }, { folder: `chart-${number}` }));
    Object.assign(
      files,
      chartVersion(number, `repo:chart-${number}`, { module: CHART, values: { size: 'small' }, overrides }),
    );
  }
  return files;
}

/** Each object of a module, with all that a write could change but Sluice's own marks. */
async function objectsOn(runtime) {
  const all = await Promise.all(
    [...KINDS, { apiVersion: 'coordination.k8s.io/v1', kind: 'Lease' }].map(async (type) =>
      (await runtime.list(type)).map((object) => ({ ...object, kind: type.kind })),
    ),
  );
  const own = all.flat().filter(({ metadata }) => /^(alpha|beta|gamma|kept|data)-/.test(metadata.name));
  return new Map(
    own.map(({ kind, metadata, data, spec }) => [
      `${kind} ${metadata.name}`,
      { uid: metadata.uid, content: JSON.stringify([data, spec]) },
    ]),
  );
}

function observed(before, after) {
  const deleted = [...before.keys()].filter((id) => !after.has(id)).map((id) => `delete ${id}`);
  const written = [...after].flatMap(([id, { uid, content }]) => {
    if (uid !== before.get(id)?.uid) return [`create ${id}`];
    return content === before.get(id).content ? [] : [`update ${id}`];
  });
  return [...deleted, ...written].sort();
}

/** The preview knows no runtime's past: not what an earlier version left behind, nor whether a hook has run. */
function listedFor(name, { content }, before) {
  const isMoot = ({ action, note, kind, name }) =>
    before.has(`${kind} ${name}`) ? action === 'create' && /^(kept|data)-/.test(name) : note === 'if the hook has run';
  const objects = content.filter(({ kymas }) => kymas.includes(name)).flatMap(({ objects }) => objects);
  return objects
    .filter((one) => !isMoot(one))
    .map(({ action, kind, name }) => `${action} ${kind} ${name}`)
    .sort();
}

async function underWay(control, report) {
  const kymas = await Promise.all(RUNTIMES.map((name) => control.kyma(name)));
  const manifests = (await Promise.all(RUNTIMES.map((name) => control.manifests(name)))).flat();
  const isThere = ({ name, module, outcome, to }) =>
    /held|broken/.test(outcome) ||
    manifests.find(({ metadata }) => metadata.name.startsWith(`${name}-${module}-`))?.spec.version === to;
  const isCurrent = ({ metadata, status }) => status?.conditions?.at(-1).observedGeneration === metadata.generation;
  const hasValues = ({ metadata: { name, labels } }) =>
    manifests.every(
      ({ metadata, spec }) =>
        !metadata.name.startsWith(`${name}-${CHART}`) ||
        spec.install.source.inputs.matched.length === Number(labels.size === 'l'),
    );
  return [
    ...report.impact.filter((one) => !isThere(one)),
    ...kymas.filter((one) => !isCurrent(one) || !hasValues(one)),
    ...manifests.filter((one) => !isCurrent(one) || one.status.state !== 'Ready'),
  ].map((one) => one.status ?? one);
}

test('the objects that the preview lists for a runtime are exactly those that are then created, changed or deleted on it', async (context) => {
  needProgram(context, 'helm');
  const seen = new Set();
  for (const { contents, commits } of fc.sample(world, {
    seed: Number(process.env.SEED ?? 20),
    numRuns: Number(process.env.RUNS ?? 1),
  })) {
    const control = await World.on();
    const runtimes = await Promise.all(RUNTIMES.map((name) => proxiedRuntime(control, name)));
    const agent = await control.agent(['--controllers', 'kyma,manifest']);
    const repo = new Repo(catalogueFiles(contents));
    for (const files of commits) {
      const base = repo.head;
      repo.commit(files);
      const before = await Promise.all(runtimes.map(objectsOn));
      const report = (
        await control.sluice(['diff', base, 'HEAD', '--repo', repo.folder, '--cluster', '-o', 'json'])
      ).json();
      expect(report.findings.filter(({ severity, code }) => severity === 'error' || code === 'not-checked')).toEqual(
        [],
      );
      // Kymas and releases arrive one by one, and the states in between are no part of the promise.
      const freeze = (frozen) =>
        Promise.all(
          RUNTIMES.map((name) =>
            control
              .patch(kyma(name, '', []), { metadata: { labels: { 'sluice.dev/frozen': frozen } } })
              .catch(() => {}),
          ),
        );
      await freeze('true');
      expect(await control.sluice(['sync', '--repo', repo.folder])).toMatchObject({ code: 0 });
      await control.drainKymaQueue(agent);
      await freeze(null);
      await expect.poll(() => underWay(control, report)).toEqual([]);
      for (const [index, name] of RUNTIMES.entries()) {
        const listed = listedFor(name, report, before[index]);
        expect(listed, name).toEqual(observed(before[index], await objectsOn(runtimes[index])));
        for (const line of listed) seen.add(`${line.split(' ')[0]} ${line.includes(CHART)}`);
      }
    }
    await agent.stop();
  }
  expect(seen.size).toBe(6);
});

const set = (spec) => ({
  ...deployment('a', 'a:1'),
  kind: 'StatefulSet',
  spec: { ...deployment('a', 'a:1').spec, serviceName: 'a', ...spec },
});
const service = (spec) => ({
  apiVersion: 'v1',
  kind: 'Service',
  metadata: { name: 'a' },
  spec: { ports: [{ port: 80 }], ...spec },
});
const secret = (more) => ({ apiVersion: 'v1', kind: 'Secret', metadata: { name: 'a' }, ...more });
const claimed = (spec) => ({ ...claim('a'), spec: { ...claim('a').spec, ...spec } });
const global = (apiVersion, kind) => (more) => ({ apiVersion, kind, metadata: { name: 'a' }, ...more });
const storage = (more) => global('storage.k8s.io/v1', 'StorageClass')({ provisioner: 'example.com/a', ...more });
const selecting = (kind, matchLabels, more) => {
  const { spec } = deployment('a', 'a:1');
  const template = { ...spec.template, metadata: { labels: { app: 'a', tier: 'b' } } };
  return {
    apiVersion: 'apps/v1',
    kind,
    metadata: { name: 'a' },
    spec: { selector: { matchLabels, ...more }, template },
  };
};

test('a change is called immutable exactly where the API server refuses it', async () => {
  const runtime = await (await World.on()).runtime();
  const pairs = [
    ...['Deployment', 'DaemonSet', 'ReplicaSet', 'StatefulSet'].map((kind) => [
      selecting(kind, { app: 'a' }),
      selecting(kind, { app: 'a', tier: 'b' }),
    ]),
    [selecting('Deployment', { app: 'a' }), selecting('Deployment', { app: 'a' }, { matchExpressions: [] })],
    ...[
      { serviceName: 'b' },
      { replicas: 2 },
      { podManagementPolicy: 'Parallel' },
      { podManagementPolicy: 'OrderedReady' },
    ].map((spec) => [set({}), set(spec)]),
    ...[claim('a', '2Gi'), claim('a', '1024Mi'), claimed({ volumeMode: 'Filesystem' })].map((next) => [
      set({ volumeClaimTemplates: [claim('a')] }),
      set({ volumeClaimTemplates: [next] }),
    ]),
    [service({}), service({ clusterIP: 'None' })],
    [service({ clusterIP: 'None' }), service({})],
    [service({}), service({ ports: [{ port: 81 }] })],
    [binding('a', 'view'), binding('a', 'edit')],
    ...[{ type: 'Opaque' }, { type: 'example.com/other' }].map((more) => [secret({}), secret(more)]),
    ...[true, false].map((immutable) => ['a', 'b'].map((value) => ({ ...configMap('a', { value }), immutable }))),
    ...[{ accessModes: ['ReadWriteMany'] }, { volumeMode: 'Block' }].map((spec) => [claimed({}), claimed(spec)]),
    [claimed({ storageClassName: 'a' }), claimed({ storageClassName: 'b' })],
    [claim('a', '2Gi'), claim('a', '1Gi')],
    ...[
      { parameters: { a: 'b' } },
      { reclaimPolicy: 'Retain' },
      { reclaimPolicy: 'Delete' },
      { allowVolumeExpansion: true },
    ].map((more) => [storage({}), storage(more)]),
    [{ value: 1 }, { value: 2 }].map(global('scheduling.k8s.io/v1', 'PriorityClass')),
    [{ handler: 'a' }, { handler: 'b' }].map(global('node.k8s.io/v1', 'RuntimeClass')),
    ['example.com/a', 'example.com/b'].map((controller) =>
      global('networking.k8s.io/v1', 'IngressClass')({ spec: { controller } }),
    ),
  ];
  const verdicts = await Promise.all(
    pairs.map(async (pair, index) => {
      const isGlobal = /Class$|^Cluster/.test(pair[0].kind);
      const [before, after] = pair.map((object) => ({
        ...object,
        metadata: { name: `${runtime.namespace}-${index}`, namespace: isGlobal ? undefined : runtime.namespace },
      }));
      const live = await runtime.cluster.apply(before, { fieldManager: 'test' });
      const isRefused = await runtime.cluster.apply(after, { fieldManager: 'test' }).then(
        () => false,
        ({ code }) => code === 422,
      );
      await runtime.cluster.delete({
        ...before,
        metadata: { name: live.metadata.name, namespace: live.metadata.namespace },
      });
      return isRefused === immutableChanges(before, after).length > 0 ? [] : [`${index} ${before.kind}: ${isRefused}`];
    }),
  );
  expect(verdicts.flat()).toEqual([]);
});
