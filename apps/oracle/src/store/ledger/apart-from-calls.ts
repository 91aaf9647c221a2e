import type { Fragment } from 'postgres';
import type { Sql } from '../../platform/database/database.ts';

/**
 * A condition for those of the agents' entries that meet `filter`, and are of no type that is written for each call.
 * An index holds just those, and `coalesce` keeps the planner from choosing another.
 */
export function apartFromCalls(sql: Sql, agentIds: readonly string[], filter: Fragment): Fragment {
  return sql`agent_id = any (${agentIds}::uuid[])
    and type not in ('DCT', 'EVIDENCE', 'action.permitted', 'action.denied', 'action.observed', 'tuple.accepted')
    and coalesce(${filter}, false)`;
}
