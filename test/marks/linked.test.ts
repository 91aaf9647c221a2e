// Marks between the principals of one person.
import { randomUUID } from 'node:crypto';
import { beforeAll, describe, expect, test } from '@jest/globals';
import { keyedHash, sha256Hex } from '#protocol/wire';
import { oktaIdToken, oktaUserId } from '../identity/claim-shapes.ts';
import { CRM, GROUPS, me, openChain } from '../identity/support.ts';
import { succeeding } from '../support/client.ts';
import { useOracle } from '../support/deployment.ts';
import { ORACLE_AUDIENCE, useIdentityProvider } from '../support/identity-provider.ts';
import { signer } from '../support/monitors.ts';
import { callsThrough, KEEP_PRIVATE, said } from './support.ts';

const oracle = useOracle();
const provider = useIdentityProvider();
const [PASSES, REFUSED] = ['PERMITTED', 'CONDITION_NOT_MET'];
let monitor, read, send, otherIssuer;

beforeAll(async () => {
  monitor = await signer(oracle.admin, ['monitor']);
  ({ read, send } = callsThrough(monitor));
  await provider.trustedBy(oracle.admin, { groups: GROUPS });
  // Its mapping differs, so a person gets a second principal under it.
  otherIssuer = `${provider.url}/oauth2/other`;
  const trust = { issuer: otherIssuer, jwks_uri: `${provider.url}/jwks`, audiences: [ORACLE_AUDIENCE] };
  const groups = [{ group: 'sales', grants: [CRM] }];
  await succeeding(oracle.admin.post('/v1/issuers', { name: 'other', ...trust, groups }));
});

async function signedIn(uid, claims = {}) {
  return oracle.admin.as(await provider.sign({ groups: ['sales'], ...oktaIdToken(uid), ...claims }));
}

async function linked() {
  const uid = oktaUserId();
  const [first, second] = [await signedIn(uid), await signedIn(uid, { iss: otherIssuer })];
  const { id } = await me(first);
  expect((await me(second)).same_as).toEqual([id]);
  return { first, second };
}

const inForm = (form, key, digest) => (form === 'keyed' ? keyedHash(key, digest) : digest);

async function givenOut(person, form, digest = sha256Hex(randomUUID())) {
  const permit = await read(await openChain(person, [CRM]), ['private'], { with_hash_key: true });
  await succeeding(monitor.report(permit, { output_hashes: [inForm(form, permit.hash_key, digest)] }));
  return digest;
}

async function sent(person, form, digest) {
  const agent = await openChain(person, [CRM], { terms: KEEP_PRIVATE });
  const { hash_key } = await succeeding(
    monitor.post('/v1/hash-keys', { proof: await monitor.proofOf(agent) }),
  );
  return said(send(agent, { input_hashes: [inForm(form, hash_key, digest)] }));
}

// Two hashes under different keys cannot be compared, so one side must be plain.
describe.each([
  ['plain', 'plain'],
  ['plain', 'keyed'],
  ['keyed', 'plain'],
])('a %s output marks a %s input', (output, input) => {
  test("of the person's other principal, both ways, and of nobody else", async () => {
    const { first, second } = await linked();
    const [ofFirst, ofSecond] = [await givenOut(first, output), await givenOut(second, output)];
    expect([await sent(second, input, ofFirst), await sent(first, input, ofSecond)]).toEqual([
      REFUSED,
      REFUSED,
    ]);
    expect(await sent(await signedIn(oktaUserId()), input, ofSecond)).toBe(PASSES);
  });
});

test('data from before the link keeps its marks', async () => {
  const uid = oktaUserId();
  const digest = await givenOut(await signedIn(uid), 'keyed');
  expect(await sent(await signedIn(uid, { iss: otherIssuer }), 'plain', digest)).toBe(REFUSED);
});

test('the keyed digest of a boolean marks nothing', async () => {
  const { first, second } = await linked();
  for (const person of [first, second])
    expect(await sent(person, 'keyed', await givenOut(person, 'keyed', sha256Hex('true')))).toBe(PASSES);
});
