import { eTrustOf, isOwn, tierOf, toPoints } from '#protocol/authority';
import { rfc3339, type Policy, type Principal } from '#protocol/wire';
import { lastTokenAt, type PrincipalRecord } from '../../store/principals/principal-record.ts';
import { versionOf } from '../../platform/http/versions.ts';

export function principalView(principal: PrincipalRecord, policy: Policy): Principal {
  const own = principal.adminTerms.find(isOwn);
  return {
    id: principal.id,
    principal: principal.uri,
    type: principal.type,
    grants: principal.grants,
    roles: principal.roles,
    disabled: principal.disabled,
    e_base: toPoints(principal.eBase),
    risk: principal.risk,
    e_trust: eTrustOf(principal),
    tier: tierOf(principal, policy),
    coherence_mode: principal.coherenceMode,
    terms: own?.terms ?? {},
    budget_period: own?.budget_period ?? null,
    admin_terms: principal.adminTerms,
    public_key: principal.publicKey,
    approval_key: principal.approvalKey.publicKey,
    identity: identityView(principal),
    same_as: principal.sameAs,
    created_at: principal.createdAt.toISOString(),
  };
}

/** It leaves out what a sign-in alone changes, such as the time of the last token and the label. */
export function principalVersion(principal: PrincipalRecord): string {
  const { id, grants, roles, disabled, eBase, risk, coherenceMode, adminTerms, publicKey, keyEpoch } =
    principal;
  const edited = { grants, roles, disabled, eBase, risk, coherenceMode, adminTerms, publicKey, keyEpoch };
  const groups = [...new Set(principal.identity?.groups)].sort();
  return versionOf({ id, ...edited, groups, sameAs: principal.sameAs.toSorted() });
}

function identityView(principal: PrincipalRecord): Principal['identity'] {
  const { identity, issuerId, label } = principal;
  if (!identity || !issuerId) return null;
  const { issuer, subject, groups } = identity;
  return {
    issuer_id: issuerId,
    issuer,
    subject,
    groups,
    label,
    asserted_at: rfc3339(lastTokenAt(principal) * 1000),
  };
}
