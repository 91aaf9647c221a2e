import { Injectable, type OnApplicationBootstrap, type OnApplicationShutdown } from '@nestjs/common';
import { Database } from '../../platform/database/database.ts';
import { PACKING_LOCK } from '../../store/ledger/blocks.ts';
import { treeLock } from '../../store/sql/locks.ts';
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
    return this.ticker.stop();
  }

  private async tick(): Promise<void> {
    await this.beginDue();
    const unfinished = await readUnfinishedErasures(this.database.sql, TREES_AT_ONCE);
    if (unfinished.length === 0 || this.ticker.isStopped) return;
    // A body can be erased only once its hash is in the Merkle tree.
    await this.transparency.coveringCheckpoint();
    // A tree with a damaged block must not hold up the others.
    const faults: unknown[] = [];
    for (const tree of unfinished) {
      if (this.ticker.isStopped) return;
      await this.eraseBatch(tree).catch((fault: unknown) => faults.push(fault));
    }
    if (faults.length < unfinished.length) this.ticker.poke();
    if (faults.length > 0) throw faults[0];
  }

  /** Packing blocks afresh is slow, so it holds no lock that an order to the tree's principal would wait for. */
  private async eraseBatch(tree: Tree): Promise<void> {
    const { chainId } = tree;
    if (await this.writeTree(tree, ({ sql }) => eraseCopies(sql, chainId))) return;
    await this.store.writeUnsigned({ pool: 'writer', locks: PACKING_LOCK }, (sql) =>
      eraseBodies(sql, chainId),
    );
  }

  /** The search also reads every old tree that must be kept, so it runs seldom, or when the policy changes. */
  private async beginDue(): Promise<void> {
    const { sql } = this.database;
    const days = (await readStoredPolicy(sql)).retention_days;
    if (days === this.lastSearch.days && Date.now() < this.lastSearch.at + SEARCH_INTERVAL_MS) return;
    const due = days === null ? [] : await readErasableTrees(sql, days, TREES_AT_ONCE);
    for (const tree of due) {
      if (this.ticker.isStopped) return;
      await this.writeTree(tree, (tx) => beginErasure(tx, tree));
    }
    if (due.length < TREES_AT_ONCE) this.lastSearch = { days, at: Date.now() };
  }

  private writeTree<Result>(tree: Tree, work: (tx: Transaction) => Promise<Result>): Promise<Result> {
    const locks = treeLock({ rootPrincipalId: tree.rootPrincipalId, path: [tree.chainId] }, 'exclusive');
    return this.store.write({ locks, author: null }, work);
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
