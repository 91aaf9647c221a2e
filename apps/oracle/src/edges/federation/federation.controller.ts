import { Body, Controller, Get, Patch, Post, Query } from '@nestjs/common';
import { OVERSEERS } from '#protocol/authority';
import {
  Admission,
  AdmissionRequest,
  Agreement,
  AgreementPage,
  AgreementPatch,
  AgreementQuery,
  AgreementRequest,
  Lookup,
  LookupRequest,
  PatchedAgreement,
  PresentationRequest,
  ZonePresentation,
  type Page,
} from '#protocol/wire';
import { Caller, type AgentCaller, type PrincipalCaller } from '../../core/access/caller.ts';
import { Operation, PathId } from '../../platform/http/operation.ts';
import { AgreementsService } from './agreements.service.ts';
import { PresentationsService } from './presentations.service.ts';
import { AdmissionsService } from './admissions.service.ts';
import { Precondition, type Versioned } from '../../platform/http/versions.ts';

const tag = 'Federation';

@Controller('v1')
export class FederationController {
  constructor(
    private readonly agreements: AgreementsService,
    private readonly presentations: PresentationsService,
    private readonly admissions: AdmissionsService,
  ) {}

  @Get('federation/agreements')
  @Operation({
    tag,
    summary: 'List the agreements with other zones',
    callers: OVERSEERS,
    answers: { 200: AgreementPage },
  })
  listAgreements(@Query({ schema: AgreementQuery }) query: AgreementQuery): Promise<Page<Agreement>> {
    return this.agreements.list(query);
  }

  @Post('federation/agreements')
  @Operation({
    tag,
    summary: "Agree to admit another zone's agents",
    callers: ['admin'],
    answers: { 201: Agreement },
    versioned: true,
  })
  createAgreement(
    @Caller() caller: PrincipalCaller,
    @Body({ schema: AgreementRequest }) request: AgreementRequest,
  ): Promise<Versioned<Agreement>> {
    return this.agreements.create(caller, request);
  }

  @Get('federation/agreements/:id')
  @Operation({
    tag,
    summary: 'Read an agreement',
    callers: OVERSEERS,
    answers: { 200: Agreement },
    versioned: true,
  })
  getAgreement(@PathId() id: string): Promise<Versioned<Agreement>> {
    return this.agreements.get(id);
  }

  @Patch('federation/agreements/:id')
  @Operation({
    tag,
    summary: "Suspend, extend or change an agreement, or pin the peer's new keys",
    description: 'What you leave out stays as it is. The change holds in every process from the answer on.',
    callers: ['admin'],
    rateLimit: 'never',
    answers: { 200: PatchedAgreement },
    versioned: true,
    conditional: true,
  })
  changeAgreement(
    @Caller() caller: PrincipalCaller,
    @PathId() id: string,
    @Body({ schema: AgreementPatch }) patch: AgreementPatch,
    @Precondition() precondition: Precondition,
  ): Promise<Versioned<PatchedAgreement>> {
    return this.agreements.change(caller, id, patch, precondition);
  }

  @Post('presentations')
  @Operation({
    tag,
    summary: 'Get a presentation for another zone',
    description:
      "It lives ten seconds at most, and goes to that zone's `POST /v1/federation/verify` as it is.",
    callers: ['agent'],
    answers: { 200: ZonePresentation },
  })
  present(
    @Caller() caller: AgentCaller,
    @Body({ schema: PresentationRequest }) request: PresentationRequest,
  ): Promise<ZonePresentation> {
    return this.presentations.present(caller, request);
  }

  @Post('federation/verify')
  @Operation({
    tag,
    summary: "Decide on the presentation of another zone's agent",
    description: 'A no is a 200 with `allowed: false`. Either answer goes into the ledger.',
    callers: ['monitor', 'admin'],
    answers: { 200: Admission },
  })
  verifyPresentation(
    @Caller() caller: PrincipalCaller,
    @Body({ schema: AdmissionRequest }) request: AdmissionRequest,
  ): Promise<Admission> {
    return this.admissions.verify(caller, request);
  }

  @Post('federation/lookups')
  @Operation({
    tag,
    summary: "Ask whether one of this zone's summaries still holds",
    description:
      'Another Oracle calls this for `live` evidence. An unexpired summary is all the credential it needs.',
    callers: 'anyone',
    answers: { 200: Lookup },
  })
  lookUpSummary(@Body({ schema: LookupRequest }) request: LookupRequest): Promise<Lookup> {
    return this.presentations.lookUp(request);
  }
}
