import { Body, Controller, Get, Post } from '@nestjs/common';
import {
  AgentWithCredential,
  ChainRequest,
  PreparedSpawn,
  Provenance,
  SpawnBody,
  SpawnedAgent,
  SpawnRequest,
  type SignedDraft,
} from '#protocol/wire';
import { Caller, type AgentCaller, type PrincipalCaller } from '../access/caller.ts';
import { Operation, PathId } from '../../platform/http/operation.ts';
import { ChainsService } from './chains.service.ts';
import { SpawnsService } from './spawns.service.ts';

const tag = 'Agents';

@Controller('v1')
export class ChainsController {
  constructor(
    private readonly chains: ChainsService,
    private readonly spawns: SpawnsService,
  ) {}

  @Post('chains')
  @Operation({
    tag,
    summary: 'Open a chain',
    description:
      "For a person or a role, or a `delegate` service with a person's `subject_token`. The answer is the " +
      'root agent, which stands for that principal and can spawn.',
    callers: ['principal'],
    answers: { 201: AgentWithCredential },
  })
  openChain(
    @Caller() caller: PrincipalCaller,
    @Body({ schema: ChainRequest }) request: ChainRequest,
  ): Promise<AgentWithCredential> {
    return this.chains.open(caller, request);
  }

  @Post('agents')
  @Operation({
    tag,
    summary: 'Spawn a child',
    description: 'A parent that holds its own key prepares the spawn first, and sends the signed draft here.',
    callers: ['agent'],
    answers: { 201: SpawnedAgent },
    frequent: true,
  })
  spawnAgent(
    @Caller() caller: AgentCaller,
    @Body({ schema: SpawnBody }) body: SpawnRequest | SignedDraft,
  ): Promise<SpawnedAgent> {
    return 'draft' in body ? this.spawns.commit(caller, body) : this.spawns.spawn(caller, body);
  }

  @Post('agents/prepare')
  @Operation({
    tag,
    summary: 'Prepare a spawn to sign with your own key',
    description: 'Check that `entry` and `context` are what you asked for before you sign.',
    callers: ['agent'],
    answers: { 200: PreparedSpawn },
  })
  prepareSpawn(
    @Caller() caller: AgentCaller,
    @Body({ schema: SpawnRequest }) request: SpawnRequest,
  ): Promise<PreparedSpawn> {
    return this.spawns.prepare(caller, request);
  }

  @Get('agents/:id/provenance')
  @Operation({
    tag,
    summary: "Read an agent's signed purpose chain",
    description: 'For its root principal, an admin or an auditor. A sealed chain needs the `forensics` role.',
    callers: ['principal'],
    answers: { 200: Provenance },
  })
  getProvenance(@Caller() caller: Caller, @PathId() id: string): Promise<Provenance> {
    return this.chains.provenance(caller, id);
  }
}
