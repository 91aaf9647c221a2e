import { randomUUID } from 'node:crypto';
import pg from 'pg';
import type { Connector } from '../../platform/connection/connector.ts';
import { checksumOf, hasChecksum, readMigrations, type Migration } from './migration-files.ts';

/** The lock and the table are Prisma's, so `prisma migrate` can work on the same database. */
export const PRISMA_MIGRATE_LOCK = 72707369;
const CREATE_HISTORY = `
  CREATE TABLE _prisma_migrations (
    id                  VARCHAR(36) PRIMARY KEY NOT NULL,
    checksum            VARCHAR(64) NOT NULL,
    finished_at         TIMESTAMPTZ,
    migration_name      VARCHAR(255) NOT NULL,
    logs                TEXT,
    rolled_back_at      TIMESTAMPTZ,
    started_at          TIMESTAMPTZ NOT NULL DEFAULT now(),
    applied_steps_count INTEGER NOT NULL DEFAULT 0
  )`;

interface HistoryRow {
  name: string;
  checksum: string;
  finished: boolean;
}

/** Applies the migrations that the database lacks, and returns their names. */
export async function migrate(connector: Connector, migrationsDir: string): Promise<string[]> {
  const migrations = await readMigrations(migrationsDir);
  const client = connector.pgClient();
  const applied: string[] = [];
  try {
    await client.connect();
    // The lock is taken anew for each migration: behind a pooler, nothing outlasts a transaction.
    for (;;) {
      await client.query(connector.opening);
      await client.query('SELECT pg_advisory_xact_lock($1)', [PRISMA_MIGRATE_LOCK]);
      const history = await readHistory(client, connector.schema);
      for (const row of history) assertAgrees(row, migrations);
      const next = migrations.find(({ name }) => !history.some((row) => row.name === name));
      if (!next) break;
      await apply(client, next);
      applied.push(next.name);
    }
    await client.query('COMMIT');
    return applied;
  } finally {
    // This also frees the lock, and rolls back a migration that failed.
    await client.end();
  }
}

async function readHistory(client: pg.Client, schema: string): Promise<HistoryRow[]> {
  try {
    // IF NOT EXISTS would ask for the right to create even what exists.
    const lacks = async (finder: string, name: string): Promise<boolean> =>
      (await client.query(`SELECT WHERE ${finder}($1) IS NULL`, [name])).rowCount === 1;
    const quoted = pg.escapeIdentifier(schema);
    if (await lacks('to_regnamespace', quoted)) await client.query(`CREATE SCHEMA ${quoted}`);
    if (await lacks('to_regclass', `${quoted}._prisma_migrations`)) await client.query(CREATE_HISTORY);
    const { rows } = await client.query<HistoryRow>(`
      SELECT migration_name AS name, checksum, finished_at IS NOT NULL AS finished
      FROM _prisma_migrations WHERE rolled_back_at IS NULL ORDER BY migration_name`);
    return rows;
  } catch (cause) {
    throw new Error(
      `Cannot open the table of migrations in the schema ${schema} (${(cause as Error).message}). The user in ` +
        'DATABASE_URL must own the database, or be allowed to create tables in the schema that ?schema= names.',
      { cause },
    );
  }
}

function assertAgrees({ name, checksum, finished }: HistoryRow, migrations: Migration[]): void {
  const migration = migrations.find((known) => known.name === name);
  if (migration === undefined) {
    throw new Error(
      `The database is newer than this program: it has the migration ${name}, which this version does ` +
        'not know. Upgrade Trust Oracle, or restore a backup from before that migration. If that is another ' +
        "program's migration, add ?schema=NAME to DATABASE_URL to give the Oracle a schema of its own.",
    );
  }
  if (!finished) {
    throw new Error(
      `The migration ${name} was started and never finished. Undo what it did, delete its row from ` +
        '_prisma_migrations, and start again.',
    );
  }
  if (!hasChecksum(migration, checksum)) {
    throw new Error(
      `The migration ${name} was edited after it was applied to this database. Restore its ` +
        'migration.sql, and put the change in a new migration.',
    );
  }
}

/** The row is written in two steps so that a script with a COMMIT of its own cannot fail unrecorded. */
async function apply(client: pg.Client, { name, sql }: Migration): Promise<void> {
  const id = randomUUID();
  try {
    await client.query('INSERT INTO _prisma_migrations (id, checksum, migration_name) VALUES ($1, $2, $3)', [
      id,
      checksumOf(sql),
      name,
    ]);
    await client.query(sql);
    await client.query(
      'UPDATE _prisma_migrations SET finished_at = clock_timestamp(), applied_steps_count = 1 WHERE id = $1',
      [id],
    );
    await client.query('COMMIT');
  } catch (cause) {
    throw new Error(
      `The migration ${name} failed and its transaction was rolled back (${(cause as Error).message}). ` +
        'Mend the cause, and start again.',
      { cause },
    );
  }
}
