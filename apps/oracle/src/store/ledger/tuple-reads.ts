import type { SignIn, Tuple, TupleKind, TupleOf } from '#protocol/wire';
import type { Sql } from '../../platform/database/database.ts';
import { bodiesById } from './bodies.ts';
import { expectTuple } from './tuple-kinds.ts';

/** An erased tuple is null. */
export type TuplesById = ReadonlyMap<string, Tuple | null>;

export function parseTuple(bytes: string): Tuple {
  return JSON.parse(bytes) as Tuple;
}

/** Undefined for a body that is damaged. */
export function readableTuple(bytes: string): Tuple | undefined {
  try {
    return bytes.trimStart().startsWith('{') ? parseTuple(bytes) : undefined;
  } catch {
    return undefined;
  }
}

/** Committed tuples, whether or not they have an index yet. */
export async function tuplesById(sql: Sql, ids: readonly string[]): Promise<TuplesById> {
  const bodies = [...(await bodiesById(sql, ids))];
  return new Map(bodies.map(([id, bytes]) => [id, bytes === null ? null : parseTuple(bytes)]));
}

/** Null if it is erased, and undefined if there never was one. */
export async function tupleById(sql: Sql, id: string): Promise<Tuple | null | undefined> {
  return (await tuplesById(sql, [id])).get(id);
}

/** A tuple that a row refers to, and that must therefore exist. */
export async function readTuple<Kind extends TupleKind>(
  sql: Sql,
  id: string,
  ...kinds: Kind[]
): Promise<TupleOf<Kind>> {
  return expectTuple(await tupleById(sql, id), ...kinds);
}

/** From a chain's `chain.opened` tuple. It reads no body. */
export async function readOpeningSignIn(sql: Sql, tupleId: string): Promise<SignIn | undefined> {
  const [row] = await sql<{ excerpt: string | null }[]>`
    select excerpt from ledger where id = ${tupleId} union all select excerpt from pending_tuples where id = ${tupleId}`;
  if (!row) throw new Error(`The ledger should hold the tuple ${tupleId}, which opened a chain.`);
  return row.excerpt === null ? undefined : (JSON.parse(row.excerpt) as SignIn);
}
