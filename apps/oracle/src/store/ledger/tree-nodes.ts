import { Frontier, joinNodes, nodesOf, type Hash, type Span } from '#protocol/verify';
import type { Sql } from '../../platform/database/database.ts';
import type { Row } from '../schema/rows.ts';
import { withKeysHeld } from '../sql/locks.ts';
import { storeNodes, Tiles } from './tiles.ts';

/** While it is held, no other process extends the Merkle tree or changes the keys. */
export const MERKLE_LOCK = withKeysHeld([{ name: 'merkle tree', exclusive: true }]);

export async function treeSize(sql: Sql): Promise<number> {
  const [{ size }] = await sql<[{ size: number }]>`select merkle_size() as size`;
  return size;
}

/** The roots of the tree's full subtrees, which are all that is needed to append to it. */
export async function readFrontier(sql: Sql): Promise<Frontier> {
  const size = await treeSize(sql);
  const ids = nodesOf({ start: 0, end: size });
  const tiles = await Tiles.holding(sql, ids);
  return new Frontier(
    size,
    ids.map((id) => tiles.hashOf(id)),
  );
}

/** Any number of proofs in one query. Each takes O(log n) tiles, and a shared tile is read once. */
export async function readProofs(sql: Sql, proofs: readonly Span[][]): Promise<Hash[][]> {
  const plans = proofs.map((spans) => spans.map(nodesOf));
  const tiles = await Tiles.holding(sql, plans.flat(2));
  return plans.map((plan) => plan.map((ids) => joinNodes(ids.map((id) => tiles.hashOf(id)))));
}

/** Adds the ledger's next entries, `limit` at most, to `tree` and to the stored nodes. */
export async function appendLeaves(sql: Sql, tree: Frontier, limit: number): Promise<void> {
  // PostgreSQL computes each leaf hash (RFC 9162), so that the bodies need not be fetched. They are still loose.
  const rows = await sql<(Pick<Row<'LedgerEntry'>, 'index'> & { leaf: Buffer | null })[]>`
    select index,
      (select sha256(decode('00', 'hex') || convert_to(bytes, 'UTF8')) from loose_bodies where id = ledger.id) as leaf
    from ledger where index >= ${tree.size} order by index limit ${limit}`;
  const nodes = rows.flatMap(({ index, leaf }) => {
    if (index !== tree.size || !leaf) throw new Error(`The ledger has lost its entry at index ${tree.size}.`);
    return tree.append(leaf);
  });
  await storeNodes(sql, nodes);
}
