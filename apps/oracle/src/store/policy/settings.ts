import type { Calibration } from '#coherence';
import type { Policy } from '#protocol/wire';
import type { Sql } from '../../platform/database/database.ts';
import type { Transaction } from '../commit/transaction.ts';
import type { Row } from '../schema/rows.ts';

export function savePolicy(tx: Transaction, policy: Policy): void {
  tx.staged.policy = policy;
  tx.defer(tx.sql`update zone set policy = ${JSON.stringify(policy)}::text::jsonb`);
}

/** As it is stored. It may have been fitted to another version's model. */
export async function readCalibration(sql: Sql): Promise<unknown> {
  const [zone] = await sql<Pick<Row<'Zone'>, 'calibration'>[]>`select calibration from zone`;
  return zone?.calibration;
}

/** Null goes back to the calibration that ships with the model. */
export function saveCalibration(tx: Transaction, calibration: Calibration | null): void {
  tx.defer(tx.sql`update zone set calibration = ${calibration && JSON.stringify(calibration)}::text::jsonb`);
}
