import { expect, test } from 'vitest';
import { Decryptor } from '../../src/sync/decryption.ts';
import { DesiredState } from '../../src/sync/desired.ts';
import { usePath } from '../support/charts.ts';
import { sluice } from '../support/cli.ts';
import { read, scratchFolder } from '../support/files.ts';
import { needProgram } from '../support/needs.ts';
import { configMap, crd, deployment, kyma, template, widget, yaml } from '../support/objects.ts';
import { loopbackServer, Repo } from '../support/repo.ts';
import { ageKey, PLANTED } from '../support/sops.ts';
import { secret } from '../support/workloads.ts';

const SPEC = { decryption: { secretRef: { name: 'keys' } } };

/** What sync would hand to the deployer. */
async function opened(files, key, spec = SPEC) {
  const { declared } = await read(files);
  const access = { readSecret: async () => new Map([['a.agekey', key]]), signal: new AbortController().signal };
  const content = await new Decryptor().open(
    { declared, desired: new DesiredState('kcp-system').of(declared) },
    spec,
    access,
  );
  const applied = content.desired.filter(({ marks }) => marks?.apply !== 'never');
  return {
    objects: applied.map(({ object }) => object),
    errors: content.declared.errors.map(({ file, message }) => `${file}: ${message}`),
  };
}

test('what sops has encrypted comes back exactly, from YAML with comments and several documents, from JSON, and after CRLF', async (context) => {
  const { key, encrypt } = ageKey(context);
  const values = {
    a: PLANTED,
    yes: 'yes',
    octal: '0644',
    empty: '',
    lines: 'one\n  two: 2\n',
    date: '2024-01-01',
    odd: '"\'$& \u00e9',
  };
  const resource = widget('example.com', 'w', { data: { port: 5432, isOn: true, list: ['a', 'b'] } });
  const commented = `${yaml(secret('a', values))}---\n${yaml(resource).replace('      - b', '      # Why.\n      - b')}`;
  const files = {
    'a.yaml': encrypt(commented).replaceAll('\n', '\r\n'),
    'b.json': encrypt(JSON.stringify(configMap('b', values)), { type: 'json' }),
  };
  expect(await opened(files, key)).toEqual({
    errors: [],
    objects: [secret('a', values), resource, configMap('b', values)].map((object) => ({
      ...object,
      metadata: { ...object.metadata, namespace: 'kcp-system' },
    })),
  });
});

test('an overlay gets encrypted resources, patches, variables and files, and its names are the same without the key', async (context) => {
  const { key, encrypt } = ageKey(context);
  needProgram(context, 'kubectl');
  const [pod, binary] = [deployment('web', 'web:1'), Buffer.from([0xff, 0, 1])];
  const patch = {
    ...pod,
    spec: { template: { spec: { containers: [{ name: 'main', env: [{ name: 'A', value: PLANTED }] }] } } },
  };
  const files = {
    'kustomization.yaml': yaml({
      namePrefix: 'p-',
      resources: ['s.yaml', 'web.yaml'],
      patches: [{ path: 'patch.yaml' }],
      secretGenerator: [{ name: 'made', envs: ['a.env'], files: ['key.bin', 'c.yaml'] }],
    }),
    's.yaml': encrypt(secret('s', { a: PLANTED })),
    'web.yaml': pod,
    'patch.yaml': encrypt(patch, { only: '^value$' }),
    'a.env': encrypt(`# Why.\nTOKEN=${PLANTED}=\n`, { type: 'dotenv' }),
    'key.bin': encrypt(binary, { type: 'binary' }),
    'c.yaml': encrypt(`token: ${PLANTED}\n`, { only: '' }),
  };
  const { objects, errors } = await opened(files, key);
  const named = (start) => objects.find(({ metadata }) => metadata.name.startsWith(start));
  expect([errors, named('p-s').stringData, named('p-web').spec.template.spec.containers]).toEqual([
    [],
    { a: PLANTED },
    [{ name: 'main', image: 'web:1', env: [{ name: 'A', value: PLANTED }] }],
  ]);
  expect(named('p-made').data).toEqual({
    TOKEN: btoa(`${PLANTED}=`),
    'key.bin': binary.toString('base64'),
    'c.yaml': btoa(`token: ${PLANTED}\n`),
  });
  const names = (list) => list.map(({ metadata }) => metadata.name);
  expect(names((await read(files)).objects)).toEqual(names(objects));
  expect((await read({ ...files, 'patch.yaml': encrypt(patch, { only: '^spec$' }) })).findings).toMatchObject([
    {
      file: 'patch.yaml',
      message: expect.stringContaining('containers[0].name is encrypted, and kustomize must be able to read it'),
    },
  ]);
});

test('a wrong key, an edit, a missing setting or a missing program opens nothing, and names the cause', async (context) => {
  const [{ key, recipient, encrypt }, other] = [ageKey(context), ageKey(context)];
  const text = encrypt(secret('a', { a: PLANTED }));
  const refused = (cause) => ({ objects: [], errors: [expect.stringMatching(new RegExp(`^a.yaml: .*${cause}`))] });
  expect(await opened({ 'a.yaml': text }, other.key)).toEqual(refused(`none of the age keys opens it: .*${recipient}`));
  expect(await opened({ 'a.yaml': text.replace('name: a', 'name: b') }, key)).toEqual(
    refused('changed after it was encrypted'),
  );
  expect(await opened({ 'a.yaml': text.replace('stringData:', 'stringData:\n    b: plain') }, key)).toEqual(
    refused('changed after it was encrypted'),
  );
  expect(await opened({ 'a.yaml': text }, 'AGE-PLUGIN-ANY-1ABC')).toEqual(refused('has no age key'));
  expect(await opened({ 'a.yaml': text }, key, {})).toEqual(refused('set spec.decryption.secretRef'));
  expect(await opened({ 'a.yaml': text.replace(/^sops:.*/ms, '') }, key)).toEqual(refused('lacks the sops field'));
  usePath(scratchFolder());
  expect(await opened({ 'a.yaml': text }, key)).toEqual(refused('sops is not on PATH: install it'));
});

test('a file cannot make sops call a key service', async (context) => {
  const [{ key, encrypt }, other, asked] = [ageKey(context), ageKey(context), []];
  const { url } = await loopbackServer((request, response) => asked.push(request.url) && response.writeHead(403).end());
  const vault = { vault_address: url, engine_path: 'a', key_name: 'a', created_at: '2024-01-01T00:00:00Z', enc: 'a' };
  const files = {
    'a.yaml': encrypt(secret('a', { a: PLANTED })).replace(
      '\nsops:\n',
      `\nsops:\n    hc_vault: [${JSON.stringify(vault)}]\n`,
    ),
  };
  expect((await opened(files, other.key)).errors).toEqual([expect.stringContaining('none of the age keys')]);
  expect([(await opened(files, key)).objects[0].stringData, asked]).toEqual([{ a: PLANTED }, []]);
});

test('without the key, what is plain is checked, and what cannot work is refused', async (context) => {
  const { encrypt } = ageKey(context);
  const messages = async (files) => (await read(files)).findings.map(({ message }) => message).join();
  const widgets = crd('example.com');
  widgets.spec.versions[0].schema.openAPIV3Schema.properties.spec = {
    type: 'object',
    properties: { data: { type: 'integer' }, size: { type: 'integer' } },
  };
  const sized = (size) => ({ 'crd.yaml': widgets, 'w.yaml': encrypt(widget('example.com', 'w', { data: 1, size })) });
  expect(await messages(sized(1))).toBe('');
  expect(await messages(sized('big'))).toContain('spec.size');
  expect(await messages({ 'a.yaml': encrypt(secret('a', { a: 'b' }), { only: '' }) })).toContain(
    'kind and metadata must be plain: encrypt only what is secret',
  );
  expect(await messages({ 'a.yaml': encrypt(secret('a', { a: 1234 })) })).toContain(
    'stringData.a is encrypted, and is not text',
  );
  expect(await messages({ 'a.yaml': encrypt(kyma('a', 'regular', []), { only: '^channel$' }) })).toContain(
    'move it to a Secret',
  );
  const payload = {
    't.yaml': template('keda', '1.0.0', { link: 'repo:p' }),
    'p/a.yaml': encrypt(secret('a', { a: 'b' })),
  };
  expect(await messages(payload)).toContain('holds the encrypted file p/a.yaml');
  const forOperator = encrypt({ ...widget('isindir.github.com', 'w', { data: 'a' }), kind: 'SopsSecret' });
  expect((await read({ 'a.yaml': forOperator })).objects).toMatchObject([
    { sops: {}, spec: { data: expect.stringContaining('ENC[') } },
  ]);
});

test('a preview names the keys that changed, and shows neither ciphertext nor its stand-in', async (context) => {
  const { encrypt } = ageKey(context);
  const before = encrypt(configMap('a', { kept: 'a', changed: 'b' }));
  const repo = new Repo({ 'a.yaml': before });
  repo.write({
    'a.yaml': before.replace(/changed: .*/, /changed: .*/.exec(encrypt(configMap('a', { changed: PLANTED })))[0]),
  });
  const { stdout, code } = await sluice(['diff', 'HEAD', '--repo', repo.folder]);
  expect([code, stdout]).toEqual([1, expect.stringMatching(/changed: .*hidden/)]);
  expect(stdout).not.toMatch(/kept|ENC|sop[sn][0-9a-f]|planted/);
});

test("a generator's file with CRLF opens, and one that is damaged or that kustomize would edit is refused", async (context) => {
  const { key, encrypt } = ageKey(context);
  needProgram(context, 'kubectl');
  const variables = encrypt(`TOKEN=${PLANTED}\n`, { type: 'dotenv' });
  const overlay = (text, more) => ({
    'kustomization.yaml': yaml({ secretGenerator: [{ name: 'made', envs: ['a.env'] }], ...more }),
    'a.env': text,
  });
  const { objects } = await opened(overlay(variables.replaceAll('\n', '\r\n')), key);
  expect(objects[0].data).toEqual({ TOKEN: btoa(PLANTED) });
  const source = { kind: 'Secret', fieldPath: 'data.TOKEN', options: { delimiter: '-' } };
  for (const [files, cause] of [
    [overlay(variables.replace(/^sops_.*\n/gm, '')), 'is not a whole file of SOPS'],
    [overlay(variables, { replacements: [{ source, targets: [] }] }), 'cannot edit the encrypted values of a.env'],
  ])
    expect(await opened(files, key)).toEqual({ objects: [], errors: [expect.stringContaining(cause)] });
});

test('a line separator cannot hide a key service in a comment', async (context) => {
  const { key, encrypt } = ageKey(context);
  const { errors } = await opened({ 'a.yaml': `# a\u2028# b\n${encrypt(secret('a', { a: PLANTED }))}` }, key);
  expect(errors).toEqual([expect.stringContaining('line separator')]);
});
