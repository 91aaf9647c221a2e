// What the gate remembers of calls.
import { randomUUID } from 'node:crypto';
import { expect } from '@jest/globals';
import { evidenceFor, keyedHash, sha256Hex } from '#protocol/wire';
import { finished, NO_GRACE } from '../../cascades/support.ts';
import { jwksOf } from '../../federation/support.ts';
import { callsThrough, KEEP_PRIVATE, marksOf, POLICY, QUARANTINE, said } from '../../marks/support.ts';
import { receiptOf, verify } from '../../receipts/support.ts';
import { recorded } from '../../support/answers.ts';
import { succeeding } from '../../support/client.ts';
import { dctFor, metersOf, verdictOf } from '../../support/gates.ts';
import { QUERY } from '../../support/monitors.ts';
import { order, register } from '../../support/trees.ts';
import { again, noted, type Kept } from './kept.ts';

const cents = (usd_cents: number) => ({ cost: { usd_cents } });

export const marks: Kept = {
  async store({ admin, monitor }) {
    const person = await register(admin);
    const [root, clean] = [
      await person.open({ terms: KEEP_PRIVATE }),
      await person.open({ terms: KEEP_PRIVATE }),
    ];
    const permit = await callsThrough(monitor).read(await root.spawn(), ['private'], { with_hash_key: true });
    const output = sha256Hex('The salaries of the whole company');
    await succeeding(monitor.report(permit, { output_hashes: [keyedHash(permit.hash_key, output)] }));
    return { root: noted(root), clean: noted(clean), output, action: permit.id, hashKey: permit.hash_key };
  },
  async check({ admin, monitor }, { output, action, hashKey, ...stored }) {
    const [root, clean] = again(admin, stored.root, stored.clean);
    const { send } = callsThrough(monitor);
    const refusal = { code: 'CONDITION_NOT_MET', marked_by: { private: action } };
    expect((await send(root)).body).toMatchObject(refusal);
    expect((await send(clean, { input_hashes: [output] })).body).toMatchObject(refusal);
    expect((await send(clean, { with_hash_key: true })).body).toMatchObject({
      decision: 'PERMITTED',
      hash_key: hashKey,
    });
  },
};

export const quarantine: Kept = {
  async store({ admin, monitor }) {
    const root = await (await register(admin)).open({ terms: POLICY });
    const reader = await root.spawn(undefined, QUARANTINE);
    await callsThrough(monitor).read(reader, ['untrusted', 'private']);
    return { root: noted(root), reader: noted(reader) };
  },
  async check({ admin, monitor }, stored) {
    const [root, reader] = again(admin, stored.root, stored.reader);
    const { read, send } = callsThrough(monitor);
    await read(reader, ['later']);
    expect([await said(send(reader)), await said(send(root))]).toEqual(['APPROVAL_REQUIRED', 'PERMITTED']);
    expect(await marksOf(root)).toEqual([]);
    // A parent that may be hijacked also gets what was gained in the quarantine before.
    await read(root, ['untrusted']);
    expect(await said(send(root))).toBe('APPROVAL_REQUIRED');
  },
};

export const salts: Kept = {
  async store({ admin, monitor }) {
    const agent = await (await register(admin)).open();
    const { id, arguments_salt, result_salt } = await succeeding(monitor.gate(agent));
    const request = { id: randomUUID(), ttl_seconds: 3600 };
    const dct = await dctFor(agent, monitor, request);
    return { agent: noted(agent), action: id, given: { arguments_salt, result_salt }, request, dct };
  },
  async check({ admin, monitor }, { action, given, request, dct, ...stored }) {
    const [agent] = again(admin, stored.agent);
    expect(await succeeding(agent.get(`/v1/actions/${action}/salts`))).toMatchObject(given);
    const [receipt, keys] = [await receiptOf(admin, 'action', action), await jwksOf(admin)];
    const verdictOn = async (claimed: object) =>
      (await verify(receipt, keys, { arguments: JSON.stringify(claimed), salt: given.arguments_salt }))
        .verdict;
    expect([await verdictOn(QUERY.arguments), await verdictOn({ region: 'apac' })]).toEqual([
      'valid',
      'invalid',
    ]);
    expect(await dctFor(agent, monitor, request)).toEqual(dct);
    expect(verdictOf(await monitor.gate(agent, { dct }))).toBe('PERMITTED');
  },
};

export const observedCalls: Kept = {
  async store({ admin, monitor }) {
    const agent = await (await register(admin)).open({ terms: { budget: { usd_cents: 10 } } });
    const observe = (request) => succeeding(monitor.gate(agent, { observe: true, ...request }));
    await succeeding(monitor.report(await observe({ scope: ['READ:payroll'], ...cents(3) }), cents(2)));
    const open = await observe(cents(20));
    const observation = {
      proof: await monitor.proofOf(agent),
      ...QUERY,
      barrier_phase: 'POST_EXECUTION_CHECK',
    };
    await succeeding(monitor.post('/v1/observations', observation));
    return { agent: noted(agent), open };
  },
  async check({ admin, monitor, time }, { open, ...stored }) {
    const [agent] = again(admin, stored.agent);
    const observed = await admin.all(`/v1/actions?agent_id=${agent.id}&decision=OBSERVED`);
    expect(observed.map(({ would_refuse }) => would_refuse.code)).toEqual([
      'SCOPE_CONTAINMENT_FAILURE',
      'BUDGET_EXCEEDED',
      'BUDGET_EXCEEDED',
    ]);
    const seen = {
      outcome: 'success',
      boundary: 'proxy',
      finished_at: time,
      result_hash: null,
      ...cents(5),
    } as const;
    await succeeding(monitor.post('/v1/tuples', await monitor.sign(evidenceFor(open, seen), { time })));
    expect((await metersOf(admin, agent)).usd_cents).toMatchObject({ reserved: 0, spent: 7 });
  },
};

export const adminTerms: Kept = {
  async store({ admin, monitor }) {
    const terms = { tools: [QUERY.tool], budget: { usd_cents: 50 } };
    const person = await register(admin, { terms, budget_period: 'month' });
    const agent = await person.open();
    await succeeding(monitor.report(await succeeding(monitor.gate(agent, cents(25))), cents(20)));
    await succeeding(monitor.gate(agent, cents(10)));
    return { person: noted(person), scope: QUERY.scope };
  },
  async check({ admin, monitor }, { scope, ...stored }) {
    const agent = await again(admin, stored.person)[0].open({ scope });
    for (const [request, code] of [
      [{ tool: 'mail.send' }, 'TOOL_NOT_PERMITTED'],
      [cents(21), 'BUDGET_EXCEEDED'],
    ])
      expect((await monitor.gate(agent, request)).body).toMatchObject({ code, set_by_admin: true });
    expect(verdictOf(await monitor.gate(agent, cents(20)))).toBe('PERMITTED');
  },
};

export const raisedBudget: Kept = {
  async store({ admin, monitor }) {
    const person = await register(admin);
    const root = await person.open({ terms: { budget: { usd_cents: 10 } } });
    const child = await root.spawn();
    await succeeding(monitor.report(await succeeding(monitor.gate(child, cents(10)))));
    const raise = { budget: { usd_cents: 30 }, reason: 'The work is larger than planned.' };
    await succeeding(person.post(`/v1/agents/${root.id}/budget`, raise));
    return { child: noted(child) };
  },
  async check({ admin, monitor }, stored) {
    const [child] = again(admin, stored.child);
    expect(verdictOf(await monitor.gate(child, cents(21)))).toBe('BUDGET_EXCEEDED');
    expect(verdictOf(await monitor.gate(child, cents(20)))).toBe('PERMITTED');
  },
};

export const heldCall: Kept = {
  async store({ admin, monitor }) {
    const [person, approver] = [await register(admin), await register(admin)];
    const call_approvals = { required: 1, approvers: [approver.made.principal], when: 'args.amount > 50' };
    const agent = await (await person.open()).spawn(undefined, { terms: { call_approvals } });
    const call = { arguments: { amount: 75, to: 'Zoë' } };
    const { approval_id } = (await monitor.gate(agent, call)).body;
    return { agent: noted(agent), approver: noted(approver), call, approval_id };
  },
  async check({ admin, monitor }, { call, approval_id, ...stored }) {
    const [agent, approver] = again(admin, stored.agent, stored.approver);
    expect(verdictOf(await monitor.gate(agent, { arguments: { amount: 50 } }))).toBe('PERMITTED');
    expect((await monitor.gate(agent, call)).body).toMatchObject({ code: 'APPROVAL_REQUIRED', approval_id });
    expect(await approver.all('/v1/approvals?status=pending')).toMatchObject([{ id: approval_id, ...call }]);
    await succeeding(approver.post(`/v1/approvals/${approval_id}`, { approve: true }));
    expect(verdictOf(await monitor.gate(agent, call))).toBe('PERMITTED');
    expect(verdictOf(await monitor.gate(agent, call))).toBe('APPROVAL_REQUIRED');
  },
};

export const countedRefusals: Kept = {
  async store({ admin, monitor }) {
    const root = await (await register(admin)).open();
    const agent = await root.spawn();
    const { monitor_token } = await succeeding(agent.post('/v1/monitor-tokens', { audience: monitor.uri }));
    await finished(admin, await succeeding(order(root, 'revoke', agent, NO_GRACE)));
    const call = { ...QUERY, monitor_token };
    for (let sent = 0; sent < 21; sent++) await monitor.post('/v1/gate', call);
    expect(await recorded(admin, `agent_id=${agent.id}`, 'refusals.counted')).toHaveLength(1);
    return { call };
  },
  async check({ monitor }, { call }) {
    const { status, body } = await monitor.post('/v1/gate', call);
    expect([status, body.action_id]).toEqual([403, undefined]);
  },
};
