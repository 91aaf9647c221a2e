import { expect, test } from '@jest/globals';
import {
  fromBase64,
  Frontier,
  leafHash,
  parseCheckpoint,
  parseVerifierKey,
  toBase64,
  verifyCheckpoint,
  verifyConsistency,
  verifyInclusion,
} from '#protocol/verify';
import { canonicalBytes } from '#protocol/wire';
import { verifyEd25519 } from '../../apps/oracle/src/platform/crypto/ed25519.ts';
import { succeeding } from '../support/client.ts';
import { useOracle } from '../support/deployment.ts';
import { register } from '../support/trees.ts';
import { eventually } from '../support/waiting.ts';
import { settled } from './support.ts';

const oracle = useOracle();

const anyone = () => oracle.admin.as(undefined);
const proof = async (query) => (await succeeding(anyone().get(`/v1/ledger/${query}`))).hashes.map(fromBase64);

test('from the first start, anyone can read a checkpoint that the vkey in the JWKS verifies', async () => {
  const { body, headers } = await anyone().get('/v1/ledger/checkpoint');
  const { keys } = await succeeding(anyone().get('/.well-known/jwks.json'));
  const key = parseVerifierKey(keys.find(({ purpose }) => purpose === 'checkpoint').vkey, 'log');
  expect(headers.get('content-type')).toBe('text/plain; charset=utf-8');
  expect(await verifyCheckpoint(body, [key], verifyEd25519)).toMatchObject({
    origin: expect.stringMatching(/^example\.com\/ledger\//),
  });
});

test('two processes that write at once sign one history, with proofs for every size', async () => {
  const { admin: other } = await oracle.start();
  for (let round = 0; round < 4; round++) {
    await Promise.all([oracle.admin, other, oracle.admin, other].map((admin) => register(admin)));
    await settled(other);
  }
  const { items, head } = await settled(oracle.admin);
  const tree = new Frontier();
  const heads = [tree.head()];
  for (const { index, tuple, leaf_hash } of items) {
    const leaf = leafHash(canonicalBytes(tuple));
    tree.append(leaf);
    heads.push(tree.head());
    const middle = Math.floor(index / 2);
    expect(leaf_hash).toBe(toBase64(leaf));
    expect([
      verifyInclusion(leaf, index, await proof(`inclusion?index=${index}&size=${head.size}`), head),
      verifyInclusion(
        fromBase64(items[middle].leaf_hash),
        middle,
        await proof(`inclusion?index=${middle}&size=${tree.size}`),
        tree.head(),
      ),
      verifyConsistency(tree.head(), head, await proof(`consistency?from=${tree.size}&to=${head.size}`)),
    ]).toEqual([true, true, true]);
  }
  const signed = (await oracle.sql('select note from checkpoints')).map(({ note }) => parseCheckpoint(note));
  expect(signed.length).toBeGreaterThan(4);
  expect(signed.map(({ root }) => toBase64(root))).toEqual(
    signed.map(({ size }) => toBase64(heads[size].root)),
  );
  expect(await proof(`consistency?from=0&to=${head.size}`)).toEqual([]);
});

test.each([
  ['inclusion?index=1&size=1', 'index'],
  ['inclusion?index=0&size=0', 'index'],
  ['inclusion?index=-1&size=1', 'index'],
  ['inclusion?index=&size=1', 'index'],
  ['inclusion?index=0', 'size'],
  ['inclusion?index=0&size=999999999999999', 'size'],
  ['inclusion?index=0&size=18446744073709551615', 'size'],
  ['consistency?from=2&to=1', 'from'],
  ['consistency?from=1&to=1e3', 'to'],
  ['consistency?from=1&to=100000', 'to'],
  ['checkpoint?witnesses=a', 'quorum'],
])('%s gets a 400 that names %s', async (query, path) => {
  expect(await anyone().get(`/v1/ledger/${query}`)).toMatchObject({
    status: 400,
    body: { errors: [{ path }] },
  });
});

test.each(['merkle_tiles', 'checkpoints', 'cosignatures', 'key_statements', 'signing_keys'])(
  'nothing can be removed from %s',
  async (table) => {
    await expect(oracle.sql(`delete from ${table}`)).rejects.toThrow(/append-only/);
    await expect(oracle.sql(`truncate ${table}`)).rejects.toThrow(/append-only/);
  },
);

test('a node cannot be changed, and the Oracle signs nothing over one that was', async () => {
  const { cli, admin } = await oracle.serve();
  const { note } = await settled(admin);
  const edit = 'update merkle_tiles set hashes = overlay(hashes placing sha256(hashes) from 1)';
  await expect(oracle.sql(edit)).rejects.toThrow(/append-only/);
  await oracle.tamper(edit);
  await register(admin);
  await eventually(() => expect(cli.stderr).toContain('differs from the last checkpoint'));
  expect((await admin.get('/v1/ledger/checkpoint')).body).toBe(note);
});
