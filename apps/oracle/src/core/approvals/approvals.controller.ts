import { Body, Controller, Get, Post, Query } from '@nestjs/common';
import { Approval, ApprovalPage, ApprovalQuery, VoteRequest, type Page } from '#protocol/wire';
import { Caller } from '../access/caller.ts';
import { Operation, PathId } from '../../platform/http/operation.ts';
import { ApprovalsService } from './approvals.service.ts';
import { VotesService } from './votes.service.ts';

const approving = { tag: 'Approvals', callers: ['principal', 'agent'] } as const;

@Controller('v1/approvals')
export class ApprovalsController {
  constructor(
    private readonly approvals: ApprovalsService,
    private readonly votes: VotesService,
  ) {}

  @Get()
  @Operation({
    ...approving,
    summary: 'List approvals, oldest first by default',
    description: 'Those that name you, and those of the agents that you may read.',
    answers: { 200: ApprovalPage },
  })
  listApprovals(
    @Caller() caller: Caller,
    @Query({ schema: ApprovalQuery }) query: ApprovalQuery,
  ): Promise<Page<Approval>> {
    return this.approvals.list(caller, query);
  }

  @Get(':id')
  @Operation({
    ...approving,
    summary: 'Read an approval',
    description: 'For its approvers, those who may read its agent, and a monitor that the gate told of it.',
    answers: { 200: Approval },
  })
  getApproval(@Caller() caller: Caller, @PathId() id: string): Promise<Approval> {
    return this.approvals.get(caller, id);
  }

  @Post(':id')
  @Operation({
    ...approving,
    summary: 'Approve or reject a contract or a call',
    description:
      'For an approver or a co-sponsor that it names. The last approval of a contract runs the deterministic ' +
      'checks again and binds it.',
    answers: { 200: Approval },
  })
  vote(
    @Caller() caller: Caller,
    @PathId() id: string,
    @Body({ schema: VoteRequest }) request: VoteRequest,
  ): Promise<Approval> {
    return this.votes.vote(caller, id, request);
  }
}
