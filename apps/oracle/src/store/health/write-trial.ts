import pg from 'pg';
import type postgres from 'postgres';
import { answeredWithin } from '../../platform/async/timeout.ts';
import { WAIT_SECONDS, type Connector } from '../../platform/connection/connector.ts';

/** What a revocation does, table by table. */
export const NEEDED_TO_REVOKE = {
  select: [
    'zone',
    'signing_keys',
    'principals',
    'agents',
    'events',
    'intents',
    'marks',
    'ledger',
    'pending_tuples',
  ],
  insert: ['events', 'pending_tuples', 'loose_bodies'],
  update: ['principals', 'agents', 'intents'],
} as const;

/** Shorter than the trial's own limit, so that a locked table is named as the cause. */
const LOCK_SECONDS = 2;

const mayUpdate = (table: string): string => `
  if not has_any_column_privilege('${table}', 'update') then
    raise insufficient_privilege using message = 'permission denied for table ${table}';
  end if;`;

// The statements that match no row still need their privileges and their locks.
const TRIAL = `do $$ begin
  set local lock_timeout = '${LOCK_SECONDS}s';
  ${NEEDED_TO_REVOKE.select.map((table) => `perform from ${table} where false;`).join('\n')}
  ${NEEDED_TO_REVOKE.insert.map((table) => `insert into ${table} select (null::${table}).* where false;`).join('\n')}
  ${NEEDED_TO_REVOKE.update.map(mayUpdate).join('\n')}
  if not has_sequence_privilege('authority_order', 'usage, update') then
    raise insufficient_privilege using message = 'permission denied for sequence authority_order';
  end if;
  insert into write_trials select gen_random_uuid(), repeat('.', 900) from generate_series(1, 2);
  delete from write_trials;
end $$`;

/**
 * Commits a write that needs what a revocation needs: its privileges, its tables unlocked, and new disk space.
 * It goes round `Store`, because it is the connection that is on trial.
 */
export async function tryWriting(sql: postgres.Sql): Promise<void> {
  const trial = sql.unsafe(TRIAL);
  try {
    await answeredWithin((WAIT_SECONDS - 1) * 1000, trial);
  } catch (error) {
    // A session that waits for a standby would outlive its connection.
    void Promise.resolve(trial.cancel()).catch(() => undefined);
    throw error;
  }
}

/** Gives the trials' pages back, also where autovacuum is off. */
export async function sweepTrials(connector: Connector): Promise<void> {
  const client = connector.pgClient();
  try {
    await client.connect();
    await client.query(`vacuum (skip_locked) ${pg.escapeIdentifier(connector.schema)}.write_trials`);
  } finally {
    await client.end();
  }
}
