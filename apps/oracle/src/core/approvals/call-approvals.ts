import { v7 as uuid } from 'uuid';
import {
  approvalStatusOf,
  ifMarked,
  marksAt,
  proposeApproval,
  quorumsHolding,
  subjectOf,
  tally,
  type Call,
} from '#protocol/authority';
import { canonicalJson, digestOf } from '#protocol/wire';
import type { ApprovalRecord, CallProposal, Meters, Refusal, Requirement } from '#protocol/wire';
import { chainIdOf, asBound } from '../../store/lineage/agent-record.ts';
import type { AgentLineage } from '../../store/lineage/lineages.ts';
import type { Transaction } from '../../store/commit/transaction.ts';
import {
  addMonitor,
  countPendingCalls,
  readLatestApproval,
  saveApproval,
  type ApprovalRow,
} from '../../store/approvals/approval-record.ts';
import { requestApproval } from '../lifecycle/approval-request.ts';
import { validVotes } from './valid-votes.ts';

interface AskedCall {
  call: Call;
  cost: Meters;
  monitor: { id: string };
}

const MAX_PENDING_CALLS = 100;

const TOO_MANY: Refusal = {
  code: 'TOO_MANY_APPROVALS',
  term: 'call_approvals',
  detail: `${MAX_PENDING_CALLS} calls of this agent already await approval. Ask again once some are decided.`,
};

/**
 * Uses up the approval of exactly this call, or asks for one. The agent then only has to make the same call
 * again, which any client can do. Needs the agent's lock.
 */
export async function spendCallApproval(
  tx: Transaction,
  lineage: AgentLineage,
  asked: AskedCall,
  requirements: Requirement[],
): Promise<ApprovalRecord | Refusal> {
  const answer = await spendOrRequest(tx, lineage, asked, requirements);
  if (!('code' in answer) || !answer.approval_id) return answer;
  addMonitor(tx, answer.approval_id, asked.monitor.id);
  return { ...answer, ...ifMarked(marksAt(lineage, asked.call)) };
}

async function spendOrRequest(
  tx: Transaction,
  lineage: AgentLineage,
  { call, cost }: AskedCall,
  requirements: Requirement[],
): Promise<ApprovalRecord | Refusal> {
  const proposal = proposalOf(lineage, call, cost);
  const earlier = await liveApproval(tx, lineage, proposal, requirements);
  if (earlier?.status === 'rejected') {
    return {
      code: 'APPROVAL_REJECTED',
      approval_id: earlier.id,
      detail: 'The approvers turned this call down.',
    };
  }
  if (earlier?.status === 'pending') return approvalRequired(earlier.id);
  if (earlier) {
    const votes = await validVotes(tx.sql, earlier.record.votes);
    const isApproved = tally(requirements, votes) === 'approved';
    saveApproval(tx, { ...earlier, status: isApproved ? 'used' : 'ended' });
    if (isApproved) return { ...earlier.record, votes };
  }
  // Lapsed approvals count until they are swept, so an agent cannot make room by amending its intent.
  if ((await countPendingCalls(tx.sql, proposal.agent_id)) >= MAX_PENDING_CALLS) return TOO_MANY;
  const id = uuid();
  const record = proposeApproval(id, proposal, requirements, lineage, tx.zone);
  requestApproval(tx, lineage, record, { arguments: call.arguments, heldBy: quorumsHolding(lineage, call) });
  return approvalRequired(id);
}

async function liveApproval(
  tx: Transaction,
  lineage: AgentLineage,
  proposal: CallProposal,
  requirements: Requirement[],
): Promise<ApprovalRow | undefined> {
  const latest = await readLatestApproval(tx.sql, proposal.agent_id, digestOf(proposal));
  if (!latest || latest.status === 'used' || latest.status === 'ended') return undefined;
  // A rejection lasts as long as an approval would have, so that an agent cannot keep asking.
  const isCurrent = approvalStatusOf('pending', latest.record, lineage) === 'pending';
  return isCurrent && canonicalJson(latest.record.requirements) === canonicalJson(requirements)
    ? latest
    : undefined;
}

/** The approvers sign the marks too, so an approval given before a mark arrived does not serve after it. */
function proposalOf(lineage: AgentLineage, call: Call, cost: Meters): CallProposal {
  const { tool, scope, arguments_hash, atGate } = call;
  const agent = subjectOf(lineage);
  const { intentId, task } = asBound(agent);
  const revision = task.contract.repeats ?? { intentId, digest: task.contract.digest };
  return {
    chain_id: chainIdOf(agent),
    agent_id: agent.id,
    task_id: agent.task.id,
    intent_id: revision.intentId,
    contract_hash: revision.digest,
    tool,
    scope,
    arguments_hash,
    cost,
    ...(atGate?.destination === 'internal' && { destination: 'internal' }),
    ...ifMarked(marksAt(lineage, call)),
  };
}

function approvalRequired(approval_id: string): Refusal {
  const detail = `This call needs approval (POST /v1/approvals/${approval_id}). Once it has that, make the same call again.`;
  return { code: 'APPROVAL_REQUIRED', term: 'call_approvals', approval_id, detail };
}
