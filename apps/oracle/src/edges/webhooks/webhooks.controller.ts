import { Body, Controller, Delete, Get, Patch, Post, Query } from '@nestjs/common';
import type { z } from 'zod';
import {
  EmptyRequest,
  PageQuery,
  RedeliveryRequest,
  Webhook,
  WebhookDelivery,
  WebhookDeliveryPage,
  WebhookDeliveryQuery,
  WebhookPage,
  WebhookPatch,
  WebhookRequest,
  WebhookSecretRequest,
  WebhookWithSecret,
  type Page,
} from '#protocol/wire';
import { Caller, type PrincipalCaller } from '../../core/access/caller.ts';
import { Operation, PathId } from '../../platform/http/operation.ts';
import { DeliveriesService } from './deliveries.service.ts';
import { WebhooksService } from './webhooks.service.ts';
import { Precondition, type Versioned } from '../../platform/http/versions.ts';

const forAdmins = { tag: 'Webhooks', callers: ['admin'] } as const;

@Controller('v1/webhooks')
export class WebhooksController {
  constructor(
    private readonly webhooks: WebhooksService,
    private readonly deliveries: DeliveriesService,
  ) {}

  @Post()
  @Operation({
    ...forAdmins,
    summary: 'Add a webhook',
    description: 'Each matching event from now on is posted to it as a signed `WebhookPayload`.',
    answers: { 201: WebhookWithSecret },
    versioned: true,
  })
  createWebhook(
    @Caller() caller: PrincipalCaller,
    @Body({ schema: WebhookRequest }) request: WebhookRequest,
  ): Promise<Versioned<WebhookWithSecret>> {
    return this.webhooks.create(caller, request);
  }

  @Get()
  @Operation({ ...forAdmins, summary: 'List webhooks, oldest first', answers: { 200: WebhookPage } })
  listWebhooks(@Query({ schema: PageQuery }) query: z.infer<typeof PageQuery>): Promise<Page<Webhook>> {
    return this.webhooks.list(query);
  }

  @Get(':id')
  @Operation({ ...forAdmins, summary: 'Read a webhook', answers: { 200: Webhook }, versioned: true })
  getWebhook(@PathId() id: string): Promise<Versioned<Webhook>> {
    return this.webhooks.get(id);
  }

  @Patch(':id')
  @Operation({
    ...forAdmins,
    summary: 'Change, disable or enable a webhook',
    answers: { 200: Webhook },
    versioned: true,
    conditional: true,
  })
  changeWebhook(
    @Caller() caller: PrincipalCaller,
    @PathId() id: string,
    @Body({ schema: WebhookPatch }) patch: WebhookPatch,
    @Precondition() precondition: Precondition,
  ): Promise<Versioned<Webhook>> {
    return this.webhooks.change(caller, id, patch, precondition);
  }

  @Delete(':id')
  @Operation({
    ...forAdmins,
    summary: 'Delete a webhook and its deliveries',
    answers: { 200: Webhook },
    conditional: true,
  })
  deleteWebhook(
    @Caller() caller: PrincipalCaller,
    @PathId() id: string,
    @Precondition() precondition: Precondition,
  ): Promise<Webhook> {
    return this.webhooks.delete(caller, id, precondition);
  }

  @Post(':id/secret')
  @Operation({
    ...forAdmins,
    summary: "Rotate a webhook's secret",
    answers: { 200: WebhookWithSecret },
    versioned: true,
    conditional: true,
  })
  rotateWebhookSecret(
    @Caller() caller: PrincipalCaller,
    @PathId() id: string,
    @Body({ schema: WebhookSecretRequest }) request: WebhookSecretRequest,
    @Precondition() precondition: Precondition,
  ): Promise<Versioned<WebhookWithSecret>> {
    return this.webhooks.rotateSecret(caller, id, request, precondition);
  }

  @Post(':id/test')
  @Operation({ ...forAdmins, summary: 'Queue a `webhook.tested` event', answers: { 201: WebhookDelivery } })
  testWebhook(
    @Caller() caller: PrincipalCaller,
    @PathId() id: string,
    @Body({ schema: EmptyRequest }) _request: object,
  ): Promise<WebhookDelivery> {
    return this.deliveries.test(caller, id);
  }

  @Get(':id/deliveries')
  @Operation({
    ...forAdmins,
    summary: 'Read the delivery log, newest first',
    answers: { 200: WebhookDeliveryPage },
  })
  listWebhookDeliveries(
    @PathId() id: string,
    @Query({ schema: WebhookDeliveryQuery }) query: WebhookDeliveryQuery,
  ): Promise<Page<WebhookDelivery>> {
    return this.deliveries.list(id, query);
  }

  @Post(':id/redeliver')
  @Operation({
    ...forAdmins,
    summary: 'Send again one delivery, all that failed, or everything since a time',
    answers: { 200: Webhook },
  })
  redeliverWebhook(
    @Caller() caller: PrincipalCaller,
    @PathId() id: string,
    @Body({ schema: RedeliveryRequest }) request: RedeliveryRequest,
  ): Promise<Webhook> {
    return this.deliveries.redeliver(caller, id, request);
  }
}
