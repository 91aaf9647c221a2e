import type { Fragment } from 'postgres';
import type { Sql } from '../../platform/database/database.ts';
import type { Columns, Row } from '../schema/rows.ts';

/** The tables that have lists, each with its model in prisma/schema.prisma. All have a unique `id`. */
interface Models {
  actions: 'Action';
  agents: 'Agent';
  approvals: 'Approval';
  events: 'Event';
  findings: 'Finding';
  intents: 'Intent';
  ledger: 'LedgerEntry';
  principals: 'Principal';
}

export type ListedTable = keyof Models;

type ColumnsByTable = { [Table in ListedTable]: Columns<Models[Table]> };

export type Column<Table extends ListedTable> = keyof ColumnsByTable[Table] & string;

/** What an index starts with: a column, or an expression. */
export type IndexKey<Table extends ListedTable> = Column<Table> | Fragment;

/** For a table whose indexes hold a hash of each key, and one value that sorts as the order's columns do. */
export interface IndexedForm {
  key(value: Fragment): Fragment;
  order: Fragment;
}

export interface ListingSpec<Table extends ListedTable> {
  table: Table;
  /** The columns that order the answer. */
  order: readonly Column<Table>[];
  indexedAs?: IndexedForm;
  isDescending?: boolean;
  /** Where the batch starts and ends, as conditions that an index on `order` can take. */
  bounds: Fragment;
  /** For a table whose keyed indexes end in a coarser form of the order: that form, and `bounds` in its terms. */
  coarse?: { order: Fragment; bounds: Fragment };
  /** What else a row must meet. It is tested row by row, and chooses no index. */
  filter?: Fragment;
  count: number;
}

/**
 * A query for the first rows of a batch that one index can find: their `id` and the columns of their order.
 * Awaiting one would run it, so an async function returns them in an array.
 */
export type Source = Fragment;

/** Rows that lie under many keys of an index, so that no single range holds them all. */
export interface Scattered<Table extends ListedTable> {
  /** A query with a row for each key. Leave it out if even counting the keys costs too much. */
  keys?: Fragment;
  /** Finds the rows by looking under every key. */
  gathered: Source;
  /** A walk in the list's order that meets all of the rows, and others too. */
  around: (listing: Listing<Table>) => Source[];
  /** Tells the wanted rows from the others on that walk. */
  isAmong: Fragment;
}

const FEW_KEYS = 100;
const BATCHES_IN_A_WINDOW = 5;
const SMALLEST_WINDOW = 100;

/**
 * One batch of a list, merged from walks along indexes. Each query is written so that only one index can serve
 * it. Left to choose, PostgreSQL would read a whole table in order, hoping to meet a small chain's rows early.
 */
export class Listing<Table extends ListedTable> {
  private readonly spec: ListingSpec<Table> & { filter: Fragment };

  constructor(
    private readonly sql: Sql,
    spec: ListingSpec<Table>,
  ) {
    this.spec = { filter: sql`true`, ...spec };
  }

  get count(): number {
    return this.spec.count;
  }

  /** Adds a filter, which is tested before those that the listing has already. */
  where(condition: Fragment): Listing<Table> {
    return this.with({ filter: this.sql`${condition} and ${this.spec.filter}` });
  }

  equals(column: Column<Table>, value: string): Fragment {
    return this.sql`${this.identifier(column)} = ${value}`;
  }

  /** Along the index of the order itself. `indexed` picks a partial one, or a range of it. */
  all(indexed: Fragment = this.sql`true`): Source {
    return this.select(this.table(), indexed, this.ordering());
  }

  /** Along the index that starts with `key`. It says `= any`, since a plain `=` lets the planner pick another index. */
  under(key: IndexKey<Table>, value: string | Fragment, indexed: Fragment = this.sql`true`): Source {
    const { sql } = this;
    const column = typeof key === 'string' ? this.identifier(key) : key;
    if (this.spec.indexedAs) return this.underHash(this.spec.indexedAs, column, sql`${value}`, indexed);
    const only = typeof value === 'string' ? sql`${[value]}` : sql`array[${value}]`;
    const range = sql`${column} = any (${only}) and ${indexed}`;
    const { coarse, bounds, filter, count } = this.spec;
    const direction = this.direction();
    if (!coarse) return this.select(this.table(), range, sql`${column} ${direction}, ${this.ordering()}`);
    // Rows that tie come in no order, so all of them are read, and then sorted.
    return sql`
      select * from (
        select ${this.orderColumns()} from ${this.table()}
        where ${range} and ${coarse.bounds} and coalesce(${bounds} and ${filter}, false)
        order by ${column} ${direction}, ${coarse.order} ${direction} fetch first (select ${count}::int) rows with ties
      ) as unsorted order by ${this.ordering()} limit ${count}`;
  }

  /** `under` each value that a query returns. Only the keys whose first rows come soonest are read in full. */
  underEach(key: IndexKey<Table>, values: Fragment, indexed?: Fragment): Source {
    const { sql } = this;
    const first = this.with({ count: 1 }).under(key, sql`known.key`, indexed);
    return sql`
      select found.* from (
        select known.key from (${values}) as known (key), lateral (${first}) as first
        order by ${this.ordering()} limit ${this.spec.count}
      ) as soonest, lateral (${this.under(key, sql`soonest.key`, indexed)}) as found`;
  }

  /** Reads all that meet `indexed`, and sorts them: for an index that has no order. */
  among(indexed: Fragment): Source {
    const { sql } = this;
    const table = this.table();
    return this.select(
      sql`(select * from ${table} where ${indexed} offset 0) as ${table}`,
      sql`true`,
      this.ordering(),
    );
  }

  /** With few keys, looks under each. With many, matching rows are likely to be common, so a short walk is tried first. */
  async scattered({ keys, gathered, around, isAmong }: Scattered<Table>): Promise<Source[]> {
    const { sql, spec } = this;
    if (keys && (await sql`select from (${keys}) as known limit ${FEW_KEYS + 1}`).count <= FEW_KEYS)
      return [gathered];
    const window = this.with({
      filter: sql`true`,
      count: Math.max(spec.count * BATCHES_IN_A_WINDOW, SMALLEST_WINDOW),
    });
    const rows = await window.project<{ id: string; isWanted: boolean | null }>(
      around(window),
      sql`id, ${isAmong} and ${spec.filter} as is_wanted`,
    );
    const ids = rows.filter(({ isWanted }) => isWanted).map(({ id }) => id);
    const isEnough = ids.length >= spec.count || rows.length < window.spec.count;
    return [isEnough ? this.among(sql`id = any (${ids.slice(0, spec.count)}::uuid[])`) : gathered];
  }

  /** The batch: the first rows of all the sources together. */
  rows(sources: readonly Source[]): Promise<Row<Models[Table]>[]> {
    return this.project(sources, this.sql`${this.table()}.*`);
  }

  async ids(sources: readonly Source[]): Promise<string[]> {
    return (await this.project<{ id: string }>(sources, this.sql`id`)).map(({ id }) => id);
  }

  /** The batch with columns of the caller's choice, which may be computed. */
  async project<Result extends object>(sources: readonly Source[], columns: Fragment): Promise<Result[]> {
    const { sql, spec } = this;
    if (sources.length === 0) return [];
    const merged = sources.map((source) => sql`(${source})`).reduce((all, next) => sql`${all} union ${next}`);
    const table = this.table();
    return sql<Result[]>`
      select ${columns} from (
        select id as chosen from (${merged}) as merged order by ${this.ordering()} limit ${spec.count}
      ) as batch, lateral (select * from ${table} where id = chosen limit 1) as ${table}
      order by ${this.ordering()}`;
  }

  // `coalesce` hides the filter from the planner, and the subquery hides the limit, so it plans for a quick start.
  private select(from: Fragment, indexed: Fragment, ordering: Fragment): Source {
    const { sql } = this;
    const { bounds, filter, count } = this.spec;
    return sql`
      select ${this.orderColumns()} from ${from}
      where ${indexed} and ${bounds} and coalesce(${filter}, false)
      order by ${ordering} limit (select ${count}::int)`;
  }

  private underHash({ key }: IndexedForm, column: Fragment, value: Fragment, indexed: Fragment): Source {
    const { sql } = this;
    const range = sql`${key(column)} = any (array[${key(value)}]) and ${indexed}`;
    const ordering = sql`${key(column)} ${this.direction()}, ${this.ordering()}`;
    return this.where(sql`${column} = ${value}`).select(this.table(), range, ordering);
  }

  private orderColumns(): Fragment {
    const { sql } = this;
    return this.spec.order
      .filter((column) => column !== 'id')
      .reduce((all, column) => sql`${all}, ${this.identifier(column)}`, sql`id`);
  }

  private table(): Fragment {
    return this.identifier(this.spec.table);
  }

  private identifier(name: Table | Column<Table>): Fragment {
    const text: string = name;
    return this.sql`${this.sql(text)}`;
  }

  private ordering(): Fragment {
    const { sql } = this;
    if (this.spec.indexedAs) return sql`${this.spec.indexedAs.order} ${this.direction()}`;
    return this.spec.order
      .map((column) => sql`${this.identifier(column)} ${this.direction()}`)
      .reduce((all, next) => sql`${all}, ${next}`);
  }

  private direction(): Fragment {
    return this.spec.isDescending ? this.sql`desc` : this.sql`asc`;
  }

  private with(changes: Partial<ListingSpec<Table>>): Listing<Table> {
    return new Listing(this.sql, { ...this.spec, ...changes });
  }
}

/** Joins conditions with `and`, skipping those that are absent. */
export function allOf(sql: Sql, ...conditions: (Fragment | false | '' | undefined)[]): Fragment {
  return conditions.reduce<Fragment>((all, next) => (next ? sql`${all} and ${next}` : all), sql`true`);
}
