// The lineage read is planned once for each connection, often while the tables are nearly empty.
import { expect, test } from '@jest/globals';
import { Database } from '../../apps/oracle/src/platform/database/database.ts';
import { loadLineages } from '../../apps/oracle/src/store/lineage/lineages.ts';
import { useOracle } from '../support/deployment.ts';
import { multiply, tenant } from './crowd.ts';
import { rowsRead } from './rows-read.ts';

const CROWD = 500;

const oracle = useOracle({ ORACLE_ROLE: 'api' });

test('the one plan for lineages still reads little once the tables have grown', async () => {
  await oracle.sql(`alter table agents set (autovacuum_enabled = off)`);
  await oracle.sql(`alter table events set (autovacuum_enabled = off)`);
  const own = await tenant(oracle.admin, 'Summarize the revenue of Oslo');
  const ids = [own.agent.id, own.ended.id];
  const database = await Database.open(oracle.databaseUrl, { env: { DATABASE_POOL_SIZE: 1 } });
  const sql = await database.lookup.reserve();
  try {
    await loadLineages(sql, ids);
    await multiply(oracle, own, CROWD);
    await oracle.sql('update agents set bond_released = true where expires_at <= now()');

    await sql`begin`;
    const before = await rowsRead(sql, 'events%');
    expect(await loadLineages(sql, ids)).toHaveLength(2);
    expect((await rowsRead(sql, 'events%')) - before).toBeLessThan(CROWD / 5);
    // The first read has marked the index entries of the rows that the update left behind.
    const agentsBefore = await rowsRead(sql, 'agents%');
    await loadLineages(sql, ids);
    expect((await rowsRead(sql, 'agents%')) - agentsBefore).toBeLessThan(CROWD / 5);
    const plans = await sql`
        select generic_plans, custom_plans from pg_prepared_statements where statement like ${'%unfolded%'}`;
    expect([...plans]).toEqual([{ genericPlans: 3, customPlans: 0 }]);
    await sql`rollback`;
  } finally {
    sql.release();
    await database.close();
  }
});
