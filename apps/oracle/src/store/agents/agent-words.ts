// Conditions on `agents` that the index agents_by_words serves.
import type { Fragment } from 'postgres';
import type { Sql } from '../../platform/database/database.ts';
import { lastPartOf, namesOf, TypedName } from '../lists/names.ts';
import { principalsCalled } from '../principals/principal-list.ts';

/** Whether the agent goes by `q`, or has its words in its name or purpose. */
export function matchesSearch(sql: Sql, q: string): Fragment {
  return matches(sql, q, indexedWords(sql));
}

/** The same without its purpose, which a seal hides. */
export function matchesByName(sql: Sql, q: string): Fragment {
  return matches(sql, q, wordsOf(sql, nameOf(sql)));
}

/** The agents that go by a name: a query for their ids, and a test of one. A root goes by its person's label too. */
export function agentsCalled(sql: Sql, typed: string): { ids: Fragment; includes(id: Fragment): Fragment } {
  const name = new TypedName(sql, typed);
  const isCalled = sql`
    ${indexedWords(sql)} @@ (select search_query('{}', ${name.keys()})) and ${name.fits(sql`principal`)}`;
  const isLabelledRoot = sql`parent_id is null and root_principal_id = any (array(
    select id from (${principalsCalled(sql, typed)}) as called where search_fold(label) = search_fold(${typed.trim()})))`;
  return {
    ids: sql`
      select id from agents where ${isCalled}
      union all select id from agents where ${isLabelledRoot} and not (${isCalled})`,
    includes: (id) => sql`(select (${isCalled}) or (${isLabelledRoot}) from agents where agents.id = ${id})`,
  };
}

/** A query for ids. It has every agent to which `agentNameOf` gives this name, and may have others. */
export function agentsMaybeNamed(sql: Sql, name: string): Fragment {
  // A root's name is its whole URI. A child's is the end of its URI, where it is escaped.
  const ends = sql`array[${lastPartOf(sql, sql`${name}::text`)}, ${encodeURIComponent(name)}::text]`;
  return sql`
    select id from agents where ${indexedWords(sql)} @@ (
      select search_query('{}', array_agg(key)) from unnest(${ends}) as ending, search_fold(ending) as folded,
        unnest(search_names(null, folded) || ('=' || left(folded, 200))) as key
      where key is not null)
    offset 0`;
}

function matches(sql: Sql, q: string, words: Fragment): Fragment {
  const name = new TypedName(sql, q);
  const wanted = sql`search_words(search_fold(${q}))`;
  return sql`(
    ${words} @@ (select search_query(${wanted}, ${name.keys()}))
    and (${name.fits(sql`principal`)} or coalesce(${words} @@ (select search_query(${wanted}, '{}')), false)))`;
}

function indexedWords(sql: Sql): Fragment {
  return wordsOf(sql, sql`${nameOf(sql)} || ' ' || purpose`);
}

function wordsOf(sql: Sql, text: Fragment): Fragment {
  return sql`array_to_tsvector(search_words(search_fold(${text})) || ${namesOf(sql, sql`principal`)})`;
}

function nameOf(sql: Sql): Fragment {
  return sql`regexp_replace(principal, '^agent://[^/]*/', '')`;
}
