import { isOfAgent, isPersonal, meterKeyOf } from '#protocol/authority';
import type { AgentMeter, Meter, MeterReading } from '#protocol/authority';
import type { Sql } from '../../platform/database/database.ts';
import { isSealed } from '../lists/seals.ts';
import { sharedRead } from '../sql/shared-read.ts';
import { groupRead } from '../sql/group-read.ts';
import type { Transaction } from '../commit/transaction.ts';
import type { Row } from '../schema/rows.ts';
import { METER_CEILING } from '../commit/reservations.ts';
import { isUnder } from './action-indexes.ts';
import { withPresentCost } from './action-record.ts';

const readAgentMeters = sharedRead<Row<'Meter'>>(
  ({ agentId }) => agentId,
  (sql, ids) => sql<Row<'Meter'>[]>`select * from meters where agent_id = any (${ids}::uuid[])`,
);

/** Each key is a principal's id, a space and a period. */
function selectPersonMeters(sql: Sql, keys: readonly string[]): Promise<Row<'PersonMeter'>[]> {
  return sql<Row<'PersonMeter'>[]>`
    select meter.* from unnest(${keys}::text[]) as key, lateral (
      select * from person_meters where principal_id = left(key, 36)::uuid and period = substr(key, 38) offset 0) as meter`;
}

const readPersonMeters = sharedRead(
  ({ principalId, period }) => `${principalId} ${period}`,
  selectPersonMeters,
);

const readPersonMetersInGroup = groupRead(selectPersonMeters);

/** Each key is an agent's id, a space and a name. */
const readNamedMeters = groupRead(
  async (sql, keys) => sql<Row<'Meter'>[]>`
    select meter.* from unnest(${keys}::text[]) as key, lateral (
      select * from meters where agent_id = left(key, 36)::uuid and name = substr(key, 38) limit 1) as meter`,
);

/** The gate reads under a lock, so it leaves out an agent's other meters: a root has all that its tree has named. */
export async function readMeters(sql: Sql, meters: readonly Meter[]): Promise<MeterReading[]> {
  const [named, periods] = [meters.filter(isOfAgent).map(meterKeyOf), periodsOf(meters)];
  const found = await Promise.all([
    named.length > 0 ? readNamedMeters(sql, named) : [],
    periods.length > 0 ? readPersonMetersInGroup(sql, periods) : [],
  ]);
  const wanted = new Set(meters.map(meterKeyOf));
  return found.flat().filter((reading) => wanted.has(meterKeyOf(reading)));
}

/** Reads these meters, and the others of the same agents. */
export async function readAllMeters(sql: Sql, meters: readonly Meter[]): Promise<MeterReading[]> {
  const ids = meters.filter(isOfAgent).map(({ agentId }) => agentId);
  return (await Promise.all([readAgentMeters(sql, ids), readPersonMeters(sql, periodsOf(meters))])).flat();
}

function periodsOf(meters: readonly Meter[]): string[] {
  return meters.filter(isPersonal).map(({ principalId, period }) => `${principalId} ${period}`);
}

/** The meters of these agents that no unsealed agent's cost has named. It reads calls only in chains with a seal. */
export function readSealedMeters(sql: Sql, agentIds: readonly string[]): Promise<AgentMeter[]> {
  const ofChain = sql`select * from actions where ${isUnder(sql, sql`chain_id`, sql`chains.chain_id`)} offset 0`;
  return sql<AgentMeter[]>`
    with holders as materialized (
      select id, path[1] as chain_id from agents, lateral (
        select from events where kind = 'seal' and events.path[1] = agents.path[1] limit 1) as seal
      where id = any (${agentIds}::uuid[])),
    named as materialized (
      select distinct agent_id, name
      from (select distinct chain_id from holders) as chains,
        lateral (${withPresentCost(sql, ofChain)}) as calls,
        json_object_keys(present_cost) as name)
    select agent_id, name from meters where agent_id = any (array(select id from holders))
    except
    select holder, name
    from named, unnest((select path || co_ancestors from agents where id = named.agent_id)) as holder
    where not ${isSealed(sql, sql`named.agent_id`)}`;
}

/** Adds the meters of a person's principals up under one of them. Needs the exclusive lock of each. */
export function mergePersonMeters(tx: Transaction, ids: readonly string[], holderId: string): void {
  tx.defer(tx.sql`
    with moved as (
      delete from person_meters where principal_id = any (${ids}::uuid[]) and principal_id <> ${holderId}
      returning *)
    insert into person_meters as meter
    select ${holderId}::uuid, period, name, least(sum(reserved), ${METER_CEILING}), least(sum(spent), ${METER_CEILING})
    from moved group by period, name
    on conflict (principal_id, period, name) do update
    set reserved = least(meter.reserved + excluded.reserved, ${METER_CEILING}),
        spent = least(meter.spent + excluded.spent, ${METER_CEILING})`);
}
