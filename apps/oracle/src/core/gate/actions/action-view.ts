import { settledCost, subjectOf, type Lineage } from '#protocol/authority';
import {
  agentNameOf,
  isTupleOf,
  policiesHolding,
  type Action,
  type Tuple,
  type TupleOf,
} from '#protocol/wire';
import { wasLetThrough, type ActionRecord } from '../../../store/gate/action-record.ts';
import { expectTuple } from '../../../store/ledger/tuple-kinds.ts';
import type { TuplesById } from '../../../store/ledger/tuple-reads.ts';

/** The tuple in which the gate recorded its decision on an action. */
type GateRecord = TupleOf<'action.permitted' | 'action.denied' | 'action.observed'>;

export function expectGateRecord(tuple: Tuple | null | undefined): GateRecord {
  return expectTuple(tuple, 'action.permitted', 'action.denied', 'action.observed');
}

/** The call and its outcome are read from the signed tuples, not from the row's copies. */
export function actionView(action: ActionRecord, tuples: TuplesById, lineage: Lineage): Action {
  const { dctId } = action;
  const gate = expectGateRecord(tuples.get(action.gateTupleId));
  const evidence = action.evidence && expectTuple(tuples.get(action.evidence.tupleId), 'EVIDENCE');
  const { details } = gate.tuple_data;
  const { tool, scope, arguments_hash, cost, marks = [], destination = 'external', marked_by = {} } = details;
  return {
    id: action.id,
    decision: action.decision,
    mode: gate.tuple_data.mode === 'ENFORCE' ? 'ENFORCED' : 'AUDIT_ONLY',
    outcome: evidence?.tuple_data.outcome ?? outcomeWithoutEvidence(gate, lineage.now),
    code: action.refusal?.code,
    would_refuse: action.wouldRefuse,
    would_hold: policiesHolding(details),
    root_principal: lineage.principal.uri,
    agent_id: action.agentId,
    agent_name: agentNameOf(subjectOf(lineage)),
    chain_id: action.chainId,
    task_id: action.taskId,
    monitor: monitorOf(gate),
    tool,
    scope,
    arguments_hash,
    external_id: action.externalId,
    marks,
    destination,
    marked_by,
    cost,
    reserved: wasLetThrough(action) ? cost : {},
    spent: evidence && settledCost(cost, evidence.tuple_data),
    shortfalls: action.evidence?.shortfalls ?? [],
    created_at: action.createdAt.toISOString(),
    dct: dctId === null ? null : expectTuple(tuples.get(dctId), 'DCT.action'),
    gate,
    evidence,
    evidence_key: action.evidence?.signerKey ?? null,
  };
}

function outcomeWithoutEvidence(gate: GateRecord, now: number): Action['outcome'] {
  if (isTupleOf(gate, 'action.denied')) return 'denied';
  const { evidence_due_at } = gate.tuple_data.details;
  return evidence_due_at !== undefined && now < Date.parse(evidence_due_at) ? 'pending' : 'unknown';
}

function monitorOf({ id, tuple_data: { actor } }: GateRecord): string {
  if (!actor) throw new Error(`The gate record ${id} names no monitor.`);
  return actor.principal;
}
