import type { Sql } from '../../platform/database/database.ts';
import { readBodies } from '../ledger/bodies.ts';
import type { LedgerRow } from '../ledger/ledger-item.ts';
import type { AgentRecord } from '../lineage/agent-record.ts';
import { inSubtree } from '../lineage/subtrees.ts';

/** In the order of their indices. With `isErased`, it also leaves out the bodies that the worker has yet to erase. */
export async function readEntries(
  sql: Sql,
  indices: readonly number[],
  isErased: boolean,
): Promise<LedgerRow[]> {
  const entries = await sql<(Pick<LedgerRow, 'index' | 'leaf'> & { isShown: boolean })[]>`
    select index, not ${isErased} or type = 'tree.erased' as is_shown, merkle_leaf(index) as leaf
    from ledger where index = any (${indices}::bigint[]) order by index`;
  const shown = entries.flatMap(({ index, isShown }) => (isShown ? index : []));
  const bodies = await readBodies(sql, shown);
  return entries.map(({ index, leaf }) => ({ index, leaf, bytes: bodies.get(index) ?? null, sealed: false }));
}

export async function hasSealWithin(sql: Sql, top: AgentRecord): Promise<boolean> {
  const { count } = await sql`
    select from events where kind = 'seal' and agent_id in (select id from agents where ${inSubtree(sql, top)}) limit 1`;
  return count > 0;
}
