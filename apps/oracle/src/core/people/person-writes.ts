import { isDeepStrictEqual } from 'node:util';
import { entitlementOf, groupTermsOf, isOwn } from '#protocol/authority';
import type { Transaction } from '../../store/commit/transaction.ts';
import type { PrincipalRecord } from '../../store/principals/principal-record.ts';
import { changePrincipal, recordPrincipal } from '../principals/principal-writes.ts';
import type { IssuerRecord } from '../../store/identity/issuer-record.ts';
import { savePrincipal } from '../../store/principals/principal-rows.ts';
import type { Identity } from '../../store/schema/identity.ts';

/** Gives a person what the issuer's settings now give their groups. What they lose, their chains lose too. */
export function remapPerson(
  tx: Transaction,
  before: PrincipalRecord,
  issuer: IssuerRecord,
  { identity, label }: { identity: Identity; label: string | null },
  hasAgents = true,
): PrincipalRecord {
  const after = { ...remapped(before, issuer, identity), label };
  const given = ({ grants, roles, adminTerms }: PrincipalRecord): unknown => [grants, roles, adminTerms];
  if (isDeepStrictEqual(given(after), given(before))) savePrincipal(tx, after);
  else if (hasAgents) changePrincipal(tx, before, after);
  else recordPrincipal(tx, after);
  return after;
}

function remapped(before: PrincipalRecord, issuer: IssuerRecord, identity: Identity): PrincipalRecord {
  const { settings, removed } = issuer;
  const { grants, roles } = removed ? { grants: [], roles: [] } : entitlementOf(settings, identity.groups);
  return {
    ...before,
    grants: [...grants],
    roles,
    adminTerms: [...before.adminTerms.filter(isOwn), ...groupTermsOf(settings, identity)],
    identity,
    issuerId: issuer.id,
    issuerVersion: issuer.version,
  };
}
