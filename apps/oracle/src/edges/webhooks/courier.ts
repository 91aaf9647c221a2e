import { Injectable } from '@nestjs/common';
import { Counter } from 'prom-client';
import { outcomeOfAttempt } from '#protocol/authority';
import { webhookPayloadOf, type WebhookPayload } from '#protocol/wire';
import { linkedToApproval } from '../../core/approvals/approval-url.ts';
import { Store } from '../../store/commit/store.ts';
import { Vault } from '../../platform/crypto/vault.ts';
import { Log } from '../../platform/telemetry/log.ts';
import { Metrics } from '../../platform/telemetry/metrics.ts';
import { Settings } from '../../platform/settings/settings.ts';
import { annotate, markFailed, traced } from '../../platform/telemetry/spans.ts';
import { Zone } from '../../store/zone/zone.ts';
import {
  leaseNext,
  discard,
  release,
  readFacts,
  recordAttempt,
  type Facts,
  type Lease,
} from '../../store/webhooks/leases.ts';
import { OUTBOX_AUTOCOMMIT } from '../../store/webhooks/outbox.ts';
import { post, type Message } from './post.ts';
import { disableAsGone, WEBHOOKS_LOCK } from '../../store/webhooks/webhook-record.ts';
import { signingSecrets, urlOf } from './secrets.ts';
import { factsOf } from './webhook-view.ts';

const LEASE_MARGIN_SECONDS = 10;

/** Makes each attempt at a delivery. It holds no lock and no database connection while it waits for a receiver. */
@Injectable()
export class Courier {
  private readonly attempts: Counter<'result'>;

  constructor(
    private readonly settings: Settings,
    private readonly store: Store,
    private readonly vault: Vault,
    private readonly zone: Zone,
    private readonly log: Log,
    metrics: Metrics,
  ) {
    this.attempts = new Counter({
      name: 'oracle_webhook_attempts_total',
      help: 'Attempts at a webhook delivery, by the status that they left it in.',
      labelNames: ['result'],
      registers: [metrics.registry],
    });
  }

  lease(webhookId: string): Promise<Lease | undefined> {
    const seconds = this.settings.env.ORACLE_WEBHOOK_TIMEOUT_SECONDS + LEASE_MARGIN_SECONDS;
    return this.store.writeUnsigned(OUTBOX_AUTOCOMMIT, (sql) => leaseNext(sql, webhookId, seconds));
  }

  async deliver(lease: Lease, stop: AbortSignal): Promise<void> {
    const facts = await this.store.writeUnsigned(OUTBOX_AUTOCOMMIT, (sql) => readFacts(sql, lease));
    // Retention has erased the event.
    if (facts === null) return this.store.writeUnsigned(OUTBOX_AUTOCOMMIT, (sql) => discard(sql, lease));
    const attributes = { 'oracle.webhook.id': lease.id, 'oracle.webhook.type': lease.type };
    return traced('webhook delivery', { kind: 'client', attributes }, () =>
      this.attempt(lease, this.messageOf(lease, facts), stop),
    );
  }

  private async attempt(lease: Lease, message: Message, stop: AbortSignal): Promise<void> {
    const { env } = this.settings;
    const limits = {
      networks: env.ORACLE_WEBHOOK_ALLOWED_NETWORKS,
      timeoutSeconds: env.ORACLE_WEBHOOK_TIMEOUT_SECONDS,
    };
    const { attempt, retryAfterSeconds } = await post(message, limits, stop);
    const { status_code: statusCode, error } = attempt;
    if (stop.aborted && statusCode === null)
      return this.store.writeUnsigned(OUTBOX_AUTOCOMMIT, (sql) => release(sql, lease));

    const delays = env.ORACLE_WEBHOOK_RETRY_SECONDS.slice(lease.failures);
    const outcome = outcomeOfAttempt({ statusCode, retryAfterSeconds }, delays, Math.random());
    if (outcome.isGone) await this.disable(lease);
    await this.store.writeUnsigned(OUTBOX_AUTOCOMMIT, (sql) => recordAttempt(sql, lease, attempt, outcome));

    this.attempts.inc({ result: outcome.status });
    annotate({ 'http.response.status_code': statusCode ?? undefined });
    if (outcome.status !== 'delivered') markFailed(error ?? String(statusCode));
    if (outcome.status !== 'failed') return;
    const fields = { webhook_id: lease.id, delivery_id: lease.tupleId, status: statusCode, cause: error };
    this.log.warn('A webhook delivery failed for the last time', fields);
  }

  private messageOf(lease: Lease, facts: Facts): Message {
    const payload = payloadOf(lease, facts, this.zone.name);
    // A worker's own address has no console.
    const knowsConsole = this.settings.servesApi || this.settings.env.ORACLE_PUBLIC_URL !== undefined;
    const data = knowsConsole ? linkedToApproval(this.zone, payload.data) : payload.data;
    return {
      url: new URL(urlOf(this.vault, lease)),
      id: lease.tupleId,
      body: JSON.stringify({ ...payload, data }),
      secrets: signingSecrets(this.vault, lease, lease.now.getTime()),
    };
  }

  private disable(lease: Lease): Promise<void> {
    return this.store.write({ locks: WEBHOOKS_LOCK, author: null }, async (tx) => {
      const webhook = await disableAsGone(tx, lease);
      if (!webhook) return;
      tx.ledger.system('webhook.changed', factsOf(this.vault, webhook));
      this.log.warn('A webhook is disabled: its receiver answered 410', { webhook_id: webhook.id });
    });
  }
}

function payloadOf(lease: Lease, facts: Facts, zone: string): WebhookPayload {
  const { type, ledgerIndex: index } = lease;
  const place = { agent_id: lease.agentId, chain_id: lease.chainId, principal_id: lease.rootPrincipalId };
  return webhookPayloadOf({ type, time: lease.time.toISOString(), zone, index, place, facts });
}
