import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { gzipSync } from 'node:zlib';
import { execa } from 'execa';
import { expect, onTestFinished, test, vi } from 'vitest';
import { AppContent } from '../../src/apps/content.ts';
import { registryLogin } from '../../src/apps/credentials.ts';
import { Bundles } from '../../src/extensions/bundles.ts';
import { fetchCatalog } from '../../src/extensions/origins.ts';
import { DEFAULT_HOSTS } from '../../src/net/hosts.ts';
import { basicAuthorization } from '../../src/net/http.ts';
import { OciClient } from '../../src/sources/oci/client.ts';
import { digestOf } from '../../src/sources/oci/digest.ts';
import { imageDigest, pollImage } from '../../src/sources/oci/image.ts';
import { openComponent } from '../../src/sources/oci/ocm.ts';
import { SignIns } from '../../src/sources/oci/sign-ins.ts';
import { packageFile } from '../support/extensions.ts';
import { scratchFolder } from '../support/files.ts';
import { needProgram } from '../support/needs.ts';
import { configMap, yaml } from '../support/objects.ts';
import { dockerConfig, Registry, tarOf } from '../support/registry.ts';
import { contentsOf } from '../support/tar.ts';

const OPTIONS = { hosts: DEFAULT_HOSTS, signal: new AbortController().signal };
const EXTENSION = { metadata: { name: 'x', namespace: 'x' } };
const files = (name) => [{ 'manifests/map.yaml': yaml(configMap(name)) }];

/** A registry that gives a token to anyone, with one image. */
async function setUp(context) {
  const registry = Object.assign(await Registry.start(context), { auth: 'bearer', password: undefined });
  return { registry, image: await registry.pushImage('app', 'v1', files('a')) };
}

async function oras(context, args, secret = dockerConfig('other.example', {})) {
  const config = join(scratchFolder(secret), '.dockerconfigjson');
  return (await execa(needProgram(context, 'oras'), [...args, '--plain-http', '--registry-config', config])).stdout;
}

test('a token that expires in mid-run is replaced, whether it is refused with 400, 401 or 403', async (context) => {
  const { registry, image } = await setUp(context);
  const digest = await oras(context, ['resolve', image]);
  const client = new OciClient(registry.url, OPTIONS);
  await client.manifest('app', 'v1');
  for (const status of [400, 401, 403])
    for (const pull of [() => client.resolve('app', 'v1'), async () => (await client.manifest('app', 'v1')).digest]) {
      const expired = `Bearer ${registry.token}`;
      registry.token += 'x';
      registry.intercept = ({ headers }, response) =>
        headers.authorization === expired && response.writeHead(status).end();
      registry.requests = [];
      expect(await pull()).toBe(digest);
      expect(registry.requests).toHaveLength(3);
    }
});

test('a token is not sent past its expires_in, or past 60 s if it has none', async (context) => {
  const { registry } = await setUp(context);
  vi.useFakeTimers({ toFake: ['Date'] });
  onTestFinished(() => void vi.useRealTimers());
  for (const expiresIn of [300, undefined]) {
    registry.expiresIn = expiresIn;
    const client = new OciClient(registry.url, OPTIONS);
    async function callsAfter(seconds) {
      vi.setSystemTime(Date.now() + seconds * 1000);
      registry.calls = [];
      await client.resolve('app', 'v1');
      return registry.calls;
    }
    await callsAfter(0);
    expect(await callsAfter((expiresIn ?? 60) - 1)).toEqual(['HEAD /v2/app/manifests/v1']);
    expect(await callsAfter(1)).toEqual(['GET /token', 'HEAD /v2/app/manifests/v1']);
  }
});

test("a Catalog's unchanged image is polled with one HEAD", async (context) => {
  const { registry } = await setUp(context);
  const label = { 'operators.operatorframework.io.index.configs.v1': '/configs' };
  const publish = (name) =>
    registry.pushImage('index', 'v1', [{ 'configs/a.yaml': packageFile(name, { '1.0.0': [configMap('a')] }) }], label);
  const [catalog, signIns] = [{ spec: { source: `oci://${await publish('first')}` } }, new SignIns()];
  const { digest } = await fetchCatalog(OPTIONS, catalog, signIns);
  registry.calls = [];
  expect(await fetchCatalog(OPTIONS, catalog, signIns, digest)).toBeUndefined();
  expect(registry.calls).toEqual(['HEAD /v2/index/manifests/v1']);
  const moved = await oras(context, ['resolve', await publish('second')]);
  expect(await fetchCatalog(OPTIONS, catalog, signIns, digest)).toMatchObject({
    digest: moved,
    packages: [{ name: 'second' }],
  });
});

test("an App's unchanged image is polled with one HEAD", async (context) => {
  const { registry, image } = await setUp(context);
  const content = new AppContent(OPTIONS);
  const poll = async () =>
    (await content.of({ metadata: {}, spec: { fetch: [{ image: { url: image } }] } }, OPTIONS.signal)).objects[0]
      .object;
  await poll();
  registry.calls = [];
  expect(await poll()).toMatchObject(configMap('a'));
  expect(registry.calls).toEqual(['HEAD /v2/app/manifests/v1']);
  const polled = await pollImage(image, OPTIONS);
  await registry.pushImage('app', 'v1', files('b'));
  expect(await poll()).toMatchObject(configMap('b'));
  expect(await contentsOf(await polled.files())).toEqual(files('a')[0]);
});

test('an invalid image is pulled once for each digest, and a pull that broke off is tried again', async (context) => {
  const { registry, image } = await setUp(context);
  const label = { 'operators.operatorframework.io.index.configs.v1': '/configs' };
  const [content, bundles, signIns] = [new AppContent(OPTIONS), new Bundles(OPTIONS), new SignIns()];
  const readers = [
    () =>
      content.of({ metadata: {}, spec: { fetch: [{ image: { url: image, subPath: 'manifests' } }] } }, OPTIONS.signal),
    () => bundles.prepare(EXTENSION, { spec: {} }, { image }, {}, []),
    () => fetchCatalog(OPTIONS, { spec: { source: image } }, signIns),
  ];
  const outcomes = () =>
    Promise.all(
      readers.map((read) =>
        read().then(
          () => 'read',
          ({ message }) => message,
        ),
      ),
    );
  for (const layer of [
    { 'manifests/a.yaml': 'a: [', 'configs/a.yaml': 'a: [' },
    { 'manifests/a.yaml': yaml({ ...configMap('a'), metadata: { name: 'a', labels: 1 } }) },
    Buffer.from('no archive'),
  ]) {
    await registry.pushImage('app', 'v1', [layer], label);
    const first = await outcomes();
    registry.calls = [];
    expect(first).not.toContain('read');
    expect(await outcomes()).toEqual(first);
    expect(registry.calls.filter((call) => call.startsWith('GET /v2'))).toEqual([]);
  }

  const layer = gzipSync(
    tarOf({ ...files('a')[0], 'configs/a.yaml': packageFile('a', { '1.0.0': [configMap('a')] }) }),
  );
  await registry.pushImage('app', 'v1', [layer], label);
  const breakOff = (response) =>
    response.writeHead(200).write(layer.subarray(0, 99), () => response.socket.end()) || true;
  for (const fail of [breakOff, (response) => response.writeHead(500).end()]) {
    registry.intercept = ({ url }, response) => url.endsWith(digestOf(layer)) && fail(response);
    expect(await outcomes()).not.toContain('read');
  }
  registry.intercept = undefined;
  expect(await outcomes()).toEqual(['read', 'read', 'read']);
});

test('a registry that refuses HEAD, or states no digest, is asked with GET', async (context) => {
  const { registry, image } = await setUp(context);
  const digest = await imageDigest(image, OPTIONS);
  for (const status of [405, 200]) {
    registry.intercept = ({ method }, response) => method === 'HEAD' && response.writeHead(status).end();
    expect(await imageDigest(image, OPTIONS)).toBe(digest);
  }
});

test('a pull Secret with no entry for a host pulls from it anonymously, as oras does', async (context) => {
  const { registry, image } = await setUp(context);
  const host = new URL(registry.url).host;
  for (const secret of [dockerConfig('other.example', { auth: btoa('me:hunter2') }), dockerConfig(host, {})]) {
    const cluster = { get: async () => ({ data: { '.dockerconfigjson': btoa(secret['.dockerconfigjson']) } }) };
    const pull = () =>
      new Bundles({ ...OPTIONS, cluster }).prepare(
        EXTENSION,
        { spec: { secretRef: { name: 'pull' } } },
        { image },
        {},
        [],
      );
    registry.password = undefined;
    registry.intercept = ({ url, headers }, response) =>
      url.startsWith('/token') && headers.authorization && response.writeHead(500).end();
    expect((await pull()).digest).toBe(await oras(context, ['resolve', image], secret));
    registry.password = 'private';
    await expect(oras(context, ['resolve', image], secret)).rejects.toThrow('401');
    await expect(pull()).rejects.toThrow(`HTTP 401: the pull Secret has no entry in "auths" for ${host}/app`);
  }
});

test('a Bearer credential is sent as it is, as oras sends a registry token', async (context) => {
  const { registry, image } = await setUp(context);
  const secret = dockerConfig(new URL(registry.url).host, { registrytoken: registry.token });
  const credentials = async () => `Bearer ${registry.token}`;
  expect(await imageDigest(image, { ...OPTIONS, credentials })).toBe(await oras(context, ['resolve', image], secret));
  expect(registry.requestsFor('/token')).toEqual([]);
});

test('an identity token is traded for a token as oras trades it, and follows no redirect elsewhere', async (context) => {
  const { registry, image } = await setUp(context);
  const [host, forms] = [new URL(registry.url).host, []];
  registry.password = 'private';
  registry.intercept = (request, response) =>
    request.method === 'POST' &&
    text(request).then((body) => {
      const { client_id, ...form } = Object.fromEntries(new URLSearchParams(body));
      forms.push([request.url, request.headers['content-type'], Boolean(client_id), form]);
      response.end(JSON.stringify({ access_token: registry.token }));
    });
  const config = dockerConfig(host, { auth: btoa('0000:'), identitytoken: 'a+b&c' });
  const digest = await oras(context, ['resolve', image], config);
  const poll = (secret) =>
    imageDigest(image, { ...OPTIONS, credentials: registryLogin(async () => new Map(Object.entries(secret)), 's') });
  expect([await poll(config), await poll({ hostname: host, 'identity-token': 'a+b&c' })]).toEqual([digest, digest]);
  expect(forms).toEqual([forms[0], forms[0], forms[0]]);

  registry.intercept = ({ method }, response) =>
    method === 'POST' && response.writeHead(307, { Location: registry.direct }).end();
  await expect(poll(config)).rejects.toThrow('redirects a login to another origin');
});

test('a kept token serves only the credentials that got it', async (context) => {
  const { registry, image } = await setUp(context);
  registry.password = 'right';
  const signIns = new SignIns();
  const poll = (password) =>
    imageDigest(image, {
      ...OPTIONS,
      signIns,
      credentials: async () => password && basicAuthorization('robot', password),
    });
  for (const other of ['wrong', undefined]) {
    await poll('right');
    await expect(poll(other)).rejects.toThrow('HTTP 401');
  }
});

test('an OCM component that is stored as an index is read from its first manifest', async (context) => {
  const { registry } = await setUp(context);
  const repository = 'modules/component-descriptors/example.com/keda';
  const digest = await registry.pushComponent('example.com/keda', 'own', yaml(configMap('module')));
  await registry.pushImage(repository, 'embedded', files('a'));
  const name = `${new URL(registry.direct).host}/${repository}`;
  const manifests = [];
  for (const tag of ['own', 'embedded'])
    manifests.push(JSON.parse(await oras(context, ['manifest', 'fetch', '--descriptor', `${name}:${tag}`])));
  await registry.pushDocument(repository, '1.0.0', { mediaType: 'application/vnd.oci.image.index.v1+json', manifests });
  const blob = join(scratchFolder(), 'blob');
  await oras(context, ['blob', 'fetch', '--output', blob, `${name}@${digest}`]);
  const artifact = await openComponent(new OciClient(`${registry.url}/modules`, OPTIONS), 'example.com/keda', '1.0.0');
  expect(await contentsOf(await artifact.files())).toEqual({ 'raw-manifest.yaml': readFileSync(blob, 'utf8') });
});
