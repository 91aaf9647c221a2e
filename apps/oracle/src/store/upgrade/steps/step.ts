import type { Sql } from '../../../platform/database/database.ts';

/**
 * Converts the rows that a migration has set aside. It runs after all migrations, so it writes the newest schema.
 * Each call is a transaction of its own, in which the runner also stores how far the step has come.
 */
export interface UpgradeStep {
  /** What its migration inserts into `upgrade_steps`. Steps run in the order of their names. */
  name: string;
  /** Roughly how many rows there are in all, for the log. */
  estimate(sql: Sql): Promise<number>;
  /** Converts a bounded number of rows after `position`, which is null at first. Undefined if none were left. */
  convert(sql: Sql, position: string | null): Promise<Batch | undefined>;
  /** Drops what was set aside. It must throw if anything would be lost. */
  finish(sql: Sql): Promise<void>;
}

export interface Batch {
  rows: number;
  /** Where the next batch starts, in any form that the step likes. */
  position: string;
}
