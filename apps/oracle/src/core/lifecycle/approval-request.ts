import { approversByNamer, subjectOf } from '#protocol/authority';
import type { ApprovalRecord, CallQuorum } from '#protocol/wire';
import { insertApproval } from '../../store/approvals/approval-record.ts';
import { offerApproval } from '../../store/approvals/queue-places.ts';
import type { AgentLineage } from '../../store/lineage/lineages.ts';
import { aboutTask } from './task-tuples.ts';
import type { Transaction } from '../../store/commit/transaction.ts';

/** Puts a proposal before its approvers. A call's arguments are shown to them, and stay out of the ledger. */
export function requestApproval(
  tx: Transaction,
  lineage: AgentLineage,
  record: ApprovalRecord,
  call?: { arguments: unknown; heldBy: CallQuorum[] },
): void {
  const agent = subjectOf(lineage);
  const { approval_id } = record.statement;
  const intent_id = record.proposal.intent_id;
  const named = approversByNamer(lineage, record.requirements);
  insertApproval(tx, {
    agentId: agent.id,
    rootPrincipalId: agent.rootPrincipalId,
    approvers: named.person,
    unlisted: [...named.root, ...named.agent],
    record,
    arguments: JSON.stringify(call?.arguments) ?? null,
    heldBy: call?.heldBy ?? null,
  });
  if (named.root.length > 0) offerApproval(tx, approval_id, agent.rootPrincipalId, named.root);
  const notice = { type: 'approval.requested', approval_id, intent_id } as const;
  tx.ledger.system('approval.requested', record, { ...aboutTask(agent), intentId: intent_id, notice });
}
