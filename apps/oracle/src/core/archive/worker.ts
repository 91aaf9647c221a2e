import { Injectable, type OnApplicationBootstrap, type OnApplicationShutdown } from '@nestjs/common';
import { Database } from '../../platform/database/database.ts';
import { Ticker } from '../../platform/jobs/ticker.ts';
import { Settings } from '../../platform/settings/settings.ts';
import { Log } from '../../platform/telemetry/log.ts';
import { BadObject } from '../../store/archive/archive-store.ts';
import { Archive } from '../../store/archive/archive.ts';
import { underArchiveLock } from '../../store/archive/lock.ts';
import { newAddress } from '../../store/archive/object-format.ts';
import {
  insertSegment,
  readDueRange,
  readUnsettledFrom,
  type Range,
  type Segment,
} from '../../store/archive/segments.ts';
import { Store } from '../../store/commit/store.ts';
import { PACKING_LOCK } from '../../store/ledger/blocks.ts';
import { Keyring } from '../../store/zone/keyring.ts';
import { RollbackWatch } from '../rollback/watch.ts';
import { Mover } from './mover.ts';

const TICK_MS = 2000;
/** Blocks come of age a few at a time. They wait this long for others, so that objects are not tiny. */
const GATHERING_MS = 3_600_000;

/** Moves old blocks to the archive, and writes an object again when some of its entries are erased. */
@Injectable()
export class ArchiveWorker implements OnApplicationBootstrap, OnApplicationShutdown {
  private readonly ticker: Ticker | undefined;
  private readonly days: number | 'never';
  private isProbed = false;
  private gatherUntil = 0;

  constructor(
    private readonly database: Database,
    private readonly store: Store,
    private readonly keyring: Keyring,
    private readonly archive: Archive,
    private readonly watch: RollbackWatch,
    settings: Settings,
    log: Log,
  ) {
    this.days = settings.env.ORACLE_ARCHIVE_AFTER_DAYS;
    const mover = archive.store && new Mover({ database, store, keyring }, archive.store);
    this.ticker = mover && new Ticker('Archiving', TICK_MS, log, () => this.noting(this.tick(mover)));
  }

  onApplicationBootstrap(): void {
    this.ticker?.start();
  }

  async onApplicationShutdown(): Promise<void> {
    await this.ticker?.stop();
  }

  private async noting(work: Promise<void>): Promise<void> {
    try {
      await work;
      this.archive.note('writing', true);
    } catch (error) {
      this.archive.note('writing', false);
      if (!this.archive.store?.isClosed) throw error;
    }
  }

  private async tick(mover: Mover): Promise<void> {
    if (!this.isProbed) await mover.archive.probe(this.keyring.origin);
    this.isProbed = true;
    let fault: BadObject | undefined;
    // One bad segment must not hold up the others.
    for (let from = 0; await this.hasWork(from);) {
      const done = await underArchiveLock(this.store, { waits: false }, () => this.settleNext(mover, from));
      if (!done) break;
      from = done.firstBlock + 1;
      fault ??= done.fault;
    }
    if (fault) throw fault;
  }

  private async hasWork(from: number): Promise<boolean> {
    return ((await readUnsettledFrom(this.database.sql, from)) ?? (await this.dueRange())) !== undefined;
  }

  private async dueRange(): Promise<(Range & { isFull: boolean }) | undefined> {
    const due = this.days === 'never' ? undefined : await readDueRange(this.database.sql, this.days);
    return due?.isFull || Date.now() >= this.gatherUntil ? due : undefined;
  }

  private async settleNext(mover: Mover, from: number): Promise<(Range & { fault?: BadObject }) | undefined> {
    // A database that went back in time must not write over the objects of the history that it lost.
    await this.watch.confirm();
    await mover.assertRightStore();
    const segment = (await readUnsettledFrom(this.database.sql, from)) ?? (await this.beginSegment());
    try {
      if (segment && (await mover.bringBack(segment))) await mover.sendOut(segment);
      return segment;
    } catch (fault) {
      if (fault instanceof BadObject) return segment && { ...segment, fault };
      throw fault;
    }
  }

  private async beginSegment(): Promise<Segment | undefined> {
    const due = await this.dueRange();
    if (!due) return undefined;
    if (!due.isFull && this.days !== 0) this.gatherUntil = Date.now() + GATHERING_MS;
    const address = newAddress(this.keyring.origin, due);
    return this.store.writeUnsigned({ pool: 'writer', locks: PACKING_LOCK }, (sql) =>
      insertSegment(sql, due, address),
    );
  }
}
