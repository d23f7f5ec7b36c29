import fc from 'fast-check';
import { expect, test } from 'vitest';
import { findingsOf } from '../../src/checks/findings.ts';
import { sluice } from '../support/cli.ts';
import { declare, readBytes, scratchFolder } from '../support/files.ts';
import { crd, kyma, release, template, widget, yaml } from '../support/objects.ts';
import { PAST_THE_LIMITS } from '../support/oversized.ts';
import { compare } from '../support/previews.ts';

test.for(Object.entries(PAST_THE_LIMITS))(
  'input past the limit of %s is refused under a 512 MB heap',
  async ([limit, files]) => {
    const { code, json } = await sluice(['validate', scratchFolder(files()), '-o', 'json'], {
      nodeArgs: ['--max-old-space-size=512'],
    });
    expect(code).toBe(2);
    expect(json().findings).toMatchObject([{ code: 'limit-exceeded', message: expect.stringContaining(limit) }]);
  },
);

const SAMPLE = [
  template('keda', '1.0.0', { link: 'https://example.com/a' }),
  release('keda', { regular: '1.0.0' }),
  kyma('shop', 'regular', ['keda']),
  crd('example.com', { type: 'object', properties: { size: { type: 'integer' } } }),
  widget('example.com', 'w', { size: 1 }),
];

async function survives(bytes, base) {
  const declared = await readBytes(bytes);
  for (const { line = 1 } of findingsOf(declared)) expect(line).toBeGreaterThan(0);
  for (const pair of [
    [base, declared],
    [declared, base],
  ])
    expect(compare({ declared: pair[0] }, { declared: pair[1] }).report.findings).toBeInstanceOf(Array);
}

test('no damage to the text of a file crashes the reader or the preview', async () => {
  const base = await declare(SAMPLE);
  const text = yaml(...SAMPLE);
  const piece = fc.oneof(
    fc.constantFrom(
      ...'\n|\n---\n|: |- |&a |*a|<<: |[|]|{|}|"|\'|#|? |!!map |!x |%|\t|>\n|null|~|\\|...\n|__proto__|\ufeff|items: '.split(
        '|',
      ),
      '|',
    ),
    fc.string({ unit: 'binary', maxLength: 3 }),
  );
  const edits = fc.array(fc.tuple(fc.nat(text.length), fc.nat(12), piece), { minLength: 1, maxLength: 4 });
  const damaged = (list) =>
    list.reduce(
      (current, [at, length, inserted]) => current.slice(0, at) + inserted + current.slice(at + length),
      text,
    );
  await fc.assert(
    fc.asyncProperty(edits, (list) => survives(Buffer.from(damaged(list)), base)),
    { seed: 5, numRuns: 400 },
  );
  await fc.assert(
    fc.asyncProperty(fc.uint8Array({ maxLength: 60 }), (bytes) => survives(bytes, base)),
    { seed: 5, numRuns: 200 },
  );
});

test('no value of the wrong shape, in any field, crashes the reader or the preview', async () => {
  const base = await declare(SAMPLE);
  const paths = (value) =>
    typeof value === 'object' && value
      ? Object.keys(value).flatMap((key) => [[key], ...paths(value[key]).map((rest) => [key, ...rest])])
      : [];
  const wrong = fc.oneof(
    fc.constantFrom(null, [], {}, [null], '', 0, true, 'constructor'),
    fc.jsonValue({ maxDepth: 2 }),
  );
  const property = fc.asyncProperty(fc.constantFrom(...paths(SAMPLE)), wrong, (path, value) => {
    const objects = structuredClone(SAMPLE);
    path.slice(0, -1).reduce((parent, key) => parent[key], objects)[path.at(-1)] = value;
    return survives(Buffer.from(objects.map((object) => JSON.stringify(object)).join('\n---\n')), base);
  });
  await fc.assert(property, { seed: 7, numRuns: 400 });
});
