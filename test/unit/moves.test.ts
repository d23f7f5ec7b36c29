import { expect, test } from 'vitest';
import { conditionsFor } from '../../src/api/conditions.ts';
import { ANNOTATION } from '../../src/api/names.ts';
import { withMetadata } from '../../src/api/object.ts';
import { desiredOf } from '../../src/deploy/model.ts';
import { imagesIn } from '../../src/modules/images.ts';
import { commitBehind, commitBehindJoining, commitNotes } from '../../src/release/commits.ts';
import { movesAfter } from '../../src/release/move-history.ts';
import { movesConditions, movesOf, movesText } from '../../src/release/moves.ts';
import { reportedOn, runningCondition } from '../../src/release/running.ts';
import { runtimeStatus } from '../../src/release/self-service/status.ts';
import { configMap, deployment, kyma, release } from '../support/objects.ts';

const [A, B] = ['a', 'b'].map((digit) => digit.repeat(40));
const withConditions = (object, components) => ({
  ...object,
  status: { conditions: conditionsFor(object, components, 0) },
});

function synced(declared, live, commit, now = 0) {
  const notes = commitNotes({ declared, live, commit, now, wasApplied: () => true });
  return withMetadata(declared, { annotations: notes && { 'sluice.dev/commits': notes } });
}

test('a commit is named only for what it changed, and only while that stands', () => {
  const first = synced(release('keda', { regular: '1.1.0', fast: '2.0.0' }), release('keda', { fast: '2.0.0' }), A);
  expect([commitBehind(first, 'regular'), commitBehind(first, 'fast')]).toEqual([A, undefined]);
  const byHand = { ...first, spec: release('keda', { regular: '1.2.0' }).spec };
  expect(commitBehind(byHand, 'regular')).toBeUndefined();
  expect(commitBehind(synced(release('keda', { regular: '1.1.0' }), byHand), 'regular')).toBe(A);

  const inGeneration = (object, generation) => ({ ...object, metadata: { ...object.metadata, generation } });
  const removed = synced(kyma('shop', 'regular', []), inGeneration(kyma('shop', 'regular', ['keda']), 3), B);
  expect([4, 6].map((generation) => commitBehind(inGeneration(removed, generation), 'keda'))).toEqual([B, undefined]);
});

test('a move into a channel has the later of the commits that switched the Kyma and moved the channel', () => {
  const switched = synced(kyma('shop', 'regular', ['keda']), kyma('shop', 'fast', ['keda']), A, 2);
  const commitWith = (shop, releasedAt) =>
    commitBehindJoining(
      shop,
      'keda',
      synced(release('keda', { regular: '1.3.0' }), undefined, B, releasedAt),
      'regular',
    );
  const byHand = kyma('shop', 'regular', ['keda']);
  expect([commitWith(switched, 1), commitWith(switched, 3), commitWith(byHand, 3)]).toEqual([A, B, undefined]);
});

const told = (moves) => moves.map(({ action, from, outcome }) => `${action} ${from} ${outcome}`);

test('a removal that waits and is then unmanaged is not on record as done', () => {
  const manifest = { metadata: { deletionTimestamp: '2026-01-01T00:00:00Z' }, spec: { version: '1.0.0' } };
  const marked = withMetadata(manifest, { annotations: { [ANNOTATION.unmanaged]: 'true' } });
  const passes = [
    ['uninstall', manifest],
    ['unmanage', marked],
    ['uninstall', marked],
    ['uninstall', undefined],
  ];
  const moves = passes.reduce(
    (had, [action, manifest]) =>
      movesAfter(kyma('shop', 'regular', []), had, [{ decision: { module: 'keda', action }, manifest }], 0),
    [],
  );
  expect(told(moves)).toEqual(['unmanage 1.0.0 done', 'remove 1.0.0 superseded']);
});

test('a removal is on record once, also if the Manifest went before the status could be written', () => {
  const modules = [{ name: 'keda', version: '1.0.0', manifest: {} }, { name: 'never-installed' }];
  const shop = { ...kyma('shop', 'regular', []), status: { modules } };
  const [lost] = movesAfter(shop, [], [], 0);
  for (const had of [[], [{ ...lost, outcome: 'pending' }]])
    expect(told(movesAfter(shop, had, [], 5))).toEqual(['remove 1.0.0 done']);
});

test('a Kyma keeps its last 20 moves whole, and one that has dropped out does not return', () => {
  const noted = (module, second) => {
    const move = { at: new Date(second * 1000).toISOString(), module, action: 'install', to: '1.0.0', commit: A };
    const annotations = { 'sluice.dev/move': movesText([{ ...move, outcome: 'pending' }]) };
    return { decision: { module, action: 'set' }, manifest: { metadata: { annotations } } };
  };
  let shop = kyma('shop', 'regular', []);
  for (let second = 2; second <= 30; second++) {
    const modules = [noted('old', 1), noted('a-module-with-a-long-name', second)];
    shop = withConditions(shop, movesConditions(movesAfter(shop, movesOf(shop), modules, 0)));
  }
  expect(movesOf(shop).map(({ at }) => Date.parse(at) / 1000)).toEqual(Array.from({ length: 20 }, (_, n) => 30 - n));
  expect(movesOf(shop).map(({ outcome }) => outcome)).toEqual(['pending', ...Array(19).fill('superseded')]);
  const shown = runtimeStatus(shop, [], {}, []).conditions;
  expect(shown.map(({ type }) => type)).not.toContain('sluice.dev/moves');
});

test("a later Sluice's records are refused", () => {
  const withRecord = (type, message) =>
    withConditions(kyma('shop', 'regular', []), [{ type, status: 'True', message }]);
  expect(() => movesOf(withRecord('sluice.dev/moves', 'format 2'))).toThrow('needs a newer Sluice');
  expect(() => reportedOn(withRecord('sluice.dev/running', '{"format":2}'))).toThrow('needs a newer Sluice');
});

test('images that do not fit on record become unknown, oldest first', () => {
  const images = Array.from({ length: 150 }, (_, index) => `example.com/${index}@sha256:${'a'.repeat(64)}`);
  const condition = runningCondition(['1.0.0', '1.1.0'].map((version) => ({ version, images })));
  expect(reportedOn(withConditions({ metadata: {} }, [condition]))).toEqual([
    { version: '1.0.0', images: [], isIncomplete: true },
    { version: '1.1.0', images },
  ]);
});

test("a module's images include those that its operator is told, and no other value", () => {
  const operator = deployment('operator', 'operator:1');
  const values = ['example.com/kyma/operand:2', 'admin:hunter2', 'https://user:hunter2@example.com/a:b'];
  operator.spec.template.spec.containers[0].env = values.map((value) => ({ name: 'X', value }));
  const secret = { apiVersion: 'v1', kind: 'Secret', metadata: { name: 's' }, stringData: { image: 'hunter2' } };
  const objects = [operator, secret].map((object) => desiredOf(object));
  expect(imagesIn({ objects })).toEqual(['example.com/kyma/operand:2', 'operator:1']);
});

test("a module's images include those in arguments, in ConfigMaps and in an operator's resources", () => {
  const operator = deployment('operator', 'operator:1');
  const args = [
    '--proxy=r.io:5000/proxy:1',
    '--init-image=kyma/init:1',
    '--login=team/admin:hunter2',
    'https://r.io/a:b',
  ];
  Object.assign(operator.spec.template.spec.containers[0], { args });
  const injector = configMap('injector', { values: '{"sidecar":"r.io/sidecar:1","dsn":"me:hunter2@db.io/a:b"}' });
  const spec = { image: { registry: 'r.io', repository: 'store', tag: '1' }, backupImage: 'kyma/backup:1' };
  const objects = [operator, injector, { ...configMap('store'), kind: 'Store', spec }].map((one) => desiredOf(one));
  expect(imagesIn({ objects }).join(' ')).toBe(
    'kyma/backup:1 kyma/init:1 operator:1 r.io/sidecar:1 r.io/store:1 r.io:5000/proxy:1',
  );
});
