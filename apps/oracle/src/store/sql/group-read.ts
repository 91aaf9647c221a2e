import type { Sql } from '../../platform/database/database.ts';
import { isFromDatabase } from '../../platform/database/errors.ts';

type ReadByIds<Found> = (sql: Sql, ids: readonly string[]) => Promise<Found>;

/**
 * One statement for all the members of a group that ask in the same step. Each gets all that was found. Unlike
 * `sharedRead`, it does not wait for the event loop, so it leaves together with the statements around it.
 */
export function groupRead<Found>(read: ReadByIds<Found>): ReadByIds<Found> {
  const unsent = new WeakMap<Sql, { wanted: Set<string>; found: Promise<Found> }>();
  const open = (sql: Sql): { wanted: Set<string>; found: Promise<Found> } => {
    const wanted = new Set<string>();
    const found = Promise.resolve().then(() => {
      unsent.delete(sql);
      return read(sql, [...wanted]);
    });
    return { wanted, found };
  };
  return (sql, ids) => {
    const next = unsent.get(sql) ?? open(sql);
    unsent.set(sql, next);
    for (const id of ids) next.wanted.add(id);
    return next.found;
  };
}

/** A `groupRead` of one row for each member. A row that cannot be read fails only the member that wants it. */
export function groupReadOne<Row>(
  read: ReadByIds<ReadonlyMap<string, Row>>,
): (sql: Sql, id: string) => Promise<Row | undefined> {
  const readAll = groupRead(read);
  return async (sql, id) => {
    const found = await readAll(sql, [id]).catch((error: unknown) =>
      isFromDatabase(error) ? Promise.reject(error) : read(sql, [id]),
    );
    return found.get(id.toLowerCase());
  };
}
