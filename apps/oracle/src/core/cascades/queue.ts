import { Injectable, type OnApplicationShutdown, type OnModuleInit } from '@nestjs/common';
import { Database } from '../../platform/database/database.ts';
import { Store } from '../../store/commit/store.ts';
import { Log } from '../../platform/telemetry/log.ts';
import { answeredWithin } from '../../platform/async/timeout.ts';
import { Ticker } from '../../platform/jobs/ticker.ts';
import { Settings } from '../../platform/settings/settings.ts';
import { currentTraceparent, traced } from '../../platform/telemetry/spans.ts';
import { Zone } from '../../store/zone/zone.ts';
import type { CascadeJob, JobQueue } from '../../platform/jobs/job-queue.ts';
import { LocalQueue } from '../../platform/jobs/local-queue.ts';
import { PostgresQueue } from '../../platform/jobs/postgres-queue.ts';
import { RedisQueue } from '../../platform/jobs/redis-queue.ts';

export type { CascadeJob };

/** Adding a job wakes a worker. The order's answer, and the requests that waited for it, go first. */
const HEAD_START_MS = 15;
const CHECK_EVERY_MS = 1000;
const CHECK_PATIENCE_MS = 3000;
const COMPLAIN_EVERY_MS = 30_000;
/** Longer than the sweeper takes to add a lost job again. */
const REFUSAL_COUNTS_MS = 5000;

/** BullMQ, on Redis where there is one and otherwise on the service's own PostgreSQL, if that can hold it. */
@Injectable()
export class CascadeQueue implements OnModuleInit, OnApplicationShutdown {
  private jobs: JobQueue = new LocalQueue();
  private readonly checker: Ticker;
  private checking: Promise<void> | undefined;
  private passedCheck = false;
  private refusedAt = -Infinity;
  private complainedAt = -Infinity;

  constructor(
    private readonly settings: Settings,
    private readonly database: Database,
    private readonly zone: Zone,
    store: Store,
    private readonly log: Log,
  ) {
    this.checker = new Ticker('The queue check', CHECK_EVERY_MS, log, () =>
      this.check().catch(this.complain),
    );
    store.commits.on('commit', ({ cascadeIds }) => {
      for (const id of cascadeIds) {
        const job = { look: 'event', id, traceparent: currentTraceparent() } as const;
        setTimeout(() => this.add(job), HEAD_START_MS).unref();
      }
    });
  }

  get name(): string {
    return this.jobs.name;
  }

  /** Whether it is worth adding a job. */
  get isUp(): boolean {
    return this.passedCheck && this.jobs.isConnected;
  }

  /** It is up, and has not just refused a job. */
  get isWorking(): boolean {
    return this.isUp && performance.now() - this.refusedAt > REFUSAL_COUNTS_MS;
  }

  async onModuleInit(): Promise<void> {
    const url = this.settings.env.REDIS_URL;
    if (url) this.jobs = new RedisQueue(url, this.zone.adminId, this.complain);
    else this.jobs = (await PostgresQueue.open(this.database.connector, this.complain)) ?? this.jobs;
    await this.check().catch((error: Error) => {
      const refusal = url && RedisQueue.refusalOf(error);
      if (refusal) throw refusal;
    });
    this.checker.start();
  }

  /** Never waits and never fails, so no queue can hold up a revocation. The sweeper repeats what is dropped. */
  add(job: CascadeJob, delay = 0): void {
    if (!this.isUp) return;
    this.jobs.add(job, delay).then(
      () => (this.refusedAt = -Infinity),
      (error: Error) => {
        this.refusedAt = performance.now();
        this.complain(error);
      },
    );
  }

  consume(process: (job: CascadeJob) => Promise<void>): Promise<void> {
    return this.jobs.consume((job) => {
      const attributes = { 'oracle.cascade.id': job.look === 'event' ? job.id : undefined };
      const span = { kind: 'consumer', attributes, traceparent: job.traceparent } as const;
      return traced(`cascade ${job.look}`, span, () => process(job)).catch((error: unknown) =>
        this.log.error('A cascade job failed, and will be retried', error, job),
      );
    });
  }

  async onApplicationShutdown(): Promise<void> {
    await this.checker.stop();
    const isForced = !this.isUp;
    // A job that comes from now on is left to a sweeper.
    this.passedCheck = false;
    await this.jobs.close(isForced);
  }

  private async check(): Promise<void> {
    // A check that hangs is waited for again, so that they do not pile up.
    this.checking ??= this.jobs.check().finally(() => (this.checking = undefined));
    try {
      await answeredWithin(CHECK_PATIENCE_MS, this.checking);
      this.passedCheck = true;
    } catch (error) {
      this.passedCheck = false;
      throw error;
    }
  }

  private readonly complain = (error: Error): void => {
    if (performance.now() - this.complainedAt < COMPLAIN_EVERY_MS) return;
    this.complainedAt = performance.now();
    this.log.error('The queue is out of reach. Answers stay right, and cascade records wait', error);
  };
}
