import type { Approval, Finding, Intent } from '../api/types.ts';
import { count, nameOf, sentence } from '../ui/words.ts';
import { agentAndPersonOf, personOf } from './asker.tsx';
import { outcomeOfApproval, outcomeOfIntent, whyHeld, type Outcome } from './outcomes.ts';

/** Something that waits for a person, or did. */
export interface Case {
  kind: 'intents' | 'approvals' | 'findings';
  id: string;
  title: string;
  /** The agent and its person. */
  who?: string;
  /** Why it waits, or who decided it. */
  why: string;
  /** When it began to wait, or was decided. */
  time: string;
  outcome?: Outcome;
}

function intentCase(intent: Intent): Case {
  const { id, purpose, created_at } = intent;
  return {
    kind: 'intents',
    id,
    title: purpose,
    who: agentAndPersonOf(intent),
    why: whyHeld(intent),
    time: created_at,
  };
}

/** Siblings with the same text are one case, since one decision settles them all. */
export function intentCases(intents: Intent[]): Case[] {
  const groups = new Map<string, { first: Case; others: number }>();
  for (const intent of intents) {
    const question = intent.question ?? intent.id;
    const group = groups.get(question);
    if (group) group.others++;
    else groups.set(question, { first: intentCase(intent), others: 0 });
  }
  return [...groups.values()].map(({ first, others }) =>
    others > 0 ? { ...first, why: `${first.why}, with ${count(others, 'sibling')}` } : first,
  );
}

export function approvalCase(approval: Approval): Case {
  const { id, kind, proposal, created_at } = approval;
  const title = 'tool' in proposal ? `Call ${proposal.tool}` : proposal.purpose;
  const why = `A ${kind} needs approval`;
  return { kind: 'approvals', id, title, who: agentAndPersonOf(approval), why, time: created_at };
}

export function findingCase(finding: Finding): Case {
  const title = `${count(finding.members.length, 'agent')} of ${personOf(finding)} moved data out together`;
  return { kind: 'findings', id: finding.id, title, why: 'A possible swarm', time: finding.created_at };
}

export function decidedIntent(intent: Intent): Case {
  return { ...intentCase(intent), ...reviewedBy(intent.review), outcome: outcomeOfIntent(intent) };
}

export function decidedApproval(approval: Approval): Case {
  const { votes, created_at } = approval;
  const answers = votes.map(
    ({ approver, approve }) => `${nameOf(approver)} ${approve ? 'approved' : 'denied'}`,
  );
  return {
    ...approvalCase(approval),
    why: answers.join(', ') || 'Nobody answered',
    time: votes.at(-1)?.time ?? created_at,
    outcome: outcomeOfApproval(approval),
  };
}

export function decidedFinding(finding: Finding): Case {
  const outcome = { state: finding.status, label: sentence(finding.status) };
  return { ...findingCase(finding), ...reviewedBy(finding.review), outcome };
}

function reviewedBy(review: Finding['review']): Partial<Case> | null {
  const by = review?.reviewer ? nameOf(review.reviewer) : 'zone policy';
  return review && { why: `Decided by ${by}`, time: review.reviewed_at };
}
