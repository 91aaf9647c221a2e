import type { Lineage, StoredLink } from '#protocol/authority';
import type { Sql } from '../../platform/database/database.ts';
import { sharedRead } from '../sql/shared-read.ts';
import type { Transaction } from '../commit/transaction.ts';
import type { Row } from '../schema/rows.ts';

const readEntries = sharedRead<Row<'ChainEntry'>>(
  ({ agentId }) => agentId,
  (sql, ids) => sql<Row<'ChainEntry'>[]>`select * from chain_entries where agent_id = any (${ids}::uuid[])`,
);

/** The signed bytes of each entry of a lineage, from the root down. Never cached: check 4 must see edits. */
export async function readLinks(sql: Sql, { agents }: Lineage): Promise<StoredLink[]> {
  const ids = agents.map(({ id }) => id);
  const rows = await readEntries(sql, ids);
  return ids.map((id) => rows.find((row) => row.agentId === id) ?? { entry: null, context: null });
}

export function storeLink(
  tx: Transaction,
  agentId: string,
  { entry, context }: { entry: string; context: string },
): void {
  tx.insert('ChainEntry', { agent_id: agentId, entry, context });
}
