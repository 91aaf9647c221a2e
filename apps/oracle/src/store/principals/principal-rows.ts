import type { Transaction } from '../commit/transaction.ts';
import type { Columns } from '../schema/rows.ts';
import { asJson } from '../sql/json.ts';
import type { PrincipalRecord } from './principal-record.ts';

export function insertPrincipal(tx: Transaction, principal: PrincipalRecord): void {
  tx.insert('Principal', columnsOf(principal));
}

/** It adds nothing to the ledger. */
export function savePrincipal(tx: Transaction, principal: PrincipalRecord): void {
  tx.staged.principals.push(principal);
  tx.defer(tx.sql`
    update principals
    set (grants, roles, disabled, e_base, risk, public_key, chain_key, sealed_key, approval_key, key_epoch,
         identity, label, issuer_id, issuer_version, tokens_void_through, same_as, coherence_mode, admin_terms) = (
      select grants, roles, disabled, e_base, risk, public_key, chain_key, sealed_key, approval_key, key_epoch,
             identity, label, issuer_id, issuer_version, tokens_void_through, same_as, coherence_mode, admin_terms
      from json_populate_recordset(null::principals, ${asJson(tx.sql, [columnsOf(principal)])}))
    where id = ${principal.id}`);
}

/** Returns false if the built-in admin's generated key had been shown already. */
export async function markAdminKeyShown({ sql }: Transaction): Promise<boolean> {
  return (await sql`update zone set admin_key_shown = true where not admin_key_shown`).count > 0;
}

function columnsOf(principal: PrincipalRecord): Columns<'Principal'> {
  return {
    id: principal.id,
    uri: principal.uri,
    type: principal.type,
    grants: principal.grants,
    roles: principal.roles,
    disabled: principal.disabled,
    e_base: principal.eBase,
    risk: principal.risk,
    coherence_mode: principal.coherenceMode,
    admin_terms: principal.adminTerms,
    public_key: principal.publicKey,
    chain_key: principal.chainKey,
    sealed_key: principal.sealedKey,
    approval_key: principal.approvalKey,
    key_epoch: principal.keyEpoch,
    request_hash: principal.requestHash,
    created_at: principal.createdAt,
    identity: principal.identity,
    label: principal.label,
    issuer_id: principal.issuerId,
    issuer_version: principal.issuerVersion,
    tokens_void_through: principal.tokensVoidThrough,
    same_as: principal.sameAs,
  };
}
