import { Injectable } from '@nestjs/common';
import {
  defaultScope,
  lineageOf,
  newbornTrust,
  spawnDenied,
  stakeOf,
  standingOf,
  subjectOf,
} from '#protocol/authority';
import {
  digestOf,
  entrySigningBytes,
  secondsAfter,
  type Agent,
  type DelegationDctTuple,
  type Link,
  type PreparedSpawn,
  type Refusal,
  type SignedDraft,
  type SpawnedAgent,
  type SpawnRequest,
} from '#protocol/wire';
import { agentView } from './agent-view.ts';
import type { AgentLineage } from '../../store/lineage/lineages.ts';
import type { AgentCaller } from '../access/caller.ts';
import { issueSecret } from '../../platform/crypto/secrets.ts';
import { agentLock, treeLock } from '../../store/sql/locks.ts';
import { Store } from '../../store/commit/store.ts';
import type { Transaction } from '../../store/commit/transaction.ts';
import { MAX_BODY_BYTES } from '../../platform/http/json-body.ts';
import { conflict, invalid, refused, tooLarge, type Problem } from '../../platform/http/problem.ts';
import { requestHashOf } from '../../platform/http/retries.ts';
import { Examiner } from '../intents/examiner.ts';
import { recordDeclaration } from '../lifecycle/intent-outcomes.ts';
import { Vault } from '../../platform/crypto/vault.ts';
import { readTuple } from '../../store/ledger/tuple-reads.ts';
import { lacksAuthority } from '../lifecycle/refusal-tallies.ts';
import { Zone } from '../../store/zone/zone.ts';
import { recordDelegation, recordRefusedSpawn } from './delegation-records.ts';
import { EntrySigner } from './entry-signer.ts';
import { newborn } from './newborn.ts';
import { retriedAgent } from './retried-agent.ts';
import {
  plannedLink,
  planSpawn,
  sponsorshipOf,
  type Draft,
  type SpawnPlan,
  type Sponsorship,
} from './spawn-plan.ts';
import { PurposeScorer, type PurposeScores } from '../coherence/scoring.ts';
import { Database } from '../../platform/database/database.ts';
import { dependenciesOf } from '../intents/dependencies.ts';
import { agentWithTexts } from '../intents/shown-texts.ts';
import { assertUsableTerms } from '../intents/term-validation.ts';

const DRAFT_SECONDS = 60;
const ROOM_FOR_SIGNATURE = 1024;

type Spawned = Agent & { dct: DelegationDctTuple };

interface Spawning {
  plan: SpawnPlan;
  requestHash: string | null;
  /** Gives the entry both signatures. Only this step depends on whether the parent holds its own key. */
  sign(sponsorship: Sponsorship, now: number): Link | Refusal;
}

/** TA §11.1. */
@Injectable()
export class SpawnsService {
  constructor(
    private readonly store: Store,
    private readonly database: Database,
    private readonly signer: EntrySigner,
    private readonly examiner: Examiner,
    private readonly scorer: PurposeScorer,
    private readonly vault: Vault,
    private readonly zone: Zone,
  ) {}

  async spawn(caller: AgentCaller, request: SpawnRequest): Promise<SpawnedAgent> {
    const { publicKey, sealedKey } = subjectOf(caller.lineage);
    if (sealedKey === null) {
      const message =
        'is missing: you hold your own key, so get one from POST /v1/agents/prepare and sign it';
      throw invalid({ path: 'draft', message });
    }
    assertUsableTerms(request.terms, caller.lineage);
    const plan = planSpawn(this.vault, request);
    return this.carryOut(caller, {
      plan,
      requestHash: requestHashOf(caller, request),
      sign: (sponsorship, now) =>
        this.signer.signForBoth(plannedLink(this.signer, sponsorship, plan, now), {
          publicKey,
          sealedKey,
        }),
    });
  }

  async prepare(caller: AgentCaller, request: SpawnRequest): Promise<PreparedSpawn> {
    const parent = subjectOf(caller.lineage);
    if (parent.custody !== 'self') {
      throw conflict('oracle_holds_key', 'The Oracle signs for you. Send this body to POST /v1/agents.');
    }
    const plan = planSpawn(this.vault, request);
    const { lineage } = caller;
    assertUsableTerms(request.terms, caller.lineage);
    const sponsorship = await sponsorshipOf(this.database.sql, this.zone.name, lineage, plan);
    if ('code' in sponsorship) {
      // The lock is only for recording the refusal. It is not decided again.
      return this.write(caller, (tx, current) => recordRefusedSpawn(tx, current, request, sponsorship));
    }
    const { entry, context } = plannedLink(this.signer, sponsorship, plan, lineage.now);
    const unsealed: Draft = {
      ...plan,
      issuedAt: lineage.now,
      entryDigest: digestOf(entry),
      keyId: entry.oracle_key_id,
    };
    const draft = this.vault.sealDraft(parent.id, unsealed);
    if (draft.length > MAX_BODY_BYTES - ROOM_FOR_SIGNATURE) {
      throw tooLarge('The draft would be too large to send back. Use fewer or shorter scope tokens.');
    }
    return {
      draft,
      entry,
      context,
      signing_input: Buffer.from(entrySigningBytes(entry)).toString('base64url'),
    };
  }

  commit(caller: AgentCaller, { draft, delegator_signature }: SignedDraft): Promise<SpawnedAgent> {
    const plan = this.vault.openDraft(caller.id, draft) as Draft | undefined;
    if (!plan)
      throw invalid({ path: 'draft', message: 'was not issued to you; send one of yours, unchanged' });
    return this.carryOut(caller, {
      plan,
      requestHash: requestHashOf(caller, { ...plan.request, id: plan.id }),
      sign: (sponsorship) => this.countersign(sponsorship, plan, delegator_signature),
    });
  }

  private countersign(sponsorship: Sponsorship, draft: Draft, signature: string): Link | Refusal {
    const { lineage } = sponsorship;
    if (lineage.now > secondsAfter(draft.issuedAt, DRAFT_SECONDS)) {
      throw conflict('draft_expired', `A draft lives ${DRAFT_SECONDS} seconds. Prepare the spawn again.`);
    }
    const link = this.signer.underKey(
      plannedLink(this.signer, sponsorship, draft, draft.issuedAt),
      draft.keyId,
    );
    if (digestOf(link.entry) !== draft.entryDigest) {
      throw conflict('draft_stale', 'Your intent or lifetime has changed since. Prepare the spawn again.');
    }
    const detail = 'Sign the decoded signing_input with your own key: ES256, raw r‖s, in unpadded base64url.';
    const signed = this.signer.countersign(link, subjectOf(lineage).publicKey, signature);
    return signed ?? spawnDenied('invalid_signature', detail);
  }

  private async carryOut(caller: AgentCaller, spawning: Spawning): Promise<SpawnedAgent> {
    const scores = this.scorer.newScores();
    const child = await this.write(
      caller,
      async (tx, lineage) => (await this.retried(tx, spawning)) ?? this.decide(tx, lineage, spawning, scores),
    );
    // A retry gets the first credential again, never one that has replaced it.
    const credential = issueSecret(this.vault, { kind: 'agent', id: child.id, epoch: 0 });
    return agentWithTexts(this.database.sql, { ...child, credential });
  }

  private async decide(
    tx: Transaction,
    lineage: AgentLineage,
    { plan, requestHash, sign }: Spawning,
    scores: PurposeScores,
  ): Promise<Spawned | Problem> {
    const { request, sealedKey } = plan;
    const sponsorship = await sponsorshipOf(tx.sql, tx.zone, lineage, plan);
    if ('code' in sponsorship) return recordRefusedSpawn(tx, lineage, request, sponsorship);
    const link = sign(sponsorship, tx.now);
    if ('code' in link) return recordRefusedSpawn(tx, lineage, request, link);

    const { parent } = sponsorship;
    const [trust, stake] = [newbornTrust(parent.trust, tx.policy), stakeOf(request, tx.policy)];
    const coAncestors = sponsorship.coAncestors.map(({ id }) => id);
    const { instruction } = request;
    const child = newborn(tx, {
      link,
      instruction,
      below: parent,
      coAncestors,
      sealedKey,
      trust,
      stake,
      requestHash,
    });
    const born = lineageOf(lineage, child.agent, sponsorship.coAncestors);
    if (!request.declare) {
      return {
        ...agentView(this.zone.name, born, undefined),
        dct: recordDelegation(tx, parent, child, link),
      };
    }

    const dependsOn = await dependenciesOf(tx.sql, child.agent, request.depends_on);
    const declaration = {
      purpose: child.agent.purpose,
      instructionHash: child.agent.instructionHash,
      scope: defaultScope(standingOf(born)),
      terms: {},
      dependsOn,
    };
    const candidate = { ...declaration, instruction, lineage: born, asked: {}, newLink: child.bytes };
    const examination = await this.examiner.examine(tx.sql, candidate, scores);
    const { verdict } = examination;
    if (verdict.outcome === 'denied')
      return recordRefusedSpawn(tx, lineage, request, verdict.refusal, verdict.checks);
    const dct = recordDelegation(tx, parent, child, link);
    return { ...agentView(this.zone.name, born, recordDeclaration(tx, born, declaration, examination)), dct };
  }

  private async retried(tx: Transaction, { plan, requestHash }: Spawning): Promise<Spawned | undefined> {
    const earlier = await retriedAgent(
      tx.sql,
      this.zone.name,
      requestHash ? plan.id : undefined,
      requestHash,
    );
    if (!earlier) return undefined;
    if (earlier.view.sealed)
      throw refused(spawnDenied('chain_sealed', 'That agent was made, and is now sealed.'));
    return {
      ...earlier.view,
      dct: await readTuple(tx.sql, earlier.record.originTupleId, 'DCT.delegation'),
    };
  }

  private write<Result>(
    caller: AgentCaller,
    work: (tx: Transaction, lineage: AgentLineage) => Result | Promise<Result>,
  ): Promise<Exclude<Result, Problem>> {
    const place = subjectOf(caller.lineage);
    const escalation = { when: lacksAuthority, to: agentLock(place) };
    const write = { locks: treeLock(place, 'shared'), escalation, author: caller, groupable: true } as const;
    return this.store.writeAgent(write, caller.id, work);
  }
}
