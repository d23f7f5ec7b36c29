import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { comparedPart } from '../../src/checks/baseline.ts';
import { findingsOf } from '../../src/checks/findings.ts';
import { asStored } from '../../src/crd/coerce.ts';
import { Converter } from '../../src/crd/conversion/converter.ts';
import { convertFieldSet } from '../../src/crd/conversion/field-sets.ts';
import { conversionProblems } from '../../src/crd/conversion/problems.ts';
import { schemasOf } from '../../src/crd/conversion/shape.ts';
import { newHarm } from '../../src/crd/conversion/stored.ts';
import { progressOf } from '../../src/crd/migration.ts';
import { isConversionNeeded, versionsAgree } from '../../src/crd/versions.ts';
import { PROJECT } from '../support/cli.ts';
import { declare, readFolder } from '../support/files.ts';
import { compare } from '../support/previews.ts';

const KEPT = 'sluice.dev/conversion';
const steps = await Promise.all(
  ['0-start', '1-add', '2-migrate', '3-drop'].map((name) => readFolder(join(PROJECT, 'examples/conversion', name))),
);
const find = (step, kind) => [...steps[step].objects.values()].find(({ object }) => object.kind === kind).object;
const [CRD, CONVERSION] = [find(1, 'CustomResourceDefinition'), find(1, 'Conversion')];
const example = new Converter(CONVERSION, CRD);
const [OLD, HUB] = ['example.com/v1alpha1', 'example.com/v1alpha2'];
const json = (value) => JSON.parse(JSON.stringify(value));
const fn = (apiVersion, fields) => json({ apiVersion, kind: 'Function', metadata: { name: 'f' }, ...fields });

const [text, int] = [{ type: 'string' }, { type: 'integer' }];
const object = (properties, more) => ({ type: 'object', properties, ...more });
const list = (items, more) => ({ type: 'array', items, ...more });
const conversionOf = (...rules) => ({
  ...CONVERSION,
  spec: {
    hub: 'v1alpha2',
    versions: rules.map((own, index) => ({ name: ['v1alpha1', 'v1alpha3'][index], rules: own })),
  },
});
const crdOf = (...specs) => ({
  ...CRD,
  spec: {
    ...CRD.spec,
    versions: specs.map((spec, index) => ({
      name: `v1alpha${index + 1}`,
      served: true,
      storage: index === 0,
      schema: { openAPIV3Schema: object({ spec: object(spec) }) },
    })),
  },
});
const between = (old, hub, rules = []) => new Converter(conversionOf(rules), crdOf(old, hub));

/** Converts as over the wire, lets `edit` change the result, and converts back. */
function trip(converter, start, through, edit = () => {}) {
  const there = json(converter.convert(start, through));
  edit(there);
  return json(converter.convert(there, start.apiVersion));
}

const some = (fields) => fc.record(fields, { requiredKeys: [] });
const component = fc.constantFrom('build', 'run', '__proto__', 'constructor', '7', '');
const oldFunction = some({
  spec: some({ size: fc.nat(9), code: fc.string(), timeoutSeconds: fc.nat(9999) }),
  status: some({ conditions: fc.dictionary(component, some({ ready: fc.boolean(), message: fc.string() })) }),
}).map((fields) => fn(OLD, fields));
const hubFunction = some({
  spec: some({
    replicas: fc.nat(9),
    source: some({ inline: fc.string() }),
    timeout: fc.constantFrom('30s', '1500ms', '2m', '1h'),
    runtime: fc.string(),
  }),
  status: some({
    conditions: fc.array(
      some({ type: component, status: fc.constantFrom('True', 'False', 'Unknown'), reason: fc.string() }),
    ),
  }),
}).map((fields) => fn(HUB, fields));

describe('the example', () => {
  test('an object that both versions hold converts with no annotation', () => {
    const old = fn(OLD, {
      spec: { size: 2, code: 'x', timeoutSeconds: 30 },
      status: { conditions: { run: { ready: false, message: 'm' }, build: { ready: true } } },
    });
    const hub = fn(HUB, {
      spec: { replicas: 2, source: { inline: 'x' }, timeout: '30s' },
      status: {
        conditions: [
          { type: 'build', status: 'True' },
          { type: 'run', status: 'False', message: 'm' },
        ],
      },
    });
    expect(example.convert(old, HUB)).toEqual(hub);
    expect(example.convert(hub, OLD)).toEqual(old);
  });

  test('a round trip in either direction gives back the object, and changes no input', () => {
    const property = fc.property(fc.oneof(oldFunction, hubFunction), (start) => {
      const before = JSON.stringify(start);
      expect(trip(example, start, start.apiVersion === OLD ? HUB : OLD)).toEqual(start);
      expect(JSON.stringify(start)).toBe(before);
    });
    fc.assert(property, { seed: 1, numRuns: 200 });
  });

  test('whatever a client of the old version writes in between is what it reads afterwards', () => {
    const property = fc.property(hubFunction, oldFunction, (start, { spec, status }) => {
      const edited = fn(OLD, { metadata: example.convert(start, OLD).metadata, spec, status });
      const stored = json(example.convert(edited, HUB));
      expect({ ...json(example.convert(stored, OLD)), metadata: {} }).toEqual({ ...edited, metadata: {} });
      expect(stored.spec?.replicas).toBe(spec?.size);
      expect(stored.spec?.source?.inline).toBe(spec?.code);
      if (spec && start.spec) expect(stored.spec.runtime).toBe(start.spec.runtime);
      if (spec?.timeoutSeconds !== example.convert(start, OLD).spec?.timeoutSeconds)
        expect(stored.spec?.timeout).toBe(spec?.timeoutSeconds === undefined ? undefined : `${spec.timeoutSeconds}s`);
    });
    fc.assert(property, { seed: 2, numRuns: 150 });
  });

  test('conditions keep their order and reasons through an edit of the map', () => {
    const conditions = ['run', 'gone', 'build'].map((type) => ({ type, status: 'Unknown', reason: type }));
    const back = trip(example, fn(HUB, { status: { conditions } }), OLD, ({ status }) => {
      delete status.conditions.gone;
      Object.assign(status.conditions, { add: { ready: false }, build: { ready: true } });
    });
    expect(back).toEqual(
      fn(HUB, {
        status: { conditions: [conditions[0], { ...conditions[2], status: 'True' }, { type: 'add', status: 'False' }] },
      }),
    );
  });

  test.each([
    '{',
    'null',
    '{"format":2,"kept":{}}',
    '{"format":1,"kept":{"v1alpha1>v1alpha2":{"patch":{"fields":{"spec":{"items":7}}}}}}',
  ])('the damaged annotation %s counts as none', (value) => {
    const damaged = fn(OLD, { metadata: { name: 'f', annotations: { [KEPT]: value } }, spec: { size: 1 } });
    expect(example.convert(damaged, HUB)).toEqual(fn(HUB, { spec: { replicas: 1 } }));
  });

  test('stored data of the wrong type is kept, and blocks no read', () => {
    const start = fn(OLD, { spec: { size: 'two', timeoutSeconds: 'soon' }, status: { conditions: ['x'] } });
    expect(example.convert(start, HUB).spec ?? {}).toEqual({});
    expect(trip(example, start, HUB)).toEqual(start);
  });

  test('a failure names its cause and no value', () => {
    expect(() => example.convert(fn(HUB, { spec: { timeout: 'hunter2' } }), OLD)).toThrow(
      /^from v1alpha2 to v1alpha1, the expression "duration\(self\).getSeconds\(\)" for spec.timeout fails on this value$/,
    );
    expect(() => example.convert(fn(HUB), 'example.com/v9')).toThrow('unknown version example.com/v9');
    expect(() => example.convert(fn(HUB, { spec: { runtime: 'x'.repeat(270_000) } }), OLD)).toThrow('256 KiB');
    const broken = between({ a: int }, { b: int }, [{ from: 'metadata.name', to: 'spec.b' }]);
    expect(() => broken.convert(fn(OLD), HUB)).toThrow('may not touch');
  });
});

describe('rules', () => {
  test('fields swap, and two spokes convert through the hub', () => {
    const crd = crdOf({ a: int, b: int, own: int }, { a: int, b: int }, { c: int });
    const swap = [
      { from: 'spec.a', to: 'spec.b' },
      { from: 'spec.b', to: 'spec.a' },
    ];
    const converter = new Converter(conversionOf(swap, [{ from: 'spec.c', to: 'spec.a' }]), crd);
    const start = fn(OLD, { spec: { a: 1, b: 2, own: 3 } });
    expect(converter.convert(start, 'example.com/v1alpha3').spec).toEqual({ c: 2 });
    expect(trip(converter, start, 'example.com/v1alpha3', ({ spec }) => Object.assign(spec, { c: 9 }))).toEqual(
      fn(OLD, { spec: { a: 1, b: 9, own: 3 } }),
    );
  });

  test('a default is no edit, and overwrites nothing that is kept', () => {
    const crd = crdOf(
      { ports: list(object({ num: int, mode: { ...text, default: 'tcp' } })) },
      { ports: list(object({ num: int, mode: { ...text, nullable: true }, note: text })) },
    );
    const start = fn(HUB, { spec: { ports: [{ num: 1, note: 'n', mode: null }] } });
    const back = trip(new Converter(conversionOf([]), crd), start, OLD, (there) =>
      Object.assign(there, asStored(there, schemasOf(crd).get('v1alpha1'))),
    );
    expect(back.spec).toEqual(start.spec);
  });

  test('removing a moved field leaves its kept siblings', () => {
    const converter = between({ code: text }, { source: object({ inline: text, git: text }) }, [
      { from: 'spec.code', to: 'spec.source.inline' },
    ]);
    const start = fn(HUB, { spec: { source: { inline: 'x', git: 'g' } } });
    expect(trip(converter, start, OLD, ({ spec }) => delete spec.code).spec).toEqual({ source: { git: 'g' } });
  });

  test('an expression on a part of an object blocks nothing', () => {
    const rule = {
      from: 'spec.at',
      to: 'spec.url',
      toHub: "self.host + ':' + self.port",
      fromHub: "{'host': self.split(':')[0], 'port': self.split(':')[1]}",
    };
    const converter = between(
      { at: object({ host: text, port: text }, { required: ['host', 'port'] }) },
      { url: text },
      [rule],
    );
    expect(converter.convert(fn(HUB, { spec: { url: 'h:1' } }), OLD).spec).toEqual({ at: { host: 'h', port: '1' } });
    const part = fn(OLD, { spec: { at: { host: 'h' } } });
    expect(trip(converter, part, HUB)).toEqual(part);
  });

  test('kept data follows its item through inserts, removals and reordering, or is dropped', () => {
    const converter = between(
      { ports: list(object({ num: int })) },
      { ends: list(object({ port: int, note: text })) },
      [{ from: 'spec.ports[*].num', to: 'spec.ends[*].port' }],
    );
    const numbers = fc.array(fc.nat(5), { maxLength: 6 });
    const property = fc.property(numbers, numbers, (before, after) => {
      const ends = before.map((port, index) => ({ port, note: `n${index}` }));
      const back = trip(converter, fn(HUB, { spec: { ends } }), OLD, ({ spec }) =>
        Object.assign(spec, { ports: after.map((num) => ({ num })) }),
      );
      expect(back.spec.ends.map(({ port }) => port)).toEqual(after);
      for (const port of after) {
        const [was, is] = [ends, back.spec.ends].map((items) => items.filter((item) => item.port === port));
        expect(is).toEqual(was.length === is.length ? was : is.map(() => ({ port })));
      }
    });
    fc.assert(property, { seed: 3, numRuns: 200 });
  });

  test('for generated schemas and rules, any object comes back, and so does any edit', () => {
    const name = fc.constantFrom('a', 'b', '__proto__');
    const { schema, value } = fc.letrec((tie) => ({
      schema: fc.oneof(
        { maxDepth: 3 },
        fc.constantFrom(
          int,
          text,
          { ...int, default: 1, nullable: true },
          { 'x-kubernetes-preserve-unknown-fields': true },
        ),
        fc.dictionary(name, tie('schema')).map((fields) => object(fields)),
        tie('schema').map((items) => list(items)),
        tie('schema').map((entry) => ({ type: 'object', additionalProperties: entry })),
      ),
      value: fc.oneof(
        { maxDepth: 3 },
        fc.constantFrom(1, 7, 'a', 'b', null),
        fc.dictionary(name, tie('value')),
        fc.array(tie('value'), { maxLength: 3 }),
      ),
    }));
    const path = fc.array(name, { minLength: 1, maxLength: 2 }).map((names) => names.join('.'));
    const rule = fc.tuple(path, path, path, path, fc.nat(4)).map(([a, b, c, d, kind]) => {
      const ends = { from: `spec.${a}`, to: `spec.${b}` };
      return [
        ends,
        { from: `${ends.from}[*].${c}`, to: `${ends.to}[*].${d}` },
        { from: `${ends.from}[*]`, to: `${ends.to}[*].${d}` },
        { ...ends, key: 'a', fields: [{ from: c, to: 'b' }] },
        { ...ends, toHub: 'type(self) == int ? self / 2 : null', fromHub: 'type(self) == int ? self * 2 : null' },
      ][kind];
    });
    const [fields, spec] = [fc.dictionary(name, schema, { minKeys: 2 }), fc.dictionary(name, value, { minKeys: 1 })];
    let converted = 0;
    const property = fc.property(
      fields,
      fields,
      fc.array(rule, { maxLength: 3 }),
      spec,
      spec,
      fc.boolean(),
      (old, hub, rules, first, second, isUp) => {
        const [from, to] = isUp ? [OLD, HUB] : [HUB, OLD];
        const [converter, start] = [between(old, hub, rules), fn(from, { spec: first })];
        let there = {};
        let back = {};
        try {
          there = json(converter.convert(start, to));
          back = json(converter.convert({ ...there, spec: json(second) }, from));
        } catch (error) {
          return void expect(error.message).toMatch(/clashes|but the field is/);
        }
        converted++;
        expect(json(converter.convert(there, from))).toEqual(start);
        expect(json(converter.convert(back, to)).spec).toEqual(json(second));
      },
    );
    fc.assert(property, { seed: 4, numRuns: 400 });
    expect(converted).toBeGreaterThan(200);
  });
});

describe('field sets', () => {
  const [oldSchema, hubSchema] = CRD.spec.versions.map(({ schema }) => schema.openAPIV3Schema);
  const metadata = { 'f:metadata': { 'f:labels': { '.': {}, 'f:app': {} } } };
  const old = {
    ...metadata,
    'f:spec': { '.': {}, 'f:code': {}, 'f:timeoutSeconds': {} },
    'f:status': { 'f:conditions': { 'f:run': { '.': {}, 'f:ready': {} } } },
  };
  const hub = {
    ...metadata,
    'f:spec': { '.': {}, 'f:source': { 'f:inline': {} }, 'f:timeout': {} },
    'f:status': { 'f:conditions': { 'k:{"type":"run"}': { '.': {}, 'f:type': {}, 'f:status': {} } } },
  };

  test('ownership follows the rules both ways', () => {
    expect(convertFieldSet(old, 'v1alpha1', 'v1alpha2', hubSchema, CONVERSION)).toEqual(hub);
    expect(convertFieldSet(hub, 'v1alpha2', 'v1alpha1', oldSchema, CONVERSION)).toEqual(old);
  });

  test('the target schema decides what is atomic, keyed or unknown', () => {
    const owned = (name, key) => ({ 'f:spec': { [`f:${name}`]: { [`k:{"${key}":80}`]: { [`f:${key}`]: {} } } } });
    const conversion = conversionOf([{ from: 'spec.ports[*].num', to: 'spec.ends[*].port' }]);
    const into = (more) =>
      convertFieldSet(
        owned('ports', 'num'),
        'v1alpha1',
        'v1alpha2',
        object({ spec: object({ ends: list(object({ port: int }), more) }) }),
        conversion,
      );
    expect(into({ 'x-kubernetes-list-type': 'map', 'x-kubernetes-list-map-keys': ['port'] })).toEqual(
      owned('ends', 'port'),
    );
    expect(into()).toEqual({ 'f:spec': { 'f:ends': {} } });
    expect(convertFieldSet(old, 'v1alpha1', 'v1alpha2', hubSchema)).toEqual({ ...metadata, 'f:spec': {} });
  });
});

describe('the maintainer', () => {
  test('a Conversion is needed while it has rules for a version, even one with the schema of the hub', () => {
    const dropped = find(3, 'CustomResourceDefinition');
    const [hub] = dropped.spec.versions;
    const alike = { ...dropped, spec: { ...dropped.spec, versions: [{ ...hub, name: 'v1alpha1' }, hub] } };
    expect(isConversionNeeded(CONVERSION, alike)).toBe(true);
    expect(isConversionNeeded({ spec: { hub: hub.name } }, alike)).toBe(false);
    expect(isConversionNeeded(CONVERSION, dropped)).toBe(false);
  });

  test('a sweep starts over if storage can have moved away and back since its last page', () => {
    const at = (generation) => ({ ...CRD, metadata: { uid: 'u', generation } });
    const recorded = { ...progressOf(at(3), undefined, 0), next: 'page' };
    expect(progressOf(at(5), progressOf(at(4), recorded, 1), 2)).toMatchObject({ since: 0, next: 'page' });
    expect(progressOf(at(5), recorded, 2)).toEqual({ id: recorded.id, since: 2, generation: 5 });
  });
});

describe('checks', () => {
  const codes = (findings) => findings.map(({ severity, code }) => `${severity} ${code}`);
  const preview = async (base, objects) =>
    compare({ declared: steps[base] }, { declared: await declare(objects) }).report.findings;

  test.each([
    [{ from: 'spec.sise', to: 'spec.replicas' }, 'v1alpha1 has no field spec.sise'],
    [{ from: 'spec..size', to: 'spec.replicas' }, 'write a path'],
    [
      { from: 'spec.size', to: 'spec.runtime' },
      'spec.size is integer in v1alpha1, but spec.runtime is string in v1alpha2',
    ],
    [{ from: 'spec.size', to: 'spec.runtime', toHub: 'self' }, 'toHub needs a fromHub'],
    [{ from: 'spec.size', to: 'spec.runtime', toHub: 'self +', fromHub: 'self' }, 'toHub is not valid CEL'],
    [{ from: 'spec.size', to: 'spec.timeout' }, 'both write spec.timeout'],
    [{ from: 'spec.size[*]', to: 'spec.replicas' }, 'the same number of [*]'],
    [{ from: 'spec.size[*]', to: 'spec.replicas[*]' }, 'not a list'],
    [{ from: 'spec.size', to: 'spec.replicas', key: 'k' }, 'not a map of objects'],
  ])('the rule %j is refused', (rule, words) => {
    const problems = conversionProblems(conversionOf([...CONVERSION.spec.versions[0].rules.slice(1), rule]), CRD);
    expect(problems).toMatchObject([{ severity: 'error', message: expect.stringContaining(words) }]);
    expect(problems[0].path.slice(0, 5)).toEqual(['spec', 'versions', 0, 'rules', 3]);
  });

  test('the hub must exist, and a version that differs needs an entry', () => {
    expect(conversionProblems({ ...CONVERSION, spec: { hub: 'v9' } }, CRD)).toMatchObject([{ path: ['spec', 'hub'] }]);
    expect(conversionProblems(conversionOf(), CRD)[0].message).toContain('v1alpha1 differs from the hub');
    expect([CRD, crdOf({ a: int }, { a: int })].map(versionsAgree)).toEqual([false, true]);
  });

  test('each step of the example is valid, and previews with no error against the one before', () => {
    expect(steps.flatMap((step) => findingsOf(step))).toEqual([]);
    const reports = steps.slice(1).map((declared, index) => compare({ declared: steps[index] }, { declared }).report);
    expect(reports.map(({ findings }) => codes(findings))).toEqual([[], [], ['warning crd-version-removed']]);
  });

  test('a Conversion may outlive its old version, but not go before it', async () => {
    expect(codes(await preview(2, [find(3, CRD.kind), CONVERSION])).sort()).toEqual([
      'warning crd-version-removed',
      'warning invalid-conversion',
    ]);
    const applied = new Map(
      [...steps[1].objects].flatMap(([id, { object }]) =>
        comparedPart(object) ? [[id, { object: comparedPart(object) }]] : [],
      ),
    );
    expect(codes(findingsOf(await declare([CRD]), applied))).toEqual(['error conversion-removed']);
  });

  test('the hub may not change while a third version remains, whose kept data would be lost', async () => {
    const [old, hub] = CRD.spec.versions;
    const hubAt = (name, versions) =>
      declare([
        { ...CRD, spec: { ...CRD.spec, versions: [...versions, { ...hub, name: 'v1', storage: false }] } },
        { ...CONVERSION, spec: { hub: name, versions: versions.includes(old) ? CONVERSION.spec.versions : [] } },
      ]);
    const changes = async (versions) =>
      codes(findingsOf(await hubAt('v1', versions), (await hubAt(hub.name, [old, hub])).objects));
    expect(await changes([old, hub])).toContain('error hub-changed');
    expect(await changes([{ ...hub, storage: true }])).not.toContain('error hub-changed');
  });

  test('a Conversion that only the cluster has covers the versions too', async () => {
    const head = await declare([CRD]);
    const id = [...steps[1].objects].find(([, { object }]) => object === CONVERSION)[0];
    expect(codes(findingsOf(head, steps[0].objects))).toEqual(['warning crd-needs-conversion']);
    expect(findingsOf(head, new Map([...steps[0].objects, [id, { object: CONVERSION, isOutside: true }]]))).toEqual([]);
  });

  test('a Conversion with no CRD, or with one that has its own webhook, is said to be so', async () => {
    const hooked = { ...CRD, spec: { ...CRD.spec, conversion: { strategy: 'Webhook' } } };
    expect(codes(findingsOf(await declare([CONVERSION])))).toEqual(['info not-checked']);
    expect(codes(findingsOf(await declare([CONVERSION, hooked])))).toEqual(['warning invalid-conversion']);
  });

  test("the repo's objects must be valid in every served version", async () => {
    const objects = [
      crdOf({ a: int }, { b: { ...int, maximum: 3 } }),
      conversionOf([{ from: 'spec.a', to: 'spec.b' }]),
      fn(OLD, { spec: { a: 4 } }),
    ];
    expect(findingsOf(await declare(objects))).toMatchObject([
      {
        severity: 'error',
        code: 'invalid-conversion',
        file: 'all.yaml',
        line: 5,
        message: expect.stringContaining('as v1alpha2: spec.b'),
      },
    ]);
  });

  test('a covered rename is no loss to a stored object', () => {
    const harm = (conversion) =>
      newHarm(CRD, find(3, CRD.kind), 'v1alpha1', conversion)(fn(OLD, { spec: { size: 1 } }));
    expect([harm(), harm(CONVERSION)]).toEqual(['would lose spec.size', undefined]);
  });
});
