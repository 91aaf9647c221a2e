import { beforeAll, expect, test } from '@jest/globals';
import { succeeding } from '../support/client.ts';
import { describeOnEachQueue } from '../support/redis.ts';
import { line, order, Q4_GRANTS, Q4_PURPOSE } from '../support/trees.ts';
import { CRM, FINANCE, finished, LONG_GRACE, ORPHANED, propagated, recorded } from './support.ts';
import { setTrust, statuses, taskStates, tuplesOf } from './support.ts';

describeOnEachQueue((oracle) => {
  const change = (person, patch) => succeeding(oracle.admin.patch(`/v1/principals/${person.id}`, patch));
  beforeAll(() => succeeding(oracle.admin.patch('/v1/policy', LONG_GRACE)));

  test("cutting a principal's grants narrows each of its roots, for good", async () => {
    const { admin } = oracle;
    const { person, root, a } = await line(admin);
    const [second, fitting, bystanders] = [await person.open(), await root.spawn([CRM]), await line(admin)];
    const { cascade_ids } = await change(person, { grants: [CRM] });

    for (const agent of [root, second]) {
      expect(await agent.state()).toMatchObject({ status: 'active', intent: { scope: [CRM] } });
    }
    expect(await statuses(a, fitting, bystanders.a)).toEqual(['grace', 'active', 'active']);
    expect(await propagated(admin, { id: cascade_ids[0] })).toMatchObject({ affected: 3 });
    expect(await taskStates(admin, a)).toEqual(['ISSUED', 'RENEGOTIATING']);
    expect((await tuplesOf(admin, second, 'CONTRACT')).at(-1).tuple_data.terms.scope).toEqual([CRM]);

    expect((await change(person, { grants: Q4_GRANTS })).cascade_ids).toEqual([]);
    expect(await a.status()).toBe('grace');
    expect((await root.post('/v1/intents', { scope: [FINANCE] })).status).toBe(403);
    expect(await (await person.open()).check(FINANCE)).toEqual({ allowed: true });
  });

  test("cutting a principal's grants ends a root's held intent, as a narrowing does", async () => {
    const { admin } = oracle;
    const { person, root } = await line(admin);
    const held = await root.post('/v1/intents', { purpose: 'Draft the board slides', scope: [CRM] });
    expect(held.status).toBe(202);
    await change(person, { grants: [CRM] });
    expect((await admin.post(`/v1/intents/${held.body.id}/review`, { approve: true })).status).toBe(409);
  });

  test('disabling a principal revokes its roots, and enabling it brings none back', async () => {
    const { admin } = oracle;
    const { person, root, a } = await line(admin);
    await change(person, { disabled: true });
    expect(await statuses(root, a)).toEqual(['suspended', 'grace']);
    expect((await person.get('/v1/agents')).status).toBe(401);
    expect((await order(admin, 'reinstate', root)).status).toBe(409);
    await recorded(admin, root, 'ISSUED', 'CONTESTED_HALT');
    await recorded(admin, a, 'ISSUED', 'RENEGOTIATING');

    await change(person, { disabled: false });
    expect(await a.check(CRM)).toMatchObject(ORPHANED);
    expect((await order(person, 'reinstate', root)).status).toBe(403);
    await succeeding(order(admin, 'reinstate', root));
    await succeeding(root.post('/v1/intents'));
    expect(await statuses(root, a)).toEqual(['active', 'terminated']);
  });

  test('a lockdown suspends with no grace, and its keys stay void when the principal is enabled', async () => {
    const { admin } = oracle;
    const { person, root, a, c } = await line(admin);
    const lockDown = (more) =>
      succeeding(admin.post(`/v1/principals/${person.id}/lockdown`, { reason: 'Taken over.', ...more }));
    expect(await lockDown({ dry_run: true })).toMatchObject({ affected: 4 });
    expect(await c.check(CRM)).toEqual({ allowed: true });

    const cascade = await lockDown({});
    const agents = await admin.all(`/v1/agents?chain_id=${root.id}`);
    expect(agents.map(({ status }) => status)).toEqual(Array(4).fill('suspended'));
    expect(await finished(admin, cascade)).toMatchObject({ affected: 4 });
    for (const agent of [root, c]) {
      expect(await taskStates(admin, agent)).toEqual(['ISSUED', 'CONTESTED_HALT']);
    }

    await change(person, { disabled: false });
    expect((await person.post('/v1/chains', { purpose: Q4_PURPOSE, scope: [CRM] })).status).toBe(401);
    expect((await root.get('/v1/agents/me')).status).toBe(401);
    for (const agent of [root, a]) expect((await order(admin, 'reinstate', agent)).status).toBe(409);
    expect((await admin.post('/v1/check', { scope: [CRM], agent_id: c.id })).body).toMatchObject(ORPHANED);
  });

  test('falling into hibernation is a revocation, which a rise in trust does not undo', async () => {
    const { admin } = oracle;
    const { a, b } = await line(admin);
    expect(await setTrust(admin, a, { risk: 0.9 })).toMatchObject({
      status: 'suspended',
      trust: { e_trust: 4, tier: 'hibernation' },
    });
    expect(await b.state()).toMatchObject({ status: 'grace', ceiling: [] });
    expect((await order(admin, 'reinstate', a)).status).toBe(409);
    await recorded(admin, b, 'ISSUED', 'RENEGOTIATING');

    expect((await setTrust(admin, a, { risk: 0 })).status).toBe('suspended');
    await succeeding(order(admin, 'reinstate', a));
    await recorded(admin, b, 'ISSUED', 'RENEGOTIATING', 'CONTESTED_HALT');
  });

  test('a principal that falls into hibernation has every root revoked', async () => {
    const { person, root, a } = await line(oracle.admin);
    const second = await person.open();
    await change(person, { e_base: 9 });
    expect(await statuses(root, second, a)).toEqual(['suspended', 'suspended', 'grace']);
  });

  test('a lesser dip fails the children on check 3 only while it lasts', async () => {
    const { admin } = oracle;
    const { a, b } = await line(admin);
    await setTrust(admin, a, { risk: 0.5 });
    const distrusted = { code: 'DELEGATION_LEGITIMACY_FAILURE', reason: 'parent_tier_insufficient' };
    expect(await a.check(CRM)).toEqual({ allowed: true });
    expect(await b.check(CRM)).toMatchObject(distrusted);
    expect((await b.post('/v1/intents')).body).toMatchObject(distrusted);
    expect(await b.state()).toMatchObject({ status: 'active', effective_scope: [] });

    await setTrust(admin, a, { risk: 0 });
    expect(await b.check(CRM)).toEqual({ allowed: true });
    expect(await taskStates(admin, b)).toEqual(['ISSUED']);
  });

  test("children fail on stake only while the parent's bonds exceed its e_base", async () => {
    const { admin } = oracle;
    const parent = await (await line(admin)).root.spawn();
    const [large, small] = [
      await parent.spawn([CRM], { stake: 30 }),
      await parent.spawn([CRM], { stake: 10 }),
    ];
    expect(await large.check(CRM)).toEqual({ allowed: true });
    expect((await parent.post('/v1/agents', { scope: [CRM] })).body).toMatchObject({
      code: 'SPAWN_DENIED',
      reason: 'parent_stake_insufficient',
    });
    await setTrust(admin, parent, { e_base: 39.9999 });
    expect(await large.check(CRM)).toMatchObject({ reason: 'parent_stake_insufficient' });
    await succeeding(order(parent, 'terminate', small));
    expect(await large.check(CRM)).toEqual({ allowed: true });
  });
});
