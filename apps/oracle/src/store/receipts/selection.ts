// Which ledger entries make up a receipt. Most functions here build a query for their indices.
import { membersOf, subjectOf } from '#protocol/authority';
import type { Subject } from '#protocol/wire';
import { tupleIdsOf, type ActionRecord } from '../gate/action-record.ts';
import { apartFromCalls } from '../ledger/apart-from-calls.ts';
import type { AgentLineage } from '../lineage/lineages.ts';
import type { Sql } from '../../platform/database/database.ts';
import type { Statement } from '../sql/statement.ts';
import type { Erased } from '../retention/erased.ts';
import { readAcceptances, readCitedContracts } from './citations.ts';

const HISTORY = ['CONTRACT', 'DCTX', 'agent.renewed', 'agent.reinstated', 'cascade.started'];

/** So that a conversation of any length leaves room for the rest of a receipt. */
const LATEST_FOLLOW_UPS = 1000;

export type Selection =
  | { of: 'chain'; chainId: string }
  | { of: 'task'; lineage: AgentLineage; taskId: string }
  | { of: 'action' | 'abridged action'; lineage: AgentLineage; action: ActionRecord }
  | { of: 'erased'; subject: Subject; erased: Erased };

/** In order, and below `treeSize`. It stops early once it has found more than `most`. */
export async function readSelectedIndices(
  sql: Sql,
  selection: Selection,
  treeSize: number,
  most: number,
): Promise<number[]> {
  const cited =
    selection.of === 'abridged action'
      ? await readCitedContracts(sql, coreIdsOf(selection.lineage, selection.action))
      : [];
  const query = queryFor(sql, selection, cited);
  const rows = await sql<{ index: number }[]>`
    select index from (${query}) as chosen where index < ${treeSize} limit ${2 * most + 1}`;
  const indices = [...new Set(rows.map(({ index }) => index))];
  const isOfAction = selection.of === 'action' || selection.of === 'abridged action';
  const accepted = isOfAction && indices.length <= most ? await readAcceptances(sql, indices) : [];
  return [...new Set([...indices, ...accepted.filter((index) => index < treeSize)])].sort((a, b) => a - b);
}

/** The query may give an index twice, but never more often. */
function queryFor(sql: Sql, selection: Selection, citedContracts: string[]): Statement {
  if (selection.of === 'chain') return ofChain(sql, selection.chainId);
  if (selection.of === 'task') return ofTask(sql, selection.lineage, selection.taskId);
  if (selection.of === 'erased') return ofErased(sql, selection.subject, selection.erased);
  if (selection.of === 'action') return ofAction(sql, selection.lineage, selection.action);
  return ofActionAbridged(sql, selection.lineage, selection.action, citedContracts);
}

function ofChain(sql: Sql, chainId: string): Statement {
  return sql`select index from ledger where chain_id = ${chainId}`;
}

function ofTask(sql: Sql, lineage: AgentLineage, taskId: string): Statement {
  const agentId = subjectOf(lineage).id;
  const own = sql`task_id = ${taskId} and agent_id = ${agentId}`;
  return sql`
    select index from ledger where ${own} union all ${history(sql, lineage)} union all ${followUps(sql, lineage, own)}`;
}

function ofAction(sql: Sql, lineage: AgentLineage, action: ActionRecord): Statement {
  const judgements = sql`task_id = ${action.taskId} and type in ('ATTEST', 'DISPUTE')`;
  return sql`
    select index from ledger where id = any (${tupleIdsOf(action)}::uuid[])
    union all select index from ledger where ${apartFromCalls(sql, [action.agentId], judgements)}
    union all ${history(sql, lineage)}
    union all ${followUps(sql, lineage, sql`id = any (${tupleIdsOf(action)}::uuid[])`)}`;
}

/** Keeps only the contracts that are cited, so that no number of amendments can make a call's receipt too large. */
function ofActionAbridged(
  sql: Sql,
  lineage: AgentLineage,
  action: ActionRecord,
  contracts: string[],
): Statement {
  return sql`
    select index from ledger where id = any (${coreIdsOf(lineage, action)}::uuid[])
    union all
    ${apartFromCallsOf(sql, membersOf(lineage), sql`type = 'CONTRACT' and excerpt = any (${contracts}::text[])`)}`;
}

/** The call's own tuples, and those with which its agent and the ancestors began. */
function coreIdsOf(lineage: AgentLineage, action: ActionRecord): string[] {
  return [...tupleIdsOf(action), ...membersOf(lineage).map(({ originTupleId }) => originTupleId)];
}

function ofErased(sql: Sql, { kind, id }: Subject, { chainId, tupleIds }: Erased): Statement {
  const which =
    kind === 'action'
      ? sql`id = any (${tupleIds}::uuid[])`
      : kind === 'task'
        ? sql`task_id = ${id}`
        : sql`true`;
  return sql`${ofChain(sql, chainId)} and (type = 'tree.erased' or ${which})`;
}

/** How each agent of the lineage began, and each change to its authority. */
function history(sql: Sql, lineage: AgentLineage): Statement {
  const members = membersOf(lineage);
  return sql`
    select index from ledger where id = any (${members.map(({ originTupleId }) => originTupleId)}::uuid[])
    union all
    ${apartFromCallsOf(sql, members, sql`type = any (${HISTORY}::text[])`)}`;
}

/** The follow-ups that the agent and its ancestors had been given by the last of the entries `until`. */
function followUps(sql: Sql, { agents }: AgentLineage, until: Statement): Statement {
  // The `+ 0` keeps PostgreSQL from walking the whole ledger backward by its primary key.
  const last = sql`select max(index + 0) from ledger where ${until}`;
  return sql`
    (${apartFromCallsOf(sql, agents, sql`type = 'instruction.added' and index <= (${last})`)}
     order by index + 0 desc limit ${LATEST_FOLLOW_UPS})`;
}

function apartFromCallsOf(sql: Sql, agents: readonly { id: string }[], filter: Statement): Statement {
  const ids = agents.map(({ id }) => id);
  return sql`select index from ledger where ${apartFromCalls(sql, ids, filter)}`;
}
