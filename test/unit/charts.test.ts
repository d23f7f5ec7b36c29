// biome-ignore-all lint/suspicious/noTemplateCurlyInString: a chart's values refer to a Kyma in this way
import { execFileSync } from 'node:child_process';
import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { Turns } from '../../src/base/turns.ts';
import { validate } from '../../src/checkout/validate.ts';
import { ChartRenderer } from '../../src/render/chart.ts';
import { chart, chartVersion, NOTE, packaged, spyOnHelm, usePath } from '../support/charts.ts';
import { sluice } from '../support/cli.ts';
import { read, scratchFolder } from '../support/files.ts';
import { needProgram } from '../support/needs.ts';
import { crd, kyma, release, rolloutPolicy, yaml } from '../support/objects.ts';
import { loopbackServer, Repo } from '../support/repo.ts';

const SHOP = { 'release.yaml': release('keda', { regular: '1.0.0' }), 'kyma.yaml': kyma('shop', 'regular', ['keda']) };
const HEAD = 'apiVersion: v1\nkind: ConfigMap\nmetadata: { name: a }\n';

function render(files, request = {}, options = {}) {
  const bytes = new Map(Object.entries(files).map(([path, content]) => [path, Buffer.from(content)]));
  const all = { release: 'keda', namespace: 'shop', values: [], flags: ['--include-crds', '--skip-tests'], ...request };
  return new ChartRenderer(options).render({ digest: 'any', files: bytes }, all);
}

async function findings(files) {
  const found = (await validate(scratchFolder(files), { namespace: 'kcp-system' })).findings;
  return found.map(({ severity, code, file, line, message }) => `${severity} ${code} ${file}:${line} ${message}`);
}

function module(templates, settings, more) {
  return {
    ...SHOP,
    ...chart(templates, { folder: 'chart', ...more }),
    ...chartVersion('1.0.0', 'repo:chart', settings),
  };
}

async function diff(before, after) {
  const repo = new Repo(before);
  repo.write(after);
  return (await sluice(['diff', 'HEAD', '--repo', repo.folder, '-o', 'json'])).json();
}

test("a render equals helm template's, with CRDs, subcharts and a repeated key, and without tests", async (context) => {
  needProgram(context, 'helm');
  const files = chart(
    {
      'note.yaml': NOTE,
      'twice.yaml': `${HEAD}data:\n  a: first\n  a: "{{ .Capabilities.KubeVersion }} {{ .Release.Namespace }}"\n`,
      'tests/t.yaml': HEAD.replace('a }', 't-{{ randAlpha 5 | lower }}, annotations: { helm.sh/hook: test } }'),
    },
    {
      'crds/w.yaml': yaml(crd('example.com')),
      'charts/sub-1.0.0.tgz': readFileSync(
        packaged({
          ...chart({ 's.yaml': HEAD.replace('a }', 'sub }') }),
          'Chart.yaml': 'apiVersion: v2\nname: sub\nversion: 1.0.0\n',
        }),
      ),
    },
  );
  const { objects } = await render(files, { kubeVersion: '1.33.0' });
  const flags = ['--namespace=shop', '--kube-version=1.33.0', '--include-crds', '--skip-tests'];
  const printed = execFileSync('helm', ['template', 'keda', scratchFolder(files), ...flags], { encoding: 'utf8' });
  const theirs = parseAllDocuments(printed, { uniqueKeys: false }).flatMap((document) => document.toJS() ?? []);
  expect(objects.map(({ object }) => object)).toEqual(theirs);
  expect(theirs.map(({ metadata }) => metadata.name).sort()).toEqual(['a', 'note', 'sub', 'widgets.example.com']);
});

test.for([
  [
    'loops for ever',
    '{{ range until 99999 }}{{ range until 99999 }}{{ end }}{{ end }}',
    'limit of 1 s of processor time',
  ],
  ['prints without end', '{{ range until 99999 }}{{ repeat 9999999 "x" }}{{ end }}', 'limit of 256 MiB of memory'],
  [
    'calls itself',
    '{{ define "a" }}{{ include "a" . }}{{ end }}{{ include "a" . }}',
    'helm failed: .*nested reference',
  ],
  ['reads the environment', '{{ env "HOME" }}', 'cannot read the environment'],
  ['asks for a name', '{{ getHostByName "localhost" }}', 'calls getHostByName'],
  ['gives only a hook', HEAD.replace('a }', 'a, annotations: { helm.sh/hook: pre-install } }'), 'nothing but hooks'],
  ['reads the date', `${HEAD}data: { day: "{{ now | date "2006-01-02" }}" }`, 'data.day of ConfigMap a'],
  ['prints no object', 'a: b', 'in shop/templates/a.yaml, this document has no apiVersion'],
])('a chart that %s is refused', async ([name, text, cause], context) => {
  needProgram(context, 'helm');
  if (/ever|end$/.test(name)) context.skip(process.platform !== 'linux', 'only Linux tells what a process uses');
  const limits = { cpuSeconds: name === 'loops for ever' ? 1 : 10, memoryBytes: 256 * 2 ** 20 };
  await expect(render(chart({ 'a.yaml': text }), {}, { limits })).rejects.toThrow(new RegExp(cause));
});

test("a schema that refers to a server or a file is refused before helm runs, also in a subchart's archive", async (context) => {
  needProgram(context, 'helm');
  const asked = [];
  const { url } = await loopbackServer((request, response) => asked.push(request.url) && response.end('{}'));
  const withSchema = (schema) => chart(undefined, { 'values.schema.json': JSON.stringify(schema) });
  const inner = { 'charts/shop-1.0.0.tgz': readFileSync(packaged(withSchema({ properties: { a: { $ref: url } } }))) };
  for (const files of [
    withSchema({ $ref: url }),
    withSchema({ $schema: url }),
    withSchema({ $id: url, $ref: `${url}#/a` }),
    withSchema({ $ref: 'other.json' }),
    chart({}, inner),
  ])
    await expect(render(files)).rejects.toMatchObject({ code: 'needs-network' });
  expect(asked).toEqual([]);
  const local = {
    $schema: 'http://json-schema.org/draft-07/schema#',
    $ref: '#/definitions/a',
    definitions: { a: { required: ['b'] } },
  };
  await expect(render(withSchema(local))).rejects.toThrow("missing property 'b'");
});

test('output that differs between two renders is an error that names the fields, unless they are ignored', async (context) => {
  needProgram(context, 'helm');
  const secret = 'apiVersion: v1\nkind: Secret\nmetadata: { name: db }\nstringData: { password: {{ randAlpha 20 }} }\n';
  const [error] = await findings(
    module({ 's.yaml': secret, 'a.yaml': `${HEAD}data: { at: "{{ now | unixEpoch }}" }` }),
  );
  expect(error).toMatch(
    /^error unstable-render keda-1.0.0.yaml:\d+ .*for shop.*data.password of Secret db, data.at of ConfigMap a/,
  );
  const annotate = [{ kind: 'Secret', name: 'db', annotations: { 'sluice.dev/ignore': 'stringData.password' } }];
  const [first, second] = [
    await render(chart({ 's.yaml': secret }), { annotate }),
    await render(chart({ 's.yaml': secret }), { annotate }),
  ];
  expect([first.isGenerated, first.objects[0].hash]).toEqual([true, second.objects[0].hash]);
  await expect(render(chart(), { annotate })).rejects.toThrow('annotate Secret db, which the chart does not render');
  await expect(render(chart({ 'a.yaml': HEAD.replace('a }', 'a-{{ randAlpha 9 | lower }} }') }))).rejects.toThrow(
    'ConfigMap a-… another name',
  );
});

test('lookup gets a warning, and a comment or a key of that name does not', async (context) => {
  needProgram(context, 'helm');
  const harmless = `{{/* lookup */}}${HEAD}data: { lookup: "{{ .Values.lookup | default "lookup" }}" }`;
  expect(await findings(module({ 'a.yaml': harmless }))).toEqual([]);
  expect(await findings(module({ 'a.yaml': `{{ $s := lookup "v1" "Secret" "a" "b" }}${HEAD}` }))).toEqual([
    expect.stringMatching(/^warning chart-lookup .* in templates\/a.yaml$/),
  ]);
});

test('a missing helm is one error that says what to install', async (context) => {
  const files = {
    ...module(),
    ...chartVersion('2.0.0', 'repo:chart'),
    'pinned.yaml': kyma('b', 'regular', [{ name: 'keda', version: '2.0.0' }]),
  };
  usePath(scratchFolder({ git: { symlink: needProgram(context, 'git') } }));
  expect(await findings(files)).toEqual([
    expect.stringMatching(/^error missing-program .* install it from https:\/\/helm.sh$/),
  ]);
});

test.for([
  [{ overrides: '- selecter: {}\n' }, 'invalid-values keda/1.0.0-helmOverrides.yaml:1 .*did you mean "selector"'],
  [{ overrides: '- selector: { matchLabels: { size: "small,large" } }\n' }, 'no label can have the value'],
  [{ overrides: 'values: {}\n' }, 'overrides are a list'],
  [{ overrides: '- kubeVersion: 1.33\n' }, 'kubeVersion .*quotes'],
  [
    { overrides: '- {}\n- values: { a: "${kyma.label.size}" }\n' },
    'helmOverrides.yaml:2 .*kyma.label.size. cannot be filled in',
  ],
  [
    { overrides: '- annotate: [{ kind: A, name: a, annotations: { sluice.dev/replace: maybe } }]\n' },
    'must be "true" or "false"',
  ],
  [{ values: '- a\n' }, 'values must be a mapping'],
  [{ values: 'a: [\n' }, 'invalid-yaml keda/1.0.0-helmValues.yaml'],
  [{ values: 'a: ENC[AES256_GCM,data:a,iv:b,tag:c,type:str]\n' }, 'invalid-payload .* is encrypted'],
  [{ annotations: { 'sluice.dev/namespace': 'Not_One' } }, 'must be lower-case'],
])('a mistake in the settings of a chart is named: %j', async ([settings, cause]) => {
  expect(await findings(module(undefined, settings))).toEqual([expect.stringMatching(new RegExp(`^error .*${cause}`))]);
});

test('the files of a chart are no objects for the control plane, and its digest follows only their content', async () => {
  const digestOf = async (files) => {
    const { objects, findings } = await read(files);
    expect([findings, objects.map(({ kind }) => kind).sort()]).toEqual([
      [],
      ['Kyma', 'ModuleReleaseMeta', 'ModuleTemplate'],
    ]);
    return objects.find(({ kind }) => kind === 'ModuleTemplate').metadata.annotations['sluice.dev/payloads'];
  };
  const first = await digestOf(module({ 'a.yaml': HEAD }, { values: 'a: 1\nb: 2\n' }));
  expect(await digestOf(module({ 'a.yaml': HEAD }, { values: '\ufeff# Why.\r\nb: 2\r\na: 1\r\n' }))).toBe(first);
  const linked = { 'chart/templates/a.yaml': { symlink: '../../shared/a.yaml' }, 'shared/a.yaml': HEAD };
  expect(await digestOf({ ...module({}, { values: 'a: 1\nb: 2\n' }), ...linked })).toBe(first);
  expect(await digestOf(module({ 'a.yaml': `${HEAD}\n` }, { values: 'a: 1\nb: 2\n' }))).not.toBe(first);
});

test('the preview names a missing label as broken, and new values as a reapply that a pause holds', async (context) => {
  const runs = spyOnHelm(context);
  const overrides = [
    { values: { note: { region: '${kyma.labels.region}' } } },
    { selector: { matchLabels: { size: 'large' } }, values: { note: { size: 6 } } },
  ];
  const fleet = (a, b, c) => ({
    'kyma.yaml': [a, b, c].map((labels, index) => kyma(`k${index}`, 'regular', ['keda'], labels)),
  });
  const eu = { region: 'eu' };
  const before = {
    ...module(undefined, { overrides }),
    ...fleet(eu, eu, eu),
    'policy.yaml': rolloutPolicy({ paused: true }),
  };
  const { impact } = await diff(before, fleet({}, { ...eu, size: 'large' }, { ...eu, owner: 'anyone' }));
  expect(impact).toMatchObject([
    { name: 'k0', outcome: 'broken', reason: expect.stringContaining('read the label region, which this Kyma lacks') },
    {
      name: 'k1',
      outcome: 'reapply',
      reason: expect.stringMatching(/new labels select; .*RolloutPolicy careful is paused/),
    },
  ]);
  // What k1 has and what it gets, twice each.
  expect(runs()).toHaveLength(4);
  await diff(before, { 'README.md': 'words' });
  expect(runs()).toHaveLength(4);
});

test("an edit of released values, a forgotten namespace and a chart's unsafe CRD are found before the merge", async (context) => {
  needProgram(context, 'helm');
  const annotations = { 'sluice.dev/namespace': 'shop' };
  const widgets = crd('example.com');
  const before = module(undefined, { values: { note: { a: 1 } }, annotations }, { 'crds/w.yaml': yaml(widgets) });
  const codes = async (after) =>
    (await diff(before, after)).findings.map(({ severity, code }) => `${severity} ${code}`);
  expect(await codes({ 'keda/1.0.0-helmValues.yaml': 'note: { a: 2 }' })).toEqual(['error template-changed']);
  const next = { 'release.yaml': release('keda', { regular: '1.1.0' }) };
  expect(await codes({ ...next, ...chartVersion('1.1.0', 'repo:chart') })).toEqual(['error namespace-changed']);
  const narrowed = chart(undefined, {
    folder: 'next',
    'crds/w.yaml': yaml({ ...widgets, spec: { ...widgets.spec, scope: 'Cluster' } }),
  });
  expect(await codes({ ...next, ...narrowed, ...chartVersion('1.1.0', 'repo:next', { annotations }) })).toEqual([
    expect.stringMatching(/^warning crd-scope/),
  ]);
});

test("an overlay's helmCharts are rendered from the repository, patched, and not again for an unrelated commit", async (context) => {
  const runs = spyOnHelm(context);
  needProgram(context, 'kubectl');
  const entry = { name: 'shop', releaseName: 'shop', valuesFile: 'mine.yml', valuesInline: { note: { b: 'inline' } } };
  const overlay = (helmCharts) => ({
    'kustomization.yaml': yaml({ namespace: 'there', nameSuffix: '-x', helmCharts }),
    'mine.yml': 'note: { a: file, b: file }',
    ...chart(undefined, { folder: 'charts/shop' }),
  });
  expect(await read(overlay([entry]))).toMatchObject({
    findings: [],
    objects: [{ metadata: { name: 'note-x', namespace: 'there' }, data: { size: 'default', a: 'file', b: 'inline' } }],
  });
  expect((await read(overlay([{ ...entry, valuesMerge: 'merge' }]))).objects[0].data.b).toBe('file');
  expect((await read(overlay([{ ...entry, namespace: 'other' }]))).findings[0].message).toContain(
    'has objects for other',
  );
  const remote = await read(overlay([{ name: 'other', repo: 'https://charts.example.com', version: '1.0.0' }]));
  expect(remote.findings).toMatchObject([
    { file: 'kustomization.yaml', message: expect.stringContaining('charts/other-1.0.0/other, which does not exist') },
  ]);
  const earlier = runs().length;
  await diff(overlay([entry]), { 'README.md': 'words' });
  expect(runs().length - earlier).toBe(2);
});

test('one owner never has every slot, and owners take turns', async () => {
  const [turns, started, ends] = [new Turns(2), [], []];
  const add = (owner) => turns.take(owner, () => new Promise((end) => started.push(owner) && ends.push(end)));
  const all = ['a', 'a', 'a', 'b', 'c'].map(add);
  await expect.poll(() => started).toEqual(['a', 'b']);
  for (let ended = 0; ended < all.length; ended++) {
    await expect.poll(() => ends.length).toBeGreaterThan(ended);
    ends[ended]();
  }
  expect(started).toEqual(['a', 'b', 'a', 'c', 'a']);
});

test("a patch can mark what an overlay's chart generates, and the object's hash is then the same at each read", async (context) => {
  for (const program of ['helm', 'kubectl']) needProgram(context, program);
  const files = chart({ 'a.yaml': `${HEAD}data: { a: {{ randAlpha 20 }} }` }, { folder: 'charts/shop' });
  const overlay = (more) => ({ ...files, 'kustomization.yaml': yaml({ helmCharts: [{ name: 'shop' }], ...more }) });
  expect((await read(overlay())).findings).toMatchObject([{ code: 'unstable-render' }]);
  const marked = overlay({ commonAnnotations: { 'sluice.dev/ignore': 'data.a' } });
  const [first, second] = await Promise.all(
    [1, 2].map(async () => [...(await read(marked)).declared.objects.values()][0]),
  );
  expect([first.hash, first.object.data.a === second.object.data.a]).toEqual([second.hash, false]);
});

test("the preview shows a new version's values, and says that it has not rendered a chart to download", async () => {
  const repo = new Repo({ 'a.yaml': kyma('shop', 'regular', []) });
  repo.write(chartVersion('1.0.0', 'https://charts.example.com/shop.tgz', { values: { replicas: 'seven' } }));
  const { stdout } = await sluice(['diff', 'HEAD', '--repo', repo.folder]);
  expect(stdout).toMatch(/replicas: \(hidden\)/);
  expect(stdout).toContain('the content of keda-1.0.0 was not checked: it is behind a link, so add --fetch');
});

test("the example repo's chart renders, also for a Kyma that asks for it as its README says", async (context) => {
  needProgram(context, 'helm');
  const repo = new Repo();
  cpSync(join(import.meta.dirname, '../../examples/config-repo'), repo.folder, { recursive: true });
  repo.commit({});
  const run = async (...args) => (await sluice([...args, '--path', 'landscapes/dev', '-o', 'json'])).json();
  expect((await run('validate', repo.folder)).findings).toEqual([]);
  const kymas = readFileSync(join(repo.folder, 'landscapes/dev/kymas.yaml'), 'utf8');
  repo.write({ 'landscapes/dev/kymas.yaml': kymas.replace('modules:\n', 'modules:\n    - name: gateway\n') });
  expect(await run('diff', '--repo', repo.folder)).toMatchObject({
    findings: [],
    impact: [{ module: 'gateway', outcome: 'install' }],
  });
});
