import type { Fragment } from 'postgres';
import type { Sql } from '../../platform/database/database.ts';
import { sourcesOf } from '../lists/reach.ts';
import { isHidden } from '../lists/seals.ts';
import type { Row } from '../schema/rows.ts';
import { Listing, type ListingSpec, type Source } from '../sql/listing.ts';
import { indexedForm, isOrderedBetween, orderAt } from './action-indexes.ts';
import { actionColumns, type ActionRecord } from './action-record.ts';
import { countUpTo, GROWTH, isWanted, lookupsOf, periodOf, type ActionSearch } from './action-search.ts';

/** The last action that was read. */
export interface ActionCursor {
  time: number;
  position: number;
}

export interface ActionBatch {
  after: ActionCursor | undefined;
  count: number;
  isDescending: boolean;
}

/** Meets every wanted action, and others too, in the list's order. */
type Walk = (listing: Listing<'actions'>) => Promise<Source[]>;

/**
 * One batch, in order of time. A walk soon fills it if matches are common, and a lookup if they are rare.
 * They take turns, each time reading further, so the batch costs a small multiple of the quickest way.
 */
export async function readActionBatch(
  sql: Sql,
  search: ActionSearch,
  wanted: ActionBatch,
): Promise<ActionRecord[]> {
  const { count, isDescending } = wanted;
  const spec = { ...tableOf(sql), isDescending, bounds: boundsOf(sql, search, wanted) };
  const filter = sql`${isWanted(sql, search)} and not ${isHidden(sql, search.readsSealed, sql`actions.agent_id`)}`;
  const batch = new Listing(sql, { ...spec, filter, count });
  const rowsOf = (sources: Source[]): Promise<ActionRecord[]> => batch.project(sources, actionColumns(sql));
  const { own, named } = walksOf(sql, search);
  const lookups = lookupsOf(sql, search);
  if (!named && lookups.length === 0) return rowsOf(await own(batch));

  for (let size = 2 * count; ; size *= GROWTH) {
    for (const walk of named ? [own, named] : [own]) {
      const sources = await walk(new Listing(sql, { ...spec, count: size }));
      const { walked, ids } = await sift(sql, sources, size, filter, wanted);
      if (walked < size || ids.length === count) return rowsOf([batch.among(sql`id = any (${ids}::uuid[])`)]);
    }
    for (const { rows, condition } of lookups) {
      if ((await countUpTo(sql, rows, size)) < size) return rowsOf([batch.among(condition)]);
    }
  }
}

export async function readAgentOfTask(sql: Sql, taskId: string): Promise<string | undefined> {
  const [intent] = await sql<
    Pick<Row<'Intent'>, 'agentId'>[]
  >`select agent_id from intents where task_id = ${taskId} limit 1`;
  return intent?.agentId;
}

export async function hasGated(sql: Sql, monitorId: string): Promise<boolean> {
  const listing = new Listing(sql, { ...tableOf(sql), bounds: sql`true`, count: 1 });
  return (await sql`${listing.under('monitor_id', monitorId)}`).count > 0;
}

function tableOf(sql: Sql): Pick<ListingSpec<'actions'>, 'table' | 'order' | 'indexedAs'> {
  return { table: 'actions', order: ['created_at', 'position'], indexedAs: indexedForm(sql) };
}

/** One bound for both the cursor and the start of the period: given two, an index may start at the further one. */
function boundsOf(sql: Sql, search: ActionSearch, { after, isDescending }: ActionBatch): Fragment {
  const { from, to } = periodOf(search);
  const [first, last] = [orderAt(from, 'first'), orderAt(to, 'last')];
  if (!after) return isOrderedBetween(sql, first, last);
  const read = orderAt(after.time, after.position);
  return isDescending
    ? isOrderedBetween(sql, first, read <= last ? read - 1n : last)
    : isOrderedBetween(sql, read >= first ? read + 1n : first, last);
}

function walksOf(sql: Sql, { reaches, monitorId, named }: ActionSearch): { own: Walk; named?: Walk } {
  return {
    own: async (listing) => [
      ...(await sourcesOf(sql, listing, reaches)),
      ...(monitorId ? [listing.under('monitor_id', monitorId)] : []),
    ],
    named: named && ((listing) => sourcesOf(sql, listing, [named])),
  };
}

/** Reads the first `size` rows of a walk. Returns how many there were, and the first `count` that meet the filter. */
async function sift(
  sql: Sql,
  sources: Source[],
  size: number,
  filter: Fragment,
  { count, isDescending }: ActionBatch,
): Promise<{ walked: number; ids: string[] }> {
  if (sources.length === 0) return { walked: 0, ids: [] };
  const merged = sources.map((source) => sql`(${source})`).reduce((all, next) => sql`${all} union ${next}`);
  const order = sql`${indexedForm(sql).order} ${isDescending ? sql`desc` : sql`asc`}`;
  const [sifted] = await sql<[{ walked: number; ids: string[] }]>`
    select count(*) as walked,
      coalesce((array_agg(id order by ${order}) filter (where ${filter}))[1:${count}::int], '{}') as ids
    from (select id as chosen from (${merged}) as merged order by ${order} limit ${size}) as walk,
      lateral (select * from actions where id = chosen limit 1) as actions`;
  return sifted;
}
