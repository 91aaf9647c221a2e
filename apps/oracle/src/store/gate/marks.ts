import { marksToAdd, type Lineage } from '#protocol/authority';
import type { MarkedBy } from '#protocol/wire';
import type { Sql } from '../../platform/database/database.ts';
import { outputKeyOf } from '../commit/call-writes.ts';
import type { Transaction } from '../commit/transaction.ts';
import type { Row } from '../schema/rows.ts';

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

export function readOutputMarks(
  sql: Sql,
  rootPrincipalId: string,
  hashes: readonly string[],
): Promise<Pick<Output, 'markedBy'>[]> {
  return sql<Pick<Output, 'markedBy'>[]>`
    select marked_by from marked_outputs
    where root_principal_id = ${rootPrincipalId} and hash = any (${hashes.map(outputKeyOf)}::uuid[]) order by hash`;
}
