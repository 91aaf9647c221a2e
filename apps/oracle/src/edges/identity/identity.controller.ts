import { Body, Controller, Delete, Get, Patch, Post, Query } from '@nestjs/common';
import { OVERSEERS } from '#protocol/authority';
import {
  Issuer,
  IssuerPage,
  IssuerPatch,
  IssuerRemoval,
  IssuerRequest,
  PageQuery,
  PatchedIssuer,
  Session,
  SignInOptions,
  SignInRequest,
  type Page,
} from '#protocol/wire';
import { Caller, type PrincipalCaller } from '../../core/access/caller.ts';
import { Operation, PathId } from '../../platform/http/operation.ts';
import { IssuersService } from './issuers.service.ts';
import { SignInService } from './sign-in.service.ts';
import { Precondition, type Versioned } from '../../platform/http/versions.ts';

const tag = 'Identity';

@Controller('v1')
export class IdentityController {
  constructor(
    private readonly issuers: IssuersService,
    private readonly signIns: SignInService,
  ) {}

  @Get('issuers')
  @Operation({ tag, summary: 'List the trusted issuers', callers: OVERSEERS, answers: { 200: IssuerPage } })
  listIssuers(
    @Query({ schema: PageQuery }) query: { cursor?: string; limit: number },
  ): Promise<Page<Issuer>> {
    return this.issuers.list(query);
  }

  @Post('issuers')
  @Operation({
    tag,
    summary: 'Trust an OpenID Connect issuer',
    description: 'Its people become principals on first sight, with what their groups are given here.',
    callers: ['admin'],
    answers: { 201: Issuer },
    versioned: true,
  })
  addIssuer(
    @Caller() caller: PrincipalCaller,
    @Body({ schema: IssuerRequest }) request: IssuerRequest,
  ): Promise<Versioned<Issuer>> {
    return this.issuers.add(caller, request);
  }

  @Get('issuers/:id')
  @Operation({
    tag,
    summary: 'Read an issuer',
    callers: OVERSEERS,
    answers: { 200: Issuer },
    versioned: true,
  })
  getIssuer(@PathId() id: string): Promise<Versioned<Issuer>> {
    return this.issuers.get(id);
  }

  @Patch('issuers/:id')
  @Operation({
    tag,
    summary: "Change an issuer's groups, audiences or console client",
    description: 'Each member replaces the old one whole. What its people lose, their open chains lose too.',
    callers: ['admin'],
    rateLimit: 'never',
    answers: { 200: PatchedIssuer },
    versioned: true,
    conditional: true,
  })
  changeIssuer(
    @Caller() caller: PrincipalCaller,
    @PathId() id: string,
    @Body({ schema: IssuerPatch }) patch: IssuerPatch,
    @Precondition() precondition: Precondition,
  ): Promise<Versioned<PatchedIssuer>> {
    return this.issuers.change(caller, id, patch, precondition);
  }

  @Delete('issuers/:id')
  @Operation({
    tag,
    summary: 'Stop trusting an issuer',
    description: 'Its tokens and sessions stop working, and its people and their chains lose every grant.',
    callers: ['admin'],
    rateLimit: 'never',
    answers: { 200: PatchedIssuer },
    conditional: true,
  })
  removeIssuer(
    @Caller() caller: PrincipalCaller,
    @PathId() id: string,
    @Body({ schema: IssuerRemoval }) request: IssuerRemoval,
    @Precondition() precondition: Precondition,
  ): Promise<PatchedIssuer> {
    return this.issuers.remove(caller, id, request, precondition);
  }

  @Get('sign-in')
  @Operation({ tag, summary: 'List the ways to sign in', callers: 'anyone', answers: { 200: SignInOptions } })
  getSignInOptions(): Promise<SignInOptions> {
    return this.signIns.options();
  }

  @Post('sign-in')
  @Operation({
    tag,
    summary: 'Redeem an authorization code for a session',
    description:
      'The last step of the code flow with PKCE, which a browser begins at `authorization_endpoint`.',
    callers: 'anyone',
    answers: { 200: Session },
  })
  signIn(@Body({ schema: SignInRequest }) request: SignInRequest): Promise<Session> {
    return this.signIns.signIn(request);
  }
}
