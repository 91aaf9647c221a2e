// What a program needs to wait for a call's approval, and what the approver is shown meanwhile.
import { randomUUID } from 'node:crypto';
import { beforeAll, expect, test } from '@jest/globals';
import { receiptOf, verify } from '../receipts/support.ts';
import { succeeding } from '../support/client.ts';
import { useOracle } from '../support/deployment.ts';
import { addingTuples } from '../support/ledger.ts';
import { QUERY, signer } from '../support/monitors.ts';
import { EventStream } from '../support/sse.ts';
import { Member, order, Q4_GRANTS, register } from '../support/trees.ts';
import { eventually } from '../support/waiting.ts';
import { LOOPBACK, useReceivers } from '../webhooks/support.ts';
import { approvalOf, approver, CRM, quorum, vote } from './support.ts';

const oracle = useOracle(LOOPBACK);
const subscribe = useReceivers(oracle);
const INSTRUCTION = 'Find the revenue of each region.\nLeave out the test accounts.';
let admin, monitor, a;

beforeAll(async () => {
  ({ admin } = oracle);
  [monitor, a] = await Promise.all([signer(admin, ['monitor']), approver(admin)]);
});

async function asking(call = {}) {
  const person = await register(admin);
  const terms = { call_approvals: quorum(1, a), budget: { usd_cents: 90 } };
  const root = await person.open({ terms, purpose: undefined, instruction: INSTRUCTION });
  const agent = await root.spawn(undefined, { name: 'Q4 / EMEA', instruction: INSTRUCTION });
  const { body } = await monitor.gate(agent, call);
  expect(body.code).toBe('APPROVAL_REQUIRED');
  return { person, root, agent, id: body.approval_id, refusal: body };
}

test('the refusal, the approval, its notices and its webhooks all link to its page', async () => {
  const receiver = await subscribe({ events: ['approval.*'] });
  const attempt = { id: randomUUID() };
  const { agent, id, refusal } = await asking(attempt);
  const url = `${admin.url}/console/review/approvals/${id}`;
  const retried = (await monitor.gate(agent, attempt)).body;
  expect([refusal.url, retried.url, (await approvalOf(a, id)).url]).toEqual([url, url, url]);

  const [own, approvers] = await Promise.all([agent, a].map((by) => EventStream.open(by, { lastId: '-1' })));
  await succeeding(vote(a, id, { approve: false }));
  const decided = { approval_id: id, url, approved: false };
  expect(await approvers.notice('approval.requested', agent)).toMatchObject({ url });
  expect(await own.notice('approval.decided', agent)).toMatchObject(decided);
  await Promise.all([own.close(), approvers.close()]);
  await eventually(() => expect(receiver.payloads).toHaveLength(2));
  const payloads = receiver.payloads.toSorted((x, y) => x.data.ledger_index - y.data.ledger_index);
  expect(payloads).toMatchObject([{ data: { url } }, { data: decided }]);
});

test('the monitor that asked reads the status and none of the texts, and no other monitor reads it', async () => {
  const { root, agent, id } = await asking();
  const other = await signer(admin, ['monitor']);
  const statuses = () => Promise.all([monitor, agent].map(async (by) => (await approvalOf(by, id)).status));
  expect(await statuses()).toEqual(['pending', 'pending']);
  const seen = await approvalOf(monitor, id);
  for (const member of ['purpose', 'instruction', 'terms', 'arguments'])
    expect(seen).not.toHaveProperty(member);
  expect((await vote(monitor, id)).body.reason).toBe('not_an_approver');
  expect((await other.get(`/v1/approvals/${id}`)).status).toBe(404);
  await other.gate(agent);
  expect((await approvalOf(other, id)).status).toBe('pending');

  await succeeding(vote(a, id));
  expect(await statuses()).toEqual(['approved', 'approved']);
  await succeeding(order(admin, 'seal', root));
  expect((await monitor.get(`/v1/approvals/${id}`)).status).toBe(404);
});

test('an approver with no role sees who asks, for whom, why and on what terms, and no more of the tree', async () => {
  const cost = { usd_cents: 7 };
  const { person, root, agent, id } = await asking({ cost });
  const shown = {
    agent_name: 'Q4 / EMEA',
    agent_principal: agent.made.principal,
    root_principal: person.made.principal,
    purpose: agent.made.purpose,
    instruction: INSTRUCTION,
    proposal: { tool: QUERY.tool, scope: QUERY.scope, cost },
  };
  const terms = { scope: Q4_GRANTS, budget: { usd_cents: 90 }, call_approvals: [quorum(1, a)] };
  const open = { ...shown, terms, arguments: QUERY.arguments };
  expect(await approvalOf(a, id)).toMatchObject(open);
  expect(await a.all(`/v1/approvals?agent_id=${agent.id}`)).toMatchObject([open]);
  for (const path of [`agents/${agent.id}`, `agents/${root.id}`, `intents/${agent.made.intent.id}`])
    expect((await a.get(`/v1/${path}`)).status).toBe(404);
  const stranger = await approver(admin);
  expect([(await stranger.get(`/v1/approvals/${id}`)).status, await stranger.all('/v1/approvals')]).toEqual([
    404,
    [],
  ]);

  const rejected = await succeeding(vote(a, id, { approve: false }));
  expect(rejected).toMatchObject(shown);
  expect(rejected).not.toHaveProperty('terms');
});

test('an approved call passes once after its credential is replaced and its intent is declared again', async () => {
  const { person, root, agent, id } = await asking();
  await succeeding(agent.post('/v1/intents'));
  expect((await monitor.gate(agent)).body.approval_id).toBe(id);
  await succeeding(vote(a, id));
  const resumed = new Member(agent.url, await succeeding(person.post(`/v1/agents/${agent.id}/credential`)));
  await succeeding(resumed.post('/v1/intents'));

  const permit = await succeeding(monitor.gate(resumed));
  expect(permit.tuple.tuple_data.details.approval.statement.approval_id).toBe(id);
  expect((await monitor.gate(resumed)).body.approval_id).not.toBe(id);

  const keys = await succeeding(person.get('/.well-known/jwks.json'));
  const check = async () => verify(await receiptOf(person, 'action', permit.id), keys);
  expect((await check()).finding).toBeNull();
  const place = { root_principal_id: `'${person.id}'`, chain_id: `'${root.id}'`, agent_id: `'${agent.id}'` };
  await oracle.sql(addingTuples({ ...place, type: "'DCTX'" }, '{}', 5000));
  const abridged = await check();
  expect([abridged.finding, abridged.not_proven.join()]).toEqual([null, expect.stringContaining('abridged')]);
});

test('declaring the same again does not shake off a rejection', async () => {
  const { agent, id } = await asking();
  await succeeding(vote(a, id, { approve: false }));
  await succeeding(agent.post('/v1/intents'));
  expect((await monitor.gate(agent)).body).toMatchObject({ code: 'APPROVAL_REJECTED', approval_id: id });
});

test('a narrowing ends an approval, and declaring the narrowed intent again does not bring it back', async () => {
  const { root, agent, id } = await asking();
  await succeeding(vote(a, id));
  await succeeding(order(root, 'narrow', agent, { scope: [CRM] }));
  expect((await approvalOf(agent, id)).status).toBe('ended');
  await succeeding(agent.post('/v1/intents', { scope: [CRM] }));
  expect((await monitor.gate(agent)).body.code).toBe('APPROVAL_REQUIRED');
});

test('of two equal calls, one approval lets one pass, and the other then asks for its own', async () => {
  const { agent, id } = await asking({ external_id: 'first' });
  expect((await monitor.gate(agent, { external_id: 'second' })).body.approval_id).toBe(id);
  await succeeding(vote(a, id));
  await succeeding(monitor.gate(agent, { external_id: 'first' }));
  const { approval_id } = (await monitor.gate(agent, { external_id: 'second' })).body;
  expect(approval_id).not.toBe(id);
  await succeeding(vote(a, approval_id));
  await succeeding(monitor.gate(agent, { external_id: 'second' }));
});

test.each([
  ['cost', { cost: { usd_cents: 2 } }],
  ['tool', { tool: 'crm.export' }],
])('calls with equal arguments and another %s each keep their own approval', async (_what, other) => {
  const { agent, id } = await asking();
  const { approval_id } = (await monitor.gate(agent, other)).body;
  for (const each of [id, approval_id]) await succeeding(vote(a, each));
  expect([(await monitor.gate(agent)).status, (await monitor.gate(agent, other)).status]).toEqual([200, 200]);
});
