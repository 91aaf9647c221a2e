import type { Fragment } from 'postgres';
import { inLockOrder, isOfAgent, isPersonal, meterKeyOf } from '#protocol/authority';
import type { Charge, Meter, Settlement } from '#protocol/authority';
import { CALLS } from '#protocol/wire';
import type { Sql } from '../../platform/database/database.ts';
import { asJson } from '../sql/json.ts';
import type { Condition } from '../sql/statement.ts';

/** A meter that nobody limits stops counting here, rather than overflow. */
export const METER_CEILING = Number.MAX_SAFE_INTEGER;

/** All that a transaction adds to one meter. `reserved` is negative if it releases more than it reserves. */
type Change = Meter & { reserved: number; spent: number; limit: number | null };

/**
 * What calls reserve and evidence settles. A group writes each meter once. Gates run side by side under the shared
 * lock, so each limit is tested again by the statement that takes from it. Of two calls that each fit alone, one
 * then loses the race, runs again and is refused.
 */
export class Reservations {
  private readonly byMeter = new Map<string, Change>();

  /** A call has happened once it is permitted, so nothing on `calls` is left to settle. */
  take(charges: Iterable<Charge>): void {
    for (const { amount, ...meter } of charges) {
      const isSpent = meter.name === CALLS;
      if (amount > 0) this.add({ ...meter, reserved: isSpent ? 0 : amount, spent: isSpent ? amount : 0 });
    }
  }

  /** A true cost counts in full, whatever the limit. */
  settle(settlements: Iterable<Settlement>): void {
    for (const settlement of settlements) this.add({ ...settlement, limit: null });
  }

  absorb(other: Reservations): void {
    for (const [key, change] of other.byMeter) this.add({ ...change }, key);
  }

  /** Agents' meters first, then people's, each sorted. One order for every write rules out a deadlock. */
  conditions(sql: Sql): Condition[] {
    const changes = [...this.byMeter.values()].sort(inLockOrder);
    const [ofAgents, ofPeople] = [changes.filter(isOfAgent), changes.filter(isPersonal)];
    const conditions: Condition[] = [];
    if (ofAgents.length > 0) {
      const rows = ofAgents.map((change) => ({ agent_id: change.agentId, ...amountsOf(change) }));
      const statement = sql`
        insert into meters as meter
        select agent_id, name, reserved, spent from json_to_recordset(${asJson(sql, rows)})
          as change (agent_id uuid, name text, reserved bigint, spent bigint, most bigint)
        where coalesce(reserved + spent <= most, true)
        on conflict (agent_id, name) ${update(sql, ofAgents, sql`meter.agent_id::text || ' ' || meter.name`)}`;
      conditions.push({ statement, rows: rows.length });
    }
    if (ofPeople.length > 0) {
      const rows = ofPeople.map((change) => ({
        principal_id: change.principalId,
        period: change.period,
        ...amountsOf(change),
      }));
      const key = sql`meter.principal_id::text || ' ' || meter.period || ' ' || meter.name`;
      const statement = sql`
        insert into person_meters as meter
        select principal_id, period, name, reserved, spent from json_to_recordset(${asJson(sql, rows)})
          as change (principal_id uuid, period text, name text, reserved bigint, spent bigint, most bigint)
        where coalesce(reserved + spent <= most, true)
        on conflict (principal_id, period, name) ${update(sql, ofPeople, key)}`;
      conditions.push({ statement, rows: rows.length });
    }
    return conditions;
  }

  private add(change: Change, key = meterKeyOf(change)): void {
    const sum = this.byMeter.get(key);
    if (!sum) return void this.byMeter.set(key, change);
    sum.reserved += change.reserved;
    sum.spent += change.spent;
    // Calls in one group can bring different limits: an observed one has none of its chain's, and two principals of
    // one person may be in different groups of an issuer. None may lift another's.
    if (change.limit !== null) sum.limit = Math.min(change.limit, sum.limit ?? Infinity);
  }
}

/** What a meter holds if this is its first change. */
function amountsOf(change: Change): { name: string; reserved: number; spent: number; most: number | null } {
  const { name, reserved, spent, limit } = change;
  const capped = (amount: number): number => Math.min(Math.max(0, amount), METER_CEILING);
  // Capping must not make a sum fit that does not.
  const most = limit !== null && Math.max(reserved, spent) > METER_CEILING ? -1 : limit;
  return { name, reserved: capped(reserved), spent: capped(spent), most };
}

/** For a meter that has a row. `excluded` has no place for a release or a limit, so they are found by `meterKeyOf`. */
function update(sql: Sql, changes: readonly Change[], key: Fragment): Fragment {
  const lookUp = (amountOf: (change: Change) => number | null): Fragment => {
    const amounts = changes.flatMap((change) => {
      const amount = amountOf(change);
      return amount === null ? [] : [[meterKeyOf(change), amount]];
    });
    return sql`(${JSON.stringify(Object.fromEntries(amounts))}::text::jsonb ->> (${key}))::bigint`;
  };
  const released = lookUp(({ reserved }) => (reserved < 0 ? -reserved : null));
  const reserved = sql`greatest(meter.reserved + excluded.reserved - coalesce(${released}, 0), 0)`;
  return sql`
    do update set reserved = least(${reserved}, ${METER_CEILING}), spent = least(meter.spent + excluded.spent, ${METER_CEILING})
    where coalesce(meter.spent + excluded.spent + ${reserved} <= ${lookUp(({ limit }) => limit)}, true)`;
}
