// Every tuple leaves a dead row in `pending_tuples` and in `loose_bodies`. Autovacuum comes once a minute, which
// under load is hundreds of megabytes too late. Neither statement here waits for a lock.
import pg from 'pg';
import type { Connector } from '../../platform/connection/connector.ts';

/** Lets new rows take the place of dead ones. It holds up nobody. */
export function sweepTransit(connector: Connector): Promise<void> {
  return vacuum(connector, 'truncate false');
}

/** Gives their space back. Writes wait while the few live rows are copied. */
export function compactTransit(connector: Connector): Promise<void> {
  return vacuum(connector, 'full');
}

/** On a connection of its own, since behind a pooler the pools put each statement in a transaction. */
async function vacuum(connector: Connector, option: 'full' | 'truncate false'): Promise<void> {
  const client = connector.pgClient();
  const schema = pg.escapeIdentifier(connector.schema);
  try {
    await client.connect();
    await client.query(`vacuum (skip_locked, ${option}) ${schema}.pending_tuples, ${schema}.loose_bodies`);
  } finally {
    await client.end();
  }
}
