import { Injectable } from '@nestjs/common';
import { v7 as uuid } from 'uuid';
import {
  alwaysFits,
  broughtBy,
  callRequirements,
  FORGED_PROOF,
  gateRefusal,
  ifMarked,
  lackOfAuthority,
  marksAt,
  observedCallRefusal,
  observedCharges,
  refusalToRepeat,
  standingOf,
  subjectOf,
  tooManyMarks,
  unmeteredBy,
  withOnlyAdminTerms,
  type GateFacts,
  type Standing,
} from '#protocol/authority';
import { policiesHolding } from '#protocol/wire';
import type {
  ActionDctTuple,
  GateAnswer,
  GateRequest,
  ObservationRequest,
  ObservationResult,
  Refusal,
  Requirement,
} from '#protocol/wire';
import type { AgentLineage } from '../../store/lineage/lineages.ts';
import { Places } from '../../store/lineage/places.ts';
import { catchUpRecord, contractLags } from '../lifecycle/catch-up.ts';
import { withApprovalUrl } from '../approvals/approval-url.ts';
import { spendCallApproval } from '../approvals/call-approvals.ts';
import type { PrincipalCaller } from '../access/caller.ts';
import { agentLock, treeLock } from '../../store/sql/locks.ts';
import { Store } from '../../store/commit/store.ts';
import type { Transaction } from '../../store/commit/transaction.ts';
import { HashSecret } from './hashes/hash-secret.ts';
import { MarkedData } from './hashes/marked-data.ts';
import { keepSeed, retireSeed, Salting } from './hashes/salting.ts';
import type { Sql } from '../../platform/database/database.ts';
import { Problem, refused } from '../../platform/http/problem.ts';
import { assertSameRequest, requestHashOf } from '../../platform/http/retries.ts';
import { groundsOf } from '../lifecycle/refusals.ts';
import { Keyring } from '../../store/zone/keyring.ts';
import { Zone } from '../../store/zone/zone.ts';
import { Vault } from '../../platform/crypto/vault.ts';
import { principalPlace } from '../principals/principal-writes.ts';
import { ProofsService } from '../delegation/proofs.service.ts';
import { tallyRefusal, lacksAuthority } from '../lifecycle/refusal-tallies.ts';
import { CallFacts, statedBy, type Ahead, type Arrival, type Stated } from './call-facts.ts';
import { authenticDct } from './dcts/action-dcts.ts';
import { readAction, type ActionRecord } from '../../store/gate/action-record.ts';
import {
  earlierAnswer,
  ENFORCED,
  recordDenial,
  recordObservation,
  recordObserved,
  recordPermit,
  statedIn,
  takeMarks,
  type Attempt,
  type RecordedAnswer,
} from './gate-records.ts';
import { addMarks } from '../../store/gate/marks.ts';
import { readPresented } from './monitor-tokens/presented.ts';

/** A request to the gate. */
interface Asked extends Arrival {
  id: string;
  /** Null if the monitor chose no id, so that it cannot repeat the request. */
  requestHash: string | null;
  dct: ActionDctTuple | null | undefined;
  isObserved: boolean;
  wantsHashKey: boolean;
}

/** What chooses a call's locks, and is used again to decide on it. */
interface Footing extends Ahead {
  earlier: ActionRecord | undefined;
  standing: Standing;
  /** Who must approve this call. */
  requirements: Requirement[];
  isContractBehind: boolean;
  /** Most calls leave the agent's row alone, and so need not wait for each other. */
  changesAgent: boolean;
}

type Found = [Ahead, earlier: ActionRecord | undefined];

const WOULD_ASK: Refusal = {
  code: 'APPROVAL_REQUIRED',
  term: 'call_approvals',
  detail: 'The gate lets this call pass only with an approval of its own.',
};

/** GT §5, Invariant 5: the effect may happen only once this has committed a permit. */
@Injectable()
export class GateService {
  private readonly facts: CallFacts;

  constructor(
    private readonly store: Store,
    private readonly proofs: ProofsService,
    private readonly keyring: Keyring,
    private readonly salting: Salting,
    private readonly secret: HashSecret,
    private readonly vault: Vault,
    private readonly zone: Zone,
    places: Places,
    markedData: MarkedData,
  ) {
    this.facts = new CallFacts(places, markedData);
  }

  async pass(monitor: PrincipalCaller, request: GateRequest): Promise<GateAnswer> {
    const read = await readPresented(this.proofs, this.vault, monitor, request);
    if ('refusal' in read) return this.refuseUnknown(statedBy(monitor, request), read.refusal);
    const asked = this.askedIn(request, await this.facts.arrival(monitor, request, read.presented));
    return this.store.writeAgent<GateAnswer | Problem, Found, Footing>(
      {
        locks: treeLock(asked.place, 'shared'),
        escalation: { when: (_, { changesAgent }) => changesAgent, to: agentLock(asked.place) },
        author: monitor,
        groupable: true,
        readAhead: (sql) => Promise.all([this.facts.readAhead(sql, asked), earlierAttempt(sql, asked)]),
        assess: (lineage, found) => footingOf(lineage, found, asked.isObserved),
      },
      read.presented.sub,
      (tx, lineage, footing) => this.decide(tx, lineage, asked, footing),
    );
  }

  /** Says what the gate would have said. It spends nothing, starts no task, and no evidence can cite it. */
  async observe(monitor: PrincipalCaller, request: ObservationRequest): Promise<ObservationResult> {
    const claims = await this.proofs.claimsOf(request.proof);
    if (!claims) throw refused(FORGED_PROOF);
    const arrival = await this.facts.arrival(monitor, request, claims);
    const write = {
      locks: treeLock(arrival.place, 'shared'),
      escalation: { when: lacksAuthority, to: agentLock(arrival.place) },
      author: monitor,
      readAhead: (sql: Sql) => this.facts.readAhead(sql, arrival),
    };
    return this.store.writeAgent(write, claims.sub, async (tx, lineage, { call, meters }) => {
      const salted = this.salting.fresh(call);
      const known = { call: salted.call, meters, standing: standingOf(lineage) };
      const { facts, flow } = await this.facts.gather(tx, lineage, arrival, known);
      const observed = { ...arrival, ...salted, flow, id: uuid(), requestHash: null };
      const refusal = wouldRefuse(lineage, facts, 0);
      // This refuses the monitor and not the call, so nothing is recorded in the agent's tree.
      if (refusal?.code === 'NOT_INDEPENDENT') throw refused(refusal);
      // A proof that was meant for another monitor gives this one no say in the agent's marks.
      const hasSay = claims.aud === monitor.party.principal;
      const overflow = hasSay ? tooManyMarks(lineage, facts.gains) : undefined;
      // The call has run, or will. So the marks that can be kept are, and its record is what they point to.
      if (overflow) addMarks(tx, lineage, broughtBy(observed.id, facts.gains.filter(alwaysFits)));
      else if (hasSay) takeMarks(tx, lineage, observed);
      const isRecorded = await tallyRefusal(tx, lineage, 'action.observed');
      const tuple = isRecorded
        ? recordObservation(tx, lineage, observed, refusal, request.barrier_phase)
        : null;
      if (overflow) return refused(overflow);
      const arguments_salt = this.secret.argumentsSalt(observed.saltSeed);
      return {
        decision: 'RECORDED',
        would_refuse: refusal,
        would_hold: policiesHolding(flow),
        tuple,
        arguments_salt,
      } as const;
    });
  }

  private askedIn(request: GateRequest, arrival: Arrival): Asked {
    // A retry may bring a fresh proof or token, so the request's hash covers the agent's id in their place.
    const repeated = {
      ...request,
      proof: arrival.presented.sub,
      monitor_token: undefined,
      with_hash_key: undefined,
      arguments_salt: undefined,
      observe: request.observe || undefined,
    };
    return {
      ...arrival,
      id: request.id ?? uuid(),
      requestHash: requestHashOf(arrival.monitor, repeated),
      dct: request.dct && (authenticDct(this.keyring, request.dct) ?? null),
      isObserved: request.observe ?? false,
      wantsHashKey: request.with_hash_key ?? false,
    };
  }

  private async decide(
    tx: Transaction,
    lineage: AgentLineage,
    asked: Asked,
    { call, meters, earlier, standing, requirements, isContractBehind }: Footing,
  ): Promise<GateAnswer | Problem> {
    if (earlier) return this.repeat(tx, lineage, asked, earlier);
    const { dct, isObserved } = asked;
    const unsalted = {
      agentId: asked.presented.sub,
      stated: call,
      needsApproval: requirements.length > 0,
    };
    const pinned = dct ? await this.salting.pinnedBy(tx.sql, dct, unsalted) : undefined;
    // An observed call spends no DCT, so it shares no salt with one.
    const salted = pinned && !isObserved ? pinned : await this.salting.atGate(tx.sql, unsalted);
    const known = { call: (pinned ?? salted).call, meters, standing, dct, isContractBehind };
    const { facts, flow } = await this.facts.gather(tx, lineage, asked, known);
    const attempt = { ...asked, ...salted, flow, requestHash: this.secret.requestTag(asked.requestHash) };

    const refusal = isObserved ? observedCallRefusal(lineage, facts) : gateRefusal(lineage, facts);
    if (!refusal) {
      const answer = await letThrough(tx, lineage, attempt, { facts, requirements, isObserved });
      return this.completed(answer, lineage, asked, attempt);
    }
    // Another try of this request may have spent the DCT or the budget since the action was looked for.
    const rival = await earlierAttempt(tx.sql, asked);
    if (rival) return this.repeat(tx, lineage, asked, rival);
    // A fresh salt: with that of a DCT or an approval, the hash would tell a monitor whether it had guessed the call.
    return recordDenial(tx, lineage, { ...attempt, ...this.salting.fresh(call) }, refusal);
  }

  private async repeat(
    tx: Transaction,
    lineage: AgentLineage,
    asked: Asked,
    earlier: ActionRecord,
  ): Promise<GateAnswer | Problem> {
    assertSameRequest(earlier.requestHash, this.secret.requestTag(asked.requestHash, earlier.requestHash));
    const sealed = refusalToRepeat(asked.monitor, lineage);
    if (sealed) return refused(sealed, { action_id: earlier.id });
    return this.completed(await earlierAnswer(tx.sql, earlier), lineage, asked, earlier);
  }

  /** Adds what only the monitor is told. */
  private completed(
    answer: RecordedAnswer | Problem,
    lineage: AgentLineage,
    { cost, wantsHashKey, place }: Asked,
    action: Pick<ActionRecord, 'id' | 'saltSeed'>,
  ): GateAnswer | Problem {
    if (answer instanceof Problem) return withApprovalUrl(this.zone, answer);
    const unmetered = unmeteredBy(lineage, cost);
    return {
      ...answer,
      ...(unmetered.length > 0 && { unmetered }),
      ...this.secret.saltsOf(action),
      ...(wantsHashKey && { hash_key: this.vault.hashKey(place.rootPrincipalId) }),
    };
  }

  /** The proof or token names no known agent, so the refusal is recorded under the monitor. */
  private refuseUnknown(stated: Stated, refusal: Refusal): Promise<never> {
    return this.store.write({ locks: [], author: stated.monitor }, (tx) => {
      const { call } = this.salting.fresh(stated.call);
      const details = { ...statedIn({ ...stated, call }), ...groundsOf(refusal), action_id: null };
      tx.ledger.system('action.denied', details, {
        about: principalPlace(stated.monitor),
        enforcement: ENFORCED,
      });
      return refused(refusal);
    });
  }
}

async function earlierAttempt(sql: Sql, { id, requestHash }: Asked): Promise<ActionRecord | undefined> {
  return requestHash === null ? undefined : readAction(sql, id);
}

/** For a call that nothing but a missing approval can stop. */
async function letThrough(
  tx: Transaction,
  lineage: AgentLineage,
  attempt: Attempt,
  { facts, requirements, isObserved }: { facts: GateFacts; requirements: Requirement[]; isObserved: boolean },
): Promise<RecordedAnswer | Problem> {
  catchUpRecord(tx, lineage, facts.standing);
  const { id: agentId } = subjectOf(lineage);
  const approval =
    requirements.length > 0 ? await spendCallApproval(tx, lineage, attempt, requirements) : null;
  if (approval && 'code' in approval) {
    if (approval.approval_id) keepSeed(tx, agentId, attempt);
    return recordDenial(tx, lineage, attempt, approval);
  }
  if (approval) retireSeed(tx, agentId, attempt);
  if (!isObserved)
    return recordPermit(tx, lineage, attempt, {
      standing: facts.standing,
      dct: facts.dct ?? undefined,
      charges: facts.charges,
      approval,
    });
  return recordObserved(tx, lineage, attempt, {
    charges: observedCharges(facts.charges),
    approval,
    wouldRefuse: wouldRefuse(lineage, facts, requirements.length),
  });
}

/** What the gate would say of a call that has met this many of the quorums that it needs. */
function wouldRefuse(lineage: AgentLineage, facts: GateFacts, quorumsMet: number): Refusal | null {
  return (
    gateRefusal(lineage, facts) ??
    (callRequirements(lineage, facts.call).length > quorumsMet
      ? { ...WOULD_ASK, ...ifMarked(marksAt(lineage, facts.call)) }
      : null)
  );
}

/** An observed call needs no approval but an admin's, and starts no task. */
function footingOf(lineage: AgentLineage, [{ call, meters }, earlier]: Found, isObserved: boolean): Footing {
  const standing = standingOf(lineage);
  const requirements = callRequirements(isObserved ? withOnlyAdminTerms(lineage) : lineage, call);
  const isContractBehind = contractLags(lineage, standing);
  const startsTask = !isObserved && subjectOf(lineage).task.state !== 'RUNNING';
  const isTallied = lackOfAuthority(standing) !== undefined;
  const changesAgent = startsTask || isContractBehind || requirements.length > 0 || isTallied;
  return { call, meters, earlier, standing, requirements, isContractBehind, changesAgent };
}
