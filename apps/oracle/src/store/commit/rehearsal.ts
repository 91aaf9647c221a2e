import type { Changes } from '#protocol/authority';
import type { Database } from '../../platform/database/database.ts';
import { Problem } from '../../platform/http/problem.ts';
import { loadLineage, type AgentLineage } from '../lineage/lineages.ts';
import { readOnly } from '../sql/snapshot.ts';
import type { Keyring } from '../zone/keyring.ts';
import { readUnnumberedInstant } from './instant.ts';
import { changesOf } from './staged.ts';
import { Transaction } from './transaction.ts';
import type { Write, Writer } from './writer.ts';

/**
 * Stands in for `Store` in a dry run. The work is the very same, but its transaction is never flushed, and
 * PostgreSQL would refuse it any write. It takes no lock, so it keeps no order waiting.
 */
export class Rehearsal implements Writer {
  private last: Transaction | undefined;

  constructor(
    private readonly database: Database,
    private readonly keyring: Keyring,
  ) {}

  /** What the last write would have changed, and when. Undefined if nothing was written. */
  get staged(): { changes: Changes; now: number } | undefined {
    return this.last && { changes: changesOf(this.last), now: this.last.now };
  }

  async write<Result>(
    { author }: Write,
    work: (tx: Transaction) => Result | Promise<Result>,
  ): Promise<Exclude<Result, Problem>> {
    const { keyVersion, ...instant } = await readUnnumberedInstant(this.database.sql);
    await this.keyring.sync(keyVersion);
    const result = await readOnly(this.database, async (sql) => {
      this.last = new Transaction(sql, this.keyring, author, instant);
      return work(this.last);
    });
    if (result instanceof Problem) throw result;
    return result as Exclude<Result, Problem>;
  }

  writeAgent<Result>(
    write: Write,
    agentId: string,
    work: (tx: Transaction, lineage: AgentLineage) => Result | Promise<Result>,
  ): Promise<Exclude<Result, Problem>> {
    return this.write(write, async (tx) => work(tx, tx.atOwnInstant(await loadLineage(tx.sql, agentId))));
  }
}
