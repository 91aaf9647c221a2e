import type { Sql } from '../../platform/database/database.ts';
import { asJson } from '../sql/json.ts';
import type { Statement } from '../sql/statement.ts';
import type { Columns } from '../schema/rows.ts';
import type { IntentRecord } from '../lineage/intent-record.ts';

type IntentChange = Partial<
  Pick<
    IntentRecord,
    'status' | 'wasBound' | 'scope' | 'checks' | 'objection' | 'review' | 'cascadeId' | 'questionHash'
  >
>;

/** The intents that a transaction made or changed. */
export class IntentWrites {
  private readonly created: IntentRecord[] = [];
  private readonly changes = new Map<string, IntentChange>();
  private readonly endedAgents: string[] = [];

  create(intent: IntentRecord): void {
    this.created.push(intent);
  }

  change(id: string, change: IntentChange): void {
    this.changes.set(id, { ...this.changes.get(id), ...change });
  }

  /** For an agent that has ended. Its row names only its own intents, and not the follow-ups that are kept beside them. */
  endFollowUps(agentId: string): void {
    this.endedAgents.push(agentId);
  }

  absorb(other: IntentWrites): void {
    this.endedAgents.push(...other.endedAgents);
    this.created.push(...other.created);
    for (const [id, change] of other.changes) this.change(id, change);
  }

  statements(sql: Sql): Statement[] {
    const statements: Statement[] = [];
    if (this.created.length > 0) {
      const rows = asJson(sql, this.created.map(rowOf));
      statements.push(sql`insert into intents select * from json_populate_recordset(null::intents, ${rows})`);
    }
    if (this.changes.size > 0) {
      const rows = asJson(
        sql,
        [...this.changes].map(([id, change]) => changedColumns(id, change)),
      );
      statements.push(sql`
        update intents as old
        set status = coalesce(new.status, old.status), was_bound = coalesce(new.was_bound, old.was_bound),
            scope = coalesce(new.scope, old.scope), checks = coalesce(new.checks, old.checks),
            objection = coalesce(new.objection, old.objection), review = coalesce(new.review, old.review),
            cascade_id = coalesce(new.cascade_id, old.cascade_id),
            question_hash = coalesce(new.question_hash, old.question_hash)
        from json_populate_recordset(null::intents, ${rows}) as new
        where old.id = new.id and old.id = any (${[...this.changes.keys()]}::uuid[])`);
    }
    if (this.endedAgents.length > 0) {
      statements.push(sql`
        update intents set status = 'ended'
        where agent_id = any (${this.endedAgents}::uuid[]) and given_by is not null and status in ('pending', 'bound')`);
    }
    return statements;
  }
}

function rowOf(intent: IntentRecord): Columns<'Intent'> {
  return {
    id: intent.id,
    position: Number(intent.position),
    agent_id: intent.agentId,
    chain_id: intent.chainId,
    root_principal_id: intent.rootPrincipalId,
    task_id: intent.taskId,
    status: intent.status,
    was_bound: intent.wasBound,
    purpose: intent.purpose,
    instruction_hash: intent.instructionHash,
    given_by: intent.givenBy,
    scope: intent.scope,
    terms: intent.terms,
    raise: intent.raise,
    depends_on: intent.dependsOn,
    checks: intent.checks,
    thresholds: intent.thresholds,
    objection: intent.objection,
    review: intent.review,
    question_hash: intent.questionHash,
    rules: intent.rules,
    widens: intent.widens,
    cascade_id: intent.cascadeId,
    request_hash: intent.requestHash,
    created_at: intent.createdAt,
  };
}

/** A column that is left out keeps its value. */
function changedColumns(id: string, change: IntentChange): Partial<Columns<'Intent'>> {
  const { status, wasBound, scope, checks, objection, review, cascadeId, questionHash } = change;
  return {
    id,
    status,
    was_bound: wasBound,
    scope,
    checks,
    objection,
    review,
    cascade_id: cascadeId,
    question_hash: questionHash,
  };
}
