import { Body, Controller, Delete, Get, Param, Post, Put, Query } from '@nestjs/common';
import type { z } from 'zod';
import {
  PageQuery,
  Rule,
  RuleName,
  RulePage,
  RuleRequest,
  RuleTrial,
  RuleTrialRequest,
  type Page,
} from '#protocol/wire';
import { Caller, type PrincipalCaller } from '../access/caller.ts';
import { Operation } from '../../platform/http/operation.ts';
import { RulesService } from './rules.service.ts';
import { Precondition, type Versioned } from '../../platform/http/versions.ts';

const tag = 'Rules';
const READERS = ['admin', 'auditor', 'reviewer'] as const;

@Controller('v1')
export class RulesController {
  constructor(private readonly rules: RulesService) {}

  @Get('rules')
  @Operation({
    tag,
    summary: "List the zone's rules",
    callers: READERS,
    answers: { 200: RulePage },
  })
  listRules(@Query({ schema: PageQuery }) query: z.infer<typeof PageQuery>): Promise<Page<Rule>> {
    return this.rules.list(query);
  }

  @Get('rules/:name')
  @Operation({ tag, summary: 'Read a rule', callers: READERS, answers: { 200: Rule }, versioned: true })
  getRule(@Param('name', { schema: RuleName }) name: string): Promise<Versioned<Rule>> {
    return this.rules.get(name);
  }

  @Put('rules/:name')
  @Operation({
    tag,
    summary: 'Add or replace a rule',
    description: 'It applies to declarations from the answer on. Intents that are bound already stay bound.',
    callers: ['admin'],
    answers: { 200: Rule },
    versioned: true,
    conditional: true,
  })
  saveRule(
    @Caller() caller: PrincipalCaller,
    @Param('name', { schema: RuleName }) name: string,
    @Body({ schema: RuleRequest }) request: RuleRequest,
    @Precondition() precondition: Precondition,
  ): Promise<Versioned<Rule>> {
    return this.rules.save(caller, name, request, precondition);
  }

  @Delete('rules/:name')
  @Operation({ tag, summary: 'Remove a rule', callers: ['admin'], answers: { 200: Rule }, conditional: true })
  removeRule(
    @Caller() caller: PrincipalCaller,
    @Param('name', { schema: RuleName }) name: string,
    @Precondition() precondition: Precondition,
  ): Promise<Rule> {
    return this.rules.remove(caller, name, precondition);
  }

  @Post('rule-trials')
  @Operation({
    tag,
    summary: 'Try a rule on recent declarations',
    description: 'It says which of them the rule would have denied, held or narrowed, and changes nothing.',
    callers: ['admin'],
    answers: { 200: RuleTrial },
  })
  tryRule(@Body({ schema: RuleTrialRequest }) request: RuleTrialRequest): Promise<RuleTrial> {
    return this.rules.tryOut(request);
  }
}
