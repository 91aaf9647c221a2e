// Finds the rows that belong to a set of agents. This only narrows a search: the access rules still judge each row.
import type { Fragment } from 'postgres';
import type { Sql } from '../../platform/database/database.ts';
import { chainIdOf, type AgentPlace } from '../lineage/agent-record.ts';
import type { Place } from '../sql/place.ts';
import { coSponsoredBy, inSubtree } from '../lineage/subtrees.ts';
import { Listing, type Column, type ListingSpec, type Source } from '../sql/listing.ts';
import { isHidden } from './seals.ts';

/** A set of agents. */
export type Reach =
  | { kind: 'zone'; place?: undefined }
  /** The chains that a service opened for others. */
  | { kind: 'delegated'; serviceId: string; place?: undefined }
  | { kind: 'principal'; place: Place }
  /** A subtree includes the agents that its top co-sponsors. */
  | { kind: 'chain' | 'subtree' | 'agent'; place: AgentPlace };

/** The tables whose rows have an `agent_id` and a `root_principal_id`, with an index on each. */
type AgentTable = 'actions' | 'approvals' | 'intents' | 'ledger';

/** A filter that has its own indexes for the zone, a principal and a chain. */
export interface IndexedFilter<Table extends AgentTable> {
  column: Column<Table>;
  value: string;
  /** Few rows match, so the chain's index is the quickest for one agent or subtree too. */
  isRare: boolean;
}

/** How a table is indexed, beyond its `agent_id`, `chain_id` and `root_principal_id`. */
export interface Indexes<Table extends AgentTable> {
  /** In place of a column `chain_id`. */
  chain?: Fragment;
  /** The condition of its partial indexes. */
  only?: Fragment;
  key?: IndexedFilter<Table>;
}

/** Which batch of a list to read, and for whom. */
export interface PositionBatch {
  /** The last `position` that was read, or -1. */
  after: number;
  order?: 'asc' | 'desc';
  count: number;
  readsSealed: boolean;
}

/** Whether that agent is within the reach. */
export function isWithin(sql: Sql, reach: Reach, agentId: Fragment): Fragment {
  const ofAgent = (condition: Fragment): Fragment =>
    sql`(select ${condition} from agents as member where member.id = ${agentId})`;
  if (reach.kind === 'zone') return sql`true`;
  if (reach.kind === 'delegated') {
    return ofAgent(
      sql`(select opened_by from agents as root where root.id = member.path[1]) = ${reach.serviceId}`,
    );
  }
  if (reach.kind === 'principal')
    return ofAgent(sql`member.root_principal_id = ${reach.place.rootPrincipalId}`);
  if (reach.kind === 'agent') return sql`${agentId} = ${reach.place.id}`;
  return ofAgent(sql`${reach.place.id}::uuid = any (member.path || member.co_ancestors)`);
}

async function sourcesWithin<Table extends AgentTable>(
  sql: Sql,
  whole: Listing<Table>,
  reach: Reach,
  indexes: Indexes<Table>,
): Promise<Source[]> {
  const { chain = sql`chain_id`, only = sql`true`, key } = indexes;
  const keyed = key ? whole.equals(key.column, key.value) : sql`true`;
  const listing = whole.where(keyed);
  const inZone = (rows: Listing<Table>): Source =>
    key ? rows.under(key.column, key.value, only) : rows.all(only);
  const isAmong = isWithin(sql, reach, sql`agent_id`);
  if (reach.kind === 'zone') return [inZone(whole)];
  if (reach.kind === 'delegated') {
    const keys = sql`select id from agents where opened_by = ${reach.serviceId}`;
    const gathered = listing.underEach(chain, keys, only);
    return listing.scattered({ keys, gathered, around: (window) => [inZone(window)], isAmong });
  }

  if (reach.kind === 'principal')
    return [whole.under('root_principal_id', reach.place.rootPrincipalId, sql`${only} and ${keyed}`)];

  const { place } = reach;
  const ofChain = (rows: Listing<Table>): Source =>
    rows.under(chain, chainIdOf(place), sql`${only} and ${keyed}`);
  if (reach.kind === 'chain') return [ofChain(whole)];
  if (key?.isRare) return [ofChain(whole.where(isAmong))];
  if (reach.kind === 'agent') return [listing.under('agent_id', place.id, only)];
  const keys = sql`
    select id from agents where ${inSubtree(sql, place)} union all select id from agents where ${coSponsoredBy(sql, place)}`;
  const gathered = listing.underEach('agent_id', keys, only);
  return listing.scattered({ keys, gathered, around: (window) => [ofChain(window)], isAmong });
}

/** The rows of a table that are filed under the agents within reach. */
export async function sourcesOf<Table extends AgentTable>(
  sql: Sql,
  listing: Listing<Table>,
  reaches: Reach[],
  indexes: Indexes<Table> = {},
): Promise<Source[]> {
  return (await Promise.all(reaches.map((reach) => sourcesWithin(sql, listing, reach, indexes)))).flat();
}

/** Where a batch starts, and which way it runs. */
export function spanOf(
  sql: Sql,
  { after, order, count }: Omit<PositionBatch, 'readsSealed'>,
): Pick<ListingSpec<AgentTable>, 'bounds' | 'isDescending' | 'count'> {
  if (order !== 'desc') return { bounds: sql`position > ${after}`, count };
  return { bounds: after < 0 ? sql`true` : sql`position < ${after}`, isDescending: true, count };
}

/** A batch. Sealed agents' rows are left out, unless the reader may see them. */
export function byPosition<Table extends 'approvals' | 'intents'>(
  sql: Sql,
  table: Table,
  batch: PositionBatch,
): Listing<Table> {
  const name: 'approvals' | 'intents' = table;
  const filter = sql`not ${isHidden(sql, batch.readsSealed, sql`${sql(name)}.agent_id`)}`;
  return new Listing(sql, { table, order: ['position'], filter, ...spanOf(sql, batch) });
}
