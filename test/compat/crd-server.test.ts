import { expect, test } from 'vitest';
import { CrdValidator } from '../../src/crd/validator.ts';
import { awaitEstablished } from '../../src/deploy/crds.ts';
import { hasCode } from '../../src/kube/errors.ts';
import { World } from '../support/world.ts';

const text = { type: 'string' };
const whole = { type: 'integer' };
const object = (properties, more) => ({ type: 'object', properties, ...more });
const list = (items, more) => ({ type: 'array', items, maxItems: 10, ...more });
const rules = (...all) => ({ 'x-kubernetes-validations': all.map((rule) => ({ rule })) });
const format = (name, ...values) => [{ ...text, format: name }, ...values];
const PRESERVE = { 'x-kubernetes-preserve-unknown-fields': true };
const SET = { 'x-kubernetes-list-type': 'set' };

/** For each field of `spec`: its schema, then values to try. The server says which are right. */
const FIELDS = {
  plain: [text, 'a', 1, true, null, {}, []],
  count: [{ ...whole, minimum: 0, exclusiveMinimum: true, maximum: 6, multipleOf: 2 }, 0, 2, 3, 6, 8, 1.5, '2', null],
  small: [{ ...whole, format: 'int32' }, 1, 2 ** 31],
  ratio: [{ type: 'number', maximum: 1, exclusiveMaximum: true }, 0, 0.5, 1],
  short: [{ ...text, minLength: 1, maxLength: 2 }, '', '😀😀', 'abc'],
  mode: [{ ...text, enum: ['a', 'b'] }, 'a', 'c'],
  maybe: [{ ...text, nullable: true }, null, 'a', 1],
  maybeMode: [{ ...text, nullable: true, enum: ['a'] }, null, 'a'],
  port: [
    { 'x-kubernetes-int-or-string': true, anyOf: [whole, text], pattern: '^\\d+%$' },
    1,
    '5%',
    'x',
    1.5,
    true,
    null,
  ],
  re2: [{ ...text, pattern: '(?i)^[[:alpha:]]\\pL*\\z' }, 'Aé', '1'],
  unanchored: [{ ...text, pattern: 'b' }, 'abc', 'ac'],
  closed: [object({ a: text, constructor: text }), {}, { a: 'x' }, { b: 'x' }, { a: null }, { b: null }, null],
  bare: [{ type: 'object' }, {}, { a: 1 }],
  needs: [
    object({ a: text, b: { ...text, default: 'x' } }, { required: ['a', 'b'] }),
    { a: 'x' },
    {},
    { a: null },
    { a: 'x', b: null },
  ],
  nested: [
    object({ a: object({ b: { ...whole, default: 1 } }, { default: {} }) }, rules('self.a.b == 1')),
    {},
    { a: { b: 2 } },
  ],
  open: [object({ a: object({ b: text }) }, PRESERVE), { z: { y: null } }, { a: { z: 1 } }, { a: { b: 1 } }],
  deep: [
    object(
      { a: list(object({ b: object({ c: text }) })), m: { type: 'object', additionalProperties: object({ c: text }) } },
      PRESERVE,
    ),
    { a: [{ b: { z: 1 } }] },
    { m: { k: { z: 1 } } },
    { a: [{ b: { c: 1 } }] },
  ],
  openItems: [list(object({ a: text }), PRESERVE), [{ z: 1 }], [{ a: 1 }]],
  closedItems: [list(object({ a: text })), [{ z: 1 }], [{ a: 'x' }]],
  anyMap: [{ type: 'object', additionalProperties: true }, { a: { b: 1 } }, { a: null }],
  any: [PRESERVE, 1, [{ a: 1 }], { a: null }, null],
  map: [
    { type: 'object', additionalProperties: whole, maxProperties: 1 },
    { a: 1 },
    { a: 'x' },
    { a: 1, b: 2 },
    { a: null },
  ],
  strings: [list(text, { minItems: 1 }), ['a', 'a'], [], [null], [1], null],
  set: [list(text, SET), ['a', 'b'], ['a', 'a']],
  keyed: [
    list(object({ a: text, b: { ...whole, default: 1 } }, { required: ['a'] }), {
      'x-kubernetes-list-type': 'map',
      'x-kubernetes-list-map-keys': ['a', 'b'],
    }),
    [{ a: 'x' }, { a: 'x', b: 2 }],
    [{ a: 'x' }, { a: 'x', b: 1 }],
    [{}],
  ],
  embedded: [
    object({ data: text }, { 'x-kubernetes-embedded-resource': true }),
    { apiVersion: 'v1', kind: 'A', metadata: { name: 'a', labels: { a: 'b' } }, data: 'x' },
    { apiVersion: 'v1', kind: 'A' },
    { apiVersion: 'v1', kind: 'A', other: 1 },
    { kind: 'A' },
  ],
  either: [
    object({ a: text, b: text }, { nullable: true, oneOf: [{ required: ['a'] }, { required: ['b'] }] }),
    { a: 'x' },
    {},
    { a: 'x', b: 'x' },
    null,
  ],
  some: [
    object(
      { a: whole, b: whole },
      { anyOf: [{ properties: { a: { minimum: 5 } } }, { required: ['b'] }], not: { required: ['a', 'b'] } },
    ),
    { a: 5 },
    { a: 1 },
    { b: 1 },
    { a: 5, b: 1 },
  ],
  time: format(
    'date-time',
    '2026-01-02T03:04:05Z',
    '2026-01-02t03:04:05.5+01:00',
    '2026-01-02',
    '2026-02-30T00:00:00Z',
  ),
  day: format('date', '2026-01-02', '2026-13-01'),
  wait: format('duration', '1h30m', '1.5s', '0', '2 days', 'soon', '5', ''),
  bytes: format('byte', 'aGk=', '!'),
  link: format('uri', 'https://example.com/a b', '/path', 'example.com'),
  mail: format('email', 'Ann <ann@example.com>', 'a@b', 'ann'),
  host: format('hostname', 'a.example.com', 'localhost', 'a b'),
  v4: format('ipv4', '127.0.0.1', '127.0.0.01', '127.0.0.256', '::1'),
  v6: format('ipv6', '::1', '::', '0:0:0:0:0:0:0:1', '127.0.0.1'),
  range: format('cidr', '127.0.0.0/8', '::1/128', '127.0.0.0/33'),
  mac: format('mac', '00:00:5e:00:53:01', 'zz'),
  id: format('uuid', '123e4567-e89b-12d3-a456-426614174000', '123e4567e89b12d3a456426614174000', '123'),
  madeUp: format('made-up', 'x'),
  span: [object({ min: whole, max: whole }, rules('self.min + 1 <= self.max')), { min: 1, max: 2 }, { min: 2, max: 2 }],
  half: [{ type: 'number', ...rules('self / 2.0 > 1.0') }, 3, 2],
  escaped: [
    object({ 'a-b': whole, namespace: text }, rules('has(self.a__dash__b) == has(self.__namespace__)')),
    {},
    { 'a-b': 1, namespace: 'a' },
    { 'a-b': 1 },
  ],
  unset: [object({ a: { ...text, nullable: true } }, rules('!has(self.a)')), { a: null }, { a: '' }],
  brief: [{ ...text, format: 'duration', ...rules("self < duration('1h')") }, '30m', '2h'],
  late: [
    { ...text, format: 'date-time', ...rules("self > timestamp('2020-01-01T00:00:00Z')") },
    '2026-01-02T03:04:05Z',
    '2019-01-02T03:04:05Z',
  ],
  typed: [
    { 'x-kubernetes-int-or-string': true, ...rules("type(self) == string ? self.endsWith('%') : self < 5") },
    1,
    7,
    '1%',
    '1',
  ],
  words: [
    list(
      { ...text, maxLength: 9, ...rules("self.lowerAscii().matches('^a') && size(self) < 3") },
      rules('self.all(a, self.exists_one(b, a == b))'),
    ),
    ['A😀'],
    ['b'],
    ['a', 'a'],
  ],
  keys: [{ type: 'object', additionalProperties: text, ...rules("'a-b' in self") }, { 'a-b': '' }, { a: '' }],
  sameSet: [list(whole, { ...SET, ...rules('self == [1, 2]') }), [2, 1]],
  fixed: [{ ...text, ...rules('self == oldSelf') }, 'a'],
  quantity: [{ ...text, maxLength: 9, ...rules('isQuantity(self)') }, '1Gi'],
};

test('an object is refused exactly when the API server refuses it', async () => {
  const { cluster, group, namespace } = await World.on();
  const spec = object(Object.fromEntries(Object.entries(FIELDS).map(([name, [schema]]) => [name, schema])));
  const schema = { openAPIV3Schema: object({ spec }, rules("self.metadata.name != 'taken'")) };
  const crd = {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `widgets.${group}` },
    spec: {
      group,
      scope: 'Namespaced',
      names: { kind: 'Widget', plural: 'widgets' },
      versions: [{ name: 'v1', served: true, storage: true, schema }],
    },
  };
  await awaitEstablished(cluster, await cluster.apply(crd, { fieldManager: 'test' }));
  const widget = (fields) => ({
    apiVersion: `${group}/v1`,
    kind: 'Widget',
    metadata: { name: 'a', namespace },
    ...fields,
  });
  const refusal = (fields) =>
    cluster.apply(widget(fields), { fieldManager: 'test', dryRun: true }).then(
      () => undefined,
      // A field that does not fit the schema's types is answered with a 500.
      (error) => (hasCode(error, 400, 422, 500) ? error.message : Promise.reject(error)),
    );
  await expect.poll(() => refusal({})).toBeUndefined();

  const cases = [
    { extra: 1 },
    { spec: null },
    { metadata: { name: 'taken', namespace } },
    ...Object.entries(FIELDS).flatMap(([name, [, ...values]]) => values.map((value) => ({ spec: { [name]: value } }))),
  ];
  const validator = new CrdValidator(crd);
  const verdicts = [];
  for (const fields of cases) {
    const ours = validator.check(widget(fields), () => ({ line: 1 })).problems[0]?.message;
    verdicts.push({ fields: JSON.stringify(fields), server: await refusal(fields), ours });
  }
  expect(verdicts.filter(({ server, ours }) => !server !== !ours)).toEqual([]);
  const refused = verdicts.filter(({ server }) => server).length;
  expect(Math.min(refused, cases.length - refused)).toBeGreaterThan(50);
});
