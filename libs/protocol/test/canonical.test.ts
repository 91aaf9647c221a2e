import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from '@jest/globals';
import { sha256 } from '@noble/hashes/sha2.js';
import { bytesToHex, utf8ToBytes } from '@noble/hashes/utils.js';
import canonicalize from 'canonicalize';
import fc from 'fast-check';
import { canonicalBytes, canonicalJson, digestOf, sha256Hex } from '#protocol/wire';
import { testWithShared } from '../../../test/support/needs.ts';

testWithShared('data/vectors/jcs', 'the RFC 8785 vectors come out byte for byte', (folder) => {
  const names = readdirSync(`${folder}/input`);
  expect(names.length).toBeGreaterThanOrEqual(6);
  for (const name of names) {
    const value = JSON.parse(readFileSync(`${folder}/input/${name}`, 'utf8'));
    expect(Buffer.from(canonicalBytes(value))).toEqual(readFileSync(`${folder}/output/${name}`));
  }
});

test('members sort by UTF-16 code unit at every level, and arrays keep their order', () => {
  expect(canonicalJson({ '\uff21': 0, '😀': [2, 1], 10: { b: 1, a: 2 }, 9: null })).toBe(
    '{"10":{"a":2,"b":1},"9":null,"😀":[2,1],"\uff21":0}',
  );
});

test('numbers take their shortest form, and what JSON cannot hold is refused', () => {
  expect(canonicalJson([-0, 1e21, 1e-7, 0.0001])).toBe('[0,1e+21,1e-7,0.0001]');
  for (const value of [undefined, NaN, [Infinity]]) expect(() => canonicalJson(value)).toThrow(/./);
});

const SEEDED = { seed: 8785, numRuns: 2000 };
const text = fc.oneof(
  fc.string(),
  fc.string({
    unit: fc.integer({ min: 0, max: 0x82 }).map((code) => String.fromCharCode(code)),
    maxLength: 3,
  }),
  fc.string({ unit: 'binary', maxLength: 4 }),
  fc.constantFrom('9', '10', 'toJSON', '__proto__', 'a\n', '\u2028'),
);

function outcomeOf(write, value) {
  try {
    return write(value);
  } catch (error) {
    return error.message;
  }
}

test('every value comes out as `canonicalize` alone writes it, or is refused as it refuses it', () => {
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { depthSize: 'small' },
      fc.oneof(text, fc.double(), fc.integer(), fc.date(), fc.constantFrom(null, true, undefined, '\ud800')),
      fc.array(tie('value'), { maxLength: 4 }),
      fc.dictionary(text, tie('value'), { maxKeys: 5 }),
    ),
  }));
  const check = (inner, depth) => {
    const nested = Array.from({ length: depth }).reduce((below) => ({ b: below, a: 0 }), [inner]);
    expect(outcomeOf(canonicalJson, nested)).toBe(outcomeOf(canonicalize, nested));
  };
  fc.assert(fc.property(value, fc.nat(20), check), SEEDED);
});

test('a part that was serialised before gives the same bytes', () => {
  const check = (part, name) => {
    const whole = { z: [part], data: { [name]: part } };
    expect(canonicalJson(whole, new Map([[part, canonicalJson(part)]]))).toBe(canonicalize(whole));
  };
  fc.assert(fc.property(fc.dictionary(text, fc.jsonValue({ maxDepth: 2 }), { maxKeys: 4 }), text, check), {
    ...SEEDED,
    numRuns: 300,
  });
});

test('a cycle is refused', () => {
  const value = { below: [] };
  value.below.push(value);
  expect(() => canonicalJson(value)).toThrow('Circular');
});

test("Node's hash agrees with the one that a browser uses", () => {
  const check = (given) => expect(sha256Hex(given)).toBe(bytesToHex(sha256(utf8ToBytes(given))));
  fc.assert(fc.property(fc.oneof(text, fc.constant('a\udc00')), check), SEEDED);
});

test('a digest is the SHA-256 hex of the canonical bytes', () => {
  expect(digestOf({})).toBe('44136fa355b3678a1146ad16f7e8649e94fb4fc21fe77e8310c060f61caaff8a');
});
