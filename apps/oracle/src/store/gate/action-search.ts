// Which actions a list or a total is about. Several indexes may hold them, and only reading tells which is quickest.
import type { Fragment } from 'postgres';
import { ADAPTER_SUFFIX, stemsOf, type ActionFilter } from '#protocol/wire';
import type { Sql } from '../../platform/database/database.ts';
import { agentsMaybeNamed } from '../agents/agent-words.ts';
import { isWithin, type Reach } from '../lists/reach.ts';
import { allOf } from '../sql/listing.ts';
import { indexedForm, isUnder } from './action-indexes.ts';

export interface ActionSearch {
  filter: Omit<ActionFilter, 'root_principal'> & { principalId?: string };
  /** The caller may read the actions of these agents, and those that it gated. */
  reaches: Reach[];
  monitorId?: string;
  /** The agents that the filter names, if the caller may read only some of their actions. */
  named?: Reach;
  readsSealed: boolean;
}

/** How much more of each index is read when none has yet given the answer. */
export const GROWTH = 4;

/** Whether a row meets the filter, but for its times, and the caller may read it, but for seals. */
export function isWanted(sql: Sql, { filter, reaches, monitorId }: ActionSearch): Fragment {
  const { principalId, chain_id, agent_id, task_id, tool, decision, scope, external_id } = filter;
  const { agent_name, would_refuse } = filter;
  const isGated = monitorId ? sql`monitor_id = ${monitorId}` : sql`false`;
  const isReadable = reaches.reduce((any, reach) => sql`${any} or ${belongsTo(sql, reach)}`, isGated);
  return allOf(
    sql,
    principalId && sql`root_principal_id = ${principalId}`,
    chain_id && sql`chain_id = ${chain_id}`,
    agent_id && sql`agent_id = ${agent_id}`,
    task_id && sql`task_id = ${task_id}`,
    agent_name && isByAgentNamed(sql, agent_name),
    tool && sql`tool = ${tool}`,
    decision && sql`decision = ${decision}`,
    would_refuse && sql`(would_refuse is not null) = ${would_refuse === 'true'}`,
    scope && touches(sql, scope),
    filter.resource && touchesResource(sql, filter.resource),
    external_id && sql`external_id = ${external_id}`,
    sql`(${isReadable})`,
  );
}

export function belongsTo(sql: Sql, reach: Reach): Fragment {
  if (reach.kind === 'principal') return sql`root_principal_id = ${reach.place.rootPrincipalId}`;
  if (reach.kind === 'chain') return sql`chain_id = ${reach.place.id}`;
  return isWithin(sql, reach, sql`agent_id`);
}

/** A way to the wanted calls, and to others too, through an index that has no order. */
export interface Lookup {
  condition: Fragment;
  /** The same calls. It has an empty row for each key without one, so that counting rows counts all the work. */
  rows: Fragment;
}

export function lookupsOf(sql: Sql, search: ActionSearch): Lookup[] {
  const [keyed, name] = [hasKeys(sql, search), search.filter.agent_name];
  return [
    ...(keyed ? [{ condition: keyed, rows: sql`select * from actions where ${keyed} offset 0` }] : []),
    ...(name === undefined ? [] : [byAgentName(sql, name)]),
  ];
}

/** Undefined if the filter has nothing that only the index `actions_by_keys` knows. */
function hasKeys(sql: Sql, { filter, reaches, monitorId, named }: ActionSearch): Fragment | undefined {
  const { tool, decision, scope, resource, external_id } = filter;
  const wouldRefuse = filter.would_refuse === 'true';
  if ((tool ?? decision ?? scope ?? resource ?? external_id) === undefined && !wouldRefuse) return undefined;
  const tokens = [scope, resource && pathOf(resource)].filter((token) => token !== undefined);
  const { place } = named ?? (reaches.length === 1 && !monitorId ? reaches[0] : undefined) ?? {};
  // The subquery hides the keys from the planner, which would otherwise read the whole table for a common one.
  return sql`
    ${indexedKeys(sql)} @> (select action_keys(
      ${place?.rootPrincipalId ?? null}::uuid, ${place?.path[0] ?? null}::uuid, ${decision ?? null}::text,
      ${tool ?? null}::text, ${tokens.join('\n')}::text, ${external_id ?? null}::text, ${wouldRefuse}::boolean))`;
}

export function hasExternalId(sql: Sql, externalId: string): Fragment {
  return sql`
    ${indexedKeys(sql)} @> (select action_keys(null, null, null, null, null, ${externalId}::text))
    and coalesce(external_id = ${externalId}, false)`;
}

function indexedKeys(sql: Sql): Fragment {
  return sql`action_keys(root_principal_id, chain_id, decision, tool, scope, external_id, would_refuse is not null)`;
}

function byAgentName(sql: Sql, name: string): Lookup {
  const { key } = indexedForm(sql);
  const agents = agentsMaybeNamed(sql, name);
  return {
    condition: sql`${key(sql`agent_id`)} = any (array(select ${key(sql`id`)} from (${agents}) as named))`,
    rows: sql`
      select found.* from (${agents}) as named left join lateral (
        select * from actions where ${isUnder(sql, sql`agent_id`, sql`named.id`)} offset 0) as found on true`,
  };
}

/** The filter's times, in milliseconds. Both are always given, so that one plan suits every query. */
export function periodOf({ filter: { since, until } }: ActionSearch): { from: number; to: number } {
  return { from: since ? Date.parse(since) : 0, to: until ? Date.parse(until) : Date.UTC(10_000) };
}

/** How many rows a query has, counting no further than `most`. */
export async function countUpTo(sql: Sql, rows: Fragment, most: number): Promise<number> {
  const [{ found }] = await sql<[{ found: number }]>`
    select count(*) as found from (select from (${rows}) as candidate limit (select ${most}::bigint)) as counted`;
  return found;
}

/** As `agentNameOf` names it. */
function isByAgentNamed(sql: Sql, name: string): Fragment {
  return sql`(
    select case when cardinality(path) = 1 then principal = ${name}
      else substring(regexp_replace(principal, ${ADAPTER_SUFFIX.source}::text, '') from '[^/]*$') = ${encodeURIComponent(name)} end
    from agents where agents.id = actions.agent_id)`;
}

function touches(sql: Sql, token: string): Fragment {
  return sql`exists (
    select from unnest(string_to_array(scope, chr(10))) as touched where touched = ${token} or touched ^@ any (${stemsOf([token])}::text[]))`;
}

/** It tests the keys too, so that a walk finds the same calls as the index. */
function touchesResource(sql: Sql, resource: string): Fragment {
  const path = pathOf(resource);
  if (path === ':') return sql`false`;
  return sql`exists (
    select from unnest(string_to_array(scope, chr(10))) as touched
    where strpos(translate(search_fold(touched), '/.', '::') || ':', (select translate(search_fold(${path}), '/.', '::') || ':')) > 0
      and action_keys(null, null, null, null, touched, null)
        @> (select action_keys(null, null, null, null, ${path}::text, null)))`;
}

/** As a token with no action. */
function pathOf(resource: string): string {
  const segments = resource
    .trim()
    .split(/[:/]/)
    .filter((segment) => segment !== '' && segment !== '*');
  return `:${segments.join(':')}`;
}
