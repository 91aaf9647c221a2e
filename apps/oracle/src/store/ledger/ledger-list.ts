import type { Fragment } from 'postgres';
import { SYSTEM_EVENTS, type LedgerQuery } from '#protocol/wire';
import type { Sql } from '../../platform/database/database.ts';
import { agentsCalled } from '../agents/agent-words.ts';
import { tupleIdsOfAction } from '../gate/action-record.ts';
import { hasExternalId } from '../gate/action-search.ts';
import type { PositionBatch } from '../lists/reach.ts';
import { isHidden, isSealed } from '../lists/seals.ts';
import { allOf, Listing, type Source } from '../sql/listing.ts';
import { withBodies } from './bodies.ts';
import type { LedgerRow } from './ledger-item.ts';

type IndexRange = [first: number, last: number];

/** `principalIds` are those that `root_principal` names. */
export type LedgerSearch = Omit<LedgerQuery, 'root_principal'> & { principalIds?: string[] };

export async function readLedgerBatch(
  sql: Sql,
  query: LedgerSearch,
  range: IndexRange | undefined,
  { after, count, readsSealed }: PositionBatch,
): Promise<LedgerRow[]> {
  const isDescending = query.order === 'desc';
  const [least, most] = range ?? [0, Number.MAX_SAFE_INTEGER];
  const first = isDescending ? least : Math.max(least, after + 1);
  const last = isDescending && after >= 0 ? Math.min(most, after - 1) : most;
  const listing = new Listing(sql, {
    table: 'ledger',
    order: ['index'],
    isDescending,
    bounds: sql`index between ${first} and ${last}`,
    coarse: {
      order: sql`span_of(index)`,
      bounds: sql`span_of(index) between span_of(${first}) and span_of(${last})`,
    },
    filter: filterOf(sql, query),
    count,
  });
  const entries = await listing.project<Omit<LedgerRow, 'bytes'>>(
    await narrowestSources(sql, listing, query, readsSealed),
    sql`index, ${isSealed(sql, sql`ledger.agent_id`)} as sealed,
      merkle_leaf(ledger.index) as leaf`,
  );
  return withBodies(sql, entries);
}

/** The first and the last index that can match, if the query limits them. */
export async function readIndexRange(
  sql: Sql,
  { index, since, until }: LedgerQuery,
): Promise<IndexRange | undefined> {
  if (index) return [Number(index), Number(index)];
  if (!since && !until) return undefined;
  const [{ first, last }] = await sql<[{ first: number | null; last: number | null }]>`
    select min(first_index) as first, max(last_index) as last from ledger_spans
    where ${allOf(sql, since && sql`latest >= ${instant(sql, since)}`, until && sql`earliest <= ${instant(sql, until)}`)}`;
  return [first ?? 0, last ?? -1];
}

function filterOf(sql: Sql, query: LedgerSearch): Fragment {
  const { chain_id, agent_id, task_id, type, category, principalIds, since, until } = query;
  return allOf(
    sql,
    chain_id && sql`chain_id = ${chain_id}`,
    agent_id && sql`agent_id = ${agent_id}`,
    task_id && sql`task_id = ${task_id}`,
    type && sql`type = ${type}`,
    category && sql`type = any (${eventsOf(category)}::text[])`,
    principalIds && sql`root_principal_id = any (${principalIds}::uuid[])`,
    since && sql`time >= ${instant(sql, since)}`,
    until && sql`time <= ${instant(sql, until)}`,
  );
}

async function narrowestSources(
  sql: Sql,
  whole: Listing<'ledger'>,
  query: LedgerSearch,
  readsSealed: boolean,
): Promise<Source[]> {
  const { external_id, agent, principalIds } = query;
  if (principalIds?.length === 0) return [];
  const called = agent ? agentsCalled(sql, agent) : undefined;
  const isAmong = called?.includes(sql`ledger.agent_id`) ?? sql`true`;
  const listing = whole.where(isAmong);
  if (external_id) return [listing.among(sql`id = any (${tuplesOfCall(sql, external_id, readsSealed)})`)];
  for (const column of ['task_id', 'agent_id'] as const) {
    const id = query[column];
    if (id) return [listing.under(column, id)];
  }
  const around = (rows: Listing<'ledger'>): Source[] => widerSources(sql, rows, query);
  if (!called) return around(whole);
  return whole.scattered({
    keys: called.ids,
    gathered: whole.underEach('agent_id', called.ids),
    around,
    isAmong,
  });
}

function widerSources(sql: Sql, listing: Listing<'ledger'>, query: LedgerSearch): Source[] {
  const { chain_id, type, category, principalIds } = query;
  if (chain_id) return [listing.under('chain_id', chain_id)];
  const types = type ? [type] : category && eventsOf(category);
  return (principalIds ?? [undefined]).map((owner) => {
    if (!types) return owner ? listing.under('root_principal_id', owner) : listing.all();
    if (!owner) return listing.underEach('type', sql`select unnest(${types}::text[])`);
    const keys = sql`select distinct type_and_principal(wanted, ${owner}) from unnest(${types}::text[]) as wanted`;
    return listing.underEach(sql`type_and_principal(type, root_principal_id)`, keys);
  });
}

function instant(sql: Sql, time: string): Fragment {
  return sql`to_timestamp(${Date.parse(time) / 1000})`;
}

/** A sealed call's external id is secret like the rest of its tuples, so a search for it must find nothing. */
function tuplesOfCall(sql: Sql, externalId: string, readsSealed: boolean): Fragment {
  return sql`array(
    select unnest(${tupleIdsOfAction(sql)}) from actions
    where ${hasExternalId(sql, externalId)} and not ${isHidden(sql, readsSealed, sql`actions.agent_id`)})`;
}

function eventsOf(category: string): string[] {
  return Object.entries(SYSTEM_EVENTS).flatMap(([event, [own]]) => (own === category ? event : []));
}
