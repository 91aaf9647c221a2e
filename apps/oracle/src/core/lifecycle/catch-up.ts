import {
  isDead,
  isRaisedPast,
  standingOf,
  standingsBefore,
  subjectOf,
  transitionOf,
} from '#protocol/authority';
import type { Standing } from '#protocol/authority';
import { fits, rfc3339, type StatusChange } from '#protocol/wire';
import type { Transaction } from '../../store/commit/transaction.ts';
import { isBound, type AgentRecord } from '../../store/lineage/agent-record.ts';
import type { AgentLineage } from '../../store/lineage/lineages.ts';
import { recordChange, recordContract, recordStep } from './task-tuples.ts';

/**
 * Brings an agent's records up to what `standingOf` already says of it. It decides nothing, and is safe to repeat.
 * The worker calls it for descendants. A request calls it for its own agent before changing that agent, so the
 * ledger goes through the same states however late the worker is.
 */
export function catchUpRecord(tx: Transaction, lineage: AgentLineage, standing = standingOf(lineage)): void {
  const agent = subjectOf(lineage);
  if (agent.recordedStatus === 'terminated') return;
  if (agent.recordedStatus !== 'suspended') {
    reviseContract(tx, lineage, standing);
    for (const earlier of standingsBefore(lineage, standing)) recordLossOfAuthority(tx, agent, earlier);
  }
  recordLossOfAuthority(tx, agent, standing);
}

/**
 * Whether the agent's CONTRACT has more scope than the agent does, as after a cut in its principal's grants, or a
 * smaller budget, after a raise above it.
 */
export function contractLags(lineage: AgentLineage, known?: Standing): boolean {
  const { contract } = subjectOf(lineage).task;
  if (contract === null) return false;
  const { approved, refusal } = known ?? standingOf(lineage);
  return !fits(contract.scope, approved) || (!refusal && isRaisedPast(lineage, contract.budget));
}

function reviseContract(tx: Transaction, lineage: AgentLineage, standing: Standing): void {
  const agent = subjectOf(lineage);
  if (!isBound(agent) || !contractLags(lineage, standing)) return;
  const { intentId, task } = agent;
  const { contract, state } = task;
  const scope = standing.approved;
  const isNarrowed = !fits(contract.scope, scope);
  if (isNarrowed) tx.intents.change(intentId, { scope });
  recordContract(tx, lineage, {
    ...contract,
    instructionHash: contract.instructionHash ?? null,
    intentId,
    basis: isNarrowed ? 'narrowing' : 'raise_above',
    // Approvals of calls outlast a raise, which takes nothing away.
    repeatedIntentId: isNarrowed ? null : intentId,
    scope,
    checks: null,
    approval: null,
  });
  // Each revision runs only once the gate has seen it (Invariant 5).
  if (state === 'RUNNING' && standing.status === 'active') recordStep(tx, agent, 'bound');
}

function recordLossOfAuthority(tx: Transaction, agent: AgentRecord, standing: Standing): void {
  const cause = transitionOf(standing);
  if (!cause || standing.at === null) return;
  const { status } = standing;
  const cascadeId = standing.cause?.id ?? null;
  // A second event may bring the deadline forward, and the agent must hear of that.
  const isKnown = status !== 'grace' || cascadeId === agent.task.graceCause;
  if (status === agent.recordedStatus && isKnown) return;

  const inGrace = status === 'grace';
  const at = rfc3339(standing.at);
  const change: StatusChange = {
    cause,
    agent_status: status,
    effective_at: inGrace ? rfc3339(standing.cause.at) : at,
    cascade_id: cascadeId,
    grace_deadline: inGrace ? at : null,
  };
  recordChange(tx, agent, change, {
    type: `agent.${status}`,
    status,
    ...(cascadeId && { cascade_id: cascadeId }),
    ...(inGrace && { grace_deadline: at, ceiling: standing.ceiling }),
  });
  agent.recordedStatus = status;
  tx.agents.save(agent);
  agent.task.graceCause = inGrace ? cascadeId : null;
  if (isDead(status)) {
    for (const id of [agent.intentId, agent.heldIntentId]) if (id) tx.intents.change(id, { status: 'ended' });
    tx.intents.endFollowUps(agent.id);
  }
  if (status === 'terminated') tx.agents.releaseBond(agent);
}
