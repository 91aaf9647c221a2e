import type { Connector } from '../../platform/connection/connector.ts';
import type { Sql } from '../../platform/database/database.ts';
import type { Log } from '../../platform/telemetry/log.ts';
import { PRISMA_MIGRATE_LOCK } from '../schema/migrate.ts';
import type { Row } from '../schema/rows.ts';
import type { UpgradeStep } from './steps/step.ts';
import { UPGRADE_STEPS } from './steps/all.ts';

const REPORT_EVERY_MS = 5000;

type Reporter = Pick<Log, 'info'>;

interface Progress {
  step: string;
  converted: number;
  /** Undefined once the step is done. */
  total?: number;
}

/** Resolves when no step is left. Processes that start together take turns, batch by batch. */
export async function runUpgradeSteps(
  connector: Connector,
  log: Reporter,
  steps = UPGRADE_STEPS,
): Promise<void> {
  const pool = connector.postgresPool(1);
  const report = reporterTo(log);
  try {
    for (;;) {
      const progress = await pool.begin((sql) => advance(sql, steps));
      if (!progress) return;
      report(progress);
    }
  } finally {
    await pool.end({ timeout: 0 });
  }
}

async function advance(sql: Sql, steps: readonly UpgradeStep[]): Promise<Progress | undefined> {
  // Another process may hold the lock for as long as an index takes to build.
  await sql`select set_config('lock_timeout', '0', true), set_config('enable_seqscan', 'on', true)`;
  await sql`select pg_advisory_xact_lock(${PRISMA_MIGRATE_LOCK})`;
  const [state] = await sql<Row<'UpgradeStep'>[]>`
    select name, position, converted from upgrade_steps order by name collate "C" limit 1`;
  if (!state) return undefined;
  const step = steps.find(({ name }) => name === state.name);
  if (!step)
    throw new Error(`A newer version of Trust Oracle began the upgrade step ${state.name}. Start that.`);
  return runBatch(sql, step, state).catch((cause: Error) => {
    throw new Error(
      `The upgrade step ${step.name} stopped after ${state.converted} rows (${cause.message}). Nothing is lost. ` +
        'Mend the cause and start again, and it goes on from there.',
      { cause },
    );
  });
}

async function runBatch(sql: Sql, step: UpgradeStep, state: Row<'UpgradeStep'>): Promise<Progress> {
  const batch = await step.convert(sql, state.position);
  if (!batch) {
    await step.finish(sql);
    await sql`delete from upgrade_steps where name = ${step.name}`;
    return { step: step.name, converted: state.converted };
  }
  const converted = state.converted + batch.rows;
  await sql`update upgrade_steps set position = ${batch.position}, converted = ${converted} where name = ${step.name}`;
  return { step: step.name, converted, total: Math.max(converted, await step.estimate(sql)) };
}

/** A new database has nothing to convert, and nothing is said of it. */
function reporterTo(log: Reporter): (progress: Progress) => void {
  let due = 0;
  return (progress) => {
    if (progress.total === undefined) {
      if (progress.converted > 0) log.info('Finished an upgrade step', progress);
      due = 0;
    } else if (Date.now() >= due) {
      log.info('Converting stored rows. It is safe to stop, and the next start goes on', progress);
      due = Date.now() + REPORT_EVERY_MS;
    }
  };
}
