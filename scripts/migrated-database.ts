import { rmSync } from 'node:fs';
import { mkdtemp } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { startPrivateCluster } from '#local-postgres';
import { Connector } from '../apps/oracle/src/platform/connection/connector.ts';
import { migrate } from '../apps/oracle/src/store/schema/migrate.ts';
import { runUpgradeSteps } from '../apps/oracle/src/store/upgrade/run-steps.ts';

export const MIGRATIONS = 'prisma/migrations';

/** Gives `work` the URL of a throwaway database with every migration applied, and every upgrade step done. */
export async function withMigratedDatabase<Result>(
  work: (url: string) => Promise<Result>,
  beforeSteps?: (url: string) => Promise<void>,
): Promise<Result> {
  const dataDir = await mkdtemp(join(tmpdir(), 'trust-oracle-check-'));
  // On exit and not in a `finally`: a panic in Prisma's engine is an uncaught exception.
  process.once('exit', () => rmSync(dataDir, { recursive: true, force: true, maxRetries: 5 }));
  const cluster = await startPrivateCluster(dataDir);
  try {
    const connector = await Connector.open(cluster.url);
    await migrate(connector, MIGRATIONS);
    await beforeSteps?.(cluster.url);
    await runUpgradeSteps(connector, console);
    return await work(cluster.url);
  } finally {
    await cluster.stop();
  }
}
