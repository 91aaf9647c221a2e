import {
  Injectable,
  type OnApplicationBootstrap,
  type OnApplicationShutdown,
  type OnModuleDestroy,
} from '@nestjs/common';
import { LRUCache } from 'lru-cache';
import { answeredWithin, NoAnswer } from '../../platform/async/timeout.ts';
import { Database, type Sql } from '../../platform/database/database.ts';
import { unavailable, type Problem } from '../../platform/http/problem.ts';
import { Settings } from '../../platform/settings/settings.ts';
import { Log } from '../../platform/telemetry/log.ts';
import { Metrics } from '../../platform/telemetry/metrics.ts';
import { Unready } from '../commit/unready.ts';
import { attachArchive } from '../ledger/archived-blocks.ts';
import { Zone } from '../zone/zone.ts';
import { ArchiveStore } from './archive-store.ts';
import { readSegmentsHolding, type Bodies, type Segment } from './segments.ts';
import { readBacklog } from './totals.ts';
import { verifyBlocks } from './verification.ts';

const READ_TIMEOUT_MS = 5000;
/** Half of a principal's share of the process. More than these must leave room for its checks and calls. */
const PATIENT_READERS = 32;
const BRIEF_WAIT_MS = 250;
/** A write that starts over must still find its first object after it has waited for a second one. */
const KEPT = { max: 64, ttl: READ_TIMEOUT_MS + 1000 };

const UNSET =
  'Old entries of the ledger are in an archive, and this process was started without ORACLE_ARCHIVE_URL.';

type Blocks = Map<number, Buffer>;

/** Reads archived blocks for requests. None waits for the store while it holds a lock or a connection. */
@Injectable()
export class Archive implements OnApplicationBootstrap, OnModuleDestroy, OnApplicationShutdown {
  /** Undefined if none is set. */
  readonly store: ArchiveStore | undefined;
  private readonly detach: () => void;
  private readonly fetched = new LRUCache<string, Blocks>(KEPT);
  private readonly fetching = new Map<string, Promise<Blocks>>();
  private waiting = 0;
  private readonly failing = new Set<'reading' | 'writing'>();

  constructor(
    private readonly database: Database,
    private readonly log: Log,
    settings: Settings,
    zone: Zone,
    metrics: Metrics,
  ) {
    const location = settings.env.ORACLE_ARCHIVE_URL;
    this.store = location && new ArchiveStore(location, settings);
    this.detach = attachArchive(zone.adminId, (sql, numbers) => this.read(sql, numbers));
    metrics.gauge(
      'oracle_archive_entries',
      'Entries whose bodies are in the archive.',
      async () => (await readBacklog(database.sql)).entries,
    );
    metrics.gauge(
      'oracle_archive_erasures_pending',
      'Objects that wait to be written without erased entries.',
      async () => (await readBacklog(database.sql)).erasuresPending,
    );
    metrics.gauge(
      'oracle_archive_up',
      "Whether this process's last use of the archive went well.",
      async () => Number(this.store ? this.failing.size === 0 : !(await this.isNeeded())),
    );
  }

  async onApplicationBootstrap(): Promise<void> {
    if (!this.store && (await this.isNeeded())) this.log.warn(`${UNSET} Reads of them get 503.`);
  }

  /** Before the worker is stopped, which would wait for the store. */
  onModuleDestroy(): void {
    this.store?.close();
  }

  onApplicationShutdown(): void {
    this.detach();
  }

  /** Returns whether that is news. */
  note(use: 'reading' | 'writing', wentWell: boolean): boolean {
    const isNews = this.failing.has(use) === wentWell;
    if (wentWell) this.failing.delete(use);
    else this.failing.add(use);
    return isNews;
  }

  private async isNeeded(): Promise<boolean> {
    return (await readBacklog(this.database.sql)).entries > 0;
  }

  private async read(sql: Sql, numbers: readonly number[]): Promise<Bodies> {
    const segments = await readSegmentsHolding(sql, numbers);
    const objects = await this.objectsOf(
      sql,
      segments.filter(({ bytes }) => bytes > 0),
    );
    const bodies: Bodies = new Map();
    for (const blocks of objects) {
      const wanted = new Map([...blocks].filter(([number]) => numbers.includes(number)));
      for (const [number, some] of (await verifyBlocks(sql, wanted)).bodies) bodies.set(number, some);
    }
    return bodies;
  }

  private async objectsOf(sql: Sql, segments: Segment[]): Promise<Blocks[]> {
    const kept = segments.map(({ object }) => this.fetched.get(object));
    if (kept.every((blocks) => blocks !== undefined)) return kept;
    const isPool = sql === this.database.sql || sql === this.database.outbox;
    if (!isPool) throw new Unready(async () => void (await this.fetchAll(segments)));
    return this.fetchAll(segments);
  }

  private async fetchAll(segments: Segment[]): Promise<Blocks[]> {
    const { store } = this;
    if (!store) throw outOfReach(UNSET);
    const all = Promise.all(
      segments.map((segment) => this.fetched.get(segment.object) ?? this.fetch(store, segment)),
    );
    try {
      return await (++this.waiting > PATIENT_READERS ? answeredWithin(BRIEF_WAIT_MS, all) : all);
    } catch (error) {
      const why =
        error instanceof NoAnswer
          ? 'is busy. Try again shortly'
          : "cannot be read now. The Oracle's log says why";
      throw outOfReach(`This needs old entries of the ledger, and their archive ${why}.`);
    } finally {
      this.waiting--;
    }
  }

  private fetch(store: ArchiveStore, segment: Segment): Promise<Blocks> {
    const { object } = segment;
    const fetching =
      this.fetching.get(object) ?? this.download(store, segment).finally(() => this.fetching.delete(object));
    this.fetching.set(object, fetching);
    return fetching;
  }

  private async download(store: ArchiveStore, segment: Segment): Promise<Blocks> {
    const { object } = segment;
    try {
      const blocks = await store.read(segment, READ_TIMEOUT_MS);
      if (blocks.size === 0)
        this.log.warn('Security event: an object of the archive was changed', { object });
      if (this.note('reading', true)) this.log.info('The archive can be read again');
      this.fetched.set(object, blocks);
      return blocks;
    } catch (error) {
      if (this.note('reading', false))
        this.log.error('The archive cannot be read. Requests that need it get 503', error);
      throw error;
    }
  }
}

function outOfReach(detail: string): Problem {
  return unavailable(detail, 'archive_unavailable');
}
