import { Body, Controller, Get, Patch, Post, Query } from '@nestjs/common';
import { OVERSEERS } from '#protocol/authority';
import {
  Cascade,
  EmptyRequest,
  LockdownRequest,
  PatchedPrincipal,
  Principal,
  PrincipalPage,
  PrincipalPatch,
  PrincipalQuery,
  PrincipalRequest,
  PrincipalWithKey,
  type Page,
} from '#protocol/wire';
import { Caller, type PrincipalCaller } from '../access/caller.ts';
import { Operation, PathId } from '../../platform/http/operation.ts';
import { PrincipalsService } from './principals.service.ts';
import { Precondition, type Versioned } from '../../platform/http/versions.ts';

const tag = 'Principals';

@Controller('v1/principals')
export class PrincipalsController {
  constructor(private readonly principals: PrincipalsService) {}

  @Get()
  @Operation({ tag, summary: 'Find principals', callers: OVERSEERS, answers: { 200: PrincipalPage } })
  listPrincipals(
    @Caller() caller: PrincipalCaller,
    @Query({ schema: PrincipalQuery }) query: PrincipalQuery,
  ): Promise<Page<Principal>> {
    return this.principals.list(caller, query);
  }

  @Post()
  @Operation({
    tag,
    summary: 'Register a person, role or service',
    callers: ['admin'],
    answers: { 201: PrincipalWithKey },
    versioned: true,
  })
  registerPrincipal(
    @Caller() caller: PrincipalCaller,
    @Body({ schema: PrincipalRequest }) request: PrincipalRequest,
  ): Promise<Versioned<PrincipalWithKey>> {
    return this.principals.register(caller, request);
  }

  @Get('me')
  @Operation({
    tag,
    summary: 'Read your own principal',
    callers: ['principal'],
    answers: { 200: Principal },
    versioned: true,
  })
  getOwnPrincipal(@Caller() caller: PrincipalCaller): Promise<Versioned<Principal>> {
    return this.principals.get(caller, caller.id);
  }

  @Get(':id')
  @Operation({
    tag,
    summary: 'Read a principal',
    callers: OVERSEERS,
    answers: { 200: Principal },
    versioned: true,
  })
  getPrincipal(@Caller() caller: PrincipalCaller, @PathId() id: string): Promise<Versioned<Principal>> {
    return this.principals.get(caller, id);
  }

  @Patch(':id')
  @Operation({
    tag,
    summary: "Change a principal's grants, roles, terms, trust or coherence mode",
    description: 'What it loses, its open chains lose too. Giving it back later restores none of them.',
    callers: ['admin'],
    rateLimit: 'never',
    answers: { 200: PatchedPrincipal },
    versioned: true,
    conditional: true,
  })
  changePrincipal(
    @Caller() caller: PrincipalCaller,
    @PathId() id: string,
    @Body({ schema: PrincipalPatch }) patch: PrincipalPatch,
    @Precondition() precondition: Precondition,
  ): Promise<Versioned<PatchedPrincipal>> {
    return this.principals.change(caller, id, patch, precondition);
  }

  @Post(':id/api-key')
  @Operation({
    tag,
    summary: 'Issue a new API key, and void the old one',
    callers: ['admin'],
    rateLimit: 'never',
    answers: { 200: PrincipalWithKey },
    versioned: true,
    conditional: true,
  })
  replaceApiKey(
    @Caller() caller: PrincipalCaller,
    @PathId() id: string,
    @Body({ schema: EmptyRequest }) _request: object,
    @Precondition() precondition: Precondition,
  ): Promise<Versioned<PrincipalWithKey>> {
    return this.principals.replaceKey(caller, id, precondition);
  }

  @Post(':id/lockdown')
  @Operation({
    tag,
    summary: 'Lock down a principal whose account is compromised',
    description: 'Disables it, voids its keys, and suspends all its agents at once and for good.',
    callers: ['admin'],
    rateLimit: 'never',
    answers: { 200: Cascade },
    conditional: true,
  })
  lockDownPrincipal(
    @Caller() caller: PrincipalCaller,
    @PathId() id: string,
    @Body({ schema: LockdownRequest }) request: LockdownRequest,
    @Precondition() precondition: Precondition,
  ): Promise<Cascade> {
    return this.principals.lockDown(caller, id, request, precondition);
  }
}
