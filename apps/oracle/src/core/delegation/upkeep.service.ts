import { Injectable } from '@nestjs/common';
import {
  delegatedTtl,
  lackOfAuthority,
  renewedExpiry,
  standingOf,
  subjectOf,
  toUnits,
  withinTether,
  type Trust,
} from '#protocol/authority';
import { rfc3339 } from '#protocol/wire';
import type {
  Agent,
  AgentWithCredential,
  ChangedAgent,
  Policy,
  RenewRequest,
  TrustPatch,
} from '#protocol/wire';
import type { Caller } from '../access/caller.ts';
import { issueSecret } from '../../platform/crypto/secrets.ts';
import { Openers } from './openers.ts';
import { Database } from '../../platform/database/database.ts';
import { principalLock, treeLock } from '../../store/sql/locks.ts';
import { Store } from '../../store/commit/store.ts';
import type { Writer } from '../../store/commit/writer.ts';
import { afterRehearsal, foresee } from '../lifecycle/dry-run.ts';
import type { Transaction } from '../../store/commit/transaction.ts';
import { conflict, invalid, refused } from '../../platform/http/problem.ts';
import { Vault } from '../../platform/crypto/vault.ts';
import { assertWithinMaxTtl } from '../access/limits.ts';
import type { AgentRecord } from '../../store/lineage/agent-record.ts';
import { AgentsService } from './agents.service.ts';
import { loadLineage, type AgentLineage } from '../../store/lineage/lineages.ts';
import { assertSuperior } from '../access/superiors.ts';
import { aboutTask } from '../lifecycle/task-tuples.ts';
import { changeTrust } from '../principals/trust-writes.ts';
import type { Precondition, Versioned } from '../../platform/http/versions.ts';
import { agentVersion } from './agent-view.ts';

/** What a superior does to keep an agent going. */
@Injectable()
export class UpkeepService {
  constructor(
    private readonly store: Store,
    private readonly database: Database,
    private readonly agents: AgentsService,
    private readonly vault: Vault,
    private readonly openers: Openers,
  ) {}

  async renew(caller: Caller, id: string, { ttl_seconds, subject_token }: RenewRequest): Promise<Agent> {
    assertWithinMaxTtl(ttl_seconds, caller.policy);
    const seen = await loadLineage(this.database.sql, id);
    assertSuperior(caller, seen);
    const sign_in = await this.openers.vouchForRenewal(caller, seen, subject_token);
    const renewed = await this.asSuperior(caller, id, (tx, lineage, agent) => {
      if (standingOf(lineage).status === 'terminated') {
        throw conflict('terminated', 'The agent has ended or expired, and that is final. Spawn a new one.');
      }
      agent.expiresAt = renewedExpiry(lineage, sign_in ? delegatedTtl(ttl_seconds, tx.policy) : ttl_seconds);
      const notice = { type: 'agent.renewed' } as const;
      tx.ledger.system(
        'agent.renewed',
        { expires_at: rfc3339(agent.expiresAt), sign_in },
        { ...aboutTask(agent), notice },
      );
    });
    return this.agents.view(renewed);
  }

  async replaceCredential(caller: Caller, id: string): Promise<AgentWithCredential> {
    const lineage = await this.asSuperior(caller, id, (tx, _lineage, agent) => {
      agent.credentialEpoch += 1;
      tx.ledger.system('agent.credential_replaced', {}, aboutTask(agent));
    });
    const credential = issueSecret(this.vault, {
      kind: 'agent',
      id,
      epoch: subjectOf(lineage).credentialEpoch,
    });
    return { ...(await this.agents.view(lineage)), credential };
  }

  async setTrust(
    caller: Caller,
    id: string,
    patch: TrustPatch,
    precondition: Precondition,
  ): Promise<Versioned<ChangedAgent>> {
    const { principal } = await loadLineage(this.database.sql, id);
    const locks = principalLock(principal.id, 'exclusive');
    return this.changed(id, { dry_run: patch.dry_run, reader: caller }, (writer) =>
      writer.writeAgent({ locks, author: caller }, id, (tx, lineage) => {
        precondition(agentVersion(subjectOf(lineage)));
        return changeTrust(tx, lineage, patchedTrust(subjectOf(lineage), patch, tx.policy));
      }),
    );
  }

  /** Makes a change, or rehearses it, and answers with the agent as it then stands. */
  async changed(
    id: string,
    { dry_run, reader }: { dry_run?: boolean; reader?: Caller },
    change: (writer: Writer) => Promise<unknown>,
  ): Promise<Versioned<ChangedAgent>> {
    const { sql } = this.database;
    const rehearsal = dry_run ? this.store.rehearsal() : undefined;
    await change(rehearsal ?? this.store);
    const lineage = await loadLineage(sql, id);
    const version = agentVersion(subjectOf(lineage));
    if (!rehearsal) return { body: await this.agents.view(lineage, reader), version };
    const agent = await this.agents.view(afterRehearsal(lineage, rehearsal), reader);
    return { body: { ...agent, ...(await foresee(sql, rehearsal)) }, version };
  }

  /** Changes an agent under its tree's lock. The caller's right is checked before the lock too, so that a stranger cannot make a tree wait. */
  async asSuperior(
    caller: Caller,
    id: string,
    change: (tx: Transaction, lineage: AgentLineage, agent: AgentRecord) => void,
    writer: Writer = this.store,
  ): Promise<AgentLineage> {
    const seen = await loadLineage(this.database.sql, id);
    assertMayKeepUp(caller, seen);
    const locks = treeLock(subjectOf(seen), 'exclusive');
    return writer.writeAgent({ locks, author: caller }, id, (tx, lineage) => {
      assertMayKeepUp(caller, lineage);
      if (standingOf(lineage).sealed)
        throw conflict('chain_sealed', 'The chain is sealed for good. Open a new one.');
      change(tx, lineage, subjectOf(lineage));
      tx.agents.save(subjectOf(lineage));
      return lineage;
    });
  }
}

/** An ancestor that was narrowed to nothing may still end those below it, but not keep them going. */
export function assertMayKeepUp(caller: Caller, lineage: AgentLineage): void {
  assertSuperior(caller, lineage);
  const ancestor =
    caller.kind === 'agent' && standingOf(lineage).above.find(({ agent }) => agent.id === caller.id);
  const refusal = ancestor && lackOfAuthority(ancestor);
  if (refusal) throw refused(refusal);
}

function patchedTrust({ trust, depth }: AgentRecord, patch: TrustPatch, policy: Policy): Trust {
  const wanted: Trust = {
    eBase: patch.e_base === undefined ? trust.eBase : toUnits(patch.e_base),
    risk: patch.risk ?? trust.risk,
    lineage: patch.lineage ?? trust.lineage,
  };
  if (depth === 0 && wanted.lineage !== trust.lineage) {
    throw invalid({ path: 'lineage', message: 'is always persistent for a root; leave it out' });
  }
  const allowed = withinTether(wanted, policy);
  if (patch.e_base !== undefined && allowed.eBase < wanted.eBase) {
    const message = `is over ${policy.trust.tether_cap}, the most for a tethered agent; also set lineage to "divergent"`;
    throw invalid({ path: 'e_base', message });
  }
  return allowed;
}
