import { settledCost, settlementsOf, shortfallsOf, tupleRejected } from '#protocol/authority';
import { citationsOf, citesAll, type EvidenceTuple, type Refusal } from '#protocol/wire';
import { wasLetThrough } from '../../store/gate/action-record.ts';
import { conflict } from '../../platform/http/problem.ts';
import { expectTuple } from '../../store/ledger/tuple-kinds.ts';
import { readTupleInGroup } from '../../store/tasks/submission-reads.ts';
import type { Submission } from './submission.ts';
import type { MarkedData } from '../gate/hashes/marked-data.ts';
import { noteDataFlow, passMarksOn } from './data-flows.ts';

/** Invariant 2. Evidence settles its action's cost once, even if the agent has ended since. */
export async function acceptEvidence(
  submission: Submission<EvidenceTuple>,
  markedData: MarkedData,
): Promise<Refusal | undefined> {
  const { tx, tuple, digest, signer, signerKey, action, lineage } = submission;
  const evidence = tuple.tuple_data;
  if (!action || !wasLetThrough(action) || action.agentId !== evidence.agent_id) {
    return tupleRejected(
      'unknown_action',
      'The gate permitted no such action of this agent. Cite the id of its answer.',
    );
  }
  if (action.monitorId !== signer.id) {
    return tupleRejected('wrong_monitor', 'Only the monitor that gated an action may report on it.');
  }
  const [gateRecord, carried] = await Promise.all([
    readTupleInGroup(tx.sql, action.gateTupleId),
    markedData.carriedInto(tx.sql, action.rootPrincipalId, evidence.input_hashes),
  ]);
  const gate = expectTuple(gateRecord, 'action.permitted', 'action.observed');
  const call = gate.tuple_data.details;
  if (!citesAll(tuple, citationsOf(gate))) {
    const detail = "Its task, intent, contract, DCT and previous_hash must be those in the gate's `cites`.";
    return tupleRejected('wrong_binding', detail);
  }
  if (action.evidence)
    throw conflict('already_settled', 'That action has its evidence, and it settles once.');

  const settled = settledCost(call.cost, evidence);
  const shortfalls = shortfallsOf(
    evidence,
    call.evidence_terms ?? {},
    (tx.now - action.createdAt.getTime()) / 1000,
  );
  passMarksOn(submission, call, carried, markedData);
  submission.record({ settled, shortfalls });
  tx.calls.evidence.push({ action, tupleId: tuple.id, digest, signerKey, shortfalls, settled });
  // A swarm is a misuse of authority, and an observed call was given none.
  if (action.decision === 'PERMITTED') noteDataFlow(submission, action, call.scope);
  tx.reservations.settle(settlementsOf(lineage, { ...action, cost: call.cost }, settled));
  return undefined;
}
