import { Injectable, type OnApplicationBootstrap, type OnApplicationShutdown } from '@nestjs/common';
import { consistencySpans, inclusionSpans, toBase64, type Span } from '#protocol/verify';
import type { CheckpointQuery } from '#protocol/wire';
import { Database } from '../../platform/database/database.ts';
import { invalid } from '../../platform/http/problem.ts';
import { Store } from '../../store/commit/store.ts';
import { Keyring } from '../../store/zone/keyring.ts';
import { Sequencer } from './sequencer.ts';
import { Log } from '../../platform/telemetry/log.ts';
import { Metrics } from '../../platform/telemetry/metrics.ts';
import { Ticker } from '../../platform/jobs/ticker.ts';
import { extendTree } from './checkpoints.ts';
import {
  readCheckpoint,
  witnessedSize,
  type StoredCheckpoint,
} from '../../store/ledger/stored-checkpoints.ts';
import { readProofs, treeSize } from '../../store/ledger/tree-nodes.ts';

const INTERVAL_MS = 500;

/** The Merkle tree over the ledger: its checkpoints, and its proofs in base64. Every process extends it. */
@Injectable()
export class TransparencyLog implements OnApplicationBootstrap, OnApplicationShutdown {
  private readonly ticker: Ticker;
  private extending: Promise<void> | undefined;
  private isStopping = false;
  /** A size that the tree has had. It only grows, so most proofs need not ask again. */
  private reached = 0;

  constructor(
    private readonly database: Database,
    private readonly store: Store,
    private readonly keyring: Keyring,
    private readonly sequencer: Sequencer,
    log: Log,
    metrics: Metrics,
  ) {
    this.ticker = new Ticker('Checkpointing', INTERVAL_MS, log, () => this.coverSequenced());
    metrics.gauge(
      'oracle_checkpoint_size',
      'Tuples that the newest checkpoint covers.',
      async () => (await readCheckpoint(database.sql))?.size ?? 0,
    );
  }

  onApplicationBootstrap(): void {
    this.ticker.start();
  }

  onApplicationShutdown(): Promise<void> {
    this.isStopping = true;
    return this.ticker.stop();
  }

  /** A checkpoint that covers everything committed before the call. */
  async coveringCheckpoint(): Promise<StoredCheckpoint> {
    await this.sequencer.catchUp();
    const checkpoint = await this.coverSequenced();
    if (!checkpoint) throw new Error('The service is stopping.');
    return checkpoint;
  }

  /** The newest stored checkpoint. It waits for a new one only if there is none yet, or the keys have changed. */
  async latestCheckpoint(): Promise<StoredCheckpoint> {
    const latest = await readCheckpoint(this.database.sql);
    return latest && !latest.isStale ? latest : this.coveringCheckpoint();
  }

  /** The newest checkpoint with the cosignatures that the query asks for. Undefined if it asks for none, or none has them. */
  async witnessedCheckpoint({ quorum, witnesses }: CheckpointQuery): Promise<StoredCheckpoint | undefined> {
    if (witnesses !== undefined && quorum === undefined) {
      throw invalid({ path: 'quorum', message: 'is missing; say how many of those witnesses you need' });
    }
    if (!quorum) return undefined;
    const names = witnesses?.match(/[^\s\p{Cc}]+/gu) ?? undefined;
    const size = await witnessedSize(this.database.sql, quorum, names);
    return size === undefined ? undefined : readCheckpoint(this.database.sql, size);
  }

  /** One proof for each index, in the same order. */
  async inclusionProofs(indices: readonly number[], size: number): Promise<string[][]> {
    await this.assertReached('size', size);
    if (indices.some((index) => index >= size)) {
      throw invalid({ path: 'index', message: `must be below size, ${size}: indices count from 0` });
    }
    return this.proofs(indices.map((index) => inclusionSpans(index, size)));
  }

  async consistencyProof(from: number, to: number): Promise<string[]> {
    await this.assertReached('to', to);
    if (from > to)
      throw invalid({ path: 'from', message: `must be at most to, ${to}: it is the older size` });
    return (await this.proofs([consistencySpans(from, to)])).flat();
  }

  private async proofs(spans: Span[][]): Promise<string[][]> {
    return (await readProofs(this.database.sql, spans)).map((proof) => proof.map(toBase64));
  }

  private async assertReached(path: string, size: number): Promise<void> {
    if (size > this.reached) this.reached = await treeSize(this.database.sql);
    if (size <= this.reached) return;
    throw invalid({
      path,
      message: `is past the tree's size, ${this.reached}; take it from GET /v1/ledger/checkpoint`,
    });
  }

  /** Extends the tree over every entry that has an index. Returns undefined if a shutdown interrupts that. */
  private async coverSequenced(): Promise<StoredCheckpoint | undefined> {
    for (let target = Infinity; ;) {
      // Read again each time, or this would wait for ever after someone had deleted ledger rows.
      target = Math.min(target, await this.sequencer.size());
      const latest = await readCheckpoint(this.database.sql);
      if (latest && latest.size >= target) return latest;
      if (this.isStopping) return undefined;
      this.extending ??= extendTree(this.store, this.keyring).finally(() => (this.extending = undefined));
      await this.extending;
    }
  }
}
