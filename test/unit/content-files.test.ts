import { expect, test } from 'vitest';
import { canonicalJson, sha256 } from '../../src/base/hash.ts';
import { parseYaml } from '../../src/files/yaml/parse.ts';
import { contentFiles } from '../../src/olm/content-files.ts';
import { plainObjects } from '../../src/render/plain.ts';
import { crd, largeCrd } from '../support/objects.ts';

test('an object that fits a Secret is stored as its JSON', () => {
  expect(contentFiles([crd('a.io')])[0][1].toString()).toBe(canonicalJson(crd('a.io')));
});

test('a CRD of 1.2 MB fits a Secret, and is read back as it was', () => {
  const large = largeCrd('a.io', 120);
  const [[name, bytes]] = contentFiles([large]);
  expect(canonicalJson(large).length).toBeGreaterThan(1_200_000);
  expect(bytes.length).toBeLessThan(2 ** 20);
  expect(plainObjects(name, parseYaml(bytes))).toEqual([large]);
});

test('an object past a limit is refused by name', () => {
  expect(() => contentFiles([largeCrd('a.io', 320)])).toThrow(/widgets.a.io is .* as JSON, past the limit of 3 MiB/);
  const unique = crd('a.io', { description: sha256('').repeat(17_000) });
  expect(() => contentFiles([unique])).toThrow('without its repeated parts, past the limit of 1 MiB');
});
