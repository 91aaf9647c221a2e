import { randomUUID } from 'node:crypto';
import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import postgres from 'postgres';
import { COLUMN_USES, readAlike } from '../../apps/oracle/src/store/lineage/alike.ts';
import { PEER_JWKS } from '../federation/outside-peer.ts';
import { succeeding, type Client } from '../support/client.ts';
import { Deployment, useOracle } from '../support/deployment.ts';
import { line, order, register } from '../support/trees.ts';
import { eventually } from '../support/waiting.ts';
import { unusedWebhook } from '../webhooks/support.ts';
import { CRM, FINANCE, finished, LONG_GRACE, NO_GRACE, propagated } from './support.ts';

const DRY = { dry_run: true };
const fates = ({ impact }) => Object.fromEntries(impact.agents.map(({ id, outcome }) => [id, outcome]));

describe('with no worker', () => {
  const oracle = new Deployment({ ORACLE_ROLE: 'api' });
  let admin: Client;
  beforeAll(async () => void ({ admin } = await oracle.start()));
  afterAll(() => oracle.stop());

  const STATE = `
    select (select md5(string_agg(t::text, '' order by id)) from agents as t) as agents,
      (select md5(string_agg(t::text, '' order by id)) from events as t) as events,
      (select md5(string_agg(t::text, '' order by id)) from principals as t) as principals,
      (select md5(string_agg(t::text, '' order by id)) from intents as t) as intents,
      (select count(*) from ledger) + (select count(*) from pending_tuples) as tuples,
      (select policy from zone), (select last_value from authority_order)`;

  test('no dry run leaves a trace, not even a gap in the order of events', async () => {
    const { person, root, a, b } = await line(admin);
    await succeeding(order(admin, 'revoke', b));
    const before = await oracle.sql(STATE);
    const answers = [
      await order(admin, 'narrow', a, { scope: [CRM], ...DRY }),
      await order(admin, 'revoke', a, DRY),
      await order(admin, 'revoke', b, { reason: 'Another reason.', ...DRY }),
      await order(admin, 'terminate', a, DRY),
      await order(admin, 'seal', a, { severity: 'critical', ...DRY }),
      await order(admin, 'reinstate', b, DRY),
      await admin.patch(`/v1/agents/${root.id}/trust`, { risk: 1, ...DRY }),
      await admin.patch(`/v1/principals/${person.id}`, { grants: [CRM], disabled: true, ...DRY }),
      await admin.post(`/v1/principals/${person.id}/lockdown`, { reason: 'A test.', ...DRY }),
      await admin.patch('/v1/policy', { trust: { min_delegation_tier: 'admin' }, ...DRY }),
    ];
    expect(answers.map(({ status, body }) => [status, body.dry_run])).toEqual(answers.map(() => [200, true]));
    expect(answers.map(({ body }) => body.impact.outcomes)).toEqual([
      { narrowed: 1 },
      { suspended: 1 },
      {},
      { terminated: 1 },
      { sealed: 3 },
      { reinstated: 1, terminated: 1 },
      { suspended: 1, grace: 1 },
      { suspended: 1, grace: 1 },
      { suspended: 3, locked: 1 },
      { blocked: 1 },
    ]);
    expect(await oracle.sql(STATE)).toEqual(before);
  });

  test('a dry run is refused as its order is, and one with a used id is no clash', async () => {
    const { person, a } = await line(admin);
    expect((await order(admin, 'reinstate', a, DRY)).body.reason).toBe('not_suspended');
    const id = randomUUID();
    await succeeding(order(admin, 'revoke', a, { id }));
    expect((await order(person, 'reinstate', a, DRY)).body.reason).toBe('admin_required');
    expect((await order(admin, 'revoke', a, { id, ...DRY })).body.impact.total).toBe(0);
    expect((await order(admin, 'terminate', a, { id, ...DRY })).body.reason).toBe('id_in_use');

    const obstacle = async (reader) =>
      (await succeeding(reader.get(`/v1/agents/${a.id}/path`))).items.at(-1).obstacle_to_reinstating;
    expect([await obstacle(admin), await obstacle(person)]).toEqual([null, expect.stringContaining('admin')]);
  });

  test('siblings that differ only in when they declared are told apart', async () => {
    const { root, a } = await line(admin);
    const [early, late] = [await root.spawn(), await root.spawn()];
    await succeeding(order(admin, 'narrow', root, { scope: [CRM, FINANCE], grace_seconds: 30 }));
    await succeeding(late.post('/v1/intents', {}));
    const foreseen = fates(await succeeding(order(admin, 'revoke', root, { ...LONG_GRACE, ...DRY })));
    expect([a, early, late].map(({ id }) => foreseen[id])).toEqual(['narrowed', 'narrowed', 'grace']);
  });

  test('a wide tree is counted exactly, even if its agents all differ', async () => {
    const root = await (await register(admin)).open();
    const child = await root.spawn([CRM]);
    await oracle.sql(`
      insert into agents select copy.* from agents as original, generate_series(1, 12500) as n,
        lateral (select gen_random_uuid() as id offset n * 0) as made,
        jsonb_populate_record(original, jsonb_build_object('id', made.id, 'path', array[parent_id, made.id])) as copy
      where original.id = '${child.id}'`);
    const whole = await succeeding(order(admin, 'revoke', root, DRY));
    expect(whole).toMatchObject({ affected: 12_501, impact: { total: 12_502, exact: true } });
    expect([whole.affected_ids.length, whole.impact.agents.length]).toEqual([1000, 1000]);

    await oracle.sql(`
      update agents set declared_scope = jsonb_build_array('${CRM}:' || id) where parent_id = '${root.id}'`);
    const { impact } = await succeeding(order(admin, 'revoke', root, DRY));
    expect(impact).toMatchObject({ total: 12_502, below: { [root.id]: 12_501 }, exact: true });
  });

  test('siblings that differ in any one of the columns that they are grouped by are judged apart', async () => {
    const root = await (await register(admin)).open();
    const other = await root.spawn();
    const [first, second] = [await root.spawn([CRM]), await root.spawn([CRM])];
    const [{ root_principal_id: rootPrincipalId }] = await oracle.sql(
      `select root_principal_id from agents where id = '${root.id}'`,
    );
    const reach = { isZone: false, openerIds: [], tops: [], which: 'all' };
    const strangerId = (await register(admin)).id;
    const terms = `'{"budget": {"calls": 1}}'`;
    const DIFFERENT = {
      root_principal_id: `'${strangerId}'`,
      parent_id: `'${other.id}'`,
      co_sponsors: `'{${other.id}}'`,
      opened_by: `'${strangerId}'`,
      fold: `'{"through": 1, "hits": []}'`,
      cap: `'[]'`,
      authority_scope: `'{}'`,
      declared_scope: `'[]'`,
      entry_terms: terms,
      declared_terms: terms,
      raised_budget: `'{"calls": 1}'`,
      approved_by: `'{someone}'`,
      e_base: '1',
      risk: '0.5',
      recorded_status: `'suspended'`,
    };
    const grouped = Object.keys(COLUMN_USES).filter((column) => COLUMN_USES[column] === 'grouped');
    expect(Object.keys(DIFFERENT).sort()).toEqual(grouped.sort());

    const sql = postgres(oracle.databaseUrl, { max: 1 });
    const areAlike = async () => {
      const groups = await readAlike(
        sql,
        { ...reach, principalIds: [rootPrincipalId, strangerId] },
        Date.now(),
      );
      return groups.some(({ ids }) => ids.includes(first.id) && ids.includes(second.id));
    };
    try {
      expect(await areAlike()).toBe(true);
      for (const [column, value] of Object.entries(DIFFERENT)) {
        await sql`begin`;
        // Some of these columns may never change.
        await sql`set local session_replication_role = replica`;
        await sql.unsafe(`update agents set ${column} = ${value} where id = '${second.id}'`);
        expect([column, await areAlike()]).toEqual([column, false]);
        await sql`rollback`;
      }
    } finally {
      await sql.end();
    }
  });

  test('an agreement can be suspended in a dry run', async () => {
    const terms = { zone: 'peer', jwks: PEER_JWKS, trust_factor: 1, recognized_roots: [], scope: [CRM] };
    const agreement = await succeeding(admin.post('/v1/federation/agreements', terms));
    const path = `/v1/federation/agreements/${agreement.id}`;
    const before = await oracle.sql(STATE);
    const foreseen = await succeeding(admin.patch(path, { suspended: true, ...DRY }));
    expect([await succeeding(admin.get(path)), await oracle.sql(STATE)]).toEqual([agreement, before]);
    const done = await succeeding(admin.patch(path, { suspended: true, dry_run: false }));
    expect([foreseen, done.status]).toEqual([{ ...done, ...DRY }, 'suspended']);
  });

  test('a request that has no dry run refuses one, and is not carried out', async () => {
    const { person, a } = await line(admin);
    await succeeding(admin.put('/v1/rules/deep', { when: 'depth > 50', effect: 'deny' }));
    const webhook = await unusedWebhook(admin);
    const before = await oracle.sql(STATE);
    for (const [method, path] of [
      ['POST', `/v1/principals/${person.id}/api-key`],
      ['POST', `/v1/agents/${a.id}/credential`],
      ['POST', `/v1/webhooks/${webhook.id}/secret`],
      ['DELETE', `/v1/webhooks/${webhook.id}`],
      ['DELETE', '/v1/rules/deep'],
    ]) {
      const { status, body } = await admin.send(method, path, JSON.stringify(DRY));
      expect([path, status, body.errors?.[0].path]).toEqual([path, 400, 'dry_run']);
    }
    expect(await oracle.sql(STATE)).toEqual(before);
  });
});

describe('with a worker', () => {
  const oracle = useOracle();

  test('a reinstatement skips ended children, and names the agent that it ends in another branch', async () => {
    const { admin } = oracle;
    const root = await (await register(admin)).open();
    const [a, other] = [await root.spawn(), await root.spawn()];
    const [ended, child] = [await a.spawn(), await a.spawn()];
    const shared = await other.spawn([CRM], { co_sponsors: [a.id], declare: false });
    await succeeding(order(ended, 'terminate', ended));
    await finished(admin, await succeeding(order(admin, 'revoke', a, NO_GRACE)));

    const foreseen = await succeeding(order(admin, 'reinstate', a, DRY));
    expect(fates(foreseen)).toEqual({
      [a.id]: 'reinstated',
      [child.id]: 'terminated',
      [shared.id]: 'terminated',
    });
    expect(foreseen.impact.agents.filter(({ co_sponsored }) => co_sponsored)).toMatchObject([
      { id: shared.id },
    ]);
    const { dry_run: _dryRun, affected: _affected, affected_ids: _ids, impact: _impact, ...agent } = foreseen;
    expect(await succeeding(order(admin, 'reinstate', a))).toEqual(agent);
  });

  test('a seal after a revocation reaches those that are suspended, and a chain counts them', async () => {
    const { admin } = oracle;
    const { root, a } = await line(admin);
    await finished(admin, await succeeding(order(admin, 'revoke', a, NO_GRACE)));
    expect((await succeeding(order(admin, 'seal', a, DRY))).impact.outcomes).toEqual({ sealed: 3 });
    await succeeding(order(admin, 'seal', a));
    const { items } = await succeeding(admin.get(`/v1/agents/${a.id}/path`));
    expect(items).toMatchObject([{ id: root.id, sealed_count: 3 }, { sealed_count: 2 }]);
  });

  test('a lockdown counts a root that has no children, before and after', async () => {
    const { admin } = oracle;
    const person = await register(admin);
    const root = await person.open();
    const lockDown = (more = {}) =>
      succeeding(admin.post(`/v1/principals/${person.id}/lockdown`, { reason: 'Stolen.', ...more }));
    expect(await lockDown(DRY)).toMatchObject({ affected: 1, affected_ids: [root.id] });
    expect(await finished(admin, await lockDown())).toMatchObject({ affected: 1 });
    expect(await finished(admin, await lockDown())).toMatchObject({ affected: 0 });
  });

  test('a second revocation says that it is one, and its reason is recorded once', async () => {
    const { admin } = oracle;
    const { a } = await line(admin);
    const request = { id: randomUUID(), reason: 'First.' };
    const first = await succeeding(order(admin, 'revoke', a, request));
    expect(await succeeding(order(admin, 'revoke', a, request))).not.toHaveProperty('repeated');

    const second = { id: randomUUID(), reason: 'It also read the payroll.' };
    const answer = { id: first.id, reason: 'First.', repeated: true, reason_recorded: true };
    const further_reasons = [expect.objectContaining({ reason: second.reason })];
    for (const copy of await Promise.all(
      [second, second].map((body) => succeeding(order(admin, 'revoke', a, body))),
    ))
      expect(copy).toMatchObject({ ...answer, further_reasons });
    expect(await succeeding(order(admin, 'revoke', a, { reason: second.reason }))).toMatchObject({
      further_reasons,
    });
    expect((await order(admin, 'revoke', a, { ...second, reason: 'Other.' })).body.reason).toBe('id_in_use');
    await eventually(async () => {
      const records = await admin.all(`/v1/ledger?agent_id=${a.id}&type=cascade.repeated`);
      expect(records.map(({ tuple }) => tuple.tuple_data.details.reason)).toEqual([second.reason]);
    });

    await succeeding(order(admin, 'reinstate', a));
    expect(await succeeding(order(admin, 'revoke', a, second))).toMatchObject(answer);
    expect(await a.status()).toBe('registered');
    expect(await succeeding(admin.get(`/v1/cascades/${first.id}`))).toMatchObject({
      undone: true,
      further_reasons,
    });
  });

  test("one caller's reasons are limited, use up nobody else's, and a seal hides them", async () => {
    const { admin } = oracle;
    const { person, a } = await line(admin);
    const { id } = await succeeding(order(admin, 'revoke', a));
    const recorded = [];
    for (let n = 0; n < 11; n++)
      recorded.push((await succeeding(order(a, 'revoke', a, { reason: `Mine, ${n}.` }))).reason_recorded);
    expect(recorded).toEqual([...Array(10).fill(true), false]);
    expect((await succeeding(order(person, 'revoke', a, { reason: 'Theirs.' }))).reason_recorded).toBe(true);
    await succeeding(order(admin, 'seal', a));
    expect(JSON.stringify(await succeeding(admin.get(`/v1/cascades/${id}`)))).not.toMatch(/Mine|Theirs/);
  });

  test('a grace period is listed only while an agent is in it', async () => {
    const { admin } = oracle;
    const person = await register(admin);
    const root = await person.open();
    const child = await root.spawn();
    const cascade = await succeeding(order(person, 'narrow', root, { scope: [CRM], ...LONG_GRACE }));
    expect(cascade.lost).toEqual(root.made.authority_scope.filter((token) => token !== CRM));
    expect(await propagated(admin, cascade)).toMatchObject({ status: 'waiting', in_grace: true });
    expect(await person.all('/v1/cascades?in_grace=true')).toMatchObject([{ id: cascade.id }]);
    await succeeding(child.post('/v1/intents', {}));
    expect(await propagated(admin, cascade)).toMatchObject({ status: 'waiting', in_grace: false });
    expect(await person.all('/v1/cascades?in_grace=true')).toEqual([]);
  });
});
