import { Body, Controller, Get, Patch, Post, Query } from '@nestjs/common';
import {
  Agent,
  AgentPage,
  AgentQuery,
  AgentWithCredential,
  ChangedAgent,
  EmptyRequest,
  RenewRequest,
  TrustPatch,
  type Page,
} from '#protocol/wire';
import { Caller, type AgentCaller } from '../access/caller.ts';
import { Operation, PathId } from '../../platform/http/operation.ts';
import { AgentsService } from './agents.service.ts';
import { UpkeepService } from './upkeep.service.ts';
import { Precondition, type Versioned } from '../../platform/http/versions.ts';

const tag = 'Agents';
const callers = ['principal', 'agent'] as const;

@Controller('v1/agents')
export class AgentsController {
  constructor(
    private readonly agents: AgentsService,
    private readonly upkeep: UpkeepService,
  ) {}

  @Get()
  @Operation({
    tag,
    summary: 'List the agents that you may read, in tree order',
    description: 'With `status`, a page may be short or empty and still have a `next_cursor`.',
    callers,
    answers: { 200: AgentPage },
  })
  listAgents(
    @Caller() caller: Caller,
    @Query({ schema: AgentQuery }) query: AgentQuery,
  ): Promise<Page<Agent>> {
    return this.agents.list(caller, query);
  }

  @Get('me')
  @Operation({ tag, summary: 'Read your own state', callers: ['agent'], answers: { 200: Agent } })
  getOwnAgent(@Caller() caller: AgentCaller): Promise<Agent> {
    return this.agents.view(caller.lineage);
  }

  @Get(':id')
  @Operation({
    tag,
    summary: 'Read an agent',
    description: 'For the agent itself, a superior or an auditor.',
    callers,
    answers: { 200: Agent },
    versioned: true,
  })
  getAgent(@Caller() caller: Caller, @PathId() id: string): Promise<Versioned<Agent>> {
    return this.agents.get(caller, id);
  }

  @Post(':id/renew')
  @Operation({
    tag,
    summary: "Extend an agent's life",
    description:
      "For a superior; a delegate adds a fresh token of the person's. Children keep their own expiry, so renew from the top down.",
    callers,
    answers: { 200: Agent },
  })
  renewAgent(
    @Caller() caller: Caller,
    @PathId() id: string,
    @Body({ schema: RenewRequest }) request: RenewRequest,
  ): Promise<Agent> {
    return this.upkeep.renew(caller, id, request);
  }

  @Post(':id/credential')
  @Operation({
    tag,
    summary: 'Issue a new credential, and void the old one',
    description: 'For a superior: to resume a paused run in another process, or after a leak.',
    callers,
    rateLimit: 'own',
    lane: 'urgent',
    answers: { 200: AgentWithCredential },
  })
  replaceCredential(
    @Caller() caller: Caller,
    @PathId() id: string,
    @Body({ schema: EmptyRequest }) _request: object,
  ): Promise<AgentWithCredential> {
    return this.upkeep.replaceCredential(caller, id);
  }

  @Patch(':id/trust')
  @Operation({
    tag,
    summary: "Set an agent's trust",
    description:
      "Falling into hibernation revokes it. A root's figures are its principal's, and change with it.",
    callers: ['admin'],
    rateLimit: 'never',
    answers: { 200: ChangedAgent },
    versioned: true,
    conditional: true,
  })
  setTrust(
    @Caller() caller: Caller,
    @PathId() id: string,
    @Body({ schema: TrustPatch }) patch: TrustPatch,
    @Precondition() precondition: Precondition,
  ): Promise<Versioned<ChangedAgent>> {
    return this.upkeep.setTrust(caller, id, patch, precondition);
  }
}
