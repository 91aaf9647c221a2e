import type { ActionDctTuple } from '#protocol/wire';
import type { Sql } from '../../platform/database/database.ts';
import type { Transaction } from '../commit/transaction.ts';
import type { Row } from '../schema/rows.ts';
import { isOrderedBetween, isUnder, orderAt } from './action-indexes.ts';

/** A DCT that the gate itself issued is in no index. Its action has the same agent and time. */
export async function isDctSpent(sql: Sql, { id, time, tuple_data }: ActionDctTuple): Promise<boolean> {
  const issuedAt = Date.parse(time);
  const { count } = await sql`
    select from actions where dct_id = ${id} and is_dct_presented
    union all
    select from actions where ${isUnder(sql, sql`agent_id`, sql`${tuple_data.agent_id}`)}
      and ${isOrderedBetween(sql, orderAt(issuedAt, 'first'), orderAt(issuedAt, 'last'))} and dct_id = ${id}`;
  return count > 0;
}

export async function readDctRequest(sql: Sql, id: string): Promise<Row<'DctRequest'> | undefined> {
  const [request] = await sql<Row<'DctRequest'>[]>`select * from dct_requests where id = ${id}`;
  return request;
}

export function storeDctRequest(tx: Transaction, { id, requestHash, tupleId }: Row<'DctRequest'>): void {
  tx.defer(
    tx.sql`insert into dct_requests (id, request_hash, tuple_id) values (${id}, ${requestHash}, ${tupleId})`,
  );
}
