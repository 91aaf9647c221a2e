import type { Database, Sql } from '../../platform/database/database.ts';

/** All of the work's reads see the database as it was at the first of them. */
export async function inOneSnapshot(database: Database, work: (sql: Sql) => Promise<void>): Promise<void> {
  await database.sql.begin('isolation level repeatable read', work);
}

/** As `inOneSnapshot`, and PostgreSQL refuses any write. */
export async function readOnly<Result>(
  database: Database,
  work: (sql: Sql) => Promise<Result>,
): Promise<Result> {
  const mode = 'isolation level repeatable read read only';
  return (await database.sql.begin(mode, async (sql) => ({ result: await work(sql) }))).result;
}
