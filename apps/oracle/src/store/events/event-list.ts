import { membersOf, rootOf, type Lineage } from '#protocol/authority';
import type { CascadeStatus } from '#protocol/wire';
import type { Sql } from '../../platform/database/database.ts';
import { isHidden } from '../lists/seals.ts';
import { allOf, Listing, type Source } from '../sql/listing.ts';
import type { EventRecord } from './event-record.ts';

/** Which events to list. */
export type EventSet =
  | { kind: 'zone' }
  | { kind: 'principal'; principalId: string }
  /** Those on an agent, on its ancestors, and on its principal since its chain was opened. */
  | { kind: 'covering'; lineage: Lineage };

export interface EventBatch {
  status: CascadeStatus | undefined;
  /** Only those that are not done. */
  isRunning: boolean;
  /** The id of the last event that was read. */
  after: string | undefined;
  count: number;
  readsSealed: boolean;
}

/** `isHidden`: it is on an agent that a seal hides from the reader. */
export type ListedEvent = EventRecord & { isHidden: boolean };

/** Newest first. */
export function readEventBatch(
  sql: Sql,
  set: EventSet,
  { status, isRunning, after, count, readsSealed }: EventBatch,
): Promise<ListedEvent[]> {
  const listing = new Listing(sql, {
    table: 'events',
    order: ['position', 'id'],
    isDescending: true,
    bounds: allOf(sql, after && sql`(position, id) < (select position, id from events where id = ${after})`),
    filter: allOf(sql, status && sql`status = ${status}`, isRunning ? sql`status <> 'done'` : undefined),
    count,
  });
  return listing.project<ListedEvent>(
    sourcesOf(sql, listing, set, isRunning || (status !== undefined && status !== 'done')),
    sql`events.*, ${isHidden(sql, readsSealed, sql`events.agent_id`)} as is_hidden`,
  );
}

function sourcesOf(sql: Sql, listing: Listing<'events'>, set: EventSet, onlyRunning: boolean): Source[] {
  if (set.kind === 'covering') return covering(sql, listing, set.lineage);
  // The condition of the partial indexes on unfinished events.
  const isRunning = onlyRunning ? sql`status <> 'done'` : undefined;
  if (set.kind === 'zone') return [listing.all(isRunning)];
  if (isRunning) return [listing.among(sql`principal_id = ${set.principalId} and ${isRunning}`)];
  return [listing.under('principal_id', set.principalId)];
}

function covering(sql: Sql, listing: Listing<'events'>, lineage: Lineage): Source[] {
  const ids = membersOf(lineage).map(({ id }) => id);
  return [
    listing.underEach('agent_id', sql`select unnest(${ids}::uuid[])`),
    listing.under(
      'principal_id',
      lineage.principal.id,
      sql`agent_id is null and position > ${rootOf(lineage).born}`,
    ),
  ];
}
