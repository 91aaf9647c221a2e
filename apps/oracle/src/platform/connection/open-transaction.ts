import type postgres from 'postgres';

const IN_FAILED_TRANSACTION = '25P02';

/** A statement, as the driver sees it. These members are private, so package.json names one exact version. */
interface Query extends Promise<unknown> {
  /** Sends it. The driver keeps its options on this function. */
  handler: (query: Query) => void;
  watch(onResult: null, onError: (error: unknown) => void): unknown;
  reject(error: unknown): void;
}

/**
 * A transaction whose BEGIN leaves together with its first statements. The driver's own `begin` spends a round trip on
 * the BEGIN alone.
 */
export class OpenTransaction {
  readonly sql: postgres.ISql;
  /** Await it before the first write: if it fails, the statements behind it run outside any transaction. */
  readonly begun: Promise<unknown>;
  /** The error of the first statement that failed, whether or not anyone awaited it. */
  failure: unknown;

  private last: unknown;
  private hasEnded = false;

  constructor(
    private readonly connection: postgres.ReservedSql,
    opening: string,
  ) {
    this.sql = intercepted(connection, (query, send) => {
      query.watch(null, (error) => (this.failure ??= error));
      // Behind the COMMIT or ROLLBACK, PostgreSQL would commit it by itself.
      if (this.hasEnded) return query.reject(new Error('The transaction has ended.'));
      this.hasEnded = query === this.last;
      send(query);
    });
    this.begun = this.sql.unsafe(opening).execute();
  }

  /** After a failure, PostgreSQL refuses every later statement with an error that says nothing of it. */
  causeOf(error: unknown): unknown {
    return (error as { code?: string } | undefined)?.code === IN_FAILED_TRANSACTION ? this.failure : error;
  }

  /** False if PostgreSQL rolled back instead, because of `failure`. If it rejects, either may have happened. */
  async commit(): Promise<boolean> {
    return (await this.end('commit')) === 'COMMIT';
  }

  /** It cannot fail: a lost connection is a rollback too. */
  async rollback(): Promise<void> {
    await this.end('rollback').catch(() => undefined);
  }

  private async end(how: 'commit' | 'rollback'): Promise<string> {
    try {
      return (await (this.last = this.sql.unsafe(how))).command;
    } finally {
      this.connection.release();
    }
  }
}

/** The same connection, but each statement goes to `pass` when it is due to be sent. */
function intercepted(
  connection: postgres.ReservedSql,
  pass: (query: Query, send: Query['handler']) => void,
): postgres.ISql {
  const { handler: send } = connection.unsafe('') as unknown as Query;
  const handler = Object.assign((query: Query) => pass(query, send), send);
  const through =
    (make: (...args: never[]) => unknown) =>
    (...args: never[]): unknown => {
      const made = make(...args);
      // The same call also makes identifiers and lists of values.
      if (made instanceof Promise) (made as Query).handler = handler;
      return made;
    };
  const { unsafe, batch } = connection;
  return Object.assign(through(connection), connection, { unsafe: through(unsafe), batch: through(batch) });
}
