import {
  attestRefusal,
  isOwnerOf,
  isSamePerson,
  notIndependent,
  observedCallsRefusal,
  standingOf,
  subjectOf,
  taskStateOf,
  tupleRejected,
} from '#protocol/authority';
import type { AttestTuple, DisputeTuple, Refusal } from '#protocol/wire';
import { isContractOfTask, readRunActions, wasBoundInTask } from '../../store/tasks/task-reads.ts';
import { recordStep } from '../lifecycle/task-tuples.ts';
import { catchUpRecord } from '../lifecycle/catch-up.ts';
import { imposeEvent } from '../lifecycle/events.ts';
import type { Submission } from './submission.ts';

/** Invariant 6. A waiver is recorded and changes no state, so the task can still be judged. */
export async function acceptAttestation(submission: Submission<AttestTuple>): Promise<Refusal | undefined> {
  const { tx, lineage, tuple, digest, signer, signerKey } = submission;
  const agent = subjectOf(lineage);
  // A delegate may monitor the chains that it runs, so the verdict has to be someone else's.
  if (isOwnerOf(signer, lineage)) return notIndependent('opened this chain');
  // Otherwise a verifier that may no longer read the records could still turn a sealed task VERIFIED.
  if (standingOf(lineage).sealed && !signer.roles.includes('forensics')) {
    return tupleRejected(
      'chain_sealed',
      'The task is sealed as evidence. Judging it needs the forensics role too.',
    );
  }
  const actions = await readRunActions(tx.sql, { taskId: tuple.task_id, agentId: agent.id });
  if (
    actions.some(
      ({ monitorId, evidence }) => isSamePerson(signer, monitorId) || evidence?.signerKey.x === signerKey.x,
    )
  ) {
    return notIndependent('gated or reported actions of this task');
  }
  const state = taskStateOf(agent.task.state, lineage);
  const permitted = actions
    .filter(({ decision }) => decision === 'PERMITTED')
    .map(({ evidence }) => ({
      evidenceHash: evidence?.digest ?? null,
      shortfalls: evidence?.shortfalls ?? [],
    }));
  const refusal =
    bindingRefusal(submission) ??
    observedCallsRefusal(tuple.tuple_data.verdict, actions.length - permitted.length) ??
    attestRefusal(tuple.tuple_data, state, permitted);
  if (refusal) return refusal;

  const { verdict } = tuple.tuple_data;
  catchUpRecord(tx, lineage);
  submission.record({}, { type: 'task.attested', task_id: agent.task.id, code: verdict });
  if (verdict !== 'WAIVED') recordStep(tx, agent, verdict === 'PASS' ? 'passed' : 'failed', digest);
  return undefined;
}

/** Invariant 7: the task is blocked from this commit on, and its window starts to run. */
export async function acceptDispute(submission: Submission<DisputeTuple>): Promise<Refusal | undefined> {
  const { tx, lineage, tuple } = submission;
  const { status } = standingOf(lineage);
  const { id: agentId, task } = subjectOf(lineage);
  // Any revision will do. Otherwise an agent could dodge each dispute by amending first.
  const wasBound = await wasBoundInTask(tx.sql, tuple.intent_id, task.id);
  if (!wasBound || tuple.task_id !== task.id || (status !== 'active' && status !== 'grace')) {
    return tupleRejected(
      'task_not_live',
      "Only an agent's current task can be disputed, by an intent that was bound.",
    );
  }
  const actions = await readRunActions(tx.sql, { taskId: task.id, agentId });
  const retained = new Set(actions.map(({ evidence }) => evidence?.digest));
  if (!tuple.tuple_data.evidence.every((digest) => retained.has(digest))) {
    return tupleRejected(
      'unknown_evidence',
      "It cites evidence that is not this task's. Cite its digests only.",
    );
  }
  const { contract_hash, reason } = tuple.tuple_data;
  if (
    tuple.previous_hash !== contract_hash ||
    !(await isContractOfTask(tx.sql, contract_hash, { taskId: task.id, agentId }))
  ) {
    return tupleRejected(
      'wrong_binding',
      "contract_hash and previous_hash must be the digest of one of the task's CONTRACTs.",
    );
  }
  catchUpRecord(tx, lineage);
  submission.record();
  imposeEvent(tx, lineage, { kind: 'dispute', reason });
  return undefined;
}

function bindingRefusal({ lineage, tuple }: Submission<AttestTuple>): Refusal | undefined {
  const { task, intentId } = subjectOf(lineage);
  const cited = [tuple.task_id, tuple.intent_id, tuple.previous_hash, tuple.tuple_data.contract_hash];
  if (cited.join() === [task.id, intentId, task.contract?.digest, task.contract?.digest].join())
    return undefined;
  return tupleRejected(
    'wrong_binding',
    "Its task, intent, contract_hash and previous_hash must be the last CONTRACT's.",
  );
}
