import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { Ajv } from 'ajv';
import { expect, test } from 'vitest';
import { PROJECT } from '../support/cli.ts';
import { readFolder } from '../support/files.ts';
import { release } from '../support/objects.ts';

// As an editor has them: known by their place on disk, and with none of our own keywords.
const ajv = new Ajv({ strict: false, validateFormats: false });
const schemas = readdirSync(join(PROJECT, 'schemas')).map((name) => {
  const url = pathToFileURL(join(PROJECT, 'schemas', name));
  const schema = JSON.parse(readFileSync(url, 'utf8'));
  ajv.addSchema(schema, url.href);
  return { name, schema, url: url.href };
});
const validatorOf = (kind) => ajv.getSchema(schemas.find(({ schema }) => schema.title === kind).url);

test.each(schemas)('$name is plain draft-07, and its references resolve', ({ schema, url }) => {
  expect(schema.$schema).toBe('http://json-schema.org/draft-07/schema#');
  expect(ajv.getSchema(url)).toBeTypeOf('function');
});

test.each(['dev', 'prod'])('the schemas accept the example objects of %s', async (landscape) => {
  const { objects } = await readFolder(join(PROJECT, 'examples/config-repo'), `landscapes/${landscape}`);
  const ours = [...objects.values()].filter(({ object }) => object.apiVersion.startsWith('operator.kyma-project.io/'));
  expect(new Set(ours.map(({ object }) => object.kind))).toEqual(
    new Set(['Kyma', 'ModuleReleaseMeta', 'ModuleTemplate']),
  );
  expect(ours.filter(({ object }) => !validatorOf(object.kind)(object))).toEqual([]);
});

test('a misspelt field, and a value that common.json rules out, are refused', () => {
  const validate = validatorOf('ModuleReleaseMeta');
  expect(validate(release('keda', { regular: '1.0.0' }, { spec: { Channels: [] } }))).toBe(false);
  expect(validate(release('keda', { 'Not a channel': '1.0.0' }))).toBe(false);
});
