import { setImmediate } from 'node:timers/promises';
import type { Policy } from '#protocol/wire';
import { Reservations } from './reservations.ts';
import { AgentWrites } from './agent-writes.ts';
import { Bonds } from './bonds.ts';
import { CallWrites } from './call-writes.ts';
import type { AgentLineage } from '../lineage/lineages.ts';
import { AffectedCounts } from './affected-counts.ts';
import { IntentWrites } from './intent-writes.ts';
import type { Keyring } from '../zone/keyring.ts';
import { LedgerWrites } from './ledger-writes.ts';
import type { Sql } from '../../platform/database/database.ts';
import { sendTogether, type Statement } from '../sql/statement.ts';
import { Insertions, type Insertable, type NewRows } from './insertions.ts';
import type { Instant } from './instant.ts';
import type { Staged } from './staged.ts';
import type { Author } from './author.ts';

/**
 * One write's view of its transaction. It gathers the changes, and `flush` sends them in one round trip.
 * `sql` is for reads, and for a change whose result the work needs at once. A groupable write has none of those changes.
 */
export class Transaction {
  readonly now: Instant['now'];
  readonly position: Instant['position'];
  readonly policy: Policy;
  readonly zone: string;

  agents = new AgentWrites();
  intents = new IntentWrites();
  readonly bonds = new Bonds();
  readonly calls = new CallWrites();
  readonly reservations = new Reservations();
  readonly affected = new AffectedCounts();
  readonly ledger: LedgerWrites;
  /** To be queued once they are committed. */
  readonly cascadeIds: string[] = [];
  /** Those of them that narrow a scope, each with the id of its agent or principal. */
  readonly narrowings: { id: string; on: string }[] = [];
  readonly staged: Staged = { events: [], principals: [] };

  private readonly insertions = new Insertions();
  private readonly deferred: Statement[] = [];

  constructor(
    readonly sql: Sql,
    keyring: Keyring,
    readonly author: Author | null,
    instant: Instant,
  ) {
    this.now = instant.now;
    this.position = instant.position;
    this.policy = instant.policy;
    this.zone = keyring.zone;
    this.ledger = new LedgerWrites(keyring, this.now, author?.party ?? null);
  }

  /** A lineage is read a moment after the clock. This gives it the transaction's own time and policy. */
  atOwnInstant(lineage: AgentLineage): AgentLineage {
    return { ...lineage, now: this.now, policy: this.policy };
  }

  /** Every column must be given, since the table's defaults do not apply. */
  insert<M extends Insertable>(model: M, row: NewRows[M]): void {
    this.insertions.add(model, row);
  }

  defer(statement: Statement): void {
    this.deferred.push(statement);
  }

  /**
   * For long work that commits alone, and defers nothing before this. It sends the changes to agents and intents and the
   * tuples so far, so that PostgreSQL stores them while the rest is decided. They still commit with the rest.
   */
  async sendEarly(): Promise<void> {
    const { sql, agents, intents, ledger } = this;
    const statements = [agents, intents, ledger].flatMap((part) => part.statements(sql));
    // If one fails, so does the transaction, which keeps the error.
    sendTogether(sql, statements).catch(() => undefined);
    this.agents = new AgentWrites();
    this.intents = new IntentWrites();
    ledger.markSent();
    // The driver writes to its socket only once this thread lets go.
    await setImmediate();
  }

  /** Takes over the writes of another member of its group. */
  absorb(other: Transaction): void {
    this.agents.absorb(other.agents);
    this.intents.absorb(other.intents);
    this.bonds.absorb(other.bonds);
    this.calls.absorb(other.calls);
    this.reservations.absorb(other.reservations);
    this.affected.absorb(other.affected);
    this.ledger.absorb(other.ledger);
    this.insertions.absorb(other.insertions);
    this.deferred.push(...other.deferred);
  }

  /**
   * If a condition does not hold, another writer came first, and the transaction fails: see `isLostRace`.
   * It is not `async`, so that a statement which cannot be built throws before any COMMIT is sent.
   */
  flush(): Promise<void> {
    const { sql } = this;
    const writes = [this.agents, this.intents, this.calls, this.affected, this.ledger].flatMap((part) =>
      part.statements(sql),
    );
    // These go last, so that a contended row is held only for the commit.
    const conditions = [...this.bonds.conditions(sql), ...this.reservations.conditions(sql)];
    const required = conditions.map(
      ({ statement, rows }) => sql`
        with reached as (${statement} returning true) select require_rows(count(*), ${rows}::bigint) from reached`,
    );
    const statements = [...this.insertions.statements(sql), ...this.deferred, ...writes, ...required];
    return sendTogether(sql, statements);
  }
}
