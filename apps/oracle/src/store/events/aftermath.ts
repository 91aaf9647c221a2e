import type { Sql } from '../../platform/database/database.ts';
import { LAST_UUID } from '../lineage/subtrees.ts';
import { storedStatus } from '../lists/lagging.ts';

/** What has become of an event since it was stored. */
export interface Aftermath {
  id: string;
  /** An agent is recorded as waiting for its deadline. */
  inGrace: boolean;
  /** It is a revocation, and its agent has been reinstated. */
  undone: boolean;
}

/** Of the agents in grace below one event. Any further ones would have to be waiting for other events too. */
const MOST_LOOKED_AT = 2000;

export async function readAftermaths(sql: Sql, eventIds: string[]): Promise<Map<string, Aftermath>> {
  const rows = await sql<Aftermath[]>`
    select id,
      case when status = 'done' or deadline <= now() then false else exists (
        select from (
          (select task, expires_at from agents
           where ${storedStatus(sql)} = 'grace' and root_principal_id = events.principal_id
             and path >= events.path and path < events.path || ${LAST_UUID}::uuid limit ${MOST_LOOKED_AT})
          union all
          (select task, expires_at from agents
           where co_ancestors <> '{}' and root_principal_id = events.principal_id
             and path >= events.path[:1] and path < events.path[:1] || ${LAST_UUID}::uuid
             and events.agent_id = any (co_ancestors) and recorded_status = 'grace' limit ${MOST_LOOKED_AT})
        ) as waiting
        where task ->> 'graceCause' = events.id::text and expires_at > now()) end as in_grace,
      kind = 'revoke' and exists (select from agents where id = events.agent_id and anchor > events.position) as undone
    from events where id = any (${eventIds}::uuid[])`;
  return new Map(rows.map((row) => [row.id, row]));
}
