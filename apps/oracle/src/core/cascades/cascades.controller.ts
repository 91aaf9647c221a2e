import { Body, Controller, Get, Post, Query } from '@nestjs/common';
import {
  ChangedAgent,
  Cascade,
  CascadePage,
  CascadeQuery,
  NarrowRequest,
  ReinstateRequest,
  RevokeRequest,
  SealRequest,
  type Page,
} from '#protocol/wire';
import { Caller } from '../access/caller.ts';
import { Operation, PathId } from '../../platform/http/operation.ts';
import { CascadesService } from './cascades.service.ts';

const cascading = { tag: 'Cascades', callers: ['principal', 'agent'], answers: { 200: Cascade } } as const;

@Controller('v1')
export class CascadesController {
  constructor(private readonly cascades: CascadesService) {}

  @Post('agents/:id/narrow')
  @Operation({
    ...cascading,
    summary: "Cap an agent's scope",
    description:
      'For itself or a superior. Descendants whose intent no longer fits enter grace; the rest go on.',
    rateLimit: 'own',
    lane: 'urgent',
  })
  narrowAgent(
    @Caller() caller: Caller,
    @PathId() id: string,
    @Body({ schema: NarrowRequest }) request: NarrowRequest,
  ): Promise<Cascade> {
    return this.cascades.start(caller, id, 'narrow', request);
  }

  @Post('agents/:id/revoke')
  @Operation({
    ...cascading,
    summary: 'Suspend an agent and all below it',
    description: 'For itself or a superior. From the answer on, no agent of the subtree may act.',
    rateLimit: 'never',
  })
  revokeAgent(
    @Caller() caller: Caller,
    @PathId() id: string,
    @Body({ schema: RevokeRequest }) request: RevokeRequest,
  ): Promise<Cascade> {
    return this.cascades.start(caller, id, 'revoke', request);
  }

  @Post('agents/:id/terminate')
  @Operation({
    ...cascading,
    summary: 'End an agent, and release its bond',
    description: 'For itself or a superior. It is final. Descendants fare as under a revocation.',
    rateLimit: 'never',
  })
  terminateAgent(
    @Caller() caller: Caller,
    @PathId() id: string,
    @Body({ schema: RevokeRequest }) request: RevokeRequest,
  ): Promise<Cascade> {
    return this.cascades.start(caller, id, 'terminate', request);
  }

  @Post('agents/:id/seal')
  @Operation({
    ...cascading,
    summary: 'End a compromised agent, and seal its subtree as evidence',
    description: 'There is no grace. Its chain and tuples then need the `forensics` role.',
    callers: ['admin'],
    rateLimit: 'never',
  })
  sealAgent(
    @Caller() caller: Caller,
    @PathId() id: string,
    @Body({ schema: SealRequest }) request: SealRequest,
  ): Promise<Cascade> {
    return this.cascades.start(caller, id, 'seal', request);
  }

  @Post('agents/:id/reinstate')
  @Operation({
    ...cascading,
    summary: 'Let a suspended agent declare again',
    description:
      "For a superior; only an admin undoes an admin's revocation, and only the root principal or an admin undoes that principal's, or a dispute. Its descendants are terminated, and so are the agents that it co-sponsors.",
    answers: { 200: ChangedAgent },
  })
  reinstateAgent(
    @Caller() caller: Caller,
    @PathId() id: string,
    @Body({ schema: ReinstateRequest }) request: ReinstateRequest,
  ): Promise<ChangedAgent> {
    return this.cascades.reinstate(caller, id, request);
  }

  @Get('cascades')
  @Operation({
    ...cascading,
    summary: 'List cascades, newest first',
    description:
      'Those on your own chains; all, for an admin or an auditor. `waiting` is a running grace period.',
    callers: ['principal'],
    answers: { 200: CascadePage },
  })
  listCascades(
    @Caller() caller: Caller,
    @Query({ schema: CascadeQuery }) query: CascadeQuery,
  ): Promise<Page<Cascade>> {
    return this.cascades.list(caller, query);
  }

  @Get('cascades/:id')
  @Operation({ ...cascading, summary: 'See how far a cascade has been recorded' })
  getCascade(@Caller() caller: Caller, @PathId() id: string): Promise<Cascade> {
    return this.cascades.get(caller, id);
  }
}
