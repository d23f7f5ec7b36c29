import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { zipSync } from 'fflate';
import { expect, test } from 'vitest';
import { AppContent } from '../../src/apps/content.ts';
import { DEFAULT_HOSTS } from '../../src/net/hosts.ts';
import { ytt } from '../../src/render/ytt.ts';
import { selectedTag } from '../../src/sources/versions.ts';
import { app } from '../support/apps.ts';
import { chart, NOTE, packaged, spyOnHelm } from '../support/charts.ts';
import { needProgram } from '../support/needs.ts';
import { configMap, deployment, yaml } from '../support/objects.ts';
import { Registry } from '../support/registry.ts';
import { loopbackServer, Repo } from '../support/repo.ts';
import { ageKey, PLANTED } from '../support/sops.ts';
import { secret } from '../support/workloads.ts';

const HEAD = 'apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n';
const SHOWS_VALUES = `#@ load("@ytt:data", "data")\n---\n${HEAD}data: #@ data.values\n`;
const signal = new AbortController().signal;

/** `stored` are the data of the App's Secrets, by name. */
function contentWith(stored = {}) {
  const get = async ({ name }) =>
    stored[name] && {
      metadata: { name },
      data: Object.fromEntries(Object.entries(stored[name]).map(([key, text]) => [key, btoa(text)])),
    };
  return new AppContent({ hosts: DEFAULT_HOSTS, cluster: { get, getMetadata: get } });
}

async function render(fetch, template = [{ ytt: {} }], content = contentWith()) {
  const object = {
    ...app('shop', fetch, { template }),
    metadata: { name: 'shop', namespace: 'home', labels: { 'a.b/c': 'label' } },
  };
  const { objects, notes } = await content.of(object, signal);
  return Object.assign(
    objects.map(({ object }) => object),
    { notes, hashes: objects.map(({ hash }) => hash) },
  );
}

function files(paths, path) {
  return { inline: { paths }, path };
}

test('ytt gets values in order from files, Secrets and the downward API, and inline overlays', async (context) => {
  needProgram(context, 'ytt');
  const items = [
    { name: 'label', fieldPath: "metadata.labels['a.b/c']" },
    { name: 'with\\.dot', fieldPath: '{.metadata.namespace}' },
    { name: 'v', kubernetesVersion: { version: '1.2.3' } },
  ];
  const overlay =
    '#@ load("@ytt:overlay", "overlay")\n#@overlay/match by=overlay.all\n---\nmetadata: {name: renamed}\n';
  const step = {
    paths: ['app/config'],
    valuesFrom: [{ path: '1/first.yml' }, { secretRef: { name: 'values' } }, { downwardAPI: { items } }],
    inline: { paths: { 'overlay.yml': overlay } },
  };
  const fetch = [
    files({ 'config/a.yml': SHOWS_VALUES, 'other.yml': 'no: object' }, 'app'),
    files({ 'first.yml': 'a: first\nb: first' }),
  ];
  const [object] = await render(
    fetch,
    [{ ytt: step }],
    contentWith({ values: { '2.yml': 'b: "{{ last }}"', '1.yml': 'b: early' } }),
  );
  expect(object).toEqual(
    configMap('renamed', { a: 'first', b: '{{ last }}', label: 'label', 'with.dot': 'home', v: '1.2.3' }),
  );
});

test('a first template does not drop the objects in JSON files, and other JSON stays data', async (context) => {
  needProgram(context, 'ytt');
  const reads = `#@ load("@ytt:data", "data")\n---\n${HEAD}data:\n  a: #@ data.read("0.json")\n`;
  const objects = await render(
    files({ '0.json': '{"b":1}', 'a.yml': reads, 'sub/b.json': JSON.stringify(configMap('b')) }),
  );
  expect([...objects]).toEqual([configMap('a', { a: '{"b":1}' }), configMap('b')]);
});

test.for([
  ['loops for ever', '#@ for i in range(2000000000):\n#@   x = i\n#@ end\n', 'limit of 1 s of processor time'],
  [
    'prints without end',
    '#@ for i in range(2000000000):\n#@   print("x" * 1000000)\n#@ end\n',
    'printed more than the limit of 32 MiB',
  ],
  ['reads the environment', '#@ load("@ytt:os", "os")\n', 'ytt failed: .*os'],
  [
    'reads a file of the machine',
    '#@ load("@ytt:data", "data")\na: #@ data.read("/etc/hostname")\n',
    'ytt failed: .*find file',
  ],
  ['asks for a network', '#@ load("http://127.0.0.1:1/a.star", "a")\n', 'ytt failed: .*cannot load'],
])('a template that %s is refused', async ([name, text, cause], context) => {
  needProgram(context, 'ytt');
  if (name === 'loops for ever') context.skip(process.platform !== 'linux', 'only Linux tells what a process uses');
  const limits = { cpuSeconds: name === 'loops for ever' ? 1 : 10, memoryBytes: 2 ** 29 };
  await expect(ytt({ inputs: [new Map([['a.yml', Buffer.from(text)]])], values: [] }, { limits })).rejects.toThrow(
    new RegExp(cause),
  );
});

test('a path cannot leave the fetched files, and an empty result or an instruction to kapp is refused', async (context) => {
  needProgram(context, 'ytt');
  const fetch = files({ 'a.yml': `#@ if False:\n---\n${HEAD}#@ end\n` });
  await expect(render(fetch, [{ ytt: { paths: ['../..'] } }])).rejects.toThrow('leads out');
  await expect(render(fetch, [{ ytt: { paths: ['a=/etc/hostname'] } }])).rejects.toThrow('not among the fetched files');
  await expect(render(fetch)).rejects.toThrow('empty set is refused');
  await expect(
    render(files({ 'a.yml': '#@ a = 1\n---\napiVersion: kapp.k14s.io/v1alpha1\nkind: Config\n' })),
  ).rejects.toThrow("kapp's Config");
});

test('sops decrypts before ytt, and no error shows a value of an encrypted file or a Secret', async (context) => {
  const { key, encrypt } = ageKey(context);
  needProgram(context, 'ytt');
  const content = () => contentWith({ keys: { 'key.txt': key }, values: { 'v.yml': `a: ${PLANTED}` } });
  const sops = { sops: { age: { privateKeysSecretRef: { name: 'keys' } } } };
  const encrypted = encrypt(secret('s', { a: PLANTED }), { only: '' });
  expect([
    ...(await render(
      files({ 's.sops.yml': encrypted }),
      [{ sops: { ...sops.sops, paths: [] } }, { ytt: {} }],
      content(),
    )),
  ]).toEqual([secret('s', { a: PLANTED })]);
  await expect(render(files({ 's.sops.yml': encrypted }))).rejects.toThrow(
    'is encrypted, and nothing decrypts this file',
  );

  const fails = files({
    'a.yml': '#@ load("@ytt:data", "data")\n#@ fail(data.values.a)\n',
    'v.sops.yml': encrypt(`a: ${PLANTED}`, { only: '' }),
  });
  for (const template of [
    [sops, { ytt: { paths: ['a.yml'], valuesFrom: [{ path: 'v.yml' }] } }],
    [{ ytt: { paths: ['a.yml'], valuesFrom: [{ secretRef: { name: 'values' } }] } }],
  ]) {
    const { message } = await render(fails, template, content()).catch((error) => error);
    expect([message.includes('fail: ***'), message.includes('planted')]).toEqual([true, false]);
  }
});

test('a chart comes from an index by version or by range, is rendered once for its inputs, and keeps what it generates', async (context) => {
  const runs = spyOnHelm(context);
  const password = 'apiVersion: v1\nkind: Secret\nmetadata: {name: db}\ndata: { p: {{ randAlpha 9 | b64enc }} }\n';
  const versions = ['1.0.0', '1.1.0', '2.0.0-rc.1'];
  const served = Object.fromEntries(
    versions.map((version) => [
      `/r/shop-${version}.tgz`,
      readFileSync(
        packaged(chart({ 'n.yaml': NOTE, 's.yaml': password }, { version, 'values.yaml': `note: {v: ${version}}` })),
      ),
    ]),
  );
  const entries = {
    other: [],
    shop: versions.map((version) => ({ version, urls: [`shop-${version}.tgz`] })),
    zebra: [],
  };
  served['/r/index.yaml'] = yaml({ apiVersion: 'v1', entries, generated: 'today' });
  const { url } = await loopbackServer((request, response) =>
    response.writeHead(request.headers.authorization === `Basic ${btoa('a:b')}` ? 200 : 401).end(served[request.url]),
  );
  const of = (version, content = contentWith({ login: { username: 'a', password: 'b' } })) =>
    render(
      { helmChart: { name: 'shop', version, repository: { url: `${url}/r`, secretRef: { name: 'login' } } } },
      [{ helmTemplate: {} }],
      content,
    );
  const kept = contentWith({ login: { username: 'a', password: 'b' } });
  const first = await of('1.0.0', kept);
  const earlier = runs().length;
  expect([(await of('1.0.0', kept))[0], runs().length]).toEqual([first[0], earlier]);
  expect([first[1].data.v, first.notes]).toEqual([
    '1.0.0',
    ['the chart generates data.p of Secret db, which keep their first values'],
  ]);
  const latest = await of(undefined);
  expect([latest[1].data.v, latest.hashes[0]]).toEqual(['1.1.0', first.hashes[0]]);
  await expect(of('^3')).rejects.toThrow('no version "^3"');
});

test('a registry gives a chart, a selected tag, and a bundle whose lock kbld applies', async (context) => {
  const registry = await Registry.start(context);
  for (const program of ['helm', 'ytt']) needProgram(context, program);
  const host = new URL(registry.url).host;
  execFileSync(
    'helm',
    [
      'push',
      packaged(chart(undefined, { version: '1.2.0+b' })),
      `oci://${new URL(registry.direct).host}/charts`,
      '--plain-http',
    ],
    { stdio: 'pipe' },
  );
  const helmChart = { name: 'shop', version: '1.x', repository: { url: `oci://${host}/charts` } };
  expect((await render({ helmChart }, [{ helmTemplate: {} }]))[0].data).toEqual({ size: 'default' });

  for (const tag of ['v1.0.0', 'v1.1.0', 'v2.0.0', 'latest'])
    await registry.pushImage('config', tag, [{ 'a.yml': configMap(tag) }]);
  const tagSelection = { semver: { constraints: '<2.0.0' } };
  expect((await render({ image: { url: `${host}/config`, tagSelection } }))[0].metadata.name).toBe('v1.1.0');
  await expect(render({ imgpkgBundle: { image: `${host}/config:latest` } })).rejects.toThrow('not an imgpkg bundle');

  const digest = await registry.pushManifest(
    'copied',
    'web',
    await registry.pushBlob('copied', '{}', 'application/vnd.oci.image.config.v1+json'),
  );
  const lock = {
    apiVersion: 'imgpkg.carvel.dev/v1alpha1',
    kind: 'ImagesLock',
    images: [{ image: `example.com/web@${digest}`, annotations: { 'kbld.carvel.dev/id': 'web:1' } }],
  };
  const layer = { '.imgpkg/images.yml': lock, 'config/a.yml': [deployment('web', 'web:1'), deployment('db', 'db:1')] };
  const steps = [{ ytt: { paths: ['config'] } }, { kbld: { paths: ['-', '.imgpkg/images.yml'] } }];
  for (const [name, home] of [
    ['bundle', 'example.com/web'],
    ['copied', `${host}/copied`],
  ]) {
    const objects = await render(
      { imgpkgBundle: { image: await registry.pushImage(name, '1', [layer], { 'dev.carvel.imgpkg.bundle': 'true' }) } },
      steps,
    );
    expect(objects.map(({ spec }) => spec.template.spec.containers[0].image)).toEqual([`${home}@${digest}`, 'db:1']);
    expect(objects.notes).toEqual([expect.stringMatching(/stay as written: db:1$/)]);
  }
});

test("a zip archive and Git's selected tag are fetched", async () => {
  const zip = (paths) =>
    zipSync(Object.fromEntries(Object.entries(paths).map(([path, text]) => [path, Buffer.from(text)])));
  const archives = {
    '/good.zip': zip({ 'top/config/a.yml': HEAD, 'top/b.yml': 'no: object' }),
    '/bad.zip': zip({ '../a.yml': HEAD }),
  };
  const { url } = await loopbackServer((request, response) => response.end(archives[request.url]));
  expect(await render({ http: { url: `${url}/good.zip`, subPath: 'top/config' } })).toHaveLength(1);
  await expect(render({ http: { url: `${url}/bad.zip` } })).rejects.toThrow('leads out of the archive');

  const repo = await new Repo().serve();
  for (const tag of ['v1.0.0', 'v1.1.0-rc.1']) repo.git('tag', tag, repo.commit({ 'a.yml': configMap(tag) }));
  const content = contentWith();
  const selected = async (semver) =>
    (await render({ git: { url: repo.url, refSelection: { semver } } }, undefined, content))[0].metadata.name;
  expect([await selected({}), await selected({ prereleases: {} })]).toEqual(['v1.0.0', 'v1.1.0-rc.1']);
  await content.close();
});

test.for([
  [{ constraints: '>=1.0.0 <2.0.0' }, '1.10.0'],
  [{ prereleases: { identifiers: ['beta'] } }, 'v2.0.0-beta.1'],
  [{ prereleases: {} }, '2.0.0-rc.1'],
])('a selection picks the tag that vendir would: %j', ([semver, tag]) => {
  expect(selectedTag(['1.9.0', '1.10.0', 'v2.0.0-beta.1', '2.0.0-rc.1', 'latest', '3.0'], { semver })).toBe(tag);
});

test('cue exports with values, and asks no registry for a module', async (context) => {
  needProgram(context, 'cue');
  const source =
    'package app\nconfig: word: string\noutput: {apiVersion: "v1", kind: "ConfigMap", metadata: name: config.word, data: {}}\n';
  const cue = { inputExpression: 'config:', outputExpression: 'output', valuesFrom: [{ secretRef: { name: 'v' } }] };
  expect([
    ...(await render(files({ 'a.cue': source }), [{ cue }], contentWith({ v: { 'v.yml': 'word: hello' } }))),
  ]).toEqual([configMap('hello')]);
  const module = 'module: "a.example.com/a@v0"\nlanguage: version: "v0.9.0"\ndeps: "b.localhost/b@v0": v: "v0.1.0"\n';
  const imports = files({ 'cue.mod/module.cue': module, 'a.cue': 'package a\nimport "b.localhost/b"\nb\n' });
  await expect(render(imports, [{ cue: {} }])).rejects.toThrow(/cue failed: .*b.localhost/);
});

test('a source that has lost its content is refused, even though another still gives objects', async (context) => {
  needProgram(context, 'ytt');
  const { url } = await loopbackServer((_, response) => response.end('# Moved.\n---\n'));
  const fetch = [files({ 'a.yml': `#@ a = 1\n---\n${HEAD}` }), { http: { url: `${url}/b.yml` } }];
  await expect(render(fetch)).rejects.toThrow(/fetch\[1\].*empty set is refused/);
});

test('of tags that differ only in their build, the highest is selected in any order', () => {
  const tags = ['1.0.0+build.2', '1.0.0+build.10', '1.0.0+build.1'];
  for (const order of [tags, tags.toReversed()]) expect(selectedTag(order, { semver: {} })).toBe('1.0.0+build.10');
});
