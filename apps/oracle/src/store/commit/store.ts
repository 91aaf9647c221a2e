import { EventEmitter } from 'node:events';
import type { Database, Sql } from '../../platform/database/database.ts';
import { notFound, Problem } from '../../platform/http/problem.ts';
import type { Log } from '../../platform/telemetry/log.ts';
import type { Metrics } from '../../platform/telemetry/metrics.ts';
import { annotate, traced } from '../../platform/telemetry/spans.ts';
import type { AgentLineage } from '../lineage/lineages.ts';
import { isHeavy } from '../lineage/weights.ts';
import { KEYS_LOCK, withKeysHeld, type Locks } from '../sql/locks.ts';
import type { Keyring } from '../zone/keyring.ts';
import { Committer, type UnsignedWrite } from './committer.ts';
import type { Member } from './group-commit.ts';
import { LockQueue } from './lock-queue.ts';
import { Rehearsal } from './rehearsal.ts';
import type { Write, Writer } from './writer.ts';
import type { Transaction } from './transaction.ts';
import { whenReady } from './unready.ts';

export interface AgentWrite<Ahead = undefined, Known = Ahead> extends Write {
  /** Stronger locks, for when the agent turns out to need them. The work then starts over: no lock is upgraded. */
  escalation?: { when: (lineage: AgentLineage, known: Known) => boolean; to: Locks };
  /** It takes shared locks only, changes no agent that it reads, and leaves every write to the flush. */
  groupable?: true;
  /** Reads that need no lineage. They go out with its read, under the locks, which saves a round trip. */
  readAhead?: (sql: Sql) => Promise<Ahead>;
  /** Works out once what both the escalation and the work need. Without it, they get what was read ahead. */
  assess?: (lineage: AgentLineage, ahead: Ahead) => Known;
}

/** For an unsigned write whose statements need no lock, and no transaction around them. */
export const AUTOCOMMIT: UnsignedWrite = { pool: 'reader' };

/**
 * The one way to write. A write waits here for its turn at its locks, `Committer` finds it a connection, and
 * `commitGroup` locks, reads, decides and commits the change together with its tuples.
 *
 * Three things write to the zone's tables without it. Migrations and the first start run before there is a zone
 * to build it on, and the readiness trial must test a new connection, which no pool can give it.
 */
export class Store implements Writer {
  readonly commits = new EventEmitter<{ commit: [Transaction]; failure: [unknown] }>();

  private readonly queue = new LockQueue();
  private readonly committer: Committer;

  constructor(
    private readonly database: Database,
    private readonly keyring: Keyring,
    log: Log,
    metrics: Metrics,
  ) {
    this.committer = new Committer(database, keyring, log, metrics);
  }

  /** Work that *returns* a Problem commits, so that a refusal is on record. Work that throws leaves nothing: see also `Unready`. */
  async write<Result>(
    write: Write,
    work: (tx: Transaction) => Result | Promise<Result>,
  ): Promise<Exclude<Result, Problem>> {
    return unlessRefused(await whenReady(() => this.commit(write, { work })));
  }

  /** As `write`, with the agent's lineage, which is read in the round trip that takes the locks. */
  async writeAgent<Result, Ahead = undefined, Known = Ahead>(
    { escalation, groupable, readAhead, assess, ...write }: AgentWrite<Ahead, Known>,
    agentId: string,
    work: (tx: Transaction, lineage: AgentLineage, known: Known) => Result | Promise<Result>,
  ): Promise<Exclude<Result, Problem>> {
    type Done = { result: Result } | { needs: Locks };
    let ahead: Promise<Ahead> | undefined;
    const begin = readAhead && ((sql: Sql) => (ahead = readAhead(sql)));
    const onLineage = async (tx: Transaction, lineage: AgentLineage | undefined): Promise<Done> => {
      // Its tree may have been erased since the caller looked.
      if (!lineage) throw notFound('agent');
      const found = await ahead;
      const known = (assess ? assess(lineage, found as Ahead) : found) as Known;
      return escalation?.when(lineage, known)
        ? { needs: escalation.to }
        : { result: await work(tx, lineage, known) };
    };
    const done = await whenReady(() =>
      this.commit(write, { agentId, begin, work: onLineage }, groupable && !isHeavy(agentId)),
    );
    if ('needs' in done)
      return this.writeAgent({ ...write, readAhead, assess, locks: done.needs }, agentId, work);
    return unlessRefused(done.result);
  }

  /** For one dry run. */
  rehearsal(): Rehearsal {
    return new Rehearsal(this.database, this.keyring);
  }

  /** It signs no tuple, so it also runs while the service is closed, and nothing is announced. */
  writeUnsigned<Result>(write: UnsignedWrite, work: (sql: Sql) => Promise<Result>): Promise<Result> {
    return this.inTurn(write.locks ?? [], 0, () => this.committer.commitUnsigned(write, work));
  }

  private commit<Result>(
    write: Write,
    task: Pick<Member<Result>, 'agentId' | 'begin' | 'work'>,
    isGroupable = false,
  ): Promise<Result> {
    const { author } = write;
    const locks = withKeysHeld(write.locks);
    const isUrgent = write.isUrgent ?? author?.isUrgent ?? false;
    return traced('transaction', { attributes: { 'oracle.transaction.attempts': 1 } }, async () => {
      const { tx, result } = await this.inTurn(locks, precedenceOf(write), () =>
        this.committer.commit({ ...task, locks, author }, { isGroupable, isUrgent }),
      );
      annotate({ 'oracle.transaction.tuples': tx.ledger.count });
      // A crash from here on loses only time: timers find the tuples and cascades that are waiting.
      this.commits.emit('commit', tx);
      return result;
    });
  }

  private async inTurn<Result>(
    locks: Locks,
    precedence: number,
    commit: () => Promise<Result>,
  ): Promise<Result> {
    try {
      return await (locks.length === 0 ? commit() : this.queue.holding(locks, precedence, commit));
    } catch (error) {
      this.commits.emit('failure', error);
      throw error;
    }
  }
}

function unlessRefused<Result>(result: Result): Exclude<Result, Problem> {
  if (result instanceof Problem) throw result;
  return result as Exclude<Result, Problem>;
}

/** What ends an agent goes first. All else takes its turn, or a flood of it could starve the rest of its tree. */
function precedenceOf({ locks, author }: Write): number {
  // Every write needs the keys, so all would wait for as long as this did.
  if (locks === KEYS_LOCK) return 4;
  if (!author?.isEnding) return 0;
  if (author.isAdmin) return 3;
  return author.party.kind === 'principal' ? 2 : 1;
}
