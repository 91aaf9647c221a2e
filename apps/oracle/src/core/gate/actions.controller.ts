import { Body, Controller, Get, Post, Query } from '@nestjs/common';
import {
  Action,
  ActionPage,
  ActionQuery,
  Budget,
  DctRequest,
  GateAnswer,
  GateRequest,
  IssuedDct,
  ObservationRequest,
  ObservationResult,
  UsagePage,
  UsageQuery,
  type Page,
  type Usage,
} from '#protocol/wire';
import { Caller, type AgentCaller, type PrincipalCaller } from '../access/caller.ts';
import { Operation, PathId } from '../../platform/http/operation.ts';
import { ActionsService } from './actions/actions.service.ts';
import { DctsService } from './dcts/dcts.service.ts';
import { GateService } from './gate.service.ts';

const tag = 'Actions';
const callers = ['principal', 'agent'] as const;

@Controller('v1')
export class ActionsController {
  constructor(
    private readonly gate: GateService,
    private readonly dcts: DctsService,
    private readonly actions: ActionsService,
  ) {}

  @Post('gate')
  @Operation({
    tag,
    summary: 'Ask leave for one tool call',
    description:
      'The monitor states the call and its cost. Only a 200 lets the effect happen: by then the DCT is spent, ' +
      'the cost reserved and the permit in the ledger. A refusal names the term and the agent that set it. ' +
      'With `observe`, the 200 is no permit, and says what the gate would have refused.',
    callers: ['monitor'],
    answers: { 200: GateAnswer },
    frequent: true,
  })
  passGate(
    @Caller() caller: PrincipalCaller,
    @Body({ schema: GateRequest }) request: GateRequest,
  ): Promise<GateAnswer> {
    return this.gate.pass(caller, request);
  }

  @Post('dcts')
  @Operation({
    tag,
    summary: 'Get a single-use DCT for one call',
    description: 'It pins the exact call that a monitor may make for you. The gate still decides.',
    callers: ['agent'],
    answers: { 201: IssuedDct },
  })
  issueDct(
    @Caller() caller: AgentCaller,
    @Body({ schema: DctRequest }) request: DctRequest,
  ): Promise<IssuedDct> {
    return this.dcts.issue(caller, request);
  }

  @Post('observations')
  @Operation({
    tag,
    summary: 'Record a call without gating it',
    description:
      'An AUDIT_ONLY record, listed with the actions. It permits nothing, spends nothing, takes no evidence and starts no task.',
    callers: ['monitor'],
    answers: { 201: ObservationResult },
  })
  observeCall(
    @Caller() caller: PrincipalCaller,
    @Body({ schema: ObservationRequest }) request: ObservationRequest,
  ): Promise<ObservationResult> {
    return this.gate.observe(caller, request);
  }

  @Get('actions')
  @Operation({
    tag,
    summary: 'List attempts at the gate, oldest first',
    callers,
    answers: { 200: ActionPage },
  })
  listActions(
    @Caller() caller: Caller,
    @Query({ schema: ActionQuery }) query: ActionQuery,
  ): Promise<Page<Action>> {
    return this.actions.list(caller, query);
  }

  @Get('usage')
  @Operation({
    tag,
    summary: 'Total the calls and their cost',
    description: 'Over the actions that `GET /v1/actions` gives you for the same filters.',
    callers,
    answers: { 200: UsagePage },
  })
  getUsage(@Caller() caller: Caller, @Query({ schema: UsageQuery }) query: UsageQuery): Promise<Page<Usage>> {
    return this.actions.usage(caller, query);
  }

  @Get('actions/:id')
  @Operation({
    tag,
    summary: 'Read an attempt, with its DCT, gate record and evidence',
    description: 'For its monitor, a verifier, or who may read its agent.',
    callers,
    answers: { 200: Action },
  })
  getAction(@Caller() caller: Caller, @PathId() id: string): Promise<Action> {
    return this.actions.get(caller, id);
  }

  @Get('agents/:id/budget')
  @Operation({ tag, summary: "Read an agent's meters", callers, answers: { 200: Budget } })
  getBudget(@Caller() caller: Caller, @PathId() id: string): Promise<Budget> {
    return this.actions.budget(caller, id);
  }
}
