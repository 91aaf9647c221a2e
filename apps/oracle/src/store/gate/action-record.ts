import { chargesToKeep, type Charge } from '#protocol/authority';
import type { EdPublicKey, Meters } from '#protocol/wire';
import type { PrismaClient } from '../../generated/prisma/client.ts';
import { chainIdOf, type AgentRecord } from '../lineage/agent-record.ts';
import { groupReadOne } from '../sql/group-read.ts';
import type { Transaction } from '../commit/transaction.ts';
import { withNumbers, type Row } from '../schema/rows.ts';

export type ActionRecord = Row<'Action'>;

export type NewAction = Pick<
  ActionRecord,
  | 'id'
  | 'monitorId'
  | 'requestHash'
  | 'saltSeed'
  | 'externalId'
  | 'gateTupleId'
  | 'dctId'
  | 'refusal'
  | 'decision'
  | 'tool'
  | 'cost'
  | 'wouldRefuse'
> & { scope: readonly string[]; charges: readonly Charge[] };

export const readAction = groupReadOne(async (sql, ids) => {
  const actions = await sql<ActionRecord[]>`select * from actions where id = any (${ids}::uuid[])`;
  return new Map(actions.map((action) => [action.id, action]));
});

export async function findAction(prisma: PrismaClient, id: string): Promise<ActionRecord | undefined> {
  const action = await prisma.action.findUnique({ where: { id } });
  return action ? withNumbers(action) : undefined;
}

export async function findActions(prisma: PrismaClient, ids: string[]): Promise<ActionRecord[]> {
  return (await prisma.action.findMany({ where: { id: { in: ids } } })).map(withNumbers);
}

export function storeAction(tx: Transaction, agent: AgentRecord, action: NewAction): void {
  tx.insert('Action', {
    id: action.id,
    position: tx.position,
    agent_id: agent.id,
    chain_id: chainIdOf(agent),
    root_principal_id: agent.rootPrincipalId,
    task_id: agent.task.id,
    monitor_id: action.monitorId,
    request_hash: action.requestHash,
    salt_seed: action.saltSeed,
    external_id: action.externalId,
    created_at: new Date(tx.now),
    gate_tuple_id: action.gateTupleId,
    dct_id: action.dctId,
    refusal: action.refusal,
    charges: chargesToKeep(action.charges, agent.id),
    evidence_tuple_id: null,
    evidence_hash: null,
    evidence_key: null,
    shortfalls: [],
    decision: action.decision,
    tool: action.tool,
    scope: action.scope,
    cost: action.cost,
    would_refuse: action.wouldRefuse,
  });
}

/** Whether the gate let the call run, with a permit or as an observed call. Only such a call takes evidence. */
export function wasLetThrough({ cost }: ActionRecord): boolean {
  return cost !== null;
}

export function tupleIdsOf({ gateTupleId, dctId, evidenceTupleId }: ActionRecord): string[] {
  return [gateTupleId, dctId, evidenceTupleId].filter((id) => id !== null);
}

/** It reaches only an action that has no evidence, so of two reports that race, one runs again and is refused. */
export function storeEvidence(
  tx: Transaction,
  actionId: string,
  evidence: {
    tupleId: string;
    digest: string;
    signerKey: EdPublicKey;
    shortfalls: string[];
    settled: Meters;
  },
): void {
  const { tupleId, digest, signerKey, shortfalls, settled } = evidence;
  tx.require(tx.sql`
    update actions
    set evidence_tuple_id = ${tupleId}, evidence_hash = ${digest}, evidence_key = ${tx.sql.json(signerKey)},
        shortfalls = ${shortfalls}::text[], cost = ${tx.sql.json(settled)}
    where id = ${actionId} and evidence_hash is null`);
}
