import { expect, test } from 'vitest';
import { klmManifestName } from '../../src/api/lifecycle-manager.ts';
import { catalogueOf } from '../../src/release/catalogue.ts';
import { asChosen, asItsManagerSees } from '../../src/release/choice.ts';
import { isFrozen, managementOf, requestedTransfer } from '../../src/release/management.ts';
import { desiredManifest, updatedManifest } from '../../src/release/manifest.ts';
import { resolveModule, resolveModules } from '../../src/release/resolve.ts';
import { judgeRequest, requestIn } from '../../src/release/self-service/request.ts';
import { runtimeStatus } from '../../src/release/self-service/status.ts';
import { withImages, withPullSecret } from '../../src/render/workloads.ts';
import { sluice } from '../support/cli.ts';
import { scratchFolder } from '../support/files.ts';
import { configMap, deployment, kyma, release, template, yaml } from '../support/objects.ts';
import { Repo } from '../support/repo.ts';

const OP = 'operator.kyma-project.io';
const THEIRS = { [`${OP}/managed-by`]: 'lifecycle-manager' };
const [SKIPPED, MANAGED] = [{ [`${OP}/skip-reconciliation`]: 'true' }, { 'sluice.dev/managed': 'true' }];

function withRecord(object, name, record) {
  const annotations = record && { [`sluice.dev/${name}`]: JSON.stringify({ format: 1, ...record }) };
  return { ...object, metadata: { ...object.metadata, annotations } };
}

test.for([
  ['no label', {}, [], undefined, 'Ours', undefined, false],
  ['a skip label', SKIPPED, [], undefined, 'Ours', undefined, true],
  ["lifecycle-manager's label", THEIRS, [], undefined, 'Theirs', undefined, false],
  ['our label, and no trace of a pass', { ...THEIRS, ...SKIPPED, ...MANAGED }, [], undefined, 'Ours', undefined, false],
  [
    'our label, and their finalizer',
    { ...THEIRS, ...SKIPPED, ...MANAGED },
    [`${OP}/Kyma`],
    undefined,
    'Theirs',
    'takeover',
    true,
  ],
  ['our label and a freeze', { ...MANAGED, 'sluice.dev/frozen': 'true' }, [], 'Ours', 'Ours', undefined, true],
  ['our label taken off', { ...THEIRS, ...SKIPPED }, [], 'Ours', 'Ours', 'handback', false],
  [
    'another label, and their finalizer',
    { [`${OP}/managed-by`]: 'kcp' },
    [`${OP}/Kyma`],
    undefined,
    'Theirs',
    undefined,
    false,
  ],
  ['both labels taken off', SKIPPED, [], 'Ours', 'Ours', undefined, false],
  [
    'a takeover under way',
    { ...THEIRS, ...SKIPPED, ...MANAGED },
    [`${OP}/Kyma`],
    'TakingOver',
    'TakingOver',
    undefined,
    false,
  ],
])('who manages a Kyma with %s', ([, labels, finalizers, recorded, ...expected]) => {
  const object = withRecord(kyma('shop', 'regular', [], labels), 'management', recorded && { state: recorded });
  object.metadata.finalizers = finalizers;
  expect([managementOf(object), requestedTransfer(object), isFrozen(object)]).toEqual(expected);
});

test("a customer's choice replaces the spec, and the operator's pins stay", () => {
  const stored = kyma('shop', 'regular', ['default', { name: 'keda', version: '1.0.0' }], {
    'sluice.dev/self-service': 'true',
  });
  stored.spec.skipMaintenanceWindows = true;
  const choice = { channel: 'fast', modules: [{ name: 'istio' }, { name: 'keda', channel: 'experimental' }] };
  const chosen = asChosen(withRecord(stored, 'choice', choice));
  expect(chosen.spec).toEqual({
    operatorModules: stored.spec.modules,
    channel: 'fast',
    modules: [{ name: 'istio' }, { name: 'keda', version: '1.0.0' }],
    skipMaintenanceWindows: true,
  });
  expect(asChosen(chosen)).toEqual(chosen);
});

test("a mandatory module follows the operator's entry, and never the customer's", () => {
  const mandatory = (name) => release(name, undefined, { spec: { mandatory: { version: '1.1.0' } } });
  const templates = ['pinned', 'evaded'].flatMap((name) => [template(name, '1.0.0'), template(name, '1.1.0')]);
  const stored = kyma('shop', 'regular', [{ name: 'pinned', version: '1.0.0' }], { 'sluice.dev/self-service': 'true' });
  const chosen = asChosen(
    withRecord(stored, 'choice', { channel: 'regular', modules: [{ name: 'evaded', managed: false }] }),
  );
  expect(
    resolveModules(chosen, new Map(), catalogueOf([mandatory('pinned'), mandatory('evaded')], templates)),
  ).toMatchObject([
    { module: 'evaded', action: 'set', version: '1.1.0' },
    { module: 'pinned', action: 'set', version: '1.0.0' },
  ]);
});

test("a module stays on its channel when the Kyma's own moves to one that it is not offered in", () => {
  const menu = {
    channelsOf: (name) => (name === 'istio' ? ['regular'] : ['regular', 'fast']),
    hasChannel: () => true,
    isMandatory: () => false,
  };
  const modules = [{ name: 'istio', customResourcePolicy: 'Ignore' }, { name: 'keda' }];
  const request = requestIn(kyma('default', 'fast', modules));
  const first = judgeRequest(request, { channel: 'regular', modules: [{ name: 'istio' }, { name: 'keda' }] }, menu);
  expect(first).toEqual({
    choice: { channel: 'fast', modules: [{ ...modules[0], channel: 'regular' }, { name: 'keda' }] },
    refusals: [{ module: 'istio', message: 'istio has no channel fast here: its channels are regular' }],
  });
  expect(judgeRequest(request, first.choice, menu)).toEqual(first);
});

// The expected names were printed by lifecycle-manager's own function.
test.for([
  ['shop', 'keda', 'kyma-project.io/module/keda', 'shop-keda-1095022605'],
  [
    '0c3f5b1e-7a52-4d0e-9b7c-2f6d8a41e593',
    'application-connector',
    'kyma-project.io/module/application-connector',
    '0c3f5b1e-7a52-4d0e-9b7c-2f6d8a41e593-application-connector-134',
  ],
  [
    '0c3f5b1e-7a52-4d0e-9b7c-2f6d8a41e593',
    'cut',
    'example.com/ends-just-before-the-cut',
    '0c3f5b1e-7a52-4d0e-9b7c-2f6d8a41e593-ends-just-before-the-cut',
  ],
])(
  'the Manifest of %s, %s and %s is named as lifecycle-manager names it',
  ([kymaName, module, component, expected]) => {
    expect(klmManifestName(kymaName, module, component)).toBe(expected);
  },
);

const DIGEST = `@sha256:${'a'.repeat(64)}`;

// The expected images were printed by lifecycle-manager's own rewriter.
test.for([
  [
    'public.example.com/a/web:1',
    `mirror.example.com:5000/b/c/web:1${DIGEST}`,
    `mirror.example.com:5000/b/c/web:1${DIGEST}`,
  ],
  [`web:1${DIGEST}`, 'mirror.example.com/web:1', 'mirror.example.com/web:1'],
  ['public.example.com/web:1', 'mirror.example.com/web:2', 'public.example.com/web:1'],
  ['public.example.com/my-web:1', 'mirror.example.com/web:1', 'public.example.com/my-web:1'],
  ['public.example.com/web', `mirror.example.com/web${DIGEST}`, `mirror.example.com/web${DIGEST}`],
  ['public.example.com/web:1', 'web:1', 'docker.io/library/web:1'],
  ['public.example.com/web:1', 'team/web:1', 'docker.io/team/web:1'],
  ['localhost:5000/web:1', 'index.docker.io/team/web:1', 'docker.io/team/web:1'],
])('%s, with %s in the descriptor, becomes %s', ([declared, mirrored, expected]) => {
  const object = deployment('web', declared);
  const pod = object.spec.template.spec;
  pod.initContainers = [
    {
      name: 'init',
      env: [
        { name: 'IMAGE', value: declared },
        { name: 'OTHER', valueFrom: {} },
      ],
    },
  ];
  const [{ spec }, other] = withImages([object, { ...object, kind: 'DaemonSet' }], [mirrored]);
  const { containers, initContainers } = spec.template.spec;
  expect([containers[0].image, initContainers[0].env[0].value, other.spec.template.spec]).toEqual([
    expected,
    expected,
    pod,
  ]);
});

test.for([
  ['CreateAndDelete', {}, { name: 'default', namespace: 'kyma-system' }],
  ['CreateAndDelete', { [`${OP}/is-cluster-scoped`]: 'true' }, { name: 'default' }],
  ['Ignore', {}, undefined],
])(
  "under %s and with %j, the customer's status names the default resource as %j",
  ([customResourcePolicy, annotations, expected]) => {
    const component = 'kyma-project.io/module/keda';
    const catalogue = catalogueOf(
      [release('keda', { regular: '1.0.0' }, { spec: { ocmComponentName: component } })],
      [
        template('keda', '1.0.0', {
          link: 'https://example.com/keda',
          metadata: { annotations },
          spec: { data: configMap('default') },
        }),
      ],
    );
    const shop = kyma('shop', 'regular', [{ name: 'keda', customResourcePolicy }]);
    const manifest = desiredManifest(shop, resolveModules(shop, new Map(), catalogue)[0]);
    const status = { modules: [{ name: 'keda', state: 'Ready', channel: 'regular' }] };
    const [shown] = runtimeStatus({ ...shop, status }, [manifest], catalogue, []).modules;
    expect(shown).toMatchObject({ fqdn: component, ocmComponentName: component });
    expect(shown.resource?.metadata).toEqual(expected);
  },
);

test('a pull Secret is attached once, and only the manager is told its name', () => {
  const podOf = (object, isManager) => withPullSecret(object, 'pull', isManager).spec.template.spec;
  const web = deployment('web', 'web:1');
  expect(podOf(web, false)).toEqual({ ...web.spec.template.spec, imagePullSecrets: [{ name: 'pull' }] });
  expect(podOf(withPullSecret(web, 'pull', true), true)).toEqual({
    containers: [{ name: 'main', image: 'web:1', env: [{ name: 'SKR_IMG_PULL_SECRET', value: 'pull' }] }],
    imagePullSecrets: [{ name: 'pull' }],
  });
});

test('new content settings change no version that runs, and come with the next, and not with a rollback', () => {
  const shop = kyma('shop', 'regular', ['keda']);
  function manifestFor(version, settings, current) {
    const releases = [release('keda', { regular: version }, { spec: { ocmComponentName: 'example.com/keda' } })];
    const catalogue = catalogueOf(releases, [template('keda', version, { link: 'https://example.com/keda.yaml' })]);
    const manifest = desiredManifest(
      shop,
      resolveModule(shop, { name: 'keda' }, undefined, catalogue),
      settings,
      current,
    );
    return { ...manifest, status: { lastOperation: { operation: `applied ${version}` } } };
  }
  const [running, settings] = [manifestFor('1.0.0', {}), { prefersOcm: true, pullSecret: 'pull' }];
  expect(manifestFor('1.0.0', settings, running)).toEqual(running);
  const next = manifestFor('1.1.0', settings, running);
  expect(next.spec.install.source).toMatchObject({
    component: 'example.com/keda',
    localizeImages: true,
    pullSecret: 'pull',
  });
  expect(manifestFor('1.1.0', {}, next)).toEqual(next);
  const back = manifestFor('1.0.0', settings, { ...updatedManifest(running, next), status: next.status });
  expect({ ...back.spec.install.source, previous: undefined }).toEqual(running.spec.install.source);
});

const { descriptor, ...bare } = template('keda', '1.0.0', { link: 'repo:payload/keda.yaml' }).spec;
const REFUSED = {
  'config/template.yaml': { ...template('keda', '1.0.0'), spec: bare },
  'config/release.yaml': release(
    'keda',
    { regular: '1.0.0' },
    { spec: { kymaSelector: { matchLabels: { plan: 'gold' } } } },
  ),
  'config/kyma.yaml': kyma('shop', 'regular', [{ name: 'keda', version: '1.0.0' }]),
  'payload/keda.yaml': configMap('keda'),
};

async function findingsOf(...args) {
  const { findings } = (await sluice([...args, '-o', 'json'])).json();
  return findings.map(({ severity, code, file, message }) => `${severity} ${code} ${file}: ${message}`);
}

test('validate reports what lifecycle-manager refuses, if asked or if the repo has a Kyma of its', async () => {
  const folder = scratchFolder(REFUSED);
  expect(await findingsOf('validate', folder, '--path', 'config')).toEqual([]);
  const findings = await findingsOf('validate', folder, '--path', 'config', '--for', 'lifecycle-manager');
  const causes = [
    /kyma\.yaml.*pin/,
    /release\.yaml.*ocmComponentName/,
    /release\.yaml.*kymaSelector/,
    /template\.yaml.*descriptor/,
    /template\.yaml.*repo: link/,
  ];
  expect(findings).toEqual(
    causes.map((cause) => expect.stringMatching(new RegExp(`^error lifecycle-manager config/${cause.source}`))),
  );
  const withKyma = scratchFolder({ ...REFUSED, 'config/theirs.yaml': kyma('theirs', 'regular', [], THEIRS) });
  expect(await findingsOf('validate', withKyma, '--path', 'config')).toEqual(findings.slice(1));
});

test('validate reports a retired module and a channel in a template, which lifecycle-manager does not know', async () => {
  const retired = release('keda', undefined, {
    metadata: { annotations: { 'sluice.dev/retire': 'true' } },
    spec: { mandatory: { version: '1.0.0' }, ocmComponentName: 'kyma-project.io/module/keda' },
  });
  const folder = scratchFolder({
    'keda.yaml': [retired, template('keda', '1.0.0')],
    'old.yaml': template('old', '1.0.0', { spec: { channel: 'regular' } }),
  });
  expect(await findingsOf('validate', folder, '--for', 'lifecycle-manager')).toEqual([
    expect.stringContaining('retired'),
    expect.stringContaining('no channel'),
  ]);
});

test("a Kyma of lifecycle-manager's follows what its status says, not what its customer began with", () => {
  const stored = kyma('shop', 'regular', [{ name: 'keda', channel: 'fast', managed: false }], THEIRS);
  const status = { activeChannel: 'regular', modules: [{ name: 'keda', channel: 'regular', state: 'Ready' }] };
  expect(asItsManagerSees({ ...stored, status }).spec.modules).toEqual([{ name: 'keda' }]);
});

test("diff reports it for the changed objects, if the fleet has a Kyma of lifecycle-manager's", async () => {
  const repo = new Repo(REFUSED);
  repo.commit({ 'config/release.yaml': release('keda', { regular: '1.0.0' }) });
  const fleetOf = (labels) =>
    `${scratchFolder({ 'fleet.yaml': yaml(kyma('other', 'regular', [], labels)) })}/fleet.yaml`;
  const diff = (labels) =>
    findingsOf('diff', 'HEAD~', 'HEAD', '--repo', repo.folder, '--path', 'config', '--fleet', fleetOf(labels));
  expect([await diff({}), await diff(THEIRS)]).toEqual([
    [],
    [expect.stringMatching(/release\.yaml.*ocmComponentName/)],
  ]);
});

test("an empty kymaSelector is an error and selects nobody, and lifecycle-manager's window policy is checked", async () => {
  const empty = release('keda', { regular: '1.0.0' }, { spec: { kymaSelector: { matchLabels: {} } } });
  const files = {
    'all.yaml': yaml(empty, template('keda', '1.0.0'), configMap('maintenance-config', { 'policy.json': '{' })),
  };
  expect(await findingsOf('validate', scratchFolder(files))).toEqual([
    expect.stringMatching(/^error empty-selector/),
    expect.stringMatching(/^error bad-window-policy/),
  ]);
  const catalogue = catalogueOf([empty], [template('keda', '1.0.0')]);
  expect(resolveModule(kyma('shop', 'regular', []), { name: 'keda' }, undefined, catalogue)).toMatchObject({
    reason: 'NotAllowed',
  });
});
