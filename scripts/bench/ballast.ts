import postgres from 'postgres';
import type { LedgerItem, Page } from '#protocol/wire';
import { until } from './load.ts';
import type { Oracle } from './oracle.ts';

const TREE_SIZE = 1000;
const TREES_AT_ONCE = 50;

/**
 * Stores `count` more agents by copying rows in SQL, which the API would take a quarter of an hour to make.
 * Each has a chain entry, an intent and a ledger entry. Their signatures name other ids, so they only add weight.
 */
export async function addBallast(oracle: Oracle, count: number): Promise<void> {
  const root = await oracle.open();
  const child = await oracle.spawn(root);
  const { items } = await oracle.asAdmin<Page<LedgerItem>>({
    path: `/v1/ledger?agent_id=${child.id}&type=CONTRACT`,
  });
  const body = JSON.stringify(items[0]?.tuple);
  const sql = postgres(oracle.databaseUrl, { max: 1, onnotice: () => undefined });
  try {
    await sql`
      create function pg_temp.id(kind int, n int) returns uuid immutable
      return ('0000000' || kind || '-0000-7000-8000-' || lpad(to_hex(n), 12, '0'))::uuid`;
    for (let from = 0; from < count; from += TREE_SIZE * TREES_AT_ONCE) {
      await copy(sql, [root.id, child.id], body, from, Math.min(count, from + TREE_SIZE * TREES_AT_ONCE));
    }
    await until(async () => (await sql`select from loose_bodies offset 100 limit 1`).count === 0, 500);
    await sql`vacuum analyze`;
    await sql`checkpoint`;
  } finally {
    await sql.end();
  }
  await until(async () => (await ledgerSize(oracle)) >= count, 500);
}

export async function ledgerSize({ server }: Oracle): Promise<number> {
  return Number((await server.http.text({ path: '/v1/ledger/checkpoint' })).split('\n')[1]);
}

async function copy(
  sql: postgres.Sql,
  [root, child]: [string, string],
  body: string,
  from: number,
  to: number,
): Promise<void> {
  await sql`
    create temporary table copies as
    select n, pg_temp.id(1, n) as id, pg_temp.id(1, n - n % ${TREE_SIZE}) as chain_id, n % ${TREE_SIZE} = 0 as is_root,
           case when n % ${TREE_SIZE} = 0 then ${root}::uuid else ${child}::uuid end as original
    from generate_series(${from}::int, ${to - 1}::int) as n`;
  const clone = (
    table: string,
    key: string,
    changes: postgres.Fragment,
    only = sql`true`,
  ): Promise<unknown> => sql`
    with originals as materialized (select * from ${sql(table)} where ${sql(key)} in (${root}, ${child}) and ${only})
    insert into ${sql(table)}
    select clone.* from copies as c join originals on originals.${sql(key)} = c.original,
      jsonb_populate_record(row(originals.*)::${sql(table)}, jsonb_build_object(${changes})) as clone`;
  const filed = sql`'agent_id', c.id, 'chain_id', c.chain_id, 'task_id', pg_temp.id(3, n)`;
  await clone(
    'agents',
    'id',
    sql`'id', c.id, 'intent_id', pg_temp.id(2, n), 'parent_id', case when not is_root then c.chain_id end,
        'path', case when is_root then array[c.id] else array[c.chain_id, c.id] end`,
  );
  await clone('chain_entries', 'agent_id', sql`'agent_id', c.id`);
  await clone(
    'intents',
    'agent_id',
    sql`'id', pg_temp.id(2, n), 'position', nextval('authority_order'), ${filed}`,
  );
  const [{ next }] = await sql<[{ next: string }]>`select max(index) + 1 - ${from} as next from ledger`;
  const entry = sql`'id', pg_temp.id(4, n), 'index', ${next}::bigint + n, 'notice', null, ${filed}`;
  await sql`insert into loose_bodies (id, bytes) select pg_temp.id(4, n), ${body} from copies`;
  await clone('ledger', 'agent_id', entry, sql`type = 'CONTRACT'`);
  await sql`drop table copies`;
}
