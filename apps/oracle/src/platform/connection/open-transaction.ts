import type postgres from 'postgres';

/**
 * A transaction whose BEGIN leaves together with its first statements. The driver's own `begin` spends a round trip on
 * the BEGIN alone.
 */
export class OpenTransaction {
  /** Await it before the first write: if it fails, the statements behind it run outside any transaction. */
  readonly begun: Promise<unknown>;

  constructor(
    readonly sql: postgres.ReservedSql,
    opening: string,
  ) {
    this.begun = sql.unsafe(opening).execute();
    this.begun.catch(() => undefined);
  }

  /** False if PostgreSQL rolled back instead, because a statement had failed. If it rejects, either may have happened. */
  async commit(): Promise<boolean> {
    return (await this.end('commit')) === 'COMMIT';
  }

  /** It cannot fail: a lost connection is a rollback too. */
  async rollback(): Promise<void> {
    await this.end('rollback').catch(() => undefined);
  }

  private async end(how: 'commit' | 'rollback'): Promise<string> {
    try {
      return (await this.sql.unsafe(how)).command;
    } finally {
      this.sql.release();
    }
  }
}
