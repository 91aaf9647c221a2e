import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { verifyChain, verifySignature } from '#protocol/verify';
import {
  digestOf,
  entrySigningBytes,
  exactJson,
  JsonError,
  keyedHash,
  parseExactJson,
  parseStrictJson,
  payloadDigest,
  payloadHash,
  tuplePreimage,
} from '#protocol/wire';
import { TUPLE_FAULTS, verifyTuple } from '../src/tuples/verify.ts';
import { CASES, filesIn, readJson, readText } from './published.ts';

const { keys, signers } = readJson('corpus/keys.json');
const hex = (bytes) => Buffer.from(bytes).toString('hex');

const tupleTrust = { oracleKeys: keys, signers, verify: verifySignature };

const chainTrust = {
  oracleKey: (id) => keys.find(({ kid, purpose }) => kid === id && purpose === 'chain'),
  verify: verifySignature,
};

/** The service's body parser and the receipt verifier read JSON this way before they check a tuple. */
async function verifyTupleText(text, trust) {
  try {
    return await verifyTuple(parseStrictJson(text), trust);
  } catch (error) {
    if (!(error instanceof JsonError)) throw error;
    return { reason: 'invalid_json' };
  }
}

test.each(CASES.tuples)('$file has its stated outcome', async ({ file, valid, reason }) => {
  const fault = await verifyTupleText(readText(`corpus/${file}`), tupleTrust);
  expect({ valid: !fault, reason: fault?.reason }).toEqual({ valid, reason });
});

test.each(CASES.chains)('$file has its stated outcome', async ({ file, valid, reason, depth }) => {
  const fault = await verifyChain(readJson(`corpus/${file}`), chainTrust);
  expect({ valid: !fault, reason: fault?.reason, depth: fault?.depth }).toEqual({ valid, reason, depth });
});

test('the stated digests and preimages are the true ones', () => {
  const stated = [...CASES.tuples, ...CASES.chains].filter(({ valid }) => valid);
  expect(stated.filter(({ preimage_hex }) => preimage_hex).length).toBeGreaterThan(2);
  for (const { file, digest, preimage_hex } of stated) {
    const value = readJson(`corpus/${file}`);
    const entry = value.at?.(-1).entry;
    const preimage = hex(entry ? entrySigningBytes(entry) : tuplePreimage(value, value.signature.key_id));
    expect([file, digestOf(entry ?? value), preimage]).toEqual([file, digest, preimage_hex ?? preimage]);
  }
});

const { payloads, flows } = readJson('corpus/hashes.json');

test.each(payloads)('hashes of arguments: $about', ({ json, digest, salt, hash }) => {
  const value = parseExactJson(json);
  expect([payloadHash(value, null), payloadHash(value, salt)]).toEqual([digest, hash]);
});

test.each(flows)('the hash of the text $text', ({ digest, hash_key, hash }) => {
  expect(keyedHash(hash_key, digest)).toBe(hash);
});

test("a client's digest of any JSON is the Oracle's, and long integers survive among any text", () => {
  const check = (value, long) => {
    expect(payloadDigest(value)).toBe(digestOf(value));
    expect(parseExactJson(exactJson([value, long, `${long}`])).slice(1)).toEqual([long, `${long}`]);
  };
  const long = fc.bigInt({ min: 2n ** 53n, max: 2n ** 128n });
  fc.assert(fc.property(fc.jsonValue(), long, check), { seed: 12, numRuns: 300 });
});

test('it has every class, every reason and no unlisted file', () => {
  const distinct = (values) => [...new Set(values.filter(Boolean))].sort();
  const sound = CASES.tuples.filter(({ valid }) => valid).map(({ file }) => readJson(`corpus/${file}`));
  expect(distinct(sound.map(({ tuple_type }) => tuple_type))).toHaveLength(7);
  expect(distinct(CASES.tuples.map(({ reason }) => reason))).toEqual(distinct(TUPLE_FAULTS));
  expect(distinct(CASES.chains.map(({ reason }) => reason))).toHaveLength(5);
  for (const kind of ['tuples', 'chains']) {
    const files = filesIn(`corpus/${kind}`).map((name) => `${kind}/${name}`);
    expect(distinct(CASES[kind].map(({ file }) => file))).toEqual(files.sort());
  }
});

test.each([[null], [undefined], [7], ['text'], [[]], [{ signature: null }]])(
  '%j is refused, not thrown at',
  async (value) => {
    expect(await verifyTuple(value, tupleTrust)).toMatchObject({ reason: 'invalid_schema' });
  },
);
