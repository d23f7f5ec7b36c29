import { expect, test } from 'vitest';
import { CrdValidator } from '../../src/crd/validator.ts';

const whole = { type: 'integer' };
const object = (properties, more) => ({ type: 'object', properties, ...more });
const ruled = (schema, ...rules) => ({ ...schema, 'x-kubernetes-validations': rules });
const widget = (fields) => ({ apiVersion: 'example.com/v1', kind: 'Widget', metadata: { name: 'a' }, ...fields });
const byDepth = (path) => ({ line: path.length });

function validatorOf(root) {
  const versions = [
    { name: 'v1', served: true, storage: true, schema: { openAPIV3Schema: root } },
    { name: 'v0', served: false },
  ];
  return new CrdValidator({ spec: { versions } });
}

const check = (schema, spec) => validatorOf(object({ spec: schema })).check(widget({ spec }), byDepth);
const messages = (schema, spec) => check(schema, spec).problems.map(({ message }) => message);

test('a version that is not served is refused', () => {
  expect(validatorOf(object({})).check(widget({ apiVersion: 'example.com/v0' }), byDepth).problems).toEqual([
    { code: 'invalid-object', message: 'apiVersion is "example.com/v0", but its CRD serves only v1', line: 1 },
  ]);
});

test('each mistake is one problem that names its field', () => {
  const schema = object({ replicas: whole }, { required: ['replicas'] });
  expect(messages(schema, { replica: 1 })).toEqual(['unknown field spec.replica: did you mean "replicas"?']);
  expect(messages(schema, { replicas: null })).toEqual(['spec.replicas is empty, but must be a whole number']);
  expect(messages({ ...whole, anyOf: [{ minimum: 5 }, { maximum: 1 }] }, 3)).toEqual([
    'spec: it must match a schema in anyOf',
  ]);
  expect(messages({ type: 'array', items: whole, 'x-kubernetes-list-type': 'set' }, [1, 1])).toEqual([
    'spec has the same entry twice: keep one',
  ]);
});

test('defaults count, and leave the object and the CRD as they were', () => {
  const schema = object({
    a: object({ b: { ...whole, default: 1 } }, { default: Object.freeze({}), required: ['b'] }),
  });
  expect(check(schema, Object.freeze({}))).toEqual({ problems: [], unchecked: [] });
});

test("a broken CEL rule gives its author's message, at its field", () => {
  const rules = [
    { rule: 'self.a > 1', message: 'too\nfew', fieldPath: '.a' },
    { rule: 'self.a > 2', messageExpression: "'only ' + string(self.a)" },
    { rule: 'self.a > 3' },
  ];
  expect(check(ruled(object({ a: whole }), ...rules), { a: 1 }).problems).toMatchObject([
    { message: 'spec.a: too few', line: 2 },
    { message: 'spec: only 1', line: 1 },
    { message: 'spec: it breaks the rule self.a > 3' },
  ]);
});

test('a rule that cannot be evaluated is reported as not checked, and a transition rule is skipped', () => {
  const schema = ruled({ type: 'string' }, { rule: 'isURL(self)' }, { rule: '((' }, { rule: 'self != oldSelf' });
  expect(check(schema, 'a')).toEqual({
    problems: [],
    unchecked: ['the CEL rule "isURL(self)" was not checked', 'the CEL rule "((" was not checked'],
  });
});

test('a declared object is not refused for the status that it lacks', () => {
  const root = ruled(object({ status: object({}) }, { required: ['status'] }), { rule: 'has(self.status)' });
  expect(validatorOf(root).check(widget({}), byDepth)).toMatchObject({ problems: [], unchecked: { length: 1 } });
});

test.each([
  ['no schema', undefined],
  ['a bad pattern', object({ spec: { type: 'string', pattern: '(?=a)' } })],
  ['an unknown type', object({ spec: { type: 'text' } })],
])('a CRD with %s refuses nothing, and says so', (_, root) => {
  const validator = validatorOf(root);
  expect(validator.check(widget({ spec: 1 }), byDepth)).toEqual({
    problems: [],
    unchecked: [expect.stringMatching(/^the schema of v1 was not checked: /)],
  });
  expect(validator.harm(widget({ spec: 1 }))).toBeUndefined();
});

test('harm to a stored object names fields and never values', () => {
  const spec = object({
    size: { ...whole, maximum: 5 },
    odd: ruled(whole, { rule: 'self % 2 == 1' }),
    bare: object({}),
  });
  const validator = validatorOf(object({ spec, status: object({ ready: whole }) }));
  const stored = (fields) =>
    validator.harm(widget({ metadata: { name: 'a', uid: 'u', managedFields: [{}] }, ...fields }));
  expect(stored({ spec: { size: null, odd: 1 }, status: { ready: 1 } })).toBeUndefined();
  expect(stored({ spec: { size: 6, token: 'secret' }, status: { phase: 'x' } })).toBe(
    'would lose spec.token, status.phase, and would fail validation at spec.size',
  );
  expect(stored({ spec: { odd: 2 } })).toBe('would fail validation at spec.odd');
  expect(stored({ apiVersion: 'example.com/v1beta1', spec: { bare: { a: 1 } } })).toBe('would lose spec.bare.a');
});

test.each([
  'self.all(a, isURL(a))',
  'self.exists(a, isURL(a))',
  'self.exists_one(a, isURL(a))',
  'self.filter(a, isURL(a)).size() == 1',
  'self.map(a, url(a).getHost()) == ["b"]',
  'false || self.isSorted()',
  'self[?0].orValue("") == "a"',
  'self.all(i, a, i == 0)',
  'sets.contains(self, ["a"])',
  'has(format.named("a").b)',
])('what is unknown inside %s never makes it fail', (rule) => {
  const schema = ruled({ type: 'array', items: { type: 'string' } }, { rule });
  expect(check(schema, ['a'])).toMatchObject({ problems: [], unchecked: { length: 1 } });
});

test('a rule that loops past the limit is not checked, and the next object starts afresh', () => {
  const rule = 'self.all(a, self.all(b, self.all(c, a + b + c > 0)))';
  const validator = validatorOf(object({ spec: ruled({ type: 'array', items: whole }, { rule }) }));
  const judge = (spec) => validator.check(widget({ spec }), byDepth);
  expect(judge(Array(2000).fill(1))).toEqual({ problems: [], unchecked: [`the CEL rule "${rule}" was not checked`] });
  expect(judge([1, 2])).toEqual({ problems: [], unchecked: [] });
  expect(judge([1, 0]).problems).toHaveLength(1);
});
