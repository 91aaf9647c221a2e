import type { Sql } from '../../platform/database/database.ts';
import { asJson } from '../sql/json.ts';
import type { Statement } from '../sql/statement.ts';
import { parentIdOf, type AgentRecord } from '../lineage/agent-record.ts';
import { toStoredFold } from '../schema/events.ts';
import type { Columns } from '../schema/rows.ts';
import { weightOf } from '../lineage/weights.ts';

type ChangingColumn =
  | 'id'
  | 'credential_epoch'
  | 'anchor'
  | 'expires_at'
  | 'cap'
  | 'declared_scope'
  | 'declared_terms'
  | 'raised_budget'
  | 'approved_by'
  | 'intent_id'
  | 'held_intent_id'
  | 'e_base'
  | 'risk'
  | 'lineage'
  | 'bond_released'
  | 'recorded_status'
  | 'task'
  | 'fold'
  | 'dormant_as'
  | 'weight';

/** The agents that a transaction made or changed. Each is written once, as it stands at the end. */
export class AgentWrites {
  readonly changed = new Set<AgentRecord>();
  /** The bonds that it has released. */
  readonly released: { parentId: string; stake: number; expiresAt: number }[] = [];

  private readonly created = new Set<AgentRecord>();

  create(agent: AgentRecord): void {
    this.created.add(agent);
  }

  save(agent: AgentRecord): void {
    if (!this.created.has(agent)) this.changed.add(agent);
  }

  /** Needs the tree's exclusive lock: a spawn reads lapsed bonds and takes its own in two steps. */
  releaseBond(agent: AgentRecord): void {
    const parentId = parentIdOf(agent);
    if (agent.bondReleased || parentId === null) return;
    agent.bondReleased = true;
    this.released.push({ parentId, stake: agent.stake, expiresAt: agent.expiresAt });
    this.save(agent);
  }

  get hasChanges(): boolean {
    return this.changed.size > 0;
  }

  absorb(other: AgentWrites): void {
    for (const agent of other.created) this.create(agent);
    for (const agent of other.changed) this.save(agent);
    this.released.push(...other.released);
  }

  statements(sql: Sql): Statement[] {
    const statements: Statement[] = [];
    if (this.created.size > 0) statements.push(insertion(sql, [...this.created]));
    if (this.changed.size > 0) statements.push(update(sql, [...this.changed]));
    if (this.released.length > 0) statements.push(refund(sql, refundsFor(this.released)));
    return statements;
  }
}

/** By the id of the sponsor. */
export function refundsFor(bonds: AgentWrites['released']): Map<string, number> {
  const refunds = new Map<string, number>();
  for (const { parentId, stake } of bonds) refunds.set(parentId, (refunds.get(parentId) ?? 0) + stake);
  return refunds;
}

function refund(sql: Sql, refunds: Map<string, number>): Statement {
  const [ids, stakes] = [[...refunds.keys()], [...refunds.values()]];
  return sql`
    update agents set bonded = bonded - refund.stake
    from unnest(${ids}::uuid[], ${stakes}::bigint[]) as refund (id, stake)
    where agents.id = refund.id and agents.id = any (${ids}::uuid[])`;
}

function insertion(sql: Sql, agents: AgentRecord[]): Statement {
  const rows = agents.map((agent): Columns<'Agent'> => ({
    ...fixedColumns(agent),
    ...changingColumns(agent),
    bonded: 0,
  }));
  return sql`insert into agents select * from json_populate_recordset(null::agents, ${asJson(sql, rows)})`;
}

// `bonded` is left alone: spawns change it under the shared lock, so it is only ever added to in SQL.
function update(sql: Sql, agents: AgentRecord[]): Statement {
  return sql`
    update agents
    set credential_epoch = new.credential_epoch, anchor = new.anchor, expires_at = new.expires_at,
        cap = new.cap, declared_scope = new.declared_scope, intent_id = new.intent_id,
        declared_terms = coalesce(new.declared_terms, agents.declared_terms), approved_by = new.approved_by,
        held_intent_id = new.held_intent_id, e_base = new.e_base, risk = new.risk, lineage = new.lineage,
        bond_released = new.bond_released, recorded_status = new.recorded_status, task = new.task,
        fold = new.fold, dormant_as = new.dormant_as, weight = new.weight, raised_budget = new.raised_budget
    from json_populate_recordset(null::agents, ${asJson(sql, agents.map(changingColumns))}) as new
    where agents.id = new.id and agents.id = any (${agents.map(({ id }) => id)}::uuid[])`;
}

function fixedColumns(agent: AgentRecord): Omit<Columns<'Agent'>, ChangingColumn | 'bonded'> {
  return {
    root_principal_id: agent.rootPrincipalId,
    parent_id: parentIdOf(agent),
    path: agent.path,
    co_ancestors: agent.coAncestors,
    co_sponsors: agent.coSponsors,
    quarantine: agent.quarantine ?? false,
    opened_by: agent.openedBy ?? null,
    entry_terms: agent.entryTerms,
    born: agent.born,
    created_at: new Date(agent.createdAt),
    request_hash: agent.requestHash,
    principal: agent.principal,
    purpose: agent.purpose,
    instruction_hash: agent.instructionHash,
    authority_scope: agent.authorityScope,
    max_depth: agent.maxDepth,
    coherence_mode: agent.coherenceMode ?? null,
    custody: agent.custody,
    public_key: agent.publicKey,
    entry_hash: agent.entryHash,
    entry_timestamp: agent.entryTimestamp,
    sealed_key: agent.sealedKey,
    stake: agent.stake,
    origin_tuple_id: agent.originTupleId,
  };
}

function changingColumns(agent: AgentRecord): Pick<Columns<'Agent'>, ChangingColumn> {
  return {
    id: agent.id,
    credential_epoch: agent.credentialEpoch,
    anchor: agent.bindingPosition,
    expires_at: new Date(agent.expiresAt),
    cap: agent.cap,
    declared_scope: agent.declaredScope,
    declared_terms: agent.declaredTerms,
    raised_budget: agent.raisedBudget ?? null,
    approved_by: agent.approvedBy,
    intent_id: agent.intentId,
    held_intent_id: agent.heldIntentId,
    e_base: agent.trust.eBase,
    risk: agent.trust.risk,
    lineage: agent.trust.lineage,
    bond_released: agent.bondReleased,
    recorded_status: agent.recordedStatus,
    task: agent.task,
    fold: agent.fold ? toStoredFold(agent.fold) : null,
    dormant_as: agent.dormantAs,
    weight: weightOf(agent),
  };
}
