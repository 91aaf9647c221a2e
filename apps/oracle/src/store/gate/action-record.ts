import type { Fragment } from 'postgres';
import type { EdPublicKey } from '#protocol/wire';
import type { Sql } from '../../platform/database/database.ts';
import type { Row } from '../schema/rows.ts';
import { groupReadOne } from '../sql/group-read.ts';

export interface EvidenceRecord {
  tupleId: string;
  digest: string;
  signerKey: EdPublicKey;
  shortfalls: string[];
}

/** Its tool and scope are left out. What is shown of a call comes from its signed tuples. */
export type ActionRecord = Omit<Row<'Action'>, 'requestHash' | 'isDctPresented' | 'tool' | 'scope'> & {
  /** In hex. */
  requestHash: string | null;
  evidence: EvidenceRecord | null;
};

/** Those of an `ActionRecord`, for a query on `actions`. */
export function actionColumns(sql: Sql): Fragment {
  return sql`
    id, position, created_at, agent_id, chain_id, root_principal_id, task_id, monitor_id, gate_tuple_id, salt_seed,
    dct_id, encode(request_hash, 'hex') as request_hash, external_id, decision, cost,
    coalesce(person_meters, '{}') as person_meters, refusal, would_refuse, ${evidenceOfAction(sql)} as evidence`;
}

/** An `EvidenceRecord` or null, for a query on `actions`. */
export function evidenceOfAction(sql: Sql): Fragment {
  return sql`(
    select json_build_object(
      'tupleId', tuple_id, 'digest', encode(digest, 'hex'), 'shortfalls', coalesce(shortfalls, '{}'),
      'signerKey', (select json_build_object('kty', 'OKP', 'crv', 'Ed25519', 'x', x) from evidence_keys
                    where evidence_keys.id = key_id))
    from evidence where action_position = actions.position)`;
}

/** An array of the ids of its tuples, for a query on `actions`. */
export function tupleIdsOfAction(sql: Sql): Fragment {
  return sql`array_remove(
    array[dct_id, gate_tuple_id, (select tuple_id from evidence where action_position = actions.position)], null)`;
}

/** Adds what each action holds of the meters now: its reservation, or else what its evidence settled. */
export function withPresentCost(sql: Sql, rows: Fragment): Fragment {
  return sql`
    select call.*, coalesce(settled, cost) as present_cost, action_position is not null as is_settled
    from (${rows}) as call left join lateral (
      select action_position, settled from evidence where action_position = call.position limit 1) as evidence on true`;
}

export function readActions(sql: Sql, ids: readonly string[]): Promise<ActionRecord[]> {
  return sql<ActionRecord[]>`select ${actionColumns(sql)} from actions where id = any (${ids}::uuid[])`;
}

export const readAction = groupReadOne(
  async (sql, ids) => new Map((await readActions(sql, ids)).map((action) => [action.id, action])),
);

/** Whether the gate let the call run, with a permit or as an observed call. Only such a call takes evidence. */
export function wasLetThrough({ cost }: ActionRecord): boolean {
  return cost !== null;
}

export function tupleIdsOf({ gateTupleId, dctId, evidence }: ActionRecord): string[] {
  return [gateTupleId, dctId, evidence?.tupleId].filter((id) => typeof id === 'string');
}
