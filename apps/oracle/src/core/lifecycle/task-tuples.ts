import {
  bothTerms,
  inheritedTerms,
  legibleTerms,
  LIFECYCLE,
  nextTaskState,
  subjectOf,
  termsToKeep,
} from '#protocol/authority';
import {
  isImposed,
  rfc3339,
  signedBrief,
  type ApprovalRecord,
  type Brief,
  type Checks,
  type ContractTuple,
  type Raise,
  type Scope,
  type StatusChange,
  type TransitionCause,
} from '#protocol/wire';
import type { Transaction } from '../../store/commit/transaction.ts';
import type { NoticeContent, SystemOptions } from '../../store/commit/ledger-writes.ts';
import { chainIdOf, type AgentRecord } from '../../store/lineage/agent-record.ts';
import type { AgentLineage } from '../../store/lineage/lineages.ts';

/** What a new CONTRACT tuple says. */
export interface Revision extends Brief {
  intentId: string;
  basis: ContractTuple['tuple_data']['basis'];
  scope: Scope;
  checks: Checks | null;
  dependsOn: string[];
  approval: ApprovalRecord | null;
  raise?: Raise | null;
  /** The intent that it declares again, unchanged. */
  repeatedIntentId?: string | null;
}

/** Files a SYSTEM tuple under the agent's task, following its current CONTRACT. */
export function aboutTask(agent: AgentRecord): SystemOptions {
  const { id, contract, origin } = agent.task;
  return { about: agent, taskId: id, intentId: agent.intentId, follows: contract?.digest ?? origin };
}

export function recordContract(tx: Transaction, lineage: AgentLineage, revision: Revision): void {
  const agent = subjectOf(lineage);
  const { task } = agent;
  const { intentId: intent_id, basis, purpose, scope, checks, dependsOn, approval } = revision;
  const number = (task.contract?.revision ?? 0) + 1;
  // Only a new intent drops the terms that the agent has kept.
  const keptBefore = isImposed(revision) ? task.contract?.keptTerms : undefined;
  const keptTerms = bothTerms(legibleTerms(keptBefore ?? {}), termsToKeep(lineage));
  const terms = [inheritedTerms(lineage), legibleTerms(agent.declaredTerms), keptTerms].reduce(bothTerms);
  const { digest } = tx.ledger.append(
    {
      tuple_type: 'CONTRACT',
      task_id: task.id,
      intent_id,
      previous_hash: task.contract?.digest ?? task.origin,
      tuple_data: {
        chain_id: chainIdOf(agent),
        agent_id: agent.id,
        revision: number,
        basis,
        subject: agent.principal,
        root_principal: lineage.principal.uri,
        entry_hash: agent.entryHash,
        ...signedBrief(revision),
        terms: { ...terms, scope },
        ...(revision.raise && { raise: revision.raise }),
        co_sponsors: [...agent.coSponsors],
        depends_on: dependsOn,
        approval,
        expires_at: rfc3339(agent.expiresAt),
        checks,
      },
    },
    agent,
    { type: basis === 'narrowing' ? 'agent.narrowed' : 'intent.bound', intent_id },
  );
  const previous = task.contract;
  task.contract = { revision: number, digest, purpose, scope, dependsOn };
  if (previous && revision.repeatedIntentId)
    task.contract.repeats = previous.repeats ?? {
      intentId: revision.repeatedIntentId,
      digest: previous.digest,
    };
  if (revision.instructionHash !== null) task.contract.instructionHash = revision.instructionHash;
  if (terms.budget) task.contract.budget = terms.budget;
  if (Object.keys(keptTerms).length > 0) task.contract.keptTerms = keptTerms;
  tx.agents.save(agent);
}

/** Records a change of task state that a request causes. It does nothing if the task's state does not allow it. */
export function recordStep(
  tx: Transaction,
  agent: AgentRecord,
  cause: TransitionCause,
  causeHash?: string,
): void {
  const { agent: agent_status } = LIFECYCLE[cause];
  const change = {
    cause,
    agent_status,
    effective_at: rfc3339(tx.now),
    cascade_id: null,
    grace_deadline: null,
  };
  recordChange(tx, agent, change, undefined, causeHash);
}

/** A DCTX where the task's state changes; otherwise a SYSTEM tuple, if there is a notice to carry. */
export function recordChange(
  tx: Transaction,
  agent: AgentRecord,
  change: StatusChange,
  notice?: NoticeContent,
  cause_hash: string | null = null,
): void {
  const { task } = agent;
  const state = nextTaskState(task.state, change.cause);
  if (state === task.state) {
    if (notice) tx.ledger.system('agent.status_changed', change, { ...aboutTask(agent), notice });
    return;
  }
  const contract_hash = task.contract?.digest ?? null;
  const place = { chain_id: chainIdOf(agent), agent_id: agent.id };
  const { digest } = tx.ledger.append(
    {
      tuple_type: 'DCTX',
      task_id: task.id,
      intent_id: agent.intentId,
      previous_hash: task.lastChange ?? contract_hash ?? task.origin,
      tuple_data: { previous_state: task.state, state, contract_hash, cause_hash, ...place, ...change },
    },
    agent,
    notice,
  );
  task.state = state;
  task.lastChange = digest;
  tx.agents.save(agent);
}
