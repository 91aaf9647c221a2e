import { foldOf, hasEndedWithSubtree, isDead, standingOf, subjectOf } from '#protocol/authority';
import type { Standing } from '#protocol/authority';
import type { Transaction } from '../../store/commit/transaction.ts';
import type { AgentLineage } from '../../store/lineage/lineages.ts';
import { catchUpRecord } from './catch-up.ts';

/**
 * Folds past events: stores their effect on the agent in its row, so that later decisions need not read them,
 * and adds the agent to their counts. Call `catchUpRecord` first, since a fold keeps too little to work out
 * each state that the task went through.
 */
export function foldHistory(tx: Transaction, lineage: AgentLineage, known?: Standing): void {
  const folding = foldOf(lineage, known);
  if (!folding) return;
  const agent = subjectOf(lineage);
  agent.fold = folding.fold;
  agent.cap = folding.cap;
  tx.agents.save(agent);
  for (const id of folding.affectedBy) tx.affected.add(id);
}

/**
 * Does all that a cascade does for one agent, and marks it dormant once it and all below it have ended.
 * Needs the tree's exclusive lock. Pass `isAlone` if a finished walk has shown that nobody below is left.
 */
export function bringUpToDate(tx: Transaction, read: AgentLineage, isAlone = false): void {
  const lineage = tx.atOwnInstant(read);
  const agent = subjectOf(lineage);
  // Neither recording nor folding changes an agent's status, so one standing serves every step.
  const standing = standingOf(lineage);
  catchUpRecord(tx, lineage, standing);
  foldHistory(tx, lineage, standing);
  const status = agent.recordedStatus;
  if (status === 'live' || status === 'grace' || status === agent.dormantAs) return;
  const isOver = isAlone ? isDead(standing.status) : hasEndedWithSubtree(standing, tx.now);
  if (!isOver && agent.dormantAs === null) return;
  agent.dormantAs = status;
  tx.agents.save(agent);
}
