import { readFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import { expect, onTestFinished, test, vi } from 'vitest';
import { parseYaml } from '../../src/files/yaml/parse.ts';
import { ModuleContents } from '../../src/modules/content.ts';
import { DEFAULT_HOSTS } from '../../src/net/hosts.ts';
import { digestOf } from '../../src/sources/oci/digest.ts';
import { rawManifestDigest } from '../../src/sources/oci/ocm.ts';
import { needShared } from '../support/needs.ts';
import { configMap, yaml } from '../support/objects.ts';
import { Registry, tarOf } from '../support/registry.ts';
import { loopbackServer } from '../support/repo.ts';

const component = 'example.com/keda';
const text = yaml(configMap('module'));
const manifest = (version, source = { component }) => ({ spec: { version, install: { source } } });

async function setUp(context) {
  const registry = await Registry.start(context);
  return {
    registry,
    contents: new ModuleContents({ hosts: DEFAULT_HOSTS }, { registry: `${registry.url}/modules` }),
  };
}

test('raw-manifest is YAML or a tar of one file, gzipped or not, and is pulled once', async (context) => {
  const { registry, contents } = await setUp(context);
  const tar = tarOf({ 'in/all.yaml': text, 'in/._all.yaml': 'attributes' });
  for (const [index, blob] of [text, gzipSync(text), tar, gzipSync(tar)].entries()) {
    const digest = await registry.pushComponent(component, `1.0.${index}.build-7`, blob, index ? undefined : String);
    const version = `1.0.${index}+7`;
    expect((await contents.of(manifest(version))).objects).toMatchObject([{ object: configMap('module') }]);
    expect((await contents.of(manifest(version, { component, template: 'other' }))).digest).toBe(digest);
    expect(registry.requestsFor(digest)).toHaveLength(1);
  }
});

test('a blob that is not one whole file of objects is refused with the cause', async (context) => {
  const { registry, contents } = await setUp(context);
  for (const [version, blob, message] of [
    ['1', tarOf({ 'a.yaml': text, 'b.yaml': text }), /tar of one file, and holds .\.yaml, .\.yaml/],
    ['2', tarOf({ 'a.yaml': text.repeat(99) }).subarray(0, 2048), /damaged tar/],
    ['3', gzipSync(Buffer.alloc(17 * 2 ** 20)), /expands past the limit of 16 MiB/],
    ['4', gzipSync(text).subarray(0, 30), /damaged gzip/],
    ['5', tarOf({ 'a.yaml': '' }), /OCM component example.com\/keda:5 \(it holds no objects/],
  ]) {
    await registry.pushComponent(component, version, blob);
    await expect(contents.of(manifest(version))).rejects.toThrow(message);
  }
});

test("a real descriptor's raw-manifest is found", (context) => {
  const path = needShared(
    context,
    'upstream/modules/template-operator/moduletemplate_template_operator_transferred.yaml',
  );
  const { descriptor } = parseYaml(readFileSync(path)).documents[0].value.spec;
  const { digest } = descriptor.component.resources.find(({ name }) => name === 'raw-manifest');
  expect(rawManifestDigest(descriptor)).toBe(`sha256:${digest.value}`);
});

test('a module with no content says what to set', async () => {
  await expect(new ModuleContents({ hosts: DEFAULT_HOSTS }).of(manifest('1'))).rejects.toThrow(
    /or set --ocm-registry on the agent$/,
  );
  await expect(
    new ModuleContents({ hosts: DEFAULT_HOSTS }, { registry: '127.0.0.1' }).of(manifest('1', {})),
  ).rejects.toThrow(/or set spec.ocmComponentName in the ModuleReleaseMeta$/);
});

test('a dead link is asked less and less often, and is read once it is back', async () => {
  let [second, status] = [0, 404];
  const asked = [];
  const { url } = await loopbackServer((_, response) => {
    asked.push(second);
    response.writeHead(status).end(text);
  });
  vi.spyOn(performance, 'now').mockImplementation(() => 1 + second * 1001);
  vi.spyOn(Math, 'random').mockReturnValue(0);
  onTestFinished(() => vi.restoreAllMocks());
  const [contents, linked] = [new ModuleContents({ hosts: DEFAULT_HOSTS }), manifest('1', { link: url })];
  for (; second < 30; second++) {
    await expect(contents.of(linked)).rejects.toThrow('HTTP 404');
  }
  status = 200;
  expect((await contents.of(linked)).digest).toBe(digestOf(Buffer.from(text)));
  expect(asked).toEqual([0, 2, 6, 14, 30]);
});
