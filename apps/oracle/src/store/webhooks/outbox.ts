// Each webhook has a cursor into the ledger, and a worker turns the entries after it into deliveries. So no other
// write needs to know of webhooks. When too many deliveries are pending, the rest simply wait in the ledger.
import type postgres from 'postgres';
import { typesMatching, UNNOTICED_TYPES } from '#protocol/wire';
import type { Sql } from '../../platform/database/database.ts';
import type { UnsignedWrite } from '../commit/committer.ts';
import type { Row } from '../schema/rows.ts';

const SCAN_SIZE = 5000;
const MAX_PENDING = 10_000;
const MAX_FINISHED = 10_000;
const KEEP_DAYS = 30;

export const OUTBOX_AUTOCOMMIT: UnsignedWrite = { pool: 'outbox' };
export const OUTBOX_TRANSACTION: UnsignedWrite = { pool: 'outbox', locks: [] };

/** Starts a delivery's schedule again. An attempt that is under way loses its lease. */
export function restartSchedule(sql: Sql): postgres.Fragment {
  return sql`status = 'pending', failures = 0, due_at = now(), claim = null`;
}

/** The enabled webhooks whose cursor is not at the end of the ledger. */
export function readLaggingWebhooks(sql: Sql): Promise<Pick<Row<'Webhook'>, 'id'>[]> {
  return sql<Pick<Row<'Webhook'>, 'id'>[]>`
    select id from webhooks where disabled_reason is null and queued_through < (select max(index) from ledger)`;
}

/** The enabled webhooks that are not paused, and have a delivery due. */
export function readDueWebhooks(sql: Sql): Promise<Pick<Row<'Webhook'>, 'id'>[]> {
  return sql<Pick<Row<'Webhook'>, 'id'>[]>`
    select id from webhooks where disabled_reason is null and paused_until <= now() and exists (
      select from webhook_deliveries where webhook_id = webhooks.id and status = 'pending' and due_at <= now())`;
}

/** Queues a batch of deliveries and moves the cursor past them, so it needs a transaction. Returns true if it can go on at once. */
export async function queueFromLedger(sql: Sql, id: string): Promise<boolean> {
  const [webhook] = await sql<(Pick<Row<'Webhook'>, 'events' | 'queuedThrough'> & { last: number })[]>`
    select events, queued_through, (select max(index) from ledger) as last
    from webhooks where id = ${id} for no key update skip locked`;
  if (!webhook) return false;
  const [{ room }] = await sql<[{ room: number }]>`
    select ${MAX_PENDING} - count(*) as room from webhook_deliveries where webhook_id = ${id} and status = 'pending'`;
  if (room <= 0) return false;
  const end = Math.min(webhook.last, webhook.queuedThrough + SCAN_SIZE);
  const queued = await sql<Pick<Row<'WebhookDelivery'>, 'ledgerIndex'>[]>`
    insert into webhook_deliveries (webhook_id, ledger_index, type)
    select ${id}, index, type from (
      select index, coalesce(notice ->> 'type', ${JSON.stringify(UNNOTICED_TYPES)}::text::jsonb ->> type) as type
      from ledger where index > ${webhook.queuedThrough} and index <= ${end}
        and coalesce(index > (select erased_through from erasures where chain_id = ledger.chain_id), true)
    ) as entries
    where type = any (${typesMatching(webhook.events)}::text[]) order by index limit ${room}
    on conflict (webhook_id, ledger_index) do update set ${restartSchedule(sql)} returning ledger_index`;
  const isFull = queued.length === room;
  const through = isFull ? Math.max(...queued.map(({ ledgerIndex }) => ledgerIndex)) : end;
  await sql`update webhooks set queued_through = ${through} where id = ${id}`;
  return !isFull && through < webhook.last;
}

/** Deletes old finished deliveries. Each status has its own limit, so successes never push a failure out. */
export async function pruneDeliveries(sql: Sql, id: string): Promise<void> {
  await sql`
    delete from webhook_deliveries
    where webhook_id = ${id} and status <> 'pending' and ledger_index = any (array(
      select ledger_index from (
        select ledger_index, due_at, row_number() over (partition by status order by due_at desc) as age
        from webhook_deliveries where webhook_id = ${id} and status <> 'pending'
      ) as finished
      where age > ${MAX_FINISHED} or due_at < now() - ${KEEP_DAYS} * interval '24 hours'))`;
}
