import { isDeepStrictEqual } from 'node:util';
import { Injectable } from '@nestjs/common';
import { v7 as uuid } from 'uuid';
import type { Issuer, IssuerPatch, IssuerRemoval, IssuerRequest, Page, PatchedIssuer } from '#protocol/wire';
import type { PrincipalCaller } from '../../core/access/caller.ts';
import { Database, type Sql } from '../../platform/database/database.ts';
import { Store } from '../../store/commit/store.ts';
import type { Transaction } from '../../store/commit/transaction.ts';
import { idCursor, scanPage } from '../../platform/http/paging.ts';
import { conflict, notFound } from '../../platform/http/problem.ts';
import { assertSameRequest, requestHashOf } from '../../platform/http/retries.ts';
import { Vault } from '../../platform/crypto/vault.ts';
import { Discovery } from './discovery.ts';
import { assertRolesExist } from '../../core/people/machines.ts';
import { remapPerson } from '../../core/people/person-writes.ts';
import { assertUsableAdminTerms } from '../../core/principals/admin-terms.ts';
import { foresee } from '../../core/lifecycle/dry-run.ts';
import { readPeopleWithAgents } from '../../store/identity/people.ts';
import { Reconciler } from '../../core/people/reconciler.ts';
import { issuerFacts, issuerVersion, issuerView } from '../../core/people/issuer-view.ts';
import { deleteGroupSources } from '../../store/identity/group-sources.ts';
import {
  findTrustedIssuer,
  issuerLock,
  listTrustedIssuers,
  readClashingIssuers,
  readIssuer,
  readTrustedIssuer,
  secretLabel,
  type IssuerRecord,
} from '../../store/identity/issuer-record.ts';
import { insertIssuer, saveIssuer } from '../../store/identity/issuer-writes.ts';
import type { IssuerSettings } from '../../store/schema/identity.ts';
import type { Precondition, Versioned } from '../../platform/http/versions.ts';

type IssuerWork = (tx: Transaction, issuer: IssuerRecord) => IssuerRecord;

const DEFAULTS = {
  audiences: [],
  delegated_audiences: [],
  groups_claim: 'groups',
  groups: [],
  everyone: null,
};

@Injectable()
export class IssuersService {
  constructor(
    private readonly store: Store,
    private readonly database: Database,
    private readonly vault: Vault,
    private readonly reconciler: Reconciler,
  ) {}

  async add(caller: PrincipalCaller, request: IssuerRequest): Promise<Versioned<Issuer>> {
    const { id = uuid(), issuer: url, jwks_uri, console, ...given } = request;
    // The request may hold a client secret. With an unkeyed hash, a reader of the database could test guesses at it.
    const digest = requestHashOf(caller, request);
    const requestHash = digest && this.vault.credentialTag(`issuer request ${digest}`);
    await assertUsableMapping(this.database.sql, given);
    const discovery = new Discovery(url);
    const settings: IssuerSettings = {
      ...DEFAULTS,
      ...given,
      jwks_uri: jwks_uri ?? (await discovery.jwksUri()),
      console: await discovery.consoleClient(console),
    };
    return this.store.write({ locks: issuerLock(id, 'exclusive'), author: caller }, async (tx) => {
      const existing = await readClashingIssuers(tx.sql, id, url);
      const retried = existing.find((issuer) => issuer.id === id);
      if (retried) {
        assertSameRequest(retried.removed ? null : retried.requestHash, requestHash);
        return versioned(retried);
      }
      if (existing[0]) {
        throw conflict('issuer_exists', `That issuer is trusted as ${existing[0].id}. Change it with PATCH.`);
      }
      const sealedSecret = this.sealed(id, request);
      const issuer = {
        id,
        url,
        settings,
        sealedSecret,
        requestHash,
        version: 0,
        removed: false,
        signedWith: [],
        createdAt: new Date(tx.now),
      };
      insertIssuer(tx, issuer);
      tx.ledger.system('issuer.added', issuerFacts(issuer));
      return versioned(issuer);
    });
  }

  async get(id: string): Promise<Versioned<Issuer>> {
    const issuer = await findTrustedIssuer(this.database.prisma, id);
    if (!issuer) throw notFound('issuer');
    return versioned(issuer);
  }

  list(query: { cursor?: string; limit: number }): Promise<Page<Issuer>> {
    return scanPage(query, async (after, take) => {
      const rows = await listTrustedIssuers(this.database.prisma, idCursor(after), take);
      return rows.map((row) => ({ cursor: row.id, item: issuerView(row) }));
    });
  }

  async change(
    caller: PrincipalCaller,
    id: string,
    patch: IssuerPatch,
    precondition: Precondition,
  ): Promise<Versioned<PatchedIssuer>> {
    const { jwks_uri, console, dry_run, ...given } = patch;
    const seen = await readTrustedIssuer(this.database.sql, id);
    const discovery = new Discovery(seen.url);
    const changes: Partial<IssuerSettings> = {
      ...given,
      ...(jwks_uri !== undefined && { jwks_uri: jwks_uri ?? (await discovery.jwksUri()) }),
      ...(console !== undefined && { console: await discovery.consoleClient(console) }),
    };
    await assertUsableMapping(this.database.sql, patch);
    const work: IssuerWork = (tx, before) => {
      if (before.removed) throw notFound('issuer');
      precondition(issuerVersion(before));
      const settings = { ...before.settings, ...changes };
      const sealedSecret = console === undefined ? before.sealedSecret : this.sealed(id, patch);
      const after = { ...before, settings, sealedSecret };
      saveIssuer(tx, after);
      if (!isDeepStrictEqual([settings.groups_claim].flat(), [before.settings.groups_claim].flat())) {
        deleteGroupSources(tx, id);
      }
      tx.ledger.system('issuer.changed', issuerFacts(after));
      return after;
    };
    return dry_run ? this.dryRun(caller, id, work) : this.write(caller, id, work);
  }

  /** A second call changes nothing, but still waits until the issuer's people have lost their grants. */
  async remove(
    caller: PrincipalCaller,
    id: string,
    { dry_run }: IssuerRemoval,
    precondition: Precondition,
  ): Promise<PatchedIssuer> {
    const work: IssuerWork = (tx, before) => {
      if (before.removed) return before;
      precondition(issuerVersion(before));
      tx.ledger.system('issuer.removed', { id, issuer: before.url });
      const after = { ...before, removed: true, sealedSecret: null };
      saveIssuer(tx, after);
      return after;
    };
    const { body } = await (dry_run ? this.dryRun(caller, id, work) : this.write(caller, id, work));
    return body;
  }

  /** Does in one rehearsal what `write` and the reconciler do in several transactions. */
  private async dryRun(
    author: PrincipalCaller,
    id: string,
    work: IssuerWork,
  ): Promise<Versioned<PatchedIssuer>> {
    const rehearsal = this.store.rehearsal();
    const { body, version } = await rehearsal.write({ locks: [], author }, async (tx) => {
      const before = await readIssuer(tx.sql, id);
      const after = work(tx, before);
      for (const person of await readPeopleWithAgents(tx.sql, id)) remapPerson(tx, person, after, person);
      return { body: issuerView(after), version: issuerVersion(before) };
    });
    return { body: { ...body, ...(await foresee(this.database.sql, rehearsal)) }, version };
  }

  private async write(author: PrincipalCaller, id: string, work: IssuerWork): Promise<Versioned<Issuer>> {
    const changed = await this.store.write({ locks: issuerLock(id, 'exclusive'), author }, async (tx) =>
      work(tx, await readIssuer(tx.sql, id)),
    );
    await this.reconciler.remapPeopleOf(id, author);
    return versioned(changed);
  }

  private sealed(id: string, { console }: IssuerPatch): string | null {
    return console?.client_secret ? this.vault.sealText(secretLabel(id), console.client_secret) : null;
  }
}

function versioned(issuer: IssuerRecord): Versioned<Issuer> {
  return { body: issuerView(issuer), version: issuerVersion(issuer) };
}

async function assertUsableMapping(
  sql: Sql,
  { machines, everyone, groups = [] }: IssuerPatch,
): Promise<void> {
  await assertRolesExist(sql, machines);
  await assertUsableAdminTerms(sql, everyone?.terms, 'everyone.');
  for (const [index, { terms }] of groups.entries())
    await assertUsableAdminTerms(sql, terms, `groups[${index}].`);
}
