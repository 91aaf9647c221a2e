// What a reviewer or an approver, with no other role, can read of a case.
import { beforeAll, expect, test } from '@jest/globals';
import { outcome, restorePolicyAfterEach, setPolicy } from '../support/answers.ts';
import { succeeding } from '../support/client.ts';
import { useOracle } from '../support/deployment.ts';
import { signer } from '../support/monitors.ts';
import { describeWithModel, modelFolder } from '../support/needs.ts';
import { openFinding } from '../support/swarms.ts';
import { register, staff } from '../support/trees.ts';
import { eventually } from '../support/waiting.ts';

const oracle = useOracle();
const declare = (agent, purpose) => succeeding(agent.post('/v1/intents', { purpose }));
const idsIn = async (caller, path) => (await caller.all(path)).map(({ id }) => id);

test('a reviewer reads who asks and the marks, and an agent reads none of that', async () => {
  const [person, reviewer] = [await register(oracle.admin), await staff(oracle.admin, 'reviewer')];
  const agent = await (await person.open()).spawn(undefined, { name: 'clerk' });
  const call = await succeeding(
    (await signer(oracle.admin, ['monitor'])).gate(agent, { marks: ['payroll'] }),
  );
  const held = await declare(agent, 'Water the office plants');
  const background = {
    agent_name: 'clerk',
    agent_principal: agent.made.principal,
    root_principal: person.made.principal,
    marked_by: { payroll: call.id },
  };
  const read = (caller) => succeeding(caller.get(`/v1/intents/${held.id}`));
  expect(await read(reviewer)).toMatchObject(background);
  expect(await reviewer.all(`/v1/intents?status=pending&agent_id=${agent.id}`)).toMatchObject([background]);
  for (const own of [await read(agent), ...(await agent.all('/v1/intents'))])
    expect(Object.keys(own).filter((name) => name in background)).toEqual([]);
  expect((await reviewer.get(`/v1/agents/${agent.id}`)).status).toBe(404);

  await succeeding(reviewer.post(`/v1/intents/${held.id}/review`, { approve: false }));
  expect(await read(reviewer)).not.toHaveProperty('marked_by');
});

test('decided and questioned intents are listed apart, newest first, across pages', async () => {
  const person = await register(oracle.admin);
  const agent = await (await person.open()).spawn();
  const decided: string[] = [];
  for (const approve of [false, true, false]) {
    const { id } = await declare(agent, `Errand number ${decided.length}`);
    await succeeding(person.post(`/v1/intents/${id}/review`, { approve }));
    decided.unshift(id);
  }
  const denied = (await agent.post('/v1/intents', { scope: ['READ:hr'] })).body.intent_id;
  const held = await declare(agent, 'One more errand');
  const first = await succeeding(person.get('/v1/intents?only=decided&order=desc&limit=2'));
  const rest = await succeeding(
    person.get(`/v1/intents?only=decided&order=desc&cursor=${first.next_cursor}`),
  );
  expect([...first.items, ...rest.items].map(({ id }) => id)).toEqual(decided);
  expect(await idsIn(await register(oracle.admin), '/v1/intents?only=decided')).toEqual([]);
  expect(await idsIn(person, `/v1/intents?only=questioned&order=desc&agent_id=${agent.id}`)).toEqual([
    held.id,
    denied,
    ...decided,
  ]);
  expect((await person.get('/v1/intents?only=questioned')).status).toBe(400);
});

test('an approver reads which quorum held a call, and finds it again once they have answered', async () => {
  const [approver, other, monitor] = await Promise.all([
    register(oracle.admin),
    register(oracle.admin),
    signer(oracle.admin, ['monitor']),
  ]);
  const quorum = (when) => ({
    required: 2,
    approvers: [approver.made.principal, other.made.principal],
    when,
  });
  const root = await (
    await register(oracle.admin)
  ).open({ terms: { call_approvals: quorum('args.n > 50') } });
  const agent = await root.spawn(undefined, { terms: { call_approvals: quorum('args.n > 500') } });
  const ask = async (n) => (await monitor.gate(agent, { arguments: { n } })).body.approval_id;
  const [small, large] = [await ask(60), await ask(600)];
  const heldBy = async (caller, id) => (await succeeding(caller.get(`/v1/approvals/${id}`))).held_by;
  expect(await heldBy(approver, small)).toEqual([quorum('args.n > 50')]);
  expect(await heldBy(approver, large)).toHaveLength(2);
  expect(await heldBy(monitor, small)).toBeUndefined();

  for (const id of [small, large]) await succeeding(approver.post(`/v1/approvals/${id}`, { approve: true }));
  await succeeding(other.post(`/v1/approvals/${small}`, { approve: false }));
  expect(await idsIn(approver, '/v1/approvals?only=decided&order=desc')).toEqual([large, small]);
  expect(await idsIn(other, '/v1/approvals?only=decided')).toEqual([small]);
});

test('an approval that was answered by its id joins the decided ones', async () => {
  const approver = await register(oracle.admin);
  const lead = await (await (await register(oracle.admin)).open()).spawn();
  const terms = { approvals: { required: 1, approvers: [approver.made.principal] } };
  const { id } = (await lead.spawn(undefined, { terms })).made.intent;
  expect(await idsIn(approver, '/v1/approvals')).toEqual([]);
  expect((await succeeding(approver.get(`/v1/approvals/${id}`))).marked_by).toEqual({});
  await succeeding(approver.post(`/v1/approvals/${id}`, { approve: true }));
  expect(await idsIn(approver, '/v1/approvals?only=decided')).toEqual([id]);
});

test('a review of a finding holds only for the members that were read', async () => {
  const reviewer = await staff(oracle.admin, 'reviewer');
  const [{ id, members }] = [await openFinding(oracle.admin), await openFinding(oracle.admin)];
  expect(await succeeding(reviewer.get(`/v1/findings/${id}`))).toMatchObject({
    thresholds: { min_agents: 2, window_seconds: 3600 },
    flow: members.map((member) => ({ agent_name: member, marks: [] })),
  });
  const confirm = (read) => reviewer.post(`/v1/findings/${id}/review`, { confirm: true, members: read });
  expect(await outcome(confirm(members.slice(1)))).toBe('409 CONFLICT members_changed');
  expect(await idsIn(reviewer, '/v1/findings?only=decided')).toEqual([]);
  const { flow } = await succeeding(confirm(members.toReversed()));
  expect(flow[0]).toMatchObject({ agent_name: null, marks: null });
  expect(await idsIn(reviewer, '/v1/findings?only=decided&order=desc')).toEqual([id]);
});

describeWithModel('on the real model', () => {
  const scored = useOracle({ ORACLE_MODEL: modelFolder });
  restorePolicyAfterEach(scored);
  beforeAll(() =>
    eventually(async () => expect((await scored.admin.get('/health/ready')).body.coherence).toBeTruthy()),
  );

  test('a hold keeps the thresholds that it was scored against', async () => {
    await setPolicy(scored, { coherence: { mode: 'review', threshold: 0.75 } });
    const agent = await (await (await register(scored.admin)).open()).spawn();
    const { id } = await declare(agent, 'Water the office plants');
    await setPolicy(scored, { coherence: { threshold: 0.01 } });
    const reviewer = await staff(scored.admin, 'reviewer');
    expect((await succeeding(reviewer.get(`/v1/intents/${id}`))).thresholds).toEqual({
      threshold: 0.75,
      min_confidence: 0.8,
    });
  });
});
