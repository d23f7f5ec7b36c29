import { readFileSync } from 'node:fs';
import Ajv from 'ajv';
import pc from 'picocolors';
import { expect, test } from 'vitest';
import { renderGithub } from '../../src/preview/render/github.ts';
import { renderHtml } from '../../src/preview/render/html.ts';
import { renderMarkdown } from '../../src/preview/render/markdown.ts';
import { renderText } from '../../src/preview/render/text.ts';
import { chart, chartVersion, packaged } from '../support/charts.ts';
import { sluice } from '../support/cli.ts';
import { binding, claim, moduleFiles, pod, previewFiles, role, upgrade, webhook } from '../support/contents.ts';
import { read } from '../support/files.ts';
import { needProgram } from '../support/needs.ts';
import {
  configMap,
  crd,
  deployment,
  kyma,
  release,
  rolloutPolicy,
  template,
  widget,
  yaml,
} from '../support/objects.ts';
import { HOSTILE, times } from '../support/previews.ts';
import { loopbackServer, Repo } from '../support/repo.ts';

const annotated = (object, annotations) => ({ ...object, metadata: { ...object.metadata, annotations } });
const rule = (resources, verbs, more) => ({
  apiGroups: [''],
  resources: resources.split(' '),
  verbs: verbs.split(' '),
  ...more,
});
const bound = (name, ...rules) => [role(name, rules), binding(name, name)];
const account = (name) => ({
  object: { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name } },
  subject: { kind: 'ServiceAccount', name, namespace: 'kyma-system' },
});
const READS_SECRETS = rule('secrets', 'get list');
const WEB = deployment('web', 'web:1');
const reselected = (object) => ({ ...object, spec: { ...object.spec, selector: { matchLabels: { app: 'other' } } } });
const widgets = (properties) => crd('example.com', { type: 'object', properties });
const SIZE = { size: { type: 'integer' } };
const stored = (storage) => {
  const [first] = widgets(SIZE).spec.versions;
  return {
    ...widgets(SIZE),
    spec: {
      ...widgets(SIZE).spec,
      versions: ['v1', 'v2'].map((name) => ({ ...first, name, storage: name === storage })),
    },
  };
};
const manager = (more) => ({
  manager: { group: 'apps', version: 'v1', kind: 'Deployment', name: 'web', namespace: 'kyma-system', ...more },
});
const data = (spec, namespace) => ({ data: widget('example.com', 'default', spec, { namespace }) });

test.for([
  [
    'rbac-widened',
    'a binding to cluster-admin',
    [],
    [binding('admin', 'cluster-admin')],
    'ClusterRoleBinding admin now gives cluster-admin to ServiceAccount kyma-system/operator in the whole cluster',
  ],
  ['', 'a binding to view', [], [binding('reader', 'view')]],
  ['', 'a renamed binding to cluster-admin', [binding('old', 'cluster-admin')], [binding('new', 'cluster-admin')]],
  [
    'rbac-widened',
    'a group added to a binding',
    [binding('a', 'cluster-admin')],
    [binding('a', 'cluster-admin', { kind: 'Group', name: 'system:authenticated' })],
    'Group system:authenticated',
  ],
  ['rbac-widened', 'a wildcard', bound('a', rule('pods', 'get')), bound('a', rule('pods', '*')), '* on pods'],
  [
    'rbac-widened',
    'a wildcard in a role that nothing binds',
    [role('a', [])],
    [role('a', [rule('*', 'get')])],
    'get on *',
  ],
  [
    '',
    "a wildcard on the module's own kinds",
    [widgets(SIZE)],
    [widgets(SIZE), ...bound('a', rule('*', '*', { apiGroups: ['example.com'] }))],
  ],
  [
    'rbac-widened',
    'Secrets',
    bound('a', rule('pods', 'get')),
    bound('a', rule('pods secrets', 'get')),
    'get on secrets',
  ],
  ['', 'ConfigMaps', bound('a', rule('pods', 'get')), bound('a', rule('pods configmaps', 'get'))],
  ['', 'one more way to read Secrets', bound('a', READS_SECRETS), bound('a', rule('secrets', 'get list watch'))],
  [
    'rbac-widened',
    'writing Secrets after reading them',
    bound('a', READS_SECRETS),
    bound('a', rule('secrets', 'get update')),
    'update on secrets',
  ],
  [
    'rbac-widened',
    'all Secrets after one',
    bound('a', { ...READS_SECRETS, resourceNames: ['own'] }),
    bound('a', READS_SECRETS),
  ],
  ['', 'one Secret after all', bound('a', READS_SECRETS), bound('a', { ...READS_SECRETS, resourceNames: ['own'] })],
  [
    'rbac-widened',
    "all namespaces' Secrets after one's",
    [role('a', [READS_SECRETS]), { ...binding('a', 'a'), kind: 'RoleBinding' }],
    bound('a', READS_SECRETS),
  ],
  [
    '',
    'a role that is split and renamed',
    bound('a', rule('secrets pods', 'get')),
    [...bound('b', rule('secrets', 'get')), ...bound('c', rule('pods', 'get'))],
  ],
  [
    'rbac-widened',
    'a binding of a role that was unbound',
    [role('a', [READS_SECRETS])],
    bound('a', READS_SECRETS),
    'through ClusterRoleBinding a',
  ],
  ...['escalate', 'bind', 'impersonate'].map((verb) => [
    'rbac-widened',
    verb,
    bound('a'),
    bound('a', rule('roles', verb)),
    verb,
  ]),
  [
    'rbac-widened',
    'a binding that passes to another account',
    [binding('a', 'cluster-admin')],
    [binding('a', 'cluster-admin', account('web').subject)],
  ],
  [
    '',
    'an account that is renamed',
    ...['old', 'new'].map((name) => [account(name).object, binding('a', 'cluster-admin', account(name).subject)]),
  ],
  [
    'rbac-widened',
    'a role that now adds to view',
    ...['admin', 'view'].map((to) => [
      {
        ...role('a', [READS_SECRETS]),
        metadata: { name: 'a', labels: { [`rbac.authorization.k8s.io/aggregate-to-${to}`]: 'true' } },
      },
    ]),
    'everyone with the role view',
  ],
  [
    'rbac-widened',
    'a built-in group that a CRD claims',
    [],
    [
      crd('rbac.authorization.k8s.io'),
      role('a', [rule('clusterroles', 'bind', { apiGroups: ['rbac.authorization.k8s.io'] })]),
    ],
  ],
  ['rbac-widened', "a controller's role", [], [binding('a', 'system:controller:generic-garbage-collector')]],
  [
    '',
    'a malformed selector and name',
    [],
    [
      {
        ...role('a', []),
        aggregationRule: { clusterRoleSelectors: [{ matchExpressions: [null] }, { matchExpressions: { key: 'a' } }] },
      },
      binding('a', 'a', { name: { toString: 1 } }),
    ],
  ],
  [
    'privilege-added',
    'another program in place of a privileged one',
    [pod(WEB, {}, { privileged: true })],
    [pod(deployment('new', 'other:1'), {}, { privileged: true })],
  ],
  [
    'privilege-added',
    'a webhook that loses its selector',
    [{ ...webhook(), webhooks: [{ ...webhook().webhooks[0], namespaceSelector: { matchLabels: { a: 'b' } } }] }],
    [webhook()],
    'exempts no namespace',
  ],
  ['privilege-added', 'a privileged container', [WEB], [pod(WEB, {}, { privileged: true })], 'container main'],
  ['', 'a container that says it is not privileged', [WEB], [pod(WEB, {}, { privileged: false })]],
  [
    '',
    'a privileged workload that is renamed',
    [pod(WEB, {}, { privileged: true })],
    [pod(deployment('new', 'web:2'), {}, { privileged: true })],
  ],
  [
    'privilege-added',
    'a host path',
    [WEB],
    [pod(WEB, { volumes: [{ name: 'a', hostPath: { path: '/etc' } }] })],
    'host path /etc',
  ],
  ['', 'an empty folder', [WEB], [pod(WEB, { volumes: [{ name: 'a', emptyDir: {} }] })]],
  ['privilege-added', 'the host network', [WEB], [pod(WEB, { hostNetwork: true })], "host's network"],
  ['privilege-added', 'a webhook that fails closed by default', [], [webhook()], 'fails closed'],
  ['privilege-added', 'a webhook that stops failing open', [webhook('Ignore')], [webhook('Fail')]],
  ['', 'a webhook that fails open', [], [webhook('Ignore')]],
  ['data-left', 'a claim that leaves', [claim('db')], [], 'It stays on each runtime'],
  [
    'data-left',
    'a claim that is meant to go',
    [annotated(claim('db'), { 'sluice.dev/prune': 'true' })],
    [],
    'deleted with its data',
  ],
  ['', 'a claim that grows', [claim('db')], [claim('db', '2Gi')]],
  ['immutable-change', 'a new selector', [WEB], [reselected(WEB)], 'spec.selector'],
  [
    '',
    'a new selector on an object that may be replaced',
    [WEB],
    [annotated(reselected(WEB), { 'sluice.dev/replace': 'true' })],
  ],
  [
    'immutable-change',
    'a claim that would have to be replaced',
    [claim('db')],
    [annotated(claim('db', '1Gi', 'ReadWriteMany'), { 'sluice.dev/replace': 'true' })],
    'it holds data',
  ],
  [
    'rollback-unsafe',
    'a new storage version',
    [stored('v1')],
    [stored('v2')],
    'widgets.example.com now stores its objects as v2',
  ],
  [
    'rollback-unsafe',
    'a new field',
    [widgets(SIZE)],
    [widgets({ ...SIZE, colour: { type: 'string' } })],
    'gains spec.colour. A rollback to 1.0.0 drops',
  ],
  [
    'rollback-unsafe',
    'a field that is no longer required',
    [crd('example.com', { type: 'object', properties: SIZE, required: ['size'] })],
    [widgets(SIZE)],
    'spec.size: is now required',
  ],
  ['', 'a new description', [widgets(SIZE)], [widgets({ size: { type: 'integer', description: 'How large.' } })]],
  ['', 'a new CRD', [], [widgets(SIZE)]],
  [
    'namespace-moved',
    'an operator in another namespace',
    [WEB],
    [deployment('web', 'web:1', { namespace: 'keda' })],
    'from namespace kyma-system',
  ],
  [
    '',
    'an operator that now names the default namespace',
    [WEB],
    [deployment('web', 'web:1', { namespace: 'kyma-system' })],
  ],
  [
    'namespace-moved',
    'a default resource in another namespace',
    [widgets(SIZE)],
    [widgets(SIZE)],
    'keeps it in namespace a',
    [data({}, 'a'), data({}, 'b')],
  ],
  [
    'invalid-template',
    'a manager that is not in the content',
    [WEB],
    [WEB],
    'the content has kyma-system/web',
    [{}, manager({ name: 'wbe' })],
  ],
  ['', 'a manager that names no namespace', [WEB], [WEB], '', [{}, manager({ namespace: undefined })]],
  [
    'invalid-template',
    'a default resource that fails its CRD',
    [widgets(SIZE)],
    [widgets(SIZE)],
    'spec.size',
    [{}, data({ size: 'large' })],
  ],
  ['', 'a default resource that fits its CRD', [widgets(SIZE)], [widgets(SIZE)], '', [{}, data({ size: 3 })]],
  ['unknown-field', 'replica for replicas', [WEB], [{ ...WEB, spec: { ...WEB.spec, replica: 3 } }], 'spec.replica,'],
  [
    '',
    'replicas, and any field of a custom resource',
    [WEB],
    [{ ...WEB, spec: { ...WEB.spec, replicas: 3 } }, widget('example.com', 'a', { replica: 3 })],
  ],
])('%s: %s', async ([code, , before, after, text = '', specs]) => {
  const { findings } = (await upgrade(before, after, { specs })).report;
  const severity = /^(immutable|invalid)/.test(code) ? 'error' : 'warning';
  expect(findings).toMatchObject(
    code ? [{ code, severity, file: 'keda-1.1.0.yaml', message: expect.stringContaining(text) }] : [],
  );
});

test('a template with no content is an error only where Sluice installs it', async () => {
  const codes = async (...more) =>
    (await previewFiles({}, { 'all.yaml': [template('keda', '1.0.0'), ...more] })).report.findings.map(
      ({ code }) => code,
    );
  const [offered, shop] = [release('keda', { regular: '1.0.0' }), kyma('shop', 'regular', ['keda'])];
  expect(await codes(offered, shop)).toEqual(['invalid-template']);
  expect(await codes(offered)).toEqual([]);
  expect(await codes({ ...offered, spec: { ...offered.spec, ocmComponentName: 'example.com/keda' } }, shop)).toEqual([
    'not-checked',
  ]);
});

test.for([
  ['policy-unused', rolloutPolicy({ modules: ['keda', 'kdea'] })],
  ['policy-unused', rolloutPolicy({ channels: ['regualr'] })],
  ['', rolloutPolicy({ modules: ['keda'], channels: ['regular'] })],
  ['retire-ignored', release('old', {}, { metadata: { annotations: { 'sluice.dev/retire': 'true' } } })],
  [
    '',
    release('old', undefined, {
      metadata: { annotations: { 'sluice.dev/retire': 'true' } },
      spec: { mandatory: { version: '1.0.0' } },
    }),
  ],
])('%s: a name or a mark that has no effect, or a near miss (%#)', async ([code, object]) => {
  const { findings } = await read({
    'all.yaml': [template('keda', '1.0.0'), template('old', '1.0.0'), release('keda', { regular: '1.0.0' }), object],
  });
  expect(findings.map((finding) => `${finding.severity} ${finding.code}`)).toEqual(code ? [`warning ${code}`] : []);
});

const SHOPS = ['shop-eu', 'shop-us'].map((name) => kyma(name, 'regular', ['keda']));

test("a move's entry has its Kymas, images and objects, fits the schema, and has no Kymas with no fleet", async () => {
  const sides = [
    [WEB, configMap('old'), claim('db')],
    [deployment('web', 'web:2'), binding('keda-admin', 'cluster-admin')],
  ];
  const report = JSON.parse(JSON.stringify((await upgrade(...sides, { fleet: SHOPS })).report));
  const namespace = 'kyma-system';
  expect(report.content).toEqual([
    {
      ...{
        module: 'keda',
        from: '1.0.0',
        to: '1.1.0',
        kymas: ['shop-eu', 'shop-us'],
        images: [{ from: 'web:1', to: 'web:2' }],
      },
      objects: [
        {
          action: 'create',
          apiVersion: 'rbac.authorization.k8s.io/v1',
          kind: 'ClusterRoleBinding',
          name: 'keda-admin',
        },
        { action: 'delete', apiVersion: 'v1', kind: 'ConfigMap', namespace, name: 'old' },
        { action: 'update', apiVersion: 'apps/v1', kind: 'Deployment', namespace, name: 'web' },
      ],
      left: [{ apiVersion: 'v1', kind: 'PersistentVolumeClaim', namespace, name: 'db', note: 'it holds data' }],
    },
  ]);
  const schema = (name) => JSON.parse(readFileSync(`schemas/${name}.json`, 'utf8'));
  const ajv = new Ajv({ strict: false, logger: false }).addSchema(schema('common'), 'common.json');
  expect(ajv.validate(schema('report'), report) || ajv.errors).toBe(true);
  expect((await upgrade(...sides)).report.content).toMatchObject([{ ...report.content[0], kymas: [] }]);
});

test('a runtime that will refuse an upgrade is broken, and keeps its version in the counts', async () => {
  const { report, fleet } = await upgrade([widgets({ ...SIZE, colour: { type: 'string' } })], [widgets(SIZE)], {
    fleet: SHOPS,
  });
  expect(report.impact).toMatchObject(
    SHOPS.map(() => ({ outcome: 'broken', reason: expect.stringContaining('widgets.example.com') })),
  );
  expect(report.content).toMatchObject([{ kymas: [], refusal: expect.stringContaining('refused') }]);
  expect(fleet.versions).toEqual([{ module: 'keda', version: '1.0.0', before: 2, after: 2 }]);
  expect((await upgrade([WEB], [reselected(WEB)], { fleet: SHOPS })).report.impact[0].outcome).toBe('broken');
});

test("a new Kyma is shown what it gets, and is not warned of a module's old rights", async () => {
  const files = {
    ...moduleFiles('1.0.0', [binding('admin', 'cluster-admin')]),
    'release.yaml': release('keda', { regular: '1.0.0' }),
  };
  const { report } = await previewFiles(files, { ...files, 'kymas.yaml': SHOPS });
  expect(report).toMatchObject({
    findings: [],
    content: [{ to: '1.0.0', objects: [{ action: 'create', name: 'admin' }, { name: 'always' }] }],
  });
  expect((await previewFiles({}, files)).report.findings).toMatchObject([{ code: 'rbac-widened' }]);
});

const FORMATS = [
  (preview) => renderText(preview, pc.createColors(false)),
  renderMarkdown,
  renderHtml,
  renderGithub,
  ({ report }) => JSON.stringify(report),
];

test('Kymas with different values share a change that is the same, and no format shows a secret of a chart', async (context) => {
  needProgram(context, 'helm');
  const templates = {
    'secret.yaml':
      'apiVersion: v1\nkind: Secret\nmetadata: { name: db }\nstringData: { password: {{ .Values.password }} }\n',
    'note.yaml':
      'apiVersion: v1\nkind: ConfigMap\nmetadata: { name: note }\ndata: { size: s{{ .Values.size }}, dsn: "user={{ .Values.password }}" }\n',
  };
  const sized = (tier, size) => ({ selector: { matchLabels: { tier } }, values: { size } });
  const version = (number, password, large) =>
    chartVersion(number, 'repo:chart', {
      values: { password },
      overrides: [sized('a', 1), sized('b', 2), sized('c', large)],
    });
  const fleet = ['a', 'b', 'c'].map((tier) => kyma(tier, 'regular', ['keda'], { tier }));
  const base = {
    ...chart(templates, { folder: 'chart' }),
    ...version('1.0.0', 'first-hunter2', 3),
    'kymas.yaml': fleet,
  };
  const head = {
    ...base,
    ...version('1.1.0', 'second-hunter2', 4),
    'release.yaml': release('keda', { regular: '1.1.0' }),
  };
  const preview = await previewFiles({ ...base, 'release.yaml': release('keda', { regular: '1.0.0' }) }, head);
  expect(preview.report.content.map(({ kymas }) => kymas)).toEqual([['a', 'b'], ['c']]);
  expect(FORMATS[0](preview)).toMatch(/data.size: s3 → s4[\s\S]*data.password: \(hidden\) changed/);
  for (const format of FORMATS)
    expect(format(preview)).not.toMatch(new RegExp(`hunter2|${btoa('second-hunter2').slice(0, 12)}`));
});

test('the images that an operator is told to start are listed too, each beside its successor, and no secret is', async () => {
  const side = (minor, ...more) => {
    const operator = deployment('operator', 'r.io/operator:1');
    const dsn = `db.example.com/shop:hunter2-${minor}`;
    const values = [`r.io/pg:14.${minor}`, `r.io/pg:15.${minor}`, 'r.io/pooler:1', dsn, ...more];
    operator.spec.template.spec.containers[0].env = values.map((value, index) => ({ name: `V${index}`, value }));
    return [operator, { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'db' }, stringData: { dsn } }];
  };
  expect((await upgrade(side(1), side(2, 'r.io/pg:16.0'))).report.content[0].images).toEqual([
    { from: 'r.io/pg:14.1', to: 'r.io/pg:14.2' },
    { from: 'r.io/pg:15.1', to: 'r.io/pg:15.2' },
    { to: 'r.io/pg:16.0' },
  ]);
});

test.for(HOSTILE)('names and images stay text in every format (%#)', async (text) => {
  const objects = (word) => [
    pod(deployment('web', word), { volumes: [{ name: 'a', hostPath: { path: word } }] }),
    binding('a', 'cluster-admin', { kind: 'User', name: word }),
    configMap('a', { [word]: word }),
  ];
  const [hostile, tame] = await Promise.all(
    [text, 'tame'].map((word) => upgrade([WEB], objects(word), { fleet: SHOPS })),
  );
  const tags = (page) => page.match(/<\/?[a-z]\w*/g).filter((tag) => !tag.endsWith('div'));
  expect(tags(renderHtml(hostile))).toEqual(tags(renderHtml(tame)));
  const outsideCode = (comment) =>
    comment.replace(/^(`{3,})diff\n[\s\S]*?\n\1$/gm, '').replace(/(?<!`)(`+)(?!`).*?(?<!`)\1(?!`)/g, '');
  expect(outsideCode(renderMarkdown(hostile))).toBe(outsideCode(renderMarkdown(tame)));
  // biome-ignore lint/suspicious/noControlCharactersInRegex: these are what must not be printed.
  expect(FORMATS[0](hostile)).not.toMatch(/^\s*::|##\[|[\u001b\u009b\u202e\r\u2028]/m);
  expect(renderGithub(hostile).split('\n')).toHaveLength(renderGithub(tame).split('\n').length);
});

test.for([30, 900])(
  'with %i dangers among large diffs, a comment fits and names each before any diff',
  async (amount) => {
    const notes = (word) =>
      times(120, (index) =>
        configMap(`note-${index}`, Object.fromEntries(times(10, (key) => [`k${key}`, word.repeat(150)]))),
      );
    const admins = times(amount, (index) =>
      binding(`zz-${index}`, 'cluster-admin', { kind: 'User', name: `user-${index}` }),
    );
    const comment = renderMarkdown(
      await upgrade([WEB, ...notes('a')], [deployment('web', 'web:2'), ...notes('b'), ...admins], { fleet: SHOPS }),
    );
    expect(comment.length).toBeLessThan(65_000);
    const summary = comment.slice(comment.indexOf('web:1 → web:2'), comment.indexOf('<details'));
    expect(new Set(summary.match(/ClusterRoleBinding zz-\d+/g)).size).toBe(amount);
  },
);

test('linked content is compared only with --fetch, from allowed hosts, and no other answer is quoted', async (context) => {
  needProgram(context, 'helm');
  const requests = [];
  const bodies = { '/1.0.0': yaml(WEB), '/1.1.0': readFileSync(packaged(chart())), '/1.2.0': 'kind: [internal-token' };
  const { url } = await loopbackServer((request, response) =>
    response.end(bodies[requests[requests.push(request.url) - 1]]),
  );
  const linked = ['1.0.0', '1.2.0'].map((version) => template('keda', version, { link: `${url}/${version}` }));
  const repo = new Repo({
    'all.yaml': linked,
    ...chartVersion('1.1.0', `${url}/1.1.0`),
    'release.yaml': release('keda', { regular: '1.0.0' }),
  });
  async function diff(regular, ...flags) {
    repo.write({ 'release.yaml': release('keda', { regular }) });
    return (await sluice(['diff', 'HEAD', '--repo', repo.folder, '-o', 'json', ...flags])).json();
  }
  const unchecked = (severity, words) => ({
    content: [],
    findings: [{ severity, code: 'not-checked', message: expect.stringContaining(words) }],
  });
  expect(await diff('1.1.0')).toMatchObject(
    unchecked('info', 'keda 1.0.0 → 1.1.0 was not compared: it is behind a link'),
  );
  expect(await diff('1.1.0', '--fetch', '--allowed-hosts', 'example.com')).toMatchObject(
    unchecked('warning', 'not in --allowed-hosts'),
  );
  expect((await sluice(['validate', repo.folder])).code).toBe(0);
  expect(requests).toEqual([]);
  expect((await diff('1.1.0', '--fetch')).content).toMatchObject([
    {
      objects: [
        { action: 'create', name: 'note' },
        { action: 'delete', name: 'web' },
      ],
    },
  ]);
  const report = await diff('1.2.0', '--fetch');
  expect(report).toMatchObject(unchecked('warning', 'gives no valid objects'));
  expect(JSON.stringify(report)).not.toContain('internal-token');
});

test('validate and diff read each --path, and any other command refuses a second', async () => {
  const repo = new Repo({ 'a/x.yaml': configMap('x'), 'b/y.yaml': configMap('y') });
  repo.write({ 'a/x.yaml': release('keda', { regular: '1.0.0' }), 'b/y.yaml': { ...configMap('y'), dat: {} } });
  const both = ['--path', 'a', '--path', 'b'];
  expect(await sluice(['validate', repo.folder, ...both])).toMatchObject({
    code: 2,
    stdout: expect.stringMatching(/unknown-field[\s\S]*a: 1 error.\nb: 1 object, no errors/),
  });
  const diff = (format) => sluice(['diff', 'HEAD', '--repo', repo.folder, ...both, '-o', format]);
  const { code, json } = await diff('json');
  expect([code, json().paths.map(({ path }) => path), json().findings.map(({ file }) => file)]).toEqual([
    2,
    ['a', 'b'],
    ['a/x.yaml', 'b/y.yaml'],
  ]);
  for (const format of ['text', 'markdown', 'html', 'github'])
    expect((await diff(format)).stdout).toMatch(/a\/x.yaml[\s\S]*b\/y.yaml/);
  expect(await sluice(['sync', '--repo', repo.folder, ...both])).toMatchObject({
    code: 2,
    stderr: 'sluice: sync takes --path only once\n',
  });
});

test('the worst of many new rights comes first, and none is cut', async () => {
  const many = times(90, (index) => rule('*', 'get', { apiGroups: [`group-${index}.of-another-team.example.com`] }));
  const text = FORMATS[0](await upgrade([], [role('a', [...many, rule('secrets', 'get'), rule('roles', 'escalate')])]));
  const summary = text.slice(0, text.indexOf('1 create'));
  expect(summary).toContain('now gives escalate on roles; get on secrets');
  expect(summary.match(/group-\d+/g)).toHaveLength(90);
});

test('with no fleet, each override and an edit in place are compared, and a value that no render shows stays hidden', async (context) => {
  needProgram(context, 'helm');
  const templates = {
    'secret.yaml':
      'apiVersion: v1\nkind: Secret\nmetadata: { name: db }\nstringData: { dsn: "password={{ .Values.pw }}" }\n',
    'note.yaml':
      'apiVersion: v1\nkind: ConfigMap\nmetadata: { name: note }\ndata: { args: "--pw={{ .Values.pw }}", colour: {{ .Values.colour }} }\n',
    'admin.yaml': `{{ if .Values.admin }}\n${yaml(binding('admin', 'cluster-admin'))}{{ end }}`,
  };
  const files = (values, overrides) => ({
    ...chart(templates, { folder: 'chart' }),
    ...chartVersion('1.0.0', 'repo:chart', {
      values,
      overrides,
      annotations: { 'sluice.dev/allow': 'template-changed' },
    }),
    'release.yaml': release('keda', { regular: '1.0.0' }),
  });
  const large = [{ selector: { matchLabels: { size: 'large' } }, values: { admin: true, unused: 'hunter2c' } }];
  const preview = await previewFiles(
    files({ pw: 'hunter2a', colour: 'red' }),
    files({ pw: 'hunter2b', colour: 'blue' }, large),
  );
  expect(preview.report.findings.map(({ code }) => code).sort()).toEqual(['rbac-widened', 'template-changed']);
  expect(FORMATS[0](preview)).toContain('values.colour: red → blue');
  for (const format of FORMATS) expect(format(preview)).not.toContain('hunter2');
});

test('a chart that Git checks out with CRLF is unchanged', async () => {
  const repo = new Repo({ ...chart(undefined, { folder: 'chart' }), ...chartVersion('1.0.0', 'repo:chart') });
  repo.git('config', 'core.autocrlf', 'true');
  repo.write({ chart: null });
  repo.git('checkout', '--', 'chart');
  expect(readFileSync(`${repo.folder}/chart/Chart.yaml`, 'utf8')).toContain('\r\n');
  expect(await sluice(['diff', 'HEAD', '--repo', repo.folder])).toMatchObject({ code: 0, stdout: 'No changes.\n' });
});
