import type { Sql } from '../../platform/database/database.ts';
import { BLOCK_SIZE } from './block-format.ts';
import { blockOf, blocksFrom, indicesIn, insertBlocks } from './blocks.ts';
import { readBodies } from './bodies.ts';

export interface PackingState {
  ledgerSize: number;
  packedSize: number;
  /** The entries below this index are in the Merkle tree, and may be packed. */
  packableSize: number;
  /** What the two tables take that every tuple passes through, with their dead rows. */
  transitBytes: number;
  /** The same without their indexes. */
  transitRowBytes: number;
}

export async function readPackingState(sql: Sql): Promise<PackingState> {
  const [state] = await sql<[PackingState]>`
    select ledger_size, packed_size(), least(ledger_size, merkle_size()) as packable_size,
      pg_total_relation_size('pending_tuples') + pg_total_relation_size('loose_bodies') as transit_bytes,
      pg_table_size('pending_tuples') + pg_table_size('loose_bodies') as transit_row_bytes
    from (select coalesce(max(index) + 1, 0) as ledger_size from ledger) as sizes`;
  return state;
}

export function countFullBlocks({ packedSize, packableSize }: PackingState): number {
  return Math.max(0, blockOf(packableSize) - blockOf(packedSize));
}

/** Moves loose bodies into the next blocks, `most` at most, and returns how many blocks it made. It needs PACKING_LOCK. */
export async function packBlocks(sql: Sql, most: number): Promise<number> {
  const state = await readPackingState(sql);
  const count = Math.min(most, countFullBlocks(state));
  if (count === 0) return 0;
  const numbers = blocksFrom(state.packedSize, count);
  await insertBlocks(sql, numbers, await readBodies(sql, numbers.flatMap(indicesIn)));
  await sql`
    delete from loose_bodies where id = any (array(
      select id from ledger where index >= ${state.packedSize} and index < ${state.packedSize + count * BLOCK_SIZE}))`;
  return count;
}
