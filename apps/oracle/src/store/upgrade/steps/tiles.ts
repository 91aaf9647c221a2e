import { storeNodes } from '../../ledger/tiles.ts';
import { readFrontier } from '../../ledger/tree-nodes.ts';
import type { UpgradeStep } from './step.ts';

const BATCH_SIZE = 16_384;

/** Builds the tiles from the leaves of the tree that had a row for each node. The other nodes follow from those. */
export const tilesStep: UpgradeStep = {
  name: '0030_tiles',

  async estimate(sql) {
    const [{ size }] = await sql<[{ size: number }]>`
      select coalesce(max(index) + 1, 0) as size from old_merkle_nodes where level = 0`;
    return size;
  },

  async convert(sql) {
    const tree = await readFrontier(sql);
    const leaves = await sql<{ index: number; hash: Buffer }[]>`
      select index, hash from old_merkle_nodes where level = 0 and index >= ${tree.size}
      order by index limit ${BATCH_SIZE}`;
    if (leaves.length === 0) return undefined;
    const nodes = leaves.flatMap(({ index, hash }) => {
      if (index !== tree.size) throw new Error(`old_merkle_nodes has no leaf at index ${tree.size}`);
      return tree.append(hash);
    });
    await storeNodes(sql, nodes);
    return { rows: leaves.length, position: String(tree.size) };
  },

  async finish(sql) {
    await sql`drop table old_merkle_nodes`;
  },
};
