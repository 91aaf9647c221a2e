import { sha256Hex } from '#protocol/wire';
import type { Sql } from '../../../platform/database/database.ts';
import { BLOCK_SIZE, type Body } from '../../ledger/block-format.ts';
import { blockOf, blocksFrom, insertBlocks } from '../../ledger/blocks.ts';
import { EXCERPTED_TYPES, excerptOf } from '../../schema/excerpts.ts';
import { parseTuple } from '../../ledger/tuple-reads.ts';
import type { UpgradeStep } from './step.ts';

const BATCH_SIZE = 16 * BLOCK_SIZE;

interface OldTuple {
  /** Its index, or its number of arrival. */
  key: number;
  type: string;
  bytes: Body;
}

/** Copies the entries of a ledger that had bodies in its rows. No body is checked: a damaged one stays as it is. */
export const ledgerStep: UpgradeStep = {
  name: '0031_ledger',

  estimate: async (sql) => (await readOldRange(sql)).end,

  async convert(sql, position) {
    const { first, end, packable } = await readOldRange(sql);
    const from = position === null ? Math.min(first, 0) : Number(position);
    if (from >= end) return undefined;
    const packedEnd = blockOf(packable) * BLOCK_SIZE;
    const isPacked = from >= 0 && from < packedEnd;
    const before = isPacked ? Math.min(from + BATCH_SIZE, packedEnd) : from < 0 ? 0 : end;
    const entries = await sql<OldTuple[]>`
      select index as key, type, bytes from old_ledger
      where index >= ${from} and index < ${before} order by index limit ${BATCH_SIZE}`;
    await copyEntries(sql, entries);
    await (isPacked ? packBodies(sql, entries, from, before) : loosenBodies(sql, entries));
    const last = entries[BATCH_SIZE - 1];
    return { rows: entries.length, position: String(last ? last.key + 1 : before) };
  },

  async finish(sql) {
    const [{ lacking }] = await sql<[{ lacking: number }]>`
      select (select count(*) from old_ledger) - (select count(*) from ledger) as lacking`;
    if (lacking !== 0) throw new Error(`the new ledger lacks ${lacking} of the entries in old_ledger`);
    await sql`drop table old_ledger`;
  },
};

/** Copies the tuples that had no index yet, in their order. */
export const pendingStep: UpgradeStep = {
  name: '0031_pending',

  async estimate(sql) {
    const [{ count }] = await sql<[{ count: number }]>`
      select coalesce(max(arrival) - min(arrival) + 1, 0) as count from old_pending_tuples`;
    return count;
  },

  async convert(sql, position) {
    const tuples = await sql<OldTuple[]>`
      select arrival as key, type, bytes from old_pending_tuples
      where arrival > ${Number(position ?? Number.MIN_SAFE_INTEGER)} order by arrival limit ${BATCH_SIZE}`;
    const last = tuples.at(-1);
    if (!last) return undefined;
    await sql`
      with batch as (
        select old.*, excerpt from unnest(${keysOf(tuples)}::bigint[], ${tuples.map(oldExcerpt)}::text[]) as new (arrival, excerpt)
        join old_pending_tuples as old using (arrival)),
      bodies as (insert into loose_bodies (id, bytes) select id, bytes from batch)
      insert into pending_tuples (time, id, root_principal_id, chain_id, agent_id, task_id, type, excerpt, notice)
      select time, id, root_principal_id, chain_id, agent_id, task_id, type, excerpt, notice from batch order by arrival`;
    return { rows: tuples.length, position: String(last.key) };
  },

  async finish(sql) {
    const { count } = await sql`
      select from old_pending_tuples as old where not exists (select from loose_bodies where id = old.id)`;
    if (count > 0) throw new Error(`${count} of the tuples in old_pending_tuples were not copied`);
    await sql`drop table old_pending_tuples`;
  },
};

/** The entries below `packable` are in the Merkle tree. */
async function readOldRange(sql: Sql): Promise<{ first: number; end: number; packable: number }> {
  const [{ first, size, treeSize }] = await sql<[{ first: number; size: number; treeSize: number }]>`
    select coalesce(min(index), 0) as first, coalesce(max(index) + 1, 0) as size, merkle_size() as tree_size
    from old_ledger`;
  return { first, end: size, packable: Math.min(size, treeSize) };
}

async function copyEntries(sql: Sql, entries: OldTuple[]): Promise<void> {
  await sql`
    insert into ledger (index, time, id, root_principal_id, chain_id, agent_id, task_id, type, excerpt, notice)
    select index, time, id, root_principal_id, chain_id, agent_id, task_id, type, excerpt, notice
    from unnest(${keysOf(entries)}::bigint[], ${entries.map(oldExcerpt)}::text[]) as new (index, excerpt)
    join old_ledger using (index) order by index`;
}

async function packBodies(sql: Sql, entries: OldTuple[], from: number, before: number): Promise<void> {
  const bodies = new Map(entries.map(({ key, bytes }) => [key, bytes]));
  await insertBlocks(sql, blocksFrom(from, blockOf(before - from)), bodies);
}

async function loosenBodies(sql: Sql, entries: OldTuple[]): Promise<void> {
  await sql`
    insert into loose_bodies (id, bytes) select id, bytes from old_ledger where index = any (${keysOf(entries)}::bigint[])`;
}

function keysOf(tuples: OldTuple[]): number[] {
  return tuples.map(({ key }) => key);
}

function oldExcerpt({ type, bytes }: OldTuple): string | null {
  if (bytes === null || !EXCERPTED_TYPES.includes(type)) return null;
  try {
    return excerptOf(parseTuple(bytes), sha256Hex(bytes));
  } catch {
    // It is damaged. An audit reports that, and it must not stop the upgrade.
    return null;
  }
}
