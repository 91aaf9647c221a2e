import {
  broughtBy,
  effectiveTerms,
  personMetersIn,
  subjectOf,
  type Call,
  type Charge,
  type Standing,
} from '#protocol/authority';
import { citationsOf, digestOf, policiesHolding, rfc3339, secondsAfter } from '#protocol/wire';
import type {
  ActionDctTuple,
  ApprovalRecord,
  EvidenceTerms,
  GateResult,
  Meters,
  RecordedFlow,
  Refusal,
} from '#protocol/wire';
import type { ObservationRequest, ObservedResult, Salts, SystemDetails, SystemTuple } from '#protocol/wire';
import { asBound, chainIdOf, type AgentRecord } from '../../store/lineage/agent-record.ts';
import type { AgentLineage } from '../../store/lineage/lineages.ts';
import { aboutTask, recordStep } from '../lifecycle/task-tuples.ts';
import type { PrincipalCaller } from '../access/caller.ts';
import type { Sql } from '../../platform/database/database.ts';
import type { Transaction } from '../../store/commit/transaction.ts';
import type { Salted } from './hashes/salting.ts';
import { Problem } from '../../platform/http/problem.ts';
import { groundsOf } from '../lifecycle/refusals.ts';
import { expectTuple } from '../../store/ledger/tuple-kinds.ts';
import { tuplesById } from '../../store/ledger/tuple-reads.ts';
import { tallyRefusal } from '../lifecycle/refusal-tallies.ts';
import { addMarks } from '../../store/gate/marks.ts';
import { issueActionDct } from './dcts/action-dcts.ts';
import type { NewAction } from '../../store/commit/call-writes.ts';
import { tupleIdsOf, type ActionRecord } from '../../store/gate/action-record.ts';

export const ENFORCED = { mode: 'ENFORCE', barrier_phase: 'PRE_EXECUTION_GATE' } as const;

type Secrets = keyof Salts | 'hash_key';

/** The gate's 200 without its salts and hash key, which only the monitor gets. */
export type RecordedAnswer = Omit<GateResult, Secrets> | Omit<ObservedResult, Secrets>;

export interface Attempt extends Salted {
  id: string;
  monitor: PrincipalCaller;
  cost: Meters;
  externalId: string | null;
  flow: RecordedFlow;
  requestHash: string | null;
}

export interface Permit {
  standing: Standing;
  dct: ActionDctTuple | undefined;
  charges: readonly Charge[];
  approval: ApprovalRecord | null;
}

export interface Observed extends Omit<Permit, 'standing' | 'dct'> {
  wouldRefuse: Refusal | null;
}

type RecordedAttempt = Omit<Call, 'arguments' | 'atGate'> &
  RecordedFlow & { cost: Meters; external_id: string | null };

/** What the ledger keeps of an attempt: the salted hash of its arguments, never the arguments. */
export function statedIn({
  call,
  cost,
  externalId,
  flow,
}: Pick<Attempt, 'call' | 'cost' | 'externalId' | 'flow'>): RecordedAttempt {
  return {
    tool: call.tool,
    scope: call.scope,
    arguments_hash: call.arguments_hash,
    cost,
    external_id: externalId,
    ...flow,
  };
}

/** A call that runs gives its agent the marks of its inputs and of its result. */
export function takeMarks(tx: Transaction, lineage: AgentLineage, { id, call, flow }: Attempt): void {
  addMarks(tx, lineage, { ...broughtBy(id, flow.marks), ...call.atGate?.carried });
}

/** Spends the DCT, reserves the cost, adds the marks and records the permit. All commit together, or none does. */
export function recordPermit(
  tx: Transaction,
  lineage: AgentLineage,
  attempt: Attempt,
  permit: Permit,
): RecordedAnswer {
  const agent = subjectOf(lineage);
  const { id, monitor, call } = attempt;
  const dct = permit.dct
    ? { tuple: permit.dct, digest: digestOf(permit.dct) }
    : issueActionDct(tx, lineage, call, { audience: monitor.party.principal, standing: permit.standing });
  const { evidence_terms, evidence_due_at } = evidenceDue(tx, lineage);
  const gate = tx.ledger.system(
    'action.permitted',
    {
      ...statedIn(attempt),
      action_id: id,
      contract_hash: dct.tuple.tuple_data.contract_hash,
      dct_hash: dct.digest,
      evidence_terms,
      evidence_due_at,
      approval: permit.approval,
    },
    { ...aboutTask(agent), follows: dct.digest, enforcement: ENFORCED },
  );
  recordStep(tx, agent, 'gated', gate.digest);
  const { charges } = permit;
  storeAction(tx, agent, attempt, gate.tuple, {
    decision: 'PERMITTED',
    dct_id: dct.tuple.id,
    is_dct_presented: permit.dct !== undefined,
    cost: attempt.cost,
    person_meters: personMetersIn(charges),
  });
  tx.reservations.take(charges);
  takeMarks(tx, lineage, attempt);
  const cites = citationsOf(gate.tuple, gate.digest);
  return { id, decision: 'PERMITTED', tuple: gate.tuple, dct: dct.tuple, cites, evidence_due_at };
}

/** Reserves the cost of a call that runs without a permit. It spends no DCT and starts no task (GT §5, Invariant 5). */
export function recordObserved(
  tx: Transaction,
  lineage: AgentLineage,
  attempt: Attempt,
  { charges, approval, wouldRefuse }: Observed,
): RecordedAnswer {
  const agent = subjectOf(lineage);
  const due = evidenceDue(tx, lineage);
  const contract_hash = asBound(agent).task.contract.digest;
  const { tuple, digest } = tx.ledger.system(
    'action.observed',
    { ...observedIn(attempt, wouldRefuse), ...due, contract_hash, approval },
    { ...aboutTask(agent), enforcement: { mode: 'AUDIT_ONLY', barrier_phase: 'PRE_EXECUTION_GATE' } },
  );
  const { id, cost } = attempt;
  storeAction(tx, agent, attempt, tuple, {
    decision: 'OBSERVED',
    would_refuse: wouldRefuse,
    cost,
    person_meters: personMetersIn(charges),
  });
  tx.reservations.take(charges);
  takeMarks(tx, lineage, attempt);
  const would_hold = policiesHolding(attempt.flow);
  const { evidence_due_at } = due;
  const cites = citationsOf(tuple, digest);
  return { id, decision: 'OBSERVED', would_refuse: wouldRefuse, would_hold, tuple, cites, evidence_due_at };
}

/** Records a call that the gate has no say in. It reserves nothing, and takes no evidence. */
export function recordObservation(
  tx: Transaction,
  lineage: AgentLineage,
  attempt: Attempt,
  wouldRefuse: Refusal | null,
  barrier_phase: ObservationRequest['barrier_phase'],
): SystemTuple {
  const agent = subjectOf(lineage);
  const { tuple } = tx.ledger.system('action.observed', observedIn(attempt, wouldRefuse), {
    ...aboutTask(agent),
    enforcement: { mode: 'AUDIT_ONLY', barrier_phase },
  });
  storeAction(tx, agent, attempt, tuple, { decision: 'OBSERVED', would_refuse: wouldRefuse });
  return tuple;
}

export async function recordDenial(
  tx: Transaction,
  lineage: AgentLineage,
  attempt: Attempt,
  refusal: Refusal,
): Promise<Problem> {
  if (!(await tallyRefusal(tx, lineage, 'action.denied'))) return denialOf(undefined, refusal);
  const agent = subjectOf(lineage);
  const { id } = attempt;
  const notice = { type: 'action.denied', action_id: id, code: refusal.code } as const;
  const details = { ...statedIn(attempt), ...groundsOf(refusal), action_id: id };
  const { tuple } = tx.ledger.system('action.denied', details, {
    ...aboutTask(agent),
    enforcement: ENFORCED,
    notice,
  });
  storeAction(tx, agent, attempt, tuple, { decision: 'DENIED', refusal });
  return denialOf(id, refusal);
}

/** The answer that an attempt got the first time. */
export async function earlierAnswer(sql: Sql, action: ActionRecord): Promise<RecordedAnswer | Problem> {
  if (action.refusal) return denialOf(action.id, action.refusal);
  const tuples = await tuplesById(sql, tupleIdsOf(action));
  const tuple = expectTuple(tuples.get(action.gateTupleId), 'action.permitted', 'action.observed');
  const { evidence_due_at } = tuple.tuple_data.details;
  if (evidence_due_at === undefined) throw new Error(`The action ${action.id} did not pass the gate.`);
  const answer = { id: action.id, tuple, cites: citationsOf(tuple), evidence_due_at };
  return action.dctId === null
    ? {
        ...answer,
        decision: 'OBSERVED',
        would_refuse: action.wouldRefuse,
        would_hold: policiesHolding(tuple.tuple_data.details),
      }
    : { ...answer, decision: 'PERMITTED', dct: expectTuple(tuples.get(action.dctId), 'DCT.action') };
}

function observedIn(attempt: Attempt, wouldRefuse: Refusal | null): SystemDetails<'action.observed'> {
  return { ...statedIn(attempt), action_id: attempt.id, would_refuse: wouldRefuse && groundsOf(wouldRefuse) };
}

function evidenceDue(
  tx: Transaction,
  lineage: AgentLineage,
): { evidence_terms: EvidenceTerms; evidence_due_at: string } {
  const evidence_terms = effectiveTerms(lineage).evidence ?? {};
  const seconds = evidence_terms.within_seconds ?? tx.policy.evidence_seconds;
  return { evidence_terms, evidence_due_at: rfc3339(secondsAfter(tx.now, seconds)) };
}

/** Unless `decided` says so, the attempt has spent and reserved nothing. */
function storeAction(
  tx: Transaction,
  agent: AgentRecord,
  { id, monitor, call, requestHash, saltSeed, externalId }: Attempt,
  gate: SystemTuple,
  decided: Pick<NewAction, 'decision'> & Partial<NewAction>,
): void {
  tx.calls.actions.push({
    id,
    position: tx.position,
    created_at: new Date(tx.now),
    agent_id: agent.id,
    chain_id: chainIdOf(agent),
    root_principal_id: agent.rootPrincipalId,
    task_id: agent.task.id,
    monitor_id: monitor.id,
    gate_tuple_id: gate.id,
    salt_seed: saltSeed,
    dct_id: null,
    is_dct_presented: false,
    request_hash: requestHash,
    external_id: externalId,
    tool: call.tool,
    scope: call.scope,
    cost: null,
    person_meters: [],
    refusal: null,
    would_refuse: null,
    ...decided,
  });
}

function denialOf(action_id: string | undefined, refusal: Refusal): Problem {
  return new Problem(refusal.code === 'DCT_REPLAYED' ? 409 : 403, { ...refusal, action_id });
}
