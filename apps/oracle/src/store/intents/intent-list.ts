import type { Fragment } from 'postgres';
import type { IntentQuery } from '#protocol/wire';
import type { Sql } from '../../platform/database/database.ts';
import type { IntentRecord } from '../lineage/intent-record.ts';
import { laggingAgents } from '../lists/lagging.ts';
import { byPosition, isWithin, sourcesOf, type PositionBatch, type Reach } from '../lists/reach.ts';
import type { Listing, Source } from '../sql/listing.ts';

/** With `status`, some of them may turn out to have ended since their rows were written. */
export async function readIntentBatch(
  sql: Sql,
  reaches: Reach[],
  { status, only }: IntentQuery,
  batch: PositionBatch,
): Promise<IntentRecord[]> {
  const decided = only === 'decided' ? sql`review is not null` : undefined;
  const listing = byPosition(sql, 'intents', batch).where(
    only === 'questioned' ? wasQuestioned(sql) : (decided ?? sql`true`),
  );
  const stored = await sourcesOf(sql, listing, reaches, {
    only: decided,
    key: status && { column: 'status', value: status, isRare: status === 'pending' },
  });
  const lagging = status === 'ended' ? reaches.map((reach) => endedUnrecorded(sql, listing, reach)) : [];
  return listing.rows([...stored, ...lagging]);
}

/** A row keeps its objection even after a person has overruled it. */
function wasQuestioned(sql: Sql): Fragment {
  return sql`(objection is not null or checks #>> '{purpose_coherence,result}' in ('fail', 'uncertain')
    or rules @> '[{"effect": "narrow", "mode": "enforce"}]')`;
}

/** An intent has ended as soon as its agent has, whatever its row still says. */
function endedUnrecorded(sql: Sql, listing: Listing<'intents'>, reach: Reach): Source {
  return listing
    .where(sql`status in ('bound', 'pending') and ${isWithin(sql, reach, sql`agent_id`)}`)
    .underEach('agent_id', laggingAgents(sql, reach.place));
}
