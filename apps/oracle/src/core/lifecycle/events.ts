import { v7 as uuid } from 'uuid';
import { capAfter, countsRoots, deadlineOf, onAgent, standingOf, subjectOf } from '#protocol/authority';
import type { AuthorityEvent } from '#protocol/authority';
import type { EventKind, Policy, Scope, Severity } from '#protocol/wire';
import { toEventCopy } from '../../store/schema/events.ts';
import type { AgentRecord } from '../../store/lineage/agent-record.ts';
import { foldHistory } from './folding.ts';
import type { AgentLineage } from '../../store/lineage/lineages.ts';
import { catchUpRecord } from './catch-up.ts';
import type { Author } from '../../store/commit/author.ts';
import type { Transaction } from '../../store/commit/transaction.ts';
import type { Place } from '../../store/sql/place.ts';
import {
  authorityEventOf,
  insertEvent,
  readEvent,
  type EventRecord,
} from '../../store/events/event-record.ts';
import { rescheduleWalk } from '../../store/events/walks.ts';
import { endRootsHeldIntents } from '../../store/intents/held-intents.ts';
import type { Sql } from '../../platform/database/database.ts';
import { assertSameRequest } from '../../platform/http/retries.ts';

/** If nobody works on a cascade for this long, its job is taken to be lost and is queued again. */
export const REQUEUE_AFTER_MS = 2000;

/** A command to narrow, revoke or the like. Once stored, it is an event. */
export interface Order {
  id?: string;
  kind: EventKind;
  scope?: Scope;
  reason: string;
  graceSeconds?: number;
  severity?: Severity;
  undoes?: AuthorityEvent | null;
  requestHash?: string | null;
}

/** When an event happens, and who causes it. A transaction is one. */
interface Occasion {
  now: number;
  position: number;
  policy: Policy;
  author: Author | null;
}

/** The event that an order would make. Nothing is stored. */
export function draftEvent({ now, position, policy, author }: Occasion, on: Place, what: Order): EventRecord {
  return {
    id: what.id ?? uuid(),
    position,
    kind: what.kind,
    principalId: on.rootPrincipalId,
    agentId: on.path.at(-1) ?? null,
    path: on.path,
    scope: what.scope ?? null,
    createdAt: new Date(now),
    deadline: new Date(deadlineOf(what.kind, what.graceSeconds, now, policy)),
    byAdmin: author?.isAdmin ?? false,
    byPrincipal: author?.party.kind === 'principal' && author.party.id === on.rootPrincipalId,
    actor: author?.party.principal ?? '',
    reason: what.reason,
    requestHash: what.requestHash ?? null,
    status: 'propagating',
    cursor: [],
    affected: 0,
    severity: what.severity ?? null,
    undoes: what.undoes ? toEventCopy(what.undoes) : null,
    repeats: null,
    dueAt: new Date(now + REQUEUE_AFTER_MS),
  };
}

/** Stores one row, whatever the size of the subtree. It binds every descendant as soon as it is committed. */
export function startEvent(tx: Transaction, on: Place, order: Order): EventRecord {
  const event = draftEvent(tx, on, order);
  const { id, kind, scope, reason, deadline } = event;
  insertEvent(tx, event);
  tx.staged.events.push({ on, event: authorityEventOf(event) });
  const details = { cascade_id: id, kind, principal_id: event.principalId, scope, reason };
  tx.ledger.system(
    'cascade.started',
    { ...details, deadline: deadline.toISOString(), severity: order.severity },
    { about: on, notice: { type: 'cascade.started', cascade_id: id, kind } },
  );
  // An event on a principal counts as one on each of its roots.
  if (event.agentId === null) endRootsHeldIntents(tx, event.principalId);
  tx.cascadeIds.push(id);
  if (scope) tx.narrowings.push({ id, on: event.agentId ?? event.principalId });
  return event;
}

/** The event that an earlier copy of this request made. */
export async function retriedEvent(
  sql: Sql,
  { id, requestHash = null }: { id?: string; requestHash?: string | null },
): Promise<EventRecord | undefined> {
  const event = id === undefined ? undefined : await readEvent(sql, id);
  if (event) assertSameRequest(event.requestHash, requestHash);
  return event;
}

/** Starts an event on an agent, and records its effect on that agent at once. The worker does the descendants. */
export function imposeEvent(tx: Transaction, lineage: AgentLineage, order: Order): EventRecord {
  const agent = subjectOf(lineage);
  catchUpRecord(tx, lineage);
  // Earlier events above it must be judged by the cap that it had then, so they are folded before the cap changes.
  if (order.scope) foldHistory(tx, lineage);
  const event = startEvent(tx, agent, order);
  agent.events.push(authorityEventOf(event));
  if (order.scope) {
    agent.cap = capAfter(agent, order.scope);
    tx.agents.save(agent);
  }
  endHeldIntent(tx, agent);
  catchUpRecord(tx, lineage);
  // The worker counts only those below the event.
  if (countsRoots(event)) foldHistory(tx, lineage);
  return event;
}

export function endHeldIntent(tx: Transaction, agent: AgentRecord): void {
  if (agent.heldIntentId === null) return;
  tx.intents.change(agent.heldIntentId, { status: 'ended' });
  agent.heldIntentId = null;
  tx.agents.save(agent);
}

/** Frees the agent from every earlier event. Only binding its intent or reinstating it may do that. */
export function markBinding(tx: Transaction, lineage: AgentLineage): void {
  const agent = subjectOf(lineage);
  const { unanswered } = standingOf(lineage);
  // After this the worker could not tell which events had affected the agent, so they are counted now.
  foldHistory(tx, lineage);
  for (const { id } of unanswered.filter(onAgent('disputes'))) {
    // The dispute is settled. Its second walk is brought forward, to tell the descendants that they may go on.
    rescheduleWalk(tx, id, new Date(tx.now + REQUEUE_AFTER_MS));
    tx.cascadeIds.push(id);
  }
  agent.bindingPosition = tx.position;
  agent.dormantAs = null;
  agent.recordedStatus = 'live';
  agent.task.graceCause = null;
  tx.agents.save(agent);
}
