// Every reader gets the bodies of tuples from here. A body is loose at first, and then in a block. It only moves
// that way, so one that is not loose when it is asked for is in a block from then on.
import type { Sql } from '../../platform/database/database.ts';
import type { Row } from '../schema/rows.ts';
import type { Body } from './block-format.ts';
import { bodyIn, readPackedBodies } from './blocks.ts';

/** By index. */
export async function readBodies(sql: Sql, indices: readonly number[]): Promise<Map<number, Body>> {
  if (indices.length === 0) return new Map();
  // A block comes first. Otherwise a new loose row could replace a body that no trigger lets anyone change.
  const rows = await sql<{ index: number; bytes: Body }[]>`
    select index, bytes from ledger, lateral (select bytes from loose_bodies where id = ledger.id offset 0) as loose
    where index = any (${indices}::bigint[]) and index >= (select packed_size())`;
  const loose = new Map(rows.map(({ index, bytes }) => [index, bytes]));
  const others = indices.filter((index) => !loose.has(index));
  return new Map([...loose, ...(await readPackedBodies(sql, others))]);
}

/** The same rows of the ledger, each with its body. */
export async function withBodies<Entry extends { index: number }>(
  sql: Sql,
  entries: readonly Entry[],
): Promise<(Entry & { bytes: Body })[]> {
  const indices = entries.map(({ index }) => index);
  const bodies = await readBodies(sql, indices);
  return entries.map((entry) => ({ ...entry, bytes: bodyIn(bodies, entry.index) }));
}

/** Of committed tuples, whether or not they have an index yet. An id that no tuple has is left out. */
export async function bodiesById(sql: Sql, ids: readonly string[]): Promise<Map<string, Body>> {
  const rows = await sql<(Row<'LooseBody'> & { index: number | null; isPacked: boolean })[]>`
    select id, null::bigint as index, false as is_packed, bytes from loose_bodies where id = any (${ids}::uuid[])
    union all
    select id, index, index < (select packed_size()), null from ledger where id = any (${ids}::uuid[])`;
  const bodies = new Map(rows.flatMap(({ id, index, bytes }) => (index === null ? [[id, bytes]] : [])));
  const others = rows.flatMap(({ id, index, isPacked }) =>
    index !== null && (isPacked || !bodies.has(id)) ? { id, index } : [],
  );
  const indices = others.map(({ index }) => index);
  const packed = await readPackedBodies(sql, indices);
  for (const { id, index } of others) bodies.set(id, bodyIn(packed, index));
  return bodies;
}
