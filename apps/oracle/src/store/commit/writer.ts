import type { Problem } from '../../platform/http/problem.ts';
import type { AgentLineage } from '../lineage/lineages.ts';
import type { Locks } from '../sql/locks.ts';
import type { Author } from './author.ts';
import type { Transaction } from './transaction.ts';

export interface Write {
  locks: Locks;
  /** Null when the Oracle acts by itself. */
  author: Author | null;
  /** By default, as its author is. */
  isUrgent?: boolean;
}

/** What an order is given to: the `Store`, or in a dry run a `Rehearsal`. */
export interface Writer {
  write<Result>(
    write: Write,
    work: (tx: Transaction) => Result | Promise<Result>,
  ): Promise<Exclude<Result, Problem>>;

  writeAgent<Result>(
    write: Write,
    agentId: string,
    work: (tx: Transaction, lineage: AgentLineage) => Result | Promise<Result>,
  ): Promise<Exclude<Result, Problem>>;
}
