import { expect, test } from '@jest/globals';
import { WebhookPayload } from '#protocol/wire';
import { succeeding } from '../support/client.ts';
import { useOracle } from '../support/deployment.ts';
import { rewriteBodies } from '../support/ledger.ts';
import { signer } from '../support/monitors.ts';
import { openFinding } from '../support/swarms.ts';
import { line, order, register } from '../support/trees.ts';
import { eventually } from '../support/waiting.ts';
import { agentsHeardOf, LOOPBACK, suspendTree, useReceivers } from './support.ts';

const oracle = useOracle(LOOPBACK);
const subscribe = useReceivers(oracle);

const heardOf = (receiver, type, data) =>
  eventually(() => {
    const payload = receiver.payloads.find((candidate) => candidate.type === type);
    expect(payload).toMatchObject({ zone: 'example.com', data });
    return payload;
  });

test('grace, suspension and held intents arrive signed, each with the id of its tuple, and nothing else does', async () => {
  await suspendTree(oracle.admin, 0);
  const receiver = await subscribe();
  const { person, root, b, c } = await line(oracle.admin);
  const held = await succeeding(c.post('/v1/intents', { purpose: 'A purpose for a reviewer to judge' }));
  const cascade = await succeeding(order(oracle.admin, 'revoke', b, { grace_seconds: 600 }));

  const place = { chain_id: root.id, principal_id: person.id };
  await heardOf(receiver, 'intent.held', { ...place, agent_id: c.id, intent_id: held.id });
  await heardOf(receiver, 'agent.suspended', { ...place, agent_id: b.id, cascade_id: cascade.id });
  await heardOf(receiver, 'agent.grace', { ...place, agent_id: c.id, grace_deadline: cascade.deadline });
  await receiver.logShows('delivered', 'delivered', 'delivered');

  const ledger = await oracle.admin.all('/v1/ledger');
  for (const [place, payload] of receiver.payloads.entries()) {
    const { id, time } = ledger[payload.data.ledger_index].tuple;
    expect([receiver.requests[place].headers['webhook-id'], payload.timestamp]).toEqual([id, time]);
    expect(WebhookPayload.parse(payload)).toEqual(payload);
  }
});

test('a tampered chain, a rejected tuple and a compromised key are security events', async () => {
  const receiver = await subscribe({ events: ['security.*'] });
  const { root, a, b } = await line(oracle.admin);
  const [monitor, other] = [await signer(oracle.admin, ['monitor']), await signer(oracle.admin, ['monitor'])];
  const permit = await succeeding(monitor.gate(a));
  expect((await other.report(permit)).status).toBe(403);
  await heardOf(receiver, 'security.tuple_rejected', { agent_id: a.id, code: expect.any(String) });

  await oracle.tamper(`update chain_entries set entry = '' where agent_id = '${a.id}'`);
  expect((await b.post('/v1/intents')).status).toBe(403);
  await heardOf(receiver, 'security.chain_integrity_failure', { agent_id: b.id, chain_id: root.id });

  const { kid } = (await succeeding(oracle.admin.get('/v1/keys'))).items.find(
    (key) => key.purpose === 'proof',
  );
  await succeeding(oracle.admin.post(`/v1/keys/${kid}/compromise`, { reason: 'A test says so.' }));
  await heardOf(receiver, 'security.key_compromised', { kid, key_purpose: 'proof', principal_id: null });
});

test('a finding is a security event', async () => {
  const receiver = await subscribe();
  const { id } = await openFinding(oracle.admin);
  expect((await heardOf(receiver, 'security.swarm_detected', {})).data.finding_id).toBe(id);
});

test('no purpose, scope, name or reason leaves, before a tree is sealed or after', async () => {
  const receiver = await subscribe({ events: ['agent.*', 'intent.*', 'chain.*', 'cascade.*', 'spawn.*'] });
  const person = await register(oracle.admin, { principal: 'user:hush', grants: ['READ:crm:hush'] });
  const root = await person.open({ purpose: 'A purpose that is hush' });
  const parent = await root.spawn(undefined, { name: 'hush' });
  const child = await parent.spawn();
  await parent.post('/v1/agents', { scope: ['WRITE:crm:hush'] });
  await child.post('/v1/intents', { purpose: 'Another purpose that is hush' });
  await succeeding(order(person, 'narrow', parent, { scope: ['READ:crm:hush:q4'], reason: 'hush' }));
  await heardOf(receiver, 'agent.grace', { agent_id: child.id });
  await succeeding(order(oracle.admin, 'seal', parent, { reason: 'hush' }));
  await heardOf(receiver, 'agent.suspended', { agent_id: child.id });
  await succeeding(oracle.admin.post(`${receiver.path}/redeliver`, { since: receiver.made.created_at }));
  await eventually(() =>
    expect(receiver.payloads.filter(({ type }) => type === 'agent.grace')).toHaveLength(2),
  );

  expect(JSON.stringify([receiver.requests, await receiver.deliveries()])).not.toContain('hush');
});

test('a disabled webhook gets nothing, and catches up once it is enabled', async () => {
  const [paused, witness] = [await subscribe({ disabled: true }), await subscribe()];
  const { ids } = await suspendTree(oracle.admin, 2);
  await witness.heard(3);
  expect(paused.connections).toBe(0);
  await succeeding(oracle.admin.patch(paused.path, { disabled: false }));
  await eventually(() => expect(agentsHeardOf(paused)).toEqual(ids));
});

test('what waits for delivery is dropped when its tree is erased', async () => {
  const receiver = await subscribe();
  receiver.answerWith(410);
  const { ids } = await suspendTree(oracle.admin, 0);
  await eventually(async () => expect((await receiver.deliveries())[0].attempts).toHaveLength(1));
  await rewriteBodies(oracle, `chain_id = '${ids[0]}'`, () => null);
  await oracle.tamper(`update ledger set notice = null where chain_id = '${ids[0]}'`);
  await succeeding(oracle.admin.patch(receiver.path, { disabled: false }));
  await receiver.logShows();
  expect(receiver.requests).toHaveLength(1);
});
