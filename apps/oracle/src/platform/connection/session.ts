import pg from 'pg';
import type { ServerSettings } from './target.ts';

export const WAIT_SECONDS = 5;

/** Answers depend on these, so neither the database's defaults nor the URL can change them. */
const FIXED: ServerSettings = {
  client_encoding: 'UTF8',
  timezone: 'UTC',
  datestyle: 'ISO, MDY',
  intervalstyle: 'postgres',
  bytea_output: 'hex',
  extra_float_digits: '3',
  standard_conforming_strings: 'on',
  array_nulls: 'on',
  transform_null_equals: 'off',
  quote_all_identifiers: 'off',
  gin_fuzzy_search_limit: '0',
  exit_on_error: 'off',
  // Each statement must see what was committed while it waited for the lock.
  default_transaction_isolation: 'read committed',
};

/** A limit meant for other programs would cut migrations and erasures short. One in the URL is meant for us. */
const UNLIMITED: ServerSettings = {
  statement_timeout: '0',
  lock_timeout: '0',
  idle_in_transaction_session_timeout: '0',
  idle_session_timeout: '0',
  transaction_timeout: '0',
};

/** For the pools that serve requests. */
export const SERVING: ServerSettings = {
  lock_timeout: String(WAIT_SECONDS * 1000),
  idle_in_transaction_session_timeout: '30000',
  // Every statement here has an index. A plan cached while a table was tiny must not scan it later.
  enable_seqscan: 'off',
  jit: 'off',
};

/**
 * For statements that only look rows up by key, so that one plan suits all their values. Left to choose, PostgreSQL
 * plans those with an array anew each time, which costs more than running them. A bitmap never pays for so few rows.
 */
export const PLANNED_ONCE: ServerSettings = {
  plan_cache_mode: 'force_generic_plan',
  enable_bitmapscan: 'off',
};

/** `found` holds every setting that this server has, as a session gets it with those that were `asked` for. */
export function sessionSettings(
  asked: ServerSettings,
  found: ServerSettings,
  path: string[],
): ServerSettings {
  const { synchronous_commit: commit = 'on', session_replication_role: role } = found;
  return {
    ...Object.fromEntries(Object.entries(UNLIMITED).filter(([name]) => name in found)),
    ...asked,
    ...FIXED,
    search_path: path.map(pg.escapeIdentifier).join(),
    // With `off`, a crash would undo revocations that were acknowledged.
    synchronous_commit: commit === 'off' ? 'on' : commit,
    // A replica's role turns off the triggers that keep history append-only.
    ...(role === 'replica' && { session_replication_role: 'origin' }),
  };
}

/** For the startup message of a connection to PostgreSQL itself. */
export function asOptions(settings: ServerSettings): string {
  return Object.entries(settings)
    .map(([name, value]) => `-c ${`${name}=${value}`.replace(/[\s\\]/g, '\\$&')}`)
    .join(' ');
}

/** For the start of a transaction. Nothing is left on a session that a pooler lends to someone else next. */
export function asStatement(settings: ServerSettings): string {
  const calls = Object.entries(settings).map(
    ([name, value]) => `pg_catalog.set_config(${pg.escapeLiteral(name)}, ${pg.escapeLiteral(value)}, true)`,
  );
  return `select ${calls.join(', ')}`;
}
