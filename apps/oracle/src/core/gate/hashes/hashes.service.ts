import { Injectable } from '@nestjs/common';
import { hashKeyRefusal, mayReadSalts, mayReadTasks, subjectOf } from '#protocol/authority';
import type { AgentSalt, HashKey, HashKeyRequest, Salts } from '#protocol/wire';
import { readAction, wasLetThrough, type ActionRecord } from '../../../store/gate/action-record.ts';
import { claimsOf, readPresented } from '../monitor-tokens/presented.ts';
import { loadLineage, type AgentLineage } from '../../../store/lineage/lineages.ts';
import { assertNotSealed } from '../../access/superiors.ts';
import type { AgentCaller, Caller, PrincipalCaller } from '../../access/caller.ts';
import { Database } from '../../../platform/database/database.ts';
import { forbidden, notFound, refused } from '../../../platform/http/problem.ts';
import { Vault } from '../../../platform/crypto/vault.ts';
import { ProofsService } from '../../delegation/proofs.service.ts';
import { Zone } from '../../../store/zone/zone.ts';
import { HashSecret } from './hash-secret.ts';

/** Gives salts and hash keys to the callers who already see the data that they protect. */
@Injectable()
export class HashesService {
  constructor(
    private readonly database: Database,
    private readonly secret: HashSecret,
    private readonly vault: Vault,
    private readonly proofs: ProofsService,
    private readonly zone: Zone,
  ) {}

  async salts(caller: Caller, actionId: string): Promise<Salts> {
    const action = await readAction(this.database.sql, actionId);
    if (!action) throw notFound('action');
    const lineage = await loadLineage(this.database.sql, action.agentId);
    if (!mayReadSalts(caller, action)) {
      if (!mayReadTasks(caller, lineage)) throw notFound('action');
      throw forbidden(
        'not_the_caller',
        "A call's salts are for its monitor and its agent alone. Ask one of them.",
      );
    }
    // A monitor that still owes evidence gets the salts despite a seal: it needs one to hash the result.
    if (caller.id !== action.monitorId || !awaitsEvidence(action)) assertNotSealed(caller, lineage);
    return this.secret.saltsOf(action);
  }

  agentSalt({ id }: AgentCaller): AgentSalt {
    return { salt: this.secret.agentSalt(id) };
  }

  async hashKey(monitor: PrincipalCaller, request: HashKeyRequest): Promise<HashKey> {
    const lineage = await (request.action_id === undefined
      ? this.presentedTo(monitor, request)
      : this.permittedTo(monitor, request.action_id));
    return { hash_key: this.vault.hashKey(subjectOf(lineage).rootPrincipalId) };
  }

  private async presentedTo(monitor: PrincipalCaller, request: HashKeyRequest): Promise<AgentLineage> {
    const read = await readPresented(this.proofs, this.vault, monitor, request);
    if ('refusal' in read) throw refused(read.refusal);
    const lineage = await loadLineage(this.database.sql, read.presented.sub);
    const claims = claimsOf(read.presented, lineage);
    const refusal = hashKeyRefusal(lineage, {
      zone: this.zone.name,
      monitor: { ...monitor, uri: monitor.party.principal },
      claims,
    });
    if (refusal) throw refused(refusal);
    return lineage;
  }

  /** A permit earns the key only while its evidence is owed, even if the agent has ended since. */
  private async permittedTo(monitor: PrincipalCaller, actionId: string): Promise<AgentLineage> {
    const action = await readAction(this.database.sql, actionId);
    if (action?.monitorId !== monitor.id) throw notFound('action');
    if (!awaitsEvidence(action)) {
      throw forbidden(
        'no_evidence_due',
        'That action was refused, or has its evidence. Send a proof instead.',
      );
    }
    return loadLineage(this.database.sql, action.agentId);
  }
}

function awaitsEvidence(action: ActionRecord): boolean {
  return wasLetThrough(action) && !action.evidence;
}
