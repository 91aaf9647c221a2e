import { Body, Controller, Post } from '@nestjs/common';
import { CheckRequest, CheckResult, IssuedProof, ProofRequest } from '#protocol/wire';
import { Caller, type AgentCaller } from '../access/caller.ts';
import { Operation } from '../../platform/http/operation.ts';
import { ProofsService } from './proofs.service.ts';

@Controller('v1')
export class ProofsController {
  constructor(private readonly proofs: ProofsService) {}

  @Post('check')
  @Operation({
    tag: 'Proofs',
    summary: 'May this agent act on this scope now?',
    description:
      'An agent asks about itself. With `agent_id` a superior or a monitor asks, and with `proof` any caller. ' +
      'The answer is live, and a no is a 200 with `allowed: false`. ' +
      'An agent with terms that only the gate enforces gets a no, with the code `GATE_REQUIRED`.',
    callers: ['principal', 'agent'],
    answers: { 200: CheckResult },
    frequent: true,
    takesNoLock: true,
  })
  check(
    @Caller() caller: Caller,
    @Body({ schema: CheckRequest }) request: CheckRequest,
  ): Promise<CheckResult> {
    return this.proofs.check(caller, request);
  }

  @Post('proofs')
  @Operation({
    tag: 'Proofs',
    summary: 'Get a trust proof',
    description: 'A JWT that lives ten seconds at most, and verifies offline against the JWKS.',
    callers: ['agent'],
    answers: { 200: IssuedProof },
    frequent: true,
    takesNoLock: true,
  })
  issueProof(
    @Caller() caller: AgentCaller,
    @Body({ schema: ProofRequest }) request: ProofRequest,
  ): Promise<IssuedProof> {
    return this.proofs.issue(caller, request);
  }
}
