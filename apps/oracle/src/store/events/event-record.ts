import type { AuthorityEvent } from '#protocol/authority';
import type { Sql } from '../../platform/database/database.ts';
import type { Place } from '../sql/place.ts';
import { withNumbers, type Row } from '../schema/rows.ts';
import type { Transaction } from '../commit/transaction.ts';
import type { PrismaClient } from '../../generated/prisma/client.ts';

export interface EventRecord extends Omit<Row<'Event'>, 'path' | 'cursor'> {
  /** Empty when the event is on the principal. */
  path: readonly string[];
  cursor: readonly string[];
}

export async function findEvent(prisma: PrismaClient, id: string): Promise<EventRecord | undefined> {
  const event = await prisma.event.findUnique({ where: { id } });
  return event ? withNumbers(event) : undefined;
}

/** Like `findEvent`, for a transaction or a hot path. */
export async function readEvent(sql: Sql, id: string): Promise<EventRecord | undefined> {
  const [event] = await sql<EventRecord[]>`select * from events where id = ${id}`;
  return event;
}

export function insertEvent(tx: Transaction, event: EventRecord): void {
  tx.insert('Event', {
    id: event.id,
    position: event.position,
    kind: event.kind,
    principal_id: event.principalId,
    agent_id: event.agentId,
    path: event.path,
    scope: event.scope,
    created_at: event.createdAt,
    deadline: event.deadline,
    by_admin: event.byAdmin,
    by_principal: event.byPrincipal,
    severity: event.severity,
    actor: event.actor,
    reason: event.reason,
    request_hash: event.requestHash,
    undoes: event.undoes,
    repeats: event.repeats,
    status: event.status,
    cursor: event.cursor,
    affected: event.affected,
    due_at: event.dueAt,
  });
}

/** Needs the tree's exclusive lock. */
export function saveRepeats(tx: Transaction, { id, repeats }: EventRecord): void {
  tx.defer(tx.sql`update events set repeats = ${JSON.stringify(repeats)}::text::jsonb where id = ${id}`);
}

export function placeOf({ principalId, path }: EventRecord): Place {
  return { rootPrincipalId: principalId, path };
}

export function authorityEventOf(event: EventRecord): AuthorityEvent {
  const { id, position, kind, scope, createdAt, deadline, byAdmin, byPrincipal } = event;
  const times = { at: createdAt.getTime(), deadline: deadline.getTime() };
  return { id, position, kind, scope, ...times, byAdmin, byPrincipal };
}
