import type { Sql } from '../../platform/database/database.ts';
import type { Row } from '../schema/rows.ts';

/** A principal's latest lockdown. */
interface Lockdown extends Pick<Row<'Event'>, 'principalId'> {
  /** When an admin enabled the principal again. Null while the lockdown lasts. */
  liftedAt: Date | null;
}

type Root = Pick<Row<'Agent'>, 'id' | 'rootPrincipalId' | 'path'>;

/** Only the ledger says when a principal was enabled again. */
export function readLatestLockdowns(sql: Sql, principalIds: string[]): Promise<Lockdown[]> {
  return sql<Lockdown[]>`
    select principal_id, (
      select min(time)
      from (select type, root_principal_id, time, excerpt from ledger
            where type_and_principal(type, root_principal_id) = type_and_principal('principal.changed', principal_id)
            union all select type, root_principal_id, time, excerpt from pending_tuples) as tuples
      where type = 'principal.changed' and root_principal_id = principal_id and time > locked_at
        and excerpt = 'enabled') as lifted_at
    from (
      select principal_id, max(created_at) as locked_at from events
      where kind = 'lockdown' and agent_id is null and principal_id = any (${principalIds}::uuid[])
      group by principal_id) as latest`;
}

/** The ids of the principals' chains that were opened before `time`, and are not recorded as terminated. */
export async function readChainsOpenedBefore(
  sql: Sql,
  principalIds: string[],
  time: Date,
): Promise<string[]> {
  const roots = await sql<Pick<Root, 'id'>[]>`
    select id from agents
    where parent_id is null and root_principal_id = any (${principalIds}::uuid[]) and created_at < ${time}
      and recorded_status <> 'terminated'`;
  return roots.map(({ id }) => id);
}

/** The roots that a delegate opened before it was locked down, and that no lockdown has reached yet. */
export function readRootsOfLockedDelegates(sql: Sql): Promise<Root[]> {
  return sql<Root[]>`
    select distinct agents.id, root_principal_id, agents.path
    from events join agents on opened_by = principal_id and born < position
    where kind = 'lockdown' and agent_id is null and recorded_status <> 'terminated'
      and not exists (select from events where kind = 'lockdown' and (agent_id = agents.id
        or (agent_id is null and principal_id = root_principal_id and position > born)))`;
}
