import type postgres from 'postgres';
import { membersOf, subjectOf } from '#protocol/authority';
import type { Sql } from '../../platform/database/database.ts';
import type { Place } from '../sql/place.ts';
import { loadLineages, type AgentLineage } from './lineages.ts';
import { totalWeight } from './weights.ts';
import type { Row } from '../schema/rows.ts';

export const LAST_UUID = 'ffffffff-ffff-ffff-ffff-ffffffffffff';

/** The agent at `path` and all below it; with an empty path, every agent of the principal. */
export function inSubtree(sql: Sql, { rootPrincipalId, path }: Place): postgres.Fragment {
  return sql`root_principal_id = ${rootPrincipalId}
    and path >= ${path}::uuid[] and path < ${[...path, LAST_UUID]}::uuid[]`;
}

/** The agents elsewhere in the tree that descend from the one at `path` through a co-sponsorship. */
export function coSponsoredBy(sql: Sql, { rootPrincipalId, path }: Place): postgres.Fragment {
  const top = path.at(-1);
  if (top === undefined) return sql`false`;
  return sql`${inSubtree(sql, { rootPrincipalId, path: path.slice(0, 1) })}
    and co_ancestors <> '{}' and ${top}::uuid = any (co_ancestors)`;
}

interface BranchSize {
  children: number;
  descendants: number;
  sealed: number;
}

export async function branchSizes(sql: Sql, ids: readonly string[]): Promise<Map<string, BranchSize>> {
  const rows = await sql<(BranchSize & { id: string })[]>`
    select top.id, children, descendants,
      case when seals is null then 0 else (
        select count(*) from agents
        where root_principal_id = top.root_principal_id
          and path > top.path and path < top.path || ${LAST_UUID}::uuid and (path || co_ancestors) && seals
      ) end as sealed
    from agents as top, lateral (
      select array_agg(agent_id) as seals from events where kind = 'seal' and path[1] = top.path[1]
    ) as chain, lateral (
      select count(*) filter (where cardinality(path) = cardinality(top.path) + 1) as children,
             count(*) as descendants
      from agents
      where root_principal_id = top.root_principal_id
        and path > top.path and path < top.path || ${LAST_UUID}::uuid) as below
    where top.id = any (${ids}::uuid[])`;
  return new Map(rows.map((row) => [row.id, row]));
}

/** Which descendants a walk visits. A reinstatement needs `unterminated`, since it ends suspended ones too. */
export type Descendants = 'living' | 'unterminated' | 'all';

export interface Batch {
  /** Parents come first. */
  lineages: AgentLineage[];
  /** The `after` of the next batch, or undefined at the end. */
  next: readonly string[] | undefined;
}

/** Small enough that writers of the same tree wait a few tens of milliseconds for a batch. */
const BATCH_SIZE = 200;
export const BATCH_BYTES = 1_000_000;

/** The next descendants of `top` after the path `after`, which is empty at first. */
export async function loadDescendants(
  sql: Sql,
  top: Place,
  after: readonly string[],
  which: Descendants,
): Promise<Batch> {
  const conditions = {
    living: [sql`dormant_as is null`],
    unterminated: [sql`dormant_as is null`, sql`dormant_as = 'suspended'`],
    all: [sql`true`],
  }[which];
  const ranges = conditions.flatMap((condition) =>
    [inSubtree(sql, top), coSponsoredBy(sql, top)].map(
      (range) => sql`(
        select id, path, weight from agents
        where ${range} and ${condition} and path > ${after}::uuid[] and path <> ${top.path}::uuid[]
        order by path limit ${BATCH_SIZE})`,
    ),
  );
  const rows = await sql<Pick<Row<'Agent'>, 'id' | 'path' | 'weight'>[]>`
    ${ranges.reduce((all, range) => sql`${all} union all ${range}`)} order by path limit ${BATCH_SIZE}`;
  const ids = withinBytes(rows, BATCH_BYTES, ({ weight }) => weight).map(({ id }) => id);
  // Heavy ancestors are read once, but each descendant is judged against them.
  const lineages = withinBytes(await loadLineages(sql, ids), 8 * BATCH_BYTES, (lineage) =>
    totalWeight(membersOf(lineage)),
  );
  const isCutShort = lineages.length < rows.length || rows.length === BATCH_SIZE;
  const last = lineages.at(-1);
  return { lineages, next: isCutShort && last ? subjectOf(last).path : undefined };
}

/** The first items that fit, and at least one. */
export function withinBytes<Item>(items: Item[], most: number, bytesOf: (item: Item) => number): Item[] {
  let bytes = 0;
  return items.filter((item, index) => (bytes += bytesOf(item)) <= most || index === 0);
}
