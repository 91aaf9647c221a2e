import {
  hasRole,
  isWithheld,
  mayReadAgent,
  mayReadChain,
  mayReadSealed,
  OVERSEERS,
  withheldCascade,
} from '#protocol/authority';
import type { Cascade, CascadeQuery, Page } from '#protocol/wire';
import { loadLineage, loadLineages } from '../../store/lineage/lineages.ts';
import type { Caller } from '../access/caller.ts';
import type { Sql, Database } from '../../platform/database/database.ts';
import { idCursor, scanPage } from '../../platform/http/paging.ts';
import { notFound } from '../../platform/http/problem.ts';
import { findEvent, type EventRecord } from '../../store/events/event-record.ts';
import { cascadeView } from '../lifecycle/cascade-view.ts';
import { readAftermaths, type Aftermath } from '../../store/events/aftermath.ts';
import { readEventBatch, type EventSet } from '../../store/events/event-list.ts';

export async function readCascade({ prisma, sql }: Database, caller: Caller, id: string): Promise<Cascade> {
  const event = await findEvent(prisma, id);
  if (!event) throw notFound('cascade');
  const lineage = event.agentId ? await loadLineage(sql, event.agentId) : undefined;
  const mayRead = lineage
    ? mayReadAgent(caller, lineage)
    : hasRole(caller, ...OVERSEERS) || (caller.kind === 'principal' && caller.id === event.principalId);
  if (!mayRead) throw notFound('cascade');
  const aftermaths = await readAftermaths(sql, [event.id]);
  return viewOf(event, aftermaths.get(event.id), lineage !== undefined && isWithheld(caller, lineage));
}

/** Newest first. */
export async function listCascades(sql: Sql, caller: Caller, query: CascadeQuery): Promise<Page<Cascade>> {
  const set = await readableEvents(sql, caller, query.covers);
  return scanPage(query, async (cursor, count) => {
    const batch = {
      status: query.status,
      isRunning: query.in_grace !== undefined,
      after: idCursor(cursor),
      count,
      readsSealed: mayReadSealed(caller),
    };
    const events = set ? await readEventBatch(sql, set, batch) : [];
    const aftermaths = await readAftermaths(
      sql,
      events.map(({ id }) => id),
    );
    return events.map((event) => {
      const cascade = viewOf(event, aftermaths.get(event.id), event.isHidden);
      return { cursor: event.id, item: !query.in_grace || cascade.in_grace ? cascade : undefined };
    });
  });
}

/** Undefined if the caller asks about an agent whose chain it may not read. */
async function readableEvents(
  sql: Sql,
  caller: Caller,
  covers: string | undefined,
): Promise<EventSet | undefined> {
  if (!covers)
    return hasRole(caller, ...OVERSEERS) ? { kind: 'zone' } : { kind: 'principal', principalId: caller.id };
  const [lineage] = await loadLineages(sql, [covers]);
  return lineage && mayReadChain(caller, lineage) ? { kind: 'covering', lineage } : undefined;
}

function viewOf(event: EventRecord, aftermath: Aftermath | undefined, isHidden: boolean): Cascade {
  const cascade = {
    ...cascadeView(event),
    in_grace: aftermath?.inGrace ?? false,
    undone: aftermath?.undone ?? false,
  };
  return isHidden ? withheldCascade(cascade) : cascade;
}
