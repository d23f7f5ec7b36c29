import { expect, test } from 'vitest';
import { conditionsFor, currentReady, failed, fine, pending } from '../../src/api/conditions.ts';

const at = (generation, conditions) => ({ metadata: { generation }, status: { conditions } });

test('Ready repeats the first failure, and a time moves only with its status', () => {
  const first = conditionsFor(
    at(1),
    [fine('A', 'Ok', 'one'), pending('B', 'Wait', ''), failed('C', 'Broken', 'why')],
    0,
  );
  expect(first.at(-1)).toMatchObject({
    type: 'Ready',
    status: 'False',
    reason: 'Broken',
    message: 'why',
    observedGeneration: 1,
  });
  const second = conditionsFor(at(2, first), [fine('A', 'Ok', 'two'), fine('B', 'Ok', '')], 60_000);
  expect(second.map(({ type, status, lastTransitionTime }) => `${type} ${status} ${lastTransitionTime}`)).toEqual([
    'A True 1970-01-01T00:00:00Z',
    'B True 1970-01-01T00:01:00Z',
    'Ready True 1970-01-01T00:01:00Z',
  ]);
  expect([currentReady(at(2, second))?.status, currentReady(at(3, second))]).toEqual(['True', undefined]);
});

test('a message is cut to fit, and holds no credentials', () => {
  const [{ message }] = conditionsFor(
    at(1),
    [failed('A', 'Broken', `https://me:p@ss@host/x?token=t ${'x'.repeat(50_000)}`)],
    0,
  );
  expect(message).toMatch(/^https:\/\/host\/x x{1000,2000}…$/);
});
