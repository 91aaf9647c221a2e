import type { SystemDetails, Webhook } from '#protocol/wire';
import type { Vault } from '../../platform/crypto/vault.ts';
import type { Sql } from '../../platform/database/database.ts';
import { countUndelivered } from '../../store/webhooks/deliveries.ts';
import type { WebhookRecord } from '../../store/webhooks/webhook-record.ts';
import { urlOf } from './secrets.ts';
import { versionOf } from '../../platform/http/versions.ts';

/** What the ledger records of a webhook. It leaves out the path and query, which may hold a token. */
export function factsOf(vault: Vault, webhook: WebhookRecord): SystemDetails<'webhook.changed'> {
  const { id, events, disabledReason } = webhook;
  const { origin } = new URL(urlOf(vault, webhook));
  return { webhook_id: id, origin, events, disabled: disabledReason !== null };
}

export async function webhookView(sql: Sql, vault: Vault, webhook: WebhookRecord): Promise<Webhook> {
  const deliveries = await countUndelivered(sql, webhook.id);
  return {
    id: webhook.id,
    url: urlOf(vault, webhook),
    events: webhook.events,
    description: webhook.description,
    disabled: webhook.disabledReason !== null,
    disabled_reason: webhook.disabledReason,
    created_at: webhook.createdAt.toISOString(),
    deliveries,
  };
}

/** Its deliveries are no part of it. */
export function webhookVersion(webhook: WebhookRecord): string {
  const { id, sealedUrl, events, description, disabledReason, secretEpoch } = webhook;
  return versionOf({ id, sealedUrl, events, description, disabledReason, secretEpoch });
}
