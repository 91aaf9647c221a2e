import { randomUUID } from 'node:crypto';
import { describe, expect, test } from '@jest/globals';
import { outcome, recorded, restorePolicyAfterEach, results, setPolicy } from '../support/answers.ts';
import { succeeding } from '../support/client.ts';
import { useOracle } from '../support/deployment.ts';
import { line, order, Q4_GRANTS, Q4_PURPOSE, staff } from '../support/trees.ts';

const CRM = 'READ:crm:revenue';
const NEW_PURPOSE = 'A purpose that no model has judged';

const oracle = useOracle();
restorePolicyAfterEach(oracle);

const declare = (agent, request = {}) => agent.post('/v1/intents', request);
const statusOf = async ({ id }) => (await oracle.admin.get(`/v1/intents/${id}`)).body.status;
const review = ({ id }, approve, by = oracle.admin) => by.post(`/v1/intents/${id}/review`, { approve });

async function undeclared(scope = Q4_GRANTS, request = {}) {
  const { root, a } = await line(oracle.admin);
  return { root, parent: a, agent: await a.spawn(scope, { declare: false, ...request }) };
}

async function held() {
  const tree = await undeclared();
  return { ...tree, intent: await succeeding(declare(tree.agent, { purpose: NEW_PURPOSE })) };
}

test("an empty declaration binds the entry's purpose and the whole ceiling, with no model", async () => {
  const { agent } = await undeclared([CRM]);
  expect(await agent.check(CRM)).toMatchObject({ code: 'AGENT_NOT_AUTHORIZED', reason: 'no_bound_intent' });
  const { status, body } = await declare(agent);
  expect([status, results(body)]).toEqual([201, 'pass pass pass pass']);
  expect(body).toMatchObject({ status: 'bound', purpose: Q4_PURPOSE, scope: [CRM] });
  expect(await agent.state()).toMatchObject({ status: 'active', intent: body, effective_scope: [CRM] });
});

test("a child cannot claim more than its own entry, though its parent's holds it", async () => {
  const { agent } = await undeclared([`${CRM}:q4`]);
  const { body } = await declare(agent, { scope: [`${CRM}:q4:emea`, CRM], purpose: NEW_PURPOSE });
  expect(body).toMatchObject({ status: 403, code: 'SCOPE_CONTAINMENT_FAILURE', tokens: [CRM] });
  expect(results(body)).toBe('fail skipped pass pass');
  expect(await recorded(oracle.admin, `agent_id=${agent.id}`, 'intent.denied')).toHaveLength(1);
  expect(await agent.status()).toBe('registered');
});

test('the headline is integrity, then legitimacy, then containment, and none hides another', async () => {
  const { root, parent, agent } = await undeclared();
  const overreach = async () => {
    const { body } = await declare(agent, { scope: ['READ:hr'] });
    return [body.code, results(body)];
  };
  expect(await overreach()).toEqual(['SCOPE_CONTAINMENT_FAILURE', 'fail skipped pass pass']);
  await succeeding(order(root, 'revoke', parent, { grace_seconds: 3600 }));
  expect(await overreach()).toEqual(['DELEGATION_LEGITIMACY_FAILURE', 'fail skipped fail pass']);
  await oracle.tamper(
    `update chain_entries set entry = replace(entry, 'Q4', 'Q3') where agent_id = '${root.id}'`,
  );
  expect(await overreach()).toEqual(['CHAIN_INTEGRITY_FAILURE', 'fail skipped fail fail']);
});

test('an amendment keeps the task and supersedes the intent, and may widen again within the ceiling', async () => {
  const { c } = await line(oracle.admin);
  const narrower = await succeeding(declare(c, { scope: [CRM] }));
  expect(narrower).toMatchObject({ task_id: c.made.intent.task_id, cascade_id: expect.any(String) });
  expect(await statusOf(c.made.intent)).toBe('superseded');
  expect(await c.check(...Q4_GRANTS)).toMatchObject({ allowed: false, tokens: Q4_GRANTS.slice(1) });
  expect(await succeeding(declare(c))).toMatchObject({ task_id: narrower.task_id, cascade_id: null });
  expect(await c.check(...Q4_GRANTS)).toEqual({ allowed: true });
});

test('the bound intent stays bound while an amendment is denied or held', async () => {
  const { c } = await line(oracle.admin);
  expect((await declare(c, { scope: ['READ:hr'] })).status).toBe(403);
  expect((await declare(c, { purpose: NEW_PURPOSE, scope: [CRM] })).status).toBe(202);
  expect(await c.state()).toMatchObject({
    status: 'active',
    intent: c.made.intent,
    effective_scope: Q4_GRANTS,
  });
});

test('declarations that race leave one bound intent', async () => {
  const { agent } = await undeclared();
  await Promise.all(
    [...Q4_GRANTS, ...Q4_GRANTS].map((token) => succeeding(declare(agent, { scope: [token] }))),
  );
  const bound = await agent.all(`/v1/intents?agent_id=${agent.id}&status=bound`);
  expect(bound).toEqual([(await agent.state()).intent]);
});

test('a revoked agent cannot declare its way back, not even by repeating an old request', async () => {
  const { parent, agent } = await undeclared();
  const request = { id: randomUUID() };
  await succeeding(declare(agent, request));
  await succeeding(order(parent, 'revoke', agent));
  expect(await outcome(declare(agent))).toBe('403 AGENT_NOT_AUTHORIZED suspended');
  expect((await declare(agent, request)).body.status).toBe('ended');
  expect(await agent.status()).toBe('suspended');
});

describe('with no model', () => {
  test.each(['enforce', 'review'])('mode %s holds a new purpose, and says how to get on', async (mode) => {
    await setPolicy(oracle, { coherence: { mode } });
    const { agent, intent } = await held();
    expect(intent).toMatchObject({ status: 'pending', code: 'PURPOSE_COHERENCE_UNCERTAIN' });
    expect(intent.detail).toMatch(/review.*ORACLE_MODEL/);
    expect(results(intent)).toBe('pass uncertain pass pass');
    expect(await agent.state()).toMatchObject({ status: 'pending', effective_scope: [] });
  });

  test('mode record binds it and writes the result down, but grants nothing', async () => {
    await setPolicy(oracle, { coherence: { mode: 'record' } });
    const { agent, intent } = await held();
    expect([intent.status, results(intent)]).toEqual(['bound', 'pass uncertain pass pass']);
    expect(await outcome(declare(agent, { scope: ['READ:hr'] }))).toBe('403 SCOPE_CONTAINMENT_FAILURE');
  });

  test("declaring the parent's purpose does not excuse the entry's own", async () => {
    const { agent } = await undeclared(Q4_GRANTS, { purpose: NEW_PURPOSE });
    expect(await outcome(declare(agent, { purpose: Q4_PURPOSE }))).toBe('202');
  });
});

describe('review', () => {
  test('an approval binds the intent once, and its purpose needs no second review', async () => {
    const { agent, intent } = await held();
    const reviewer = await staff(oracle.admin, 'reviewer');
    expect(await reviewer.all('/v1/intents?status=pending')).toContainEqual(expect.objectContaining(intent));
    expect(await succeeding(review(intent, true, reviewer))).toMatchObject({
      status: 'bound',
      review: { approved: true, reviewer: reviewer.made.principal },
    });
    expect(await reviewer.all(`/v1/intents?status=pending&agent_id=${agent.id}`)).toEqual([]);
    expect(await agent.check(CRM)).toEqual({ allowed: true });
    expect(await outcome(review(intent, false))).toBe('409 CONFLICT not_pending');
    expect(await outcome(declare(agent, { purpose: NEW_PURPOSE, scope: [CRM] }))).toBe('201');
  });

  test('a rejection denies it for good, and the same purpose is held again', async () => {
    const { agent, intent } = await held();
    expect(await review(intent, false)).toMatchObject({ status: 200, body: { status: 'denied' } });
    expect(await agent.status()).toBe('registered');
    expect(await outcome(review(intent, true))).toBe('409 CONFLICT not_pending');
    expect(await outcome(declare(agent, { purpose: NEW_PURPOSE }))).toBe('202');
  });

  test('of two reviews at once, one counts', async () => {
    const { intent } = await held();
    const answers = await Promise.all([true, false].map((approve) => outcome(review(intent, approve))));
    expect(answers.sort()).toEqual(['200', '409 CONFLICT not_pending']);
  });

  test.each([
    ['a newer held declaration', (agent) => declare(agent, { purpose: `${NEW_PURPOSE} either` })],
    ['a newer bound declaration', (agent) => declare(agent)],
    ['a newer denied declaration', (agent) => declare(agent, { scope: ['READ:hr'] })],
    ['a narrowing', (agent) => order(oracle.admin, 'narrow', agent, { scope: [CRM] })],
    ['a revocation', (agent) => order(oracle.admin, 'revoke', agent)],
  ])('%s ends a held intent', async (_what, act) => {
    const { agent, intent } = await held();
    await act(agent);
    expect(await statusOf(intent)).toBe('ended');
    expect(await outcome(review(intent, true))).toBe('409 CONFLICT not_pending');
  });

  test('an approval runs the other checks again', async () => {
    const { parent, agent, intent } = await held();
    await succeeding(oracle.admin.patch(`/v1/agents/${parent.id}/trust`, { e_base: 20 }));
    expect(await outcome(review(intent, true))).toBe(
      '403 DELEGATION_LEGITIMACY_FAILURE parent_tier_insufficient',
    );
    expect([await statusOf(intent), await agent.status()]).toEqual(['denied', 'registered']);
  });
});
