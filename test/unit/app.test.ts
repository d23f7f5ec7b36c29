import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { Ajv } from 'ajv';
import { Header } from 'tar';
import { expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import ownCrds from '../../src/api/generated/crds.json' with { type: 'json' };
import { AppContent } from '../../src/apps/content.ts';
import { registryLogin } from '../../src/apps/credentials.ts';
import { settingsOf } from '../../src/apps/spec.ts';
import { verdictOn } from '../../src/apps/verdict.ts';
import { canonicalJson } from '../../src/base/hash.ts';
import { asYaml } from '../../src/base/text.ts';
import { pausedStatus, statusFor } from '../../src/controllers/app/status.ts';
import { DEFAULT_HOSTS } from '../../src/net/hosts.ts';
import { app, inline } from '../support/apps.ts';
import { usePath } from '../support/charts.ts';
import { scratchFolder } from '../support/files.ts';
import { hostOf } from '../support/git-fetcher.ts';
import { makeSshKey, serveSsh } from '../support/git-ssh.ts';
import { needShared } from '../support/needs.ts';
import { configMap, yaml } from '../support/objects.ts';
import { loopbackServer, Repo } from '../support/repo.ts';

const HEAD = 'apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n';
const signal = new AbortController().signal;

async function read(fetch, content = new AppContent({ hosts: DEFAULT_HOSTS })) {
  return (await content.of(app('a', fetch), signal)).objects;
}

async function served(body, fields) {
  const { url } = await loopbackServer((_, response) => response.end(body));
  return { http: { url, ...fields } };
}

async function plainObjects(path, text) {
  return (await read({ inline: { paths: { [path]: text } } })).map(({ object }) => object);
}

function header(fields) {
  const block = Buffer.alloc(512);
  new Header({ type: 'File', size: 0, mode: 0o644, ...fields }).encode(block);
  return block;
}

function tarWith(fields) {
  const body = Buffer.from((fields.type ? '' : HEAD).padEnd(fields.type ? 0 : 512, '\n'));
  return Buffer.concat([header({ size: body.length, ...fields }), body, Buffer.alloc(1024)]);
}

test.for([
  [{ fetch: [{ git: {}, http: {} }] }, 'exactly one of'],
  [{ template: [{ ytt: {} }, { jsonnet: {} }] }, 'spec.template[1].jsonnet'],
  [{ template: [{ sops: { pgp: {} } }] }, 'sops.pgp'],
  [{ template: [{ ytt: {}, kbld: {} }] }, 'spec.template[0] needs exactly one of'],
  [{ template: [] }, 'spec.template'],
  [{ deploy: [{ kapp: { mapNs: ['a=b'] } }] }, 'kapp.mapNs'],
  [{ deploy: [{ kapp: { rawOptions: ['--diff-changes=true', '--diff-run'] } }] }, 'rawOptions --diff-run:'],
  [{ deploy: [{ kapp: { rawOptions: ['--wait=false'] } }] }, '--wait=false'],
  [{ deploy: [{ kapp: { delete: { rawOptions: ['--filter-kind=Job'] } } }] }, 'delete.rawOptions --filter-kind'],
  [{ syncPeriod: '30' }, 'not a duration'],
])('what the deployer would not act on fails by name: %j', ([spec, name]) => {
  expect(() => settingsOf(app('a', inline(), spec).spec)).toThrow(name);
});

test.for([
  [`${HEAD}data:\n  a: #@ data.values.a\n`, 'spec.template[0]: ytt'],
  ['apiVersion: kapp.k14s.io/v1alpha1\nkind: Config\n', "kapp's Config"],
  [yaml(configMap('a', {}, { annotations: { 'kapp.k14s.io/versioned': '' } })), 'kapp.k14s.io/versioned'],
  [`${HEAD}data: [`, 'a.yaml:4'],
])('a file that needs ytt or kapp, or is broken, is never deployed as it is: %j', async ([text, name]) => {
  await expect(plainObjects('a.yaml', text)).rejects.toThrow(name);
});

test.for([
  `${HEAD}data:\n  a: "x #@ y"\n`,
  `${HEAD}data:\n  a: |\n    #@ y\n`,
  `${HEAD}data:\n  a: x#@y # and #@ y\n`,
  JSON.stringify(configMap('a', { a: '\n#@ y' })),
])('#@ in a value is text, and needs no ytt: %j', async (text) => {
  usePath(scratchFolder());
  expect((await plainObjects('a.yaml', text))[0].data.a).toContain('#@');
});

test('minified JSON reads as the same object in YAML does, and a key twice is refused in it', async () => {
  const object = configMap('a', { on: 'yes', text: 'one\ntwo\u2028', 443: 'a', 80: 'b' });
  const json = asYaml(canonicalJson(object));
  const objectsOf = (text) => plainObjects('a.json', text);
  expect(await objectsOf(json)).toEqual(await objectsOf(`${json} # for the YAML parser`));
  await expect(objectsOf(json.replace('"text"', '"on"'))).rejects.toThrow('a.json:1');
});

test.for([
  [undefined, 30_000],
  ['0', 30_000],
  ['0s', 30_000],
  ['29s', 30_000],
  ['1m0s', 60_000],
])('a syncPeriod of %s is %i ms, as in kapp-controller', ([syncPeriod, ms]) => {
  expect(settingsOf(app('a', inline(), { syncPeriod }).spec).syncPeriodMs).toBe(ms);
});

/** Content whose only Secret has these values. */
function contentWith(values = {}) {
  const data = Object.fromEntries(Object.entries(values).map(([key, value]) => [key, btoa(value)]));
  const content = new AppContent({ hosts: DEFAULT_HOSTS, cluster: { get: async () => ({ metadata: {}, data }) } });
  onTestFinished(() => content.close());
  return content;
}

test.for(['http', 'ssh'])('a short commit id names the commit that it does for Git, over %s', async (kind, context) => {
  const repo = new Repo({ 'a.yaml': configMap('first') });
  const first = repo.head.slice(0, 7);
  const second = repo.commit({ 'a.yaml': configMap('second') }).slice(0, 12);
  repo.git('branch', second, first);
  repo.git('checkout', '--quiet', '--detach');
  const tagged = repo.commit({ 'a.yaml': configMap('tagged') }).slice(0, 8);
  repo.git('tag', '--annotate', '--message', 'v1', 'v1');
  repo.git('checkout', '--quiet', 'main');
  const { url, secret, packsSent } = await hostOf(context, kind, repo);
  const content = contentWith(secret);
  const nameAt = async (ref) =>
    (await read({ git: { url, ref, secretRef: secret && { name: 's' } } }, content))[0].ref.name;

  expect(await nameAt('origin/main')).toBe('second');
  for (const ref of [second, tagged, first]) expect(repo.git('show', `${ref}:a.yaml`)).toContain(await nameAt(ref));
  const packs = packsSent();
  expect([await nameAt(first), packsSent()]).toEqual(['first', packs]);
  expect(await nameAt('origin/main')).toBe('second');
  await expect(nameAt('0000000')).rejects.toThrow('no branch or tag "0000000", nor exactly one commit');
});

test("SSH needs known hosts, and each failure names the App's own keys", async (context) => {
  const { url, secret } = await serveSsh(context, new Repo({ 'a.yaml': configMap('a') }));
  const fetch = (values) => read({ git: { url, secretRef: values && { name: 's' } } }, contentWith(values));
  const keys = { 'ssh-privatekey': secret.identity, 'ssh-knownhosts': secret.known_hosts };
  await expect(fetch()).rejects.toThrow('the keys ssh-privatekey and ssh-knownhosts');
  await expect(fetch({ 'ssh-privatekey': secret.identity })).rejects.toThrow('Secret s lacks ssh-knownhosts:');
  await expect(fetch({ ...keys, 'ssh-privatekey': 'x' })).rejects.toThrow('(ssh-privatekey is not an SSH private key');
  await expect(fetch({ ...keys, 'ssh-knownhosts': '# none' })).rejects.toThrow('is not in ssh-knownhosts');
  const stranger = makeSshKey(context).privateKey;
  await expect(fetch({ ...keys, 'ssh-privatekey': stranger })).rejects.toThrow('check ssh-privatekey');
});

test("an image Secret's token is a bearer token, unless it has a username too", async () => {
  const header = (values) => registryLogin(async () => new Map(Object.entries(values)), 's')('host', 'app');
  expect(await header({ token: 'abc\n' })).toBe('Bearer abc');
  expect(await header({ token: 'abc', username: 'a', password: 'b' })).toBe(`Basic ${btoa('a:b')}`);
  await expect(header({ hostname: 'host' })).rejects.toThrow('username and password; token; or identity-token');
});

test.for([
  ['r.example', true],
  ['https://r.example/v1/\n', true],
  ['r.example/team', true],
  ['*.example', true],
  ['*', false],
  ['*.r.example', false],
  ['r.example:5000', false],
  ['r.example/other', false],
  ['other.example', false],
])('an image Secret with hostname %j serves r.example/team/app: %s', async ([hostname, isServed]) => {
  const credentials = registryLogin(async () => new Map(Object.entries({ hostname, token: 'abc' })), 's');
  expect(await credentials('r.example', 'team/app')).toBe(isServed ? 'Bearer abc' : undefined);
});

test('content that has not changed is parsed once', async () => {
  const [content, fetch] = [new AppContent({ hosts: DEFAULT_HOSTS }), await served(HEAD)];
  const [first] = await read(fetch, content);
  expect((await read(fetch, content))[0]).toBe(first);
});

test('a download that has come back empty fails, though another step has objects', async () => {
  await expect(read([await served(HEAD), await served('')])).rejects.toThrow(/spec.fetch\[1\]: .*empty set/);
});

test.for(['/srv/repo', '../repo', 'file:///srv/repo'])('a folder is refused as a Git URL: %s', async (url) => {
  await expect(read({ git: { url } })).rejects.toThrow("a folder on the agent's machine");
});

test('neither an archive nor a subPath leads out of its folder', async () => {
  const fine = tarWith({ path: 'a.yaml' });
  expect(await read(await served(fine))).toHaveLength(1);
  await expect(read(await served(fine, { subPath: '../a.yaml' }))).rejects.toThrow('leads out');
  await expect(read(await served(tarWith({ path: '../a.yaml' })))).rejects.toThrow(/out(side)? /);
  const link = tarWith({ path: 'a.yaml', type: 'SymbolicLink', linkpath: '../b.yaml' });
  await expect(read(await served(link))).rejects.toThrow(/out(side)? /);
});

test('an archive cannot expand without limit', async () => {
  const zeros = Array(300).fill(gzipSync(Buffer.alloc(2 ** 20)));
  const bomb = Buffer.concat([gzipSync(header({ path: 'a.yaml', size: 300 * 2 ** 20 })), ...zeros]);
  await expect(read(await served(bomb))).rejects.toThrow('limit of 256 MiB');
});

test('a workload has five minutes, unless it fails sooner', () => {
  const { waitTimeout } = settingsOf(app('a', inline()).spec);
  const typeOf = (state, waitedMs) => verdictOn({ state, message: 'web' }, waitedMs, waitTimeout).type;
  expect(typeOf('progressing', 299_999)).toBe('Reconciling');
  expect(typeOf('progressing', 300_000)).toBe('ReconcileFailed');
  expect(typeOf('failed', 0)).toBe('ReconcileFailed');
  expect(typeOf('ready', 300_000)).toBe('ReconcileSucceeded');
});

function upstreamSchema(context) {
  const file = join(needShared(context, 'upstream/app-crds'), 'kappctrl.k14s.io_apps.yaml');
  return parse(readFileSync(file, 'utf8')).spec.versions[0].schema.openAPIV3Schema;
}

/** The fields of `schema` that `by` would drop, or has with another type. */
function refused(schema, by, path = '') {
  if (by?.type !== schema.type) return [path];
  if (by['x-kubernetes-preserve-unknown-fields']) return [];
  if (schema.items) return refused(schema.items, by.items, `${path}[]`);
  return Object.entries(schema.properties ?? {}).flatMap(([name, inner]) =>
    refused(inner, by.properties?.[name], `${path}.${name}`),
  );
}

function closed(schema) {
  const close = (_, value) => (value?.properties ? { ...value, additionalProperties: false } : value);
  return JSON.parse(JSON.stringify(schema, close));
}

test("our CRD accepts every field of kapp-controller's", (context) => {
  const ours = ownCrds.find(({ spec }) => spec.names.kind === 'App').spec.versions[0].schema.openAPIV3Schema;
  expect(refused(upstreamSchema(context), ours)).toEqual([]);
});

test("every status is valid under kapp-controller's CRD", (context) => {
  const ajv = new Ajv({ strict: false, validateFormats: false });
  const validate = ajv.compile(closed(upstreamSchema(context).properties.status));
  for (const type of ['Reconciling', 'ReconcileSucceeded', 'ReconcileFailed', 'Deleting', 'DeleteFailed']) {
    const status = statusFor({ metadata: { generation: 2 } }, { type, message: 'why' });
    for (const written of [status, pausedStatus({ status })]) expect(validate(written) || validate.errors).toBe(true);
  }
});
