// A segment is a run of blocks that is archived as one object. Segments cover the ledger from its start, with no gap.
import type { Sql } from '../../platform/database/database.ts';
import { BLOCK_SIZE, type Body } from '../ledger/block-format.ts';
import { blockOf, indicesIn, insertBlocks } from '../ledger/blocks.ts';
import type { Row } from '../schema/rows.ts';

const BLOCKS_PER_SEGMENT = 16;
/** A segment ends with the block that takes it past this. */
const SEGMENT_BYTES = 2 * 2 ** 20;

export type Segment = Row<'ArchiveSegment'>;
export type Range = Pick<Segment, 'firstBlock' | 'blocks'>;
export type Address = Pick<Segment, 'object' | 'key'>;
/** By block. */
export type Bodies = Map<number, Body[]>;

export function blocksOf({ firstBlock, blocks }: Range): number[] {
  return Array.from({ length: blocks }, (_, at) => firstBlock + at);
}

export function describeRange({ firstBlock, blocks }: Range): string {
  return `entries ${firstBlock * BLOCK_SIZE} to ${(firstBlock + blocks) * BLOCK_SIZE - 1}`;
}

export function readSegmentsHolding(sql: Sql, blocks: readonly number[]): Promise<Segment[]> {
  return sql<Segment[]>`
    select distinct segment.* from unnest(${blocks}::bigint[]) as block, lateral (
      select * from archive_segments where first_block <= block order by first_block desc limit 1) as segment
    where block < first_block + blocks`;
}

export async function readSegmentFrom(sql: Sql, block: number): Promise<Segment | undefined> {
  const [segment] = await sql<Segment[]>`
    select * from archive_segments where first_block >= ${block} order by first_block limit 1`;
  return segment;
}

export async function readLastSegment(sql: Sql): Promise<Segment | undefined> {
  const [segment] = await sql<Segment[]>`select * from archive_segments order by first_block desc limit 1`;
  return segment;
}

/** The next whose object has yet to be written, or to be written again without what was erased. */
export async function readUnsettledFrom(sql: Sql, block: number): Promise<Segment | undefined> {
  const [segment] = await sql<Segment[]>`
    select * from archive_segments where (in_database or erasures > 0) and first_block >= ${block}
    order by first_block limit 1`;
  return segment;
}

/** The first and the last object that hold the only copy of their entries. */
export async function readOuterObjects(sql: Sql): Promise<string[]> {
  const rows = await sql<Pick<Segment, 'object'>[]>`
    (select object from archive_segments where not in_database order by first_block desc limit 1)
    union all (select object from archive_segments where not in_database order by first_block limit 1)`;
  return rows.map(({ object }) => object);
}

/** The blocks that would make the next segment, if any is old enough. A checkpoint covers every block. */
export async function readDueRange(
  sql: Sql,
  days: number,
): Promise<(Range & { isFull: boolean }) | undefined> {
  const last = await readLastSegment(sql);
  const firstBlock = last ? last.firstBlock + last.blocks : 0;
  const rows = await sql<{ number: number; bytes: number; isOld: boolean }[]>`
    select number, octet_length(packed) as bytes,
      (select max(time) <= now() - ${days}::int * interval '24 hours' from ledger
       where index >= number * ${BLOCK_SIZE} and index < (number + 1) * ${BLOCK_SIZE}) as is_old
    from ledger_blocks where number >= ${firstBlock} order by number limit ${BLOCKS_PER_SEGMENT}`;
  let [blocks, size] = [0, 0];
  for (const { number, bytes, isOld } of rows) {
    if (number !== firstBlock + blocks)
      throw new Error(`The ledger has lost its block ${firstBlock + blocks}.`);
    if (!isOld || size >= SEGMENT_BYTES) break;
    [blocks, size] = [blocks + 1, size + bytes];
  }
  const isFull = blocks === BLOCKS_PER_SEGMENT || size >= SEGMENT_BYTES;
  return blocks > 0 ? { firstBlock, blocks, isFull } : undefined;
}

/**
 * The row comes before the object, so a crash leaves no object that nothing knows of. It needs PACKING_LOCK: an
 * erasure that is under way would not mark the new row, and its object would keep the erased text.
 */
export async function insertSegment(
  sql: Sql,
  { firstBlock, blocks }: Range,
  { object, key }: Address,
): Promise<Segment> {
  const [segment] = await sql<[Segment]>`
    insert into archive_segments (first_block, blocks, object, key) values (${firstBlock}, ${blocks}, ${object}, ${key})
    returning *`;
  return segment;
}

/** Only while its blocks are in the database. */
export async function readdress(sql: Sql, { firstBlock }: Range, { object, key }: Address): Promise<void> {
  await sql`update archive_segments set object = ${object}, key = ${key}, bytes = 0 where first_block = ${firstBlock}`;
}

/** Deletes the blocks, unless an erasure has reached them since `segment` was read. It needs PACKING_LOCK. */
export async function releaseBlocks(sql: Sql, segment: Segment, bytes: number): Promise<void> {
  const { count } = await sql`
    update archive_segments set in_database = false, erasures = 0, bytes = ${bytes}
    where first_block = ${segment.firstBlock} and erasures = ${segment.erasures} and object = ${segment.object}`;
  if (count > 0) await sql`delete from ledger_blocks where number = any (${blocksOf(segment)}::bigint[])`;
}

/** The reverse, on the same terms. Returns whether it did so. */
export async function restoreBlocks(sql: Sql, segment: Segment, bodies: Bodies): Promise<boolean> {
  const { count } = await sql`
    update archive_segments set in_database = true
    where first_block = ${segment.firstBlock} and erasures = ${segment.erasures} and not in_database`;
  const byIndex = [...bodies].flatMap(([block, some]) => {
    const indices = indicesIn(block);
    return some.map((body, slot): [number, Body] => [indices[slot] ?? NaN, body]);
  });
  if (count > 0) await insertBlocks(sql, blocksOf(segment), new Map(byIndex));
  return count > 0;
}

/** Its key goes with it, so its object can no longer be read. */
export async function deleteSegment(sql: Sql, { firstBlock }: Range): Promise<void> {
  await sql`delete from archive_segments where first_block = ${firstBlock}`;
}

/**
 * Marks the objects that hold these entries to be written again, and returns the entries whose blocks are in the
 * database. It needs PACKING_LOCK.
 */
export async function eraseFromArchive(sql: Sql, indices: readonly number[]): Promise<number[]> {
  const segments = await readSegmentsHolding(sql, [...new Set(indices.map(blockOf))]);
  await markForErasure(sql, segments);
  const archived = new Set(segments.filter(({ inDatabase }) => !inDatabase).flatMap(blocksOf));
  return indices.filter((index) => !archived.has(blockOf(index)));
}

export async function markForErasure(sql: Sql, segments: readonly Range[]): Promise<void> {
  const firsts = segments.map(({ firstBlock }) => firstBlock);
  await sql`update archive_segments set erasures = erasures + 1 where first_block = any (${firsts}::bigint[])`;
}
