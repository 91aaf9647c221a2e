import { broughtBy, comparableHashes } from '#protocol/authority';
import type { EvidenceTuple, MarkedBy, RecordedFlow, Scope } from '#protocol/wire';
import type { ActionRecord } from '../../store/gate/action-record.ts';
import { addMarks } from '../../store/gate/marks.ts';
import type { MarkedData } from '../gate/hashes/marked-data.ts';
import type { Submission } from './submission.ts';

/** Keeps what the evidence says about where data came from and went, for swarm correlation. */
export function noteDataFlow(
  { tx, tuple, hashKey }: Submission<EvidenceTuple>,
  action: ActionRecord,
  scope: Scope,
): void {
  const { input_hashes, output_hashes, destination, outcome } = tuple.tuple_data;
  const saysNothing = !input_hashes && !output_hashes && !destination;
  if (saysNothing || outcome === 'not_executed' || tx.policy.swarm.response === 'off') return;
  tx.calls.flows.push({
    gated_at: action.createdAt,
    position: action.position,
    action_id: action.id,
    root_principal_id: action.rootPrincipalId,
    agent_id: action.agentId,
    scope,
    inputs: comparableHashes(hashKey, input_hashes),
    outputs: comparableHashes(hashKey, output_hashes),
    // Unlike the gate, this assumes nothing. A guess could seal the agents of a monitor that states no destination.
    external: destination === 'external',
  });
}

/**
 * What a call gave out may hold anything that went into it, so it carries the marks of the call's result, agent
 * and inputs. The evidence may name inputs that the gate was not told of.
 */
export function passMarksOn(
  { tx, lineage, tuple }: Submission<EvidenceTuple>,
  { marks, marked_by }: RecordedFlow,
  carried: MarkedBy,
  markedData: MarkedData,
): void {
  const { action_id, output_hashes = [], result_hash, outcome } = tuple.tuple_data;
  if (outcome === 'not_executed') return;
  addMarks(tx, lineage, carried);
  const outputs = result_hash === null ? output_hashes : [...output_hashes, result_hash];
  markedData.mark(tx, lineage, outputs, {
    ...carried,
    ...marked_by,
    ...broughtBy(action_id, marks),
  });
}
