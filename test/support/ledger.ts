// For tests that read, add or alter the bodies of tuples behind the service's back.
import pg from 'pg';
import { Connector } from '../../apps/oracle/src/platform/connection/connector.ts';
import { BLOCK_SIZE, packBlock, unpackBlock } from '../../apps/oracle/src/store/ledger/block-format.ts';
import { bodiesById } from '../../apps/oracle/src/store/ledger/bodies.ts';
import type { Deployment } from './deployment.ts';

type Database = Pick<Deployment, 'databaseUrl'>;

const PLACES = 'id, type, chain_id, agent_id';

async function inTransaction(oracle: Database, work) {
  const pool = (await Connector.open(oracle.databaseUrl)).postgresPool(1);
  try {
    return await pool.begin(work);
  } finally {
    await pool.end();
  }
}

/** The committed tuples that meet `where`, each with its `bytes`. One that is pending has a null `index`. */
export function storedTuples(oracle: Database, where = 'true') {
  return inTransaction(oracle, async (sql) => {
    const rows = await sql.unsafe(`
      select * from (select index, ${PLACES} from ledger union all select null, ${PLACES} from pending_tuples) as tuples
      where ${where} order by index`);
    const ids = rows.map(({ id }) => id);
    const bodies = await bodiesById(sql, ids);
    return rows.map((row) => ({ ...row, bytes: bodies.get(row.id) }));
  });
}

/** Replaces the body of each entry that meets `where`, loose or in a block, as a superuser could. */
export async function rewriteBodies(
  oracle: Database,
  where: string,
  rewrite: (bytes: string) => string | null,
) {
  await inTransaction(oracle, async (sql) => {
    await sql`set local session_replication_role = replica`;
    await sql`lock table loose_bodies, ledger_blocks in share row exclusive mode`;
    for (const { index, id } of await sql.unsafe(`select index, id from ledger where ${where}`)) {
      const bytes = rewrite((await bodiesById(sql, [id])).get(id));
      await sql`update loose_bodies set bytes = ${bytes} where id = ${id}`;
      const number = Math.floor(index / BLOCK_SIZE);
      for (const { packed } of await sql`select packed from ledger_blocks where number = ${number}`) {
        const bodies = (await unpackBlock(packed)).with(index % BLOCK_SIZE, bytes);
        await sql`update ledger_blocks set packed = ${await packBlock(bodies)} where number = ${number}`;
      }
    }
  });
}

/** A statement that commits `count` tuples. Each of `columns` is an expression in SQL. */
export function addingTuples(columns: Record<string, string>, bytes = '{}', count = 1): string {
  const all = { id: 'gen_random_uuid()', time: 'now()', ...columns };
  return `
    with added as (
      insert into pending_tuples (${Object.keys(all)})
      select ${Object.values(all)} from generate_series(1, ${count}) returning id)
    insert into loose_bodies select id, ${pg.escapeLiteral(bytes)} from added;`;
}

/** Statements after which the session sees the tuples as 0.1.0 stored them, for trying a migration that reads those. */
export async function showingOldLedger(oracle: Database): Promise<string> {
  const rows = (await storedTuples(oracle)).map(({ agentId, ...row }) => ({ ...row, agent_id: agentId }));
  return `
    create temporary table ledger as select * from json_to_recordset(${pg.escapeLiteral(JSON.stringify(rows))})
      as tuples (index bigint, id uuid, type text, agent_id uuid, bytes text);
    create temporary table pending_tuples (like ledger);`;
}
