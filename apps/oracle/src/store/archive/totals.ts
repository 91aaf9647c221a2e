import type { Sql } from '../../platform/database/database.ts';
import { BLOCK_SIZE } from '../ledger/block-format.ts';

export interface Backlog {
  /** Entries whose bodies have left the database. */
  entries: number;
  /** Objects that may still hold something erased. */
  erasuresPending: number;
}

/** The objects of one log. There are several logs only after a restore. */
export interface LogTotals {
  origin: string;
  objects: number;
  bytes: number;
}

/** It reads only the last segment and those that are unsettled, so it suits a metric. */
export async function readBacklog(sql: Sql): Promise<Backlog> {
  const [backlog] = await sql<[Backlog]>`
    select count(*) filter (where erasures > 0) as erasures_pending, ${BLOCK_SIZE} * (
        coalesce((select first_block + blocks from archive_segments order by first_block desc limit 1), 0)
        - coalesce(sum(blocks) filter (where in_database), 0)) as entries
    from archive_segments where in_database or erasures > 0`;
  return backlog;
}

export function readLogTotals(sql: Sql): Promise<LogTotals[]> {
  return sql<LogTotals[]>`
    select regexp_replace(object, '/[^/]*$', '') as origin, count(*) as objects, sum(bytes) as bytes
    from archive_segments where bytes > 0 group by 1 order by 1`;
}
