import type postgres from 'postgres';
import type { AttemptOutcome } from '#protocol/authority';
import type { Notice, SystemTuple, WebhookAttempt } from '#protocol/wire';
import type { Sql } from '../../platform/database/database.ts';
import { expectTuple } from '../ledger/tuple-kinds.ts';
import { tupleById } from '../ledger/tuple-reads.ts';
import { asJson } from '../sql/json.ts';
import type { WebhookRecord } from './webhook-record.ts';
import type { Row } from '../schema/rows.ts';

const MAX_LOGGED_ATTEMPTS = 20;

export type Facts = Notice | SystemTuple['tuple_data']['details'];

/** A delivery that one worker holds for a while, with its webhook and its ledger entry as they are now. */
export interface Lease
  extends
    WebhookRecord,
    Pick<Row<'WebhookDelivery'>, 'ledgerIndex' | 'type' | 'failures' | 'attempts'>,
    Pick<Row<'LedgerEntry'>, 'notice' | 'time' | 'agentId' | 'chainId' | 'rootPrincipalId'> {
  leaseId: string;
  tupleId: string;
  now: Date;
}

/** A lease only postpones the due time. If its worker dies, the delivery becomes due again by itself. */
export async function leaseNext(
  sql: Sql,
  webhookId: string,
  leaseSeconds: number,
): Promise<Lease | undefined> {
  const [lease] = await sql<Lease[]>`
    with leased as (
      update webhook_deliveries set claim = gen_random_uuid(), due_at = now() + ${leaseSeconds} * interval '1 second'
      where webhook_id = ${webhookId} and ledger_index = (
        select ledger_index from webhook_deliveries
        where webhook_id = ${webhookId} and status = 'pending' and due_at <= now() and exists (
          select from webhooks where id = ${webhookId} and disabled_reason is null and paused_until <= now())
        order by due_at, ledger_index limit 1 for update skip locked)
      returning *
    )
    select webhooks.*, claim as lease_id, now(), ledger_index, leased.type, failures, attempts,
      ledger.id as tuple_id, notice, time, agent_id, chain_id, root_principal_id
    from leased join webhooks on webhooks.id = webhook_id join ledger on index = ledger_index`;
  return lease;
}

/** What a delivery tells of: its entry's notice, or else its details. Null if the entry is erased. */
export async function readFacts(sql: Sql, { notice, tupleId }: Lease): Promise<Facts | null> {
  if (notice) return notice;
  const tuple = await tupleById(sql, tupleId);
  return tuple === null ? null : expectTuple(tuple, 'SYSTEM').tuple_data.details;
}

export async function recordAttempt(
  sql: Sql,
  lease: Lease,
  attempt: WebhookAttempt,
  outcome: AttemptOutcome,
): Promise<void> {
  const { status, retryInSeconds, pauseSeconds, isGone } = outcome;
  if (pauseSeconds > 0) {
    await sql`
      update webhooks set paused_until = greatest(paused_until, now() + ${pauseSeconds}::float8 * interval '1 second')
      where id = ${lease.id} and sealed_url = ${lease.sealedUrl}`;
  }
  await sql`
    update webhook_deliveries set status = ${status}, claim = null,
      failures = failures + ${status === 'delivered' || isGone ? 0 : 1},
      due_at = now() + ${status === 'pending' ? retryInSeconds : 0}::float8 * interval '1 second',
      attempts = ${asJson(sql, [...lease.attempts, attempt].slice(-MAX_LOGGED_ATTEMPTS))}
    where ${stillHeld(sql, lease)}`;
}

export async function release(sql: Sql, lease: Lease): Promise<void> {
  await sql`update webhook_deliveries set claim = null, due_at = now() where ${stillHeld(sql, lease)}`;
}

export async function discard(sql: Sql, lease: Lease): Promise<void> {
  await sql`delete from webhook_deliveries where ${stillHeld(sql, lease)}`;
}

function stillHeld(sql: Sql, { id, ledgerIndex, leaseId }: Lease): postgres.Fragment {
  return sql`webhook_id = ${id} and ledger_index = ${ledgerIndex} and claim = ${leaseId}`;
}
