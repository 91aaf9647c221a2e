import type { Sql } from '../../platform/database/database.ts';
import type { Columns } from '../schema/rows.ts';
import { asJson } from '../sql/json.ts';
import type { Statement } from '../sql/statement.ts';

/** The models that `tx.insert` takes. One with a serial or a binary column needs a statement of its own. */
export type Insertable =
  | 'ChainEntry'
  | 'Event'
  | 'FederationAgreement'
  | 'FollowUp'
  | 'InstructionText'
  | 'Issuer'
  | 'Mark'
  | 'Principal';

export type NewRows = { [M in Insertable]: Columns<M> };

// Each is written out, so that `npm run check:sql` can compare its rows with its table.
const INSERTS: { [M in Insertable]: (sql: Sql, rows: NewRows[M][]) => Statement } = {
  // Canonical JSON has no line break, so these travel as lines, and neither side has to escape them.
  ChainEntry: (sql, rows) => sql`
    insert into chain_entries (agent_id, entry, context)
    select * from unnest(${rows.map((row) => row.agent_id)}::uuid[],
      string_to_array(${rows.map((row) => row.entry).join('\n')}, chr(10)),
      string_to_array(${rows.map((row) => row.context).join('\n')}, chr(10)))`,
  Event: (sql, rows) => sql`
    insert into events select * from json_populate_recordset(null::events, ${asJson(sql, rows)})`,
  FederationAgreement: (sql, rows) => sql`
    insert into federation_agreements select * from json_populate_recordset(null::federation_agreements, ${asJson(sql, rows)})`,
  FollowUp: (sql, rows) => sql`
    insert into follow_ups select * from json_populate_recordset(null::follow_ups, ${asJson(sql, rows)})`,
  // Two writes may bring the same texts. Taking them in one order rules out a deadlock.
  InstructionText: (sql, rows) => sql`
    insert into instruction_texts select * from json_populate_recordset(null::instruction_texts, ${asJson(sql, rows)})
    order by chain_id, hash on conflict do nothing`,
  Issuer: (sql, rows) => sql`
    insert into issuers select * from json_populate_recordset(null::issuers, ${asJson(sql, rows)})`,
  // As with texts. Of two calls that bring the same mark, the first stays its origin.
  Mark: (sql, rows) => sql`
    insert into marks select * from json_populate_recordset(null::marks, ${asJson(sql, rows)})
    order by holder_id, name, below, position on conflict do nothing`,
  Principal: (sql, rows) => sql`
    insert into principals select * from json_populate_recordset(null::principals, ${asJson(sql, rows)})`,
};

/** A transaction's new rows. All those of one table go in one statement. */
export class Insertions {
  private readonly models = new Set<Insertable>();
  private readonly rows: { [M in Insertable]: NewRows[M][] } = {
    ChainEntry: [],
    Event: [],
    FederationAgreement: [],
    FollowUp: [],
    InstructionText: [],
    Issuer: [],
    Mark: [],
    Principal: [],
  };

  add<M extends Insertable>(model: M, ...rows: NewRows[M][]): void {
    this.models.add(model);
    this.rows[model].push(...rows);
  }

  absorb(other: Insertions): void {
    for (const model of other.models) this.add(model, ...other.rows[model]);
  }

  statements(sql: Sql): Statement[] {
    return [...this.models].map((model) => this.statement(sql, model));
  }

  private statement<M extends Insertable>(sql: Sql, model: M): Statement {
    return INSERTS[model](sql, this.rows[model]);
  }
}
