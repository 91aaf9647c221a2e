import { v7 as uuid } from 'uuid';
import {
  asksSiblingsQuestion,
  bothTerms,
  contractRequirements,
  coSponsorRequirements,
  inheritedTerms,
  pinnedTerms,
  proposeApproval,
  standingOf,
  subjectOf,
  termsToPin,
  thresholdsToKeep,
  withRaise,
  type Ruling,
  type Verdict,
} from '#protocol/authority';
import { canonicalJson, fits, isSameBrief, signedBrief } from '#protocol/wire';
import type { ApprovalRecord, Brief, Checks, ContractProposal, Refusal, TermSet } from '#protocol/wire';
import { chainIdOf, contractBrief } from '../../store/lineage/agent-record.ts';
import type { AgentLineage } from '../../store/lineage/lineages.ts';
import { aboutTask, recordContract, recordStep, type Revision } from './task-tuples.ts';
import { catchUpRecord } from './catch-up.ts';
import { requestApproval } from './approval-request.ts';
import { endHeldIntent, markBinding, startEvent } from './events.ts';
import type { Transaction } from '../../store/commit/transaction.ts';
import type { IntentRecord } from '../../store/lineage/intent-record.ts';
import { storeText } from '../../store/instructions/texts.ts';
import { groundsOf, recordIfTampered } from './refusals.ts';

type Declared = Pick<
  IntentRecord,
  'id' | 'purpose' | 'instructionHash' | 'scope' | 'terms' | 'dependsOn' | 'raise'
>;
export type Outcome = Pick<IntentRecord, 'status' | 'wasBound' | 'checks' | 'objection' | 'cascadeId'>;

export interface Declaration
  extends Brief, Partial<Pick<IntentRecord, 'id' | 'terms' | 'dependsOn' | 'requestHash' | 'raise'>> {
  /** The text, if it is not stored yet. */
  instruction?: string;
}

/** What the checks and the zone's rules said of a declaration. */
export interface Examination extends Ruling {
  /** It asks for a purpose or scope that its agent does not have. */
  widens: boolean;
  /** What check 2 asks of a person, if siblings could share the answer. */
  questionHash?: string;
}

/** What led to a verdict. An `approval` means that the approvers have agreed, so they are not asked again. */
export interface Grounds {
  basis: Revision['basis'];
  approval?: ApprovalRecord;
}

/** Stores a new declaration and carries out the verdict on it. It ends whichever intent was held. */
export function recordDeclaration(
  tx: Transaction,
  lineage: AgentLineage,
  {
    id = uuid(),
    purpose,
    instructionHash,
    instruction,
    terms = {},
    dependsOn = [],
    requestHash = null,
    raise = null,
  }: Declaration,
  { verdict, scope, matches, widens, questionHash }: Examination,
  basis: Revision['basis'] = verdict.checks.purpose_coherence.settled_by ? 'review' : 'declaration',
): IntentRecord {
  const agent = subjectOf(lineage);
  const declared = { id, purpose, instructionHash, scope, terms, dependsOn, raise };
  endHeldIntent(tx, agent);
  if (matches.length > 0)
    tx.ledger.system('rules.matched', { rules: matches }, { ...aboutTask(agent), intentId: id });
  const intent: IntentRecord = {
    ...declared,
    position: tx.position,
    agentId: agent.id,
    chainId: chainIdOf(agent),
    rootPrincipalId: agent.rootPrincipalId,
    taskId: agent.task.id,
    givenBy: null,
    review: null,
    questionHash: questionHash && asksSiblingsQuestion(lineage, verdict) ? questionHash : null,
    thresholds: thresholdsToKeep(verdict, lineage),
    rules: matches,
    widens,
    requestHash,
    createdAt: new Date(tx.now),
    ...settle(tx, lineage, declared, verdict, { basis }),
  };
  tx.intents.create(intent);
  storeText(tx, intent, instruction);
  return intent;
}

/** Changes the agent and writes the tuples. The caller stores the outcome in the intent's row. */
export function settle(
  tx: Transaction,
  lineage: AgentLineage,
  intent: Declared,
  verdict: Verdict,
  grounds: Grounds,
): Outcome {
  const { checks } = verdict;
  const outcome = { status: verdict.outcome, wasBound: false, checks, objection: null, cascadeId: null };
  if (verdict.outcome === 'denied') {
    deny(tx, lineage, intent, checks, verdict.refusal);
    return { ...outcome, objection: verdict.refusal };
  }
  if (verdict.outcome === 'pending') {
    hold(tx, lineage, intent, checks, verdict.code);
    return { ...outcome, objection: { code: verdict.code, detail: verdict.detail } };
  }
  const terms = bothTerms(inheritedTerms(withRaise(lineage, intent.raise)), intent.terms);
  const requirements = grounds.approval ? [] : contractRequirements(lineage, terms);
  if (intent.raise && !grounds.approval) requirements.push(...coSponsorRequirements(lineage));
  if (requirements.length === 0) {
    return { ...outcome, wasBound: true, cascadeId: bind(tx, lineage, intent, checks, grounds) };
  }
  const code = 'APPROVAL_REQUIRED';
  hold(tx, lineage, intent, checks, code);
  requestApproval(
    tx,
    lineage,
    proposeApproval(intent.id, proposalOf(lineage, intent, terms), requirements, lineage, tx.zone),
  );
  const detail = `The intent is held until its approvers answer: POST /v1/approvals/${intent.id}.`;
  return { ...outcome, status: 'pending', objection: { code, detail } };
}

/** Whether `settle` would hold a new declaration with these terms, for a reviewer or for approvers. */
export function wouldBeHeld(lineage: AgentLineage, terms: TermSet, { outcome }: Verdict): boolean {
  if (outcome !== 'bound') return outcome === 'pending';
  return contractRequirements(lineage, bothTerms(inheritedTerms(lineage), terms)).length > 0;
}

function deny(
  tx: Transaction,
  lineage: AgentLineage,
  { id, scope, ...brief }: Declared,
  checks: Checks,
  refusal: Refusal,
): void {
  const agent = subjectOf(lineage);
  if (agent.heldIntentId === id) {
    agent.heldIntentId = null;
    tx.agents.save(agent);
  }
  const notice = { type: 'intent.denied', intent_id: id, code: refusal.code } as const;
  const details = { ...signedBrief(brief), scope, checks, ...groundsOf(refusal) };
  tx.ledger.system('intent.denied', details, { ...aboutTask(agent), intentId: id, notice });
  recordIfTampered(tx, lineage, refusal);
}

function hold(
  tx: Transaction,
  lineage: AgentLineage,
  { id, scope, ...brief }: Declared,
  checks: Checks,
  code: string,
): void {
  const agent = subjectOf(lineage);
  agent.heldIntentId = id;
  tx.agents.save(agent);
  const notice = { type: 'intent.held', intent_id: id, code } as const;
  tx.ledger.system(
    'intent.held',
    { ...signedBrief(brief), scope, checks },
    { ...aboutTask(agent), intentId: id, notice },
  );
  if (standingOf(lineage).disputed) recordStep(tx, agent, 'petitioned');
}

/** If the new intent gives up some scope, this starts a cascade and returns its id. */
function bind(
  tx: Transaction,
  lineage: AgentLineage,
  intent: Declared,
  checks: Checks,
  grounds: Grounds,
): string | null {
  const agent = subjectOf(lineage);
  const { id, purpose, instructionHash, scope, terms, dependsOn } = intent;
  const { basis, approval = null } = grounds;
  const narrows = !fits(standingOf(lineage).approved, scope);
  const raised = withRaise(lineage, intent.raise);
  const declaredTerms = pinnedTerms(terms, termsToPin(raised, termsUnderQuorum(approval)));
  catchUpRecord(tx, lineage);
  const repeatedIntentId = changesNothing(lineage, { ...intent, terms: declaredTerms })
    ? agent.intentId
    : null;
  markBinding(tx, lineage);
  if (agent.intentId) tx.intents.change(agent.intentId, { status: 'superseded' });
  agent.intentId = id;
  agent.heldIntentId = null;
  agent.declaredScope = scope;
  agent.raisedBudget = subjectOf(raised).raisedBudget;
  agent.declaredTerms = declaredTerms;
  agent.approvedBy = approval?.votes.filter((vote) => vote.approve).map((vote) => vote.approver) ?? [];
  recordContract(tx, lineage, {
    intentId: id,
    basis,
    purpose,
    instructionHash,
    scope,
    dependsOn,
    approval,
    raise: intent.raise,
    repeatedIntentId,
    checks: basis === 'mandate' ? null : checks,
  });
  recordStep(tx, agent, 'bound');
  if (!narrows) return null;
  return startEvent(tx, agent, { kind: 'amend', scope, reason: 'The agent declared a narrower intent.' }).id;
}

/** Whether an agent in good standing declares just what its contract says already. */
function changesNothing(lineage: AgentLineage, intent: Declared): boolean {
  const { task, declaredTerms } = subjectOf(lineage);
  return (
    task.contract !== null &&
    standingOf(lineage).refusal === undefined &&
    isSameBrief(intent, contractBrief(task)) &&
    fits(intent.scope, task.contract.scope) &&
    fits(task.contract.scope, intent.scope) &&
    canonicalJson(intent.terms) === canonicalJson(declaredTerms)
  );
}

/** The terms that approvers signed for. They become the agent's own, so that no change above can lift them. */
function termsUnderQuorum(approval: ApprovalRecord | null): TermSet {
  const terms = approval && 'terms' in approval.proposal ? approval.proposal.terms : undefined;
  return terms?.approvals ? terms : {};
}

function proposalOf(
  lineage: AgentLineage,
  { id, scope, dependsOn, ...brief }: Declared,
  terms: TermSet,
): ContractProposal {
  const agent = subjectOf(lineage);
  return {
    chain_id: chainIdOf(agent),
    agent_id: agent.id,
    task_id: agent.task.id,
    intent_id: id,
    entry_hash: agent.entryHash,
    ...signedBrief(brief),
    terms: { ...terms, scope },
    depends_on: dependsOn,
  };
}
