import type { Policy } from '#protocol/wire';
import type { Row } from '../schema/rows.ts';
import { theZone } from '../zone/zone-row.ts';
import { storedPolicy } from '../zone/stored-policy.ts';
import type { Sql } from '../../platform/database/database.ts';

export interface Instant {
  /** PostgreSQL's clock, read after the lock. */
  now: number;
  /** Later than every event, spawn and binding that the transaction can see. */
  position: number;
  policy: Policy;
}

export interface Instants {
  keyVersion: number;
  /** For the member at this index. The instants of a group differ only in their position. */
  at(index: number): Instant;
}

type ZoneNow = Pick<Row<'Zone'>, 'keyVersion'> & { now: Date; policyText: string };

export async function readInstants(sql: Sql, count: number): Promise<Instants> {
  const [zone] = await sql<(ZoneNow & { positions: number[] })[]>`
    select clock_timestamp() as now, policy::text as policy_text, key_version,
      (select json_agg(nextval('authority_order')) from generate_series(1, ${count}::int)) as positions
    from zone`.execute();
  const { now, policyText, keyVersion, positions } = theZone(zone);
  const shared = { now: now.getTime(), policy: storedPolicy(policyText) };
  return {
    keyVersion,
    at(index) {
      const position = positions[index];
      if (position === undefined) throw new RangeError(`Only ${count} instants were read.`);
      return { ...shared, position };
    },
  };
}

/** The position of whatever a dry run does. Drawing a real one would leave a gap in the sequence. */
export const UNNUMBERED = Number.MAX_SAFE_INTEGER;

export async function readUnnumberedInstant(sql: Sql): Promise<Instant & Pick<Instants, 'keyVersion'>> {
  const [zone] = await sql<ZoneNow[]>`
    select clock_timestamp() as now, policy::text as policy_text, key_version from zone`;
  const { now, policyText, keyVersion } = theZone(zone);
  return { now: now.getTime(), position: UNNUMBERED, policy: storedPolicy(policyText), keyVersion };
}
