import type { Sql } from '../../platform/database/database.ts';
import type { Place } from '../sql/place.ts';
import type { EventRecord } from './event-record.ts';

/** The narrowing at that place whose grace period ends last. With `by`, the last to end by then. */
export async function readLastNarrowing(
  sql: Sql,
  { rootPrincipalId, path }: Place,
  by?: Date,
): Promise<EventRecord | undefined> {
  const [event] = await sql<EventRecord[]>`
    select * from events
    where principal_id = ${rootPrincipalId} and path = ${path}::uuid[] and kind = 'narrow'
      ${by ? sql`and deadline <= ${by}` : sql``}
    order by deadline desc limit 1`;
  return event;
}

/** The seal for which the agent's sponsor lost its stake. */
export async function readSlashingSeal(sql: Sql, agentId: string): Promise<EventRecord | undefined> {
  const [seal] = await sql<EventRecord[]>`
    select * from events where agent_id = ${agentId} and kind = 'seal' and severity is not null`;
  return seal;
}

/** The event on this agent that the request with this id only repeated. */
export async function readRepeatedBy(
  sql: Sql,
  agentId: string,
  requestId: string,
): Promise<EventRecord | undefined> {
  const [event] = await sql<EventRecord[]>`
    select * from events
    where agent_id = ${agentId} and repeats is not null
      and repeats @> jsonb_build_array(jsonb_build_object('id', ${requestId}::text))`;
  return event;
}

/** Stops counting at `most`. */
export async function countNarrowings(
  sql: Sql,
  agentId: string,
  afterPosition: number,
  most: number,
): Promise<number> {
  const { count } = await sql`
    select from events where agent_id = ${agentId} and position > ${afterPosition} and kind = 'narrow' limit ${most}`;
  return count;
}
