import { expect, test } from 'vitest';
import { idOf, refOf } from '../../src/api/object.ts';
import { asRedeclared } from '../../src/crd/redeclared.ts';
import { crd, widget } from '../support/objects.ts';

const owns = (manager, operation, ...names) => ({
  manager,
  operation,
  fieldsV1: { 'f:spec': Object.fromEntries(names.map((name) => [`f:${name}`, {}])) },
});

test.for([
  ['sets a field', { size: 1, shared: 1 }, {}, { size: 1, shared: 1, theirs: 99 }],
  ['drops fields', { added: 1 }, {}, { added: 1, shared: 99, theirs: 99 }],
  ['is applied only once', { size: 1 }, { 'sluice.dev/apply': 'once' }, { size: 99, shared: 99, theirs: 99 }],
])('a stored object whose declaration %s is judged as the apply will leave it', ([, spec, annotations, expected]) => {
  const [stored, object] = [widget('a.test', 'a', { size: 99, shared: 99, theirs: 99 }), widget('a.test', 'a', spec)];
  stored.metadata.managedFields = [
    owns('sluice', 'Apply', 'size', 'shared'),
    owns('kubectl', 'Update', 'shared', 'theirs'),
  ];
  object.metadata.annotations = annotations;
  const declared = new Map([[idOf(refOf(object)), { object }]]);
  expect(asRedeclared(stored, { before: crd('a.test', { type: 'object' }), declared }).spec).toEqual(expected);
});
