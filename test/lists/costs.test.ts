// The lists run in this process, inside a transaction, because only there does PostgreSQL count rows exactly.
import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { ActionsService } from '../../apps/oracle/src/core/gate/actions/actions.service.ts';
import { AgentsService } from '../../apps/oracle/src/core/delegation/agents.service.ts';
import { loadLineage } from '../../apps/oracle/src/store/lineage/lineages.ts';
import { ApprovalsService } from '../../apps/oracle/src/core/approvals/approvals.service.ts';
import { listCascades } from '../../apps/oracle/src/core/cascades/cascade-reads.ts';
import { Database } from '../../apps/oracle/src/platform/database/database.ts';
import { IntentsService } from '../../apps/oracle/src/core/intents/intents.service.ts';
import { LedgerService } from '../../apps/oracle/src/core/ledger/ledger.service.ts';
import { readNotices } from '../../apps/oracle/src/edges/notices/notice-reader.ts';
import { readPrincipalBatch } from '../../apps/oracle/src/store/principals/principal-list.ts';
import { readActions } from '../../apps/oracle/src/store/gate/action-record.ts';
import { readSelectedIndices } from '../../apps/oracle/src/store/receipts/selection.ts';
import { readTaskTuples } from '../../apps/oracle/src/store/tasks/task-reads.ts';
import { TreesService } from '../../apps/oracle/src/core/delegation/trees.service.ts';
import { useOracle } from '../support/deployment.ts';
import { register, staff } from '../support/trees.ts';
import { multiply, tenant } from './crowd.ts';
import { rowsRead } from './rows-read.ts';

const CROWD = 3000;
/** A page of five, with the lineages of its agents, or one span of the ledger. Any pass over the crowd is more. */
const MOST_ROWS = 700;
const limit = 5;

const oracle = useOracle({ ORACLE_ROLE: 'api' });
let database, big, early, late, callers, beforeLate, beforeBig;

beforeAll(async () => {
  const { admin } = oracle;
  await oracle.sql(`do $$ declare name text; begin
    for name in select tablename from pg_tables where schemaname = current_schema() loop
      execute format('alter table %I set (autovacuum_enabled = off)', name); end loop; end $$`);
  early = await tenant(admin, 'Summarize the revenue of Oslo');
  beforeBig = new Date().toISOString();
  big = await tenant(admin, 'Summarize the revenue of Lagos');
  await multiply(oracle, big, CROWD);
  beforeLate = new Date().toISOString();
  late = await tenant(admin, 'Summarize the revenue of Quito');
  const delegate = await staff(admin, 'delegate');
  await oracle.sql(`update agents set opened_by = '${delegate.id}' where id = '${late.root.id}'`);
  database = await Database.open(oracle.databaseUrl, { env: { DATABASE_POOL_SIZE: 1 } });

  const principal = ({ id, made }) => ({
    kind: 'principal',
    id,
    roles: made.roles,
    party: { principal: made.principal },
  });
  const agent = async ({ id }) => ({
    kind: 'agent',
    id,
    party: {},
    lineage: await loadLineage(database.sql, id),
  });
  callers = {
    'a person with nothing': principal(await register(admin)),
    'a person with little': principal(late.person),
    'a person with much': principal(big.person),
    'an approver with little': principal(late.approver),
    'an approver with much': principal(big.approver),
    'a monitor with little': principal(late.monitor),
    'a monitor with much': principal(big.monitor),
    'a delegate': principal(delegate),
    'a reviewer': principal(await staff(admin, 'reviewer')),
    'a verifier': principal(await staff(admin, 'verifier')),
    'an auditor': principal(await staff(admin, 'auditor')),
    'a small root': await agent(late.root),
    'a large root': await agent(big.root),
    'a small parent': await agent(late.parent),
    'a large parent': await agent(big.parent),
    'an idle agent in a large tree': await agent(big.waiting),
  };
}, 120_000);

afterAll(() => database?.close());

const zone = { name: 'example.com' };
const each = (name: string, values: unknown[]) => values.map((value) => ({ [name]: value }));
const ofBoth = (queries: (of) => object[]) => [...queries(late), ...queries(big)];

const LISTS = {
  agents: {
    read: (sql, caller, query) => new AgentsService({ sql }, zone).list(caller, query),
    queries: () => [
      ...each('status', ['registered', 'pending', 'active', 'grace', 'suspended', 'terminated']),
      ...each('q', [
        'quito',
        'QUITÓ',
        'nowhere',
        late.agent.made.principal,
        `…${late.agent.id.slice(-8)}`,
        big.root.id,
      ]),
      ...ofBoth(({ person, root, parent }) => [
        { root_principal: person.made.principal },
        { chain_id: root.id },
        { parent_id: parent.id },
        { chain_id: root.id, status: 'pending' },
        { parent_id: parent.id, status: 'pending' },
        { parent_id: parent.id, status: 'suspended' },
      ]),
    ],
  },
  'agents, by a word that all have': {
    read: (sql, caller, query) => new AgentsService({ sql }, zone).list(caller, query),
    queries: () => [{ q: 'revenue' }],
  },
  intents: {
    read: (sql, caller, query) => new IntentsService({ sql }, zone).list(caller, query),
    queries: () => [
      ...each('status', ['pending', 'bound', 'denied', 'superseded', 'ended']),
      { order: 'desc' },
      { only: 'decided', order: 'desc' },
      ...ofBoth(({ root, waiting }) => [
        { agent_id: waiting.id, only: 'questioned', order: 'desc' },
        { chain_id: root.id },
        { agent_id: waiting.id },
        { chain_id: root.id, status: 'pending' },
      ]),
    ],
  },
  actions: {
    read: (sql, caller, query) => new ActionsService({ sql }).list(caller, query),
    queries: () => [
      ...each('external_id', ['call_1', 'unknown']),
      ...each('tool', ['crm.query', 'unknown']),
      { agent_name: 'nobody' },
      { would_refuse: 'true' },
      ...each('decision', ['PERMITTED', 'DENIED', 'OBSERVED']),
      ...each('scope', ['READ:crm', 'READ:crm:payroll']),
      ...each('resource', ['crm', 'Payroll.csv', 'revenue/payroll', '/']),
      { since: beforeLate },
      { until: beforeBig },
      { since: beforeLate, tool: 'crm.query', scope: 'READ:crm', decision: 'PERMITTED' },
      ...ofBoth(({ person, root, agent }) => [
        { chain_id: root.id },
        { agent_id: agent.id },
        { task_id: agent.made.intent.task_id },
        { root_principal: person.made.principal },
        { root_principal: person.id, scope: 'READ:crm:payroll' },
        { root_principal: person.id, since: beforeLate, tool: 'crm.query' },
      ]),
    ],
  },
  // A total reads each call that it counts, so these filters leave out the crowd.
  usage: {
    read: (sql, caller, query) => new ActionsService({ sql }).usage(caller, { group_by: 'day', ...query }),
    isUnfilteredCheap: (who) => !/much|large root|large parent|verifier|auditor/.test(who),
    queries: () => [
      { tool: 'unknown' },
      { agent_name: 'nobody' },
      { would_refuse: 'true' },
      { decision: 'DENIED' },
      { scope: 'READ:crm:payroll' },
      { since: beforeLate, group_by: 'agent_name' },
      { until: beforeBig, tool: 'crm.query', group_by: 'chain' },
      { root_principal: late.person.made.principal, group_by: 'root_principal' },
      { root_principal: late.person.id, scope: 'READ:crm', group_by: 'tool' },
      { root_principal: big.person.id, since: beforeLate },
      { chain_id: late.root.id },
      { agent_id: late.agent.id },
    ],
  },
  approvals: {
    read: (sql, caller, query) => new ApprovalsService({ sql }, { publicUrl: '' }).list(caller, query),
    queries: () => [
      ...each('status', ['pending', 'approved', 'used', 'rejected', 'ended']),
      { order: 'desc' },
      ...ofBoth(({ waiting }) => [{ agent_id: waiting.id }]),
    ],
  },
  cascades: {
    read: listCascades,
    only: (caller) => caller.kind === 'principal',
    queries: () => [
      ...each('status', ['propagating', 'waiting', 'done']),
      ...each('covers', [early.ended.id, big.ended.id, big.agent.id]),
    ],
  },
  chains: {
    read: (sql, caller, query) => new TreesService({ sql }, zone).roots(caller, query),
    only: (caller) => caller.kind === 'principal',
    queries: () => each('root_principal', [early.person.made.principal, big.person.id]),
  },
  ledger: {
    read: (sql, caller, query) =>
      new LedgerService({ sql }, { catchUp: () => undefined }).list(caller, query),
    only: (caller) => caller.roles?.includes('auditor'),
    queries: () =>
      [
        ...[early, big, late].flatMap(({ person, root, agent }) => [
          { root_principal: person.id },
          { root_principal: person.id, type: 'cascade.started' },
          { chain_id: root.id },
          { agent_id: agent.id },
          { task_id: agent.made.intent.task_id },
          { root_principal: `…${person.made.principal.slice(-8)}` },
          { agent: `…${root.id.slice(-8)}` },
          { agent: `…${root.id.slice(-8)}`, type: 'chain.opened' },
        ]),
        ...each('agent', [late.agent.made.principal, 'nobody']),
        ...each('root_principal', ['crowd-2', 'nobody']),
        ...each('type', ['DISPUTE', 'action.permitted']),
        { category: 'security' },
        { index: '4000' },
        { external_id: 'unknown' },
        { since: beforeLate },
        { until: beforeBig },
      ].flatMap((query) => [query, { ...query, order: 'desc' }]),
  },
  principals: {
    read: (sql, _caller, { q }) => readPrincipalBatch(sql, q, undefined, limit),
    only: (caller) => caller.roles?.includes('auditor'),
    queries: () =>
      each('q', [
        'example.com',
        'crowd-2999',
        late.person.made.principal,
        'nobody',
        late.person.id,
        `…${late.person.id.slice(-8)}`,
        'CRÖWD-2999',
        '李明',
      ]),
  },
  replays: {
    read: (sql, caller, { chain_id }) =>
      readNotices(sql, caller, { after: -1, before: 10 * CROWD, chainId: chain_id, limit }),
    queries: () => each('chain_id', [late.root.id, big.root.id]),
  },
};

describe.each([
  ['before any statistics, with plans for the values', 'force_custom_plan'],
  ['with statistics, and plans for any value', 'force_generic_plan'],
])('%s', (_title, mode) => {
  beforeAll(async () => {
    if (mode === 'force_generic_plan') await oracle.sql('analyze');
  });

  test.each(Object.keys(LISTS))(
    'a page of %s costs little for every caller and filter',
    async (name) => {
      const { read, queries, only = () => true, isUnfilteredCheap = () => true } = LISTS[name];
      const costly: string[] = [];
      await database.sql.begin(async (sql) => {
        await sql`select set_config('plan_cache_mode', ${mode}, true)`;
        let before = await rowsRead(sql);
        for (const [who, caller] of Object.entries(callers).filter(([, candidate]) => only(candidate))) {
          for (const query of [...(isUnfilteredCheap(who) ? [{}] : []), ...queries()]) {
            await read(sql, caller, { ...query, limit });
            const after = await rowsRead(sql);
            if (after - before > MOST_ROWS)
              costly.push(`${who}, ${JSON.stringify(query)}: ${after - before} rows`);
            before = after;
          }
        }
      });
      expect(costly).toEqual([]);
    },
    120_000,
  );
});

test("a call's receipt and a task's records cost little, however many calls the agent has made", async () => {
  const [action] = await readActions(database.sql, [big.action.id]);
  const task = { taskId: action.taskId, agentId: action.agentId };
  await database.sql.begin(async (sql) => {
    const lineage = await loadLineage(sql, action.agentId);
    const before = await rowsRead(sql);
    for (const kind of ['action', 'abridged action'])
      expect(await readSelectedIndices(sql, { of: kind, lineage, action }, 10 * CROWD, 5000)).not.toEqual([]);
    expect((await readTaskTuples(sql, task, limit)).tuples).not.toEqual([]);
    expect((await rowsRead(sql)) - before).toBeLessThan(MOST_ROWS);
  });
});

test('the count does see a pass over the crowd', async () => {
  await database.sql.begin(async (sql) => {
    const before = await rowsRead(sql);
    await sql`select from actions where root_principal_id::text = ${late.person.id} order by position`;
    expect((await rowsRead(sql)) - before).toBeGreaterThan(CROWD);
  });
});
