import { brotliCompressSync, constants } from 'node:zlib';
import { expect, test } from '@jest/globals';
import { BLOCK_SIZE, packBlock, unpackBlock } from '../src/store/ledger/block-format.ts';

const filled = (...bodies) => [...bodies, ...Array(BLOCK_SIZE - bodies.length).fill('{}')];
const plain = (content: string) => Buffer.from(`\0${content}`);
const header = (...lengths) => JSON.stringify([...lengths, ...Array(BLOCK_SIZE - lengths.length).fill(0)]);

test('any text comes back as it was, and an erased body as erased', async () => {
  const bodies = filled(
    '',
    null,
    'null',
    '\n',
    '\ufeff{ "a": 1.0 }\r\n',
    'ß€😀\ufffd\u2028',
    '[1,2]\nabc',
    '\\u0000',
  );
  expect(await unpackBlock(await packBlock(bodies))).toEqual(bodies);
});

test('a block that was stored by this format still opens', async () => {
  const stored = Buffer.from('ARMJAQDElucJPj9UGGkXzLvZqBvChBcBFmAo05T7dFPpnyWDhcB/uAM=', 'base64');
  expect(await unpackBlock(stored)).toEqual(filled('{"a":"é"}', null, ''));
  expect(await unpackBlock(plain(`${header(2, null, 1)}\né!`))).toEqual([
    'é',
    null,
    '!',
    ...Array(61).fill(''),
  ]);
});

test('a block that would inflate past the limit is stored as it is', async () => {
  const bodies = filled('x'.repeat(17 * 2 ** 20));
  const packed = await packBlock(bodies);
  expect(packed.length).toBeGreaterThan(17 * 2 ** 20);
  expect((await unpackBlock(packed)).join() === bodies.join()).toBe(true);
});

test('a block that inflates past the limit is damaged, though it is well formed', async () => {
  const params = { [constants.BROTLI_PARAM_QUALITY]: 1 };
  const ofLength = (length) =>
    Buffer.concat([Buffer.of(1), brotliCompressSync(`${header(length)}\n${'x'.repeat(length)}`, { params })]);
  expect(await unpackBlock(ofLength(2 ** 20))).toHaveLength(BLOCK_SIZE);
  expect(await unpackBlock(ofLength(17 * 2 ** 20))).toBeUndefined();
});

test.each([
  ['nothing', Buffer.of()],
  ['an unknown first byte', Buffer.from(`\x02${header()}\n`)],
  ['no Brotli stream', Buffer.of(1, 255, 255, 255)],
  ['no lengths', plain('{}')],
  ['too few lengths', plain('[2]\n{}')],
  ['a negative length', plain(`${header(3, -1)}\n{}`)],
  ['a length that is text', plain(`${header('2')}\n{}`)],
  ['too little text', plain(`${header(3)}\n{}`)],
  ['too much text', plain(`${header(1)}\n{}`)],
])('a block with %s is damaged', async (_what, packed) => {
  expect(await unpackBlock(packed)).toBeUndefined();
});

test('a block that is cut short is damaged', async () => {
  expect(await unpackBlock((await packBlock(filled('abc'))).subarray(0, -2))).toBeUndefined();
});
