import type { Fragment } from 'postgres';
import type { Tuple } from '#protocol/wire';
import type { PrismaClient } from '../../generated/prisma/client.ts';
import type { Sql } from '../../platform/database/database.ts';
import { isUnder } from '../gate/action-indexes.ts';
import { evidenceOfAction, withPresentCost, type ActionRecord } from '../gate/action-record.ts';
import { apartFromCalls } from '../ledger/apart-from-calls.ts';
import { withBodies } from '../ledger/bodies.ts';
import { parseTuple } from '../ledger/tuple-reads.ts';

export interface TaskKey {
  taskId: string;
  agentId: string;
}

type RunAction = Pick<ActionRecord, 'decision' | 'monitorId' | 'evidence'>;

interface ActionCounts {
  permitted: number;
  denied: number;
  observed: number;
  withoutEvidence: number;
}

export async function findAgentOfTask(prisma: PrismaClient, taskId: string): Promise<string | undefined> {
  return (await prisma.intent.findFirst({ where: { taskId }, select: { agentId: true } }))?.agentId;
}

/** The newest `perType` tuples of each type, in ledger order. Those of single calls are left out. */
export async function readTaskTuples(
  sql: Sql,
  { taskId, agentId }: TaskKey,
  perType: number,
): Promise<{ tuples: Tuple[]; truncated: boolean }> {
  const rows = await sql<{ index: number; age: number }[]>`
    select index, age from (
      select index, row_number() over (partition by type order by index desc) as age from ledger
      where ${apartFromCalls(sql, [agentId], sql`task_id = ${taskId}`)}
    ) as ranked
    where age <= ${perType + 1} order by index`;
  const newest = rows.filter(({ age }) => age <= perType);
  const tuples = (await withBodies(sql, newest)).flatMap(({ bytes }) =>
    bytes === null ? [] : parseTuple(bytes),
  );
  return { tuples, truncated: tuples.length < rows.length };
}

export async function countActions(sql: Sql, task: TaskKey): Promise<ActionCounts> {
  const [counts] = await sql<[ActionCounts]>`
    select count(dct_id) as permitted, count(refusal) as denied, count(*) filter (where decision = 'OBSERVED') as observed,
      count(dct_id) filter (where not is_settled) as without_evidence
    from (${withPresentCost(sql, sql`select * from actions where ${isOfTask(sql, task)}`)}) as actions`;
  return counts;
}

/** The calls that the gate permitted, or let run as observed calls. */
export function readRunActions(sql: Sql, task: TaskKey): Promise<RunAction[]> {
  return sql<RunAction[]>`
    select decision, monitor_id, ${evidenceOfAction(sql)} as evidence from actions
    where ${isOfTask(sql, task)} and cost is not null`;
}

function isOfTask(sql: Sql, { taskId, agentId }: TaskKey): Fragment {
  return sql`${isUnder(sql, sql`agent_id`, sql`${agentId}`)} and task_id = ${taskId}`;
}

export async function wasBoundInTask(sql: Sql, intentId: string, taskId: string): Promise<boolean> {
  return (
    (await sql`select from intents where id = ${intentId} and task_id = ${taskId} and was_bound`).count > 0
  );
}

/** Whether any revision of the task's CONTRACT has this digest. */
export async function isContractOfTask(
  sql: Sql,
  digest: string,
  { taskId, agentId }: TaskKey,
): Promise<boolean> {
  const isIt = sql`task_id = ${taskId} and type = 'CONTRACT' and excerpt = ${digest}`;
  const { count } = await sql`
    select from ledger where ${apartFromCalls(sql, [agentId], isIt)} union all select from pending_tuples where ${isIt}`;
  return count > 0;
}
