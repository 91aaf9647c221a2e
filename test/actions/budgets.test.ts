import { expect, test } from '@jest/globals';
import { succeeding } from '../support/client.ts';
import { useOracle } from '../support/deployment.ts';
import { dctFor, gatedLine, metersOf, verdictOf } from '../support/gates.ts';
import { order, Q4_PURPOSE, register } from '../support/trees.ts';
import { past } from '../support/waiting.ts';

const oracle = useOracle();
const budget = (usd_cents) => ({ budget: { usd_cents } });
const cost = (usd_cents) => ({ cost: { usd_cents } });
const centsOf = async (agent) => (await metersOf(oracle.admin, agent)).usd_cents;

test('a cost is reserved against the agent and each ancestor with that meter, or against none', async () => {
  const { monitor, root, parent, agent } = await gatedLine(oracle.admin, budget(10), budget(7));
  await succeeding(monitor.gate(agent, cost(5)));
  const refusal = {
    code: 'BUDGET_EXCEEDED',
    term: 'budget',
    meter: 'usd_cents',
    depth: 1,
    set_by: parent.id,
  };
  expect((await monitor.gate(agent, cost(3))).body).toMatchObject(refusal);
  expect(await Promise.all([root, parent, agent].map(centsOf))).toEqual([
    { limit: 10, reserved: 5, spent: 0, available: 5 },
    { limit: 7, reserved: 5, spent: 0, available: 2 },
    { limit: null, reserved: 5, spent: 0, available: 2 },
  ]);
});

test('evidence below the reservation frees the rest, and a DCT refused meanwhile can then pass', async () => {
  const { monitor, root, agent } = await gatedLine(oracle.admin, budget(10));
  const permit = await succeeding(monitor.gate(agent, cost(8)));
  const next = { dct: await dctFor(agent, monitor), ...cost(7) };
  expect(verdictOf(await monitor.gate(agent, next))).toBe('BUDGET_EXCEEDED reserved');
  await succeeding(monitor.report(permit, cost(3)));
  expect(verdictOf(await monitor.gate(agent, next))).toBe('PERMITTED');
  expect(await centsOf(root)).toEqual({ limit: 10, reserved: 7, spent: 3, available: 0 });
});

test.each([
  ['above the reservation', cost(2)],
  ['of a cost that was never stated', {}],
])('evidence %s is charged in full, and stops further calls', async (_, stated) => {
  const { monitor, root, agent } = await gatedLine(oracle.admin, budget(10));
  await succeeding(monitor.report(await succeeding(monitor.gate(agent, stated)), cost(12)));
  expect(await centsOf(root)).toEqual({ limit: 10, reserved: 0, spent: 12, available: 0 });
  expect(verdictOf(await monitor.gate(agent))).toBe('BUDGET_EXCEEDED');
});

test('evidence with no cost settles at the reservation, or at nothing if the call never ran', async () => {
  const { monitor, root, agent } = await gatedLine(oracle.admin, budget(10));
  await succeeding(monitor.report(await succeeding(monitor.gate(agent, cost(4)))));
  await succeeding(
    monitor.report(await succeeding(monitor.gate(agent, cost(5))), { outcome: 'not_executed' }),
  );
  expect(await centsOf(root)).toMatchObject({ reserved: 0, spent: 4 });
});

test('a call settles once, even after a revocation and with reports racing', async () => {
  const { monitor, person, root, parent, agent } = await gatedLine(oracle.admin, budget(10));
  const permit = await succeeding(monitor.gate(agent, cost(5)));
  await succeeding(monitor.gate(agent, cost(5)));
  await succeeding(order(person, 'revoke', parent, { grace_seconds: 0 }));
  const reports = await Promise.all([1, 2, 3, 4].map(() => monitor.report(permit, cost(2))));
  expect(reports.map(({ status }) => status).toSorted()).toEqual([201, 409, 409, 409]);
  expect(await centsOf(root)).toMatchObject({ reserved: 5, spent: 2 });
});

test('spending survives an amendment, a reinstatement and a fresh child', async () => {
  const { monitor, person, agent } = await gatedLine(oracle.admin, undefined, undefined, budget(10));
  await succeeding(monitor.report(await succeeding(monitor.gate(agent, cost(6)))));
  await succeeding(agent.post('/v1/intents', { terms: budget(10) }));
  expect(verdictOf(await monitor.gate(agent, cost(5)))).toBe('BUDGET_EXCEEDED');

  await succeeding(order(person, 'revoke', agent));
  await succeeding(order(person, 'reinstate', agent));
  await succeeding(agent.post('/v1/intents'));
  expect(verdictOf(await monitor.gate(agent, cost(5)))).toBe('BUDGET_EXCEEDED');
  const child = await agent.spawn(undefined, { terms: budget(10) });
  expect((await monitor.gate(child, cost(5))).body).toMatchObject({
    code: 'BUDGET_EXCEEDED',
    set_by: agent.id,
  });
  expect(verdictOf(await monitor.gate(child, cost(4)))).toBe('PERMITTED');
});

test('with no evidence in time the outcome is unknown and the cost stands, until late evidence', async () => {
  const { monitor, root, parent, agent } = await gatedLine(oracle.admin, budget(10), undefined, {
    evidence: { within_seconds: 1 },
  });
  const read = ({ id }) => succeeding(monitor.get(`/v1/actions/${id}`));
  const permit = await succeeding(monitor.gate(agent, cost(6)));
  expect((await read(await succeeding(monitor.gate(parent)))).outcome).toBe('pending');
  await past(permit.evidence_due_at);
  expect(await read(permit)).toMatchObject({ outcome: 'unknown', reserved: { usd_cents: 6 }, spent: null });
  expect((await centsOf(root)).available).toBe(4);
  await succeeding(monitor.report(permit, cost(1)));
  expect(await read(permit)).toMatchObject({ outcome: 'success', shortfalls: ['within_seconds'] });
});

test('the largest costs do not overflow a meter', async () => {
  const { monitor, agent } = await gatedLine(oracle.admin);
  const most = cost(Number.MAX_SAFE_INTEGER);
  for (let call = 0; call < 2; call++)
    await succeeding(monitor.report(await succeeding(monitor.gate(agent, most))));
  expect((await centsOf(agent)).spent).toBe(Number.MAX_SAFE_INTEGER);
});

test('a budget past 2^53 is a 400 that names the field, and nothing is signed', async () => {
  const person = await register(oracle.admin);
  const body = JSON.stringify({ purpose: Q4_PURPOSE, scope: person.made.grants, terms: budget('HUGE') });
  const answer = await person.send('POST', '/v1/chains', body.replace('"HUGE"', '9007199254740993'));
  expect(answer).toMatchObject({ status: 400, body: { errors: [{ path: 'terms.budget.usd_cents' }] } });
  expect(await person.all('/v1/agents')).toEqual([]);
});

test("a stranger can read neither an agent's meters nor its actions", async () => {
  const { monitor, agent } = await gatedLine(oracle.admin);
  const { id } = await succeeding(monitor.gate(agent));
  const stranger = await register(oracle.admin);
  expect((await stranger.get(`/v1/agents/${agent.id}/budget`)).status).toBe(404);
  expect((await stranger.get(`/v1/actions/${id}`)).status).toBe(404);
  expect(await stranger.all(`/v1/actions?agent_id=${agent.id}`)).toEqual([]);
});

test('every meter adds up the tree, limited or not, and the upgrade from 0.1.0 counts the same', async () => {
  const { monitor, root, parent, agent } = await gatedLine(oracle.admin);
  await succeeding(monitor.report(await succeeding(monitor.gate(agent, cost(600))), cost(500)));
  await succeeding(monitor.report(await succeeding(monitor.gate(parent)), { cost: { tokens: 3 } }));
  await succeeding(monitor.gate(await root.spawn(), cost(20)));
  const unlimited = (reserved, spent) => ({ limit: null, reserved, spent, available: null });
  const expected = [
    { calls: unlimited(0, 3), usd_cents: unlimited(20, 500), tokens: unlimited(0, 3) },
    { calls: unlimited(0, 2), usd_cents: unlimited(0, 500), tokens: unlimited(0, 3) },
    { calls: unlimited(0, 1), usd_cents: unlimited(0, 500) },
  ];
  const meters = () => Promise.all([root, parent, agent].map((each) => metersOf(root, each)));
  expect(await meters()).toEqual(expected);
});

test('a refusal blames reservations only if the call would fit every limit without them', async () => {
  const { monitor, root, parent, agent } = await gatedLine(oracle.admin, budget(10), budget(6));
  await succeeding(monitor.report(await succeeding(monitor.gate(agent, cost(3)))));
  await succeeding(monitor.gate(root, cost(7)));
  expect((await monitor.gate(agent, cost(3))).body).toMatchObject({ reason: 'reserved', set_by: root.id });
  const { body } = await monitor.gate(agent, cost(4));
  expect([body.reason, body.set_by]).toEqual([undefined, parent.id]);
  expect(body.detail).toContain("ask that agent's parent to raise it");
});

test('a permit names the limited meter that its cost seems to misspell', async () => {
  const { monitor, agent } = await gatedLine(oracle.admin, budget(10));
  const unmeteredBy = async (cost) => (await succeeding(monitor.gate(agent, { cost }))).unmetered;
  expect(await unmeteredBy({ usd_cent: 50 })).toEqual(['usd_cents']);
  expect(await unmeteredBy({ tokens: 50 })).toBeUndefined();
});
