import { Body, Controller, Get, Post, Query, Res } from '@nestjs/common';
import type { FastifyReply } from 'fastify';
import { Intent, IntentPage, IntentQuery, IntentRequest, ReviewRequest, type Page } from '#protocol/wire';
import { Caller, type AgentCaller, type PrincipalCaller } from '../access/caller.ts';
import { Operation, PathId } from '../../platform/http/operation.ts';
import { DeclarationsService } from './declarations.service.ts';
import { IntentsService } from './intents.service.ts';
import { ReviewsService } from './reviews.service.ts';
import { WithdrawalsService } from './withdrawals.service.ts';

const tag = 'Intents';

@Controller('v1/intents')
export class IntentsController {
  constructor(
    private readonly intents: IntentsService,
    private readonly declarations: DeclarationsService,
    private readonly reviews: ReviewsService,
    private readonly withdrawals: WithdrawalsService,
  ) {}

  @Post()
  @Operation({
    tag,
    summary: 'Declare or amend your intent',
    description:
      'Runs the four checks. A denial is a 403 that lists them all. The bound intent stays bound while an ' +
      'amendment is held or denied. In a grace period, `{}` declares again within the new ceiling.',
    callers: ['agent'],
    answers: { 201: Intent, 202: Intent },
  })
  async declareIntent(
    @Caller() caller: AgentCaller,
    @Body({ schema: IntentRequest }) request: IntentRequest,
    @Res({ passthrough: true }) reply: FastifyReply,
  ): Promise<Intent> {
    const intent = await this.declarations.declare(caller, request);
    if (intent.status === 'pending') void reply.status(202);
    return intent;
  }

  @Get()
  @Operation({
    tag,
    summary: 'List intents, oldest first by default',
    description: 'A reviewer sees them all; others see those of the agents that they may read.',
    callers: ['principal', 'agent'],
    answers: { 200: IntentPage },
  })
  listIntents(
    @Caller() caller: Caller,
    @Query({ schema: IntentQuery }) query: IntentQuery,
  ): Promise<Page<Intent>> {
    return this.intents.list(caller, query);
  }

  @Get(':id')
  @Operation({ tag, summary: 'Read an intent', callers: ['principal', 'agent'], answers: { 200: Intent } })
  getIntent(@Caller() caller: Caller, @PathId() id: string): Promise<Intent> {
    return this.intents.get(caller, id);
  }

  @Post(':id/review')
  @Operation({
    tag,
    summary: 'Approve or deny a held intent',
    description:
      'For a reviewer or an admin. The person whose chain it is may decide what check 2 alone holds. ' +
      'An approval runs the other three checks again. If one fails, the intent is denied with a 403. ' +
      'The decision also settles siblings that check 2 holds for the same text.',
    callers: ['principal'],
    answers: { 200: Intent },
  })
  reviewIntent(
    @Caller() caller: PrincipalCaller,
    @PathId() id: string,
    @Body({ schema: ReviewRequest }) request: ReviewRequest,
  ): Promise<Intent> {
    return this.reviews.review(caller, id, request);
  }

  @Post(':id/withdraw')
  @Operation({
    tag,
    summary: 'Withdraw a held intent or follow-up',
    description:
      'For the agent that declared it, or whoever gave the follow-up. It becomes `ended`, and leaves the queue. ' +
      'One that is no longer held is returned unchanged, so read its `status`.',
    callers: ['principal', 'agent'],
    answers: { 200: Intent },
  })
  withdrawIntent(@Caller() caller: Caller, @PathId() id: string): Promise<Intent> {
    return this.withdrawals.withdraw(caller, id);
  }
}
