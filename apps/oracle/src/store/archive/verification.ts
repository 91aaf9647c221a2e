import { hash } from 'node:crypto';
import { HASH_BYTES } from '#protocol/verify';
import type { Sql } from '../../platform/database/database.ts';
import { BLOCK_SIZE, unpackBlock, type Body } from '../ledger/block-format.ts';
import { readHashes } from '../ledger/tiles.ts';
import type { Bodies } from './segments.ts';

export interface Verified {
  /** With null for what is erased. A block that is damaged, or differs from the Merkle tree, is left out. */
  bodies: Bodies;
  /** Whether the blocks still hold the text of an erased entry. */
  holdsErased: boolean;
}

/** Opens blocks of one segment. What is erased is told by the database, so it is hidden before its object is rewritten. */
export async function verifyBlocks(sql: Sql, packed: ReadonlyMap<number, Buffer>): Promise<Verified> {
  const verified: Verified = { bodies: new Map(), holdsErased: false };
  if (packed.size === 0) return verified;
  const start = Math.min(...packed.keys()) * BLOCK_SIZE;
  const end = (Math.max(...packed.keys()) + 1) * BLOCK_SIZE;
  const [leaves, erased] = await Promise.all([
    readHashes(sql, { level: 0, index: start }, end - start),
    readErased(sql, start, end),
  ]);
  const isInTree = (body: Body, index: number): boolean => {
    const at = (index - start) * HASH_BYTES;
    return body === null || leaves?.toString('hex', at, at + HASH_BYTES) === hash('sha256', `\0${body}`);
  };
  for (const [block, bytes] of packed) {
    const [first, stored = []] = [block * BLOCK_SIZE, await unpackBlock(bytes)];
    const bodies = stored.map((body, slot) => (erased.has(first + slot) ? null : body));
    if (bodies.length === 0 || !bodies.every((body, slot) => isInTree(body, first + slot))) continue;
    verified.bodies.set(block, bodies);
    verified.holdsErased ||= bodies.some((body, slot) => body !== stored[slot]);
  }
  return verified;
}

async function readErased(sql: Sql, start: number, end: number): Promise<Set<number>> {
  const rows = await sql<{ index: number }[]>`
    select index from ledger
    where index >= ${start} and index < ${end} and type <> 'tree.erased'
      and index <= (select erased_through from erasures where chain_id = ledger.chain_id)`;
  return new Set(rows.map(({ index }) => index));
}
