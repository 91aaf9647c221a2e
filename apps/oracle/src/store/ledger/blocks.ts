import type { Sql } from '../../platform/database/database.ts';
import type { Row } from '../schema/rows.ts';
import type { Locks } from '../sql/locks.ts';
import { readArchivedBlocks } from './archived-blocks.ts';
import { BLOCK_SIZE, LOST, packBlock, unpackBlock, type Body } from './block-format.ts';

/** While it is held, nobody else packs or erases a body. */
export const PACKING_LOCK: Locks = [{ name: 'packing', exclusive: true }];

/** Bounds the memory that one reader takes. */
const BLOCKS_AT_ONCE = 16;

export function blockOf(index: number): number {
  return Math.floor(index / BLOCK_SIZE);
}

/** The numbers of `count` blocks, of which the first holds `index`. */
export function blocksFrom(index: number, count: number): number[] {
  return Array.from({ length: count }, (_, at) => blockOf(index) + at);
}

export function indicesIn(block: number): number[] {
  return Array.from({ length: BLOCK_SIZE }, (_, slot) => block * BLOCK_SIZE + slot);
}

/** Those that the database has. */
export async function readBlocks(sql: Sql, numbers: readonly number[]): Promise<Map<number, Buffer>> {
  const rows = await sql<Row<'LedgerBlock'>[]>`
    select number, packed from ledger_blocks where number = any (${numbers}::bigint[])`;
  return new Map(rows.map(({ number, packed }) => [number, Buffer.from(packed)]));
}

export async function readPackedBodies(sql: Sql, indices: readonly number[]): Promise<Map<number, Body>> {
  const found = new Map<number, Body>(indices.map((index) => [index, LOST]));
  await visitBlocks(sql, indices, (number, bodies = []) => {
    for (const [slot, body] of bodies.entries()) {
      const index = number * BLOCK_SIZE + slot;
      if (found.has(index)) found.set(index, body);
    }
  });
  return found;
}

/** An entry that `bodies` lacks is stored as lost. */
export async function insertBlocks(
  sql: Sql,
  numbers: readonly number[],
  bodies: ReadonlyMap<number, Body>,
): Promise<void> {
  const packing = numbers.map(async (number) => ({
    number,
    packed: await packBlock(indicesIn(number).map((index) => bodyIn(bodies, index))),
  }));
  const inserts = (await Promise.all(packing)).map(
    ({ number, packed }) => sql`insert into ledger_blocks (number, packed) values (${number}, ${packed})`,
  );
  await Promise.all(inserts);
}

/** Packs each block afresh without these entries, so that it keeps no trace of them. It needs PACKING_LOCK. */
export async function eraseFromBlocks(sql: Sql, indices: readonly number[]): Promise<void> {
  const erased = new Set(indices);
  await visitBlocks(sql, indices, async (number, bodies) => {
    const first = number * BLOCK_SIZE;
    if (!bodies) {
      throw new Error(
        `The block of entries from index ${first} is missing or damaged. Treat this as tampering.`,
      );
    }
    const packed = await packBlock(bodies.map((body, slot) => (erased.has(first + slot) ? null : body)));
    await sql`update ledger_blocks set packed = ${packed} where number = ${number}`;
  });
}

export function bodyIn(bodies: ReadonlyMap<number, Body>, index: number): Body {
  const body = bodies.get(index);
  return body === undefined ? LOST : body;
}

/** Visits each block that holds one of the entries. `bodies` is undefined if it is missing or damaged. */
async function visitBlocks(
  sql: Sql,
  indices: readonly number[],
  visit: (number: number, bodies: Body[] | undefined) => void | Promise<void>,
): Promise<void> {
  const numbers = [...new Set(indices.map(blockOf))];
  for (let from = 0; from < numbers.length; from += BLOCKS_AT_ONCE) {
    const some = numbers.slice(from, from + BLOCKS_AT_ONCE);
    const stored = await readBlocks(sql, some);
    const archived = await readArchivedBlocks(
      sql,
      some.filter((number) => !stored.has(number)),
    );
    for (const number of some) {
      // One that is in neither place may have come back from the archive between the two reads.
      const packed = archived.has(number)
        ? undefined
        : (stored.get(number) ?? (await readBlocks(sql, [number])).get(number));
      await visit(number, packed ? await unpackBlock(packed) : archived.get(number));
    }
  }
}
