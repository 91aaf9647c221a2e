import type { Fragment } from 'postgres';
import type { Sql } from '../../platform/database/database.ts';
import { namesOf, TypedName } from '../lists/names.ts';
import { allOf, Listing } from '../sql/listing.ts';
import type { PrincipalRecord } from './principal-record.ts';

/** A batch of principals in order of URI. With `q`, those whose URI or label contains it, or who go by it. */
export async function readPrincipalBatch(
  sql: Sql,
  q: string | undefined,
  after: string | undefined,
  count: number,
): Promise<PrincipalRecord[]> {
  const listing = new Listing(sql, {
    table: 'principals',
    order: ['uri'],
    bounds: allOf(sql, after && sql`uri > (select uri from principals where id = ${after})`),
    count,
  });
  if (!q) return listing.rows([listing.all()]);
  // The expression of the index principals_by_fragments.
  const searched = sql`search_fold(uri || ' ' || coalesce(label, '')) || ' ' || lower(uri collate "C")`;
  const isAmong = sql`search_fragments(${searched}, 1) @> (select search_fragments(search_fold(${q}), 3))`;
  const containing = listing.where(sql`strpos(${searched}, (select search_fold(${q}))) > 0`);
  const sources = await containing.scattered({
    keys: sql`select from principals where ${isAmong}`,
    gathered: containing.among(isAmong),
    around: (window) => [window.all()],
    isAmong: sql`true`,
  });
  return listing.rows([...sources, listing.among(isCalled(sql, q))]);
}

/** A query for the principals that go by a name, a label, a URI, an id or a short id. */
export function principalsCalled(sql: Sql, typed: string): Fragment {
  return sql`select id, uri, label from principals where ${isCalled(sql, typed)} offset 0`;
}

/** One whose very URI was typed is meant alone, though another's may differ only in case or accents. */
export async function readIdsOfCalled(sql: Sql, typed: string, most: number): Promise<string[]> {
  const found = await sql<Pick<PrincipalRecord, 'id' | 'uri'>[]>`
    select id, uri from (${principalsCalled(sql, typed)}) as called order by uri <> ${typed} limit ${most}`;
  return (found[0]?.uri === typed ? found.slice(0, 1) : found).map(({ id }) => id);
}

function isCalled(sql: Sql, typed: string): Fragment {
  const name = new TypedName(sql, typed);
  // The expression of the index principals_by_names.
  const names = sql`(${namesOf(sql, sql`uri`)} || ('=' || left(search_fold(coalesce(label, '')), 200)))`;
  return sql`${names} && (select ${name.keys()})::text[] and ${name.fits(sql`uri`)}`;
}
