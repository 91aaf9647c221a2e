import type { Sql } from '../../../platform/database/database.ts';

/** From the table's statistics, so it reads no row. */
export async function estimateRows(sql: Sql, table: string): Promise<number> {
  const [{ rows }] = await sql<[{ rows: number }]>`
    select greatest(reltuples, 0)::bigint as rows from pg_class where oid = ${table}::text::regclass`;
  return rows;
}
