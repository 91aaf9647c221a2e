import {
  earlierEnding,
  effectsOf,
  isSelf,
  placeOfReason,
  subjectOf,
  takesNothingAway,
} from '#protocol/authority';
import { fits, rfc3339, type Cascade } from '#protocol/wire';
import type { AgentLineage } from '../../store/lineage/lineages.ts';
import type { Caller } from '../access/caller.ts';
import type { Sql } from '../../platform/database/database.ts';
import {
  authorityEventOf,
  readEvent,
  saveRepeats,
  type EventRecord,
} from '../../store/events/event-record.ts';
import { draftEvent, retriedEvent, type Order } from '../lifecycle/events.ts';
import { assertSameRequest } from '../../platform/http/retries.ts';
import type { Transaction } from '../../store/commit/transaction.ts';
import { cascadeView } from '../lifecycle/cascade-view.ts';
import { readLastNarrowing, readRepeatedBy, readSlashingSeal } from '../../store/events/earlier-orders.ts';

/** The earlier event that an order is answered with. */
export interface Earlier {
  event: EventRecord;
  /** Where the order's reason stands. Undefined if this very request made the event. */
  reason?: ReturnType<typeof placeOfReason>;
}

/** Undefined unless the order is a retry, or would change nothing. It needs no lock. */
export async function earlierOrder(
  sql: Sql,
  caller: Caller,
  lineage: AgentLineage,
  order: Order,
): Promise<Earlier | undefined> {
  const [retried, repeated] = await Promise.all([
    retriedEvent(sql, order),
    retriedRepeat(sql, lineage, order),
  ]);
  if (retried) return { event: retried };
  if (repeated) return { event: repeated, reason: 'held' };
  const event = await sameEvent(sql, caller, lineage, order);
  const given = { callerId: caller.id, actor: caller.party.principal, reason: order.reason };
  return event && { event, reason: placeOfReason(event, given) };
}

/** Adds the order's reason to the earlier event, and to the ledger. */
export function addReason(
  tx: Transaction,
  caller: Caller,
  lineage: AgentLineage,
  earlier: EventRecord,
  order: Order,
): Earlier {
  const { id = null, requestHash = null, reason } = order;
  const repeat = {
    id,
    requestHash,
    callerId: caller.id,
    actor: caller.party.principal,
    reason,
    at: rfc3339(tx.now),
  };
  const event = { ...earlier, repeats: [...(earlier.repeats ?? []), repeat] };
  saveRepeats(tx, event);
  tx.ledger.system(
    'cascade.repeated',
    { cascade_id: event.id, kind: event.kind, reason },
    { about: subjectOf(lineage) },
  );
  return { event, reason: 'held' };
}

export function earlierView({ event, reason }: Earlier): Cascade {
  return { ...cascadeView(event), ...(reason && { repeated: true, reason_recorded: reason !== 'full' }) };
}

/** A late retry of a repeat must not revoke an agent that has been reinstated meanwhile. */
async function retriedRepeat(
  sql: Sql,
  lineage: AgentLineage,
  { id, requestHash = null }: Order,
): Promise<EventRecord | undefined> {
  const event = id === undefined ? undefined : await readRepeatedBy(sql, subjectOf(lineage).id, id);
  const repeat = event?.repeats?.find((each) => each.id === id);
  if (repeat) assertSameRequest(repeat.requestHash, requestHash);
  return event;
}

function sameEvent(
  sql: Sql,
  caller: Caller,
  lineage: AgentLineage,
  order: Order,
): Promise<EventRecord | undefined> {
  const { now, policy } = lineage;
  const draft = draftEvent({ now, policy, position: Infinity, author: caller }, subjectOf(lineage), order);
  if (effectsOf(order).onAgent === 'caps') return sameNarrowing(sql, lineage, draft);
  // A stake is slashed only once. So a seal with a severity repeats only an earlier seal that had one.
  return order.severity
    ? readSlashingSeal(sql, subjectOf(lineage).id)
    : sameEnding(sql, caller, lineage, draft);
}

/** An agent's first narrowing is stored even if it takes nothing, so that every answer names a cascade. */
async function sameNarrowing(
  sql: Sql,
  lineage: AgentLineage,
  draft: EventRecord,
): Promise<EventRecord | undefined> {
  if (!takesNothingAway(lineage, draft.scope ?? [])) return undefined;
  const agent = subjectOf(lineage);
  const [own, cut] = await Promise.all([
    readLastNarrowing(sql, agent),
    // A cut in the principal's grants narrows each of its roots.
    agent.depth === 0
      ? readLastNarrowing(sql, { rootPrincipalId: agent.rootPrincipalId, path: [] })
      : undefined,
  ]);
  if (![own, cut].some((earlier) => earlier && earlier.deadline > draft.deadline)) return own;
  // It would shorten the grace that an earlier narrowing gave. It is a repeat only if another has done that already.
  const shorter = await readLastNarrowing(sql, agent, draft.deadline);
  return shorter && Array.isArray(shorter.scope) && fits(shorter.scope, draft.scope ?? [])
    ? shorter
    : undefined;
}

async function sameEnding(
  sql: Sql,
  caller: Caller,
  lineage: AgentLineage,
  draft: EventRecord,
): Promise<EventRecord | undefined> {
  const earlier = earlierEnding(subjectOf(lineage), authorityEventOf(draft), isSelf(caller, lineage));
  return earlier && readEvent(sql, earlier.id);
}
