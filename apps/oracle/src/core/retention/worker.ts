import { Injectable, type OnApplicationBootstrap, type OnApplicationShutdown } from '@nestjs/common';
import { Database } from '../../platform/database/database.ts';
import { PACKING_LOCK } from '../../store/ledger/blocks.ts';
import { treeLock, type Locks } from '../../store/sql/locks.ts';
import { Store } from '../../store/commit/store.ts';
import type { Transaction } from '../../store/commit/transaction.ts';
import { Log } from '../../platform/telemetry/log.ts';
import { Ticker } from '../../platform/jobs/ticker.ts';
import { readStoredPolicy } from '../../store/zone/stored-policy.ts';
import { TransparencyLog } from '../ledger/transparency-log.ts';
import {
  eraseAgents,
  eraseBodies,
  eraseCopies,
  insertErasure,
  measureLedger,
  readErasableTrees,
  readUnfinishedErasures,
  type Tree,
} from '../../store/retention/erasure.ts';

const TICK_MS = 2000;
const SEARCH_INTERVAL_MS = 600_000;
const TREES_AT_ONCE = 100;

/** Erases trees whose retention has run out (TA §15.3). Its progress is in the database, so any worker can resume it. */
@Injectable()
export class RetentionWorker implements OnApplicationBootstrap, OnApplicationShutdown {
  private readonly ticker: Ticker;
  private lastSearch: { days: number | null; at: number } = { days: null, at: 0 };
  private isStopping = false;

  constructor(
    private readonly database: Database,
    private readonly store: Store,
    private readonly transparency: TransparencyLog,
    log: Log,
  ) {
    this.ticker = new Ticker('Retention', TICK_MS, log, () => this.tick());
  }

  onApplicationBootstrap(): void {
    this.ticker.start();
  }

  onApplicationShutdown(): Promise<void> {
    this.isStopping = true;
    return this.ticker.stop();
  }

  private async tick(): Promise<void> {
    await this.beginDue();
    const unfinished = await readUnfinishedErasures(this.database.sql, TREES_AT_ONCE);
    if (unfinished.length === 0 || this.isStopping) return;
    // A body can be erased only once its hash is in the Merkle tree.
    await this.transparency.coveringCheckpoint();
    await this.writeEach(unfinished, PACKING_LOCK, async ({ sql }, { chainId }) => {
      if (!(await eraseCopies(sql, chainId))) await eraseBodies(sql, chainId);
    });
    this.ticker.poke();
  }

  /** The search also reads every old tree that must be kept, so it runs seldom, or when the policy changes. */
  private async beginDue(): Promise<void> {
    const { sql } = this.database;
    const days = (await readStoredPolicy(sql)).retention_days;
    if (days === this.lastSearch.days && Date.now() < this.lastSearch.at + SEARCH_INTERVAL_MS) return;
    const due = days === null ? [] : await readErasableTrees(sql, days, TREES_AT_ONCE);
    await this.writeEach(due, [], beginErasure);
    if (due.length < TREES_AT_ONCE) this.lastSearch = { days, at: Date.now() };
  }

  /** One transaction for each tree, under its exclusive lock. */
  private async writeEach(
    trees: Tree[],
    also: Locks,
    work: (tx: Transaction, tree: Tree) => Promise<void>,
  ): Promise<void> {
    for (const tree of trees) {
      if (this.isStopping) return;
      const locks = treeLock({ rootPrincipalId: tree.rootPrincipalId, path: [tree.chainId] }, 'exclusive');
      await this.store.write({ locks: [...locks, ...also], author: null }, (tx) => work(tx, tree));
    }
  }
}

/**
 * All the tree's agents are deleted in the commit that records the erasure. So no request finds half a tree,
 * and nothing more can be written to it or sealed in it.
 */
async function beginErasure(tx: Transaction, tree: Tree): Promise<void> {
  const { retention_days } = tx.policy;
  if (retention_days === null || !(await insertErasure(tx, tree))) return;
  const { entries, last } = await measureLedger(tx.sql, tree.chainId);
  eraseAgents(tx, tree);
  tx.ledger.system(
    'tree.erased',
    { retention_days, last_record_at: last.toISOString(), entries },
    { about: { rootPrincipalId: tree.rootPrincipalId, path: [tree.chainId] } },
  );
}
