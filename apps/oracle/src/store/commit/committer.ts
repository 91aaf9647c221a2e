import type postgres from 'postgres';
import { Batcher } from '../../platform/async/batcher.ts';
import type { Database, Sql } from '../../platform/database/database.ts';
import { isLockTimeout, isLostRace, isUniqueViolation } from '../../platform/database/errors.ts';
import type { Log } from '../../platform/telemetry/log.ts';
import type { Metrics } from '../../platform/telemetry/metrics.ts';
import { annotate } from '../../platform/telemetry/spans.ts';
import { LOCK_WAIT_MS, principalLockIn, takeLocks, type Locks } from '../sql/locks.ts';
import type { Keyring } from '../zone/keyring.ts';
import { commitGroup, type Decided, type Member, type Mode, type Outcome } from './group-commit.ts';
import { LockQueue, LockTimeout } from './lock-queue.ts';

/** A write that changes no authority, and so needs no tuple, clock or policy. */
export interface UnsignedWrite {
  pool: 'reader' | 'writer' | 'outbox';
  /** With a list, even an empty one, it is a transaction. Without, each statement commits in its own round trip. */
  locks?: Locks;
}

/** One group signs while the other waits for the database. */
const GROUPS_AT_ONCE = 2;
const MAX_ATTEMPTS = 3;

/** Chooses the connection for each write, and runs it again when that is safe and may help. */
export class Committer {
  private readonly groups = new Batcher<Member, Outcome>(GROUPS_AT_ONCE, (members) => this.together(members));
  private readonly connections = new LockQueue();
  private turn = 0;

  constructor(
    private readonly database: Database,
    private readonly keyring: Keyring,
    private readonly log: Log,
    private readonly metrics: Metrics,
  ) {}

  /** A write that could not commit with its group has stored nothing, and is then committed alone. */
  async commit<Result>(
    member: Member<Result>,
    { isGroupable, isUrgent }: { isGroupable: boolean; isUrgent: boolean },
  ): Promise<Decided<Result>> {
    const grouped = isGroupable ? await this.groups.add(member) : undefined;
    const outcome = grouped ?? (await retryingRaces(() => this.alone(member, isUrgent)));
    if ('error' in outcome) throw outcome.error;
    // A group mixes types of result, and gives each member its own back.
    return outcome as Decided<Result>;
  }

  /**
   * It is not run again: its caller is a timer, or can repeat it. It waits for a lock on its own connection,
   * which costs one connection at most, since `Store` lets one write at a time ask for that lock.
   */
  async commitUnsigned<Result>(
    { pool: name, locks }: UnsignedWrite,
    work: (sql: Sql) => Promise<Result>,
  ): Promise<Result> {
    const pool = name === 'reader' ? this.database.sql : this.database[name];
    if (!locks) return work(pool);
    const { result } = await pool.begin(async (sql) => {
      const [, result] = await Promise.all([locks.length > 0 && takeLocks(sql, locks).execute(), work(sql)]);
      return { result };
    });
    return result;
  }

  /** Spawns and gates that arrive together share their round trips, one fsync and one turn on a contended row. */
  private async together(members: Member[]): Promise<Outcome[]> {
    const { connector, writer } = this.database;
    const attempt = await commitGroup(connector, writer, this.keyring, members, 'together');
    if ('outcomes' in attempt) return attempt.outcomes;
    this.reportFailedGroup(attempt.stagingError, members.length);
    return members.map(() => undefined);
  }

  /** If another process holds a lock, the write starts again on the pool that is kept for waiting. */
  private alone(member: Member, isUrgent: boolean): Promise<NonNullable<Outcome>> {
    const { database, keyring } = this;
    const tryOn = async (pool: postgres.Sql, mode: Mode): Promise<Outcome> => {
      const attempt = await commitGroup(database.connector, pool, keyring, [member], mode);
      if ('stagingError' in attempt) throw attempt.stagingError;
      return attempt.outcomes[0];
    };
    return this.connections.holding(isUrgent ? [] : this.connectionFor(member.locks), 0, async () => {
      let outcome = await tryOn(isUrgent ? database.urgentWriter : database.writer, 'alone');
      const deadline = performance.now() + LOCK_WAIT_MS;
      while (!outcome) {
        if (performance.now() > deadline) throw new LockTimeout();
        outcome = await tryOn(database.waiter, 'waiting');
      }
      return outcome;
    });
  }

  /** One principal's writes may wait on each other's rows, so they take turns on half of the pool. */
  private connectionFor(locks: Locks): Locks {
    const principal = principalLockIn(locks);
    this.turn = (this.turn + 1) % Math.ceil(this.database.writers / 2);
    return principal ? [{ name: `${principal} ${this.turn}`, exclusive: true }] : [];
  }

  private reportFailedGroup(error: unknown, writes: number): void {
    const isContention = isRace(error) || isLockTimeout(error);
    this.metrics.groupFailures.inc({ cause: isContention ? 'contention' : 'error' });
    const message = 'A group of writes failed, so each is committed alone';
    this.log[isContention ? 'expectedError' : 'error'](message, error, { writes });
  }
}

/** The winner of a race has committed by the next attempt, which therefore sees it and answers accordingly. */
async function retryingRaces<Result>(attempt: () => Promise<Result>): Promise<Result> {
  for (let count = 1; ; count++) {
    annotate({ 'oracle.transaction.attempts': count });
    try {
      return await attempt();
    } catch (error) {
      if (count === MAX_ATTEMPTS || !isRace(error)) throw error;
    }
  }
}

function isRace(error: unknown): boolean {
  return isLostRace(error) || isUniqueViolation(error);
}
