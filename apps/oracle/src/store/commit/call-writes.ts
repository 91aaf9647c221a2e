import type { EdPublicKey, MarkedBy, Meters, Scope } from '#protocol/wire';
import type { Sql } from '../../platform/database/database.ts';
import type { Columns } from '../schema/rows.ts';
import { asJson } from '../sql/json.ts';
import type { Statement } from '../sql/statement.ts';

export type NewAction = Omit<Columns<'Action'>, 'request_hash' | 'scope' | 'person_meters'> & {
  /** In hex. */
  request_hash: string | null;
  scope: Scope;
  person_meters: readonly string[];
};

export interface NewEvidence {
  action: { position: number; cost: Meters | null };
  tupleId: string;
  digest: string;
  signerKey: Pick<EdPublicKey, 'x'>;
  settled: Meters;
  shortfalls: readonly string[];
}

export type NewFlow = Omit<Columns<'DataFlow'>, 'scope' | 'inputs' | 'outputs'> &
  Record<'scope' | 'inputs' | 'outputs', readonly string[]> & { isExamined?: boolean };

export interface NewOutput {
  root_principal_id: string;
  hash: string;
  marked_by: MarkedBy;
  chain_id: string;
}

/** The rows that calls and their evidence leave, in their stored form. All those of one table go in one statement. */
export class CallWrites {
  readonly actions: NewAction[] = [];
  /** An action has room for one. So of two reports that race, one runs again and is refused. */
  readonly evidence: NewEvidence[] = [];
  readonly flows: NewFlow[] = [];
  readonly outputs: NewOutput[] = [];

  absorb(other: CallWrites): void {
    this.actions.push(...other.actions);
    this.evidence.push(...other.evidence);
    this.flows.push(...other.flows);
    this.outputs.push(...other.outputs);
  }

  statements(sql: Sql): Statement[] {
    const { actions, evidence, flows, outputs } = this;
    return [
      actions.length > 0 && insertActions(sql, actions),
      evidence.length > 0 && insertEvidence(sql, evidence),
      flows.length > 0 && insertFlows(sql, flows),
      outputs.length > 0 && markOutputs(sql, outputs),
    ].filter((statement) => statement !== false);
  }
}

/** A marked output is known by the first half of its keyed hash. A collision could only add marks. */
export function outputKeyOf(hash: string): string {
  return hash.slice(0, 32);
}

function insertActions(sql: Sql, actions: readonly NewAction[]): Statement {
  const rows = actions.map((action) => ({
    ...action,
    request_hash: action.request_hash && bytes(action.request_hash),
    scope: lines(action.scope),
    person_meters: unlessEmpty(action.person_meters),
  }));
  return sql`insert into actions select * from json_populate_recordset(null::actions, ${asJson(sql, rows)})`;
}

function insertEvidence(sql: Sql, evidence: readonly NewEvidence[]): Statement {
  const rows = evidence.map(({ action, tupleId, digest, signerKey, settled, shortfalls }) => ({
    action_position: action.position,
    tuple_id: tupleId,
    x: signerKey.x,
    digest: bytes(digest),
    settled: isSameCost(settled, action.cost ?? {}) ? null : settled,
    shortfalls: unlessEmpty(shortfalls),
  }));
  return sql`
    insert into evidence (action_position, tuple_id, key_id, digest, settled, shortfalls)
    select action_position, tuple_id, evidence_key_id(x), digest, settled, shortfalls
    from json_to_recordset(${asJson(sql, rows)})
      as given (action_position bigint, tuple_id uuid, x text, digest bytea, settled json, shortfalls text[])
    order by action_position`;
}

function insertFlows(sql: Sql, flows: readonly NewFlow[]): Statement {
  const rows = flows.map(({ scope, inputs, outputs, isExamined = false, ...flow }) => ({
    ...flow,
    scope: lines(scope),
    inputs: bytes(inputs.join('')),
    outputs: bytes(outputs.join('')),
    is_examined: isExamined,
  }));
  return sql`
    with given as (
      select * from json_to_recordset(${asJson(sql, rows)}) as given (
        gated_at timestamptz, position bigint, action_id uuid, root_principal_id uuid, agent_id uuid, external boolean,
        scope text, inputs bytea, outputs bytea, is_examined boolean)),
    queued as (insert into unexamined_flows select gated_at, position from given where not is_examined)
    insert into data_flows
    select gated_at, position, action_id, root_principal_id, agent_id, external, scope, inputs, outputs from given`;
}

/** Data that is given out again keeps its earlier marks. Taking the rows in one order rules out a deadlock. */
function markOutputs(sql: Sql, outputs: readonly NewOutput[]): Statement {
  const merged = new Map<string, NewOutput>();
  for (const output of outputs) {
    const hash = outputKeyOf(output.hash);
    const key = `${output.root_principal_id} ${hash}`;
    merged.set(key, { ...output, hash, marked_by: { ...output.marked_by, ...merged.get(key)?.marked_by } });
  }
  return sql`
    insert into marked_outputs
    select * from json_populate_recordset(null::marked_outputs, ${asJson(sql, [...merged.values()])})
    order by root_principal_id, hash
    on conflict (root_principal_id, hash) do update
    set marked_by = excluded.marked_by || marked_outputs.marked_by, chain_id = excluded.chain_id
    where (excluded.marked_by || marked_outputs.marked_by, excluded.chain_id)
       <> (marked_outputs.marked_by, marked_outputs.chain_id)`;
}

function isSameCost(one: Meters, other: Meters): boolean {
  return Object.keys({ ...one, ...other }).every((name) => one[name] === other[name]);
}

function bytes(hex: string): string {
  return `\\x${hex}`;
}

/** No token has a line break. An array would take 24 bytes more. */
function lines(scope: readonly string[]): string {
  return scope.join('\n');
}

function unlessEmpty<Item>(items: readonly Item[]): readonly Item[] | null {
  return items.length > 0 ? items : null;
}
