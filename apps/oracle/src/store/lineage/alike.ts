// Siblings with the same scope, terms, trust and history fare alike under any change, so a dry run judges one of them.
import type { Fragment } from 'postgres';
import { DRY_RUN_SAMPLE_SIZE } from '#protocol/wire';
import type { Sql } from '../../platform/database/database.ts';
import type { Columns } from '../schema/rows.ts';
import type { Place } from '../sql/place.ts';
import { coSponsoredBy, inSubtree, LAST_UUID, type Descendants } from './subtrees.ts';

/** Where a change can have an effect. */
export interface Reach {
  /** Every agent of the zone. */
  isZone: boolean;
  principalIds: string[];
  /** Services whose opened chains it reaches. */
  openerIds: string[];
  /** These agents and all below them. Each of them changes in its own way, so it is like no other. */
  tops: Place[];
  which: Descendants;
}

export interface Alike {
  /** The first of them, in order. */
  ids: [string, ...string[]];
  count: number;
  /** About how many bytes the scopes and terms of one of them take. */
  weight: number;
}

/** It bounds the memory of one dry run, which holds an id of each agent at worst. */
export const MOST_SCANNED = 1_000_000;

/**
 * What the query below makes of each column, so that a new one does not compile until that is decided. `grouped`
 * and `derived` must cover all that `standingOf` and `gateRequirement` read of an agent's own row.
 */
export const COLUMN_USES = {
  root_principal_id: 'grouped',
  parent_id: 'grouped',
  co_sponsors: 'grouped',
  opened_by: 'grouped',
  fold: 'grouped',
  cap: 'grouped',
  authority_scope: 'grouped',
  declared_scope: 'grouped',
  entry_terms: 'grouped',
  declared_terms: 'grouped',
  raised_budget: 'grouped',
  approved_by: 'grouped',
  e_base: 'grouped',
  risk: 'grouped',
  recorded_status: 'grouped',
  // Only a part of these matters. Of a position, it is which events above the agent came later.
  id: 'derived',
  path: 'derived',
  co_ancestors: 'derived',
  born: 'derived',
  anchor: 'derived',
  expires_at: 'derived',
  held_intent_id: 'derived',
  task: 'derived',
  // Its bonds matter only to the agents below it, which have groups of their own.
  bonded: 'unread',
  stake: 'unread',
  bond_released: 'unread',
  created_at: 'unread',
  request_hash: 'unread',
  principal: 'unread',
  purpose: 'unread',
  instruction_hash: 'unread',
  quarantine: 'unread',
  max_depth: 'unread',
  coherence_mode: 'unread',
  custody: 'unread',
  public_key: 'unread',
  entry_hash: 'unread',
  entry_timestamp: 'unread',
  sealed_key: 'unread',
  credential_epoch: 'unread',
  intent_id: 'unread',
  lineage: 'unread',
  origin_tuple_id: 'unread',
  dormant_as: 'unread',
  weight: 'unread',
} as const satisfies Record<keyof Columns<'Agent'>, 'grouped' | 'derived' | 'unread'>;

/** Those nearest the root come first. It looks at `MOST_SCANNED` agents at most. */
export function readAlike(sql: Sql, reach: Reach, now: number): Promise<Alike[]> {
  const topIds = reach.tops.flatMap(({ path }) => path.slice(-1));
  return sql<Alike[]>`
    with reached as materialized (
      select id, root_principal_id, parent_id, path, co_ancestors, co_sponsors, opened_by, born, anchor, fold, cap,
             authority_scope, declared_scope, entry_terms, declared_terms, raised_budget, approved_by, e_base, risk,
             weight, recorded_status, expires_at <= ${new Date(now)} as has_expired,
             held_intent_id is null as holds_nothing, task -> 'contract' -> 'keptTerms' as kept_terms
      from (${reachedAgents(sql, reach)}) as agents limit ${MOST_SCANNED}
    ),
    above as (
      select distinct unnest(ancestors) as id
      from (select distinct path[:cardinality(path) - 1] || co_ancestors as ancestors from reached) as lines
    ),
    earlier as materialized (
      select coalesce(array_agg(position order by position), '{}') as positions
      from (select position from events where agent_id = any (array(select id from above))
            union all
            select position from events
            where agent_id is null and principal_id = any (array(select distinct root_principal_id from reached))
      ) as events
    ),
    -- Once an agent is terminated, only a seal can make a difference to it.
    singular as (
      select distinct agent_id from events join reached on reached.id = agent_id
      where kind = 'seal' or recorded_status <> 'terminated'
      union select unnest(${topIds}::uuid[])
    )
    select (array_agg(id order by id))[:${DRY_RUN_SAMPLE_SIZE}] as ids, count(*)::int as count, max(weight) as weight
    from reached left join singular on agent_id = id
    group by cardinality(path), parent_id, root_principal_id, agent_id, co_sponsors, opened_by, fold, cap,
      authority_scope, declared_scope, entry_terms, declared_terms, raised_budget, kept_terms, approved_by, e_base,
      risk, recorded_status, has_expired, holds_nothing,
      width_bucket(born, (select positions from earlier)), width_bucket(anchor, (select positions from earlier))
    order by cardinality(path), min(born)`;
}

function reachedAgents(sql: Sql, { isZone, principalIds, openerIds, tops, which }: Reach): Fragment {
  const mayChange = {
    living: sql`dormant_as is null`,
    unterminated: sql`dormant_as is distinct from 'terminated'`,
    all: sql`true`,
  }[which];
  const isReached = tops.reduce(
    (others, top) => sql`${others} or (${inSubtree(sql, top)}) or (${coSponsoredBy(sql, top)})`,
    isZone ? sql`true` : sql`root_principal_id = any (${principalIds}::uuid[])`,
  );
  return sql`
    select * from agents where (${isReached}) and ${mayChange}
    union all
    select opened.* from agents as top, lateral (
      select * from agents
      where root_principal_id = top.root_principal_id and path >= top.path and path < top.path || ${LAST_UUID}::uuid
        and ${mayChange} offset 0) as opened
    where top.opened_by = any (${openerIds}::uuid[]) and top.recorded_status <> 'terminated'
      and top.root_principal_id <> all (${principalIds}::uuid[])`;
}
