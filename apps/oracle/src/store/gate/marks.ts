import { marksToAdd, type Lineage } from '#protocol/authority';
import type { MarkedBy } from '#protocol/wire';
import type { Sql } from '../../platform/database/database.ts';
import { outputKeyOf } from '../commit/call-writes.ts';
import type { Transaction } from '../commit/transaction.ts';
import type { Row } from '../schema/rows.ts';
import { groupRead, groupReadOne } from '../sql/group-read.ts';

type Output = Row<'MarkedOutput'>;

/**
 * Marks are only ever added, so this needs no lock. They commit with the permit, and every decision reads them
 * with its lineage: a call that begins after the permit's answer cannot miss them.
 */
export function addMarks(tx: Transaction, lineage: Lineage, gained: MarkedBy): void {
  for (const { holderId, name, below, actionId } of marksToAdd(lineage, gained)) {
    tx.insert('Mark', { holder_id: holderId, name, below, action_id: actionId, position: tx.position });
  }
}

/** Each key is a principal's id, a space and an output's key. */
const readOutputs = groupRead(async (sql, keys) => {
  const rows = await sql<(Pick<Output, 'markedBy'> & { key: string })[]>`
    select key, marked_by from unnest(${keys}::text[]) as key, lateral (
      select marked_by from marked_outputs
      where root_principal_id = left(key, 36)::uuid and hash = substr(key, 38)::uuid limit 1) as output`;
  return new Map(rows.map(({ key, markedBy }) => [key, markedBy]));
});

export async function readOutputMarks(
  sql: Sql,
  rootPrincipalId: string,
  hashes: readonly string[],
): Promise<MarkedBy[]> {
  const keys = hashes.map((hash) => `${rootPrincipalId} ${outputKeyOf(hash)}`).sort();
  const found = await readOutputs(sql, keys);
  return keys.map((key) => found.get(key)).filter((marks) => marks !== undefined);
}

/** The other principals that are the same person. */
export const readSameAs = groupReadOne(async (sql, ids) => {
  const rows = await sql<Pick<Row<'Principal'>, 'id' | 'sameAs'>[]>`
    select id, same_as from principals where id = any (${ids}::uuid[])`;
  return new Map(rows.map(({ id, sameAs }) => [id, sameAs]));
});
