import { approvalStatusOf, effectiveTerms, marksOf, standingOf, subjectOf } from '#protocol/authority';
import { agentNameOf, type Approval } from '#protocol/wire';
import type { Sql } from '../../platform/database/database.ts';
import type { ApprovalRow } from '../../store/approvals/approval-record.ts';
import { readLabels } from '../../store/approvals/voters.ts';
import { readTexts } from '../../store/instructions/texts.ts';
import { readIntents } from '../../store/intents/intent-reads.ts';
import type { AgentLineage } from '../../store/lineage/lineages.ts';
import type { Zone } from '../../store/zone/zone.ts';
import type { Caller } from '../access/caller.ts';
import { approvalUrl } from './approval-url.ts';

export function approvalView(zone: Zone, row: ApprovalRow, lineage: AgentLineage): Approval {
  const { id, record } = row;
  const agent = subjectOf(lineage);
  const status = approvalStatusOf(row.status, record, lineage);
  return {
    id,
    kind: record.statement.purpose === 'permit_call' ? 'call' : 'contract',
    status,
    agent_id: row.agentId,
    chain_id: record.proposal.chain_id,
    url: approvalUrl(zone, id),
    agent_name: agentNameOf(agent),
    agent_principal: agent.principal,
    root_principal: lineage.principal.uri,
    ...record,
    ...(row.unlisted.length > 0 && { unlisted_for: row.unlisted }),
    ...(status === 'pending' && row.arguments !== null && { arguments: JSON.parse(row.arguments) }),
    created_at: row.createdAt.toISOString(),
  };
}

/** What its approvers decide it by, beyond the proposal. A monitor gets none of it. */
export function groundsOf(view: Approval, { heldBy }: ApprovalRow, lineage: AgentLineage): Partial<Approval> {
  return {
    terms: termsOf(view, lineage),
    ...(heldBy && { held_by: heldBy }),
    ...(view.kind === 'contract' && view.status === 'pending' && { marked_by: marksOf(lineage) }),
  };
}

/** Once a call's approval is over, its approvers have no reason to follow what the agent may do. */
function termsOf({ proposal, status }: Approval, lineage: AgentLineage): Approval['terms'] {
  if ('terms' in proposal) return proposal.terms;
  const isOpen = status === 'pending' || status === 'approved';
  return isOpen ? { ...effectiveTerms(lineage), scope: [...standingOf(lineage).approved] } : undefined;
}

/**
 * Reads what tells an approver why they are asked, and for whom, for several approvals at once. Returns the
 * function that adds it to one. The texts are those of the intent under which it was asked for.
 */
export async function backgroundFor(
  sql: Sql,
  reader: Caller,
  approvals: readonly Approval[],
): Promise<(approval: Approval) => Approval> {
  if (approvals.length === 0) return (approval) => approval;
  const intentIds = approvals.map(({ proposal }) => proposal.intent_id);
  const people = approvals.map(({ root_principal }) => root_principal);
  const intents = await readIntents(sql, intentIds);
  const texts = await readTexts(sql, intents);
  const labels = reader.kind === 'principal' ? await readLabels(sql, people) : undefined;
  const intentsById = new Map(intents.map((intent) => [intent.id, intent]));
  return (approval) => {
    const { purpose, instructionHash } = intentsById.get(approval.proposal.intent_id) ?? {};
    return {
      ...approval,
      root_label: labels?.get(approval.root_principal) ?? undefined,
      purpose,
      instruction: instructionHash ? (texts.get(instructionHash) ?? null) : undefined,
    };
  };
}
