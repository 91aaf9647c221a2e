import type { PrismaClient } from '../../generated/prisma/client.ts';
import type { Sql } from '../../platform/database/database.ts';
import { isUnder } from '../gate/action-indexes.ts';
import { tupleIdsOfAction } from '../gate/action-record.ts';
import { eraseFromArchive } from '../archive/segments.ts';
import { eraseFromBlocks } from '../ledger/blocks.ts';
import { inSubtree } from '../lineage/subtrees.ts';
import type { Transaction } from '../commit/transaction.ts';
import type { Statement } from '../sql/statement.ts';
import type { Row } from '../schema/rows.ts';

const BATCH_SIZE = 1000;
/** Fewer, since each may lie in a block of its own, which is then packed afresh. */
const BODIES_AT_ONCE = 200;

export type Tree = Pick<Row<'Erasure'>, 'chainId' | 'rootPrincipalId'>;

/** The oldest trees whose retention has run out. */
export function readErasableTrees(sql: Sql, retentionDays: number, limit: number): Promise<Tree[]> {
  return sql<Tree[]>`
    select id as chain_id, root_principal_id from agents
    where parent_id is null and created_at < now() - ${retentionDays}::int * interval '24 hours' and is_erasable(id)
    order by created_at limit ${limit}`;
}

export function readUnfinishedErasures(sql: Sql, limit: number): Promise<Tree[]> {
  return sql<Tree[]>`select chain_id, root_principal_id from erasures where not finished limit ${limit}`;
}

export function countUnfinishedErasures(prisma: PrismaClient): Promise<number> {
  return prisma.erasure.count({ where: { finished: false } });
}

/** Returns false, and stores nothing, if the tree may not be erased after all. */
export async function insertErasure(
  { sql }: Transaction,
  { chainId, rootPrincipalId }: Tree,
): Promise<boolean> {
  const { count } = await sql`
    insert into erasures (chain_id, root_principal_id)
    select ${chainId}::uuid, ${rootPrincipalId}::uuid where is_erasable(${chainId})`;
  return count > 0;
}

/** How many ledger entries an erasable tree has, and the time of the last. Such a tree has at least one. */
export async function measureLedger(sql: Sql, chainId: string): Promise<{ entries: number; last: Date }> {
  const [measured] = await sql<[{ entries: number; last: Date }]>`
    select count(*) as entries, max(time) as last from ledger where chain_id = ${chainId}`;
  return measured;
}

export function eraseAgents(tx: Transaction, { chainId, rootPrincipalId }: Tree): void {
  const { sql } = tx;
  tx.defer(sql`
    with gone as (delete from agents where ${inSubtree(sql, { rootPrincipalId, path: [chainId] })} returning id)
    insert into erased_ids (id, kind, chain_id, tuple_ids) select id, 'agent', ${chainId}::uuid, '{}' from gone`);
}

/** Deletes one batch of the rows that hold copies of a tree's text. Returns whether it found any. */
export async function eraseCopies(sql: Sql, chainId: string): Promise<boolean> {
  const ofChain = sql`chain_id = ${chainId}`;
  const ofAgents = sql`agent_id in (select id from erased_ids where chain_id = ${chainId} and kind = 'agent')`;
  // Follows a deletion named `gone`, and keeps the ids so that a request for one gets a 410.
  const keepIds = sql`
    kept as (
      insert into erased_ids (id, kind, chain_id, tuple_ids)
      select id, kind, ${chainId}::uuid, tuple_ids from gone on conflict do nothing)
    select from gone`;
  // A statement is sent only when it is awaited.
  const steps: Statement[] = [
    sql`
      with gone as (
        delete from actions where id = any (array(
          select id from actions where ${isUnder(sql, sql`chain_id`, sql`${chainId}`)} limit ${BATCH_SIZE}))
        returning id, position, 'action' as kind, ${tupleIdsOfAction(sql)} as tuple_ids),
      settled as (delete from evidence where action_position = any (array(select position from gone))),
      ${keepIds}`,
    sql`
      with gone as (
        delete from approvals where id = any (array(select id from approvals where ${ofAgents} limit ${BATCH_SIZE}))
        returning id, 'approval' as kind, '{}'::uuid[] as tuple_ids),
      ${keepIds}`,
    sql`
      with gone as (
        delete from intents where id = any (array(select id from intents where ${ofChain} limit ${BATCH_SIZE}))
        returning id, 'intent' as kind, '{}'::uuid[] as tuple_ids),
      ${keepIds}`,
    sql`
      with gone as (
        delete from events where id = any (array(select id from events where ${ofAgents} limit ${BATCH_SIZE}))
        returning id, 'cascade' as kind, '{}'::uuid[] as tuple_ids),
      ${keepIds}`,
    sql`
      delete from salt_seeds
      where agent_id = any (array(select agent_id from salt_seeds where ${ofAgents} limit ${BATCH_SIZE}))`,
    sql`
      delete from refusal_tallies
      where agent_id = any (array(select agent_id from refusal_tallies where ${ofAgents} limit ${BATCH_SIZE}))`,
    sql`
      delete from meters
      where agent_id = any (array(select agent_id from meters where ${ofAgents} limit ${BATCH_SIZE}))`,
    sql`
      delete from marks where holder_id = any (array(
        select holder_id from marks join erased_ids on erased_ids.id = holder_id
        where ${ofChain} and kind = 'agent' limit ${BATCH_SIZE}))`,
    sql`
      delete from marked_outputs
      where ${ofChain} and hash = any (array(select hash from marked_outputs where ${ofChain} limit ${BATCH_SIZE}))`,
    sql`
      with gone as (
        delete from data_flows where (gated_at, position) in (
          select gated_at, position from data_flows where ${ofAgents} limit ${BATCH_SIZE})
        returning gated_at, position),
      unqueued as (delete from unexamined_flows where (gated_at, position) in (table gone))
      select from gone`,
    sql`
      delete from follow_ups where id = any (array(select id from follow_ups where ${ofAgents} limit ${BATCH_SIZE}))`,
    sql`
      delete from instruction_texts
      where ${ofChain} and hash = any (array(select hash from instruction_texts where ${ofChain} limit ${BATCH_SIZE}))`,
    sql`
      delete from chain_entries
      where agent_id = any (array(select agent_id from chain_entries where ${ofAgents} limit ${BATCH_SIZE}))`,
  ];
  for (const step of steps) if ((await step).count > 0) return true;
  return false;
}

/**
 * Erases the bodies of one batch of ledger entries, and notes how far it got. They must be in the Merkle tree
 * already. It needs PACKING_LOCK.
 */
export async function eraseBodies(sql: Sql, chainId: string): Promise<void> {
  const entries = await sql<(Pick<Row<'LedgerEntry'>, 'index' | 'id'> & { isPacked: boolean })[]>`
    with progress as (select erased_through from erasures where chain_id = ${chainId} and not finished)
    select index, id, index < (select packed_size()) as is_packed from ledger
    where chain_id = ${chainId} and span_of(index) >= (select span_of(erased_through) from progress)
      and coalesce(index > (select erased_through from progress) and type <> 'tree.erased', false)
    order by span_of(index) fetch first (select ${BODIES_AT_ONCE}::int) rows with ties`;
  const indices = entries.map(({ index }) => index);
  const packed = entries.flatMap(({ index, isPacked }) => (isPacked ? index : []));
  await eraseFromBlocks(sql, await eraseFromArchive(sql, packed));
  await sql`update loose_bodies set bytes = null where id = any (${entries.map(({ id }) => id)}::uuid[])`;
  await sql`
    update ledger set excerpt = null, notice = null
    where index = any (${indices}::bigint[]) and coalesce(excerpt is not null or notice is not null, false)`;
  await sql`
    update erasures
    set erased_through = greatest(erased_through, ${Math.max(-1, ...indices)}), finished = ${entries.length < BODIES_AT_ONCE}
    where chain_id = ${chainId}`;
}
