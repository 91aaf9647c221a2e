import { Injectable } from '@nestjs/common';
import { isLockedDown, subjectOf } from '#protocol/authority';
import { LineageReads } from '../../core/rollback/lineage-reads.ts';
import { Batcher } from '../../platform/async/batcher.ts';
import { Database } from '../../platform/database/database.ts';
import { unauthenticated, type Problem } from '../../platform/http/problem.ts';
import { People, type SignedIn } from '../../core/people/people.ts';
import { badToken, looksLikeJwt, PersonTokens, unknownIssuer } from '../../core/people/person-tokens.ts';
import { readSession, type SessionClaim } from '../../core/people/sessions.ts';
import { Keyring } from '../../store/zone/keyring.ts';
import { Vault } from '../../platform/crypto/vault.ts';
import { storedPolicy } from '../../store/zone/stored-policy.ts';
import { Settings } from '../../platform/settings/settings.ts';
import { Zone } from '../../store/zone/zone.ts';
import type { AgentCaller, Caller, PrincipalCaller } from '../../core/access/caller.ts';
import { isSameSecret, readSecret, type SecretClaim } from '../../platform/crypto/secrets.ts';
import { readSessionState } from '../../store/identity/revoked-tokens.ts';
import { readCallers } from '../../store/principals/principal-record.ts';

/** Turns a secret into a caller, with no cache: a voided secret fails its next use. */
@Injectable()
export class Authenticator {
  private readonly principals = new Batcher(2, (ids: string[]) => readCallers(this.database.lookup, ids));

  constructor(
    private readonly database: Database,
    private readonly lineages: LineageReads,
    private readonly vault: Vault,
    private readonly keyring: Keyring,
    private readonly zone: Zone,
    private readonly settings: Settings,
    private readonly tokens: PersonTokens,
    private readonly people: People,
  ) {}

  async identify(secret: string): Promise<Caller> {
    const adminKey = this.settings.env.ORACLE_ADMIN_KEY;
    const claim = readSecret(this.vault, secret);
    if (claim?.kind === 'agent') return this.agent(claim);
    if (adminKey !== undefined && isSameSecret(secret, adminKey)) return this.principal(this.zone.adminId);
    if (looksLikeJwt(secret))
      return this.person(await this.people.identify(await this.tokens.verify(secret, 'bearer_token')));
    const session = readSession(this.vault, secret);
    if (session) return this.session(session);
    // A configured admin key takes the place of the generated one.
    if (!claim || (adminKey !== undefined && claim.id === this.zone.adminId)) throw unknownSecret();
    return this.principal(claim.id, claim.epoch);
  }

  async agent({ id, epoch }: SecretClaim): Promise<AgentCaller> {
    const lineage = await this.lineages.find(id);
    if (!lineage) throw unknownSecret();
    await this.keyring.sync(lineage.keyVersion);
    const agent = subjectOf(lineage);
    // The principal holds a root's credential, so a lockdown voids it. Agents below keep theirs, to learn why they stopped.
    if (agent.credentialEpoch !== epoch || (agent.depth === 0 && isLockedDown(lineage))) throw voidSecret();
    const party = { kind: 'agent', id, principal: agent.principal } as const;
    return { kind: 'agent', id, party, isAdmin: false, policy: lineage.policy, lineage };
  }

  private async session(session: SessionClaim): Promise<PrincipalCaller> {
    const state = await readSessionState(this.database.sql, {
      id: session.sessionId,
      issuerId: session.signIn.issuer_id,
      expiresAt: new Date(session.expiresAt),
    });
    if (!state) throw unknownIssuer();
    if (state.hasEnded) throw badToken('expired', 'The session has ended. Sign in again.');
    return this.person(session);
  }

  private async person({ id, keyEpoch, signIn }: SignedIn): Promise<PrincipalCaller> {
    return { ...(await this.principal(id, keyEpoch)), signIn };
  }

  private async principal(id: string, epoch?: number): Promise<PrincipalCaller> {
    const row = await this.principals.add(id);
    if (!row) throw unknownSecret();
    await this.keyring.sync(row.keyVersion);
    if (epoch !== undefined && epoch !== row.keyEpoch) throw voidSecret();
    if (row.disabled)
      throw unauthenticated('disabled', 'This principal is disabled. An admin can enable it.');
    const { roles, uri, sameAs } = row;
    const party = { kind: 'principal', id, principal: uri } as const;
    const policy = storedPolicy(row.policyText);
    return { kind: 'principal', id, party, isAdmin: roles.includes('admin'), policy, roles, sameAs };
  }
}

function unknownSecret(): Problem {
  return unauthenticated(
    'unknown_secret',
    'This Oracle did not issue that secret. Check that it was copied whole.',
  );
}

function voidSecret(): Problem {
  return unauthenticated('void_secret', 'That secret was replaced or voided. Ask a superior for a new one.');
}
