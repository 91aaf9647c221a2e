import { z } from 'zod';
import { settledCost } from '#protocol/authority';
import { CALLS, type EdPublicKey, type Meters, type Refusal } from '#protocol/wire';
import { CallWrites } from '../../commit/call-writes.ts';
import { METER_CEILING } from '../../commit/reservations.ts';
import { bodiesById } from '../../ledger/bodies.ts';
import { readableTuple } from '../../ledger/tuple-reads.ts';
import { asJson } from '../../sql/json.ts';
import { estimateRows } from './estimate.ts';
import type { UpgradeStep } from './step.ts';

const BATCH_SIZE = 500;

/** A row of release 0.1.0. */
interface OldAction {
  id: string;
  position: number;
  agentId: string;
  chainId: string;
  rootPrincipalId: string;
  taskId: string;
  monitorId: string;
  requestHash: string | null;
  externalId: string | null;
  createdAt: Date;
  gateTupleId: string;
  dctId: string | null;
  refusal: Refusal | null;
  charges: { agentId: string; name: string; amount: number }[];
  evidenceTupleId: string | null;
  evidenceHash: string | null;
  evidenceKey: EdPublicKey | null;
  shortfalls: string[] | null;
}

interface Count {
  agent_id: string;
  name: string;
  reserved: number;
  spent: number;
}

// A tuple that is missing or damaged must not stop the upgrade, so each is checked for what is taken from it.
const Text = z.string().refine((text) => !text.includes('\0'));
const Amounts = z.record(Text, z.int().nonnegative());
const GateRecord = z.object({
  tuple_data: z.object({ details: z.object({ tool: Text, scope: z.array(Text), cost: Amounts }) }),
});
const Evidence = z.object({
  tuple_data: z.object({
    outcome: z.enum(['success', 'error', 'unknown', 'not_executed']),
    cost: Amounts.default({}),
  }),
});

/**
 * Gives each action the copies by which it is found and totalled. In 0.1.0 a meter counted an agent's descendants
 * only while the agent limited it. Now every meter does, so each is counted again from the calls.
 */
export const actionsStep: UpgradeStep = {
  name: '0033_actions',

  estimate: (sql) => estimateRows(sql, 'old_actions'),

  async convert(sql, position) {
    const actions = await sql<OldAction[]>`
      select * from old_actions where position > ${position ?? -1}::bigint order by position limit ${BATCH_SIZE}`;
    const last = actions.at(-1);
    if (!last) return undefined;
    const bodies = await bodiesById(
      sql,
      actions.flatMap(({ gateTupleId, evidenceTupleId }) => [gateTupleId, evidenceTupleId ?? []].flat()),
    );
    const tuples = new Map([...bodies].map(([id, bytes]) => [id, bytes && readableTuple(bytes)]));
    const writes = new CallWrites();
    const counts = actions.flatMap((action) => convert(action, tuples, writes));
    await Promise.all(writes.statements(sql));
    await sql`
      insert into recounted_meters as meter
      select agent_id, name, sum(reserved), sum(spent) from json_to_recordset(${asJson(sql, counts)})
        as counted (agent_id uuid, name text, reserved bigint, spent bigint)
      group by 1, 2
      on conflict (agent_id, name) do update
      set reserved = meter.reserved + excluded.reserved, spent = meter.spent + excluded.spent`;
    return { rows: actions.length, position: String(last.position) };
  },

  async finish(sql) {
    const lost = await sql`
      select from old_actions as old
      where not exists (select from actions where id = old.id)
        or evidence_hash is not null and not exists (select from evidence where action_position = old.position)
      limit 1`;
    if (lost.count > 0) throw new Error('An action or its evidence was not converted.');
    await sql`
      insert into meters as meter
      select holder, name, least(sum(reserved), ${METER_CEILING}), least(sum(spent), ${METER_CEILING})
      from recounted_meters join agents on agents.id = agent_id, unnest(path || co_ancestors) as holder
      group by 1, 2 having sum(reserved) + sum(spent) > 0
      on conflict (agent_id, name) do update
      set reserved = greatest(meter.reserved, excluded.reserved), spent = greatest(meter.spent, excluded.spent)`;
    await sql`drop table old_actions, recounted_meters`;
  },
};

/** Adds the action's new rows to `writes`, and returns what it counts for on its agent's meters. */
function convert(old: OldAction, tuples: ReadonlyMap<string, unknown>, writes: CallWrites): Count[] {
  const own = old.charges.filter(({ agentId, name }) => agentId === old.agentId && name !== CALLS);
  const charged = Object.fromEntries(own.map(({ name, amount }) => [name, amount]));
  const call = GateRecord.safeParse(tuples.get(old.gateTupleId)).data?.tuple_data.details;
  const cost = old.refusal ? null : (call?.cost ?? charged);
  writes.actions.push({
    id: old.id,
    position: old.position,
    created_at: old.createdAt,
    agent_id: old.agentId,
    chain_id: old.chainId,
    root_principal_id: old.rootPrincipalId,
    task_id: old.taskId,
    monitor_id: old.monitorId,
    gate_tuple_id: old.gateTupleId,
    salt_seed: null,
    dct_id: old.dctId,
    // The row does not say, and this is safe for both kinds.
    is_dct_presented: old.dctId !== null,
    request_hash: old.requestHash,
    external_id: old.externalId,
    decision: old.refusal ? 'DENIED' : 'PERMITTED',
    tool: call?.tool ?? '',
    scope: call?.scope ?? [],
    cost,
    person_meters: [],
    refusal: old.refusal,
    would_refuse: null,
  });
  if (!cost) return [];
  const { agentId, evidenceTupleId: tupleId, evidenceHash: digest, evidenceKey: signerKey } = old;
  if (!tupleId || !digest || !signerKey) return countsOf(agentId, cost, {});
  const evidence = Evidence.safeParse(tuples.get(tupleId)).data?.tuple_data;
  const settled = evidence && settledCost(cost, evidence);
  const action = { position: old.position, cost };
  writes.evidence.push({
    action,
    tupleId,
    digest,
    signerKey,
    settled: settled ?? cost,
    shortfalls: old.shortfalls ?? [],
  });
  return countsOf(agentId, {}, settled ?? {});
}

function countsOf(agent_id: string, reserved: Meters, spent: Meters): Count[] {
  return [
    ...Object.entries(reserved).map(([name, amount]) => ({ agent_id, name, reserved: amount, spent: 0 })),
    ...Object.entries({ ...spent, [CALLS]: 1 }).map(([name, amount]) => ({
      agent_id,
      name,
      reserved: 0,
      spent: amount,
    })),
  ];
}
