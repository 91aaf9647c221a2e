// The steps of every write that can sign a tuple. A write that commits alone is a group of one.
import type postgres from 'postgres';
import type { Connector } from '../../platform/connection/connector.ts';
import type { OpenTransaction } from '../../platform/connection/open-transaction.ts';
import type { Sql } from '../../platform/database/database.ts';
import { isFromDatabase } from '../../platform/database/errors.ts';
import { lineagesById, type AgentLineage } from '../lineage/lineages.ts';
import { BRIEF_WAIT_MS, LOCK_WAIT_MS, tryLocks, waitBrieflyForLocks, type Locks } from '../sql/locks.ts';
import type { Keyring } from '../zone/keyring.ts';
import type { Author } from './author.ts';
import { readInstants } from './instant.ts';
import { Transaction } from './transaction.ts';

/** One write of a group. */
export interface Member<Result = unknown> {
  locks: Locks;
  author: Author | null;
  /** The agent whose lineage `work` is given. */
  agentId?: string;
  /** Sends reads with the locks. `work` awaits them, and answers for their failure. */
  begin?: (sql: Sql) => Promise<unknown>;
  work(tx: Transaction, lineage: AgentLineage | undefined): Result | Promise<Result>;
}

export interface Decided<Result = unknown> {
  tx: Transaction;
  result: Result;
}

/** Undefined if the write has not run, because another process holds one of its locks. */
export type Outcome = Decided | { error: unknown } | undefined;

/**
 * - `together`: with the writes of other trees. It waits for no lock, and only briefly for a row.
 * - `alone`: it waits for no lock.
 * - `waiting`: alone, on a connection that is kept for waiting. It waits briefly for its locks.
 */
export type Mode = 'together' | 'alone' | 'waiting';

/** After a staging error the transaction was rolled back, so nothing is stored and the writes can safely run again. */
export type Attempt = { outcomes: Outcome[] } | { stagingError: unknown };

/** See `PLANNED_ONCE`. */
const BY_KEY = { plan_cache_mode: 'force_generic_plan' };

interface Staged {
  outcomes: Outcome[];
  /** Settles once the writes are answered. Undefined if there is nothing to commit. */
  flushed?: Promise<void>;
}

/** If this rejects, the COMMIT may have taken effect, so running the writes again could repeat them. */
export async function commitGroup(
  connector: Connector,
  pool: postgres.Sql,
  keyring: Keyring,
  members: readonly Member[],
  mode: Mode,
): Promise<Attempt> {
  const transaction = await connector.begin(pool, BY_KEY);
  let staged: Staged;
  try {
    staged = await stage(transaction, keyring, members, mode);
    // A write that is alone may wait long for a row. If its process dies meanwhile, it must not commit afterwards.
    if (mode !== 'together') await staged.flushed;
  } catch (error) {
    await transaction.rollback();
    return { stagingError: transaction.causeOf(error) };
  }
  const { outcomes, flushed } = staged;
  if (!flushed) {
    // This also undoes what a write that is alone had sent before it threw.
    await transaction.rollback();
    return { outcomes };
  }
  // 4. A group's COMMIT follows its writes unanswered, so a row that many want is held for no round trip. A crash
  // during it leaves every change with its tuples, or none of them. No caller has had an answer. One that retries
  // with the same id gets what was stored, if anything was.
  flushed.catch(() => undefined);
  if (!(await transaction.commit())) return { stagingError: transaction.failure };
  await flushed;
  return { outcomes };
}

async function stage(
  { sql, begun }: OpenTransaction,
  keyring: Keyring,
  members: readonly Member[],
  mode: Mode,
): Promise<Staged> {
  // 1. Lock, then read, in one round trip. A crash here leaves only a gap in a sequence. PostgreSQL frees the locks.
  const locks = members.flatMap((member) => member.locks);
  if (mode === 'waiting' && !(await waitBrieflyForLocks(sql, locks))) return { outcomes: [undefined] };
  const [, busy, instants, lineages] = await Promise.all([
    begun,
    tryLocks(sql, locks, mode === 'together' ? BRIEF_WAIT_MS : LOCK_WAIT_MS),
    readInstants(sql, members.length),
    readLineages(sql, members),
    // A write that is alone may go on to read a range, such as a subtree, whose best plan depends on its bounds.
    mode !== 'together' && sql`select set_config('plan_cache_mode', 'auto', true)`.execute(),
    ...members.map(({ begin }) => begin?.(sql).catch(rethrowIfFromDatabase)),
  ]);
  await keyring.sync(instants.keyVersion);

  // 2. Decide and sign, each member unaware of the others. A crash here loses tuples that nobody has seen.
  const outcomes = await Promise.all(
    members.map((member, index) => {
      if (member.locks.some(({ name }) => busy.has(name))) return undefined;
      const tx = new Transaction(sql, keyring, member.author, instants.at(index));
      return decide(tx, member, member.agentId ? lineages?.get(member.agentId) : undefined);
    }),
  );
  const decided = outcomes.flatMap((outcome) => (outcome && 'tx' in outcome ? outcome.tx : []));
  if (decided.length === 0) return { outcomes };

  // 3. Send all their writes in one round trip. A crash before the COMMIT leaves nothing.
  const writes = merged(new Transaction(sql, keyring, null, instants.at(0)), decided, mode);
  return { outcomes, flushed: writes.flush() };
}

function readLineages(sql: Sql, members: readonly Member[]): Promise<Map<string, AgentLineage>> | undefined {
  const agentIds = members.flatMap(({ agentId }) => agentId ?? []);
  return agentIds.length > 0 ? lineagesById(sql, agentIds) : undefined;
}

/** A failed statement has aborted the transaction for every member. */
function rethrowIfFromDatabase(error: unknown): void {
  if (isFromDatabase(error)) throw error;
}

async function decide(
  tx: Transaction,
  { work }: Member,
  lineage: AgentLineage | undefined,
): Promise<Outcome> {
  try {
    return { tx, result: await work(tx, lineage && tx.atOwnInstant(lineage)) };
  } catch (error) {
    rethrowIfFromDatabase(error);
    return { error };
  }
}

function merged(all: Transaction, members: Transaction[], mode: Mode): Transaction {
  for (const tx of members) all.absorb(tx);
  // The members have read the same records, under shared locks only.
  if (mode === 'together' && all.agents.hasChanges)
    throw new Error('A grouped write may not change an agent.');
  return all;
}
