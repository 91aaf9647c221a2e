import { isDeepStrictEqual } from 'node:util';
import { Injectable } from '@nestjs/common';
import { isOwn, principalIdsOf, toUnits, withOwnTerms } from '#protocol/authority';
import {
  isSamePrincipalUri,
  tokenFault,
  type Cascade,
  type LockdownRequest,
  type Page,
  type PatchedPrincipal,
  type Policy,
  type Principal,
  type PrincipalPatch,
  type PrincipalQuery,
  type PrincipalRequest,
  type PrincipalWithKey,
} from '#protocol/wire';
import type { PrincipalCaller } from '../access/caller.ts';
import { issueSecret } from '../../platform/crypto/secrets.ts';
import { foresee, foreseeCascade } from '../lifecycle/dry-run.ts';
import { cascadeView } from '../lifecycle/cascade-view.ts';
import { retriedEvent, type Order } from '../lifecycle/events.ts';
import { Database } from '../../platform/database/database.ts';
import { principalLock } from '../../store/sql/locks.ts';
import { Store } from '../../store/commit/store.ts';
import type { Writer } from '../../store/commit/writer.ts';
import type { Transaction } from '../../store/commit/transaction.ts';
import { idCursor, scanPage } from '../../platform/http/paging.ts';
import { conflict, invalid, notFound } from '../../platform/http/problem.ts';
import { assertSameRequest, inEarnest, requestHashOf } from '../../platform/http/retries.ts';
import { Vault } from '../../platform/crypto/vault.ts';
import { Settings } from '../../platform/settings/settings.ts';
import { Zone } from '../../store/zone/zone.ts';
import { lockDownDelegatedChains, lockDownPrincipal, SAME_PERSON_LOCKDOWN } from './lockdown.ts';
import { readPrincipalBatch } from '../../store/principals/principal-list.ts';
import {
  findPrincipal,
  readPrincipal,
  readSimilarPrincipals,
  type PrincipalRecord,
} from '../../store/principals/principal-record.ts';
import { changePrincipal, createPrincipal, replaceApiKey } from './principal-writes.ts';
import { assertUsableAdminTerms } from './admin-terms.ts';
import { principalVersion, principalView } from './principal-view.ts';
import type { Precondition, Versioned } from '../../platform/http/versions.ts';

@Injectable()
export class PrincipalsService {
  constructor(
    private readonly store: Store,
    private readonly database: Database,
    private readonly vault: Vault,
    private readonly zone: Zone,
    private readonly settings: Settings,
  ) {}

  async register(caller: PrincipalCaller, request: PrincipalRequest): Promise<Versioned<PrincipalWithKey>> {
    await assertUsableAdminTerms(this.database.sql, request.terms);
    const requestHash = requestHashOf(caller, request);
    // A lock keeps two spellings of one URI from being registered. A unique index cannot: a database may hold both already.
    const locks = [{ name: `uri ${request.principal.toLowerCase()}`, exclusive: true }];
    return this.store.write({ locks, author: caller }, async (tx) => {
      const similar = await readSimilarPrincipals(tx.sql, request.id, request.principal);
      const retried = similar.find(({ id }) => id === request.id);
      const existing = similar.find(({ uri }) => isSamePrincipalUri(uri, request.principal));
      if (retried) assertSameRequest(retried.requestHash, requestHash);
      else if (existing) {
        throw conflict(
          'principal_exists',
          `${existing.uri} is registered as ${existing.id}. Change it with PATCH.`,
          { principal_id: existing.id },
        );
      }
      // A retry gets the first key again, never one that has replaced it.
      return this.withKey(retried ?? createPrincipal(tx, this.vault, request, requestHash), 0, tx.policy);
    });
  }

  async get(caller: PrincipalCaller, id: string): Promise<Versioned<Principal>> {
    const principal = await findPrincipal(this.database.prisma, id);
    if (!principal) throw notFound('principal');
    return { body: principalView(principal, caller.policy), version: principalVersion(principal) };
  }

  list(caller: PrincipalCaller, query: PrincipalQuery): Promise<Page<Principal>> {
    return scanPage(query, async (cursor, count) => {
      const rows = await readPrincipalBatch(this.database.sql, query.q, idCursor(cursor), count);
      return rows.map((row) => ({
        cursor: row.id,
        item: principalView(row, caller.policy),
      }));
    });
  }

  async change(
    caller: PrincipalCaller,
    id: string,
    patch: PrincipalPatch,
    precondition: Precondition,
  ): Promise<Versioned<PatchedPrincipal>> {
    if (patch.disabled || patch.roles?.includes('admin') === false) this.assertNotBuiltIn(id);
    await assertUsableAdminTerms(this.database.sql, patch.terms);
    const rehearsal = patch.dry_run ? this.store.rehearsal() : undefined;
    const { body, version } = await this.write(rehearsal ?? this.store, caller, id, (tx, before, others) => {
      precondition(principalVersion(before));
      const after = patched(before, patch);
      changePrincipal(tx, before, after);
      for (const other of others) {
        const alike = asSamePerson(other, after);
        if (!isDeepStrictEqual(alike, other)) changePrincipal(tx, other, alike);
      }
      const changed = { ...principalView(after, tx.policy), cascade_ids: tx.cascadeIds };
      return { body: changed, version: principalVersion(rehearsal ? before : after) };
    });
    if (!rehearsal) return { body, version };
    return { body: { ...body, cascade_ids: [], ...(await foresee(this.database.sql, rehearsal)) }, version };
  }

  replaceKey(
    caller: PrincipalCaller,
    id: string,
    precondition: Precondition,
  ): Promise<Versioned<PrincipalWithKey>> {
    if (id === this.zone.adminId && this.settings.env.ORACLE_ADMIN_KEY !== undefined) {
      throw conflict('built_in_admin', 'This key is the setting ORACLE_ADMIN_KEY. Change that, and restart.');
    }
    return this.write(this.store, caller, id, (tx, principal) => {
      assertNotManaged(principal);
      precondition(principalVersion(principal));
      const replaced = replaceApiKey(tx, principal);
      return this.withKey(replaced, replaced.keyEpoch, tx.policy);
    });
  }

  async lockDown(
    caller: PrincipalCaller,
    id: string,
    request: LockdownRequest,
    precondition: Precondition,
  ): Promise<Cascade> {
    this.assertNotBuiltIn(id);
    const onPrincipal = { ...inEarnest(request), principal: id };
    const requestHash = requestHashOf(caller, onPrincipal);
    const order: Order = { kind: 'lockdown', id: request.id, reason: request.reason, requestHash };
    const rehearsal = request.dry_run ? this.store.rehearsal() : undefined;
    const cascade = await this.write(rehearsal ?? this.store, caller, id, async (tx, principal, others) => {
      const retried = await retriedEvent(tx.sql, order);
      if (retried) return cascadeView(retried);
      precondition(principalVersion(principal));
      for (const other of others) lockDownPrincipal(tx, this.vault, other, SAME_PERSON_LOCKDOWN);
      return cascadeView(lockDownPrincipal(tx, this.vault, principal, order).event);
    });
    if (rehearsal) return foreseeCascade(this.database.sql, rehearsal, cascade);
    await lockDownDelegatedChains(this.store, this.database.sql, caller);
    return cascade;
  }

  /** Locks the principal, and the `others` that are the same person. */
  private async write<Result extends object>(
    writer: Writer,
    author: PrincipalCaller,
    id: string,
    work: (
      tx: Transaction,
      principal: PrincipalRecord,
      others: PrincipalRecord[],
    ) => Result | Promise<Result>,
  ): Promise<Result> {
    // Few principals have others, so the first attempt locks only this one. If it finds more, it starts again.
    for (let ids = [id]; ;) {
      const held = ids;
      const locks = held.flatMap((each) => principalLock(each, 'exclusive'));
      const result = await writer.write({ locks, author }, async (tx) => {
        const principal = await readPrincipal(tx.sql, id);
        ids = principalIdsOf(principal).sort();
        if (ids.some((each) => !held.includes(each))) return undefined;
        return work(
          tx,
          principal,
          await Promise.all(principal.sameAs.map((other) => readPrincipal(tx.sql, other))),
        );
      });
      if (result) return result;
    }
  }

  private withKey(principal: PrincipalRecord, epoch: number, policy: Policy): Versioned<PrincipalWithKey> {
    const api_key = issueSecret(this.vault, { kind: 'principal', id: principal.id, epoch });
    return { body: { ...principalView(principal, policy), api_key }, version: principalVersion(principal) };
  }

  private assertNotBuiltIn(id: string): void {
    if (id !== this.zone.adminId) return;
    throw conflict(
      'built_in_admin',
      'The built-in admin stays an enabled admin, so that nobody is locked out. To void its key, run ' +
        '`trust-oracle reset-admin-key`, or change ORACLE_ADMIN_KEY.',
    );
  }
}

function patched(before: PrincipalRecord, patch: PrincipalPatch): PrincipalRecord {
  if (patch.grants || patch.roles) assertNotManaged(before);
  assertGrantable(patch.grants ?? [], before);
  return {
    ...before,
    grants: patch.grants ?? before.grants,
    roles: [...new Set(patch.roles ?? before.roles)],
    disabled: patch.disabled ?? before.disabled,
    eBase: patch.e_base === undefined ? before.eBase : toUnits(patch.e_base),
    risk: patch.risk ?? before.risk,
    coherenceMode: patch.coherence_mode === undefined ? before.coherenceMode : patch.coherence_mode,
    adminTerms: withOwnTerms(before.adminTerms, patch),
    publicKey: patch.public_key ?? before.publicKey,
  };
}

/** These are meant for the person, who could otherwise get round them as another of their principals. */
function asSamePerson(
  other: PrincipalRecord,
  { disabled, coherenceMode, adminTerms }: PrincipalRecord,
): PrincipalRecord {
  const ofGroups = other.adminTerms.filter((terms) => !isOwn(terms));
  return { ...other, disabled, coherenceMode, adminTerms: [...adminTerms.filter(isOwn), ...ofGroups] };
}

function assertNotManaged({ identity }: PrincipalRecord): void {
  if (!identity) return;
  throw conflict(
    'managed_by_issuer',
    "This person's issuer decides their grants, roles and sign-in. Change their groups there, or its mapping " +
      'here. To stop them now, disable them or lock them down.',
  );
}

/** Checks only the new scope tokens. An invalid one that is held already must not stop an admin from removing others. */
function assertGrantable(grants: readonly string[], { grants: held }: PrincipalRecord): void {
  const errors = grants.flatMap((token, index) => {
    const message = held.includes(token) ? undefined : tokenFault(token);
    return message ? [{ path: `grants[${index}]`, message }] : [];
  });
  if (errors.length > 0) throw invalid(...errors);
}
