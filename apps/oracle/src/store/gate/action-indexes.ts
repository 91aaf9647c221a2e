// The indexes of `actions` hold a hash of each id, and one number for a row's time and position. A query reaches
// them only through these same expressions.
import type { Fragment } from 'postgres';
import type { Sql } from '../../platform/database/database.ts';
import type { IndexedForm } from '../sql/listing.ts';

const POSITION_BITS = 20n;
const POSITION_MASK = (1n << POSITION_BITS) - 1n;
/** In the year 2248. */
const LAST_MILLISECOND = 2 ** 43 - 2;

export function indexedForm(sql: Sql): IndexedForm {
  return {
    key: (id) => sql`uuid_hash_extended(${id}::uuid, 0)`,
    order: sql`action_order(created_at, position)`,
  };
}

/** As the SQL function `action_order` gives it. */
export function orderAt(time: number, position: number | 'first' | 'last'): bigint {
  const millisecond = BigInt(Math.min(Math.max(time, -1), LAST_MILLISECOND));
  const within = position === 'first' ? 0n : position === 'last' ? POSITION_MASK : BigInt(position);
  return (millisecond << POSITION_BITS) | (within & POSITION_MASK);
}

export function isOrderedBetween(sql: Sql, first: bigint, last: bigint): Fragment {
  return sql`${indexedForm(sql).order} between ${String(first)}::bigint and ${String(last)}::bigint`;
}

/** `column = id`, for a column that an index starts with. It says `= any`, as `Listing.under` does. */
export function isUnder(sql: Sql, column: Fragment, id: Fragment): Fragment {
  const { key } = indexedForm(sql);
  return sql`${key(column)} = any (array[${key(id)}]) and coalesce(${column} = ${id}::uuid, false)`;
}
