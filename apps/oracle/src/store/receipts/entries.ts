import type { Sql } from '../../platform/database/database.ts';
import type { LedgerRow } from '../ledger/ledger-item.ts';
import type { AgentRecord } from '../lineage/agent-record.ts';
import { inSubtree } from '../lineage/subtrees.ts';
import type { Row } from '../schema/rows.ts';
import { selectedIndices, type Selection } from './selection.ts';

/**
 * The length in bytes of each selected entry below `treeSize`, by index. No body is read, and it stops early
 * once it is sure to have found more than `most` entries.
 */
export async function readEntryLengths(
  sql: Sql,
  selection: Selection,
  treeSize: number,
  most: number,
): Promise<Map<number, number>> {
  // A selection may give each index twice.
  const rows = await sql<(Pick<Row<'LedgerEntry'>, 'index'> & { length: number | null })[]>`
    select index, (select octet_length(bytes) from ledger where index = chosen.index) as length
    from (${selectedIndices(sql, selection)}) as chosen where index < ${treeSize} limit ${2 * most + 1}`;
  return new Map(rows.map(({ index, length }) => [index, length ?? 0]));
}

/** In index order. With `isErased`, it also leaves out the bodies that the worker has yet to erase. */
export function readEntries(sql: Sql, indices: readonly number[], isErased: boolean): Promise<LedgerRow[]> {
  return sql<LedgerRow[]>`
    select index, case when not ${isErased} or type = 'tree.erased' then bytes end as bytes, false as sealed,
      merkle_leaf(ledger.index) as leaf
    from ledger where index = any (${indices}::bigint[]) order by index`;
}

export async function hasSealWithin(sql: Sql, top: AgentRecord): Promise<boolean> {
  const { count } = await sql`
    select from events where kind = 'seal' and agent_id in (select id from agents where ${inSubtree(sql, top)}) limit 1`;
  return count > 0;
}
