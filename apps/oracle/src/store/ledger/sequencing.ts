import type { PrismaClient } from '../../generated/prisma/client.ts';
import type { Sql } from '../../platform/database/database.ts';

export async function ledgerSize(sql: Sql): Promise<number> {
  const [{ size }] = await sql<[{ size: number }]>`select coalesce(max(index) + 1, 0) as size from ledger`;
  return size;
}

export function countPendingTuples(prisma: PrismaClient): Promise<number> {
  return prisma.pendingTuple.count();
}

/** The arrival number of the newest tuple that waits for an index, or null if none does. */
export async function lastPendingArrival(sql: Sql): Promise<number | null> {
  const [{ last }] = await sql<[{ last: number | null }]>`select max(arrival) as last from pending_tuples`;
  return last;
}

/**
 * Moves up to `limit` pending tuples into the ledger in order of arrival, and returns how many it moved.
 * A tuple that cites another was made after that one committed, so it always gets the later index.
 * It needs SEQUENCER_LOCK.
 */
export async function sequenceTuples(sql: Sql, lastArrival: number, limit: number): Promise<number> {
  const { count } = await sql`
    with batch as (
      delete from pending_tuples
      where arrival = any (array(
        select arrival from pending_tuples where arrival <= ${lastArrival} order by arrival limit ${limit}))
      returning *
    )
    insert into ledger (index, time, id, root_principal_id, chain_id, agent_id, task_id, type, excerpt, notice)
    select (select coalesce(max(index), -1) from ledger) + row_number() over (order by arrival),
           time, id, root_principal_id, chain_id, agent_id, task_id, type, excerpt, notice
    from batch`;
  return count;
}
