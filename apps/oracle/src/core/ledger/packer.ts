import { Injectable, type OnApplicationBootstrap, type OnApplicationShutdown } from '@nestjs/common';
import { Database } from '../../platform/database/database.ts';
import { Ticker } from '../../platform/jobs/ticker.ts';
import { Log } from '../../platform/telemetry/log.ts';
import { Store } from '../../store/commit/store.ts';
import { PACKING_LOCK } from '../../store/ledger/blocks.ts';
import {
  countFullBlocks,
  packBlocks,
  readPackingState,
  type PackingState,
} from '../../store/ledger/packing.ts';
import { countDeadTransitRows, vacuumTransit } from '../../store/ledger/sweeping.ts';

const INTERVAL_MS = 500;
const BLOCKS_AT_ONCE = 4;
const BLOCKS_PER_SWEEP = 32;
/** A backup keeps dead rows from being removed, and sweeps get slower. They still take no more of the time than this. */
const SWEEPING_SHARE = 1 / 20;
/** Less is not worth giving back. */
const LEAST_SHRUNK_BYTES = 512 * 1024;
/** More could make writes wait for long. */
const MOST_COMPACTED_BYTES = 32 * 2 ** 20;
/** Compacting copies each dead row that a snapshot may still read, while writes wait. */
const MOST_COPIED_ROWS = 512;
const LONGEST_RETRY_MS = 600_000;

/** Compresses the ledger's bodies in blocks, off the path of any request, and clears what they leave behind. */
@Injectable()
export class Packer implements OnApplicationBootstrap, OnApplicationShutdown {
  private readonly ticker: Ticker;
  private lastLedgerSize = -1;
  private sweep = { blocksSince: 0, notBefore: 0 };
  private shrinking = { retryMs: INTERVAL_MS, notBefore: 0 };

  constructor(
    private readonly database: Database,
    private readonly store: Store,
    log: Log,
  ) {
    this.ticker = new Ticker('Packing', INTERVAL_MS, log, () => this.tick());
  }

  onApplicationBootstrap(): void {
    this.ticker.start();
  }

  onApplicationShutdown(): Promise<void> {
    return this.ticker.stop();
  }

  private async tick(): Promise<void> {
    const state = await readPackingState(this.database.sql);
    const isQuiet = state.ledgerSize === this.lastLedgerSize && state.ledgerSize === state.packableSize;
    this.lastLedgerSize = state.ledgerSize;
    if (countFullBlocks(state) > 0) await this.pack();
    else if (isQuiet) await this.shrink(state);
  }

  private async pack(): Promise<void> {
    for (let count = BLOCKS_AT_ONCE; count === BLOCKS_AT_ONCE && !this.ticker.isStopped;) {
      count = await this.store.writeUnsigned({ pool: 'writer', locks: PACKING_LOCK }, (sql) =>
        packBlocks(sql, BLOCKS_AT_ONCE),
      );
      this.sweep.blocksSince += count;
      await this.sweepIfDue();
    }
  }

  private async sweepIfDue(): Promise<void> {
    const start = performance.now();
    if (this.sweep.blocksSince < BLOCKS_PER_SWEEP || start < this.sweep.notBefore) return;
    this.sweep.blocksSince = 0;
    await vacuumTransit(this.database.connector, 'sweep');
    this.sweep.notBefore = start + (performance.now() - start) / SWEEPING_SHARE;
  }

  /** It may find a table in use, or rows that a snapshot still needs. So it tries again, ever more seldom. */
  private async shrink({ transitBytes, transitRowBytes }: PackingState): Promise<void> {
    if (transitBytes < LEAST_SHRUNK_BYTES) {
      this.shrinking = { retryMs: INTERVAL_MS, notBefore: 0 };
      return;
    }
    const [now, { retryMs, notBefore }] = [performance.now(), this.shrinking];
    if (now < notBefore) return;
    this.shrinking = { retryMs: Math.min(2 * retryMs, LONGEST_RETRY_MS), notBefore: now + retryMs };
    const { connector, sql } = this.database;
    if (transitRowBytes > MOST_COMPACTED_BYTES) return vacuumTransit(connector, 'trim');
    await vacuumTransit(connector, 'sweep');
    if ((await countDeadTransitRows(sql)) <= MOST_COPIED_ROWS) await vacuumTransit(connector, 'compact');
  }
}
