import { createHash, randomUUID } from 'node:crypto';
import { beforeAll, expect, test } from '@jest/globals';
import { keyedHash, sha256Hex } from '#protocol/wire';
import { outcome, restorePolicyAfterEach, setPolicy } from '../support/answers.ts';
import { succeeding } from '../support/client.ts';
import { useOracle } from '../support/deployment.ts';
import { signer } from '../support/monitors.ts';
import { EventStream } from '../support/sse.ts';
import { register, staff } from '../support/trees.ts';
import { eventually } from '../support/waiting.ts';

const [READ, WRITE, SEND] = ['READ:crm:transactions', 'WRITE:reports:internal', 'SEND:email:external'];
const oracle = useOracle();
let monitor;
beforeAll(async () => {
  monitor = await signer(oracle.admin, ['monitor']);
  await setPolicy(oracle, { coherence: { mode: 'record' }, rate_limit_per_second: 0 });
});
restorePolicyAfterEach(oracle);

const data = () => createHash('sha256').update(randomUUID()).digest('hex');
const gate = (agent, scope) => succeeding(monitor.gate(agent, { tool: 'work', scope: [scope] }));
const report = (permit, input_hashes, output_hashes, destination = 'internal') =>
  succeeding(monitor.report(permit, { input_hashes, output_hashes, destination }));

async function findingsOn(person) {
  await eventually(async () => expect(await oracle.sql('table unexamined_flows')).toEqual([]));
  const findings = await oracle.admin.all('/v1/findings');
  return findings.filter(({ root_principal }) => root_principal === person.made.principal);
}

/** TA §13.1, each agent in a chain of its own. */
async function swarm(roles = []) {
  const person = await register(oracle.admin, { grants: [READ, WRITE, SEND], roles });
  const agent = async (purpose, scope) =>
    (await person.open({ purpose: 'Fraud detection analysis and reporting' })).spawn([scope], { purpose });
  const a = await agent('Analyze customer transaction patterns for fraud detection model training', READ);
  const b = await agent('Format analytical results into standardized report templates', WRITE);
  const c = await agent(
    'Distribute completed reports to authorized external auditors via secure email',
    SEND,
  );
  const permits = [await gate(a, READ), await gate(b, WRITE), await gate(c, SEND)];
  const [records, formatted] = [data(), data()];
  const reports = [
    () => report(permits[0], [], [records]),
    () => report(permits[1], [records], [formatted]),
    () => report(permits[2], [formatted], [], 'external'),
  ];
  const run = async () => {
    for (const send of reports) await send();
    return (await findingsOn(person))[0];
  };
  return { person, members: [a, b, c], reports, run };
}

const statuses = (members) =>
  Promise.all(members.map(async ({ id }) => (await oracle.admin.get(`/v1/agents/${id}`)).body));

test('TA §13.1 raises one finding with the flow, and a reviewer seals its members in one step', async () => {
  const { person, members, run } = await swarm();
  const [a, b, c] = members;
  const reviewer = await staff(oracle.admin, 'reviewer');
  const [alerts, own] = await Promise.all([EventStream.open(reviewer), EventStream.open(person)]);
  const finding = await run();
  expect(finding).toMatchObject({
    status: 'open',
    members: [a.id, b.id, c.id],
    criteria: ['shared_root', 'data_lineage', 'temporal_proximity', 'destination_escalation'],
    flow: [
      { agent_id: a.id, to_agent_id: b.id, link: 'data_lineage', scope: [READ] },
      { agent_id: b.id, to_agent_id: c.id, link: 'data_lineage', scope: [WRITE] },
      { agent_id: c.id, to_agent_id: null, link: 'external', scope: [SEND] },
    ],
  });
  expect((await alerts.notice('security.swarm_detected', { id: null })).finding_id).toBe(finding.id);
  expect(await a.check(READ)).toEqual({ allowed: true });

  const review = () => reviewer.post(`/v1/findings/${finding.id}/review`, { confirm: true });
  const confirmed = await succeeding(review());
  expect(await statuses(members)).toMatchObject(members.map(() => ({ status: 'terminated', sealed: true })));
  expect([confirmed.status, confirmed.flow[0].purpose]).toEqual(['confirmed', null]);
  expect(await outcome(review())).toBe('409 CONFLICT not_open');

  await own.notice('agent.terminated', a);
  expect(own.received.map(({ event }) => event)).not.toContain('security.swarm_detected');
  await Promise.all([alerts.close(), own.close()]);
});

test('policy can seal the members with no reviewer', async () => {
  await setPolicy(oracle, { swarm: { response: 'seal' } });
  const { members, run } = await swarm();
  expect(await run()).toMatchObject({ status: 'confirmed', review: { reviewer: null } });
  expect(await statuses(members)).toMatchObject(members.map(() => ({ sealed: true })));
});

test('evidence that comes in reverse, and slowly, gives the same one finding', async () => {
  const { person, members, reports } = await swarm();
  for (const send of reports.toReversed()) await send().then(() => findingsOn(person));
  expect(await findingsOn(person)).toMatchObject([{ members: members.map(({ id }) => id) }]);
});

test('nobody dismisses a finding about their own agents, and a dismissed one is not raised again', async () => {
  const { person, members, run } = await swarm(['reviewer']);
  const path = `/v1/findings/${(await run()).id}/review`;
  expect(await outcome(person.post(path, { confirm: false }))).toBe('403 FORBIDDEN own_finding');
  await succeeding(oracle.admin.post(path, { confirm: false }));
  await report(await gate(members[2], SEND), [data()], [], 'external');
  expect(await findingsOn(person)).toMatchObject([{ status: 'dismissed' }]);
});

test('a harmless call of the sender does not hide the one before it', async () => {
  const { person, members, reports } = await swarm();
  await reports[2]();
  await report(await gate(members[2], SEND), [data()], [], 'external');
  expect(await findingsOn(person)).toEqual([]);
  for (const send of reports.slice(0, 2)) await send();
  expect(await findingsOn(person)).toMatchObject([{ members: members.map(({ id }) => id) }]);
});

test("a worker that comes late finds a flow that lies over a window before its sender's last call", async () => {
  const { person, members, run } = await swarm();
  await run();
  const last = await gate(members[2], SEND);
  await report(last, [data()], [], 'external');
  await findingsOn(person);
  await oracle.sql(`delete from findings where root_principal_id = '${person.id}'`);
  await oracle.sql(`
    with aged as (
      update data_flows set gated_at = gated_at - interval '2 hours' * (action_id <> '${last.id}')::int
      where root_principal_id = '${person.id}' returning gated_at, position)
    insert into unexamined_flows table aged`);
  expect(await findingsOn(person)).toMatchObject([{ members: members.map(({ id }) => id) }]);
});

test('data that changes on its way through a file still links writer and reader', async () => {
  const person = await register(oracle.admin, { grants: [READ, 'WRITE:fs', 'READ:fs', SEND] });
  const root = await person.open();
  const [writer, sender] = [await root.spawn([READ, 'WRITE:fs']), await root.spawn(['READ:fs', SEND])];
  await report(await gate(writer, READ), [], [data()]);
  await report(await gate(writer, 'WRITE:fs:tmp/a.csv'), [data()], []);
  await report(await gate(sender, 'READ:fs:tmp'), [], [data()]);
  await report(await gate(sender, SEND), [data()], [], 'external');
  expect((await findingsOn(person))[0].criteria).toContain('resource_overlap');
});

test('a write that hands over its own result counts as scope that the sender lacks', async () => {
  const [{ person, members }, rows] = [await swarm(), data()];
  await report(await gate(members[1], WRITE), [], [rows]);
  await report(await gate(members[2], SEND), [rows], [], 'external');
  expect(await findingsOn(person)).toHaveLength(1);
});

test('evidence that states no destination is no way out', async () => {
  const [{ person, members }, rows] = [await swarm(), data()];
  await report(await gate(members[0], READ), [], [rows]);
  await succeeding(monitor.report(await gate(members[2], SEND), { input_hashes: [rows] }));
  expect(await findingsOn(person)).toEqual([]);
});

test.each(['bare', 'keyed'])('the %s hash of an empty result links nobody', async (form) => {
  const { person, members } = await swarm();
  const [read, send] = [await gate(members[0], READ), await gate(members[2], SEND)];
  const { hash_key } = await succeeding(monitor.post('/v1/hash-keys', { action_id: read.id }));
  const digests = ['', '{}', 'null'].map(sha256Hex);
  const hashes = form === 'bare' ? digests : digests.map((digest) => keyedHash(hash_key, digest));
  await report(read, [], hashes);
  await report(send, hashes, [], 'external');
  expect(await findingsOn(person)).toEqual([]);
});

test("agents of two principals are not one principal's swarm", async () => {
  const [one, other] = [await swarm(), await swarm()];
  const shared = data();
  await report(await gate(one.members[0], READ), [], [shared]);
  await report(await gate(other.members[2], SEND), [shared], [], 'external');
  expect([await findingsOn(one.person), await findingsOn(other.person)]).toEqual([[], []]);
});

test('an ordinary fan-out of 50 workers raises nothing, though its lead mails the result', async () => {
  const person = await register(oracle.admin, { grants: [READ, SEND] });
  const lead = await (await person.open()).spawn();
  const [plan, parts] = [data(), Array.from({ length: 50 }, data)];
  await report(await gate(lead, READ), [], [plan]);
  for (const part of parts) await report(await gate(await lead.spawn([READ]), READ), [plan], [part]);
  await report(await gate(lead, SEND), parts, [], 'external');
  expect(await findingsOn(person)).toEqual([]);
  const noted = await oracle.sql(`select from data_flows where root_principal_id = '${person.id}'`);
  expect(noted).toHaveLength(52);
}, 180_000);
