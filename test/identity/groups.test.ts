import { randomUUID } from 'node:crypto';
import { expect, test } from '@jest/globals';
import { outcome } from '../support/answers.ts';
import { succeeding } from '../support/client.ts';
import { useOracle } from '../support/deployment.ts';
import { keycloakToken } from './claim-shapes.ts';
import { CRM, FINANCE, me, openChain, useOwnProviders } from './support.ts';

const oracle = useOracle();
const trusted = useOwnProviders(oracle);
const START = Math.floor(Date.now() / 1000) - 100;
const roles = (...names: string[]) => ({ realm_access: { roles: names } });

/** Each token is a second newer than the one before, unless it says otherwise. */
async function issuing(settings: object = {}) {
  const own = await trusted(settings);
  let iat = START;
  const token = async (claims: object) => oracle.admin.as(await own.provider.sign({ iat: ++iat, ...claims }));
  return { ...own, token, grantsBy: async (claims: object) => (await me(await token(claims))).grants };
}

test("Keycloak's roles are in the access token only, and no other token cuts them", async () => {
  const { provider, token, grantsBy, signIn } = await issuing({ groups_claim: 'realm_access.roles' });
  const sub = provider.account([]);
  const root = await openChain(await token({ ...keycloakToken('Bearer', sub), ...roles('sales') }), [CRM]);

  expect(await grantsBy(keycloakToken('ID', sub))).toEqual([CRM]);
  expect(await grantsBy(keycloakToken('Bearer', sub, 'another-client'))).toEqual([CRM]);
  expect((await me(oracle.admin.as((await succeeding(signIn(sub))).token))).grants).toEqual([CRM]);
  expect((await root.check(CRM)).allowed).toBe(true);

  // It is older than the sign-in, which said nothing of groups.
  expect(await grantsBy(keycloakToken('Bearer', sub))).toEqual([]);
  expect((await root.check(CRM)).allowed).toBe(false);
});

test("a missing claim cuts once that client has listed anyone's groups, but not in a token from before then", async () => {
  const { token, grantsBy } = await issuing();
  const [sub, client_id] = [randomUUID(), 'reports'];
  await grantsBy({ sub, client_id: 'portal', groups: ['sales'] });
  const early = await token({ sub, client_id });
  await grantsBy({ client_id, groups: ['finance'] });
  expect((await me(early)).grants).toEqual([CRM]);
  expect(await grantsBy({ sub, client_id })).toEqual([]);
});

test('an empty list cuts from any client, and a token without the claim does not hide an older list', async () => {
  const { grantsBy } = await issuing({ everyone: {} });
  const sub = randomUUID();
  expect(await grantsBy({ sub, client_id: 'silent', iat: START + 50 })).toEqual([]);
  expect(await grantsBy({ sub, client_id: 'portal', groups: ['finance'] })).toEqual([FINANCE]);
  expect(await grantsBy({ sub, client_id: 'new', groups: [] })).toEqual([]);
});

test('what clients have sent is forgotten when the claim is changed', async () => {
  const { path, grantsBy } = await issuing();
  const sub = randomUUID();
  await grantsBy({ sub, groups: ['sales'] });
  await succeeding(oracle.admin.patch(path, { groups_claim: 'https://example.com/groups' }));
  expect(await grantsBy({ sub })).toEqual([CRM]);
  expect(await grantsBy({ sub, 'https://example.com/groups': ['finance'] })).toEqual([FINANCE]);
});

test('an issuer that is trusted again does not bring groups back by a token that lists none', async () => {
  const { provider, path, issuer, grantsBy } = await issuing();
  const sub = randomUUID();
  await grantsBy({ sub, groups: ['sales'] });
  await succeeding(oracle.admin.delete(path));
  await provider.trustedBy(oracle.admin, { groups: issuer.groups });
  expect(await grantsBy({ sub })).toEqual([]);
});

test("the dry run of an issuer's removal names the agents that then lose their authority", async () => {
  const { path, token } = await issuing();
  const bearer = await token({ sub: randomUUID(), groups: ['sales'] });
  const root = await openChain(bearer, [CRM]);
  const child = await root.spawn([CRM]);
  const foreseen = await succeeding(oracle.admin.send('DELETE', path, JSON.stringify({ dry_run: true })));
  expect(foreseen).toMatchObject({ dry_run: true, affected_ids: [root.id, child.id] });
  expect([(await me(bearer)).grants, (await child.check(CRM)).allowed]).toEqual([[CRM], true]);

  await succeeding(oracle.admin.delete(path));
  expect(foreseen.impact.agents).toHaveLength(2);
  for (const { id, status } of foreseen.impact.agents)
    expect(await succeeding(oracle.admin.get(`/v1/agents/${id}`))).toMatchObject({
      status,
      effective_scope: [],
    });
});

test('every form of overage is refused, and cuts nothing', async () => {
  const { token } = await issuing();
  const sub = randomUUID();
  const root = await openChain(await token({ sub, groups: ['sales'] }), [CRM]);
  const _claim_sources = { src1: { endpoint: 'https://graph.invalid/groups' } };
  for (const overage of [
    { hasgroups: true },
    { hasgroups: 'true' },
    { hasgroups: 'True', groups: [] },
    { _claim_names: { groups: 'src1' }, _claim_sources, groups: null },
    { groups: 'src1', _claim_sources },
    { 'groups:src1': _claim_sources.src1 },
    { 'http://schemas.microsoft.com/claims/groups.link': _claim_sources.src1.endpoint },
  ]) {
    const person = await token({ sub, ...overage });
    expect(await outcome(person.get('/v1/principals/me'))).toBe('401 UNAUTHENTICATED groups_omitted');
  }
  expect((await root.check(CRM)).allowed).toBe(true);
  expect((await me(await token({ sub, hasgroups: true, groups: ['sales'] }))).grants).toEqual([CRM]);
});
