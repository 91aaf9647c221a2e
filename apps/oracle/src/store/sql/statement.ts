import type postgres from 'postgres';
import type { Sql } from '../../platform/database/database.ts';

/** A statement that has been built. It is sent when it is awaited or executed, and not before. */
export type Statement = postgres.PendingQuery<postgres.Row[]>;

/** In order, and with one answer for them all. If one fails, those after it do not run. They leave at once. */
export function sendTogether(sql: Sql, statements: readonly Statement[]): Promise<void> {
  if (statements.length === 0) return Promise.resolve();
  // The driver starts a batch only when someone asks for its outcome.
  return sql.batch(statements).then(() => undefined);
}

/** A conditional write, with no RETURNING, and how many rows it must reach. */
export interface Condition {
  statement: Statement;
  rows: number;
}
