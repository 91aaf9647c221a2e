// A follow-up that is held or denied is kept as a row of `intents`, so that the one review queue serves it.
// Only an accepted one gets a row of `follow_ups`, which is all that check 2 reads.
import {
  questionHashOf,
  subjectOf,
  thresholdsToKeep,
  type FinalVerdict,
  type Verdict,
} from '#protocol/authority';
import type { Party } from '#protocol/wire';
import type { Transaction } from '../../store/commit/transaction.ts';
import {
  insertFollowUp,
  readFollowUpHashes,
  type FollowUpRecord,
} from '../../store/instructions/follow-ups.ts';
import { readTexts, storeText } from '../../store/instructions/texts.ts';
import { readIntent } from '../../store/intents/intent-reads.ts';
import { chainIdOf } from '../../store/lineage/agent-record.ts';
import type { IntentRecord } from '../../store/lineage/intent-record.ts';
import type { AgentLineage } from '../../store/lineage/lineages.ts';
import type { Examination, Outcome } from './intent-outcomes.ts';
import { groundsOf, recordIfTampered } from './refusals.ts';
import { aboutTask } from './task-tuples.ts';

export type HeldFollowUp = IntentRecord & { givenBy: Party; instructionHash: string };

export function isFollowUp(intent: IntentRecord): intent is HeldFollowUp {
  return intent.givenBy !== null && intent.instructionHash !== null;
}

/** Stores a new follow-up and carries out the verdict on it. */
export async function recordFollowUp(
  tx: Transaction,
  lineage: AgentLineage,
  followUp: FollowUpRecord & { purpose: string; instruction: string },
  { verdict, scope, matches, widens }: Examination,
): Promise<Outcome> {
  const agent = subjectOf(lineage);
  const { instruction, length: _length, ...given } = followUp;
  const chainId = chainIdOf(agent);
  storeText(tx, { ...given, chainId }, instruction);
  if (matches.length > 0)
    tx.ledger.system('rules.matched', { rules: matches }, { ...aboutTask(agent), intentId: given.id });
  const outcome = await carryOut(tx, lineage, followUp, verdict);
  if (verdict.outcome === 'bound') return outcome;
  tx.intents.create({
    ...given,
    ...outcome,
    chainId,
    rootPrincipalId: agent.rootPrincipalId,
    taskId: agent.task.id,
    scope,
    terms: {},
    dependsOn: [],
    review: null,
    thresholds: thresholdsToKeep(verdict, lineage),
    rules: matches,
    widens,
    questionHash: null,
    raise: null,
  });
  return outcome;
}

/** Carries out a review's verdict. An approved follow-up takes its place in the agent's list as of now. */
export async function settleFollowUp(
  tx: Transaction,
  lineage: AgentLineage,
  held: HeldFollowUp,
  verdict: FinalVerdict,
): Promise<Outcome> {
  const length = (await readTexts(tx.sql, [held])).get(held.instructionHash)?.length ?? 0;
  return carryOut(tx, lineage, { ...held, length, position: tx.position }, verdict);
}

async function carryOut(
  tx: Transaction,
  lineage: AgentLineage,
  followUp: FollowUpRecord,
  verdict: Verdict,
): Promise<Outcome> {
  const { id, instructionHash, givenBy } = followUp;
  const { checks } = verdict;
  const details = { instruction_id: id, instruction_hash: instructionHash, given_by: givenBy, checks };
  const filed = aboutTask(subjectOf(lineage));
  const outcome = { status: verdict.outcome, wasBound: false, checks, cascadeId: null };
  if (verdict.outcome === 'bound') {
    await changeHeldQuestion(tx, lineage, instructionHash);
    insertFollowUp(tx, followUp);
    tx.ledger.system('instruction.added', details, {
      ...filed,
      notice: { type: 'instruction.added', instruction_id: id },
    });
    return { ...outcome, objection: null };
  }
  const queued = { intent_id: id, instruction_id: id };
  if (verdict.outcome === 'pending') {
    const { code, detail } = verdict;
    const notice = { type: 'intent.held', ...queued, code } as const;
    tx.ledger.system('instruction.held', details, { ...filed, intentId: id, notice });
    return { ...outcome, objection: { code, detail } };
  }
  const { refusal } = verdict;
  const notice = { type: 'intent.denied', ...queued, code: refusal.code } as const;
  tx.ledger.system(
    'instruction.denied',
    { ...details, ...groundsOf(refusal) },
    { ...filed, intentId: id, notice },
  );
  recordIfTampered(tx, lineage, refusal);
  return { ...outcome, objection: refusal };
}

/** A person reads the agent's held intent in the light of the new follow-up, so it is no longer its siblings' question. */
async function changeHeldQuestion(tx: Transaction, lineage: AgentLineage, added: string): Promise<void> {
  const { id, heldIntentId } = subjectOf(lineage);
  if (heldIntentId === null) return;
  const [held, earlier] = await Promise.all([
    readIntent(tx.sql, heldIntentId),
    readFollowUpHashes(tx.sql, id),
  ]);
  if (held?.questionHash)
    tx.intents.change(held.id, { questionHash: questionHashOf(lineage, held, [added, ...earlier]) });
}
