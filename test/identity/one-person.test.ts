import { randomUUID } from 'node:crypto';
import { beforeAll, expect, test } from '@jest/globals';
import { outcome, recorded } from '../support/answers.ts';
import { succeeding, type Client } from '../support/client.ts';
import { useOracle } from '../support/deployment.ts';
import { ORACLE_AUDIENCE, useIdentityProvider } from '../support/identity-provider.ts';
import { order, register } from '../support/trees.ts';
import { entraAccessToken, entraIdToken, entraV1AccessToken, keycloakToken } from './claim-shapes.ts';
import { oktaAccessToken, oktaIdToken, oktaUserId, TENANT } from './claim-shapes.ts';
import { CRM, GROUPS, me, openChain } from './support.ts';

const oracle = useOracle();
const [provider, stranger] = [useIdentityProvider(), useIdentityProvider()];
let issuerId: string;
beforeAll(async () => {
  issuerId = (await provider.trustedBy(oracle.admin, { groups: GROUPS })).id;
});

const as = async (claims: object, by = provider) =>
  oracle.admin.as(await by.sign({ groups: ['sales'], ...claims }));
const idOf = async (claims: object, by = provider) => (await me(await as(claims, by))).id;
const tryAs = (client: Client) => outcome(client.get('/v1/principals/me'));
const lockDown = (id: string, request: object = {}) =>
  succeeding(oracle.admin.post(`/v1/principals/${id}/lockdown`, { reason: 'Phished.', ...request }));

/** Trusts another issuer URL, under that provider's keys. */
async function issuerAt(path: string, by = provider, groups: object[] = GROUPS): Promise<{ iss: string }> {
  const settings = {
    issuer: by.url + path,
    jwks_uri: `${by.url}/jwks`,
    audiences: [ORACLE_AUDIENCE],
    groups,
  };
  await succeeding(oracle.admin.post('/v1/issuers', { name: path.slice(0, 100), ...settings }));
  return { iss: settings.issuer };
}

/** A principal with a chain, known by its `sub` alone, as 0.1.0 stored people. */
async function stored(sub: string = randomUUID()) {
  const person = await as({ sub });
  const [{ id }, root] = [await me(person), await openChain(person, [CRM])];
  await oracle.sql(`delete from person_names where principal_id = '${id}'`);
  return { id, sub, root };
}

test("Entra ID's subjects under one oid and tid are one principal, even at one instant", async () => {
  const oid = randomUUID();
  const shapes = [entraAccessToken, entraIdToken, entraV1AccessToken].flatMap((shape) => [
    shape(oid),
    shape(oid),
  ]);
  const ids = await Promise.all(shapes.map((claims) => idOf(claims)));
  expect(new Set(ids).size).toBe(1);
  expect(await idOf({ ...entraIdToken(oid), tid: randomUUID() })).not.toBe(ids[0]);
  await lockDown(ids[0]);
  expect(await tryAs(await as(entraAccessToken(oid)))).toBe('401 UNAUTHENTICATED disabled');
});

test("a tenant's v1 and v2 issuers share their people, and no other issuer does", async () => {
  const [v1, v2] = [await issuerAt(`/${TENANT}/`), await issuerAt(`/${TENANT}/v2.0`)];
  const [impostor, neighbour] = [await issuerAt(`/${TENANT}/v2.0`, stranger), await issuerAt('/neighbour')];
  const oid = randomUUID();
  const early = await idOf({ ...entraIdToken(oid), ...impostor }, stranger);
  const id = await idOf({ ...entraV1AccessToken(oid), ...v1 });
  expect(await me(await as({ ...entraAccessToken(oid), ...v2 }))).toMatchObject({ id, same_as: [] });
  expect(new Set([early, id, await idOf({ ...entraIdToken(oid), ...neighbour })]).size).toBe(3);
});

test("Okta's access token and ID token are one principal, whose login may change or pass to another", async () => {
  const [uid, login] = [oktaUserId(), `${randomUUID()}@example.com`];
  const person = await me(await as(oktaAccessToken(uid, login)));
  expect(person).toMatchObject({ principal: `${provider.url}#${uid}`, identity: { label: login } });
  expect(await idOf(oktaIdToken(uid))).toBe(person.id);
  expect(await idOf(oktaAccessToken(uid, 'married@example.com'))).toBe(person.id);
  expect(await idOf({ ...oktaAccessToken(uid, login), ...(await issuerAt('/oauth2/default')) })).toBe(
    person.id,
  );
  for (const taken of [login, uid])
    expect(await idOf(oktaAccessToken(oktaUserId(), taken))).not.toBe(person.id);
});

test('two issuers of one provider with different mappings keep a principal each, for one person', async () => {
  const uid = oktaUserId();
  const first = await as(oktaIdToken(uid));
  const [{ id }, root] = [await me(first), await openChain(first, [CRM])];
  const other = await as({
    ...oktaIdToken(uid),
    ...(await issuerAt('/oauth2/audit', provider, [{ group: 'sales', roles: ['auditor'] }])),
  });
  expect(await me(other)).toMatchObject({ grants: [], roles: ['auditor'], same_as: [id] });
  expect((await root.check(CRM)).allowed).toBe(true);
  await lockDown(id);
  expect(await tryAs(other)).toBe('401 UNAUTHENTICATED disabled');
});

test.each([
  ['a verified email', { email: 'ana@example.com', email_verified: true, upn: 'ana@example.com' }],
  ['uid without cid', { uid: 'ana' }],
  ['oid without tid', { oid: randomUUID() }],
  ["an organisation's oid", { oid: 'org_1', tid: 'env_1' }],
  [
    'profile fields in a Keycloak token',
    { ...keycloakToken('Bearer', ''), oid: TENANT, tid: TENANT, uid: 'a', cid: 'b' },
  ],
])('%s joins nobody', async (_what, claims) => {
  expect(await idOf({ ...claims, sub: randomUUID() })).not.toBe(await idOf({ ...claims, sub: randomUUID() }));
});

test('a person can be registered ahead under their oid', async () => {
  const oid = randomUUID();
  const registered = await register(oracle.admin, { principal: `${provider.url}#${oid}` });
  expect(await idOf(entraAccessToken(oid))).toBe(registered.id);
  expect(await tryAs(registered)).toBe('401 UNAUTHENTICATED void_secret');
});

test('two stored principals keep their ids and chains, lose a group together, and are locked down together', async () => {
  const [oid, a, b] = [randomUUID(), await stored(), await stored()];
  expect(await idOf(entraAccessToken(oid, a.sub))).toBe(a.id);
  expect(await me(await as(entraIdToken(oid, b.sub)))).toMatchObject({ id: b.id, same_as: [a.id] });
  expect(await idOf(entraIdToken(oid))).toBe(a.id);
  expect(await recorded(oracle.admin, `root_principal=${a.id}`, 'principal.linked')).toMatchObject([
    { details: { same_as: [b.id] } },
  ]);
  expect([await a.root.status(), await b.root.status()]).toEqual(['active', 'active']);
  await Promise.all([a.root.spawn([CRM]), b.root.spawn([CRM])]);
  expect((await lockDown(a.id, { dry_run: true })).affected).toBe(4);

  await idOf({ ...entraIdToken(oid, b.sub), groups: [] });
  expect((await a.root.check(CRM)).allowed).toBe(false);
  await lockDown(a.id);
  expect(await outcome(b.root.get(`/v1/agents/${b.root.id}`))).toBe('401 UNAUTHENTICATED void_secret');
  expect(await tryAs(await as({ sub: b.sub }))).toBe('401 UNAUTHENTICATED disabled');
  await succeeding(oracle.admin.patch(`/v1/principals/${a.id}`, { disabled: false }));
  expect((await succeeding(oracle.admin.get(`/v1/principals/${b.id}`))).disabled).toBe(false);
});

test.each([
  ['lockdown', lockDown],
  ['disabling', (id: string) => succeeding(oracle.admin.patch(`/v1/principals/${id}`, { disabled: true }))],
])('a %s from before two principals prove to be one person reaches the other then', async (_what, stop) => {
  const [oid, a, b] = [randomUUID(), await stored(), await stored()];
  await stop(a.id);
  expect(await idOf(entraIdToken(oid, b.sub))).toBe(b.id);
  expect(await tryAs(await as(entraAccessToken(oid, a.sub)))).toBe('401 UNAUTHENTICATED disabled');
  expect(await tryAs(await as(entraIdToken(oid, b.sub)))).toBe('401 UNAUTHENTICATED disabled');
  expect((await succeeding(oracle.admin.get(`/v1/agents/${b.root.id}`))).status).not.toBe('active');
});

test('a lockdown that was lifted before the link ends what the other had by then, and nothing since', async () => {
  const [oid, a] = [randomUUID(), await stored()];
  const name = provider.account(['sales']);
  const b = await stored(name);
  const redirect = await provider.authorize(name);
  const session = await succeeding(oracle.admin.post('/v1/sign-in', { issuer_id: issuerId, ...redirect }));
  const open = async () => openChain(await as({ sub: b.sub }), [CRM]);
  const setDisabled = (disabled: boolean) =>
    succeeding(oracle.admin.patch(`/v1/principals/${a.id}`, { disabled }));
  const child = await b.root.spawn([CRM]);
  await lockDown(a.id);
  const during = await open();
  await setDisabled(false);
  const since = await open();

  const iat = Math.floor(Date.now() / 1000) + 5;
  for (const { sub } of [a, b]) await idOf({ ...entraIdToken(oid, sub), iat });
  expect([await child.status(), await since.status()]).toEqual(['suspended', 'active']);
  for (const root of [b.root, during])
    expect(await outcome(order(oracle.admin, 'reinstate', root))).toBe('409 CONFLICT locked_down');
  expect(await tryAs(oracle.admin.as(session.token))).toBe('401 UNAUTHENTICATED void_secret');
  expect((await (await since.spawn([CRM])).check(CRM)).allowed).toBe(true);

  // Disabling can be undone, whatever lockdowns the person has had.
  await setDisabled(true);
  const c = await stored();
  expect(await tryAs(await as({ ...entraIdToken(oid, c.sub), iat }))).toBe('401 UNAUTHENTICATED disabled');
  await setDisabled(false);
  expect(await outcome(order(oracle.admin, 'reinstate', c.root))).toBe('200');
});

test("an Okta user who changes to another's login does not get the principal stored under it", async () => {
  const [uid, other] = [oktaUserId(), await stored(`${randomUUID()}@example.com`)];
  const id = await idOf(oktaAccessToken(uid, `${randomUUID()}@example.com`));
  expect(await me(await as(oktaAccessToken(uid, other.sub)))).toMatchObject({ id, same_as: [] });
  expect(await idOf(oktaAccessToken(oktaUserId(), other.sub))).toBe(other.id);
});

test("an Okta user keeps their principal when their login's URI is registered later", async () => {
  const login = `${randomUUID()}@example.com`;
  const claims = oktaAccessToken(oktaUserId(), login);
  const id = await idOf(claims);
  await register(oracle.admin, { principal: `${provider.url}#${encodeURIComponent(login)}` });
  expect(await idOf(claims)).toBe(id);
});

test('the user names that two Okta applications have for one user lead to one person', async () => {
  const [uid, a, b] = [oktaUserId(), await stored(), await stored()];
  await idOf(oktaAccessToken(uid, a.sub));
  expect(await me(await as({ ...oktaAccessToken(uid, b.sub), cid: '0oaother' }))).toMatchObject({
    id: b.id,
    same_as: [a.id],
  });
});

test("one Okta access token joins the principals stored for its login and its user, and the login's next holder gets neither", async () => {
  const [byLogin, byUser] = [await stored(`${randomUUID()}@example.com`), await stored(oktaUserId())];
  expect(await me(await as(oktaAccessToken(byUser.sub, byLogin.sub)))).toMatchObject({
    id: byLogin.id,
    same_as: [byUser.id],
  });
  expect(await idOf(oktaIdToken(byUser.sub))).toBe(byUser.id);
  const next = await me(await as(oktaAccessToken(oktaUserId(), byLogin.sub)));
  expect([byLogin.id, byUser.id]).not.toContain(next.id);
  expect(next.same_as).toEqual([]);
});

test('a token that says nothing new writes nothing', async () => {
  const person = await as(entraAccessToken(randomUUID()));
  const version = async () =>
    oracle.sql(`select xmin::text from principals where id = '${(await me(person)).id}'`);
  expect(await version()).toEqual(await version());
});
