// Finds agents and principals by what people see of them. search_fold makes case, accents and percent escapes not matter.
import type { Fragment } from 'postgres';
import type { Sql } from '../../platform/database/database.ts';

const ENDING_UUID = /(?:^|[/#])([\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12})$/i;
const SHORT_ID = /^(?:…|\.\.\.)?\s*([\da-f]{8})$/i;
const URI = /^[a-z][a-z\d+.-]*:\/\//i;

/** A name, a URI, an id, or the end of an id as in `…369fee5c`. */
export class TypedName {
  private readonly text: string;
  private readonly id: string | undefined;

  constructor(
    private readonly sql: Sql,
    typed: string,
  ) {
    this.text = typed.trim();
    this.id = ENDING_UUID.exec(this.text)?.[1]?.toLowerCase();
  }

  /** What goes by this name has one of these among its `namesOf`. */
  keys(): Fragment {
    const { sql, text } = this;
    const shortId = this.id?.slice(-8) ?? SHORT_ID.exec(text)?.[1]?.toLowerCase();
    const name = URI.test(text) ? lastPartOf(sql, sql`${text}::text`) : sql`${text}::text`;
    return sql`array_remove(array['=' || left(search_fold(${name}), 200), '#' || ${shortId ?? null}::text], null)`;
  }

  /** The keys of a URI or a whole id are only its end, so a row that has one must meet this too. */
  fits(uri: Fragment): Fragment {
    const { sql, text, id } = this;
    const isSameUri = sql`search_fold(${uri}) = search_fold(${text})`;
    if (id === undefined) return URI.test(text) ? isSameUri : sql`true`;
    return sql`(id = ${id} or ${URI.test(text) ? isSameUri : sql`right(lower(${uri}), 36) = ${id}::text`})`;
  }
}

/** For a row of `agents` or `principals`, as their indexes have it. */
export function namesOf(sql: Sql, uri: Fragment): Fragment {
  return sql`search_names(id, search_fold(${lastPartOf(sql, uri)}))`;
}

export function lastPartOf(sql: Sql, uri: Fragment): Fragment {
  return sql`regexp_replace(rtrim(${uri}, '/#'), '^.*[/#]', '')`;
}
