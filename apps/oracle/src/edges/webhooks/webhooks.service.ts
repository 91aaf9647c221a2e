import { Injectable } from '@nestjs/common';
import { v7 as uuid } from 'uuid';
import {
  DEFAULT_WEBHOOK_EVENTS,
  type Page,
  type Webhook,
  type WebhookPatch,
  type WebhookRequest,
  type WebhookSecretRequest,
  type WebhookWithSecret,
} from '#protocol/wire';
import type { PrincipalCaller } from '../../core/access/caller.ts';
import { Database, type Sql } from '../../platform/database/database.ts';
import { Store } from '../../store/commit/store.ts';
import type { Transaction } from '../../store/commit/transaction.ts';
import { numericCursor, scanPage } from '../../platform/http/paging.ts';
import { conflict, invalid } from '../../platform/http/problem.ts';
import { assertSameRequest, requestHashOf } from '../../platform/http/retries.ts';
import { Vault } from '../../platform/crypto/vault.ts';
import { Sequencer } from '../../core/ledger/sequencer.ts';
import { Settings } from '../../platform/settings/settings.ts';
import { isRuledOut } from '../../platform/settings/address-guard.ts';
import {
  deleteWebhook,
  getWebhook,
  insertWebhook,
  listWebhooks,
  readAllWebhooks,
  readWebhook,
  saveSecretEpochs,
  saveWebhook,
  WEBHOOKS_LOCK,
  type WebhookRecord,
} from '../../store/webhooks/webhook-record.ts';
import { sealUrl, secretOf } from './secrets.ts';
import { factsOf, webhookVersion, webhookView } from './webhook-view.ts';
import type { Precondition, Versioned } from '../../platform/http/versions.ts';

const MAX_WEBHOOKS = 50;
const MAX_OLD_SECRETS = 4;

@Injectable()
export class WebhooksService {
  constructor(
    private readonly store: Store,
    private readonly database: Database,
    private readonly vault: Vault,
    private readonly sequencer: Sequencer,
    private readonly settings: Settings,
  ) {}

  async create(caller: PrincipalCaller, request: WebhookRequest): Promise<Versioned<WebhookWithSecret>> {
    this.assertAllowed(request.url);
    // The URL may hold a token. With an unkeyed hash, a reader of the database could test guesses at it.
    const plainHash = requestHashOf(caller, request);
    const requestHash = plainHash && this.vault.credentialTag(`webhook request ${plainHash}`);
    await this.sequencer.catchUp();
    return this.store.write({ locks: WEBHOOKS_LOCK, author: caller }, async (tx) => {
      const all = await readAllWebhooks(tx.sql);
      const retried = all.find(({ id }) => id === request.id);
      if (retried) assertSameRequest(retried.requestHash, requestHash);
      else if (all.length >= MAX_WEBHOOKS) {
        throw conflict('too_many_webhooks', `A zone has ${MAX_WEBHOOKS} webhooks at most. Delete one.`);
      }
      // A retry gets the first secret again, never one that has replaced it.
      return this.withSecret(tx.sql, retried ?? (await this.insert(tx, request, requestHash)), 0);
    });
  }

  list(query: { cursor?: string; limit: number }): Promise<Page<Webhook>> {
    const { sql, prisma } = this.database;
    return scanPage(query, async (after, count) => {
      const webhooks = await listWebhooks(prisma, numericCursor(after), count);
      const candidates = [];
      for (const webhook of webhooks) {
        candidates.push({
          cursor: String(webhook.position),
          item: await webhookView(sql, this.vault, webhook),
        });
      }
      return candidates;
    });
  }

  async get(id: string): Promise<Versioned<Webhook>> {
    const { sql, prisma } = this.database;
    return this.versioned(sql, await getWebhook(prisma, id));
  }

  change(
    caller: PrincipalCaller,
    id: string,
    patch: WebhookPatch,
    precondition: Precondition,
  ): Promise<Versioned<Webhook>> {
    if (patch.url) this.assertAllowed(patch.url);
    return this.write(caller, id, (tx, before) => {
      precondition(webhookVersion(before));
      const reason = patch.disabled ? 'admin' : null;
      const after: WebhookRecord = {
        ...before,
        sealedUrl: patch.url ? sealUrl(this.vault, id, patch.url) : before.sealedUrl,
        events: [...new Set(patch.events ?? before.events)],
        description: patch.description === undefined ? before.description : patch.description,
        disabledReason: patch.disabled === undefined ? before.disabledReason : reason,
      };
      saveWebhook(tx, after);
      tx.ledger.system('webhook.changed', factsOf(this.vault, after));
      return this.versioned(tx.sql, after);
    });
  }

  delete(caller: PrincipalCaller, id: string, precondition: Precondition): Promise<Webhook> {
    return this.write(caller, id, (tx, webhook) => {
      precondition(webhookVersion(webhook));
      deleteWebhook(tx, id);
      tx.ledger.system('webhook.deleted', { webhook_id: id });
      return webhookView(tx.sql, this.vault, webhook);
    });
  }

  /** Several old secrets go on signing. So if an answer is lost and the admin rotates again, the receiver's secret still works. */
  rotateSecret(
    caller: PrincipalCaller,
    id: string,
    request: WebhookSecretRequest,
    precondition: Precondition,
  ): Promise<Versioned<WebhookWithSecret>> {
    return this.write(caller, id, (tx, webhook) => {
      precondition(webhookVersion(webhook));
      const end = tx.now + request.overlap_seconds * 1000;
      const old = [{ epoch: webhook.secretEpoch, until: end }, ...webhook.oldSecrets]
        .map(({ epoch, until }) => ({ epoch, until: Math.min(until, end) }))
        .filter(({ until }) => until > tx.now)
        .slice(0, MAX_OLD_SECRETS);
      const epoch = webhook.secretEpoch + 1;
      saveSecretEpochs(tx, id, epoch, old);
      tx.ledger.system('webhook.secret_rotated', { webhook_id: id, ...request });
      return this.withSecret(tx.sql, { ...webhook, secretEpoch: epoch }, epoch);
    });
  }

  write<Result extends object>(
    caller: PrincipalCaller,
    id: string,
    work: (tx: Transaction, webhook: WebhookRecord) => Promise<Result>,
  ): Promise<Result> {
    return this.store.write({ locks: WEBHOOKS_LOCK, author: caller }, async (tx) =>
      work(tx, await readWebhook(tx, id)),
    );
  }

  private async insert(
    tx: Transaction,
    request: WebhookRequest,
    hash: string | null,
  ): Promise<WebhookRecord> {
    const { id = uuid(), url, events = DEFAULT_WEBHOOK_EVENTS, description = null, disabled } = request;
    const sealedUrl = sealUrl(this.vault, id, url);
    const webhook = await insertWebhook(
      tx,
      { id, sealedUrl, events: [...new Set(events)], description, disabledReason: disabled ? 'admin' : null },
      hash,
    );
    tx.ledger.system('webhook.created', factsOf(this.vault, webhook));
    return webhook;
  }

  private async withSecret(
    sql: Sql,
    webhook: WebhookRecord,
    epoch: number,
  ): Promise<Versioned<WebhookWithSecret>> {
    const secret = `whsec_${secretOf(this.vault, webhook, epoch).toString('base64')}`;
    const { body, version } = await this.versioned(sql, webhook);
    return { body: { ...body, secret }, version };
  }

  private async versioned(sql: Sql, webhook: WebhookRecord): Promise<Versioned<Webhook>> {
    return { body: await webhookView(sql, this.vault, webhook), version: webhookVersion(webhook) };
  }

  private assertAllowed(url: string): void {
    if (!isRuledOut(new URL(url), this.settings.env.ORACLE_WEBHOOK_ALLOWED_NETWORKS)) return;
    throw invalid({
      path: 'url',
      message:
        "is not HTTPS at a public address; add the receiver's network to ORACLE_WEBHOOK_ALLOWED_NETWORKS",
    });
  }
}
