import { setImmediate } from 'node:timers/promises';
import { afterEach, beforeEach, expect, jest, test } from '@jest/globals';
import { Batcher } from '../src/platform/async/batcher.ts';

beforeEach(() => jest.useFakeTimers({ doNotFake: ['setImmediate', 'nextTick'] }));
afterEach(() => jest.useRealTimers());

function heldBatcher() {
  const started: number[][] = [];
  const ends: (() => void)[] = [];
  const batcher = new Batcher<number, number>(2, (items) => {
    started.push(items);
    return new Promise((resolve) => ends.push(() => resolve(items)));
  });
  const add = async (...items: number[]) => {
    for (const item of items) void batcher.add(item);
    await setImmediate();
  };
  return { started, ends, add };
}

test('a lone item does not wait for another lone one', async () => {
  const { started, add } = heldBatcher();
  await add(1);
  await add(2);
  expect(started).toEqual([[1], [2]]);
});

test('beside a larger batch, items wait until they are as many', async () => {
  const { started, add } = heldBatcher();
  await add(1, 2, 3);
  await add(4, 5);
  expect(started).toHaveLength(1);
  await add(6);
  expect(started[1]).toEqual([4, 5, 6]);
});

test.each([
  ['ends', ({ ends }) => ends[0]()],
  ['is slow', () => jest.advanceTimersByTime(25)],
])('they wait no longer once that batch %s', async (_, happen) => {
  const held = heldBatcher();
  await held.add(1, 2, 3);
  await held.add(4);
  happen(held);
  await held.add();
  await held.add();
  expect(held.started).toEqual([[1, 2, 3], [4]]);
});
