import { Injectable } from '@nestjs/common';
import { v7 as uuid } from 'uuid';
import {
  chainModeFault,
  delegatedTtl,
  MANDATE_VERDICT,
  mayReadChain,
  readStoredLink,
  refusalToOpen,
} from '#protocol/authority';
import {
  briefOf,
  provenanceOf,
  rootLink,
  signedBrief,
  type Agent,
  type AgentWithCredential,
  type ChainRequest,
  type Link,
  type Opener,
  type Provenance,
  type Refusal,
  type SystemDetails,
} from '#protocol/wire';
import { agentView } from './agent-view.ts';
import { loadLineage } from '../../store/lineage/lineages.ts';
import type { Caller, PrincipalCaller } from '../access/caller.ts';
import { issueSecret } from '../../platform/crypto/secrets.ts';
import { Database } from '../../platform/database/database.ts';
import { principalLock } from '../../store/sql/locks.ts';
import { Store } from '../../store/commit/store.ts';
import type { Transaction } from '../../store/commit/transaction.ts';
import {
  conflict,
  forbidden,
  invalid,
  notFound,
  refused,
  unauthenticated,
  type Problem,
} from '../../platform/http/problem.ts';
import { requestHashOf } from '../../platform/http/retries.ts';
import { recordDeclaration } from '../lifecycle/intent-outcomes.ts';
import { groundsOf } from '../lifecycle/refusals.ts';
import { Vault } from '../../platform/crypto/vault.ts';
import { assertWithinMaxTtl } from '../access/limits.ts';
import { readPrincipal, type PrincipalRecord } from '../../store/principals/principal-record.ts';
import { principalPlace } from '../principals/principal-writes.ts';
import { Zone } from '../../store/zone/zone.ts';
import { EntrySigner } from './entry-signer.ts';
import { newborn, register } from './newborn.ts';
import { assertDelegate, Openers, type Opening } from './openers.ts';
import { retriedAgent } from './retried-agent.ts';
import { readLinks } from '../../store/agents/stored-links.ts';
import { Examiner } from '../intents/examiner.ts';
import { textsToJudge } from '../intents/judged-texts.ts';
import { agentWithTexts } from '../intents/shown-texts.ts';
import { assertKnownApprovers, assertUsableTerms } from '../intents/term-validation.ts';
import { assertNotSealed } from '../access/superiors.ts';
import { readRuleContext } from '../../store/policy/rules.ts';
import type { Place } from '../../store/sql/place.ts';

@Injectable()
export class ChainsService {
  constructor(
    private readonly store: Store,
    private readonly database: Database,
    private readonly signer: EntrySigner,
    private readonly vault: Vault,
    private readonly zone: Zone,
    private readonly openers: Openers,
    private readonly examiner: Examiner,
  ) {}

  async open(
    caller: PrincipalCaller,
    { subject_token, ...request }: ChainRequest,
  ): Promise<AgentWithCredential> {
    assertUsableTerms(request.terms);
    const opening = await this.openers.identify(caller, subject_token);
    const { principalId, serviceId } = opening;
    // The hash covers the person and not their token, which may have been refreshed between two tries.
    const requestHash = requestHashOf(caller, { ...request, ...(serviceId && { principalId }) });
    const locks = [serviceId ?? [], principalId].flat().flatMap((id) => principalLock(id, 'shared'));
    const root = await this.store.write({ locks, author: caller }, async (tx) => {
      const [principal, retried] = await Promise.all([
        readPrincipal(tx.sql, principalId),
        retriedAgent(tx.sql, this.zone.name, request.id, requestHash),
        serviceId && assertDelegate(tx.sql, serviceId),
      ]);
      return retried?.view ?? this.decide(tx, principal, opening, request, requestHash);
    });
    const credential = issueSecret(this.vault, { kind: 'agent', id: root.id, epoch: 0 });
    return agentWithTexts(this.database.sql, { ...root, credential });
  }

  /** The entries as they are stored. They are not verified here, since the reader wants to judge them. */
  async provenance(caller: Caller, id: string): Promise<Provenance> {
    const lineage = await loadLineage(this.database.sql, id);
    if (!mayReadChain(caller, lineage)) throw notFound('agent');
    assertNotSealed(caller, lineage);
    const links = (await readLinks(this.database.sql, lineage)).map(readStoredLink);
    const depth = links.findIndex(({ entry, context }) => !entry || !context);
    if (depth >= 0) {
      throw conflict(
        'malformed_chain',
        `The entry at depth ${depth} is unreadable. Treat this as tampering.`,
      );
    }
    return provenanceOf(this.zone.name, id, links as [Link, ...Link[]]);
  }

  private async decide(
    tx: Transaction,
    principal: PrincipalRecord,
    { serviceId, signIn: sign_in }: Opening,
    request: ChainRequest,
    requestHash: string | null,
  ): Promise<Agent | Problem> {
    const { instruction, scope } = request;
    const brief = briefOf(request);
    const below = principalPlace(principal);
    const opener = { ...openerOf(principal), serviceId };
    assertWithinMaxTtl(request.ttl_seconds, tx.policy);
    const modeFault = chainModeFault(request.coherence_mode, principal, tx.policy);
    if (modeFault) throw invalid({ path: 'coherence_mode', message: modeFault });
    await assertKnownApprovers(tx.sql, request.terms);
    const refusal = refusalToOpen(principal, scope, tx.policy);
    const asked = { ...signedBrief(brief), scope, sign_in };
    if (refusal) return recordRefusedChain(tx, below, asked, refusal);

    const { chainKey: publicKey, sealedKey, eBase, risk } = principal;
    const issuance = this.signer.issuance(request.id ?? uuid(), publicKey, tx.now);
    const ttl_seconds = serviceId ? delegatedTtl(request.ttl_seconds, tx.policy) : request.ttl_seconds;
    const link = this.signer.signForBoth(rootLink({ ...request, ttl_seconds }, opener, tx.policy, issuance), {
      publicKey,
      sealedKey,
    });
    const trust = { eBase, risk, lineage: 'persistent' } as const;
    const root = newborn(tx, {
      link,
      instruction,
      below,
      coAncestors: [],
      sealedKey,
      trust,
      stake: 0,
      requestHash,
    });
    root.agent.openedBy = serviceId;
    const lineage = {
      now: tx.now,
      policy: tx.policy,
      principal,
      agents: [root.agent] as const,
      coAncestors: [],
    };
    // A root can act by itself, so the rules apply to its mandate as to any intent.
    const { rules, integrityFailures } = await readRuleContext(tx.sql, root.agent.id);
    const coherence = MANDATE_VERDICT.checks.purpose_coherence;
    const texts = await textsToJudge(tx.sql, lineage, { ...brief, instruction });
    const subject = {
      lineage,
      ...brief,
      texts,
      scope,
      terms: {},
      coherence,
      widens: true,
      integrityFailures,
    };
    const ruling = { ...this.examiner.applyRules(rules, subject, MANDATE_VERDICT), widens: true };
    if (ruling.verdict.outcome === 'denied')
      return recordRefusedChain(tx, below, asked, ruling.verdict.refusal);

    const filed = {
      about: root.agent,
      taskId: root.agent.task.id,
      notice: { type: 'chain.opened' },
    } as const;
    register(tx, root, tx.ledger.system('chain.opened', { ...link, sign_in }, filed));

    const mandate = { id: opener.mandateId, ...brief };
    return agentView(this.zone.name, lineage, recordDeclaration(tx, lineage, mandate, ruling, 'mandate'));
  }
}

function recordRefusedChain(
  tx: Transaction,
  about: Place,
  asked: Pick<SystemDetails<'chain.denied'>, 'purpose' | 'instruction_hash' | 'scope' | 'sign_in'>,
  refusal: Refusal,
): Problem {
  tx.ledger.system('chain.denied', { ...asked, ...groundsOf(refusal) }, { about });
  return refused(refusal);
}

function openerOf({ uri, type, disabled }: PrincipalRecord): Opener {
  if (disabled) throw unauthenticated('disabled', 'This principal has just been disabled.');
  if (type === 'service') {
    const detail =
      "A chain starts with a person or a role (TA §8.1). Use that principal's key, or send a person's token as subject_token.";
    throw forbidden('wrong_caller', detail);
  }
  return { uri, type, mandateId: uuid() };
}
