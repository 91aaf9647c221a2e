import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { describe, expect, test } from '@jest/globals';
import { PEER_JWKS } from '../federation/outside-peer.ts';
import { succeeding } from '../support/client.ts';
import { ADMIN_KEY, useOracle } from '../support/deployment.ts';
import { nextSecond, unusedIssuer, useIdentityProvider } from '../support/identity-provider.ts';
import { Cli } from '../support/processes.ts';
import { line, register } from '../support/trees.ts';
import { unusedWebhook } from '../webhooks/support.ts';

const oracle = useOracle();
const provider = useIdentityProvider();

async function tagOf(path: string): Promise<string> {
  return (await oracle.admin.get(path)).headers.get('etag')!;
}

function sendIf(tag: string, method: string, path: string, body?: object, header = 'if-match') {
  return oracle.admin.send(method, path, body && JSON.stringify(body), { [header]: tag });
}

const rule = (n: number) => ({ when: `depth > ${50 + n}`, effect: 'deny' });
const agreement = { jwks: PEER_JWKS, trust_factor: 1, recognized_roots: [], scope: ['READ:crm'] };

/** `edit` gives a different body for each number. */
const RESOURCES = {
  'a principal': {
    make: async () => `/v1/principals/${(await register(oracle.admin)).id}`,
    edit: (n) => ({ grants: [`READ:crm:${n}`], risk: n / 70, terms: { budget: { usd_cents: n } } }),
    others: [
      ['POST', '/api-key', {}],
      ['POST', '/lockdown', { reason: 'A test says so.' }],
    ],
  },
  'the policy': { make: async () => '/v1/policy', edit: (n) => ({ rate_limit_per_second: 50_000 + n }) },
  'a rule': {
    make: async () => `/v1/rules/${(await succeeding(oracle.admin.put('/v1/rules/deep', rule(0)))).name}`,
    method: 'PUT',
    edit: rule,
    others: [['DELETE', '']],
  },
  'an issuer': {
    make: async () => `/v1/issuers/${(await unusedIssuer(oracle.admin)).id}`,
    edit: (n) => ({ name: `Issuer ${n}` }),
    others: [['DELETE', '']],
  },
  'a webhook': {
    make: async () => `/v1/webhooks/${(await unusedWebhook(oracle.admin)).id}`,
    edit: (n) => ({ description: `Hook ${n}` }),
    others: [
      ['POST', '/secret', {}],
      ['DELETE', ''],
    ],
  },
  'an agreement': {
    make: async () => {
      const made = oracle.admin.post('/v1/federation/agreements', { zone: randomUUID(), ...agreement });
      return `/v1/federation/agreements/${(await succeeding(made)).id}`;
    },
    edit: (n) => ({ trust_factor: 1 - n / 100 }),
  },
  "an agent's trust": {
    make: async () => `/v1/agents/${(await line(oracle.admin)).c.id}`,
    suffix: '/trust',
    edit: (n) => ({ risk: n / 1000 }),
  },
};

describe.each(Object.keys(RESOURCES))('%s', (name) => {
  const { make, edit, method = 'PATCH', suffix = '', others = [] } = RESOURCES[name];

  test('of edits that race from one version, one is made, and it answers with the next version', async () => {
    const path = await make();
    const opened = await tagOf(path);
    expect(opened).toMatch(/^"\w+"$/);
    const answers = await Promise.all(
      [1, 2, 3, 4].map((n) => sendIf(opened, method, path + suffix, edit(n))),
    );
    expect(answers.map(({ status }) => status).sort()).toEqual([200, 412, 412, 412]);
    expect(answers.find(({ status }) => status === 412)!.body).toMatchObject({
      code: 'PRECONDITION_FAILED',
      reason: 'changed',
    });
    const current = await tagOf(path);
    expect(current).not.toBe(opened);
    expect(answers.find(({ status }) => status === 200)!.headers.get('etag')).toBe(current);

    for (const [verb, rest, body] of others) {
      const before = await tagOf(path);
      expect((await sendIf(opened, verb, path + rest, body)).status).toBe(412);
      expect(await tagOf(path)).toBe(before);
      expect((await sendIf(before, verb, path + rest, body)).status).toBe(200);
      expect(await tagOf(path)).not.toBe(before);
    }
  });
});

test('every PUT, PATCH and DELETE is published as conditional', async () => {
  const { paths } = await succeeding(oracle.admin.get('/openapi.json'));
  const edits = Object.values(paths).flatMap(({ put, patch, delete: remove }) =>
    [put, patch, remove].filter(Boolean),
  );
  expect(edits.length).toBeGreaterThan(8);
  const lacking = edits.filter(
    ({ parameters = [], responses }) =>
      !parameters.some(({ name }) => name === 'If-Match') || !responses[412],
  );
  expect(lacking.map(({ operationId }) => operationId)).toEqual([]);
});

test.each([
  ['*', 200],
  ['"other", "TAG" ,W/"a,b"', 200],
  ['W/"TAG"', 200],
  ['"TAG-gzip"', 200],
  ['"other", W/"another"', 412],
  ['"TAGs"', 412],
  ['"*"', 412],
  ['TAG', 412],
  ['', 412],
])('If-Match: %s gives %d, also in a dry run', async (form, status) => {
  const path = `/v1/principals/${(await register(oracle.admin)).id}`;
  const header = form.replace('TAG', JSON.parse(await tagOf(path)));
  for (const dry_run of [true, false]) {
    expect((await sendIf(header, 'PATCH', path, { risk: 0.1, dry_run })).status).toBe(status);
  }
});

test('a condition brings back no removed rule, replaces no rule unseen, and hides no 404', async () => {
  const path = '/v1/rules/fresh';
  expect((await sendIf('*', 'PUT', path, rule(1))).body.reason).toBe('missing');
  const made = await sendIf('*', 'PUT', path, rule(1), 'if-none-match');
  expect((await sendIf('*', 'PUT', path, rule(2), 'if-none-match')).body.reason).toBe('exists');
  await succeeding(oracle.admin.delete(path));
  expect((await sendIf(made.headers.get('etag')!, 'PUT', path, rule(2))).body.reason).toBe('missing');
  expect((await oracle.admin.get(path)).status).toBe(404);
  expect((await sendIf('"x"', 'PATCH', `/v1/principals/${randomUUID()}`, {})).status).toBe(404);
});

test("a sign-in leaves a person's version alone, and a change of their groups does not", async () => {
  const groups = ['sales', 'ops'].map((group) => ({ group, grants: [`READ:${group}`] }));
  await provider.trustedBy(oracle.admin, { groups });
  const signIn = async (claims: object) => {
    const token = await provider.sign({ sub: 'staff-1', ...claims });
    return succeeding(oracle.admin.as(token).get('/v1/principals/me'));
  };
  const first = await signIn({ groups: ['sales', 'ops'] });
  const path = `/v1/principals/${first.id}`;
  const opened = await tagOf(path);
  await nextSecond();
  const again = await signIn({ groups: ['ops', 'sales'], email: 'staff-1@example.com' });
  expect(again.identity.asserted_at).not.toBe(first.identity.asserted_at);
  expect(await tagOf(path)).toBe(opened);
  await nextSecond();
  await signIn({ groups: ['sales'] });
  expect((await sendIf(opened, 'PATCH', path, { risk: 0.1 })).status).toBe(412);
});

test('principal set brings back nothing that is cut between its read and its write', async () => {
  const terms = { tools: ['crm.query', 'pay.send'] };
  const { id } = await register(oracle.admin, { grants: ['READ:crm', 'READ:hr'], terms });
  let isCut = false;
  const proxy = createServer(async (request, response) => {
    if (request.method === 'PATCH' && !isCut) {
      isCut = true;
      await oracle.admin.patch(request.url!, { grants: ['READ:crm'], terms: { tools: ['crm.query'] } });
    }
    const tag = request.headers['if-match'];
    const sent = (await text(request)) || undefined;
    const { status, headers, body } = await oracle.admin.send(
      request.method!,
      request.url!,
      sent,
      tag ? { 'if-match': tag } : {},
    );
    response.writeHead(status, { etag: `W/${headers.get('etag')}` }).end(JSON.stringify(body));
  }).listen(0, '127.0.0.1');
  await once(proxy, 'listening');
  const cli = new Cli(['principal', 'set', id, '--grant', 'READ:docs', '--budget', 'usd_cents=5', '--yes'], {
    ORACLE_URL: `http://127.0.0.1:${proxy.address().port}`,
    ORACLE_API_KEY: ADMIN_KEY,
  });
  const code = await cli.exited;
  proxy.close().closeAllConnections();
  expect([code, cli.stderr]).toEqual([0, '']);
  expect((await oracle.admin.get(`/v1/principals/${id}`)).body).toMatchObject({
    grants: ['READ:crm', 'READ:docs'],
    terms: { tools: ['crm.query'], budget: { usd_cents: 5 } },
  });
});
