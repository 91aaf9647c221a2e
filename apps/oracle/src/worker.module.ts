import { Module } from '@nestjs/common';
import { ApprovalSweeper } from './core/approvals/sweeper.ts';
import { ArchiveWorker } from './core/archive/worker.ts';
import { CascadeWorker } from './core/cascades/worker.ts';
import { RefusalSweeper } from './core/lifecycle/refusal-sweeper.ts';
import { IdentitySweeper } from './core/people/identity-sweeper.ts';
import { RetentionWorker } from './core/retention/worker.ts';
import { Correlation } from './edges/swarms/correlation.ts';
import { Courier } from './edges/webhooks/courier.ts';
import { WebhookWorker } from './edges/webhooks/worker.ts';

/** The work that no request waits for. While no process runs it, decisions stay right and records lag. */
@Module({
  providers: [
    CascadeWorker,
    ApprovalSweeper,
    RefusalSweeper,
    IdentitySweeper,
    RetentionWorker,
    ArchiveWorker,
    Correlation,
    WebhookWorker,
    Courier,
  ],
})
export class WorkerModule {}
