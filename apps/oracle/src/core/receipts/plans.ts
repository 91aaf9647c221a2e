import { mayReadChain, mayReadSealed, subjectOf } from '#protocol/authority';
import type { Cover, Subject } from '#protocol/wire';
import { readAction } from '../../store/gate/action-record.ts';
import { loadLineages } from '../../store/lineage/lineages.ts';
import { hasSealWithin } from '../../store/receipts/entries.ts';
import type { Selection } from '../../store/receipts/selection.ts';
import { findAgentOfTask } from '../../store/tasks/task-reads.ts';
import { assertNotSealed } from '../access/superiors.ts';
import type { PrincipalCaller } from '../access/caller.ts';
import type { Database } from '../../platform/database/database.ts';
import { forbidden, notFound } from '../../platform/http/problem.ts';
import { findErased } from '../retention/erased.ts';

export interface Plan {
  extent: Cover['extent'];
  selection: Selection;
}

/** The ways to make a receipt, the most complete first. It throws if the caller may not have one. */
export async function plansFor(
  { sql, prisma }: Database,
  caller: PrincipalCaller,
  subject: Subject,
): Promise<Plan[]> {
  const { kind, id } = subject;
  const action = kind === 'action' ? await readAction(sql, id) : undefined;
  const agentId =
    kind === 'chain' ? id : kind === 'task' ? await findAgentOfTask(prisma, id) : action?.agentId;
  const [lineage] = agentId ? await loadLineages(sql, [agentId]) : [];
  if (!lineage) {
    const erased = await findErased(sql, caller, kind, id);
    if (!erased) throw notFound(kind);
    return [{ extent: 'erased', selection: { of: 'erased', subject, erased } }];
  }
  const agent = subjectOf(lineage);
  if (!mayReadChain(caller, lineage) || (kind === 'chain' && agent.depth > 0)) throw notFound(kind);
  // A seal reaches all below it, so an agent that is not sealed has no sealed ancestor.
  assertNotSealed(caller, lineage);
  if (action) {
    return [
      { extent: 'whole', selection: { of: 'action', lineage, action } },
      { extent: 'abridged', selection: { of: 'abridged action', lineage, action } },
    ];
  }
  if (kind === 'task') return [{ extent: 'whole', selection: { of: 'task', lineage, taskId: id } }];
  if (!mayReadSealed(caller) && (await hasSealWithin(sql, agent))) {
    throw forbidden(
      'chain_sealed',
      'Part of the tree is sealed, which needs the forensics role. Export its other tasks one by one.',
    );
  }
  return [{ extent: 'whole', selection: { of: 'chain', chainId: id } }];
}
