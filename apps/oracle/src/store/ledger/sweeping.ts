// Every tuple leaves a dead row in `pending_tuples` and in `loose_bodies`. Autovacuum comes once a minute, which
// under load is hundreds of megabytes too late.
import pg from 'pg';
import type { Connector } from '../../platform/connection/connector.ts';
import type { Sql } from '../../platform/database/database.ts';

const OPTIONS = {
  /** Lets new rows take the place of dead ones. It holds up nobody. */
  sweep: 'truncate false',
  /** Also gives back the empty pages at the end, and gives way to any write. */
  trim: 'truncate true',
  /** Gives back all the space. Writes wait while the tables are read and their few live rows are copied. */
  compact: 'full',
};

/**
 * It skips a table rather than wait for its lock. It has a connection of its own, since behind a pooler the pools
 * put each statement in a transaction.
 */
export async function vacuumTransit(connector: Connector, how: keyof typeof OPTIONS): Promise<void> {
  const client = connector.pgClient();
  const schema = pg.escapeIdentifier(connector.schema);
  try {
    await client.connect();
    await client.query(
      `vacuum (skip_locked, ${OPTIONS[how]}) ${schema}.pending_tuples, ${schema}.loose_bodies`,
    );
  } finally {
    await client.end();
  }
}

/** Just after a sweep, these are the rows that an older snapshot may still read. */
export async function countDeadTransitRows(sql: Sql): Promise<number> {
  const [{ count }] = await sql<[{ count: number }]>`
    select pg_stat_get_dead_tuples('pending_tuples'::regclass) + pg_stat_get_dead_tuples('loose_bodies'::regclass) as count`;
  return count;
}
