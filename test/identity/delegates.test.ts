import { randomUUID } from 'node:crypto';
import { beforeAll, expect, test } from '@jest/globals';
import { Oracle } from '#sdk';
import { receiptOf, verify } from '../receipts/support.ts';
import { SEED } from '../sdk/support.ts';
import { outcome, recorded } from '../support/answers.ts';
import { succeeding } from '../support/client.ts';
import { useOracle } from '../support/deployment.ts';
import { useIdentityProvider } from '../support/identity-provider.ts';
import { signer } from '../support/monitors.ts';
import { EventStream } from '../support/sse.ts';
import { order, Q4_PURPOSE, register, staff } from '../support/trees.ts';
import { eventually } from '../support/waiting.ts';
import { dispute, stateOf, verdict } from '../tasks/support.ts';
import { Audit, said, settled } from '../transparency/support.ts';
import { CRM, FINANCE, GROUPS, openChain, recordedAs } from './support.ts';

const ASSISTANT = 'https://assistant.example.com';
const oracle = useOracle();
const provider = useIdentityProvider();
beforeAll(() => provider.trustedBy(oracle.admin, { groups: GROUPS, delegated_audiences: [ASSISTANT] }));

async function delegated() {
  const service = await register(oracle.admin, { type: 'service', roles: ['delegate'], grants: [FINANCE] });
  const name = provider.account(['sales', 'on-call']);
  const subject_token = await provider.token(name, ASSISTANT);
  const root = await openChain(service, [CRM], { subject_token });
  const open = (request: object, by = service) =>
    by.post('/v1/chains', { purpose: Q4_PURPOSE, scope: [CRM], subject_token, ...request });
  return { service, name, subject_token, root, child: await root.spawn(), open };
}

test("the chain is the person's, and the ledger names both parties and the sign-in", async () => {
  const { service, name, root, child, open } = await delegated();
  const person = `${provider.url}#${name}`;
  expect(child.made).toMatchObject({ root_principal: person, opened_by: service.id });
  expect(await recorded(oracle.admin, `chain_id=${root.id}`, 'chain.opened')).toMatchObject([
    {
      actor: { id: service.id, principal: service.made.principal },
      details: {
        entry: { principal: person, principal_type: 'human' },
        sign_in: { issuer: provider.url, subject: name, method: 'subject_token', amr: ['pwd', 'otp'] },
      },
    },
  ]);
  expect(await outcome(open({ scope: [FINANCE] }))).toBe('403 SCOPE_ATTENUATION_VIOLATION');
});

test('a token for a delegated audience does not let the service act as the person', async () => {
  const { subject_token } = await delegated();
  expect(await outcome(oracle.admin.as(subject_token).get('/v1/policy'))).toBe(
    '401 UNAUTHENTICATED wrong_audience',
  );
});

test('only a delegate service may send a subject_token, and a bad one is not its own 401', async () => {
  const { open, service } = await delegated();
  for (const other of [
    await staff(oracle.admin, 'admin'),
    await register(oracle.admin, { roles: ['delegate'] }),
  ]) {
    expect(await outcome(open({}, other))).toBe('403 FORBIDDEN wrong_caller');
  }
  expect(await outcome(open({ subject_token: undefined }))).toBe('403 FORBIDDEN wrong_caller');
  expect(await outcome(open({ subject_token: service.secret }))).toBe(
    '403 SUBJECT_TOKEN_INVALID malformed_token',
  );
  const expired = await provider.sign({ exp: 1 });
  expect(await outcome(open({ subject_token: expired }))).toBe('403 SUBJECT_TOKEN_INVALID expired');
});

test("a retry with a refreshed token gets the same chain, and with another person's a conflict", async () => {
  const { open, name } = await delegated();
  const id = randomUUID();
  const first = await succeeding(open({ id }));
  expect((await open({ id, subject_token: await provider.token(name) })).body.credential).toBe(
    first.credential,
  );
  const other = await provider.token(provider.account(['sales']));
  expect(await outcome(open({ id, subject_token: other }))).toBe('409 CONFLICT id_in_use');
});

test('the service is a superior of the chains that it opened, and of no other, while it has the role', async () => {
  const { service, name, root, child } = await delegated();
  const own = await openChain(oracle.admin.as(await provider.token(name)), [CRM]);
  const permit = await succeeding((await signer(oracle.admin, ['monitor'])).gate(child));
  const ids = async (path: string) => (await service.all(path)).map(({ id }) => id);
  expect(await ids('/v1/agents')).toEqual([root.id, child.id]);
  expect(await ids('/v1/intents')).toEqual([root.made.intent.id, child.made.intent.id]);
  expect([await ids('/v1/actions'), await ids('/v1/approvals')]).toEqual([[permit.id], []]);
  expect(await outcome(order(service, 'revoke', own))).toBe('404 NOT_FOUND');
  expect(await outcome(order(await staff(oracle.admin, 'delegate'), 'revoke', child))).toBe('404 NOT_FOUND');
  const notices = await EventStream.open(service, { lastId: '-1' });
  expect(await outcome(order(service, 'revoke', child))).toBe('200');
  await notices.notice('agent.suspended', child);
  await notices.close();
  expect(JSON.stringify(notices.received)).not.toContain(own.id);

  await succeeding(oracle.admin.patch(`/v1/principals/${service.id}`, { roles: [] }));
  expect(await outcome(order(service, 'reinstate', child))).toBe('404 NOT_FOUND');
});

test('the service resumes a self-held agent with the SDK, though it may not read the chain', async () => {
  const { service, subject_token } = await delegated();
  const client = (keySeed: string) =>
    new Oracle({ url: service.url, apiKey: service.secret, keySeed, follow: false });
  const root = await client(SEED).open({ purpose: Q4_PURPOSE, scope: [CRM], subject_token });
  const { id } = await root.spawn({ scope: [CRM] });
  expect(await outcome(service.get(`/v1/agents/${id}/provenance`))).toBe('404 NOT_FOUND');
  await expect(client(`another-${SEED}`).resume(id)).rejects.toThrow(/ORACLE_KEY_SEED/);
  expect((await (await client(SEED).resume(id)).check([CRM])).allowed).toBe(true);
});

test('the service cannot end a dispute by revoking and reinstating, and the person can', async () => {
  const { service, name, child } = await delegated();
  await dispute(await signer(oracle.admin, ['verifier']), child);
  await succeeding(order(service, 'revoke', child));
  expect(await outcome(order(service, 'reinstate', child))).toBe('403 FORBIDDEN principal_required');
  expect(await outcome(order(oracle.admin.as(await provider.token(name)), 'reinstate', child))).toBe('200');
});

test('neither the service nor the root that it holds reinstates what the person revoked', async () => {
  const { service, name, root, child } = await delegated();
  const person = oracle.admin.as(await provider.token(provider.account(['sales'], name)));
  await succeeding(order(service, 'revoke', child, { grace_seconds: 0 }));
  await succeeding(order(person, 'revoke', child));
  await succeeding(order(service, 'revoke', child, { grace_seconds: 0 }));
  for (const by of [service, root])
    expect(await outcome(order(by, 'reinstate', child))).toBe('403 FORBIDDEN principal_required');
  await succeeding(order(person, 'reinstate', child));
  await succeeding(order(service, 'revoke', child));
  expect(await outcome(order(service, 'reinstate', child))).toBe('200');
});

test("the service renews only with a fresh token of the chain's person", async () => {
  const { service, name, root, child } = await delegated();
  const renew = (subject_token?: string, by = service, agent = root) =>
    by.post(`/v1/agents/${agent.id}/renew`, { ttl_seconds: 200_000, subject_token });
  const hourAgo = Math.floor(Date.now() / 1000) - 3600;
  const faults = {
    wrong_person: await provider.token(provider.account(['sales']), ASSISTANT),
    stale_token: await provider.sign({ sub: name, groups: ['sales'], iat: hourAgo }),
    expired: await provider.sign({ sub: name, groups: ['sales'], exp: 1 }),
  };
  for (const [reason, token] of Object.entries(faults))
    expect(await outcome(renew(token))).toBe(`403 SUBJECT_TOKEN_INVALID ${reason}`);
  for (const agent of [root, child])
    expect(await outcome(renew(undefined, service, agent))).toBe('403 FORBIDDEN subject_token_required');
  expect(await outcome(renew(undefined, root))).toBe('403 FORBIDDEN not_a_superior');
  expect((await succeeding(renew(undefined, root, child))).expires_at).toBe(root.made.expires_at);
  expect((await root.state()).expires_at).toBe(root.made.expires_at);

  const subject_token = await provider.token(name, ASSISTANT);
  expect(await outcome(renew(subject_token, root, child))).toBe('403 FORBIDDEN wrong_caller');
  const client = new Oracle({ url: service.url, apiKey: service.secret });
  const { expires_at } = await client.agents.renew(root.id, { ttl_seconds: 200_000, subject_token });
  expect(expires_at > root.made.expires_at).toBe(true);
  expect(await recorded(oracle.admin, `agent_id=${root.id}`, 'agent.renewed')).toMatchObject([
    { actor: { id: service.id }, details: { expires_at, sign_in: { subject: name } } },
  ]);
});

test('one token lets the service give a chain a week, or the default life if that is longer', async () => {
  const { service, name, subject_token, root, open } = await delegated();
  const year = { ttl_seconds: 365 * 86_400 };
  const daysLeft = async (call) =>
    Math.round((Date.parse((await succeeding(call)).expires_at) - Date.now()) / 86_400_000);
  const renewal = `/v1/agents/${root.id}/renew`;
  expect([await daysLeft(open({})), await daysLeft(open(year))]).toEqual([1, 7]);
  expect(await daysLeft(service.post(renewal, { ...year, subject_token }))).toBe(7);
  expect(await daysLeft(oracle.admin.as(await provider.token(name)).post(renewal, year))).toBe(365);
  await succeeding(oracle.admin.patch('/v1/policy', { default_ttl_seconds: 30 * 86_400 }));
  const longer = await daysLeft(open(year));
  await succeeding(oracle.admin.patch('/v1/policy', { default_ttl_seconds: 86_400 }));
  expect(longer).toBe(30);
});

test('the service may monitor a chain that it opened, and never judges one', async () => {
  const service = await signer(oracle.admin, ['delegate', 'monitor', 'verifier']);
  const [monitor, verifier] = [
    await signer(oracle.admin, ['monitor']),
    await signer(oracle.admin, ['verifier']),
  ];
  for (const watcher of [monitor, service]) {
    const subject_token = await provider.token(provider.account(['sales']), ASSISTANT);
    const agent = await (await openChain(service, [CRM], { subject_token })).spawn();
    const { digest } = await succeeding(watcher.report(await succeeding(watcher.gate(agent))));
    await succeeding(order(agent, 'terminate', agent));
    const pass = await verdict(oracle.admin, agent, { evidence: [digest] });
    expect(await outcome(service.submit(pass))).toBe('403 NOT_INDEPENDENT');
    await succeeding(verifier.submit(pass));
    expect(await stateOf(oracle.admin, agent)).toBe('VERIFIED');
  }
});

test("a service that is also a reviewer lifts no rule's hold, and dismisses no finding, in its chains", async () => {
  const { service, root, child } = await delegated();
  const monitor = await signer(oracle.admin, ['monitor']);
  const hashes = ['a'.repeat(64)];
  const flow = [{ output_hashes: hashes }, { input_hashes: hashes, destination: 'external' }];
  for (const [index, seen] of flow.entries()) {
    const scope = [`${CRM}:q${index + 1}`];
    await succeeding(
      monitor.report(await succeeding(monitor.gate(await root.spawn(scope), { scope })), seen),
    );
  }
  const rule = { when: `root.principal == "${root.made.root_principal}"`, effect: 'review' };
  await succeeding(oracle.admin.put('/v1/rules/theirs', rule));
  const { id } = await succeeding(child.post('/v1/intents'));
  // Giving up the delegate role does not make the chain someone else's.
  await succeeding(oracle.admin.patch(`/v1/principals/${service.id}`, { roles: ['reviewer'] }));
  const review = service.post(`/v1/intents/${id}/review`, { approve: true });
  expect(await outcome(review)).toBe('403 FORBIDDEN own_intent');
  await eventually(async () => {
    const [finding] = await service.all('/v1/findings');
    const dismissal = service.post(`/v1/findings/${finding.id}/review`, { confirm: false });
    expect(await outcome(dismissal)).toBe('403 FORBIDDEN own_finding');
  });
});

test("locking the service down stops the chains that it opened for good, and not the person's own", async () => {
  const { service, name, root, child } = await delegated();
  const own = await openChain(oracle.admin.as(await provider.token(name)), [CRM]);
  await own.spawn();
  const lockDown = (dry_run: boolean) =>
    succeeding(
      oracle.admin.post(`/v1/principals/${service.id}/lockdown`, { reason: 'Its key leaked.', dry_run }),
    );
  expect(await lockDown(true)).toMatchObject({ affected: 2, affected_ids: [root.id, child.id] });
  expect(await child.status()).toBe('active');
  await lockDown(false);
  expect(await outcome(root.get('/v1/agents/me'))).toBe('401 UNAUTHENTICATED void_secret');
  expect([await child.status(), await own.status()]).toEqual(['suspended', 'active']);
  expect(await outcome(order(oracle.admin, 'reinstate', root))).toBe('409 CONFLICT locked_down');
  await eventually(async () =>
    expect(await recordedAs('suspended', oracle.admin, root)).toEqual([root.id, child.id]),
  );
});

test("a delegated chain's receipt tells of both parties, and the whole ledger passes an audit", async () => {
  const { admin } = oracle;
  const { service, root } = await delegated();
  await succeeding(admin.post(`/v1/principals/${service.id}/lockdown`, { reason: 'Its key leaked.' }));
  await eventually(async () => expect(await recordedAs('suspended', admin, root)).toHaveLength(2));
  const report = await verify(
    await receiptOf(admin, 'chain', root.id),
    (await admin.get('/.well-known/jwks.json')).body,
  );
  expect(JSON.stringify(report)).toContain(`${service.made.principal} opened it for them`);
  const { items } = await settled(admin);
  expect(await new Audit(admin.url).once(['--full'], { ORACLE_API_KEY: admin.secret })).toEqual(
    said(0, `${items.length} verified.`),
  );
});
