import { expect, test } from 'vitest';
import { Store } from '../../src/kube/store.ts';

const object = (name, revision, uid = name) => ({
  metadata: { name, uid, resourceVersion: String(revision) },
  parity: String(revision % 2),
});

function storeWith(objects, revision) {
  const store = new Store(({ parity }) => [parity]);
  store.replace(objects, String(revision));
  const changes = [];
  store.onChange((...pair) =>
    changes.push(pair.map((side) => (side ? `${side.metadata.uid}@${side.metadata.resourceVersion}` : '-')).join(' ')),
  );
  return { store, changes };
}

test('a new list reports what changed, what went and what was made again, and keeps the index right', () => {
  const { store, changes } = storeWith(
    [object('same', 1), object('changed', 2), object('gone', 3), object('again', 4)],
    4,
  );
  store.replace([object('same', 1), object('changed', 5), object('again', 6, 'new')], '6');
  expect(changes).toEqual(['changed@2 changed@5', 'gone@3 -', 'again@4 -', '- new@6']);
  expect(store.find('1').map(({ metadata }) => metadata.name)).toEqual(['same', 'changed']);
});

test('our own write is seen at once, is not undone by an older event, and is reported once', () => {
  const { store, changes } = storeWith([object('a', 1)], 1);
  store.wrote(object('a', 3));
  store.observe('MODIFIED', object('a', 2));
  expect(store.get('a')).toEqual(object('a', 3));
  store.observe('MODIFIED', object('a', 3));
  expect(changes).toEqual(['a@1 a@3']);
});

test('a late answer to our write does not bring back a deleted object', () => {
  const { store } = storeWith([object('a', 1)], 1);
  store.observe('DELETED', object('a', 3));
  store.wrote(object('a', 2));
  expect(store.all()).toEqual([]);
});

test('a write made during a list survives it, but one lost with a restored backup does not', () => {
  const { store } = storeWith([], 1);
  store.wrote(object('lost', 90));
  store.expectList();
  store.wrote(object('during', 7));
  store.replace([], '5');
  expect(store.all()).toEqual([object('during', 7)]);
});
