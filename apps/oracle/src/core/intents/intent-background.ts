import { marksOf, subjectOf } from '#protocol/authority';
import { agentNameOf, type Intent } from '#protocol/wire';
import type { Sql } from '../../platform/database/database.ts';
import { readLabels } from '../../store/approvals/voters.ts';
import type { IntentRecord } from '../../store/lineage/intent-record.ts';
import type { AgentLineage } from '../../store/lineage/lineages.ts';
import type { Caller } from '../access/caller.ts';

type WithBackground = (view: Intent, intent: IntentRecord, lineage: AgentLineage) => Intent;

/**
 * Returns the function that adds to an intent who asks, and for whom, since a reviewer cannot read the tree.
 * An agent gets none of it: it is not shown its chain (TA §15.1).
 */
export async function backgroundFor(
  sql: Sql,
  reader: Caller,
  lineages: readonly AgentLineage[],
): Promise<WithBackground> {
  if (reader.kind === 'agent' || lineages.length === 0) return (view) => view;
  const labels = await readLabels(sql, [...new Set(lineages.map(({ principal }) => principal.uri))]);
  return (view, { thresholds }, lineage) => {
    const agent = subjectOf(lineage);
    return {
      ...view,
      agent_name: agentNameOf(agent),
      agent_principal: agent.principal,
      root_principal: lineage.principal.uri,
      root_label: labels.get(lineage.principal.uri) ?? undefined,
      ...(thresholds && { thresholds }),
      // Once it is decided, a reviewer has no reason to follow what the agent reads.
      ...(view.status === 'pending' && { marked_by: marksOf(lineage) }),
    };
  };
}
