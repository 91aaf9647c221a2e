import { Body, Controller, Get, Post, Query } from '@nestjs/common';
import { OVERSEERS } from '#protocol/authority';
import {
  Finding,
  FindingPage,
  FindingQuery,
  FindingReview,
  ReviewedFinding,
  type Page,
} from '#protocol/wire';
import { Caller, type PrincipalCaller } from '../../core/access/caller.ts';
import { Operation, PathId } from '../../platform/http/operation.ts';
import { FindingsService } from './findings.service.ts';

const tag = 'Findings';
const callers = [...OVERSEERS, 'reviewer'] as const;

@Controller('v1/findings')
export class FindingsController {
  constructor(private readonly findings: FindingsService) {}

  @Get()
  @Operation({
    tag,
    summary: 'List findings, oldest first by default',
    callers,
    answers: { 200: FindingPage },
  })
  listFindings(
    @Caller() caller: PrincipalCaller,
    @Query({ schema: FindingQuery }) query: FindingQuery,
  ): Promise<Page<Finding>> {
    return this.findings.list(caller, query);
  }

  @Get(':id')
  @Operation({ tag, summary: 'Read a finding and its flow', callers, answers: { 200: Finding } })
  getFinding(@Caller() caller: PrincipalCaller, @PathId() id: string): Promise<Finding> {
    return this.findings.get(caller, id);
  }

  @Post(':id/review')
  @Operation({
    tag,
    summary: 'Confirm a swarm and seal its members, or dismiss it',
    callers: ['reviewer', 'admin'],
    rateLimit: 'never',
    answers: { 200: ReviewedFinding },
  })
  reviewFinding(
    @Caller() caller: PrincipalCaller,
    @PathId() id: string,
    @Body({ schema: FindingReview }) request: FindingReview,
  ): Promise<ReviewedFinding> {
    return this.findings.review(caller, id, request);
  }
}
