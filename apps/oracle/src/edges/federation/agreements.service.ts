import { Injectable } from '@nestjs/common';
import { v7 as uuid } from 'uuid';
import { AGREEMENT_DEFAULTS, agreementStatus, pinnedKeys } from '#protocol/authority';
import {
  rfc3339,
  type Agreement,
  type AgreementPatch,
  type AgreementQuery,
  type AgreementRecord,
  type AgreementRequest,
  type Page,
  type PatchedAgreement,
} from '#protocol/wire';
import type { PrincipalCaller } from '../../core/access/caller.ts';
import { Database } from '../../platform/database/database.ts';
import { Store } from '../../store/commit/store.ts';
import type { Writer } from '../../store/commit/writer.ts';
import { scanPage } from '../../platform/http/paging.ts';
import { conflict, invalid } from '../../platform/http/problem.ts';
import { assertSameRequest, requestHashOf } from '../../platform/http/retries.ts';
import { assertValidAgreement } from './agreement-validation.ts';
import {
  agreementsLock,
  insertAgreement,
  listAgreements,
  readAgreement,
  readClashingAgreements,
  saveAgreement,
} from '../../store/federation/agreements.ts';
import { versionOf, type Precondition, type Versioned } from '../../platform/http/versions.ts';

@Injectable()
export class AgreementsService {
  constructor(
    private readonly store: Store,
    private readonly database: Database,
  ) {}

  list(query: AgreementQuery): Promise<Page<Agreement>> {
    return scanPage(query, async (after, count) => {
      const rows = await listAgreements(this.database.sql, after, count);
      return rows.map(({ record, now }) => ({ cursor: record.id, item: viewOf(record, now.getTime()) }));
    });
  }

  async get(id: string): Promise<Versioned<Agreement>> {
    const { record, now } = await readAgreement(this.database.sql, id);
    return versioned(record, now.getTime());
  }

  create(author: PrincipalCaller, request: AgreementRequest): Promise<Versioned<Agreement>> {
    const requestHash = requestHashOf(author, request);
    const { id = uuid(), zone } = request;
    return this.store.write({ locks: agreementsLock('exclusive'), author }, async (tx) => {
      const existing = await readClashingAgreements(tx.sql, id, zone);
      const retried = existing.find(({ record }) => record.id === id);
      if (retried) {
        assertSameRequest(retried.requestHash, requestHash);
        return versioned(retried.record, tx.now);
      }
      if (existing[0]) {
        throw conflict(
          'agreement_exists',
          `That zone has the agreement ${existing[0].record.id}. Change it with PATCH.`,
        );
      }
      const jwks = pinnedKeys(request.jwks);
      const record = { ...AGREEMENT_DEFAULTS, ...request, id, jwks, created_at: rfc3339(tx.now) };
      assertValidAgreement(record, request, tx.now);
      assertUsable(record, tx.zone);
      insertAgreement(tx, record, requestHash);
      tx.ledger.system('agreement.created', record);
      return versioned(record, tx.now);
    });
  }

  change(
    author: PrincipalCaller,
    id: string,
    { dry_run, ...patch }: AgreementPatch,
    precondition: Precondition,
  ): Promise<Versioned<PatchedAgreement>> {
    const writer: Writer = dry_run ? this.store.rehearsal() : this.store;
    return writer.write({ locks: agreementsLock('exclusive'), author }, async (tx) => {
      const { record: before } = await readAgreement(tx.sql, id);
      precondition(versionOf(before));
      const jwks = patch.jwks ? pinnedKeys(patch.jwks, before.jwks) : before.jwks;
      const record = { ...before, ...patch, jwks };
      assertValidAgreement(record, patch, tx.now);
      saveAgreement(tx, record);
      tx.ledger.system('agreement.changed', record);
      if (!dry_run) return versioned(record, tx.now);
      return { body: { ...viewOf(record, tx.now), dry_run }, version: versionOf(before) };
    });
  }
}

function viewOf(record: AgreementRecord, now: number): Agreement {
  return { ...record, status: agreementStatus(record, now) };
}

function versioned(record: AgreementRecord, now: number): Versioned<Agreement> {
  return { body: viewOf(record, now), version: versionOf(record) };
}

/** For a new agreement only. A later change is allowed to leave it with no key. */
function assertUsable({ zone, jwks }: AgreementRecord, ownZone: string): void {
  if (zone === ownZone) {
    throw invalid({
      path: 'zone',
      message: "is this Oracle's own; give each Oracle an ORACLE_ZONE of its own",
    });
  }
  if (!jwks.keys.some(({ purpose }) => purpose === 'proof')) {
    throw invalid({
      path: 'jwks',
      message: "has no usable proof key; send the peer's /.well-known/jwks.json",
    });
  }
}
