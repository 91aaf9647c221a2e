import { randomUUID } from 'node:crypto';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { ADMIN_KEY, Deployment } from '../support/deployment.ts';
import { newKey, SelfHeld } from '../support/self-held.ts';
import { line, Q4_GRANTS, Q4_PURPOSE, staff } from '../support/trees.ts';
import { publishedRoutes } from './support/openapi.ts';

const oracle = new Deployment({ ORACLE_LOG_LEVEL: 'debug' });
let cli, tree, routes;

beforeAll(async () => {
  ({ cli } = await oracle.serve());
  tree = {
    ...(await line(oracle.admin)),
    admin: oracle.admin,
    monitor: await staff(oracle.admin, 'monitor'),
  };
  routes = await publishedRoutes(oracle.admin);
});
afterAll(() => oracle.stop());

const rowCounts = () =>
  oracle.sql(`select (select count(*) from ledger) + (select count(*) from pending_tuples) as tuples,
    (select count(*) from agents) as agents, (select count(*) from intents) as intents,
    (select count(*) from principals) as principals, (select count(*) from events) as events`);

/** The answer to a request that must be turned away with a problem document, and leave no trace. */
async function turnedAway(send) {
  const before = await rowCounts();
  const { status, headers, body } = await send();
  expect(headers.get('content-type')).toMatch(/^application\/problem\+json/);
  expect(body).toMatchObject({ status, request_id: expect.any(String) });
  expect(JSON.stringify(body).length).toBeLessThan(20_000);
  expect(await rowCounts()).toEqual(before);
  return body;
}

const callerFor = ({ callers }) =>
  callers.includes('agent') ? tree.root : callers.includes('monitor') ? tree.monitor : oracle.admin;
/** Well formed, and the id of nothing. */
const unknownIdFor = ({ path }) => (path.includes('{kid}') ? 'k'.repeat(43) : randomUUID());
const spawn = (members) => ['root', 'POST /v1/agents', { scope: Q4_GRANTS, ...members }];
const chain = (members) => [
  'person',
  'POST /v1/chains',
  { purpose: Q4_PURPOSE, scope: Q4_GRANTS, ...members },
];
const principal = (members) => [
  'admin',
  'POST /v1/principals',
  { principal: 'user:a', type: 'human', ...members },
];
const policy = (body) => ['admin', 'PATCH /v1/policy', body];
const intent = (body) => ['a', 'POST /v1/intents', body];
const { jwk, privateKey } = newKey();

test.each([
  ['an empty token', spawn({ scope: [''] }), 'scope[0]', /ACTION:resource/],
  [
    'a token in small letters',
    spawn({ scope: ['read:crm:revenue'] }),
    'scope[0]',
    /"read:crm:revenue".*"READ:crm:revenue"/,
  ],
  [
    'a space after a token',
    spawn({ scope: ['READ:a', 'READ:crm:revenue '] }),
    'scope[1]',
    /write "READ:crm:revenue"/,
  ],
  ['a .. segment', spawn({ scope: ['READ:crm:revenue/../hr'] }), 'scope[0]', /resolve/],
  ['a token of 513 characters', spawn({ scope: ['READ:a:'.padEnd(513, 'x')] }), 'scope[0]', /512/],
  ['257 tokens', spawn({ scope: Array(257).fill('READ:a') }), 'scope', /256/],
  ['no tokens', spawn({ scope: [] }), 'scope', /at least one/],
  ['a scope that is no array', spawn({ scope: 'READ:crm' }), 'scope', /array/],
  ['a scope of objects', spawn({ scope: [{}, {}, {}, {}] }), 'scope[0]', /string/],
  ['100,000 bad tokens', spawn({ scope: Array(100_000).fill(1) }), 'scope', /256/],
  ['a misspelt member', spawn({ ttl: 5 }), 'ttl', /spelling/],
  [
    '20,000 unknown members',
    spawn(Object.fromEntries(Array.from({ length: 20_000 }, (_, n) => [`k${n}`, 0]))),
    'k0',
    /remove/,
  ],
  ['a stake of 0', spawn({ stake: 0 }), 'stake', /at least 0.0001/],
  ['an id that is no UUID', spawn({ id: '7' }), 'id', /UUID/],
  ['an RSA key', spawn({ public_key: { kty: 'RSA', n: 'AQAB', e: 'AQAB' } }), 'public_key.kty', /"EC"/],
  ['a point off the curve', spawn({ public_key: { ...jwk, y: jwk.x } }), 'public_key', /P-256/],
  ['a private key', spawn({ public_key: privateKey.export({ format: 'jwk' }) }), 'public_key.d', /new pair/],
  ['an unsigned draft', ['root', 'POST /v1/agents', { draft: 'x' }], 'delegator_signature', /missing/],
  ['NUL', chain({ purpose: 'Q4 revenue\u0000' }), 'purpose', /NUL.*remove/],
  ['a lone surrogate', chain({ purpose: 'Q4 revenue \ud83d' }), 'purpose', /surrogate/],
  ['a blank purpose', chain({ purpose: ' '.repeat(12) }), 'purpose', /blank/],
  ['a long purpose', chain({ purpose: 'x'.repeat(1001) }), 'purpose', /1000/],
  ['no purpose', chain({ purpose: undefined }), 'purpose', /missing/],
  ['a lifetime of aeons', chain({ ttl_seconds: Number.MAX_SAFE_INTEGER }), 'ttl_seconds', /at most/],
  [
    "a lifetime past the zone's maximum",
    chain({ ttl_seconds: 2 * 366 * 86_400 }),
    'ttl_seconds',
    /max_ttl_seconds/,
  ],
  ['a fraction of a second', chain({ ttl_seconds: 1.5 }), 'ttl_seconds', /whole number/],
  ['a max_depth of 0', chain({ max_depth: 0 }), 'max_depth', /at least 1/],
  ['a number in quotes', chain({ max_depth: '3' }), 'max_depth', /number/],
  ['a principal that is no URI', principal({ principal: 'analyst 7' }), 'principal', /user:\/\//],
  ['an unknown role', principal({ roles: ['root'] }), 'roles[0]', /"admin"/],
  ['tiers out of order', policy({ trust: { tiers: { analyst: 5 } } }), 'trust.tiers', /must rise/],
  [
    'a lower spawning tier',
    policy({ trust: { min_delegation_tier: 'observer' } }),
    'trust.min_delegation_tier',
    /"analyst"/,
  ],
  ['2^53 + 1', policy('{"grace_seconds":9007199254740993}'), 'grace_seconds', /rounded/],
  ['1e999', policy('{"coherence":{"threshold":1e999}}'), 'coherence.threshold', /smaller/],
  ['a duplicate key', intent('{"scope":["READ:a"],"sc\\u006fpe":["READ:b"]}'), 'scope', /once/],
  [
    'a huge duplicate key',
    intent(`{"${'k'.repeat(99_000)}":1,"${'k'.repeat(99_000)}":2}`),
    'k'.repeat(200),
    /once/,
  ],
  ['__proto__', intent('{"__proto__":{"purpose":1}}'), '__proto__', /remove/],
  ['nesting 100,000 deep', intent('['.repeat(100_000) + ']'.repeat(100_000)), '[0]'.repeat(32), /32/],
  ['a trailing comma', intent('{"scope":["READ:a"],}'), '', /not valid JSON/],
  ['Latin-1', intent(Buffer.from('{"purpose":"Résumé of Q4"}', 'latin1')), '', /UTF-8/],
  ['UTF-16', intent(Buffer.from('\ufeff{}', 'utf16le')), '', /UTF-8/],
  ['a check about nobody', ['admin', 'POST /v1/check', { scope: Q4_GRANTS }], 'agent_id', /name the agent/],
])('%s gets a 400 that names the field and the fix', async (_what, [caller, route, body], path, fix) => {
  const sent = typeof body === 'string' || Buffer.isBuffer(body) ? body : JSON.stringify(body);
  const problem = await turnedAway(() => tree[caller].send(...route.split(' '), sent));
  expect(problem).toMatchObject({ status: 400, code: 'INVALID_REQUEST', detail: expect.stringMatching(fix) });
  expect(problem.errors[0]).toEqual({ path, message: expect.stringMatching(fix) });
});

test.each([
  ['a body past 256 KiB', `{}${' '.repeat(256 * 1024 - 1)}`, {}, 413, /256 KiB/],
  [
    'a form',
    'scope=READ:a',
    { 'content-type': 'application/x-www-form-urlencoded' },
    415,
    /application\/json/,
  ],
  ['plain text', '{}', { 'content-type': 'text/plain' }, 415, /application\/json/],
  ['a broken content type', '{}', { 'content-type': ';;' }, 415, /application\/json/],
  ['Basic authentication', '{}', { authorization: 'Basic YTpi' }, 401, /Bearer/],
  ['a long secret', '{}', { authorization: `Bearer ${'é'.repeat(4000)}` }, 401, /copied whole/],
  ['headers past the limit', '{}', { cookie: 'x'.repeat(132_000) }, 431, /headers/],
])('%s is turned away with advice', async (_what, body, headers, status, fix) => {
  const problem = await turnedAway(() => tree.a.send('POST', '/v1/intents', body, headers));
  expect(problem).toMatchObject({ status, detail: expect.stringMatching(fix) });
});

test('input at the limits is accepted, as are a byte order mark and a charset', async () => {
  const scope = Array.from({ length: 256 }, (_, n) => `READ:crm:revenue:${n}`.padEnd(512, 'x'));
  const body = `\ufeff${JSON.stringify({ scope, declare: true })}`.padEnd(256 * 1024 - 2);
  const answer = await tree.a.send('POST', '/v1/agents', body, {
    'content-type': 'application/json; charset=utf-8',
  });
  expect([answer.status, answer.body.authority_scope]).toEqual([201, scope]);
});

// The others follow standards that have unknown members ignored.
test('every /v1 route with a body refuses a wrong shape, an unknown member, and junk in each member', async () => {
  for (const route of routes.filter(({ example, path }) => example && path.startsWith('/v1/'))) {
    // A call's arguments may be any JSON.
    const members = Object.keys(route.example).filter((name) => name !== 'arguments');
    const junk = [...members, 'unheard_of'].flatMap((name) =>
      [null, '\0', -1e15, [[]], { a: {} }].map((value) => ({ ...route.example, [name]: value })),
    );
    const before = await rowCounts();
    for (const body of [[], 'text', 7, ...junk]) {
      const { status } = await route.call(callerFor(route), unknownIdFor(route), body);
      expect([route.name, body, status]).toEqual([route.name, body, 400]);
    }
    expect(await rowCounts()).toEqual(before);
  }
});

const FREE_TEXT = [
  'q',
  'root_principal',
  'agent',
  'agent_name',
  'resource',
  'external_id',
  'tool',
  'witnesses',
];

test('every query parameter refuses junk by name', async () => {
  for (const route of routes.filter(({ queries }) => queries.length > 0)) {
    for (const name of [...route.queries, 'unheard_of']) {
      const isFreeText = FREE_TEXT.includes(name);
      const values = [
        '%00',
        '9'.repeat(name === 'external_id' ? 65_537 : 5000),
        `1&${name}=2`,
        ...(isFreeText ? [] : ['-2', '1e99', "'", '%ff']),
      ];
      const others = route.requiredQueries.filter((other) => other !== name).map((other) => `${other}=1&`);
      const start = `${route.path.replace('{id}', tree.b.id)}?${others.join('')}`;
      for (const query of values.map((value) => `${start}${name}=${value}`)) {
        const { status, body } = await callerFor(route).get(query);
        expect([query, status, body.errors?.[0].path]).toEqual([query, 400, name]);
      }
    }
  }
});

test('a write refuses a query, so that ?dry_run=true revokes nothing', async () => {
  const revoke = `/v1/agents/${tree.b.id}/revoke?dry_run=true`;
  const { errors } = await turnedAway(() => oracle.admin.post(revoke, { reason: 'Only to see.' }));
  expect(errors).toEqual([{ path: 'dry_run', message: expect.stringContaining('body') }]);
  for (const route of routes.filter(({ name }) => /^(?!GET)\w+ \/v1\//.test(name))) {
    const [method, path] = route.name.replace(/\{\w+\}/, unknownIdFor(route)).split(' ');
    const { status, body } = await callerFor(route).send(method, `${path}?unheard_of=1`, '{}');
    expect([route.name, status, body.errors?.[0].path]).toEqual([route.name, 400, 'unheard_of']);
  }
});

test.each([
  'limit=0',
  'limit=1001',
  'since=2026-02-30T00:00:00Z',
  'until=%2B275760-09-14T00:00:00Z',
  'since=today',
])('the ledger refuses %s', async (query) => {
  const { errors } = await turnedAway(() => oracle.admin.get(`/v1/ledger?${query}`));
  expect(errors).toMatchObject([{ path: query.split('=')[0] }]);
});

test('every id in a path refuses junk, and an unknown route says where the list is', async () => {
  for (const route of routes.filter(({ path }) => /\{k?id\}/.test(path))) {
    for (const id of ['7', '%00', '%zz', 'x'.repeat(2000), 'ffffffff-ffff-ffff-ffff-ffffffffffff']) {
      const { status, body } = await route.call(oracle.admin, id);
      expect([route.name, id, status, body.code]).toEqual([route.name, id, 400, 'INVALID_REQUEST']);
    }
    expect([route.name, (await route.call(oracle.admin, unknownIdFor(route))).status]).toEqual([
      route.name,
      404,
    ]);
  }
  const unknown = await turnedAway(() => oracle.admin.get('/v1/ledgers'));
  expect(unknown).toMatchObject({ status: 404, detail: expect.stringContaining('/docs') });
});

test.each([
  ['DELETE', '/v1/ledger?limit=1', 'GET, HEAD'],
  ['PATCH', '/v1/principals/me', 'GET, HEAD'],
  ['PUT', '/v1/principals/7', 'GET, HEAD, PATCH'],
])('%s %s gets a 405 that lists the methods, whatever its body', async (method, path, allow) => {
  const { status, headers, body } = await oracle.admin.send(method, path, '{');
  expect([status, body.code, headers.get('allow')]).toEqual([405, 'METHOD_NOT_ALLOWED', allow]);
});

test("the description and the service agree on when a call's scope is empty", async () => {
  const calls = routes.filter(({ example }) => example?.tool && example.scope);
  expect(calls).toHaveLength(3);
  for (const route of calls) {
    const caller = route.callers.includes('monitor') ? tree.monitor : tree.root;
    for (const [tool, scope, isValid] of [
      ['crm.query', ['READ:crm'], true],
      ['crm.query', [], false],
      ['model://small', [], true],
      ['model://small', ['READ:crm'], false],
    ]) {
      const request = { ...route.example, tool, scope };
      const { status } = await route.call(caller, '', request);
      const found = { described: route.allows(request), served: status !== 400 };
      expect([route.name, request, found]).toEqual([
        route.name,
        request,
        { described: isValid, served: isValid },
      ]);
    }
  }
});

// Last, as it stops the Oracle to have the whole log.
test('no secret reaches the log, wherever a caller puts it', async () => {
  const { person, root } = tree;
  const holder = await SelfHeld.below(root);
  const dpop = await holder.proof('POST', '/v1/proofs');
  const { proof } = (await holder.send('POST', '/v1/proofs', '{}', { dpop })).body;
  const secrets = [ADMIN_KEY, oracle.env.ORACLE_MASTER_KEY!, person.secret, root.secret, holder.secret!];
  for (const secret of secrets) {
    await root.get(`/v1/agents/${secret}?token=${secret}`);
    await root.get(`/${secret}%zz`);
    await root.send('POST', '/v1/intents', `{"${secret}`);
    await root.as(`${secret}x`).get('/v1/agents');
  }
  await cli.stop();
  const log = cli.stdout + cli.stderr;
  expect(log).toContain('"route":"/v1/proofs"');
  expect(log).not.toContain('A request failed');
  for (const secret of [...secrets, dpop, proof]) expect(log).not.toContain(secret.slice(-24));
});
