import { randomUUID } from 'node:crypto';
import { beforeAll, expect, test } from '@jest/globals';
// From the build, because the application finds package.json and the migrations from its place there.
import { OPERATION } from '../../dist/apps/oracle/src/platform/http/operation.js';
import { CONTROLLERS } from '../../dist/apps/oracle/src/app.module.js';
import { PEER_JWKS } from '../federation/outside-peer.ts';
import { outcome } from '../support/answers.ts';
import { succeeding } from '../support/client.ts';
import { useOracle } from '../support/deployment.ts';
import { unusedIssuer } from '../support/identity-provider.ts';
import { signer } from '../support/monitors.ts';
import { SelfHeld } from '../support/self-held.ts';
import { line, order, register, staff } from '../support/trees.ts';
import { unusedWebhook } from '../webhooks/support.ts';
import { publishedRoutes } from './support/openapi.ts';
import { openFinding } from '../support/swarms.ts';

const ROLES = ['admin', 'reviewer', 'auditor', 'forensics', 'monitor', 'verifier', 'delegate'];

const oracle = useOracle();
let routes, guarded;

beforeAll(async () => {
  routes = await publishedRoutes(oracle.admin);
  guarded = routes.filter(({ callers }) => !callers.includes('anyone'));
});

/** A new tree, and for each collection the id of something in it. */
async function world() {
  const tree = await line(oracle.admin);
  const held = await succeeding(tree.c.post('/v1/intents', { purpose: 'A purpose for a reviewer to judge' }));
  const cascade = await succeeding(order(oracle.admin, 'revoke', await tree.root.spawn()));
  const action = await succeeding((await signer(oracle.admin, ['monitor'])).gate(tree.b));
  const approvals = { required: 1, approvers: [tree.person.made.principal] };
  const unapproved = await tree.b.spawn(undefined, { terms: { approvals } });
  const terms = { jwks: PEER_JWKS, trust_factor: 1, recognized_roots: [], scope: ['READ:crm'] };
  const agreement = await succeeding(
    oracle.admin.post('/v1/federation/agreements', { zone: randomUUID(), ...terms }),
  );
  const ids = {
    federation: agreement.id,
    issuers: (await unusedIssuer(oracle.admin)).id,
    webhooks: (await unusedWebhook(oracle.admin)).id,
    findings: (await openFinding(oracle.admin)).id,
    rules: (await succeeding(oracle.admin.put('/v1/rules/idle', { when: 'false', effect: 'deny' }))).name,
    principals: tree.person.id,
    chains: tree.root.id,
    agents: tree.b.id,
    intents: held.id,
    cascades: cascade.id,
    actions: action.id,
    approvals: unapproved.made.intent.id,
    tasks: tree.b.made.intent.task_id,
  };
  return { ...tree, idFor: ({ path }) => ids[path.split('/')[2]] };
}

test('every handler declares its callers, and publishes the same ones', () => {
  const declared = CONTROLLERS.flatMap(({ prototype }) =>
    Object.getOwnPropertyNames(prototype)
      .filter((name) => name !== 'constructor' && Reflect.hasMetadata('method', prototype[name]))
      .map((name) => [name, [Reflect.getMetadata(OPERATION, prototype[name])?.callers].flat()]),
  );
  expect(declared.length).toBeGreaterThan(30);
  expect(declared).toHaveLength(routes.length);
  expect(Object.fromEntries(routes.map((r) => [r.operationId, r.callers]))).toEqual(
    Object.fromEntries(declared),
  );
});

test("only health, keys, the log's hashes, signing in and documentation are open to all", async () => {
  const open = [
    '/.well-known/authzen-configuration',
    '/.well-known/jwks.json',
    '/.well-known/oauth-authorization-server',
    '/health/live',
    '/health/ready',
    '/v1/keys/history',
    '/v1/ledger/checkpoint',
    '/v1/ledger/consistency?from=1&to=1',
    '/v1/ledger/inclusion?index=0&size=1',
    '/v1/sign-in',
  ];
  const published = routes.filter((route) => !guarded.includes(route)).map(({ name }) => name);
  const tiled = ['GET /ledger/{log}/checkpoint', 'GET /ledger/{log}/tile/{path}'];
  const provedByBody = [
    'POST /v1/sign-in',
    'POST /oauth/token',
    'POST /oauth/revoke',
    'POST /v1/federation/lookups',
  ];
  expect(published.sort()).toEqual(
    [...open.map((path) => `GET ${path.split('?')[0]}`), ...tiled, ...provedByBody].sort(),
  );
  for (const path of [...open, '/docs', '/openapi.json']) {
    expect([path, await outcome(oracle.admin.as(undefined).get(path))]).toEqual([path, '200']);
  }
});

test('every other route answers 401 to no secret, a made-up one and an altered one', async () => {
  const { secret } = await staff(oracle.admin, 'admin');
  const altered = secret!.slice(0, -1) + (secret!.endsWith('0') ? '1' : '0');
  for (const route of guarded) {
    for (const given of [undefined, 'made-up', altered]) {
      const answer = await route.call(oracle.admin.as(given), randomUUID());
      expect([route.name, answer.status, route.departures(answer)]).toEqual([route.name, 401, []]);
      expect(answer.headers.get('www-authenticate')).toMatch(/^Bearer/);
    }
  }
});

test('every kind of caller that a route does not declare gets 403', async () => {
  const { person, root, idFor } = await world();
  const callers = [
    { kinds: ['agent'], client: root },
    { kinds: ['agent'], client: await SelfHeld.below(root) },
    // An admin's role does not pass to the agents of its chains.
    { kinds: ['agent'], client: await (await register(oracle.admin, { roles: ROLES })).open() },
    { kinds: ['principal'], client: person },
  ];
  for (const role of ROLES)
    callers.push({ kinds: ['principal', role], client: await staff(oracle.admin, role) });
  for (const route of guarded) {
    for (const { kinds, client } of callers.filter((c) => !c.kinds.some((k) => route.callers.includes(k)))) {
      const answer = await outcome(route.call(client, idFor(route)));
      expect([route.name, kinds, answer]).toEqual([route.name, kinds, '403 FORBIDDEN wrong_caller']);
    }
  }
});

test.each([
  'GET /v1/policy',
  'PATCH /v1/policy',
  'POST /v1/principals',
  'PATCH /v1/principals/{id}',
  'POST /v1/principals/{id}/api-key',
  'POST /v1/principals/{id}/lockdown',
  'POST /v1/agents/{id}/seal',
  'PATCH /v1/agents/{id}/trust',
  'POST /v1/federation/agreements',
  'PATCH /v1/federation/agreements/{id}',
  'POST /v1/issuers',
  'PATCH /v1/issuers/{id}',
  'DELETE /v1/issuers/{id}',
  'POST /v1/webhooks',
  'PATCH /v1/webhooks/{id}',
  'POST /v1/webhooks/{id}/secret',
  'POST /v1/keys/rotate',
  'PUT /v1/rules/{name}',
  'POST /v1/coherence/calibration',
  'POST /v1/keys/{kid}/compromise',
])('%s is for admins alone', (name) => {
  expect(routes.find((route) => route.name === name).callers).toEqual(['admin']);
});

test("a stranger cannot tell another's records from ones that do not exist", async () => {
  const { root, b, idFor } = await world();
  const person = await register(oracle.admin);
  const strangers = [
    ['principal', person],
    ['agent', await person.open()],
    ['agent', await root.spawn()],
  ];
  for (const route of guarded.filter(({ path }) => path.includes('{'))) {
    for (const [, client] of strangers.filter(([kind]) => route.callers.includes(kind))) {
      const [real, none] = [await route.call(client, idFor(route)), await route.call(client, randomUUID())];
      expect([route.name, real.status, real.body.detail]).toEqual([route.name, 404, none.body.detail]);
    }
  }
  expect(await b.status()).toBe('active');
  for (const [, client] of strangers) {
    expect(await client.all(`/v1/agents?parent_id=${b.id}`)).toEqual([]);
    expect(await client.all(`/v1/intents?agent_id=${b.id}`)).toEqual([]);
  }
});

// Routes that take a body are in start/examples.test.ts, and the tiled log's in transparency/tiles.test.ts.
test('each route without a body succeeds for a fitting caller, and every answer fits its schema', async () => {
  const failed = [];
  const { person, root, b, c, idFor } = await world();
  const bodiless = routes.filter(
    ({ streams, takesBody, path }) => !streams && !takesBody && !path.startsWith('/ledger/'),
  );
  const deletesLast = (a, b) => (a.method === 'DELETE') - (b.method === 'DELETE');
  for (const route of bodiless.sort(deletesLast)) {
    const query = route.requiredQueries.map((name) => `${name}=${name === 'index' ? 0 : 1}`).join('&');
    let status;
    for (const caller of [root, person, oracle.admin, b, c]) {
      const answer = await caller.send(
        route.method,
        `${route.path.replace(/\{\w+\}/, idFor(route))}?${query}`,
      );
      expect([route.name, route.departures(answer)]).toEqual([route.name, []]);
      if ((status = answer.status) < 300) break;
    }
    if (status >= 300) failed.push(route.name);
  }
  expect(failed).toEqual([]);
});
