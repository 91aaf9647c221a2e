import type { PrismaClient } from '../../generated/prisma/client.ts';
import type { Sql } from '../../platform/database/database.ts';
import type { Transaction } from '../commit/transaction.ts';
import { withNumbers, type Row } from '../schema/rows.ts';

export type ApprovalRow = Row<'Approval'>;

type NewApproval = Pick<
  ApprovalRow,
  'agentId' | 'rootPrincipalId' | 'approvers' | 'unlisted' | 'record' | 'arguments' | 'heldBy'
>;

export async function readApproval(sql: Sql, id: string): Promise<ApprovalRow | undefined> {
  const [approval] = await sql<ApprovalRow[]>`select * from approvals where id = ${id}`;
  return approval;
}

export async function findApproval(prisma: PrismaClient, id: string): Promise<ApprovalRow | undefined> {
  const approval = await prisma.approval.findUnique({ where: { id } });
  return approval ? withNumbers(approval) : undefined;
}

/** The newest approval that an agent asked for with the proposal that has this digest. */
export async function readLatestApproval(
  sql: Sql,
  agentId: string,
  digest: string,
): Promise<ApprovalRow | undefined> {
  const [latest] = await sql<ApprovalRow[]>`
    select * from approvals where agent_id = ${agentId} and digest = ${digest} order by position desc limit 1`;
  return latest;
}

/** Only a call's approval has arguments, and only while it is stored as pending. */
export async function countPendingCalls(sql: Sql, agentId: string): Promise<number> {
  return (await sql`select from approvals where agent_id = ${agentId} and arguments is not null`).count;
}

export function insertApproval(tx: Transaction, approval: NewApproval): void {
  const { agentId, rootPrincipalId, approvers, unlisted, record, heldBy } = approval;
  const { approval_id, digest } = record.statement;
  tx.defer(tx.sql`
    insert into approvals (id, position, agent_id, root_principal_id, digest, status, approvers, unlisted,
                           record, arguments, held_by, created_at)
    values (${approval_id}, ${tx.position}, ${agentId}, ${rootPrincipalId}, ${digest}, 'pending',
            ${approvers}::text[], ${unlisted}::text[], ${JSON.stringify(record)}::text::jsonb,
            ${approval.arguments}, ${heldBy && JSON.stringify(heldBy)}::text::jsonb, ${new Date(tx.now)})`);
}

/** Lets a monitor read an approval that it has been told to wait for. */
export function addMonitor(tx: Transaction, id: string, monitorId: string): void {
  tx.defer(tx.sql`
    update approvals set monitor_ids = monitor_ids || ${monitorId}::uuid
    where id = ${id} and ${monitorId}::uuid <> all (monitor_ids)`);
}

/** An approver who answered by its id finds it again among their own. */
export function listForApprover(tx: Transaction, id: string, approver: string): void {
  tx.defer(tx.sql`
    update approvals set approvers = approvers || ${approver}::text, unlisted = array_remove(unlisted, ${approver})
    where id = ${id} and ${approver} = any (unlisted)`);
}

/** A call's arguments are deleted as soon as its approval is no longer pending. */
export function saveApproval(tx: Transaction, { id, status, record }: ApprovalRow): void {
  tx.defer(tx.sql`
    update approvals
    set status = ${status}, record = ${JSON.stringify(record)}::text::jsonb,
        arguments = case when ${status === 'pending'} then arguments end
    where id = ${id}`);
}

/** Ends up to `limit` approvals that have expired, or whose call's contract no longer holds. Returns how many. */
export async function endLapsedApprovals(sql: Sql, limit: number): Promise<number> {
  const { count } = await sql`
    update approvals set status = 'ended', arguments = null
    where id = any (array(
      select id from approvals
      where status in ('pending', 'approved')
        and ((record #>> '{statement,expires_at}')::timestamptz <= now()
          or (arguments is not null and (
            select intents.status <> 'bound' or record #>> '{proposal,contract_hash}' is distinct from
              coalesce(task #>> '{contract,repeats,digest}', task #>> '{contract,digest}')
            from agents left join intents on intents.id = agents.intent_id where agents.id = approvals.agent_id)))
      limit ${limit} for update skip locked))`;
  return count;
}
