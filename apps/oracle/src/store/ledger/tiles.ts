// The Merkle tree is stored at every fourth level, 16 hashes to a row. The three levels between are computed.
// The tiles that are served are 256 wide, but a proof would need 17 times as many hashes from each of those.
import { HASH_BYTES, nodeHash, type Hash, type NodeId } from '#protocol/verify';
import type { Sql } from '../../platform/database/database.ts';
import type { Row } from '../schema/rows.ts';

const HEIGHT = 4;
/** `merkle_size` and `merkle_leaf`, in the database, know this too. */
const WIDTH = 2 ** HEIGHT;

type TileRow = Row<'MerkleTile'>;

/** Some tiles, and every node that follows from them. */
export class Tiles {
  private readonly stored: Map<string, Buffer>;
  private readonly computed = new Map<string, Hash>();

  private constructor(rows: readonly TileRow[]) {
    this.stored = new Map(rows.map((row) => [nameOf(row), Buffer.from(row.hashes)]));
  }

  /** One query, which reads each tile once. */
  static async holding(sql: Sql, nodes: readonly NodeId[]): Promise<Tiles> {
    const wanted = [...new Map(nodes.map(tileOf).map((tile) => [nameOf(tile), tile])).values()];
    // One subquery for each tile, because a join might be planned as a scan of the whole index.
    const rows = await sql<TileRow[]>`
      select level, index,
        coalesce((select hashes from merkle_tiles where level = wanted.level and index = wanted.index), '') as hashes
      from unnest(${wanted.map(({ level }) => level)}::smallint[], ${wanted.map(({ index }) => index)}::bigint[])
        as wanted (level, index)`;
    return new Tiles(rows);
  }

  hashOf(node: NodeId): Hash {
    if (node.level % HEIGHT === 0) return this.storedHash(node);
    const known = this.computed.get(nameOf(node));
    if (known) return known;
    const [level, index] = [node.level - 1, node.index * 2];
    const hash = nodeHash(this.hashOf({ level, index }), this.hashOf({ level, index: index + 1 }));
    this.computed.set(nameOf(node), hash);
    return hash;
  }

  private storedHash(node: NodeId): Hash {
    const start = (node.index % WIDTH) * HASH_BYTES;
    const hash = this.stored.get(nameOf(tileOf(node)))?.subarray(start, start + HASH_BYTES);
    if (hash?.length !== HASH_BYTES) throw new Error(`The Merkle tree has lost its node ${nameOf(node)}.`);
    return hash;
  }
}

/** Appends new nodes, which must come in the order in which the tree made them. */
export async function storeNodes(sql: Sql, nodes: readonly (NodeId & { hash: Hash })[]): Promise<void> {
  const byName = new Map<string, NodeId & { hex: string }>();
  for (const node of nodes.filter(({ level }) => level % HEIGHT === 0)) {
    const tile = byName.get(nameOf(tileOf(node))) ?? { ...tileOf(node), hex: '' };
    tile.hex += Buffer.from(node.hash).toString('hex');
    byName.set(nameOf(tile), tile);
  }
  const tiles = [...byName.values()];
  await sql`
    insert into merkle_tiles (level, index, hashes)
    select level, index, decode(hex, 'hex') from unnest(
      ${tiles.map(({ level }) => level)}::smallint[], ${tiles.map(({ index }) => index)}::bigint[],
      ${tiles.map(({ hex }) => hex)}::text[]) as tile (level, index, hex)
    on conflict (level, index) do update set hashes = merkle_tiles.hashes || excluded.hashes`;
}

/** The hashes of `count` nodes of a stored level, end to end. Undefined if the tree does not have them all yet. */
export async function readHashes(sql: Sql, first: NodeId, count: number): Promise<Buffer | undefined> {
  const [from, to] = [tileOf(first).index, tileOf({ ...first, index: first.index + count - 1 }).index];
  const rows = await sql<Pick<TileRow, 'hashes'>[]>`
    select hashes from merkle_tiles where level = ${first.level} and index between ${from} and ${to} order by index`;
  const start = (first.index % WIDTH) * HASH_BYTES;
  const hashes = Buffer.concat(rows.map((row) => row.hashes)).subarray(start, start + count * HASH_BYTES);
  return hashes.length === count * HASH_BYTES ? hashes : undefined;
}

/** The tile that holds a node, or the hashes that it is computed from. */
function tileOf({ level, index }: NodeId): NodeId {
  const above = level % HEIGHT;
  return { level: level - above, index: Math.floor(index / 2 ** (HEIGHT - above)) };
}

function nameOf({ level, index }: NodeId): string {
  return `${level}/${index}`;
}
