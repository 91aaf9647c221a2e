import type { Fragment } from 'postgres';
import { ADAPTER_SUFFIX, spawnedNameOf, type Meters, type Usage, type UsageQuery } from '#protocol/wire';
import type { Sql } from '../../platform/database/database.ts';
import { METER_CEILING } from '../commit/reservations.ts';
import { coSponsoredBy, inSubtree } from '../lineage/subtrees.ts';
import type { Reach } from '../lists/reach.ts';
import { isHidden } from '../lists/seals.ts';
import { indexedForm, isOrderedBetween, isUnder, orderAt } from './action-indexes.ts';
import { withPresentCost } from './action-record.ts';
import { belongsTo, countUpTo, GROWTH, isWanted, lookupsOf, periodOf } from './action-search.ts';
import type { ActionSearch } from './action-search.ts';

const FIRST_COUNT = 25;

export interface UsageBatch {
  groupBy: UsageQuery['group_by'];
  /** The `storedKey` of the last total that was read. */
  after: string | undefined;
  count: number;
}

interface Totals extends Pick<Usage, 'key' | 'permitted' | 'denied' | 'observed'> {
  depth: number;
  wouldRefuse: number;
  spent: Meters;
  reserved: Meters;
}

/**
 * Totals the rows alone, and reads no tuple. Calls are first added up for each agent, so that its seal and its name
 * are not looked up for each call. An erased agent has no row, which leaves out the calls that have yet to be deleted.
 */
export async function readUsage(
  sql: Sql,
  search: ActionSearch,
  { groupBy, after, count }: UsageBatch,
): Promise<{ storedKey: string; usage: Usage }[]> {
  const calls = await fewestRows(sql, waysOf(sql, search));
  if (!calls) return [];
  const wanted = sql`
    select * from (${calls.rows}) as actions where coalesce(${inPeriod(sql, search)} and ${isWanted(sql, search)}, false)`;
  const totals = await sql<Totals[]>`
    with by_agent as (
      select agent_id, ${keyOfCall(sql, groupBy)} as call_key, meter,
        count(*) filter (where is_first and decision = 'PERMITTED') as permitted,
        count(*) filter (where is_first and decision = 'DENIED') as denied,
        count(*) filter (where is_first and decision = 'OBSERVED') as observed,
        count(*) filter (where is_first and would_refuse is not null) as would_refuse,
        sum(amount::numeric) filter (where is_settled) as spent,
        sum(amount::numeric) filter (where not is_settled) as reserved
      from (${withPresentCost(sql, wanted)}) as actions
        left join json_each_text(present_cost) with ordinality as used (meter, amount, nth) on true,
        lateral (select coalesce(nth, 1) = 1 as is_first) as once
      group by 1, 2, 3),
    by_meter as (
      select coalesce(call_key, agent_key) collate "C" as key, meter, min(depth) as depth,
        sum(permitted) as permitted, sum(denied) as denied, sum(observed) as observed, sum(would_refuse) as would_refuse,
        sum(spent) as spent, sum(reserved) as reserved
      from by_agent, lateral (
        select ${keyOfAgent(sql, groupBy)} as agent_key, cardinality(path) - 1 as depth from agents
        where id = by_agent.agent_id and not ${isHidden(sql, search.readsSealed, sql`by_agent.agent_id`)} limit 1) as agent
      group by 1, 2)
    select key, min(depth) as depth, sum(permitted)::bigint as permitted, sum(denied)::bigint as denied,
      sum(observed)::bigint as observed, sum(would_refuse)::bigint as would_refuse,
      ${metersOf(sql, sql`spent`)} as spent, ${metersOf(sql, sql`reserved`)} as reserved
    from by_meter where coalesce(key > ${after ?? null}::text, true) group by key order by key limit ${count}`;
  return totals.map(({ key, depth, permitted, denied, observed, wouldRefuse, spent, reserved }) => {
    const shown = groupBy === 'agent_name' ? spawnedNameOf({ principal: key, depth }) : key;
    const usage = { key: shown, permitted, denied, observed, would_refuse: wouldRefuse, spent, reserved };
    return { storedKey: key, usage };
  });
}

function metersOf(sql: Sql, amount: Fragment): Fragment {
  return sql`coalesce(
    jsonb_object_agg(meter, least(${amount}, ${METER_CEILING}::bigint)) filter (where ${amount} is not null), '{}')`;
}

function keyOfCall(sql: Sql, groupBy: UsageBatch['groupBy']): Fragment {
  if (groupBy === 'tool') return sql`tool`;
  return groupBy === 'day' ? sql`to_char(created_at at time zone 'UTC', 'YYYY-MM-DD')` : sql`null::text`;
}

function keyOfAgent(sql: Sql, groupBy: UsageBatch['groupBy']): Fragment {
  if (groupBy === 'root_principal') return sql`(select uri from principals where id = root_principal_id)`;
  if (groupBy === 'chain') return sql`path[1]::text`;
  return sql`case when cardinality(path) = 1 then principal else regexp_replace(principal, ${ADAPTER_SUFFIX.source}::text, '') end`;
}

/** Of queries that each hold every wanted call, finds one that is at most a few times longer than the shortest. */
async function fewestRows(sql: Sql, ways: Fragment[]): Promise<{ rows: Fragment } | undefined> {
  const [only] = ways;
  if (ways.length <= 1) return only && { rows: only };
  for (let size = FIRST_COUNT; ; size *= GROWTH) {
    for (const rows of ways) if ((await countUpTo(sql, rows, size)) < size) return { rows };
  }
}

function waysOf(sql: Sql, search: ActionSearch): Fragment[] {
  const { reaches, monitorId, named } = search;
  const period = inPeriod(sql, search);
  const parts = reaches.map((reach) => ({
    rows: rowsWithin(sql, reach, period),
    has: belongsTo(sql, reach),
  }));
  if (monitorId) {
    const rows = rowsUnder(sql, sql`monitor_id`, sql`${monitorId}::uuid`, period);
    parts.push({ rows, has: sql`monitor_id = ${monitorId}` });
  }
  if (parts.length === 0) return [];
  // A call that two parts hold is taken from the first.
  const own = parts
    .map(({ rows }, index) => {
      const isEarlier = parts.slice(0, index).reduce((any, { has }) => sql`${any} or ${has}`, sql`false`);
      return sql`select * from (${rows}) as part where (${isEarlier}) is not true`;
    })
    .reduce((all, next) => sql`${all} union all ${next}`);
  const wider = [...(named ? [named] : []), ...reaches.flatMap(around)];
  return [
    own,
    ...wider.map((reach) => rowsWithin(sql, reach, period)),
    ...lookupsOf(sql, search).map(({ rows }) => rows),
  ];
}

/** Where the calls of a reach with many chains or agents lie side by side, among others. */
function around(reach: Reach): Reach[] {
  if (reach.kind === 'delegated') return [{ kind: 'zone' }];
  if (reach.kind !== 'subtree') return [];
  const [id] = reach.place.path;
  return [{ kind: 'chain', place: { ...reach.place, id, path: [id] } }];
}

function rowsWithin(sql: Sql, reach: Reach, period: Fragment): Fragment {
  // A key with no calls gives an empty row, so that counting rows also counts the work of looking under keys.
  const underEach = (column: Fragment, keys: Fragment): Fragment => sql`
    select found.* from (${keys}) as known (key)
    left join lateral (${rowsUnder(sql, column, sql`known.key`, period)}) as found on true`;
  if (reach.kind === 'zone') return sql`select * from actions where ${period} offset 0`;
  if (reach.kind === 'delegated')
    return underEach(sql`chain_id`, sql`select id from agents where opened_by = ${reach.serviceId}`);
  if (reach.kind === 'principal')
    return rowsUnder(sql, sql`root_principal_id`, sql`${reach.place.rootPrincipalId}::uuid`, period);
  const { kind, place } = reach;
  if (kind === 'chain') return rowsUnder(sql, sql`chain_id`, sql`${place.id}::uuid`, period);
  if (kind === 'agent') return rowsUnder(sql, sql`agent_id`, sql`${place.id}::uuid`, period);
  const elsewhere = sql`${coSponsoredBy(sql, place)} and ${place.id}::uuid <> all (path)`;
  return underEach(
    sql`agent_id`,
    sql`select id from agents where ${inSubtree(sql, place)} union all select id from agents where ${elsewhere}`,
  );
}

/** Written like `Listing.under`, so that only the index that starts with `column` can serve it. */
function rowsUnder(sql: Sql, column: Fragment, key: Fragment, period: Fragment): Fragment {
  const indexed = indexedForm(sql);
  return sql`
    select * from actions where ${isUnder(sql, column, key)} and ${period}
    order by ${indexed.key(column)}, ${indexed.order} limit (select ${Number.MAX_SAFE_INTEGER}::bigint)`;
}

function inPeriod(sql: Sql, search: ActionSearch): Fragment {
  const { from, to } = periodOf(search);
  return isOrderedBetween(sql, orderAt(from, 'first'), orderAt(to, 'last'));
}
