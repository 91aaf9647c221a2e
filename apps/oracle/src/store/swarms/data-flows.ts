import type { DataFlow } from '#protocol/authority';
import type { Sql } from '../../platform/database/database.ts';
import type { Row } from '../schema/rows.ts';

type FlowRow = Row<'DataFlow'>;

/** One principal's new flows, and when the first and the last of them were gated. */
export interface UnexaminedFlows extends Pick<FlowRow, 'rootPrincipalId'> {
  positions: number[];
  earliest: Date;
  latest: Date;
}

/** A call through which data left the zone, and the scope of the agent that made it. */
type Exit = Pick<FlowRow, 'actionId'> & Pick<Row<'Agent'>, 'authorityScope'>;

interface Period {
  from: Date;
  to: Date;
}

/** The oldest `limit` flows that have not been examined, grouped by principal. */
export function readUnexaminedFlows(sql: Sql, limit: number): Promise<UnexaminedFlows[]> {
  return sql<UnexaminedFlows[]>`
    select root_principal_id, json_agg(position) as positions, min(gated_at) as earliest, max(gated_at) as latest
    from (select * from unexamined_flows order by gated_at, position limit ${limit}) as batch,
      lateral (select root_principal_id from data_flows
               where (gated_at, position) = (batch.gated_at, batch.position) limit 1) as flow
    group by 1`;
}

/**
 * For each agent, its last examined exit, and its last new one in each second. Following an exit back also finds
 * the same agent's earlier exits, but only within one window, so the last exit alone would miss some of a backlog.
 */
export function readExits(sql: Sql, rootPrincipalId: string, { from, to }: Period): Promise<Exit[]> {
  return sql<(Exit & { moment: Date | null })[]>`
    select distinct on (agent_id, moment) action_id, authority_scope,
      (select date_trunc('second', gated_at) from unexamined_flows
       where (gated_at, position) = (data_flows.gated_at, data_flows.position)) as moment
    from data_flows join agents on agents.id = agent_id
    where data_flows.root_principal_id = ${rootPrincipalId} and external and gated_at between ${from} and ${to}
    order by agent_id, moment, position desc`;
}

/** Newest first. */
export async function readFlows(
  sql: Sql,
  rootPrincipalId: string,
  { from, to }: Period,
  limit: number,
): Promise<DataFlow[]> {
  const rows = await sql<
    (Pick<FlowRow, 'actionId' | 'agentId' | 'external'> & {
      at: number;
      scope: string[];
      inputs: string;
      outputs: string;
    })[]
  >`
    select action_id, agent_id, round(extract(epoch from gated_at) * 1000)::bigint as at, external,
      string_to_array(scope, chr(10)) as scope, encode(inputs, 'hex') as inputs, encode(outputs, 'hex') as outputs
    from data_flows where root_principal_id = ${rootPrincipalId} and gated_at between ${from} and ${to}
    order by gated_at desc, position desc limit ${limit}`;
  return rows.map((flow) => ({ ...flow, inputs: hashesIn(flow.inputs), outputs: hashesIn(flow.outputs) }));
}

export async function markExamined(
  sql: Sql,
  { positions, earliest, latest }: UnexaminedFlows,
): Promise<void> {
  await sql`
    delete from unexamined_flows
    where gated_at between ${earliest} and ${latest} and coalesce(position = any (${positions}::bigint[]), false)`;
}

export async function deleteExaminedFlows(sql: Sql, olderThanSeconds: number): Promise<void> {
  await sql`
    delete from data_flows where gated_at < now() - ${olderThanSeconds} * interval '1 second' and not exists (
      select from unexamined_flows where (gated_at, position) = (data_flows.gated_at, data_flows.position))`;
}

function hashesIn(hex: string): string[] {
  return hex.match(/.{64}/g) ?? [];
}
